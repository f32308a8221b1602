#include "actions/messages/export_journals.h"

#include "actions/common/browse_all.h"
#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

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

bool export_read_journals(Task *task, StoreScanner *scanner)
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
        return TASK_FAIL(task, "%s could not be decoded",
                         format_plural(task->arena, reader.unreadable, "message"));
    return !gone || TASK_FAIL(task,
                              "the records of %s were deleted during the export, probably because "
                              "a consumer took the messages; run it again",
                              format_plural(task->arena, gone, "message"));
}

bool export_is_in_journals(Task *task, const StoreScanner *scanner)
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

Step export_journals_step(Task *task, const char *directory)
{
    return (Step){"read", "Read the journals",
                  .command =
                      arena_printf(task->arena, "read db-*.log and db.data in %s", directory),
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
        if (!strings_contain(names, store->directory))
            *ARRAY_PUSH(task->arena, names) = store->directory;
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

bool export_plan_journals(Task *task)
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
 * The broker does not count its non-persistent messages, so their number is the queue's depth less
 * the messages in the journals. Fetching them takes a browse, whose selector sees only what the
 * queue has paged in. The queue pages them in last, once all its persistent messages are in or its
 * memory is full (StoreQueueCursor.getNextCursor). That can use much of the broker's memory, so it
 * is done only for messages that are known to be there. */

enum { BROWSE_TIMEOUT = 30 * MINUTE };

typedef struct {
    Number min, max;
} Range;

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const Number *)a, *(const Number *)b);
}

/* Counts the non-persistent messages while producers change the depth. Each reading has both the
 * depth and the exact size of the queue's records in the store, and that size shows how many of the
 * scanned messages existed at the reading. The median discards a reading that fell in the middle of
 * a send. */
static Number count_by_sizes(Task *task, const StoreScanner *scanner,
                             const ExportReadings *readings)
{
    const char *name = queue_address(task->arena, ((const Export *)task->state)->queue);
    ARRAY(Number) counts = {0};
    FOR_EACH (const QueueStats, stats, *readings) {
        Number stored = store_scanner_count_first(scanner, name, stats->stored_bytes);
        if (known(stored) && stats->depth >= stored)
            *ARRAY_PUSH(task->arena, counts) = stats->depth - stored;
    }
    SORT(counts, compare_numbers);
    return counts.count >= EXPORT_READINGS - 1 ? counts.items[counts.count / 2] : UNKNOWN;
}

/* Bounds the number of messages that are in no journal. The scan saw the queue at some moment
 * between the last reading before it and the first reading after it. */
static Range count_missing(Task *task, const StoreScanner *scanner, const ExportReadings *readings,
                           Number stored)
{
    const QueueStats *before = &readings->items[EXPORT_READINGS - 1], *after = before + 1;
    Number left = after->dequeued - before->dequeued;
    Range range = {before->depth - left - stored, after->depth + left - stored};
    range.min = range.min > 0 ? range.min : 0;
    Number count = range.min < range.max ? count_by_sizes(task, scanner, readings) : UNKNOWN;
    return known(count) && count >= range.min ? (Range){count, count} : range;
}

static Number paged_in(const QueueStats *stats)
{
    return known(stats->depth) && known(stats->unpaged) ? stats->depth - stats->unpaged : UNKNOWN;
}

/* Makes the broker page in one more page, with a browse that matches nothing. */
static bool page_in(Task *task, OpenWire *client, const JmxQueue *queue)
{
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    JmsMessage none;
    if (!openwire_browse(client, queue->name, "JMSPriority < 0", deadline, &task->error))
        return false;
    ReceiveResult result = openwire_receive(client, &none, deadline, &task->error);
    return result == RECEIVE_TIMEOUT
               ? !task_is_cancelled(task) &&
                     TASK_FAIL(task, "the broker did not finish a browse in time")
               : result != RECEIVE_FAILED;
}

static bool page_in_all(Task *task, OpenWire *client, const JmxQueue *queue, Range missing)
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

static bool browse_non_persistent(Task *task, const JmxQueue *queue, Range missing)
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

bool export_add_non_persistent(Task *task, const JmxQueue *queue, const StoreScanner *scanner,
                               const ExportReadings *readings)
{
    Export *export = task->state;
    const QueueStats *before = &readings->items[EXPORT_READINGS - 1];
    Number stored = export->expected;
    export->expected = before->depth;
    FOR_EACH (const QueueStats, stats, *readings)
        if (stats->depth < 0 || !known(stats->dequeued))
            return TASK_FAIL(task, "the queue's depth is unknown, so it may have non-persistent "
                                   "messages, which no journal has");
    Range missing = count_missing(task, scanner, readings, stored);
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
                          format_plural(task->arena, missing.max, "message"), task->error.text);
    Number consumed = known(last.dequeued) ? last.dequeued - before->dequeued : 0;
    Number lacking = missing.min - consumed - export->non_persistent;
    return lacking <= 0 || TASK_FAIL(task,
                                     "the queue's depth includes %s that neither the journals nor "
                                     "a browse for non-persistent messages returned",
                                     format_plural(task->arena, lacking, "message"));
}
