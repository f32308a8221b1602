#include "actions/messages/filtered_take.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/common/client_names.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/common/shared_state.h"
#include "actions/messages/paging.h"
#include "actions/messages/stored_matches.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"

#define UNFINISHED_GUARD "unfinished-rotation"

enum {
    MAX_COUNTED = 2000,           /* matches that one browse counts */
    MAX_ROTATED_SELECTOR = 15000, /* bytes; a rotation sends the selector twice in one request */
};

static bool wants_rotation(const Task *task)
{
    return request_has(task->request, ROTATE) || request_has(task->request, FINISH_ROTATION);
}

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
    return !wants_rotation(task) || !selector || strlen(selector) <= MAX_ROTATED_SELECTOR ||
           TASK_FAIL(task,
                     "with " ROTATE ", the ids and the selector are limited to %d bytes; give "
                     "fewer ids at a time",
                     MAX_ROTATED_SELECTOR);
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

static bool has_condition(const FilteredTake *take)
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

/* Like filter_at(), but also excludes the messages that arrive after `now`. */
static const char *selector_at(const FilteredTake *take, WallTime now)
{
    Arena *arena = take->session.task->arena;
    return selector_and(arena, filter_at(take, now), selector_arrived_by(arena, now));
}

/* The broker checks the operator's selector by itself, because `a = 1) OR (b = 2` would be valid
 * inside amqtop's parentheses, and would escape the cutoff. */
static bool check_selector(FilteredTake *take)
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
                                               : MAX_COUNTED;
    if (!check_selector(take) || !queue_session_read_clock(session, clock_wall(), &now) ||
        (known(now) && !queue_session_count(session, selector_at(take, now), max_count, &count)))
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
        !queue_session_count(session, selector, MAX_COUNTED, &browsed))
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

