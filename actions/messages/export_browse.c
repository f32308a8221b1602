/* `export` from a running broker, by one browse. */
#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/messages/export.h"
#include "probes/model/names.h"

enum { WATCH_EVERY = 500 };

typedef struct {
    JmxQueue queue;
    OpenWire *client;
    bool contested;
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

/* Other queues may fill the broker meanwhile. */
static bool is_still_harmless(Task *task, const Browser *browser)
{
    QueueStats stats;
    return mbeans_queue_stats(task, &browser->queue, QUEUE_STATS_CURSOR, &stats) &&
           is_harmless(task, browser, &stats);
}

static bool receive_all(Task *task, Browser *browser)
{
    Millis watch_at = clock_now() + WATCH_EVERY;
    for (JmsMessage message;; browser->browsed.count++) {
        ReceiveResult result = openwire_receive(browser->client, &message,
                                                task_deadline(task, CONNECTOR_LIMIT), &task->error);
        if (result == RECEIVE_TIMEOUT)
            return !task_is_cancelled(task) &&
                   TASK_FAIL(task, "the broker gave nothing more for %d s",
                             CONNECTOR_LIMIT / SECOND);
        if (result != RECEIVE_MESSAGE)
            return result == RECEIVE_END;
        if (!export_add(task, &message, &task->error))
            return false;
        if (clock_now() < watch_at)
            continue;
        if (!is_still_harmless(task, browser))
            return false;
        watch_at = clock_now() + WATCH_EVERY;
    }
}

static bool is_whole(Task *task, Browser *browser)
{
    if (!mbeans_queue_stats(task, &browser->queue, QUEUE_STATS_CURSOR, &browser->browsed.after))
        return error_wrap(&task->error, "it could not be compared with the queue: %s",
                          task->error.text);
    const char *shortfall = browse_shortfall(task->arena, &browser->browsed);
    return !shortfall || TASK_FAIL(task, "%s", shortfall);
}

bool export_browse(Task *task, const ExportBrowse *browse)
{
    Export *export = task->state;
    const JmxQueue *queue = &browse->queue;
    Browser browser = {*queue, connector_open(task, queue->broker->index),
                       .contested = browse->contested};
    if (!browser.client ||
        !mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &browser.browsed.before))
        return false;
    export->expected = browser.browsed.before.depth;
    export->source = queue_address(task->arena, export->queue);
    const char *fence = queue_wildcard_filter(task->arena, queue->broker->inventory, queue->name);
    bool received = export_begin(task) && is_harmless(task, &browser, &browser.browsed.before) &&
                    openwire_browse(browser.client, queue->name, fence,
                                    task_deadline(task, CONNECTOR_LIMIT), &task->error) &&
                    receive_all(task, &browser);
    openwire_close(browser.client);
    return received && is_whole(task, &browser);
}
