/* `export`: saves a queue's messages to a file, and removes none of them from the broker. */
#include <unistd.h>

#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "actions/messages/messages.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/stores.h"
#include "probes/messages/browse_all.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/unstored.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_file.h"

typedef struct {
    const char *queue, *path;
    const char *broker; /* the broker to browse or compare with; NULL for the journals alone */
    const char *source; /* a description, for the file's header and the report */
    bool from_journals;
    MessageWriter *writer; /* NULL until export_begin() has succeeded */
    Number expected;       /* messages, or UNKNOWN */
    Number non_persistent; /* browsed in addition to the journals; UNKNOWN if not searched for */
    Number unchecked;      /* journal batches that have no checksum; UNKNOWN for a browse */
    bool complete;
} Export;

/* The file */

/* Creates the file, and replaces the file that this run may have begun from another source. Until
 * this has succeeded, a failure counts as a refusal. */
static bool export_begin(Task *task)
{
    Export *export = task->state;
    MessageOrigin origin = {"export", task->pair ? task->pair->name : NULL, export->broker,
                            .source = export->source};
    if (export->writer)
        unlink(export->path);
    message_writer_free(export->writer);
    export->writer = message_writer_open(export->path, &origin, &task->error);
    task->changed_nothing = !export->writer;
    return export->writer != NULL;
}

static bool export_add(Task *task, const JmsMessage *message, Error *error)
{
    const Export *export = task->state;
    step_progress(task, message_writer_count(export->writer), export->expected, "messages");
    JmsMessage in_queue = browse_readdress(message, export->queue);
    return message_writer_add(export->writer, &in_queue, error);
}

/* Finishes the file, and returns the step's result. Unless `complete`, the task's error must say
 * what is missing. */
static bool export_end(Task *task, bool complete)
{
    Export *export = task->state;
    Error cause = task->error;
    if (!message_writer_finish(export->writer, complete ? NULL : cause.text, &task->error) &&
        complete)
        return false;
    export->complete = complete;
    return complete || FAIL(&task->error, cause.kind, "the export is incomplete: %s", cause.text);
}

/* Reading the journals, which works with or without a running broker */

typedef struct {
    Task *task;
    Number unreadable;
} Reader;

static const char *address_of(Task *task)
{
    return queue_address(task->arena, ((Export *)task->state)->queue);
}

static bool add_record(void *context, const KahaRecord *record, Error *error)
{
    Reader *reader = context;
    Arena *arena = arena_new();
    JmsMessage message;
    bool readable = codec_read_message(arena, record->payload, &message);
    bool added = !readable || export_add(reader->task, &message, error);
    reader->unreadable += !readable;
    arena_free(arena);
    return added;
}

static bool is_intact(Task *task, const StoreScan *scan)
{
    if (scan->damage.count)
        return TASK_FAIL(task,
                         "the journals are damaged in %s, so the export may lack messages, or "
                         "include some that were consumed. %s See amqtop journal",
                         format_plural(task->arena, (Number)scan->damage.count, "place"),
                         scan->damage.items[0].text);
    return !(task->pair && task->now.snapshot->contested == YES) ||
           TASK_FAIL(task, "two brokers wrote to this store, and an overwritten record may leave "
                           "no trace. Run amqtop repair, which merges every source");
}

/* Begins the file, and saves the queue's pending messages. Fails unless it has saved them all. */
static bool export_read_journals(Task *task, StoreScanner *scanner)
{
    Export *export = task->state;
    const StoreScan *scan = store_scanner_result(scanner);
    const ScannedDestination *destination = scan_destination(scan, address_of(task));
    export->source = arena_printf(task->arena, "the journals in %s", scan->path);
    export->from_journals = true;
    export->expected = destination ? destination->pending : 0;
    export->unchecked = scan->unchecked_batches;
    Reader reader = {task, 0};
    Number gone = 0;
    if (!export_begin(task) ||
        !store_scanner_read_pending(scanner, address_of(task), add_record, &reader, &gone,
                                    &task->error) ||
        !is_intact(task, scan))
        return false;
    if (reader.unreadable)
        return TASK_FAIL(task, "%s could not be decoded", task_messages(task, reader.unreadable));
    return !gone || TASK_FAIL(task,
                              "the records of %s were deleted during the export, probably because "
                              "a consumer took the messages; run it again",
                              task_messages(task, gone));
}

