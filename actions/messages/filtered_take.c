#include "actions/messages/filtered_take.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/common/selector.h"
#include "actions/common/shared_state.h"
#include "actions/messages/paging.h"
#include "actions/messages/stored_matches.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { COUNT_MOST = 2000 }; /* matches that a browse counts */

static bool wants_rotation(const Task *task)
{
    return request_has(task->request, ROTATE) || request_has(task->request, FINISH_ROTATION);
}

bool filtered_takes_parse(Task *task)
{
    return !request_has(task->request, FINISH_ROTATION) || task->request->options.count == 1 ||
           TASK_FAIL(task, FINISH_ROTATION " takes no message off the queue, so it goes with no "
                                           "other option");
}

bool filtered_takes_open(Task *task, TakeFilter filter, FilteredTakes *takes)
{
    size_t active = active_broker(&task->now);
    const JmxBroker *broker = mbeans_open(task, active);
    OpenWire *client = broker ? connector_open(task, active) : NULL;
    if (!client)
        return false;
    const char *bridge = broker_bridge(task, broker);
    FOR_EACH (const Operand, operand, task->request->operands) {
        FilteredTake *take = ARRAY_PUSH(task->arena, *takes);
        *take =
            (FilteredTake){{task, .client = client, .bridge = bridge}, filter, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &take->session.queue) ||
            !queue_session_refresh(&take->session))
            return false;
        take->session.fence = queue_wildcard_filter(task->arena, broker->inventory, operand->name);
        take->resend_obstacle = broker_resend_obstacle(task, broker, operand->name);
    }
    return true;
}

static bool is_choosy(const FilteredTake *take)
{
    return take->filter.selector || known(take->filter.older_than);
}

/* `now` is by the broker's clock. A message sent without a time goes by its arrival. */
static const char *filter_at(const FilteredTake *take, WallTime now)
{
    Arena *arena = take->session.task->arena;
    const char *selector = take->filter.selector;
    if (known(take->filter.older_than)) {
        WallTime then = now - take->filter.older_than;
        selector = selector_and(
            arena, selector,
            arena_printf(arena, "JMSTimestamp < %" PRId64 " AND (JMSTimestamp <> 0 OR %s)", then,
                         selector_arrived_by(arena, then)));
    }
    return selector;
}

/* The same, without the messages that arrive after `now`. */
static const char *selector_at(const FilteredTake *take, WallTime now)
{
    Arena *arena = take->session.task->arena;
    return selector_and(arena, filter_at(take, now), selector_arrived_by(arena, now));
}

/* The operator's selector is tried by itself, since `a = 1) OR (b = 2` would pass within ours. */
static bool check_selector(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    Deadline deadline = task_deadline(task, CONNECTOR_LIMIT);
    return !take->filter.selector ||
           (openwire_browse_with_prefetch(session->client, session->queue.name,
                                          take->filter.selector, 0, deadline, &task->error) &&
            openwire_stop_consumer(session->client, deadline, &task->error)) ||
           error_wrap(&task->error, "the selector cannot be used: %s", task->error.text);
}

static bool plan_matches(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    Number count = 0;
    WallTime now = UNKNOWN;
    if (session->stats.cursor_denied)
        return TASK_FAIL(task, "the site's Jolokia policy denies cursorSize() (403), without which "
                               "matches could be missed, and amqtop tries no other way; its owner "
                               "can allow it in jolokia-access.xml");
    if (paging_would_block(&session->stats)) {
        plan_note(task, TONE_PLAIN, "matches",
                  "not counted yet, since a browse now could fill the queue's memory limit");
        return true;
    }
    Number most = known(take->filter.most) ? MIN(take->filter.most, BROWSE_WINDOW) : COUNT_MOST;
    if (!check_selector(take) || !queue_session_read_clock(session, clock_wall(), &now) ||
        (known(now) && !queue_session_count(session, selector_at(take, now), most, &count)))
        return false;
    plan_note(task, count ? TONE_PLAIN : TONE_WARNING, "matches",
              "%s among those that a browse shows; %s", format_count(task->arena, figure_of(count)),
              count ? "there may be more" : "check the spelling, though some may lie deeper");
    return true;
}

