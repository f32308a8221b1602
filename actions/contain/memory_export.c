#include "actions/contain/memory_export.h"

#include <sys/param.h>
#include <unistd.h>

#include "actions/common/connector.h"
#include "actions/common/filler.h"
#include "actions/common/journals.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/stores.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/jolokia/queue_stats.h"
#include "probes/messages/browse_all.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"
#include "probes/openwire/client.h"
#include "probes/openwire/message_file.h"

/* The filler message
 *
 * A queue that has outgrown its cache rests just under its high-water mark, at which the
 * broker stops paging in. A browse would therefore run on from memory into the journals. A filler
 * lifts the queue over that threshold for the time of the browse. */

enum { MAX_FILLER_PERCENT = 10 };

/* Returns the filler's size in bytes, or 0 if a filler would not help. With a consumer it would
 * not, because the consumer frees memory again. */
static size_t filler_size(const QueueStats *stats)
{
    if (stats->consumers != 0 || stats->cursor_has_space != YES || stats->memory_limit <= 0 ||
        stats->memory_bytes <= 0 || stats->broker_memory_percent >= 100 - MAX_FILLER_PERCENT)
        return 0;
    Number percent = stats->memory_limit / 100 + 1;
    Number lacking = percent * browse_high_water(stats) - stats->memory_bytes;
    return lacking > 0 && lacking <= MAX_FILLER_BYTES && lacking <= percent * MAX_FILLER_PERCENT
               ? (size_t)lacking
               : 0;
}

/* Sends the filler over a new connection, which it returns; openwire_free() rolls the filler back.
 * Returns NULL if no filler is needed, or if the broker refuses. Only a new reading of the queue's
 * counters shows whether the filler has worked. */
static OpenWire *send_filler(const OpenWireTarget *target, const char *queue,
                             const QueueStats *stats, Deadline deadline)
{
    size_t size = filler_size(stats);
    Error error = {0};
    OpenWire *client = size ? openwire_connect(target, deadline, &error) : NULL;
    bool sent = client && filler_send(client, queue, size, deadline);
    if (!sent)
        openwire_free(client);
    return sent ? client : NULL;
}

/* Guessing without Jolokia
 *
 * Without Jolokia, a broker does not say which queues it has entirely in memory. The journals allow
 * a good guess: all queues except those that had a backlog when the broker started, and those that
 * are too large for its cache. */

typedef struct {
    Strings queues;   /* the queues that have messages in the journals */
    Strings uncached; /* those that the broker would probably read from the journals */
    bool known;
} Backlogs;

enum {
    SCAN_BYTES_PER_MS = 20000, /* the expected speed of a scan */
    CLOCK_TOLERANCE = 250,
    ASSUMED_MEMORY_LIMIT = 64 << 20, /* for a broker whose memory limit is unknown */
};

typedef struct {
    Arena *arena;
    WallTime opened_at;
    Number memory_limit;
    Backlogs found;
} Guess;

/* Returns the limit in bytes, or UNKNOWN if the setting is not a memory limit. */
static Number limit_in(Arena *arena, const XmlSetting *setting, Number heap)
{
    if (!setting->value)
        return UNKNOWN;
    if (str_ends(setting->name, "memoryUsage percentOfJvmHeap"))
        return known(heap) ? number_multiply(heap / 100, number_parse(setting->value, 10))
                           : ASSUMED_MEMORY_LIMIT;
    bool is_limit =
        str_ends(setting->name, "memoryUsage limit") || str_ends(setting->name, " memoryLimit");
    return is_limit ? xml_size(arena, setting->value) : UNKNOWN;
}

/* Returns the smallest limit of the broker and of any policy entry, for whichever queue. */
static Number smallest_memory_limit(Arena *arena, const Process *process)
{
    const Installation *installation = process ? process->id->installation : NULL;
    Number smallest = UNKNOWN;
    for (size_t i = 0; installation && i < installation->xml.settings.count; i++) {
        Number limit =
            limit_in(arena, &installation->xml.settings.items[i], installation->heap_limit);
        if (limit > 0)
            smallest = known(smallest) ? MIN(smallest, limit) : limit;
    }
    return known(smallest) ? smallest : ASSUMED_MEMORY_LIMIT;
}