/* Fails if the scan has no queue of the export's name. */
static bool export_is_in_journals(Task *task, const StoreScanner *scanner)
{
    const Export *export = task->state;
    const StoreScan *scan = store_scanner_result(scanner);
    if (scan_destination(scan, address_of(task)))
        return true;
    Strings names = {0};
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        if (destination->kind == SCANNED_QUEUE)
            *ARRAY_PUSH(task->arena, names) = queue_in_address(destination->name);
    return TASK_FAIL(task, "the journals in %s have no queue named %.200s; %s", scan->path,
                     export->queue,
                     spelling_suggestion(task->arena, export->queue, names,
                                         "amqtop journal lists what each store has"));
}

static bool run_named_store(Task *task, void *store)
{
    Export *export = task->state;
    const char *name = address_of(task), *directory = request_value(task->request, "--dir");
    task->changed_nothing = true;
    StoreScanner *scanner = directory
                                ? journals_scan_directory_for(task, directory, name, &task->error)
                                : journals_scan(task, store, &task->error);
    bool complete =
        scanner && export_is_in_journals(task, scanner) && export_read_journals(task, scanner);
    return export->writer && export_end(task, complete);
}

static Step export_journals_step(Task *task, const char *directory)
{
    const char *command = arena_printf(task->arena, "read db-*.log and db.data in %s", directory);
    return (Step){"read", "Read the journals", .command = command,
                  .check = "the checksum of each batch that has one", .run = run_named_store};
}

static Store *find_named_store(Task *task, const char *name)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
    Strings names = {0};
    FOR_EACH (Store, store, catalog->stores) {
        if (!store_has_destinations(store))
            continue;
        if (str_equal(store->directory, name) || str_equal(store->filter, name))
            return store;
        strings_add_once(task->arena, &names, store->directory);
    }
    const char *note = catalog->stores_state.note;
    if (names.count)
        error_set(&task->error, ERROR_FAILED, "there is no store \"%.200s\"; name one of: %s", name,
                  str_join(task->arena, names, ", "));
    else
        error_set(&task->error, ERROR_FAILED, "no store was found: %s",
                  note ? note : "see amqtop doctor");
    return NULL;
}

/* Makes the plan for --store and --dir. */
static bool export_plan_journals(Task *task)
{
    Export *export = task->state;
    const char *directory = request_value(task->request, "--dir");
    Store *store =
        directory ? NULL : find_named_store(task, request_value(task->request, "--store"));
    if (!directory && !store)
        return false;
    const char *path = store ? store->path : directory;
    plan_note(task, TONE_PLAIN, "queue", "%s: its persistent messages, from the journals in %s",
              export->queue, path);
    Step step = export_journals_step(task, path);
    step.argument = store;
    plan_step(task, step);
    return true;
}

/* Non-persistent messages
 *
 * Fetching them takes a browse, whose selector sees only what the queue has paged in. The queue
 * pages them in last, once all its persistent messages are in or its memory is full
 * (StoreQueueCursor.getNextCursor). That can use much of the broker's memory, so it is done only
 * for messages that are known to be there. */

enum { BROWSE_TIMEOUT = 30 * MINUTE };

static Number paged_in(const QueueStats *stats)
{
    return number_subtract(stats->depth, stats->unpaged);
}

/* Makes the broker page in one more page, with a browse that matches nothing. */
static bool page_in(Task *task, OpenWire *client, const JmxQueue *queue)
{
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    JmsMessage none;
    if (!openwire_browse(client, queue->name, "JMSPriority < 0", deadline, &task->error))
        return false;
    ReceiveResult result = openwire_receive(client, &none, deadline, &task->error);
    if (result != RECEIVE_TIMEOUT)
        return result != RECEIVE_FAILED;
    return !task_is_cancelled(task) &&
           TASK_FAIL(task, "the broker did not finish a browse in time");
}

