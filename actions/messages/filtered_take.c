#include "actions/messages/filtered_take.h"

#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/messages/paging.h"
#include "actions/messages/stored_matches.h"
#include "probes/base/str.h"
#include "probes/messages/selector.h"

bool take_wants_rotation(const Task *task)
{
    return request_has(task->request, ROTATE) || request_has(task->request, FINISH_ROTATION);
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
        *take = (FilteredTake){
            {task, .client = client, .bridge = bridge}, filter, .seen = UNKNOWN, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &take->session.queue) ||
            !queue_session_refresh(&take->session))
            return false;
        take->session.wildcard_filter =
            queue_wildcard_filter(task->arena, broker->inventory, operand->name);
        take->why_no_resend = broker_resend_obstacle(task, broker, operand->name);
    }
    return true;
}

bool take_has_condition(const FilteredTake *take)
{
    return take->filter.condition || selection_has_condition(&take->filter.selection);
}

const char *filtered_take_selector(const FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    return selector_and(arena, selection_selector(arena, &take->filter.selection),
                        take->filter.condition);
}

/* Returns the filter as a selector. `now` is on the broker's clock. */
static const char *filter_at(const FilteredTake *take, WallTime now)
{
    Arena *arena = take->session.task->arena;
    return selector_and(arena, selection_selector_at(arena, &take->filter.selection, now),
                        take->filter.condition);
}

const char *take_selector_at(const FilteredTake *take, WallTime now)
{
    Arena *arena = take->session.task->arena;
    return selector_and(arena, filter_at(take, now), selector_arrived_by(arena, now));
}

/* The broker checks the operator's selector by itself, because `a = 1) OR (b = 2` would be valid
 * inside amqtop's parentheses, and would escape the cutoff. */
bool take_check_selector(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    const char *selector = take->filter.selection.selector;
    return !selector ||
           (openwire_browse_with_prefetch(session->client, session->queue.name, selector, 0,
                                          deadline, &task->error) &&
            openwire_stop_consumer(session->client, deadline, &task->error)) ||
           error_wrap(&task->error, "the selector cannot be used: %s", task->error.text);
}

const char *take_why_no_rotation(const FilteredTake *take)
{
    if (take->why_no_resend)
        return take->why_no_resend;
    if (take->session.stats.prioritized == YES && take->mixed_priorities)
        return "the queue's messages differ in priority, and the urgent ones would fill its memory "
               "again";
    return rotation_why_not(&take->session);
}

bool take_abandons_rotation(const Task *task)
{
    return strings_contain(task->request->overrides, UNFINISHED_ROTATION);
}

bool take_is_partial(const FilteredTake *take)
{
    return take_has_condition(take) || known(take->filter.selection.count);
}

static bool is_full(const QueueStats *stats)
{
    return stats->flow_control == YES && stats->memory_limit > 0 &&
           stats->memory_bytes >= stats->memory_limit;
}

/* Narrows the bounds on the matches that are left, from the journals. If a browse has shown no
 * match, only the messages that are not paged in can still match. */
static bool count_in_journals(FilteredTake *take)
{
    Task *task = take->session.task;
    const char *selector =
        selector_and(task->arena, filter_at(take, take->cutoff), take->filter.implied);
    StoredMatches stored;
    Error error;
    if (!stored_matches_count(&take->session, selector, take->cutoff, &stored, &error)) {
        take->why_inexact =
            arena_printf(task->arena, "the journals cannot be used: %s", error.text);
        return !task_is_cancelled(task);
    }
    Number uncertain = stored.undecided + stored.absent;
    take->left = MAX(stored.certain, take->withheld);
    if (!take->withheld && known(take->not_paged_in))
        uncertain = MIN(uncertain, MAX(take->not_paged_in - stored.certain, 0));
    take->left_max = MAX(stored.certain + uncertain, take->left);
    take->why_inexact = "only the broker can evaluate this selector";
    if (!stored.undecided)
        take->why_inexact = arena_printf(
            task->arena,
            "up to %s are not in the journals, for example because they are non-persistent",
            task_messages(task, stored.absent));
    take->mixed_priorities = stored.mixed_priorities;
    return true;
}

typedef struct {
    Number all;
    Number ahead; /* those with a time of arrival that the broker's clock has not reached */
} LateMatches;

static bool count_late_match(void *context, JmsMessage *message)
{
    LateMatches *late = context;
    late->ahead += message->broker_in > message->broker_out;
    return ++late->all < TAKE_MAX_COUNTED;
}

/* A message that was stored under a clock that ran ahead, such as the other broker's, looks as if
 * it had arrived after the confirmation. The take leaves such a message in the queue, so it must
 * count it as a match that is left. */
static bool count_misdated(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Arena *arena = session->task->arena;
    const char *selector =
        selector_and(arena, filter_at(take, take->cutoff),
                     selector_complement(arena, selector_arrived_by(arena, take->cutoff)));
    LateMatches late = {0};
    if (!queue_session_browse(session, selector, TAKE_MAX_COUNTED, count_late_match, &late) ||
        !queue_session_refresh(session))
        return false;
    bool counts_arrivals = known(session->enqueued_before) && known(session->stats.enqueued);
    /* A message can be browsed an instant before it is counted. So only on an idle queue is every
     * late match known to be misdated. */
    bool idle = counts_arrivals && !queue_session_arrivals(session, session->enqueued_before);
    take->withheld += idle ? late.all : late.ahead;
    return true;
}

