#include "actions/messages/sift.h"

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

bool sifts_parse(Task *task)
{
    return !request_has(task->request, FINISH_ROTATION) || task->request->options.count == 1 ||
           TASK_FAIL(task, FINISH_ROTATION " takes no message off the queue, so it goes with no "
                                           "other option");
}

bool sifts_open(Task *task, SiftFilter filter, Sifts *sifts)
{
    size_t active = active_broker(&task->now);
    const JmxBroker *broker = mbeans_open(task, active);
    OpenWire *client = broker ? connector_open(task, active) : NULL;
    if (!client)
        return false;
    const char *bridge = broker_bridge(task, broker);
    FOR_EACH (const Operand, operand, task->request->operands) {
        Sift *sift = ARRAY_PUSH(task->arena, *sifts);
        *sift = (Sift){{task, .client = client, .bridge = bridge}, filter, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &sift->grip.queue) ||
            !grip_measure(&sift->grip))
            return false;
        sift->grip.fence = queue_wildcard_filter(task->arena, broker->inventory, operand->name);
        sift->resend_obstacle = broker_resend_obstacle(task, broker, operand->name);
    }
    return true;
}

static bool is_choosy(const Sift *sift)
{
    return sift->filter.selector || known(sift->filter.older_than);
}

/* `now` is by the broker's clock. A message sent without a time goes by its arrival. */
static const char *filter_at(const Sift *sift, WallTime now)
{
    Arena *arena = sift->grip.task->arena;
    const char *selector = sift->filter.selector;
    if (known(sift->filter.older_than)) {
        WallTime then = now - sift->filter.older_than;
        selector = selector_and(
            arena, selector,
            arena_printf(arena, "JMSTimestamp < %" PRId64 " AND (JMSTimestamp <> 0 OR %s)", then,
                         selector_arrived_by(arena, then)));
    }
    return selector;
}

/* The same, without the messages that arrive after `now`. */
static const char *selector_at(const Sift *sift, WallTime now)
{
    Arena *arena = sift->grip.task->arena;
    return selector_and(arena, filter_at(sift, now), selector_arrived_by(arena, now));
}

/* The operator's selector is tried by itself, since `a = 1) OR (b = 2` would pass within ours. */
static bool check_selector(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Task *task = grip->task;
    Deadline deadline = task_deadline(task, CONNECTOR_LIMIT);
    return !sift->filter.selector ||
           (openwire_browse_few(grip->client, grip->queue.name, sift->filter.selector, 0, deadline,
                                &task->error) &&
            openwire_stop(grip->client, deadline, &task->error)) ||
           error_wrap(&task->error, "the selector cannot be used: %s", task->error.text);
}

static bool plan_matches(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Task *task = grip->task;
    Number count = 0;
    WallTime now = UNKNOWN;
    if (grip->gauge.cursor_denied)
        return TASK_FAIL(task, "the site's Jolokia policy denies cursorSize() (403), without which "
                               "matches could be missed, and amqtop tries no other way; its owner "
                               "can allow it in jolokia-access.xml");
    if (paging_would_block(&grip->gauge)) {
        plan_note(task, TONE_PLAIN, "matches",
                  "not counted yet, since a browse now could fill the queue's memory limit");
        return true;
    }
    Number most =
        known(sift->filter.most) ? MIN(sift->filter.most, GRIP_BROWSE_WINDOW) : COUNT_MOST;
    if (!check_selector(sift) || !grip_read_clock(grip, clock_wall(), &now) ||
        (known(now) && !grip_count(grip, selector_at(sift, now), most, &count)))
        return false;
    plan_note(task, count ? TONE_PLAIN : TONE_WARNING, "matches",
              "%s among those that a browse shows; %s", format_count(task->arena, figure_of(count)),
              count ? "there may be more" : "check the spelling, though some may lie deeper");
    return true;
}

/* It errs towards yes: in memory a message may take twice its stored size. */
static bool exceeds_memory(const QueueGauge *gauge)
{
    double wanted =
        2 * figure_of(gauge->stored_bytes) + BROWSE_MESSAGE_OVERHEAD * figure_of(gauge->depth);
    double shared = figure_of(gauge->broker_memory_limit) / 100 *
                    (BROWSE_HIGH_WATER_PERCENT - figure_of(gauge->broker_memory_percent));
    double room = fmin(figure_of(gauge->memory_limit) / 100 * BROWSE_HIGH_WATER_PERCENT,
                       shared + figure_of(gauge->memory_bytes));
    return gauge->unpaged != 0 && (gauge->room_to_page == NO || !(wanted <= room));
}