static bool page_in_all(Task *task, OpenWire *client, const JmxQueue *queue, UnstoredCount missing)
{
    QueueStats stats;
    if (!mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &stats))
        return false;
    const char *overload = browse_overload(task->arena, &stats);
    if (overload || (!missing.min && browse_loads_broker(&stats)))
        return TASK_FAIL(task, "%s",
                         overload ? overload
                                  : "a browse would load the queue into the broker's memory");
    if (browse_loads_broker(&stats))
        step_note(task, TONE_WARNING,
                  "The broker has to load the queue into its memory to show %s, which no journal "
                  "contains",
                  format_plural(task->arena, missing.min, "non-persistent message"));
    Number page = stats.page_size > 0 ? stats.page_size : BROWSE_DEFAULT_PAGE;
    for (Number left = stats.depth; left > 0 && stats.unpaged != 0; left -= page) {
        Number before = paged_in(&stats);
        if (!page_in(task, client, queue) ||
            !mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &stats))
            return false;
        if (stats.cursor_has_space == NO && known(before) && paged_in(&stats) == before)
            break;
        if ((overload = browse_overload(task->arena, &stats)))
            return TASK_FAIL(task, "%s", overload);
    }
    return true;
}

static bool add_browsed(void *task, const JmsMessage *message, Error *error)
{
    return export_add(task, message, error);
}

static bool browse_non_persistent(Task *task, const JmxQueue *queue, UnstoredCount missing)
{
    Export *export = task->state;
    OpenWire *client = connector_open(task, queue->broker->index);
    if (!client)
        return false;
    FullBrowse browse = {.client = client,
                         .queue = queue->name,
                         .selector = "JMSDeliveryMode = 'NON_PERSISTENT'",
                         .depth = missing.max,
                         .deadline = task_timeout(task, BROWSE_TIMEOUT),
                         .take = add_browsed,
                         .context = task};
    step_status(task, "Browsing for non-persistent messages");
    bool browsed = page_in_all(task, client, queue, missing) && browse_all(&browse, &task->error);
    export->non_persistent = browsed || browse.taken ? browse.taken : UNKNOWN;
    openwire_close(client);
    return browsed;
}

/* After export_read_journals(), adds the messages that are in no journal. Fails unless the file
 * then has the whole queue. */
static bool export_add_non_persistent(Task *task, const JmxQueue *queue,
                                      const StoreScanner *scanner, const QueueReadings *readings)
{
    Export *export = task->state;
    const QueueStats *before = &readings->items[UNSTORED_READINGS - 1];
    Number stored = export->expected;
    export->expected = before->depth;
    UnstoredCount missing = unstored_count(scanner, address_of(task), readings, stored);
    if (missing.max == INT64_MAX)
        return TASK_FAIL(task, "the queue's depth is unknown, so it may have non-persistent "
                               "messages, which no journal has");
    if (missing.max <= 0) {
        export->non_persistent = 0;
        return true;
    }
    QueueStats last;
    if (!browse_non_persistent(task, queue, missing) ||
        !mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, &last))
        return error_wrap(&task->error,
                          "the file has every persistent message, but %s %s that no journal has, "
                          "such as non-persistent ones. No browse could fetch them: %s",
                          missing.min == missing.max ? "lacks" : "may lack up to",
                          task_messages(task, missing.max), task->error.text);
    Number consumed = known(last.dequeued) ? last.dequeued - before->dequeued : 0;
    Number lacking = missing.min - consumed - export->non_persistent;
    return lacking <= 0 || TASK_FAIL(task,
                                     "the queue's depth includes %s that neither the journals nor "
                                     "a browse for non-persistent messages returned",
                                     task_messages(task, lacking));
}

/* Browsing */

enum { CHECK_INTERVAL = 500 };

