#include "actions/contain/memory_export.h"

#include <sys/param.h>
#include <unistd.h>

#include "actions/common/browse_all.h"
#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/stores.h"
#include "probes/config/values.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/jolokia/queue_stats.h"
#include "probes/model/names.h"
#include "probes/openwire/client.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/message_file.h"

/* A queue that has outgrown its cache rests just under the mark at which its broker pages in no
 * more, so a browse would run on from memory into the journals. Ballast holds it over that mark: a
 * non-persistent message in a transaction that is never committed, which no consumer can see. */

enum { HEAVIEST = 16 << 20, MOST_PERCENT = 10 };

/* In bytes; 0 for none. A consumer would make room again. */
static size_t weight_for(const QueueStats *queue_stats)
{
    if (queue_stats->consumers != 0 || queue_stats->cursor_has_space != YES ||
        queue_stats->memory_limit <= 0 || queue_stats->memory_bytes <= 0 ||
        queue_stats->broker_memory_percent >= 100 - MOST_PERCENT)
        return 0;
    Number percent = queue_stats->memory_limit / 100 + 1;
    Number lacking = percent * BROWSE_HIGH_WATER_PERCENT - queue_stats->memory_bytes;
    return lacking > 0 && lacking <= HEAVIEST && lacking <= percent * MOST_PERCENT ? (size_t)lacking
                                                                                   : 0;
}

/* A send in a transaction has no reply, but the broker takes a connection's commands in turn. */
static bool await_broker(OpenWire *client, Arena *arena, Deadline deadline, Error *error)
{
    return openwire_list_queues(client, arena, &(Strings){0}, deadline, error);
}

static OpenWire *ballast_load(const OpenWireTarget *target, const char *queue,
                              const QueueStats *queue_stats, Deadline deadline)
{
    size_t weight = weight_for(queue_stats);
    Error error = {0};
    OpenWire *client = weight ? openwire_connect(target, deadline, &error) : NULL;
    if (!client)
        return NULL;
    Arena *arena = arena_new();
    JmsMessage ballast = {JMS_BYTES, .destination = jms_queue(queue),
                          .body = {arena_alloc(arena, weight, 1), weight}};
    openwire_begin(client);
    bool loaded = openwire_send(client, &ballast, deadline, &error) &&
                  await_broker(client, arena, deadline, &error);
    arena_free(arena);
    if (!loaded)
        openwire_free(client);
    return loaded ? client : NULL;
}

/* Without Jolokia, a broker does not say which queues it holds whole in memory. The journals give a
 * good guess: all but those that had a backlog when it started, or are too large for its cache. */

typedef struct {
    Strings queues;   /* that the journals have messages of */
    Strings uncached; /* those of them that the broker is likely to read from there */
    bool known;
} Backlogs;

enum {
    BYTES_A_MILLISECOND = 20000, /* that a scan can be expected to read */
    CLOCK_SLACK = 250,
    MODEST_LIMIT = 64 << 20, /* for a broker whose memory limit is not seen */
};

typedef struct {
    Arena *arena;
    WallTime opened_at;
    Number memory_limit;
    Backlogs found;
} Guess;

static Number size_in(Arena *arena, const char *text)
{
    Number bytes = number_parse(text, 10);
    const char *checked = VALUE_SIZE.check(&(RawValue){arena, .text = text}, &(Error){0});
    if (!known(bytes) && checked)
        VALUE_SIZE.store(arena, checked, &bytes);
    return bytes;
}

/* In bytes, or UNKNOWN if the setting is no limit on memory. */
static Number limit_in(Arena *arena, const XmlSetting *setting, Number heap)
{
    if (!setting->value)
        return UNKNOWN;
    if (str_ends(setting->name, "memoryUsage percentOfJvmHeap"))
        return known(heap) ? number_multiply(heap / 100, number_parse(setting->value, 10))
                           : MODEST_LIMIT;
    bool is_limit =
        str_ends(setting->name, "memoryUsage limit") || str_ends(setting->name, " memoryLimit");
    return is_limit ? size_in(arena, setting->value) : UNKNOWN;
}

