#include "actions/messages/sift.h"

#include <inttypes.h>
#include <math.h>

#include "actions/common/browsing.h"
#include "actions/common/queue_guards.h"
#include "actions/common/selector.h"
#include "actions/common/transport.h"
#include "probes/base/format.h"

enum { COUNT_MOST = 2000 }; /* matches that a browse counts */

bool sifts_open(Task *task, SiftFilter filter, Sifts *sifts)
{
    size_t active = sight_active(&task->now);
    const Managed *broker = mbeans_open(task, active);
    OpenWire *client = broker ? transport_open(task, active) : NULL;
    if (!client)
        return false;
    FOR_EACH (const Operand, operand, task->request->operands) {
        Sift *sift = ARRAY_PUSH(task->arena, *sifts);
        *sift = (Sift){{task, .client = client}, filter, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &sift->grip.queue) ||
            !grip_measure(&sift->grip))
            return false;
        sift->grip.fence = queue_fence(task->arena, broker->inventory, operand->name);
    }
    return true;
}

static bool is_choosy(const Sift *sift)
{
    return sift->filter.selector || known(sift->filter.older_than);
}

/* `now` is by the broker's clock. A message sent without a time goes by its arrival. */
static const char *selector_at(const Sift *sift, WallTime now)
{
    Arena *arena = sift->grip.task->arena;
    const char *selector = sift->filter.selector;
    if (known(sift->filter.older_than)) {
        WallTime then = now - sift->filter.older_than;
        selector = selector_and(
            arena, selector,
            arena_printf(arena, "JMSTimestamp < %" PRId64 " AND (JMSTimestamp <> 0 OR %s)", then,
                         selector_taken_in_by(arena, then)));
    }
    return selector_and(arena, selector, selector_taken_in_by(arena, now));
}