/* Sets the bounds on the matches that are left. If the take has no condition, the depth also
 * reveals old messages that no browse shows. */
static bool count_left(FilteredTake *take)
{
    QueueSession *session = &take->session;
    take->withheld = take->not_paged_in = take->left = take->left_max = 0;
    if (!queue_session_refresh(session) || (take_is_partial(take) && !paging_fill(session)))
        return false;
    if (match_consumer_is_done(&take->matches))
        return true;
    take->not_paged_in = queue_session_max_unpaged_old(session);
    if (!queue_session_count(session, take->matches.selector, TAKE_MAX_COUNTED, &take->withheld))
        return false;
    if (take_has_condition(take) && !count_misdated(take))
        return false;
    if (!take_has_condition(take) && known(take->not_paged_in)) {
        if (!queue_session_refresh(session))
            return false;
        Number old = number_add(session->stats.depth,
                                -queue_session_arrivals(session, session->queue.row->enqueued) -
                                    take->not_paged_in);
        take->withheld = MAX(old, take->withheld);
    }
    take->left = take->withheld;
    bool capped = take_has_condition(take) && take->withheld; /* perhaps by maxBrowsePageSize */
    take->left_max = capped ? session->stats.depth : number_add(take->withheld, take->not_paged_in);
    take->why_inexact = "a browse does not show the whole queue";
    return (!take->not_paged_in && !capped) || count_in_journals(take);
}

/* Call this when reading the queue has failed. If messages were already taken, the change cannot be
 * verified, so the outcome is unknown. Returns false. */
static bool fail_to_verify(const FilteredTake *take)
{
    Task *task = take->session.task;
    if ((!take->matches.taken && !take->rotation.moved) || task->error.kind == ERROR_CANCELLED)
        return false;
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "%.200s was changed, and what is left in it could not be read back: %s",
                take->session.queue.name, task->error.text);
}

static bool take_and_count(FilteredTake *take)
{
    QueueSession *session = &take->session;
    Task *task = session->task;
    if ((take_wants_rotation(task) && rotation_unfinished(task, session->queue.name) &&
         !rotation_finish(session, &take->matches, &take->rotation)) ||
        !consume_matches(session, &take->matches))
        return take->matches.read_failed && fail_to_verify(take);
    if (!count_left(take))
        return fail_to_verify(take);
    if (!take_wants_rotation(task) || !take_has_condition(take) || !take->not_paged_in ||
        !take->left_max || take_why_no_rotation(take))
        return true;
    if (!rotation_run(session, &take->matches, &take->rotation))
        return false;
    if (!count_left(take))
        return fail_to_verify(take);
    /* Every 30 s the broker checks for expired messages, and pages in 400 for that if it has the
     * memory, whatever MaxPageSize says. If that happened near the end of the rotation, the queue
     * is over its limit, and only another rotation frees the memory. */
    if (take->left_max || !is_full(&session->stats) || take_why_no_rotation(take))
        return true;
    return rotation_run(session, NULL, &take->rotation) &&
           (count_left(take) || fail_to_verify(take));
}

static bool take_baseline(FilteredTake *take)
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
    session->enqueued_before = session->queue.row->enqueued;
    session->enqueued_after = session->stats.enqueued;
    return !take_abandons_rotation(task) || !rotation_unfinished(task, session->queue.name) ||
           rotation_abandon(session, &take->rotation);
}

/* The queue may now block its producers: what was paged in stays in memory until it is consumed. */
static bool finish_take(FilteredTake *take)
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
    const Selection *selection = &take->filter.selection;
    if (!take_baseline(take) || (take_is_partial(take) && !paging_fill(session)) ||
        !take_check_selector(take) ||
        !queue_session_read_clock(session, session->task->confirmed_at, &take->cutoff))
        return false;
    if (!known(take->cutoff)) /* the queue showed no message, and is probably empty */
        take->cutoff = session->task->confirmed_at;
    Number all = take_has_condition(take) ? UNKNOWN : take->before,
           limit = selection_limit(selection);
    take->matches = (MatchConsumer){.selector = take_selector_at(take, take->cutoff),
                                    .sink = sink,
                                    .max_count = limit,
                                    .more_may_match = known(selection->count),
                                    .partial = take_is_partial(take),
                                    .total = known(limit) ? limit : all,
                                    .lists_ids = selection->ids.count > 0};
    return take_and_count(take) && finish_take(take);
}

bool filtered_takes_fail(Task *task, const FilteredTakes *takes)
{
    task->changed_nothing = task->error.kind == ERROR_FORBIDDEN;
    FOR_EACH (const FilteredTake, take, *takes)
        if (take->matches.taken || take->matches.in_doubt || take->rotation.began)
            task->changed_nothing = false;
    return false;
}

bool take_finish_rotation(Task *task, void *argument)
{
    FilteredTake *take = argument;
    return (take_baseline(take) && rotation_finish(&take->session, NULL, &take->rotation) &&
            queue_session_refresh(&take->session) && paging_fill(&take->session) &&
            finish_take(take)) ||
           filtered_takes_fail(task, &(FilteredTakes){take, .count = 1});
}
