/* Chooses where a plain `export` reads. A browse is quick and has every kind of message, but a
 * broker cuts it short without a word, and keeps in memory whatever it has to read from its store
 * for it. The journals load no broker and have no limit, but lack non-persistent messages. */
#include "actions/common/browse_limits.h"
#include "actions/messages/export.h"
#include "probes/base/format.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/stores.h"
#include "probes/model/names.h"

typedef struct {
    ExportBrowse browse;
    const Store *store; /* that has the queue; NULL if that is not known */
    bool may_read_journals;
    const char *unasked; /* why a broker that may be running cannot be asked for the depth */
} Sources;

static const Store *find_store(Task *task, size_t broker)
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

static bool sees_journals(const Task *task)
{
    FOR_EACH (const Store, store, task->planned.snapshot->catalog->stores)
        if (store_has_destinations(store) && task_host(task, store->broker))
            return true;
    return false;
}

static bool point_to_journals(Task *task, const Sources *sources)
{
    Buf option = {0};
    buf_add_readable_word(&option, sources->store ? sources->store->directory : "STORE");
    return error_wrap(&task->error,
                      "%s. With SSH, --store %s reads its persistent messages from the journals",
                      task->error.text, buf_finish(&option, task->arena));
}

static StoreScanner *scan(Task *task)
{
    const Export *export = task->state;
    return journals_scan_for(task, queue_address(task->arena, export->queue), &task->error);
}

static bool take_readings(Task *task, const JmxQueue *queue, ExportReadings *readings)
{
    for (int i = 0; i < EXPORT_READINGS; i++)
        if (!mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, ARRAY_PUSH(task->arena, *readings)))
            return false;
    return true;
}

static bool read_and_compare(Task *task, const Sources *sources)
{
    const JmxQueue *queue = &sources->browse.queue;
    ExportReadings readings = {0};
    StoreScanner *scanner = take_readings(task, queue, &readings) ? scan(task) : NULL;
    return scanner && take_readings(task, queue, &readings) &&
           export_read_journals(task, scanner) &&
           export_add_non_persistent(task, queue, scanner, &readings);
}

static bool run_browse(Task *task, void *argument)
{
    const Export *export = task->state;
    const Sources *sources = argument;
    task->changed_nothing = true;
    bool whole = export_browse(task, &sources->browse);
    if (!whole && task->error.kind != ERROR_CANCELLED && sources->may_read_journals) {
        Error cause = task->error;
        step_note(task, TONE_PLAIN, "Reading the journals instead, since %s", cause.text);
        whole = read_and_compare(task, sources);
        if (!whole && !export->from_journals)
            (void)error_wrap(&task->error, "%s; and the journals could not be read: %s", cause.text,
                             task->error.text);
    } else if (!whole && task->error.kind != ERROR_CANCELLED) {
        point_to_journals(task, sources);
    }
    return export->writer && export_end(task, whole);
}

static bool run_journals(Task *task, void *argument)
{
    const Export *export = task->state;
    const Sources *sources = argument;
    task->changed_nothing = true;
    if (sources->browse.queue.row) {
        bool whole = read_and_compare(task, sources);
        return export->writer
                   ? export_end(task, whole)
                   : error_wrap(&task->error, "%s. --broker %s browses the queue instead",
                                task->error.text, export->broker);
    }
    StoreScanner *scanner = scan(task);
    bool whole =
        scanner && export_is_in_journals(task, scanner) && export_read_journals(task, scanner);
    if (whole && sources->unasked) {
        (void)TASK_FAIL(task, "it lacks any non-persistent messages that the queue has, since %s",
                        sources->unasked);
        whole = point_to_journals(task, sources);
    }
    return export->writer && export_end(task, whole);
}

static size_t choose_in_split_brain(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    StoreWriters writers =
        store_writers_find(task->arena, task->pair, snapshot, task->now.observed);
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN || writers.count < 2)
        return NO_BROKER;
    size_t broker = split_brain_choose_survivor(task->arena, writers).writer->broker;
    plan_note(task, TONE_WARNING, "split-brain", "this is what %s holds; --broker names the other",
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
        error_set(&task->error, ERROR_FAILED, "no broker is seen to serve: %s",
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

/* The task's error says why no broker shows the queue. Only one that runs can hold more than the
 * journals do. */
static bool plan_without_broker(Task *task, Sources *sources)
{
    const char *reason = arena_strdup(task->arena, task->error.text);
    for (size_t broker = 0; broker < PAIR_SIZE; broker++) {
        Role role = task_broker(task, broker)->role;
        if (role != ROLE_DOWN && role != ROLE_STANDBY && role != ROLE_RECOVERING)
            sources->unasked = reason;
    }
    task->error = (Error){0};
    return plan_journals(task, sources, reason);
}

/* NULL if there is no reason not to browse. */
static const char *objection_to_browsing(Task *task, const JmxQueue *queue)
{
    QueueStats stats;
    if (!jms_check_name(queue->name, &(Error){0}))
        return "no client can browse a queue of this name";
    if (browse_may_mark_redelivered(&task_installation(task, queue->broker->index)->xml))
        return "a browse may mark the messages as redelivered (persistJMSRedelivered)";
    bool loads =
        mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &stats) && browse_loads_broker(&stats);
    task->error = (Error){0}; /* the browse reads the gauge again, and fails if it has to */
    return loads ? "a browse would load the queue into the broker's memory" : NULL;
}

bool export_plan_from_pair(Task *task)
{
    Export *export = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    Sources *sources = ARENA_NEW(task->arena, Sources);
    ExportBrowse *browse = &sources->browse;
    size_t broker = choose_broker(task);
    sources->store = find_store(task, broker);
    browse->contested = snapshot->contested == YES || (snapshot->contested == TRI_UNKNOWN &&
                                                       snapshot->verdict == VERDICT_SPLIT_BRAIN);
    sources->may_read_journals = !request_has(task->request, "--broker") && !browse->contested &&
                                 snapshot->verdict != VERDICT_SPLIT_BRAIN && sees_journals(task);
    const JmxBroker *managed = broker == NO_BROKER ? NULL : mbeans_open(task, broker);
    if (!managed || !mbeans_open_queue(task, managed, export->queue, &browse->queue)) {
        const Inventory *lists = managed ? managed->inventory : NULL;
        bool all_listed = lists && lists->has_destinations && !lists->caveat;
        return sources->may_read_journals && !all_listed ? plan_without_broker(task, sources)
                                                         : point_to_journals(task, sources);
    }
    export->broker = managed->name;
    plan_note(task, TONE_PLAIN, "queue", "%s on %s, with %s", export->queue, managed->name,
              format_plural(task->arena, browse->queue.row->depth, "message"));
    const char *objection =
        sources->may_read_journals ? objection_to_browsing(task, &browse->queue) : NULL;
    if (objection)
        return plan_journals(task, sources, objection);
    if (!jms_check_name(export->queue, &task->error))
        return point_to_journals(task, sources);
    plan_note(task, TONE_PLAIN, "source", "a browse%s",
              sources->may_read_journals ? "; or the journals, if the broker cuts that short" : "");
    plan_step(task, (Step){"browse", "Browse the queue", NULL,
                           arena_printf(task->arena, "OpenWire: browse queue://%s", export->queue),
                           "as many messages as the queue's depth", run_browse, sources});
    return true;
}