/* The operator's selector is tried by itself, since `a = 1) OR (b = 2` would pass within ours. */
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
    Deadline deadline = task_deadline(task, TRANSPORT_LIMIT);
    if (sift->filter.selector && !openwire_browse(grip->client, grip->queue.name,
                                                  sift->filter.selector, deadline, &task->error))
        return FAIL(&task->error, task->error.kind, "the selector cannot be used: %s",
                    task->error.text);
    if (!grip_read_clock(grip, clock_wall(), &now) ||
        (known(now) && !grip_count(grip, selector_at(sift, now), COUNT_MOST, &count)))
        return false;
    plan_say(task, count ? TONE_PLAIN : TONE_WARNING, "matches",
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

static void plan_turn(const Sift *sift)
{
    Task *task = sift->grip.task;
    const QueueGauge *gauge = &sift->grip.gauge;
    const char *obstacle = turn_obstacle(gauge);
    if (!exceeds_memory(gauge))
        return;
    if (obstacle)
        plan_say(task, TONE_WARNING, "too long",
                 "matches past the broker's memory may be left, since the queue cannot be "
                 "turned: %s",
                 obstacle);
    else
        plan_say(task, TONE_WARNING, "too long",
                 "to get past the broker's memory, what stays may be turned: moved from head to "
                 "tail, with flow control off. Order and ids are kept, but newcomers mix in, and "
                 "under traffic some ids may change");
}

bool sift_plan(Sift *sift)
{
    Task *task = sift->grip.task;
    const QueueGauge *gauge = &sift->grip.gauge;
    mbeans_plan_queue(task, &sift->grip.queue);
    if (is_choosy(sift) && !plan_matches(sift))
        return false;
    if (gauge->paused == YES)
        plan_say(task, TONE_WARNING, "paused", "it stays so%s",
                 gauge->in_flight > 0 ? "; messages in flight to a consumer are taken too" : "");
    else if (gauge->in_flight > 0)
        plan_say(task, TONE_WARNING, "in flight", "%s, which stay with their consumers",
                 format_plural(task->arena, gauge->in_flight, "message"));
    if (turn_is_unfinished(task, sift->grip.queue.name))
        plan_say(task, TONE_WARNING, "unfinished",
                 "a turn of it was cut short; finishing it puts its order and flow control back");
    if (is_choosy(sift))
        plan_turn(sift);
    return true;
}

const char *sift_command(const Sift *sift)
{
    const QueueGrip *grip = &sift->grip;
    Arena *arena = grip->task->arena;
    const char *selector = selector_and(
        arena, sift->filter.selector,
        arena_printf(arena, "%sJMSActiveMQBrokerInTime <= CONFIRMATION",
                     known(sift->filter.older_than) ? "JMSTimestamp < CONFIRMATION - AGE AND "
                                                    : ""));
    bool paused = grip->gauge.paused == YES;
    Buf calls = {0};
    buf_printf(&calls, "OpenWire %s queue://%s at %s where %s", paused ? "browse" : "consume",
               grip->queue.name, openwire_address(grip->client), selector);
    if (paused)
        buf_add_text(&calls, "\nJolokia exec removeMatchingMessages(JMSMessageID IN (...))");
    if (is_choosy(sift) && !turn_obstacle(&grip->gauge))
        buf_add_text(&calls, "\nOnly if memory runs out: Jolokia write ProducerFlowControl=false, "
                             "OpenWire consume and send back the rest, ProducerFlowControl=true");
    return buf_finish(&calls, arena);
}

static bool take_all(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    Sweep *sweep = &sift->sweep;
    if (!turn_finish(grip, sweep, &sift->turn) || !sweep_run(grip, sweep) ||
        !grip_bound_unseen(grip, &sift->unseen))
        return false;
    if (sweep_is_full(sweep) || sift->unseen <= 0 || !is_choosy(sift) ||
        turn_obstacle(&grip->gauge))
        return true;
    return turn_queue(grip, sweep, &sift->turn) && grip_bound_unseen(grip, &sift->unseen);
}

/* If all were to go, the depth tells of those that no browse shows. */
static bool count_left(Sift *sift)
{
    QueueGrip *grip = &sift->grip;
    if (sweep_is_full(&sift->sweep)) {
        sift->unseen = 0;
        return true;
    }
    if (!grip_count(grip, sift->sweep.selector, COUNT_MOST, &sift->left))
        return false;
    if (is_choosy(sift) || !known(sift->unseen))
        return true;
    if (!grip_measure(grip))
        return false;
    Number old = number_add(grip->gauge.depth,
                            -grip_arrivals(grip, grip->queue.row->enqueued) - sift->unseen);
    sift->left = old > sift->left ? old : sift->left;
    return true;
}

/* What was paged in stays in memory until it is consumed. */
static bool note_memory(Sift *sift)
{
    QueueGauge now;
    if (!mbeans_gauge(sift->grip.task, &sift->grip.queue, GAUGE_PLAIN, &now))
        return false;
    sift->full =
        now.flow_control == YES && now.memory_limit > 0 && now.memory_bytes >= now.memory_limit;
    return true;
}

bool sift_run(Sift *sift, const Taker *taker)
{
    QueueGrip *grip = &sift->grip;
    const SiftFilter *filter = &sift->filter;
    WallTime cutoff = UNKNOWN;
    if (!grip_measure(grip) || !grip_read_clock(grip, grip->task->confirmed_at, &cutoff))
        return false;
    if (!known(cutoff)) /* it showed no message, and may well have none */
        cutoff = grip->task->confirmed_at;
    grip->early_mark = grip->queue.row->enqueued;
    grip->mark = grip->gauge.enqueued;
    sift->before = grip->gauge.depth;
    Number all = is_choosy(sift) ? UNKNOWN : sift->before;
    sift->sweep = (Sweep){.selector = selector_at(sift, cutoff),
                          .taker = taker,
                          .most = filter->most,
                          .surplus = known(filter->most) && is_choosy(sift) && !filter->no_surplus,
                          .total = known(filter->most) ? filter->most : all};
    sift->finished = take_all(sift) && count_left(sift) && note_memory(sift);
    return sift->finished;
}