typedef struct {
    JmxQueue queue;
    bool contested; /* the broker must not be made to read its journals */
    OpenWire *client;
    BrowseOutcome browsed;
} Browser;

static bool is_harmless(Task *task, const Browser *browser, const QueueStats *stats)
{
    const char *overload = browse_overload(task->arena, stats);
    if (browser->contested && !browse_stays_in_memory(stats))
        return TASK_FAIL(task, "the store is contested, and the broker would read this queue from "
                               "its journals, where one overwritten record stops it");
    return !overload || TASK_FAIL(task, "%s", overload);
}

static bool receive_all(Task *task, Browser *browser)
{
    Millis check_at = clock_now() + CHECK_INTERVAL;
    for (JmsMessage message;; browser->browsed.count++) {
        ReceiveResult result = openwire_receive(browser->client, &message,
                                                task_timeout(task, CONNECTOR_LIMIT), &task->error);
        if (result == RECEIVE_TIMEOUT)
            return !task_is_cancelled(task) &&
                   TASK_FAIL(task, "the broker sent no further message for %d s",
                             CONNECTOR_LIMIT / SECOND);
        if (result != RECEIVE_MESSAGE)
            return result == RECEIVE_END;
        if (!export_add(task, &message, &task->error))
            return false;
        if (clock_now() < check_at)
            continue;
        /* Other queues may have filled the broker's memory meanwhile. */
        QueueStats stats;
        if (!mbeans_queue_stats(task, &browser->queue, QUEUE_STATS_CURSOR, &stats) ||
            !is_harmless(task, browser, &stats))
            return false;
        check_at = clock_now() + CHECK_INTERVAL;
    }
}

static bool is_complete(Task *task, Browser *browser)
{
    if (!mbeans_queue_stats(task, &browser->queue, QUEUE_STATS_CURSOR, &browser->browsed.after))
        return error_wrap(&task->error, "the file could not be compared with the queue: %s",
                          task->error.text);
    const char *shortfall = browse_shortfall(task->arena, &browser->browsed);
    return !shortfall || TASK_FAIL(task, "%s", shortfall);
}

/* Begins the file, and saves the messages of one browse. Fails unless they are the whole queue. */
static bool export_browse(Task *task, Browser *browser)
{
    Export *export = task->state;
    const JmxQueue *queue = &browser->queue;
    QueueStats *before = &browser->browsed.before;
    browser->client = connector_open(task, queue->broker->index);
    if (!browser->client || !mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, before))
        return false;
    export->expected = before->depth;
    export->source = address_of(task);
    const char *filter = queue_wildcard_filter(task->arena, queue->broker->inventory, queue->name);
    bool received = export_begin(task) && is_harmless(task, browser, before) &&
                    openwire_browse(browser->client, queue->name, filter,
                                    task_timeout(task, CONNECTOR_LIMIT), &task->error) &&
                    receive_all(task, browser);
    openwire_close(browser->client);
    return received && is_complete(task, browser);
}

/* Choosing the source
 *
 * A browse is quick and includes every kind of message. But the broker may cut a browse short
 * without saying so, and keeps in memory whatever it reads from the store for one. The journals put
 * no load on the broker and have no limit, but lack the non-persistent messages. */

typedef struct {
    Browser browse;
    const Store *store; /* the store that contains the queue, or NULL if that is unknown */
    bool may_read_journals;
    const char *why_no_depth; /* why a broker that may be running cannot report the depth */
} Sources;

static const Store *find_queue_store(Task *task, size_t broker)
{
    const Export *export = task->state;
    const Catalog *catalog = task->planned.snapshot->catalog;
    const DestinationRow *row =
        catalog_destination(catalog, broker, DESTINATION_QUEUE, export->queue);
    if (row && row->store)
        return row->store;
    bool plain = catalog->stores.count && catalog->stores.items[0].kind == STORE_KAHADB;
    return plain ? catalog->stores.items : NULL;
}

static bool can_read_journals(const Task *task)
{
    FOR_EACH (const Store, store, task->planned.snapshot->catalog->stores)
        if (store_has_destinations(store) && task_host(task, store->broker))
            return true;
    return false;
}