/* Returns why --rotate would not reach the matches that are left, as a clause, or NULL. */
static const char *why_no_rotation(const FilteredTake *take)
{
    if (take->why_no_resend)
        return take->why_no_resend;
    if (take->session.stats.prioritized == YES && take->mixed_priorities)
        return "the queue's messages differ in priority, and the urgent ones would fill its memory "
               "again";
    return rotation_why_not(&take->session);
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
        (ids && take->seen == (Number)ids && !wants_rotation(task)))
        return;
    const char *why_not = why_no_rotation(take);
    if (wants_rotation(task) && !why_not) {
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

static bool abandons_rotation(const Task *task)
{
    return strings_contain(task->request->overrides, UNFINISHED_GUARD);
}

bool filtered_take_plan(FilteredTake *take)
{
    Task *task = take->session.task;
    mbeans_plan_queue(task, &take->session.queue);
    if (has_condition(take) && !(plan_matches(take) && check_repeated_ids(take)))
        return false;
    plan_consumers(take);
    if (wants_rotation(task) && !abandons_rotation(task) &&
        rotation_unfinished(task, take->session.queue.name))
        plan_rotation(task, "to finish a rotation that was interrupted");
    else if (has_condition(take))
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

static bool is_partial(const FilteredTake *take)
{
    return has_condition(take) || known(take->filter.selection.count);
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
    if (has_condition(take) && wants_rotation(session->task) && !why_no_rotation(take))
        buf_printf(&calls, "\nOnly to rotate: %s", ROTATION_CALLS);
    return buf_finish(&calls, arena);
}

static bool can_rotate(Task *task)
{
    const FilteredTakes *takes = task->state;
    if (!wants_rotation(task) ||
        (request_has(task->request, FINISH_ROTATION) && abandons_rotation(task)))
        return true;
    FOR_EACH (const FilteredTake, take, *takes) {
        const JmxQueue *queue = &take->session.queue;
        const char *why_not = broker_resend_obstacle(task, queue->broker, queue->name);
        if (why_not)
            return TASK_FAIL(task, "%.200s cannot be rotated: %s. %s", queue->name, why_not,
                             rotation_unfinished(task, queue->name)
                                 ? FINISH_ROTATION " with --override " UNFINISHED_GUARD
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
    if (abandons_rotation(task))
        return "this run abandons it: the queue's settings are restored, and its order stays as it "
               "is";
    if (!marker->queue)
        return "its marker file is damaged, or was written by a newer amqtop";
    if (!wants_rotation(task) || known(take->filter.selection.count))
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
const Guard GUARD_UNFINISHED_ROTATION = {UNFINISHED_GUARD, GUARD_PLAN, has_no_unfinished_rotation,
                                         true};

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
    return ++late->all < MAX_COUNTED;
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
    if (!queue_session_browse(session, selector, MAX_COUNTED, count_late_match, &late) ||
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
    if (!queue_session_refresh(session) || (is_partial(take) && !paging_fill(session)))
        return false;
    if (match_consumer_is_done(&take->matches))
        return true;
    take->not_paged_in = queue_session_max_unpaged_old(session);
    if (!queue_session_count(session, take->matches.selector, MAX_COUNTED, &take->withheld))
        return false;
    if (has_condition(take) && !count_misdated(take))
        return false;
    if (!has_condition(take) && known(take->not_paged_in)) {
        if (!queue_session_refresh(session))
            return false;
        Number old = number_add(session->stats.depth,
                                -queue_session_arrivals(session, session->queue.row->enqueued) -
                                    take->not_paged_in);
        take->withheld = MAX(old, take->withheld);
    }
    take->left = take->withheld;
    bool capped = has_condition(take) && take->withheld; /* perhaps by maxBrowsePageSize */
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
    if ((wants_rotation(task) && rotation_unfinished(task, session->queue.name) &&
         !rotation_finish(session, &take->matches, &take->rotation)) ||
        !consume_matches(session, &take->matches))
        return take->matches.read_failed && fail_to_verify(take);
    if (!count_left(take))
        return fail_to_verify(take);
    if (!wants_rotation(task) || !has_condition(take) || !take->not_paged_in || !take->left_max ||
        why_no_rotation(take))
        return true;
    if (!rotation_run(session, &take->matches, &take->rotation))
        return false;
    if (!count_left(take))
        return fail_to_verify(take);
    /* Every 30 s the broker checks for expired messages, and pages in 400 for that if it has the
     * memory, whatever MaxPageSize says. If that happened near the end of the rotation, the queue
     * is over its limit, and only another rotation frees the memory. */
    if (take->left_max || !is_full(&session->stats) || why_no_rotation(take))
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
    return !abandons_rotation(task) || !rotation_unfinished(task, session->queue.name) ||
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
    if (!take_baseline(take) || (is_partial(take) && !paging_fill(session)) ||
        !check_selector(take) ||
        !queue_session_read_clock(session, session->task->confirmed_at, &take->cutoff))
        return false;
    if (!known(take->cutoff)) /* the queue showed no message, and is probably empty */
        take->cutoff = session->task->confirmed_at;
    Number all = has_condition(take) ? UNKNOWN : take->before, limit = selection_limit(selection);
    take->matches = (MatchConsumer){.selector = selector_at(take, take->cutoff),
                                    .sink = sink,
                                    .max_count = limit,
                                    .more_may_match = known(selection->count),
                                    .partial = is_partial(take),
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

static bool finish_only(Task *task, void *argument)
{
    FilteredTake *take = argument;
    return (take_baseline(take) && rotation_finish(&take->session, NULL, &take->rotation) &&
            queue_session_refresh(&take->session) && paging_fill(&take->session) &&
            finish_take(take)) ||
           filtered_takes_fail(task, &(FilteredTakes){take, .count = 1});
}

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
                         .command = abandons_rotation(task)
                                        ? "Jolokia write the original settings from the marker file"
                                        : ROTATION_CALLS,
                         .run = finish_only, .argument = take});
    }
    if (!abandons_rotation(task))
        plan_rotation(task, "to finish a rotation that was interrupted");
    const char *verb = abandons_rotation(task) ? "abandon" : "finish";
    plan_effect(task, "Restores the %s of %s, which an interrupted rotation left changed",
                abandons_rotation(task) ? "settings" : "order and the settings",
                selection_queues(task));
    plan_risk(task, TONE_PLAIN, "lost", "No message is removed");
    plan_outage(task, 0, "producers carry on");
    plan_confirmation(task, "%s the rotation of %s", verb, selection_queues(task));
    return true;
}

/* The last step, and the report */

static const char *how_many_left(const FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    const char *name = take->session.queue.name;
    if (take->left == take->left_max)
        return arena_printf(arena, "%s had to be left in %.200s",
                            format_plural(arena, take->left, "matching message"), name);
    if (!known(take->left_max))
        return arena_printf(arena, "matching messages may be left in %.200s (%s)", name,
                            take->why_inexact);
    return arena_printf(arena, "from %s to %s may be left in %.200s (%.300s)",
                        format_count(arena, figure_of(take->left)),
                        format_plural(arena, take->left_max, "matching message"), name,
                        take->why_inexact);
}

/* The broker pages in up to the high-water mark. The limit that is advised has 5% to spare. */
static const char *how_to_reach(const FilteredTake *take)
{
    Task *task = take->session.task;
    const QueueStats *stats = &take->session.stats;
    if (stats->in_flight > 0)
        return arena_printf(
            task->arena,
            "Messages in flight to consumers fill the queue's memory; stop %s, and run this again",
            name_consumers(task, &take->session.queue, true));
    double needed =
        figure_of(stats->depth) * (double)paging_bytes_each(stats) * 105 / browse_high_water(stats);
    const char *why_not = why_no_rotation(take);
    return arena_printf(
        task->arena,
        "The broker has too little memory to page in that far. Run this again once consumers have "
        "taken the messages ahead, or with %s raised to about %s. %s%s",
        needed < figure_of(stats->broker_memory_limit) &&
                stats->memory_limit < stats->broker_memory_limit
            ? "the queue's MemoryLimit"
            : "the broker's MemoryLimit, and any that the queue has,",
        format_bytes(task->arena, needed),
        why_not ? "The queue cannot be rotated: "
                : "Or add " ROTATE ", which re-enqueues the other messages",
        why_not ? why_not : "");
}

/* Returns sentences on the matches that are left and how to reach them, or NULL for none. */
static const char *describe_left(const FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    if (!take->left_max)
        return NULL;
    if (take->not_paged_in && take->left_max != take->withheld)
        return arena_printf(arena, "%s. %s", how_many_left(take), how_to_reach(take));
    if (take->session.stats.consumers > 0)
        return arena_printf(arena,
                            "%s: they are in flight to a consumer, or reserved for one; stop %s, "
                            "and run this again",
                            how_many_left(take),
                            name_consumers(take->session.task, &take->session.queue, true));
    return arena_printf(
        arena, "%s: %s", how_many_left(take),
        "the broker does not deliver them. Possible causes are a prepared transaction, a "
        "time of arrival ahead of the broker's clock, and a wrong queue size");
}

static const char *describe_blocked(const FilteredTake *take)
{
    return arena_printf(take->session.task->arena,
                        "%.200s is at its memory limit, so its producers are blocked; start a "
                        "consumer, or raise its memoryLimit",
                        take->session.queue.name);
}

static bool check_nothing_left(Task *task, void *argument)
{
    const FilteredTakes *takes = argument;
    FOR_EACH (const FilteredTake, take, *takes) {
        const char *left = describe_left(take);
        if (left)
            return TASK_FAIL(task, "%s", left);
        if (take->full && !take->was_full && take->session.stats.consumers == 0)
            return TASK_FAIL(task, "the matches are gone, but %s", describe_blocked(take));
    }
    return true;
}

static Strings taken_ids(Task *task, const FilteredTakes *takes)
{
    Strings ids = {0};
    FOR_EACH (const FilteredTake, take, *takes)
        FOR_EACH (const char *, id, take->matches.taken_ids)
            *ARRAY_PUSH(task->arena, ids) = *id;
    return ids;
}

typedef struct {
    const FilteredTakes *takes;
    const char *why_missing;
} IdCheck;

static bool check_ids(Task *task, void *argument)
{
    const IdCheck *check = argument;
    return selection_check_ids(task, &check->takes->items->filter.selection,
                               taken_ids(task, check->takes), check->why_missing);
}

void filtered_takes_plan_check(Task *task, FilteredTakes *takes, const char *why_missing)
{
    plan_step(
        task,
        (Step){"check", "Check that no match is left", .run = check_nothing_left, .argument = takes,
               .check = "neither a browse nor, deeper in the queue, the journals show a match"});
    if (!takes->items->filter.selection.ids.count)
        return;
    IdCheck *check = ARENA_NEW(task->arena, IdCheck);
    *check = (IdCheck){takes, why_missing ? why_missing : HAS_LEFT_THE_QUEUE};
    plan_step(task,
              (Step){"ids", "Check that every id was found", .run = check_ids, .argument = check});
}

static void report_order(Task *task, const FilteredTake *take)
{
    const Rotation *rotation = &take->rotation;
    if (rotation->unfinished) {
        Request finish = rotation_finish_request(task, take->session.queue.name);
        *report_next(task, finish.action, "Keep consumers stopped, and finish the rotation") =
            finish;
    }
    if (rotation->unfinished)
        report_note(task, TONE_CRITICAL, "order",
                    "the rotation is unfinished, so the oldest messages may be at the back of the "
                    "queue. Keep consumers stopped, and run: amqtop %s",
                    rotation_finish_command(task, take->session.queue.name));
    else if (rotation->moved && !known(rotation->overtook))
        report_note(task, TONE_WARNING, "order",
                    "any messages that arrived since the rotation first began overtook older ones");
    else if (rotation->overtook > 0)
        report_note(task, TONE_WARNING, "order",
                    "up to %s that arrived during the rotation overtook older ones",
                    task_messages(task, rotation->overtook));
    if (rotation->had_consumer)
        report_note(task, TONE_WARNING, "order",
                    "a consumer connected during the rotation, and may have got messages out of "
                    "order");
}

static void report_rotation(Task *task, const FilteredTake *take)
{
    const Rotation *rotation = &take->rotation;
    if (rotation->moved)
        report_note(task, TONE_PLAIN, "rotated", "%s re-enqueued, %s. A copy is in %s",
                    task_messages(task, rotation->moved),
                    rotation->renamed ? arena_printf(task->arena, "%s under a new id",
                                                     task_count(task, rotation->renamed))
                                      : "with their ids",
                    rotation->file);
    report_order(task, take);
    json_put_number(&task->json, "turned", rotation->moved);
    json_put_number(&task->json, "renamed", rotation->renamed);
    json_put_number(&task->json, "overtook", rotation->overtook);
    json_put_text(&task->json, "rotation_copy", rotation->file);
}

static Number if_finished(const FilteredTake *take, Number count)
{
    return take->finished ? count : UNKNOWN;
}

static void report_queue(Task *task, const FilteredTake *take, const char *verb)
{
    const char *name = take->session.queue.name,
               *left = take->finished ? describe_left(take) : NULL;
    json_begin_object(&task->json, NULL);
    mbeans_report_queue(task, name, take->before, take->matches.taken, verb);
    if (left)
        report_note(task, TONE_WARNING, "left", "%s", left);
    if (take->matches.in_doubt)
        report_note(task, TONE_WARNING, "in doubt", "%s more may have been %s",
                    task_count(task, take->matches.in_doubt), verb);
    if (take->matches.consumed)
        report_note(
            task, TONE_WARNING, "consumed",
            "%s in the backup went to a consumer meanwhile, and a restore would repeat them",
            task_messages(task, take->matches.consumed));
    if (take->in_flight > 0 && take->matches.taken)
        report_note(task, TONE_WARNING, "in flight",
                    "consumers had %s in flight, and may still process any of those that were %s",
                    task_messages(task, take->in_flight), verb);
    report_rotation(task, take);
    if (take->full)
        report_note(task, TONE_WARNING, "memory", "%s", describe_blocked(take));
    json_put_number(&task->json, "left", if_finished(take, take->left));
    json_put_number(&task->json, "left_at_most", if_finished(take, take->left_max));
    json_put_number(&task->json, "unseen", if_finished(take, take->not_paged_in));
    json_end_object(&task->json);
}

/* "; 1,197 remain", or "" unless the broker still lists every queue. */
static const char *how_many_remain(Task *task, const FilteredTakes *takes)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    Number remaining = 0;
    FOR_EACH (const FilteredTake, take, *takes) {
        const Destination *row =
            inventory ? inventory_find_queue(inventory, take->session.queue.name) : NULL;
        remaining = number_add(remaining, row ? row->depth : UNKNOWN);
    }
    return known(remaining) ? arena_printf(task->arena, "; %s %s", task_count(task, remaining),
                                           remaining == 1 ? "remains" : "remain")
                            : "";
}

void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb,
                           const char *where)
{
    Number taken = 0, in_doubt = 0, left = 0, left_max = 0;
    json_begin_array(&task->json, "queues");
    FOR_EACH (const FilteredTake, take, *takes) {
        report_queue(task, take, verb);
        taken += take->matches.taken;
        in_doubt += take->matches.in_doubt;
        left = number_add(left, if_finished(take, take->left));
        left_max = number_add(left_max, if_finished(take, take->left_max));
    }
    json_end_array(&task->json);
    json_put_number(&task->json, verb, taken);
    json_put_number(&task->json, "in_doubt", in_doubt);
    json_put_number(&task->json, "left", left);
    json_put_number(&task->json, "left_at_most", left_max);

    const Selection *selection = &takes->items->filter.selection;
    selection_report_ids(task, selection, taken_ids(task, takes));
    bool good = task_succeeded(task);
    if (!request_has(task->request, FINISH_ROTATION))
        report_result(task, good ? TONE_GOOD : TONE_WARNING, "%c%s %s%s from %s%s%s",
                      toupper(*verb), verb + 1, in_doubt ? "at least " : "",
                      task_messages(task, taken), selection_queues(task), where,
                      how_many_remain(task, takes));
    else if (good)
        report_result(task, TONE_GOOD, "The rotation of %s has ended, and no message was %s",
                      selection_queues(task), verb);
}
