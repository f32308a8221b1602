#include "actions/messages/take_plan.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/common/client_names.h"
#include "actions/common/shared_state.h"
#include "actions/messages/paging.h"
#include "actions/messages/stored_matches.h"
#include "probes/base/format.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"

enum { MAX_ROTATED_SELECTOR = 15000 }; /* bytes; a rotation sends it twice in one request */

bool filtered_takes_parse(Task *task, Selection *selection)
{
    size_t optional = 0;
    FOR_EACH (const OptionValue, option, task->request->options)
        optional += !action_option(task->request->action, option->name)->required;
    if (request_has(task->request, FINISH_ROTATION) && optional > 1)
        return TASK_FAIL(task, FINISH_ROTATION
                         " removes no messages, so it cannot be combined with another option");
    if (!selection_parse(task, selection))
        return false;
    const char *selector = selection_selector(task->arena, selection);
    return !take_wants_rotation(task) || !selector || strlen(selector) <= MAX_ROTATED_SELECTOR ||
           TASK_FAIL(task,
                     "with " ROTATE ", the ids and the selector are limited to %d bytes; give "
                     "fewer ids at a time",
                     MAX_ROTATED_SELECTOR);
}

static bool plan_matches(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    Number count = 0;
    WallTime now = UNKNOWN;
    if (session->stats.cursor_denied)
        return TASK_FAIL(task, "the broker's Jolokia policy denies cursorSize() (403), and without "
                               "it matches could be missed; allow it in jolokia-access.xml");
    if (paging_would_block(&session->stats)) {
        plan_note(task, TONE_PLAIN, "matches",
                  "not counted yet, since a browse now could fill the queue's memory limit");
        return true;
    }
    const Selection *selection = &take->filter.selection;
    Number max_count = known(selection->count) ? MIN(selection->count, BROWSE_WINDOW)
                       : selection->ids.count  ? selection_limit(selection)
                                               : TAKE_MAX_COUNTED;
    if (!take_check_selector(take) || !queue_session_read_clock(session, clock_wall(), &now) ||
        (known(now) &&
         !queue_session_count(session, take_selector_at(take, now), max_count, &count)))
        return false;
    take->seen = count;
    if (selection->ids.count)
        return true;
    plan_note(task, count ? TONE_PLAIN : TONE_WARNING, "matches",
              "%s among the messages that a browse shows; %s", task_count(task, count),
              count ? "there may be more"
                    : "check the selector, though matches may lie deeper in the queue");
    return true;
}

/* A take ends once it has as many messages as ids, so it could take another message of that id. */
static bool check_repeated_ids(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    const Selection *selection = &take->filter.selection;
    if (!selection_ids_may_repeat(selection))
        return true;
    const char *selector = selection_selector(task->arena, selection);
    Number browsed = 0;
    StoredMatches stored = {0};
    Error error;
    if (!paging_would_block(&session->stats) &&
        !queue_session_count(session, selector, TAKE_MAX_COUNTED, &browsed))
        return false;
    if (session->stats.unpaged != 0 &&
        !stored_matches_count(session, selector, clock_wall(), &stored, &error))
        plan_risk(task, TONE_UNKNOWN, "same id",
                  "Of several messages with one id, the first is taken. The journals cannot rule "
                  "that out: %s",
                  error.text);
    return selection_check_repeats(task, selection, session->queue.name,
                                   MAX(browsed, stored.certain));
}

/* Whether the queue may not fit in the broker's memory. The estimate is cautious: it allows each
 * message twice its stored size. */
static bool exceeds_memory(const QueueStats *stats)
{
    double wanted =
        2 * figure_of(stats->stored_bytes) + BROWSE_MESSAGE_OVERHEAD * figure_of(stats->depth);
    double shared = figure_of(stats->broker_memory_limit) / 100 *
                    (browse_high_water(stats) - figure_of(stats->broker_memory_percent));
    double available = fmin(figure_of(stats->memory_limit) / 100 * browse_high_water(stats),
                            shared + figure_of(stats->memory_bytes));
    return stats->unpaged != 0 && (stats->cursor_has_space == NO || !(wanted <= available));
}

static void plan_rotation(Task *task, const char *when)
{
    plan_risk(task, TONE_WARNING, "rewrites",
              "Messages that you did not select may be sent to the back of the queue, where new "
              "ones overtake them");
    plan_note(task, TONE_WARNING, "rotates",
              "%s, the other messages are copied to a file, and re-enqueued at the back of the "
              "queue with flow control off. They keep their order, but the store writes each one "
              "again. Messages that arrive meanwhile overtake them, and under such traffic some "
              "ids may change; the report counts both",
              when);
}