static bool suggest_journals(Task *task, const Sources *sources)
{
    const char *option =
        str_readable_word(task->arena, sources->store ? sources->store->directory : "STORE");
    return error_wrap(
        &task->error,
        "%s. With access to the host, --store %s reads its persistent messages from the journals",
        task->error.text, option);
}

static bool take_readings(Task *task, const JmxQueue *queue, QueueReadings *readings)
{
    for (int i = 0; i < UNSTORED_READINGS; i++)
        if (!mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, ARRAY_PUSH(task->arena, *readings)))
            return false;
    return true;
}

static bool read_and_compare(Task *task, const Sources *sources)
{
    const JmxQueue *queue = &sources->browse.queue;
    QueueReadings readings = {0};
    StoreScanner *scanner = NULL;
    if (take_readings(task, queue, &readings))
        scanner = journals_scan_for(task, address_of(task), &task->error);
    return scanner && take_readings(task, queue, &readings) &&
           export_read_journals(task, scanner) &&
           export_add_non_persistent(task, queue, scanner, &readings);
}

static bool run_browse(Task *task, void *argument)
{
    const Export *export = task->state;
    Sources *sources = argument;
    task->changed_nothing = true;
    bool complete = export_browse(task, &sources->browse);
    if (!complete && task->error.kind != ERROR_CANCELLED && sources->may_read_journals) {
        Error cause = task->error;
        step_note(task, TONE_PLAIN, "Reading the journals instead, since %s", cause.text);
        complete = read_and_compare(task, sources);
        if (!complete && !export->from_journals)
            (void)error_wrap(&task->error, "%s; and the journals could not be read: %s", cause.text,
                             task->error.text);
    } else if (!complete && task->error.kind != ERROR_CANCELLED) {
        suggest_journals(task, sources);
    }
    return export->writer && export_end(task, complete);
}

static bool run_journals(Task *task, void *argument)
{
    const Export *export = task->state;
    const Sources *sources = argument;
    task->changed_nothing = true;
    if (sources->browse.queue.row) {
        bool complete = read_and_compare(task, sources);
        return export->writer
                   ? export_end(task, complete)
                   : error_wrap(&task->error, "%s. --broker %s browses the queue instead",
                                task->error.text, export->broker);
    }
    StoreScanner *scanner = journals_scan_for(task, address_of(task), &task->error);
    bool complete =
        scanner && export_is_in_journals(task, scanner) && export_read_journals(task, scanner);
    if (complete && sources->why_no_depth) {
        (void)TASK_FAIL(task, "the file lacks any non-persistent messages of the queue, since %s",
                        sources->why_no_depth);
        complete = suggest_journals(task, sources);
    }
    return export->writer && export_end(task, complete);
}

static size_t choose_in_split_brain(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    StoreWriters writers =
        store_writers_find(task->arena, task->pair, snapshot, task->now.observed);
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN || writers.count < 2 || snapshot->single)
        return NO_BROKER;
    size_t broker = split_brain_choose_survivor(task->arena, writers).writer->broker;
    plan_note(task, TONE_WARNING, "split-brain",
              "this exports the messages on %s; use --broker for the other broker",
              snapshot->brokers[broker].name);
    return broker;
}

static size_t choose_broker(Task *task)
{
    const char *name = request_value(task->request, "--broker");
    if (name)
        return task_broker_named(task, name);
    size_t broker = active_broker(&task->now);
    if (broker == NO_BROKER)
        broker = choose_in_split_brain(task);
    if (broker == NO_BROKER)
        error_set(&task->error, ERROR_FAILED, "no broker is known to be active: %s",
                  task->now.snapshot->reason);
    return broker;
}