/* Of the broker and of any queue, since it is not worked out which policy a queue has. */
static Number least_memory_limit(Arena *arena, const Process *process)
{
    const Installation *installation = process ? process->id->installation : NULL;
    Number least = UNKNOWN;
    for (size_t i = 0; installation && i < installation->xml.settings.count; i++) {
        Number limit =
            limit_in(arena, &installation->xml.settings.items[i], installation->heap_limit);
        if (limit > 0)
            least = known(least) ? MIN(least, limit) : limit;
    }
    return known(least) ? least : MODEST_LIMIT;
}

static void add_backlogs(Guess *guess, const StoreScan *scan)
{
    FOR_EACH (const ScannedDestination, destination, scan->destinations) {
        if (destination->kind != SCANNED_QUEUE || !destination->pending)
            continue;
        const char *name = arena_strdup(guess->arena, queue_in_address(destination->name));
        *ARRAY_PUSH(guess->arena, guess->found.queues) = name;
        bool inherited =
            !known(guess->opened_at) || destination->oldest < guess->opened_at - CLOCK_SLACK;
        if (inherited || destination->bytes + destination->pending * BROWSE_MESSAGE_OVERHEAD >
                             guess->memory_limit / 2)
            *ARRAY_PUSH(guess->arena, guess->found.uncached) = name;
    }
}

/* Both hosts list each store. */
static bool holds_queues(const Catalog *catalog, const Store *store)
{
    return store->broker == catalog->stores.items[0].broker && store_has_destinations(store);
}

