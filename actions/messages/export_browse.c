/* `export` from a running broker, by one browse. */
#include "actions/common/browsing.h"
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "actions/common/transport.h"
#include "actions/messages/export.h"
#include "probes/base/format.h"
#include "probes/checks/dispute.h"
#include "probes/model/names.h"

enum { WATCH_EVERY = 500 };

typedef struct {
    ManagedQueue queue;
    OpenWire *client;
    bool contested;
    const char *way_out;
    Browsed browsed;
} Browser;

static const char *way_out(Task *task, size_t broker)
{
    const Export *export = task->state;
    const Catalog *catalog = task->now.snapshot->catalog;
    const DestinationRow *row =
        catalog_destination(catalog, broker, DESTINATION_QUEUE, export->queue);
    const Store *store = row && row->store ? row->store : NULL;
    if (!store && catalog->stores.count && catalog->stores.items[0].kind == STORE_KAHADB)
        store = catalog->stores.items;
    Buf advice = {0};
    buf_add_text(&advice, "The journals give any depth, and load no broker: add --store ");
    buf_add_typed_word(&advice, store ? store->directory : "STORE");
    return buf_finish(&advice, task->arena);
}

static bool point_to_journals(Task *task, const Browser *browser)
{
    return TASK_FAIL(task, "%s. %s", task->error.text, browser->way_out);
}

static bool is_harmless(Task *task, const Browser *browser, const QueueGauge *gauge)
{
    const char *overload = browse_overload(task->arena, gauge);
    if (browser->contested && !browse_stays_in_memory(gauge))
        return TASK_FAIL(task, "the store is contested, and the broker would read this queue from "
                               "its journals, where one overwritten record stops it");
    return !overload || TASK_FAIL(task, "%s", overload);
}

/* Other queues may fill the broker meanwhile. */
static bool is_still_harmless(Task *task, const Browser *browser)
{
    QueueGauge gauge;
    return mbeans_gauge(task, &browser->queue, GAUGE_CURSOR, &gauge) &&
           is_harmless(task, browser, &gauge);
}

static bool receive_all(Task *task, Browser *browser)
{
    Millis watch_at = clock_now() + WATCH_EVERY;
    for (JmsMessage message;; browser->browsed.count++) {
        ReceiveResult result = openwire_receive(browser->client, &message,
                                                task_deadline(task, TRANSPORT_LIMIT), &task->error);
        if (result == RECEIVE_QUIET)
            return !task_is_cancelled(task) &&
                   TASK_FAIL(task, "the broker gave nothing more for %d s",
                             TRANSPORT_LIMIT / SECOND);
        if (result != RECEIVE_MESSAGE)
            return result == RECEIVE_END;
        if (!export_add(task, &message, &task->error))
            return false;
        if (clock_now() < watch_at)
            continue;
        if (!is_still_harmless(task, browser))
            return point_to_journals(task, browser);
        watch_at = clock_now() + WATCH_EVERY;
    }
}

static bool is_whole(Task *task, Browser *browser)
{
    if (!mbeans_gauge(task, &browser->queue, GAUGE_CURSOR, &browser->browsed.after))
        return TASK_FAIL(task, "it could not be compared with the queue: %s", task->error.text);
    const char *shortfall = browse_shortfall(task->arena, &browser->browsed);
    return !shortfall || TASK_FAIL(task, "%s. %s", shortfall, browser->way_out);
}

static bool browse(Task *task, Browser *browser)
{
    const ManagedQueue *queue = &browser->queue;
    if (!is_harmless(task, browser, &browser->browsed.before))
        return point_to_journals(task, browser);
    const char *fence = queue_fence(task->arena, queue->broker->inventory, queue->name);
    bool received = openwire_browse(browser->client, queue->name, fence,
                                    task_deadline(task, TRANSPORT_LIMIT), &task->error) &&
                    receive_all(task, browser);
    openwire_hang_up(browser->client);
    return received && is_whole(task, browser);
}

static bool run(Task *task, void *argument)
{
    Export *export = task->state;
    Browser *browser = argument;
    task->changed_nothing = true;
    browser->client = transport_open(task, browser->queue.broker->index);
    if (!browser->client ||
        !mbeans_gauge(task, &browser->queue, GAUGE_CURSOR, &browser->browsed.before))
        return point_to_journals(task, browser);
    export->expected = browser->browsed.before.depth;
    return export_begin(task) && export_end(task, browse(task, browser));
}

static size_t choose_in_split_brain(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    Rivals rivals = rivals_find(task->arena, task->pair, snapshot, task->now.seen);
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN || rivals.count < 2)
        return NO_BROKER;
    size_t broker = dispute_favourite(task->arena, rivals).rival->broker;
    plan_say(task, TONE_WARNING, "split-brain", "this is what %s holds; --broker names the other",
             snapshot->brokers[broker].name);
    return broker;
}

static size_t choose_broker(Task *task)
{
    const char *name = request_value(task->request, "--broker");
    if (name)
        return task_broker_named(task, name);
    size_t broker = sight_active(&task->now);
    if (broker == NO_BROKER)
        broker = choose_in_split_brain(task);
    if (broker == NO_BROKER)
        error_set(&task->error, ERROR_FAILED, "no broker is seen to serve: %s",
                  task->now.snapshot->reason);
    return broker;
}

bool export_plan_browse(Task *task)
{
    Export *export = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    Browser *browser = ARENA_NEW(task->arena, Browser);
    size_t broker = choose_broker(task);
    browser->way_out = way_out(task, broker);
    browser->contested = snapshot->contested == YES || (snapshot->contested == UNSEEN &&
                                                        snapshot->verdict == VERDICT_SPLIT_BRAIN);
    const Managed *managed = broker == NO_BROKER ? NULL : mbeans_open(task, broker);
    if (!managed || !jms_check_name(export->queue, &task->error) ||
        !mbeans_open_queue(task, managed, export->queue, &browser->queue))
        return point_to_journals(task, browser);
    export->broker = managed->name;
    export->source = queue_address(task->arena, export->queue);
    plan_say(task, TONE_PLAIN, "queue", "%s on %s, with %s", export->queue, managed->name,
             format_plural(task->arena, browser->queue.row->depth, "message"));
    plan_step(task, (Step){"browse", "Browse the queue", NULL,
                           arena_printf(task->arena, "OpenWire: browse %s", export->source),
                           "as many messages as the queue's depth", run, browser});
    return true;
}