static bool plan_journals(Task *task, Sources *sources, const char *reason)
{
    Step step = export_journals_step(task, sources->store ? sources->store->path : "each store");
    step.run = run_journals;
    step.argument = sources;
    plan_note(task, TONE_PLAIN, "source", "the journals, since %s", reason);
    if (sources->browse.queue.row) {
        step.command = arena_printf(
            task->arena, "%s\nOpenWire: browse for non-persistent messages, if there may be some",
            step.command);
        step.check = arena_printf(task->arena, "%s; and the queue's depth", step.check);
    }
    plan_step(task, step);
    return true;
}

/* Plans to read the journals alone. On entry, the task's error says why no broker shows the queue.
 * Only a broker that may be active can have messages that the journals lack. */
static bool plan_without_broker(Task *task, Sources *sources)
{
    const char *reason = task_take_error(task);
    for (size_t broker = 0; broker < BROKER_COUNT(task->pair); broker++) {
        Role role = task_broker(task, broker)->role;
        if (role != ROLE_DOWN && role != ROLE_STANDBY && role != ROLE_RECOVERING)
            sources->why_no_depth = reason;
    }
    return plan_journals(task, sources, reason);
}

/* Returns why the journals are the better source, or NULL if a browse will do. */
static const char *why_not_browse(Task *task, const JmxQueue *queue)
{
    QueueStats stats;
    if (!jms_check_name(queue->name, &(Error){0}))
        return "no client can browse a queue of this name";
    if (browse_may_mark_redelivered(&task_installation(task, queue->broker->index)->xml))
        return "a browse may mark the messages as redelivered (persistJMSRedelivered)";
    bool loads =
        mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &stats) && browse_loads_broker(&stats);
    task->error = (Error){0}; /* the browse reads the counters again, and reports a failure */
    return loads ? "a browse would load the queue into the broker's memory" : NULL;
}

/* Makes the plan if neither --store nor --dir is given. */
static bool export_plan_from_pair(Task *task)
{
    Export *export = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    Sources *sources = ARENA_NEW(task->arena, Sources);
    Browser *browse = &sources->browse;
    size_t broker = choose_broker(task);
    sources->store = find_queue_store(task, broker);
    browse->contested = snapshot->contested == YES || (snapshot->contested == TRI_UNKNOWN &&
                                                       snapshot->verdict == VERDICT_SPLIT_BRAIN);
    sources->may_read_journals = !request_has(task->request, "--broker") && !browse->contested &&
                                 snapshot->verdict != VERDICT_SPLIT_BRAIN &&
                                 can_read_journals(task);
    const JmxBroker *jmx_broker = broker == NO_BROKER ? NULL : mbeans_open(task, broker);
    if (!jmx_broker || !mbeans_open_queue(task, jmx_broker, export->queue, &browse->queue)) {
        const Inventory *inventory = jmx_broker ? jmx_broker->inventory : NULL;
        bool all_listed = inventory && inventory->has_destinations && !inventory->caveat;
        return sources->may_read_journals && !all_listed ? plan_without_broker(task, sources)
                                                         : suggest_journals(task, sources);
    }
    export->broker = jmx_broker->name;
    plan_note(task, TONE_PLAIN, "queue", "%s on %s, with %s", export->queue, jmx_broker->name,
              task_messages(task, browse->queue.row->depth));
    const char *why_not = sources->may_read_journals ? why_not_browse(task, &browse->queue) : NULL;
    if (why_not)
        return plan_journals(task, sources, why_not);
    if (!jms_check_name(export->queue, &task->error))
        return suggest_journals(task, sources);
    plan_note(task, TONE_PLAIN, "source", "a browse%s",
              sources->may_read_journals ? "; or the journals, if the broker cuts that short" : "");
    plan_step(task, (Step){"browse", "Browse the queue", NULL,
                           arena_printf(task->arena, "OpenWire: browse queue://%s", export->queue),
                           "as many messages as the queue's depth", run_browse, sources});
    return true;
}

/* The action */

static void free_writer(void *export)
{
    message_writer_free(((Export *)export)->writer);
}