static Backlogs salvage_guess_backlogs(Task *task, size_t broker, const Process *process,
                                       Millis limit)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        bytes += holds_queues(catalog, store) && known(store->used_bytes) ? store->used_bytes : 0;
    Guess guess = {task->arena, store_opening_time(task->now.snapshot, broker, process),
                   least_memory_limit(task->arena, process),
                   .found.known = catalog->stores.count && bytes < limit * BYTES_A_MILLISECOND};
    FOR_EACH (const Store, store, catalog->stores) {
        if (!guess.found.known || !holds_queues(catalog, store))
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
static const char UNJUDGED[] = "whether browsing it would stop the broker cannot be seen";
static const char NOT_IN_MEMORY[] = "none of it is in memory; the kept store has what there is";

typedef struct {
    Task *task;
    MemoryExportOptions order;
    MemoryExport *result;
    Deadline deadline;
    const Process *process; /* NULL if its host is not seen */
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

/* For one answer: a busy broker is worth waiting for, but not with all of the time. */
static Deadline soon(const MemoryExporter *exporter)
{
    Millis least =
        observed_limit(&exporter->task->now.observed[exporter->order.broker], ANSWER_LIMIT);
    Deadline answer = task_deadline(exporter->task, MAX(least, exporter->order.limit / 4));
    return answer.at < exporter->deadline.at ? answer : exporter->deadline;
}

static bool give_up(MemoryExporter *exporter, const char *problem)
{
    exporter->result->problem = deadline_left(exporter->deadline)
                                    ? arena_strdup(exporter->task->arena, problem)
                                    : OUT_OF_TIME;
    return false;
}

static const Process *find_process(const Task *task, MemoryExportOptions order)
{
    Number pid = order.pid > 0 ? order.pid : task_broker(task, order.broker)->pid;
    return find_broker_process(task_host(task, order.broker), pid);
}

/* A second process has ports of its own, of which OpenWire's comes first by custom. */
static void aim_at_process(const MemoryExporter *exporter, OpenWireTarget *target)
{
    const Process *process = exporter->process;
    const ProcessTable *table = task_host(exporter->task, exporter->order.broker);
    if (!process || !table)
        return;
    if (!jolokia_describes_process(&exporter->task->now.snapshot->brokers[exporter->order.broker],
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
    if (!exporter->process && task_host(task, exporter->order.broker))
        return give_up(exporter, "its process has ended");
    if (exporter->process && exporter->process->stopped)
        return give_up(exporter, "its process is stopped, and answers nothing");
    if (!connector_find(task, exporter->order.broker, &exporter->target))
        return give_up(exporter, task->error.text);
    aim_at_process(exporter, &exporter->target);
    Error error = {0};
    exporter->client = openwire_connect(&exporter->target, soon(exporter), &error);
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
    const Broker *broker = task_broker(task, exporter->order.broker);
    const BrokerLinks *links = &task->links[exporter->order.broker];
    if (!jolokia_describes_process(broker, exporter->process))
        return;
    exporter->stats = broker->stats;
    exporter->jolokia = jolokia_new(links->config, links->login, links->ssh);
    exporter->inventory = jolokia_read_inventory(exporter->jolokia, exporter->stats, DETAIL_FULL,
                                                 NULL, soon(exporter));
    exporter->result->counters = broker_counters_of_process(task, exporter->order.broker,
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
            salvage_guess_backlogs(exporter->task, exporter->order.broker, exporter->process,
                                   deadline_left(exporter->deadline) / 2);
    exporter->guessed = true;
    return &exporter->backlogs;
}

/* Advisories show the queues that have no MBean, and the journals those that have no advisory. */
static Strings find_names(MemoryExporter *exporter)
{
    Arena *arena = exporter->task->arena;
    Strings names = {0};
    Error error = {0};
    if (!openwire_list_queues(exporter->client, arena, &names, soon(exporter), &error))
        names = (Strings){0};
    if (exporter->inventory && exporter->inventory->has_destinations) {
        FOR_EACH (const Destination, queue, exporter->inventory->destinations)
            if (queue->kind == DESTINATION_QUEUE)
                *ARRAY_PUSH(arena, names) = arena_strdup(arena, queue->name);
    } else if (!names.count) {
        names = backlogs_of(exporter)->queues;
        if (!exporter->backlogs.known)
            give_up(exporter, "neither Jolokia, its advisories nor the journals list its queues");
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

static bool read_gauge(MemoryExporter *exporter, const Destination *mbean, QueueStats *queue_stats)
{
    Error error = {0};
    if (!mbean || !exporter->stats)
        return false;
    if (jolokia_read_queue_stats(exporter->jolokia, exporter->stats, mbean, QUEUE_STATS_CURSOR,
                                 queue_stats, soon(exporter), &error))
        return true;
    /* Each further wait would come out of the time for saving. */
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

/* False if nothing more can be saved. `before` is NULL without a gauge. */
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
    queue->shortfall = "without its depth from Jolokia, that may not be all";
    if (before && read_gauge(exporter, mbean_of(exporter, queue->name), &browsed.after)) {
        browsed.before = *before;
        queue->shortfall = browse_shortfall(task->arena, &browsed);
    }
    queue->complete = !queue->shortfall;
    return true;
}

/* Why a queue is not to be browsed while the broker still has others to give; or NULL. */
static const char *hazard_of(MemoryExporter *exporter, const char *name,
                             const QueueStats *queue_stats)
{
    if (!queue_stats) {
        const Backlogs *backlogs = backlogs_of(exporter);
        return !backlogs->known                            ? UNJUDGED
               : strings_contain(backlogs->uncached, name) ? FROM_JOURNALS
                                                           : NULL;
    }
    if (browse_stays_in_memory(queue_stats))
        return NULL;
    return exporter->order.has_backup && queue_stats->memory_bytes == 0 ? NOT_IN_MEMORY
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

/* Its rollback writes a record to the journal, so it is not for a plan. */
static OpenWire *weigh_down(MemoryExporter *exporter, const Destination *mbean,
                            QueueStats *queue_stats)
{
    if (!exporter->task->confirmed_at || browse_stays_in_memory(queue_stats))
        return NULL;
    OpenWire *ballast = ballast_load(&exporter->target, mbean->name, queue_stats, soon(exporter));
    if (ballast)
        step_note(exporter->task, TONE_PLAIN, "%s gets a filler message, which is rolled back",
                  mbean->name);
    QueueStats weighed;
    if (ballast && read_gauge(exporter, mbean, &weighed))
        *queue_stats = weighed;
    return ballast;
}

static bool salvage_one(MemoryExporter *exporter, ExportedQueue *queue, bool recklessly)
{
    const Destination *mbean = mbean_of(exporter, queue->name);
    QueueStats queue_stats;
    Error error = {0};
    /* With statistics off, the depth alone may be a 0 that never moves. */
    if (mbean && mbean->depth == 0 && mbean->stored_bytes <= 0) {
        *queue =
            (ExportedQueue){queue->name, 0, mbean->dequeued, mbean->consumers, .complete = true};
        return true;
    }
    const QueueStats *before = read_gauge(exporter, mbean, &queue_stats) ? &queue_stats : NULL;
    if (before)
        *queue = (ExportedQueue){queue->name, queue_stats.depth, queue_stats.dequeued,
                                 .consumers = queue_stats.consumers};
    if (!jms_check_name(queue->name, &error)) {
        queue->shortfall = arena_strdup(exporter->task->arena, error.text);
        return true;
    }
    OpenWire *ballast = before && !recklessly ? weigh_down(exporter, mbean, &queue_stats) : NULL;
    queue->shortfall = recklessly ? NULL : hazard_of(exporter, queue->name, before);
    bool going = queue->shortfall || browse_queue(exporter, queue, before);
    /* A browser that was left open would page in as soon as the ballast has gone. */
    if (!going)
        openwire_close(exporter->client);
    openwire_free(ballast);
    return going;
}

static bool may_go_on(MemoryExporter *exporter)
{
    return !task_is_cancelled(exporter->task) &&
           (deadline_left(exporter->deadline) || give_up(exporter, OUT_OF_TIME));
}

static void salvage_queues(MemoryExporter *exporter)
{
    bool going = true;
    FOR_EACH (ExportedQueue, queue, exporter->result->queues)
        going = going && may_go_on(exporter) && salvage_one(exporter, queue, false);
    FOR_EACH (ExportedQueue, queue, exporter->result->queues) {
        bool put_off = queue->shortfall == FROM_JOURNALS || queue->shortfall == UNJUDGED;
        if (put_off && exporter->order.about_to_stop)
            going = going && may_go_on(exporter) && salvage_one(exporter, queue, true);
        if (!queue->complete && !queue->shortfall)
            queue->shortfall = exporter->result->problem;
    }
}

static bool open_file(MemoryExporter *exporter)
{
    Task *task = exporter->task;
    MessageOrigin origin = {task->request->action->name, task->pair->name,
                            task_broker_name(task, exporter->order.broker),
                            .source = "the broker's memory"};
    exporter->writer = message_writer_open(exporter->order.path, &origin, &task->error);
    return exporter->writer;
}

static bool close_file(MemoryExporter *exporter)
{
    MemoryExport *result = exporter->result;
    const char *shortfall = result->problem;
    FOR_EACH (const ExportedQueue, queue, result->queues)
        if (!shortfall && !queue->complete)
            shortfall = "some queues could not be saved whole";
    Error later = {0};
    bool written = message_writer_finish(exporter->writer, shortfall,
                                         exporter->write_failed ? &later : &exporter->task->error);
    result->saved = message_writer_count(exporter->writer);
    message_writer_free(exporter->writer);
    if (!result->saved)
        unlink(exporter->order.path);
    return written && !exporter->write_failed;
}

bool memory_export_run(Task *task, MemoryExportOptions order, MemoryExport *salvage)
{
    *salvage = (MemoryExport){.began_at = clock_wall(),
                              .ended_at = UNKNOWN,
                              .counters = broker_counters_of(task->arena, NULL, UNKNOWN)};
    MemoryExporter exporter = {task, order, salvage, task_deadline(task, order.limit),
                               .process = find_process(task, order)};
    if (!open_file(&exporter))
        return false;
    if (connect_to_broker(&exporter)) {
        read_inventory(&exporter);
        list_queues(&exporter);
        salvage_queues(&exporter);
    }
    salvage->ended_at = clock_wall();
    bool written = close_file(&exporter);
    openwire_free(exporter.client);
    shared_release(exporter.inventory);
    jolokia_free(exporter.jolokia);
    return !task_is_cancelled(task) && written;
}

const ExportedQueue *memory_export_find_queue(const MemoryExport *salvage, const char *name)
{
    /* A queue starts with its name. */
    return FIND(&name, salvage->queues, name_compare);
}