/* It errs towards yes: in memory a message may take twice its stored size. */
static bool exceeds_memory(const QueueStats *stats)
{
    double wanted =
        2 * figure_of(stats->stored_bytes) + BROWSE_MESSAGE_OVERHEAD * figure_of(stats->depth);
    double shared = figure_of(stats->broker_memory_limit) / 100 *
                    (BROWSE_HIGH_WATER_PERCENT - figure_of(stats->broker_memory_percent));
    double room = fmin(figure_of(stats->memory_limit) / 100 * BROWSE_HIGH_WATER_PERCENT,
                       shared + figure_of(stats->memory_bytes));
    return stats->unpaged != 0 && (stats->cursor_has_space == NO || !(wanted <= room));
}

const char *filtered_take_rotation_obstacle(const FilteredTake *take)
{
    if (take->resend_obstacle)
        return take->resend_obstacle;
    if (take->session.stats.prioritized == YES && take->mixed_priorities)
        return "its messages differ in priority, and the urgent ones would fill its memory again";
    return rotation_obstacle(&take->session);
}

static void plan_rotation(Task *task, const char *when)
{
    plan_note(task, TONE_WARNING, "rotates",
              "%s, the messages that stay are copied to a file, then moved from head to tail with "
              "flow control off, so the store writes each again. They keep their order. Messages "
              "that arrive meanwhile overtake "
              "them, and under such traffic some ids may change; the report counts both",
              when);
}

static void plan_deep_matches(const FilteredTake *take)
{
    Task *task = take->session.task;
    if (!exceeds_memory(&take->session.stats))
        return;
    const char *obstacle = filtered_take_rotation_obstacle(take);
    if (wants_rotation(task) && !obstacle)
        plan_rotation(task, "if matches may lie past the broker's memory");
    else
        plan_note(task, TONE_WARNING, "too long",
                  "matches past the broker's memory stay, and are counted from the journals; %s%s",
                  obstacle ? "the queue cannot be rotated to reach them: " : ROTATE " reaches them",
                  obstacle ? obstacle : "");
}

static void plan_consumers(const FilteredTake *take)
{
    Task *task = take->session.task;
    const QueueStats *stats = &take->session.stats;
    bool takes_all = stats->paused == YES || take->session.bridge;
    if (stats->paused == YES)
        plan_note(task, TONE_WARNING, "paused", "it stays so");
    if (take->session.bridge)
        plan_note(task, TONE_PLAIN, "bridge",
                  "%s. So a browser takes the messages, which draws none from another broker",
                  take->session.bridge);
    if (take->session.bridge && take->filter.sends && stats->consumers > 0)
        plan_note(task, TONE_WARNING, "consumers",
                  "nothing is taken while it has any, since a browser cannot tell what they hold");
    else if (stats->in_flight > 0)
        plan_note(task, TONE_WARNING, "in flight", "%s, %s",
                  format_plural(task->arena, stats->in_flight, "message"),
                  takes_all ? "which are taken too, though their consumers may still process them"
                            : "which stay with their consumers");
}

static bool abandons_rotation(const Task *task)
{
    return strings_contain(task->request->overrides, UNFINISHED_GUARD);
}

bool filtered_take_plan(FilteredTake *take)
{
    Task *task = take->session.task;
    mbeans_plan_queue(task, &take->session.queue);
    if (is_choosy(take) && !plan_matches(take))
        return false;
    plan_consumers(take);
    if (wants_rotation(task) && !abandons_rotation(task) &&
        rotation_unfinished(task, take->session.queue.name))
        plan_rotation(task, "to finish a rotation that was interrupted");
    else if (is_choosy(take))
        plan_deep_matches(take);
    return true;
}

static bool is_partial(const FilteredTake *take)
{
    return is_choosy(take) || known(take->filter.most);
}