static void plan_deep_matches(const FilteredTake *take)
{
    Task *task = take->session.task;
    size_t ids = take->filter.selection.ids.count;
    if (!exceeds_memory(&take->session.stats) ||
        (ids && take->seen == (Number)ids && !take_wants_rotation(task)))
        return;
    const char *why_not = take_why_no_rotation(take);
    if (take_wants_rotation(task) && !why_not) {
        plan_rotation(task, "if matches may lie deeper than the broker's memory reaches");
        return;
    }
    plan_risk(task, TONE_WARNING, "too long",
              "Matches deeper in %s than the broker's memory reaches will stay, and are counted%s",
              take->session.queue.name, why_not ? "" : "; " ROTATE " reaches them");
    if (why_not)
        plan_note(task, TONE_WARNING, "rotation", "the queue cannot be rotated to reach them: %s",
                  why_not);
}

static void plan_consumers(const FilteredTake *take)
{
    Task *task = take->session.task;
    const QueueStats *stats = &take->session.stats;
    bool takes_all = stats->paused == YES || take->session.bridge;
    if (stats->paused == YES)
        plan_note(task, TONE_WARNING, "paused", "the queue stays paused");
    if (take->session.bridge)
        plan_note(
            task, TONE_PLAIN, "bridge",
            "%s. So amqtop takes the messages with a browser, which draws none from another broker",
            take->session.bridge);
    if (take->session.bridge && take->filter.sends && stats->consumers > 0)
        plan_risk(task, TONE_WARNING, "consumers",
                  "Nothing is taken while %s has consumers, because the broker has a bridge",
                  take->session.queue.name);
    else if (stats->in_flight > 0)
        plan_risk(task, TONE_WARNING, "in flight", "Consumers of %s hold %s, %s",
                  take->session.queue.name, task_messages(task, stats->in_flight),
                  takes_all ? "which are taken too, though the consumers may still process them"
                            : "which stay with them");
    if (stats->consumers > 0)
        plan_note(task, TONE_PLAIN, "read by", "%s",
                  name_consumers(task, &take->session.queue, false));
}

bool filtered_take_plan(FilteredTake *take)
{
    Task *task = take->session.task;
    mbeans_plan_queue(task, &take->session.queue);
    if (take_has_condition(take) && !(plan_matches(take) && check_repeated_ids(take)))
        return false;
    plan_consumers(take);
    if (take_wants_rotation(task) && !take_abandons_rotation(task) &&
        rotation_unfinished(task, take->session.queue.name))
        plan_rotation(task, "to finish a rotation that was interrupted");
    else if (take_has_condition(take))
        plan_deep_matches(take);
    return true;
}

void filtered_takes_plan_summary(Task *task, const FilteredTakes *takes, const char *verb,
                                 const char *where)
{
    const FilteredTake *first = takes->items;
    const Selection *selection = &first->filter.selection;
    Number depth = 0, seen = 0;
    FOR_EACH (const FilteredTake, take, *takes) {
        depth = number_add(depth, take->session.stats.depth);
        seen = number_add(seen, take->seen);
    }
    const char *what =
        arena_printf(task->arena, "%s from %s%s",
                     selection_title(task, selection, depth, first->filter.condition),
                     selection_queues(task), where);
    if (known(seen) && !known(selection_limit(selection)))
        plan_effect(task, "%s %s; a browse finds %s among %s", verb, what, task_count(task, seen),
                    task_count(task, depth));
    else
        plan_effect(task, "%s %s", verb, what);
    if (known(seen) && seen < (Number)selection->ids.count)
        plan_risk(
            task, TONE_WARNING, "not seen",
            "A browse finds only %s of the selected messages; the rest are gone, or lie deeper",
            task_count(task, seen));
    plan_outage(task, 0, "producers and consumers carry on");
    plan_confirmation(task, "%s %s", task->request->action->name, what);
}

static const char ROTATION_CALLS[] =
    "write .amqtop/rotation.*, Jolokia write ProducerFlowControl=false (and a smaller MaxPageSize "
    "if necessary), OpenWire consume and re-enqueue the other messages, restore both settings";

const char *filtered_take_command(const FilteredTake *take)
{
    const QueueSession *session = &take->session;
    Arena *arena = session->task->arena;
    const char *age = known(take->filter.selection.older_than)
                          ? "JMSTimestamp < (time of confirmation - age) AND "
                          : "";
    const char *times =
        arena_printf(arena, "%sJMSActiveMQBrokerInTime <= (time of confirmation)", age);
    const char *selector = selector_and(arena, filtered_take_selector(take), times);
    bool fills = take_is_partial(take) && paging_can_block(&session->stats);
    bool by_id = session->stats.paused == YES ||
                 (fills && !take->filter.sends && session->stats.consumers == 0 &&
                  paging_for_consumer_can_block(&session->stats));
    Buf calls = {0};
    if (fills)
        buf_printf(&calls,
                   "To page in without blocking producers, in one request: Jolokia write "
                   "MaxPageSize=%" PRId64 ", exec removeMatchingMessages(FALSE), write "
                   "MaxPageSize=%" PRId64 "\n",
                   paging_small_page(&session->stats), session->stats.page_size);
    buf_printf(&calls, "OpenWire %s queue://%s at %s where %s",
               by_id             ? "browse"
               : session->bridge ? "browse and acknowledge"
                                 : "consume",
               session->queue.name, openwire_address(session->client), selector);
    if (by_id)
        buf_add_text(&calls, "\nJolokia exec removeMatchingMessages(JMSMessageID IN (...))");
    if (take_has_condition(take) && take_wants_rotation(session->task) &&
        !take_why_no_rotation(take))
        buf_printf(&calls, "\nOnly to rotate: %s", ROTATION_CALLS);
    return buf_finish(&calls, arena);
}