static void add_backlogs(Guess *guess, const StoreScan *scan)
{
    FOR_EACH (const ScannedDestination, destination, scan->destinations) {
        if (destination->kind != SCANNED_QUEUE || !destination->pending)
            continue;
        const char *name = arena_strdup(guess->arena, queue_in_address(destination->name));
        *ARRAY_PUSH(guess->arena, guess->found.queues) = name;
        bool inherited =
            !known(guess->opened_at) || destination->oldest < guess->opened_at - CLOCK_TOLERANCE;
        if (inherited || destination->bytes + destination->pending * BROWSE_MESSAGE_OVERHEAD >
                             guess->memory_limit / 2)
            *ARRAY_PUSH(guess->arena, guess->found.uncached) = name;
    }
}

/* Both hosts list each store, so only the first host's rows count. */
static bool is_distinct_store(const Catalog *catalog, const Store *store)
{
    return store->broker == catalog->stores.items[0].broker && store_has_destinations(store);
}

/* Reads the journals only if that should take less than `limit`. `process` is NULL if the broker's
 * host is unreachable. */
static Backlogs guess_backlogs(Task *task, size_t broker, const Process *process, Millis limit)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        bytes +=
            is_distinct_store(catalog, store) && known(store->used_bytes) ? store->used_bytes : 0;
    Guess guess = {task->arena, store_opening_time(task->now.snapshot, broker, process),
                   smallest_memory_limit(task->arena, process),
                   .found.known = catalog->stores.count && bytes < limit * SCAN_BYTES_PER_MS};
    FOR_EACH (const Store, store, catalog->stores) {
        if (!guess.found.known || !is_distinct_store(catalog, store))
            continue;
        const StoreScanner *scanner = journals_scan(task, store, &(Error){0});
        if (scanner)
            add_backlogs(&guess, store_scanner_result(scanner));
        guess.found.known = scanner;
    }
    return guess.found;
}

/* The export */

static const char OUT_OF_TIME[] = "the time ran out";
static const char FROM_JOURNALS[] =
    "a browse would go on into the journals, where one overwritten record stops the broker";
static const char RISK_UNKNOWN[] = "it is unknown whether a browse would stop the broker";
static const char NOT_IN_MEMORY[] =
    "none of the queue is in memory; its messages are in the backup of the store";

typedef struct {
    Task *task;
    MemoryExportOptions options;
    MemoryExport *result;
    Deadline deadline;
    const Process *process; /* NULL if the host is unreachable */
    OpenWireTarget target;
    OpenWire *client;
    MessageWriter *writer;
    bool write_failed;

    /* These are NULL unless Jolokia answers for the process. */
    const BrokerStats *stats;
    Jolokia *jolokia;
    const Inventory *inventory;

    bool guessed;
    Backlogs backlogs;
} MemoryExporter;

/* A busy broker's reply is worth waiting for, but not for the whole time limit. */
static Deadline reply_deadline(const MemoryExporter *exporter)
{
    Millis smallest =
        observed_limit(&exporter->task->now.observed[exporter->options.broker], ANSWER_LIMIT);
    Deadline answer = task_deadline(exporter->task, MAX(smallest, exporter->options.limit / 4));
    return answer.at < exporter->deadline.at ? answer : exporter->deadline;
}

static bool give_up(MemoryExporter *exporter, const char *problem)
{
    exporter->result->problem = deadline_left(exporter->deadline)
                                    ? arena_strdup(exporter->task->arena, problem)
                                    : OUT_OF_TIME;
    return false;
}

/* A second process on the host has its own ports, and by convention the first is for OpenWire. */
static void target_process(const MemoryExporter *exporter, OpenWireTarget *target)
{
    const Process *process = exporter->process;
    const ProcessTable *table = task_host(exporter->task, exporter->options.broker);
    if (!process || !table)
        return;
    if (!jolokia_describes_process(&exporter->task->now.snapshot->brokers[exporter->options.broker],
                                   process))
        target->broker_id = NULL;
    Ports own = process->id->installation->xml.ports;
    FOR_EACH (const Process, other, table->processes)
        if (other != process && process_is_broker(other) && own.count &&
            ports_contain(other->id->installation->xml.ports, target->port) &&
            !ports_contain(own, target->port))
            target->port = own.items[0];
}