static const char ROTATION_CALLS[] =
    "write .amqtop/rotation.*, Jolokia write ProducerFlowControl=false (and a smaller MaxPageSize "
    "if need be), OpenWire consume and send back the rest, set both back";

const char *filtered_take_command(const FilteredTake *take)
{
    const QueueSession *session = &take->session;
    Arena *arena = session->task->arena;
    const char *selector = selector_and(
        arena, take->filter.selector,
        arena_printf(arena, "%sJMSActiveMQBrokerInTime <= CONFIRMATION",
                     known(take->filter.older_than) ? "JMSTimestamp < CONFIRMATION - AGE AND "
                                                    : ""));
    bool fills = is_partial(take) && paging_can_block(&session->stats);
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
    if (is_choosy(take) && wants_rotation(session->task) && !filtered_take_rotation_obstacle(take))
        buf_printf(&calls, "\nOnly to rotate: %s", ROTATION_CALLS);
    return buf_finish(&calls, arena);
}

bool filtered_takes_may_rotate(Task *task, const FilteredTakes *takes)
{
    if (!wants_rotation(task) ||
        (request_has(task->request, FINISH_ROTATION) && abandons_rotation(task)))
        return true;
    FOR_EACH (const FilteredTake, take, *takes) {
        const JmxQueue *queue = &take->session.queue;
        const char *obstacle = broker_resend_obstacle(task, queue->broker, queue->name);
        if (obstacle)
            return TASK_FAIL(task, "%.200s cannot be rotated: %s. %s", queue->name, obstacle,
                             rotation_unfinished(task, queue->name)
                                 ? FINISH_ROTATION " with --override " UNFINISHED_GUARD
                                                   " gives its unfinished rotation up"
                                 : "Without " ROTATE ", the matches within the broker's memory "
                                   "are taken, and the rest counted");
    }
    return GUARD_SHARED_STATE.passes(task) ||
           error_wrap(&task->error, "a rotation needs a mark that every operator sees, and %s",
                      task->error.text);
}

/* Why this run would not finish it, as a clause; or NULL. */
static const char *why_not_finished(const FilteredTake *take, const RotationMarker *mark)
{
    Task *task = take->session.task;
    if (abandons_rotation(task))
        return "it is given up, so its settings are set back and its order stays";
    if (!mark->queue)
        return "its mark is damaged, or of a later amqtop";
    if (!wants_rotation(task) || (known(take->filter.most) && !take->filter.no_surplus))
        return arena_printf(task->arena, "`amqtop %s` finishes it",
                            rotation_finish_command(task, take->session.queue.name));
    const char *obstacle = rotation_obstacle(&take->session);
    return obstacle ? arena_printf(task->arena, "it cannot be finished now: %s", obstacle) : NULL;
}

bool filtered_takes_mind_unfinished(Task *task, const FilteredTakes *takes)
{
    FOR_EACH (const FilteredTake, take, *takes) {
        const RotationMarker *mark = rotation_unfinished(task, take->session.queue.name);
        const char *reason = mark ? why_not_finished(take, mark) : NULL;
        if (reason)
            return TASK_FAIL(task,
                             "a rotation of %.200s is under way or was interrupted, so its oldest "
                             "messages may be at its tail; %s",
                             take->session.queue.name, reason);
    }
    return true;
}

static bool is_full(const QueueStats *stats)
{
    return stats->flow_control == YES && stats->memory_limit > 0 &&
           stats->memory_bytes >= stats->memory_limit;
}

static const char *explain_doubt(Arena *arena, const StoredMatches *stored)
{
    return stored->undecided
               ? "only the broker can evaluate this selector"
               : arena_printf(arena,
                              "up to %s are not in the journals, as when they are not persistent",
                              format_plural(arena, stored->absent, "message"));
}