static bool can_rotate(Task *task)
{
    const FilteredTakes *takes = task->state;
    if (!take_wants_rotation(task) ||
        (request_has(task->request, FINISH_ROTATION) && take_abandons_rotation(task)))
        return true;
    FOR_EACH (const FilteredTake, take, *takes) {
        const JmxQueue *queue = &take->session.queue;
        const char *why_not = broker_resend_obstacle(task, queue->broker, queue->name);
        if (why_not)
            return TASK_FAIL(task, "%.200s cannot be rotated: %s. %s", queue->name, why_not,
                             rotation_unfinished(task, queue->name)
                                 ? FINISH_ROTATION " with --override " UNFINISHED_ROTATION
                                                   " abandons its unfinished rotation"
                                 : "Without " ROTATE ", the matches within the broker's memory are "
                                   "taken, and the rest are counted");
    }
    return GUARD_SHARED_STATE.passes(task) ||
           error_wrap(&task->error,
                      "a rotation needs a marker file that every operator can see, and %s",
                      task->error.text);
}

/* Returns why this run would not finish the rotation, as a clause, or NULL if it would. */
static const char *why_not_finished(const FilteredTake *take, const RotationMarker *marker)
{
    Task *task = take->session.task;
    if (take_abandons_rotation(task))
        return "this run abandons it: the queue's settings are restored, and its order stays as it "
               "is";
    if (!marker->queue)
        return "its marker file is damaged, or was written by a newer amqtop";
    if (!take_wants_rotation(task) || known(take->filter.selection.count))
        return arena_printf(task->arena, "`amqtop %s` finishes it",
                            rotation_finish_command(task, take->session.queue.name));
    const char *why_not = rotation_why_not(&take->session);
    return why_not ? arena_printf(task->arena, "it cannot be finished now: %s", why_not) : NULL;
}

static bool has_no_unfinished_rotation(Task *task)
{
    const FilteredTakes *takes = task->state;
    FOR_EACH (const FilteredTake, take, *takes) {
        const RotationMarker *marker = rotation_unfinished(task, take->session.queue.name);
        const char *reason = marker ? why_not_finished(take, marker) : NULL;
        if (reason)
            return TASK_FAIL(task,
                             "a rotation of %.200s is under way or was interrupted, so the oldest "
                             "messages may be at the back of the queue; %s",
                             take->session.queue.name, reason);
    }
    return true;
}

const Guard GUARD_ROTATION = {"rotation", GUARD_PLAN, can_rotate, false};
const Guard GUARD_UNFINISHED_ROTATION = {UNFINISHED_ROTATION, GUARD_PLAN,
                                         has_no_unfinished_rotation, true};

bool filtered_takes_plan_finish(Task *task, FilteredTakes *takes)
{
    if (!filtered_takes_open(task, (TakeFilter){.selection = SELECTION_OF_ALL}, takes))
        return false;
    FOR_EACH (FilteredTake, take, *takes) {
        const char *name = take->session.queue.name;
        if (!rotation_unfinished(task, name))
            return TASK_FAIL(task, "%.200s has no unfinished rotation, so there is nothing to do",
                             name);
        mbeans_plan_queue(task, &take->session.queue);
        plan_step(task,
                  (Step){arena_printf(task->arena, "finish %s", name),
                         arena_printf(task->arena, "Finish the rotation of %s", name),
                         .command = take_abandons_rotation(task)
                                        ? "Jolokia write the original settings from the marker file"
                                        : ROTATION_CALLS,
                         .run = take_finish_rotation, .argument = take});
    }
    if (!take_abandons_rotation(task))
        plan_rotation(task, "to finish a rotation that was interrupted");
    const char *verb = take_abandons_rotation(task) ? "abandon" : "finish";
    plan_effect(task, "Restores the %s of %s, which an interrupted rotation left changed",
                take_abandons_rotation(task) ? "settings" : "order and the settings",
                selection_queues(task));
    plan_risk(task, TONE_PLAIN, "lost", "No message is removed");
    plan_outage(task, 0, "producers carry on");
    plan_confirmation(task, "%s the rotation of %s", verb, selection_queues(task));
    return true;
}