static bool connect_to_broker(MemoryExporter *exporter)
{
    Task *task = exporter->task;
    if (!exporter->process && task_host(task, exporter->options.broker))
        return give_up(exporter, "the broker's process has ended");
    if (exporter->process && exporter->process->stopped)
        return give_up(exporter,
                       "the broker's process is stopped by a signal, and does not answer");
    if (!connector_find(task, exporter->options.broker, &exporter->target))
        return give_up(exporter, task->error.text);
    target_process(exporter, &exporter->target);
    Error error = {0};
    exporter->client = openwire_connect(&exporter->target, reply_deadline(exporter), &error);
    if (!exporter->client)
        return give_up(exporter, error.text);
    exporter->result->broker_id = arena_strdup(task->arena, openwire_broker_id(exporter->client));
    return true;
}

BrokerCounters broker_counters_of_process(Task *task, size_t broker, const Process *process,
                                          const Inventory *inventory)
{
    BrokerCounters counters = broker_counters_of(task->arena, inventory, clock_wall());
    const BrokerStats *stats = task_broker(task, broker)->stats;
    if (known(counters.read_at)) {
        counters.opened_at = store_opening_time(task->now.snapshot, broker, process);
        counters.connections = stats ? stats->connections : UNKNOWN;
    }
    return counters;
}

static void read_inventory(MemoryExporter *exporter)
{
    Task *task = exporter->task;
    const Broker *broker = task_broker(task, exporter->options.broker);
    const BrokerLinks *links = &task->links[exporter->options.broker];
    if (!jolokia_describes_process(broker, exporter->process))
        return;
    exporter->stats = broker->stats;
    exporter->jolokia = jolokia_new(links->config, links->login, links->ssh);
    exporter->inventory = jolokia_read_inventory(exporter->jolokia, exporter->stats, DETAIL_FULL,
                                                 NULL, reply_deadline(exporter));
    exporter->result->counters = broker_counters_of_process(task, exporter->options.broker,
                                                            exporter->process, exporter->inventory);
    exporter->result->has_durables = exporter->inventory->has_subscriptions;
    FOR_EACH (const Subscription, durable, exporter->inventory->subscriptions)
        *ARRAY_PUSH(task->arena, exporter->result->durables) = (ExportedDurable){
            arena_strdup(task->arena, durable->topic),
            arena_strdup(task->arena, durable->client_id), arena_strdup(task->arena, durable->name),
            arena_strdup(task->arena, durable->selector)};
}

static const Backlogs *backlogs_of(MemoryExporter *exporter)
{
    if (!exporter->guessed)
        exporter->backlogs =
            guess_backlogs(exporter->task, exporter->options.broker, exporter->process,
                           deadline_left(exporter->deadline) / 2);
    exporter->guessed = true;
    return &exporter->backlogs;
}

/* Combines three sources: advisories list the queues that have no MBean, and the journals are the
 * last resort if there are neither advisories nor MBeans. */
static Strings find_names(MemoryExporter *exporter)
{
    Arena *arena = exporter->task->arena;
    Strings names = {0};
    Error error = {0};
    if (!openwire_list_queues(exporter->client, arena, &names, reply_deadline(exporter), &error))
        names = (Strings){0};
    if (exporter->inventory && exporter->inventory->has_destinations) {
        FOR_EACH (const Destination, queue, exporter->inventory->destinations)
            if (queue->kind == DESTINATION_QUEUE)
                *ARRAY_PUSH(arena, names) = arena_strdup(arena, queue->name);
    } else if (!names.count) {
        names = backlogs_of(exporter)->queues;
        if (!exporter->backlogs.known)
            give_up(exporter,
                    "neither Jolokia, the advisories nor the journals list the broker's queues");
    }
    return names;
}

static void list_queues(MemoryExporter *exporter)
{
    Strings names = find_names(exporter);
    SORT(names, name_compare);
    FOR_EACH (const char *, name, names)
        if (name == names.items || !str_equal(name[0], name[-1]))
            *ARRAY_PUSH(exporter->task->arena, exporter->result->queues) =
                (ExportedQueue){*name, UNKNOWN, UNKNOWN, .consumers = UNKNOWN};
}

static const Destination *mbean_of(const MemoryExporter *exporter, const char *name)
{
    return exporter->inventory ? inventory_find_queue(exporter->inventory, name) : NULL;
}