/* If a browse shows no match, the broker has ruled out all but the unseen messages. */
static bool count_in_journals(FilteredTake *take)
{
    Task *task = take->session.task;
    const char *selector =
        selector_and(task->arena, filter_at(take, take->cutoff), take->filter.implied);
    StoredMatches stored;
    Error error;
    if (!stored_matches_count(&take->session, selector, take->cutoff, &stored, &error)) {
        take->doubt = arena_printf(task->arena, "the journals cannot be used: %s", error.text);
        return !task_is_cancelled(task);
    }
    Number open = stored.undecided + stored.absent;
    take->left = MAX(stored.certain, take->held);
    if (!take->held && known(take->unseen))
        open = MIN(open, MAX(take->unseen - stored.certain, 0));
    take->left_at_most = MAX(stored.certain + open, take->left);
    take->doubt = explain_doubt(task->arena, &stored);
    take->mixed_priorities = stored.mixed_priorities;
    return true;
}

typedef struct {
    Number all,
        ahead; /* the second have a time of arrival that the broker's clock has not reached */
} LateMatches;

static bool count_late_match(void *context, JmsMessage *message)
{
    LateMatches *late = context;
    late->ahead += message->broker_in > message->broker_out;
    return ++late->all < COUNT_MOST;
}

/* A message that was stored under a clock that ran ahead, such as the other broker's, looks like
 * one that came after the confirmation. It stays, but must not pass for that. */
static bool count_misdated(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Arena *arena = session->task->arena;
    const char *selector =
        selector_and(arena, filter_at(take, take->cutoff),
                     selector_complement(arena, selector_arrived_by(arena, take->cutoff)));
    LateMatches late = {0};
    if (!queue_session_browse(session, selector, COUNT_MOST, count_late_match, &late) ||
        !queue_session_refresh(session))
        return false;
    bool counts_arrivals = known(session->early_mark) && known(session->stats.enqueued);
    /* A send can be browsed an instant before it is counted, so only an idle queue proves this. */
    bool idle = counts_arrivals && !queue_session_arrivals(session, session->early_mark);
    take->held += idle ? late.all : late.ahead;
    return true;
}

/* If all were to go, the depth tells of those that no browse shows. */
static bool count_left(FilteredTake *take)
{
    QueueSession *session = &take->session;
    take->held = take->unseen = take->left = take->left_at_most = 0;
    if (!queue_session_refresh(session) || (is_partial(take) && !paging_fill(session)))
        return false;
    if (match_consumer_is_done(&take->matches))
        return true;
    take->unseen = queue_session_max_unpaged_old(session);
    if (!queue_session_count(session, take->matches.selector, COUNT_MOST, &take->held))
        return false;
    if (is_choosy(take) && !count_misdated(take))
        return false;
    if (!is_choosy(take) && known(take->unseen)) {
        if (!queue_session_refresh(session))
            return false;
        Number old = number_add(session->stats.depth,
                                -queue_session_arrivals(session, session->queue.row->enqueued) -
                                    take->unseen);
        take->held = MAX(old, take->held);
    }
    take->left = take->held;
    bool capped = is_choosy(take) && take->held; /* a policy may have cut that browse short */
    take->left_at_most = capped ? session->stats.depth : number_add(take->held, take->unseen);
    take->doubt = "the broker does not show them all";
    return (!take->unseen && !capped) || count_in_journals(take);
}

/* After a reading has failed. If messages were taken, the result of a change is not verified. */
static bool fail_to_verify(const FilteredTake *take)
{
    Task *task = take->session.task;
    if ((!take->matches.taken && !take->rotation.moved) || task->error.kind == ERROR_CANCELLED)
        return false;
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "%.200s was changed, and what is left in it could not be read back: %s",
                take->session.queue.name, task->error.text);
}

static bool take_all(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    if ((wants_rotation(task) && rotation_unfinished(task, session->queue.name) &&
         !rotation_finish(session, &take->matches, &take->rotation)) ||
        !consume_matches(session, &take->matches))
        return take->matches.read_failed && fail_to_verify(take);
    if (!count_left(take))
        return fail_to_verify(take);
    if (!wants_rotation(task) || !is_choosy(take) || !take->unseen || !take->left_at_most ||
        filtered_take_rotation_obstacle(take))
        return true;
    if (!rotation_run(session, &take->matches, &take->rotation))
        return false;
    if (!count_left(take))
        return fail_to_verify(take);
    /* Every 30 s the broker looks for expired messages, and pages in 400 for that if there is room,
     * whatever MaxPageSize says. If that came near the end, only another rotation frees memory. */
    if (take->left_at_most || !is_full(&session->stats) || filtered_take_rotation_obstacle(take))
        return true;
    return rotation_run(session, NULL, &take->rotation) &&
           (count_left(take) || fail_to_verify(take));
}