const char *sift_rotation_obstacle(const Sift *sift)
{
    if (sift->resend_obstacle)
        return sift->resend_obstacle;
    if (sift->grip.gauge.prioritized == YES && sift->mixed_priorities)
        return "its messages differ in priority, and the urgent ones would fill its memory again";
    return rotation_obstacle(&sift->grip);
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

static void plan_deep_matches(const Sift *sift)
{
    Task *task = sift->grip.task;
    if (!exceeds_memory(&sift->grip.gauge))
        return;
    const char *obstacle = sift_rotation_obstacle(sift);
    if (wants_rotation(task) && !obstacle)
        plan_rotation(task, "if matches may lie past the broker's memory");
    else
        plan_note(task, TONE_WARNING, "too long",
                  "matches past the broker's memory stay, and are counted from the journals; %s%s",
                  obstacle ? "the queue cannot be rotated to reach them: " : ROTATE " reaches them",
                  obstacle ? obstacle : "");
}

static void plan_consumers(const Sift *sift)
{
    Task *task = sift->grip.task;
    const QueueGauge *gauge = &sift->grip.gauge;
    bool takes_all = gauge->paused == YES || sift->grip.bridge;
    if (gauge->paused == YES)
        plan_note(task, TONE_WARNING, "paused", "it stays so");
    if (sift->grip.bridge)
        plan_note(task, TONE_PLAIN, "bridge",
                  "%s. So a browser takes the messages, which draws none from another broker",
                  sift->grip.bridge);
    if (sift->grip.bridge && sift->filter.sends && gauge->consumers > 0)
        plan_note(task, TONE_WARNING, "consumers",
                  "nothing is taken while it has any, since a browser cannot tell what they hold");
    else if (gauge->in_flight > 0)
        plan_note(task, TONE_WARNING, "in flight", "%s, %s",
                  format_plural(task->arena, gauge->in_flight, "message"),
                  takes_all ? "which are taken too, though their consumers may still process them"
                            : "which stay with their consumers");
}

static bool abandons_rotation(const Task *task)
{
    return strings_contain(task->request->overrides, UNFINISHED_GUARD);
}

bool sift_plan(Sift *sift)
{
    Task *task = sift->grip.task;
    mbeans_plan_queue(task, &sift->grip.queue);
    if (is_choosy(sift) && !plan_matches(sift))
        return false;
    plan_consumers(sift);
    if (wants_rotation(task) && !abandons_rotation(task) &&
        rotation_unfinished(task, sift->grip.queue.name))
        plan_rotation(task, "to finish a rotation that was interrupted");
    else if (is_choosy(sift))
        plan_deep_matches(sift);
    return true;
}

static bool is_partial(const Sift *sift)
{
    return is_choosy(sift) || known(sift->filter.most);
}

static const char ROTATION_CALLS[] =
    "write .amqtop/rotation.*, Jolokia write ProducerFlowControl=false (and a smaller MaxPageSize "
    "if need be), OpenWire consume and send back the rest, set both back";

const char *sift_command(const Sift *sift)
{
    const QueueGrip *grip = &sift->grip;
    Arena *arena = grip->task->arena;
    const char *selector = selector_and(
        arena, sift->filter.selector,
        arena_printf(arena, "%sJMSActiveMQBrokerInTime <= CONFIRMATION",
                     known(sift->filter.older_than) ? "JMSTimestamp < CONFIRMATION - AGE AND "
                                                    : ""));
    bool fills = is_partial(sift) && paging_can_block(&grip->gauge);
    bool by_id =
        grip->gauge.paused == YES || (fills && !sift->filter.sends && grip->gauge.consumers == 0 &&
                                      paging_for_consumer_can_block(&grip->gauge));
    Buf calls = {0};
    if (fills)
        buf_printf(&calls,
                   "To page in without blocking producers, in one request: Jolokia write "
                   "MaxPageSize=%" PRId64 ", exec removeMatchingMessages(FALSE), write "
                   "MaxPageSize=%" PRId64 "\n",
                   paging_small_page(&grip->gauge), grip->gauge.page_size);
    buf_printf(&calls, "OpenWire %s queue://%s at %s where %s",
               by_id          ? "browse"
               : grip->bridge ? "browse and acknowledge"
                              : "consume",
               grip->queue.name, openwire_address(grip->client), selector);
    if (by_id)
        buf_add_text(&calls, "\nJolokia exec removeMatchingMessages(JMSMessageID IN (...))");
    if (is_choosy(sift) && wants_rotation(grip->task) && !sift_rotation_obstacle(sift))
        buf_printf(&calls, "\nOnly to rotate: %s", ROTATION_CALLS);
    return buf_finish(&calls, arena);
}

bool sifts_may_rotate(Task *task, const Sifts *sifts)
{
    if (!wants_rotation(task) ||
        (request_has(task->request, FINISH_ROTATION) && abandons_rotation(task)))
        return true;
    FOR_EACH (const Sift, sift, *sifts) {
        const JmxQueue *queue = &sift->grip.queue;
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
static const char *why_not_finished(const Sift *sift, const RotationMark *mark)
{
    Task *task = sift->grip.task;
    if (abandons_rotation(task))
        return "it is given up, so its settings are set back and its order stays";
    if (!mark->queue)
        return "its mark is damaged, or of a later amqtop";
    if (!wants_rotation(task) || (known(sift->filter.most) && !sift->filter.no_surplus))
        return arena_printf(task->arena, "`amqtop %s` finishes it",
                            rotation_finish_command(task, sift->grip.queue.name));
    const char *obstacle = rotation_obstacle(&sift->grip);
    return obstacle ? arena_printf(task->arena, "it cannot be finished now: %s", obstacle) : NULL;
}

bool sifts_mind_unfinished(Task *task, const Sifts *sifts)
{
    FOR_EACH (const Sift, sift, *sifts) {
        const RotationMark *mark = rotation_unfinished(task, sift->grip.queue.name);
        const char *reason = mark ? why_not_finished(sift, mark) : NULL;
        if (reason)
            return TASK_FAIL(task,
                             "a rotation of %.200s is under way or was interrupted, so its oldest "
                             "messages may be at its tail; %s",
                             sift->grip.queue.name, reason);
    }
    return true;
}

static bool is_full(const QueueGauge *gauge)
{
    return gauge->flow_control == YES && gauge->memory_limit > 0 &&
           gauge->memory_bytes >= gauge->memory_limit;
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
static bool count_in_journals(Sift *sift)
{
    Task *task = sift->grip.task;
    const char *selector =
        selector_and(task->arena, filter_at(sift, sift->cutoff), sift->filter.implied);
    StoredMatches stored;
    Error error;
    if (!stored_matches_count(&sift->grip, selector, sift->cutoff, &stored, &error)) {
        sift->doubt = arena_printf(task->arena, "the journals cannot be used: %s", error.text);
        return !task_is_cancelled(task);
    }
    Number open = stored.undecided + stored.absent;
    sift->left = MAX(stored.certain, sift->held);
    if (!sift->held && known(sift->unseen))
        open = MIN(open, MAX(sift->unseen - stored.certain, 0));
    sift->left_at_most = MAX(stored.certain + open, sift->left);
    sift->doubt = explain_doubt(task->arena, &stored);
    sift->mixed_priorities = stored.mixed_priorities;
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
static bool count_misdated(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Arena *arena = grip->task->arena;
    const char *selector =
        selector_and(arena, filter_at(sift, sift->cutoff),
                     selector_complement(arena, selector_arrived_by(arena, sift->cutoff)));
    LateMatches late = {0};
    if (!grip_browse(grip, selector, COUNT_MOST, count_late_match, &late) || !grip_measure(grip))
        return false;
    bool counts_arrivals = known(grip->early_mark) && known(grip->gauge.enqueued);
    /* A send can be browsed an instant before it is counted, so only an idle queue proves this. */
    bool idle = counts_arrivals && !grip_arrivals(grip, grip->early_mark);
    sift->held += idle ? late.all : late.ahead;
    return true;
}

/* If all were to go, the depth tells of those that no browse shows. */
static bool count_left(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    sift->held = sift->unseen = sift->left = sift->left_at_most = 0;
    if (!grip_measure(grip) || (is_partial(sift) && !paging_fill(grip)))
        return false;
    if (sweep_is_full(&sift->sweep))
        return true;
    sift->unseen = grip_bound_unseen(grip);
    if (!grip_count(grip, sift->sweep.selector, COUNT_MOST, &sift->held))
        return false;
    if (is_choosy(sift) && !count_misdated(sift))
        return false;
    if (!is_choosy(sift) && known(sift->unseen)) {
        if (!grip_measure(grip))
            return false;
        Number old = number_add(grip->gauge.depth,
                                -grip_arrivals(grip, grip->queue.row->enqueued) - sift->unseen);
        sift->held = MAX(old, sift->held);
    }
    sift->left = sift->held;
    bool capped = is_choosy(sift) && sift->held; /* a policy may have cut that browse short */
    sift->left_at_most = capped ? grip->gauge.depth : number_add(sift->held, sift->unseen);
    sift->doubt = "the broker does not show them all";
    return (!sift->unseen && !capped) || count_in_journals(sift);
}

/* After a reading has failed. If messages were taken, the result of a change is not verified. */
static bool fail_to_verify(const Sift *sift)
{
    Task *task = sift->grip.task;
    if ((!sift->sweep.taken && !sift->rotation.moved) || task->error.kind == ERROR_CANCELLED)
        return false;
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "%.200s was changed, and what is left in it could not be read back: %s",
                sift->grip.queue.name, task->error.text);
}

static bool take_all(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Task *task = grip->task;
    if ((wants_rotation(task) && rotation_unfinished(task, grip->queue.name) &&
         !rotation_finish(grip, &sift->sweep, &sift->rotation)) ||
        !sweep_run(grip, &sift->sweep))
        return sift->sweep.read_failed && fail_to_verify(sift);
    if (!count_left(sift))
        return fail_to_verify(sift);
    if (!wants_rotation(task) || !is_choosy(sift) || !sift->unseen || !sift->left_at_most ||
        sift_rotation_obstacle(sift))
        return true;
    if (!rotation_run(grip, &sift->sweep, &sift->rotation))
        return false;
    if (!count_left(sift))
        return fail_to_verify(sift);
    /* Every 30 s the broker looks for expired messages, and pages in 400 for that if there is room,
     * whatever MaxPageSize says. If that came near the end, only another rotation frees memory. */
    if (sift->left_at_most || !is_full(&grip->gauge) || sift_rotation_obstacle(sift))
        return true;
    return rotation_run(grip, NULL, &sift->rotation) && (count_left(sift) || fail_to_verify(sift));
}

static bool begin(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Task *task = grip->task;
    grip->bridge = broker_bridge(task, grip->queue.broker);
    if (!grip_measure(grip))
        return false;
    sift->before = grip->gauge.depth;
    sift->in_flight = grip->bridge || grip->gauge.paused == YES ? grip->gauge.in_flight : 0;
    sift->was_full = is_full(&grip->gauge);
    grip->early_mark = grip->queue.row->enqueued;
    grip->mark = grip->gauge.enqueued;
    return !abandons_rotation(task) || !rotation_unfinished(task, grip->queue.name) ||
           rotation_abandon(grip, &sift->rotation);
}

/* What was paged in stays in memory until it is consumed. */
static bool conclude(Sift *sift)
{
    if (!grip_measure(&sift->grip))
        return fail_to_verify(sift);
    sift->full = is_full(&sift->grip.gauge);
    sift->finished = true;
    return true;
}

bool sift_run(Sift *sift, const Taker *taker)
{
    QueueGrip *grip = &sift->grip;
    const SiftFilter *filter = &sift->filter;
    if (!begin(sift) || (is_partial(sift) && !paging_fill(grip)) || !check_selector(sift) ||
        !grip_read_clock(grip, grip->task->confirmed_at, &sift->cutoff))
        return false;
    if (!known(sift->cutoff)) /* it showed no message, and may well have none */
        sift->cutoff = grip->task->confirmed_at;
    Number all = is_choosy(sift) ? UNKNOWN : sift->before;
    sift->sweep = (Sweep){.selector = selector_at(sift, sift->cutoff),
                          .taker = taker,
                          .most = filter->most,
                          .surplus = known(filter->most) && !filter->no_surplus,
                          .partial = is_partial(sift),
                          .total = known(filter->most) ? filter->most : all};
    return take_all(sift) && conclude(sift);
}

static bool finish_only(Task *task, void *argument)
{
    Sift *sift = argument;
    return (begin(sift) && rotation_finish(&sift->grip, NULL, &sift->rotation) &&
            grip_measure(&sift->grip) && paging_fill(&sift->grip) && conclude(sift)) ||
           sifts_fail(task, &(Sifts){sift, .count = 1});
}

bool sifts_plan_finish(Task *task, Sifts *sifts)
{
    if (!sifts_open(task, (SiftFilter){.older_than = UNKNOWN, .most = UNKNOWN}, sifts))
        return false;
    FOR_EACH (Sift, sift, *sifts) {
        const char *name = sift->grip.queue.name;
        if (!rotation_unfinished(task, name))
            return TASK_FAIL(task, "%.200s has no unfinished rotation, so there is nothing to do",
                             name);
        mbeans_plan_queue(task, &sift->grip.queue);
        plan_step(task, (Step){arena_printf(task->arena, "finish %s", name),
                               arena_printf(task->arena, "End the rotation of %s", name),
                               .command = abandons_rotation(task)
                                              ? "Jolokia write what the mark says to set back"
                                              : ROTATION_CALLS,
                               .run = finish_only, .argument = sift});
    }
    if (!abandons_rotation(task))
        plan_rotation(task, "to finish a rotation that was interrupted");
    plan_note(task, TONE_PLAIN, "lost", "nothing: no message is removed");
    return true;
}