static bool parse(Task *task)
{
    const Request *request = task->request;
    Export *export = task->state;
    *export = (Export){request->operands.items[0].name, request_value(request, "--output"),
                       .expected = UNKNOWN, .non_persistent = UNKNOWN, .unchecked = UNKNOWN};
    if (!export->path || !*export->path)
        return TASK_FAIL(task, "export needs a file to write; give --output FILE");
    int sources = request_has(request, "--store") + request_has(request, "--dir") +
                  request_has(request, "--broker");
    return sources <= 1 || TASK_FAIL(task, "give only one of --broker, --store and --dir");
}

static bool plan(Task *task)
{
    Export *export = task_defer(task, free_writer, task->state);
    if (!output_can_create(export->path, &task->error))
        return error_wrap(&task->error, "%s; name another file with --output", task->error.text);
    bool from_journals =
        request_has(task->request, "--store") || request_has(task->request, "--dir");
    if (!(from_journals ? export_plan_journals : export_plan_from_pair)(task))
        return false;
    plan_note(task, TONE_PLAIN, "file", "%s, which only you can read", export->path);
    plan_effect(task, "Copies the messages of %s to a file", export->queue);
    plan_confirmation(task, "write the file");
    plan_outage(task, 0, "producers and consumers carry on");
    plan_risk(task, TONE_PLAIN, "lost", "Nothing is lost: every message stays where it is");
    return true;
}

static void report_source(Task *task)
{
    const Export *export = task->state;
    if (!export->from_journals) {
        report_note(task, TONE_PLAIN, "source", "a browse of %s", export->broker);
        return;
    }
    report_note(task, TONE_PLAIN, "source", "%s%s", export->source,
                known(export->non_persistent) ? "" : ", which have only persistent messages");
    if (export->non_persistent > 0)
        report_note(task, TONE_PLAIN, "", "and after those, from a browse of %s: %s",
                    export->broker,
                    format_plural(task->arena, export->non_persistent, "non-persistent message"));
    if (export->unchecked > 0)
        report_note(task, TONE_WARNING, "unchecked",
                    "journal batches without a checksum: %s. Damage inside them would not be "
                    "noticed; checksumJournalFiles=\"true\" gives new batches one",
                    task_count(task, export->unchecked));
}

static void report(Task *task)
{
    const Export *export = task->state;
    if (!export->writer)
        return;
    Number count = message_writer_count(export->writer);
    if (task_succeeded(task))
        report_result(task, TONE_GOOD, "Copied %s of %s to the file", task_messages(task, count),
                      export->queue);
    report_note(task, export->complete ? TONE_GOOD : TONE_WARNING, "exported", "%s to %s",
                task_messages(task, count), export->path);
    report_source(task);
    json_put_text(&task->json, "file", export->path);
    json_put_text(&task->json, "source", export->source);
    json_put_text(&task->json, "method", export->from_journals ? "journals" : "browse");
    json_put_text(&task->json, "broker", export->broker);
    json_put_number(&task->json, "exported", count);
    json_put_number(&task->json, "depth", export->expected);
    json_put_number(&task->json, "non_persistent", export->non_persistent);
    json_put_number(&task->json, "unchecked_batches", export->unchecked);
    json_put_flag(&task->json, "complete", tristate(export->complete));
}

static const ActionOption OPTIONS[] = {
    {"--output", "FILE", .help = "The file to write, which must not exist (required)",
     .required = true},
    {"--broker", "BROKER", .help = "Browse the queue on this broker, and do not read the journals"},
    {"--store", "STORE",
     .help = "Read the persistent messages from this store's journals on its host, instead of "
             "browsing"},
    {"--dir", "PATH",
     "Read the persistent messages from the journals in this local directory, instead of browsing",
     .replaces_pair = true},
    {0},
};

const Action ACTION_EXPORT = {
    .name = "export",
    .help = "Copy a queue's messages to a file (read-only)",
    .example = "export orders --output orders.jsonl",
    .operand = OPERAND_QUEUE,
    .read_only = true,
    .options = OPTIONS,
    .state_size = sizeof(Export),
    .parse = parse,
    .plan = plan,
    .report = report,
};