static bool begin(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    session->bridge = broker_bridge(task, session->queue.broker);
    if (!queue_session_refresh(session))
        return false;
    take->before = session->stats.depth;
    take->in_flight =
        session->bridge || session->stats.paused == YES ? session->stats.in_flight : 0;
    take->was_full = is_full(&session->stats);
    session->early_mark = session->queue.row->enqueued;
    session->mark = session->stats.enqueued;
    return !abandons_rotation(task) || !rotation_unfinished(task, session->queue.name) ||
           rotation_abandon(session, &take->rotation);
}

/* What was paged in stays in memory until it is consumed. */
static bool conclude(FilteredTake *take)
{
    if (!queue_session_refresh(&take->session))
        return fail_to_verify(take);
    take->full = is_full(&take->session.stats);
    take->finished = true;
    return true;
}

bool filtered_take_run(FilteredTake *take, const BatchSink *sink)
{
    QueueSession *session = &take->session;
    const TakeFilter *filter = &take->filter;
    if (!begin(take) || (is_partial(take) && !paging_fill(session)) || !check_selector(take) ||
        !queue_session_read_clock(session, session->task->confirmed_at, &take->cutoff))
        return false;
    if (!known(take->cutoff)) /* it showed no message, and may well have none */
        take->cutoff = session->task->confirmed_at;
    Number all = is_choosy(take) ? UNKNOWN : take->before;
    take->matches = (MatchConsumer){.selector = selector_at(take, take->cutoff),
                                    .sink = sink,
                                    .most = filter->most,
                                    .surplus = known(filter->most) && !filter->no_surplus,
                                    .partial = is_partial(take),
                                    .total = known(filter->most) ? filter->most : all};
    return take_all(take) && conclude(take);
}

bool filtered_takes_fail(Task *task, const FilteredTakes *takes)
{
    task->changed_nothing = task->error.kind == ERROR_FORBIDDEN;
    FOR_EACH (const FilteredTake, take, *takes)
        if (take->matches.taken || take->matches.in_doubt || take->rotation.began)
            task->changed_nothing = false;
    return false;
}

static bool finish_only(Task *task, void *argument)
{
    FilteredTake *take = argument;
    return (begin(take) && rotation_finish(&take->session, NULL, &take->rotation) &&
            queue_session_refresh(&take->session) && paging_fill(&take->session) &&
            conclude(take)) ||
           filtered_takes_fail(task, &(FilteredTakes){take, .count = 1});
}

bool filtered_takes_plan_finish(Task *task, FilteredTakes *takes)
{
    if (!filtered_takes_open(task, (TakeFilter){.older_than = UNKNOWN, .most = UNKNOWN}, takes))
        return false;
    FOR_EACH (FilteredTake, take, *takes) {
        const char *name = take->session.queue.name;
        if (!rotation_unfinished(task, name))
            return TASK_FAIL(task, "%.200s has no unfinished rotation, so there is nothing to do",
                             name);
        mbeans_plan_queue(task, &take->session.queue);
        plan_step(task, (Step){arena_printf(task->arena, "finish %s", name),
                               arena_printf(task->arena, "End the rotation of %s", name),
                               .command = abandons_rotation(task)
                                              ? "Jolokia write what the mark says to set back"
                                              : ROTATION_CALLS,
                               .run = finish_only, .argument = take});
    }
    if (!abandons_rotation(task))
        plan_rotation(task, "to finish a rotation that was interrupted");
    plan_note(task, TONE_PLAIN, "lost", "nothing: no message is removed");
    return true;
}