static bool read_queue_stats(MemoryExporter *exporter, const Destination *mbean,
                             QueueStats *queue_stats)
{
    Error error = {0};
    if (!mbean || !exporter->stats)
        return false;
    if (jolokia_read_queue_stats(exporter->jolokia, exporter->stats, mbean, QUEUE_STATS_CURSOR,
                                 queue_stats, reply_deadline(exporter), &error)) {
        browse_read_policy(&task_installation(exporter->task, exporter->options.broker)->xml,
                           mbean->name, queue_stats);
        return true;
    }
    /* After a timeout, Jolokia is not asked again, since each wait uses up the export's time. */
    if (error.kind == ERROR_TIMEOUT)
        exporter->stats = NULL;
    return false;
}

static bool save_message(void *context, const JmsMessage *message, Error *error)
{
    MemoryExporter *exporter = context;
    exporter->write_failed = !message_writer_add(exporter->writer, message, error);
    step_progress(exporter->task, message_writer_count(exporter->writer), UNKNOWN, "messages");
    return !exporter->write_failed;
}

/* Returns false if nothing more can be saved from the broker. `before` is NULL without Jolokia. */
static bool browse_queue(MemoryExporter *exporter, ExportedQueue *queue, const QueueStats *before)
{
    Task *task = exporter->task;
    FullBrowse full = {exporter->client,   queue->name,  queue->depth < 0 ? UNKNOWN : queue->depth,
                       exporter->deadline, save_message, .context = exporter};
    bool ended = browse_all(&full, &task->error);
    queue->saved = full.taken;
    if (!ended && task->error.kind != ERROR_TOO_LARGE)
        return give_up(exporter, task->error.text);
    if (!ended) {
        queue->shortfall = arena_strdup(task->arena, task->error.text);
        return true;
    }
    BrowseOutcome browsed = {.count = full.taken, .past_cap = true};
    queue->shortfall =
        "the export may be incomplete, because the queue's depth is unknown without Jolokia";
    if (before && read_queue_stats(exporter, mbean_of(exporter, queue->name), &browsed.after)) {
        browsed.before = *before;
        queue->shortfall = browse_shortfall(task->arena, &browsed);
    }
    queue->complete = !queue->shortfall;
    return true;
}

/* Returns why the queue must not be browsed in the first pass, or NULL if that is safe. */
static const char *why_not_browse(MemoryExporter *exporter, const char *name,
                                  const QueueStats *queue_stats)
{
    if (!queue_stats) {
        const Backlogs *backlogs = backlogs_of(exporter);
        return !backlogs->known                            ? RISK_UNKNOWN
               : strings_contain(backlogs->uncached, name) ? FROM_JOURNALS
                                                           : NULL;
    }
    if (browse_stays_in_memory(queue_stats))
        return NULL;
    return exporter->options.has_backup && queue_stats->memory_bytes == 0 ? NOT_IN_MEMORY
                                                                          : FROM_JOURNALS;
}

void memory_export_plan_filler(Task *task)
{
    plan_note(
        task, TONE_WARNING, "filler",
        "A queue that has no consumer and does not fit in memory gets one non-persistent "
        "message of up to 16 MiB while it is browsed, so that the broker reads no journal for "
        "it. No consumer can see it, since its transaction is rolled back; that writes one "
        "record to the journal");
}

/* Sends a filler if the queue needs one, and updates the counters. The filler's rollback writes a
 * record to the journal, so none is sent before the confirmation. */
static OpenWire *pad_queue_memory(MemoryExporter *exporter, const Destination *mbean,
                                  QueueStats *queue_stats)
{
    if (!exporter->task->confirmed_at || browse_stays_in_memory(queue_stats))
        return NULL;
    OpenWire *filler =
        send_filler(&exporter->target, mbean->name, queue_stats, reply_deadline(exporter));
    if (filler)
        step_note(exporter->task, TONE_PLAIN, "%s gets a filler message, which is rolled back",
                  mbean->name);
    QueueStats padded;
    if (filler && read_queue_stats(exporter, mbean, &padded))
        *queue_stats = padded;
    return filler;
}

static bool export_queue(MemoryExporter *exporter, ExportedQueue *queue, bool second_pass)
{
    const Destination *mbean = mbean_of(exporter, queue->name);
    QueueStats queue_stats;
    Error error = {0};
    /* With statistics off, the depth is always 0, so the stored size is checked too. */
    if (mbean && mbean->depth == 0 && mbean->stored_bytes <= 0) {
        *queue =
            (ExportedQueue){queue->name, 0, mbean->dequeued, mbean->consumers, .complete = true};
        return true;
    }
    const QueueStats *before =
        read_queue_stats(exporter, mbean, &queue_stats) ? &queue_stats : NULL;
    if (before)
        *queue = (ExportedQueue){queue->name, queue_stats.depth, queue_stats.dequeued,
                                 .consumers = queue_stats.consumers};
    if (!jms_check_name(queue->name, &error)) {
        queue->shortfall = arena_strdup(exporter->task->arena, error.text);
        return true;
    }
    OpenWire *filler =
        before && !second_pass ? pad_queue_memory(exporter, mbean, &queue_stats) : NULL;
    queue->shortfall = second_pass ? NULL : why_not_browse(exporter, queue->name, before);
    bool ok = queue->shortfall || browse_queue(exporter, queue, before);
    /* A browser that was left open would page in as soon as the filler has gone. */
    if (!ok)
        openwire_close(exporter->client);
    openwire_free(filler);
    return ok;
}

static bool may_continue(MemoryExporter *exporter)
{
    return !task_is_cancelled(exporter->task) &&
           (deadline_left(exporter->deadline) || give_up(exporter, OUT_OF_TIME));
}

static void export_queues(MemoryExporter *exporter)
{
    bool ok = true;
    FOR_EACH (ExportedQueue, queue, exporter->result->queues)
        ok = ok && may_continue(exporter) && export_queue(exporter, queue, false);
    FOR_EACH (ExportedQueue, queue, exporter->result->queues) {
        bool postponed = queue->shortfall == FROM_JOURNALS || queue->shortfall == RISK_UNKNOWN;
        if (postponed && exporter->options.about_to_stop)
            ok = ok && may_continue(exporter) && export_queue(exporter, queue, true);
        if (!queue->complete && !queue->shortfall)
            queue->shortfall = exporter->result->problem;
    }
}

static bool close_file(MemoryExporter *exporter)
{
    MemoryExport *result = exporter->result;
    const char *shortfall = result->problem;
    FOR_EACH (const ExportedQueue, queue, result->queues)
        if (!shortfall && !queue->complete)
            shortfall = "some queues could not be saved completely";
    Error later = {0};
    bool written = message_writer_finish(exporter->writer, shortfall,
                                         exporter->write_failed ? &later : &exporter->task->error);
    result->saved = message_writer_count(exporter->writer);
    message_writer_free(exporter->writer);
    if (!result->saved)
        unlink(exporter->options.path);
    return written && !exporter->write_failed;
}

bool memory_export_run(Task *task, MemoryExportOptions options, MemoryExport *result)
{
    *result = (MemoryExport){.began_at = clock_wall(),
                             .ended_at = UNKNOWN,
                             .counters = broker_counters_of(task->arena, NULL, UNKNOWN)};
    Number pid = options.pid > 0 ? options.pid : task_broker(task, options.broker)->pid;
    const Process *process = find_broker_process(task_host(task, options.broker), pid);
    MemoryExporter exporter = {task, options, result, task_deadline(task, options.limit),
                               .process = process};
    MessageOrigin origin = {task->request->action->name, task->pair->name,
                            task_broker_name(task, options.broker),
                            .source = "the broker's memory"};
    exporter.writer = message_writer_open(options.path, &origin, &task->error);
    if (!exporter.writer)
        return false;
    if (connect_to_broker(&exporter)) {
        read_inventory(&exporter);
        list_queues(&exporter);
        export_queues(&exporter);
    }
    result->ended_at = clock_wall();
    bool written = close_file(&exporter);
    openwire_free(exporter.client);
    shared_release(exporter.inventory);
    jolokia_free(exporter.jolokia);
    return !task_is_cancelled(task) && written;
}

const ExportedQueue *memory_export_find_queue(const MemoryExport *memory, const char *name)
{
    /* An ExportedQueue starts with its name, so name_compare() can compare it. */
    return FIND(&name, memory->queues, name_compare);
}
