/* `retry`: sends dead letters back to their original destination.
 *
 * The broker's own retry operation is not used. It refuses after a failover, resumes a paused
 * origin, and is not atomic. It also keeps the message id, so a message that fails again is dropped
 * as a duplicate. */
#include <string.h>
#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/filtered_take.h"
#include "actions/messages/forward.h"
#include "actions/messages/messages.h"
#include "actions/messages/resend.h"
#include "actions/messages/retry_selector.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/jolokia/dlq_groups.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

#define CAUSE "--cause"
#define ORIGIN "--origin"
#define ID "--id"
#define TOPICS "--topics"
#define TO "--to"
#define COPIES_GUARD "copies"

enum { ORIGINS_SHOWN = 6, MAX_ORIGINS_LISTED = 50, SAMPLE_SIZE = 400, MAX_IDS = 400 };
enum { BATCH_PERCENT = 5 }; /* of a memory limit for the bodies, and as much for overhead */

typedef struct {
    FilteredTakes takes;        /* must be first, for the rotation guards */
    const char *cause, *origin; /* or NULL */
    const char *to;             /* the queue that receives all messages, or NULL */
    Strings ids;
    Strings origins; /* the addresses found so far; the guard checks each one */
    bool topics;
    BatchSink *sink;
} Retry;

static bool parse_origin(Task *task, Retry *retry)
{
    const char *origin = request_value(task->request, ORIGIN);
    if (str_equal(origin, DLQ_NO_ORIGIN))
        return TASK_FAIL(task, "these messages were sent straight to the DLQ, and have no origin "
                               "to go back to; purge them, and restore the backup into a queue");
    if (origin && str_starts(origin, "topic://") && !retry->topics)
        return TASK_FAIL(task, "a topic's dead letters go to every subscriber again; if that is "
                               "wanted, add " TOPICS);
    retry->origin = !origin || strstr(origin, "://") ? origin : queue_address(task->arena, origin);
    return true;
}

static bool parse_to(Task *task, Retry *retry)
{
    const char *to = request_value(task->request, TO);
    if (!to)
        return true;
    retry->to = queue_in_address(to) ? queue_in_address(to) : to;
    if (!*retry->to || strstr(retry->to, "://"))
        return TASK_FAIL(task, TO " needs the name of a queue");
    FOR_EACH (const Operand, dlq, task->request->operands)
        if (str_equal(dlq->name, retry->to))
            return TASK_FAIL(
                task, TO " names the queue that the messages are taken from; name another queue");
    return jms_check_name(retry->to, &task->error);
}

static bool parse(Task *task)
{
    Retry *retry = task->state;
    if (!filtered_takes_parse(task) || !parse_to(task, retry))
        return false;
    FOR_EACH (const OptionValue, option, task->request->options) {
        if (!*option->value && action_option(task->request->action, option->name)->value)
            return TASK_FAIL(task, "%s is empty; to retry every message, leave it out",
                             option->name);
        if (str_equal(option->name, ID) && !strings_contain(retry->ids, option->value))
            *ARRAY_PUSH(task->arena, retry->ids) = option->value;
    }
    if (retry->ids.count > MAX_IDS)
        return TASK_FAIL(task, ID " takes %d ids at most; retry them in parts", MAX_IDS);
    retry->cause = request_value(task->request, CAUSE);
    retry->topics = request_has(task->request, TOPICS);
    return parse_origin(task, retry);
}

/* If `cause` equals the whole cause of some message, as when it is a group in the console, only
 * that group is selected. Otherwise it selects every cause that contains the text. */
static bool add_cause(FilteredTake *take, const char *cause)
{
    Arena *arena = take->session.task->arena;
    const char *others = take->filter.selector;
    Number found = 0;
    if (!queue_session_count(&take->session,
                             selector_and(arena, others, retry_selector_cause(arena, cause, true)),
                             1, &found))
        return false;
    take->filter.selector = selector_and(arena, others, retry_selector_cause(arena, cause, found));
    take->filter.implied = retry_selector_cause_words(arena, cause);
    return true;
}

static bool build_selector(const Retry *retry, FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    const char *selector =
        retry_selector_returnable(arena, take->session.queue.name, retry->topics);
    if (retry->origin)
        selector = selector_and(arena, selector, retry_selector_origin(arena, retry->origin));
    if (retry->ids.count)
        selector = selector_and(arena, selector, selector_in(arena, "JMSMessageID", retry->ids));
    take->filter.selector = selector;
    return !retry->cause || add_cause(take, retry->cause);
}

static bool check_send(Task *task, const char *address)
{
    const Retry *retry = task->state;
    const char *queue = queue_in_address(address);
    DestinationName destination = {queue ? DESTINATION_QUEUE : DESTINATION_TOPIC,
                                   queue ? queue : str_after(address, "topic://")};
    return broker_check_send(task, retry->takes.items->session.queue.broker, destination);
}

/* Shrinks the batches to fit the destination's memory. Messages sent in a transaction count against
 * the queue's memory limit until the commit, and a backlog may already use most of the limit. A
 * batch that filled the rest would wait for its own commit. */
static bool fit_batches_to(Task *task, const char *address)
{
    Retry *retry = task->state;
    const JmxBroker *broker = retry->takes.items->session.queue.broker;
    const char *name = queue_in_address(address);
    const Destination *row = name ? inventory_find_queue(broker->inventory, name) : NULL;
    QueueStats stats = {0};
    if (row &&
        !mbeans_queue_stats(task, &(JmxQueue){row->name, broker, row}, QUEUE_STATS_BASIC, &stats))
        return false;
    if (stats.memory_limit > 0) {
        BatchSink *sink = retry->sink;
        Number free_bytes = stats.memory_limit - MAX(stats.memory_bytes, 0);
        Number share = MIN(stats.memory_limit / 100 * BATCH_PERCENT, free_bytes / 3);
        sink->batch_bytes = MAX(MIN(sink->batch_bytes, share), 1);
        sink->batch_messages = MAX(MIN(sink->batch_messages, share / BROWSE_MESSAGE_OVERHEAD), 1);
    }
    return true;
}

/* The plan could see only the origins of the messages in the broker's memory. So the guard "copies"
 * is also applied to each further origin as it turns up. */
static bool check_origin(Task *task, const char *origin)
{
    Retry *retry = task->state;
    if (strings_contain(retry->origins, origin))
        return true;
    const char *copy = arena_strdup(task->arena, origin);
    if (!strings_contain(task->request->overrides, COPIES_GUARD) && !check_send(task, copy))
        return error_wrap(&task->error,
                          "the remaining messages are still in the DLQ, because %s. To continue "
                          "anyway: --override " COPIES_GUARD,
                          task->error.text);
    *ARRAY_PUSH(task->arena, retry->origins) = copy;
    return fit_batches_to(task, copy);
}

static bool send_back(void *context, Arena *scratch, JmsMessage *message)
{
    Task *task = context;
    const Retry *retry = task->state;
    if (!retry->to &&
        !check_origin(task, jms_destination_text(scratch, message->original_destination)))
        return false;
    resend_prepare(scratch, message,
                   retry->to ? jms_queue(retry->to) : message->original_destination);
    message->original_destination = (JmsDestination){0};
    message->redeliveries = 0;
    message->properties = properties_without(scratch, message->properties, CAUSE_PROPERTY);
    return openwire_send(retry->takes.items->session.client, message,
                         task_timeout(task, CONNECTOR_LIMIT), &task->error);
}

static bool run(Task *task, void *take)
{
    const Retry *retry = task->state;
    if (filtered_take_run(take, retry->sink))
        return true;
    if (task->error.kind == ERROR_TIMEOUT)
        (void)error_wrap(&task->error,
                         "%s. An origin may be at its memory limit, or the store may be full; the "
                         "remaining messages are still in the DLQ",
                         task->error.text);
    return filtered_takes_fail(task, &retry->takes);
}

static bool find_every_id(Task *task, void *unused)
{
    (void)unused;
    const Retry *retry = task->state;
    Number missing = (Number)retry->ids.count;
    FOR_EACH (const FilteredTake, take, retry->takes)
        missing -= take->matches.taken;
    return missing <= 0 ||
           TASK_FAIL(task,
                     "%s of the ids given could not be retried. Each such message is gone, has no "
                     "origin, or came from a topic, which needs " TOPICS,
                     task_count(task, missing));
}

typedef struct {
    Arena *arena;
    Strings origins;
    Number left;
} Sample;

static bool note_origin(void *context, JmsMessage *message)
{
    Sample *sample = context;
    const char *origin = jms_destination_text(sample->arena, message->original_destination);
    if (origin && !strings_contain(sample->origins, origin))
        *ARRAY_PUSH(sample->arena, sample->origins) = origin;
    return --sample->left > 0 && sample->origins.count < MAX_ORIGINS_LISTED;
}

/* maxBrowsePageSize may cut a browse short, so each further browse excludes the known origins. */
static bool find_origins(Retry *retry, FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    Sample sample = {arena, .origins = retry->origins};
    for (size_t count = SIZE_MAX;
         count != sample.origins.count && sample.origins.count < MAX_ORIGINS_LISTED;) {
        count = sample.origins.count;
        sample.left = SAMPLE_SIZE;
        const char *others =
            count ? selector_complement(arena, selector_in(arena, "JMSDestination", sample.origins))
                  : NULL;
        if (!queue_session_browse(&take->session,
                                  selector_and(arena, take->filter.selector, others), SAMPLE_SIZE,
                                  note_origin, &sample))
            return false;
    }
    retry->origins = sample.origins;
    return true;
}

static const char *describe_target(Task *task, const Inventory *inventory, const char *address)
{
    const char *name = queue_in_address(address);
    const Destination *queue = name ? inventory_find_queue(inventory, name) : NULL;
    return queue && queue->paused == YES
               ? arena_printf(task->arena, "%s (which stays paused)", address)
               : address;
}

static void plan_targets(Task *task, const Retry *retry)
{
    const JmxBroker *broker = retry->takes.items->session.queue.broker;
    Strings shown = {0};
    FOR_EACH (const char *, origin, retry->origins)
        if (shown.count < ORIGINS_SHOWN)
            *ARRAY_PUSH(task->arena, shown) =
                retry->to ? *origin : describe_target(task, broker->inventory, *origin);
    if (shown.count)
        plan_note(task, TONE_PLAIN, "origins", "%s, and any others deeper in the queue",
                  str_join(task->arena, shown, ", "));
    if (retry->to)
        plan_note(task, TONE_WARNING, "to", "%s, whatever their origin%s",
                  describe_target(task, broker->inventory, queue_address(task->arena, retry->to)),
                  inventory_find_queue(broker->inventory, retry->to)
                      ? ""
                      : "; the broker has no such queue yet, and creates it");
    broker_plan_header_changes(task, broker);
}

static bool plan_queue(Task *task, Retry *retry, FilteredTake *take)
{
    const Destination *row = take->session.queue.row;
    if (!build_selector(retry, take) || !filtered_take_plan(take) || !find_origins(retry, take))
        return false;
    if (!row->dlq_flag && !row->dlq_name)
        plan_note(task, TONE_WARNING, "no DLQ?",
                  "neither the queue's name nor its DLQ attribute marks it as a DLQ. A message "
                  "that was only forwarded to it would go back to where it was first sent");
    const char *command = arena_printf(
        task->arena, "%s\nOpenWire send each to %s, in the transaction that removes it",
        filtered_take_command(take), retry->to ? retry->to : "its origin");
    plan_step(task, (Step){arena_printf(task->arena, "retry %s", row->name),
                           arena_printf(task->arena, "Send back from %s", row->name),
                           .command = command, .run = run, .argument = take});
    return true;
}

static void plan_scope(Task *task, const Retry *retry)
{
    Buf text = {0};
    buf_add_text(&text, retry->ids.count
                            ? format_plural(task->arena, (Number)retry->ids.count, "named message")
                            : "every dead letter");
    buf_printf(&text, " from %s",
               retry->origin   ? retry->origin
               : retry->topics ? "a queue or a topic"
                               : "a queue");
    if (retry->cause)
        buf_printf(&text, " with the cause \"%s\"", retry->cause);
    plan_note(task, TONE_WARNING, "retries", "%s", buf_finish(&text, task->arena));
    if (retry->topics && !retry->to)
        plan_note(task, TONE_WARNING, "topics",
                  "a topic's messages go to every subscriber again, and are lost if the topic has "
                  "no subscriber");
    plan_note(task, TONE_PLAIN, "lost",
              "only the message id, which moves to " ORIGINAL_ID_PROPERTY
              ", and the recorded cause");
}

static bool plan(Task *task)
{
    Retry *retry = task->state;
    if (request_has(task->request, FINISH_ROTATION))
        return filtered_takes_plan_finish(task, &retry->takes);
    TakeFilter filter = {NULL, UNKNOWN, retry->ids.count ? (Number)retry->ids.count : UNKNOWN,
                         .max_is_total = true, .sends = true};
    if (!filtered_takes_open(task, filter, &retry->takes))
        return false;
    FOR_EACH (FilteredTake, take, retry->takes)
        if (!plan_queue(task, retry, take))
            return false;
    plan_targets(task, retry);
    plan_scope(task, retry);
    retry->sink = forward_sink(task, (ForwardOps){task, .send = send_back});
    if (retry->to && !fit_batches_to(task, queue_address(task->arena, retry->to)))
        return false;
    FOR_EACH (const char *, origin, retry->origins)
        if (!retry->to && !fit_batches_to(task, *origin))
            return false;
    filtered_takes_plan_check(task, &retry->takes);
    if (retry->ids.count)
        plan_step(task, (Step){"ids", "Check that every id was found", .run = find_every_id});
    return true;
}

static void report(Task *task)
{
    const Retry *retry = task->state;
    filtered_takes_report(task, &retry->takes, "retried");
    if (retry->cause || retry->origin || retry->ids.count ||
        request_has(task->request, FINISH_ROTATION))
        return;
    FOR_EACH (const FilteredTake, take, retry->takes) {
        Number others = number_add(take->before, -take->matches.taken - take->left);
        if (take->finished && !take->not_paged_in && others > 0)
            report_note(task, TONE_WARNING, "not retried",
                        "%s in %s with no single %s to go back to%s", task_messages(task, others),
                        take->session.queue.name, retry->topics ? "queue or topic" : "queue",
                        retry->topics ? "" : "; messages from a topic need " TOPICS);
    }
}

static bool is_not_paused(Task *task)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Destination *queue = mbeans_find_queue(task, inventory, operand->name);
        if (!queue)
            return false;
        if (queue->paused == YES)
            return TASK_FAIL(task,
                             "%.200s is paused, so it delivers no messages, and amqtop never "
                             "resumes a queue; resume it first",
                             queue->name);
    }
    return true;
}

static bool makes_no_copies(Task *task)
{
    const Retry *retry = task->state;
    if (retry->to)
        return check_send(task, queue_address(task->arena, retry->to));
    FOR_EACH (const char *, origin, retry->origins)
        if (!check_send(task, *origin))
            return error_wrap(&task->error, "%s%s", task->error.text,
                              retry->origins.count > 1 ? ". " ORIGIN " takes one origin at a time"
                                                       : "");
    return true;
}

static const Guard COPIES = {COPIES_GUARD, GUARD_PLAN, makes_no_copies, true};
static const Guard NOT_PAUSED = {"paused", GUARD_STATE, is_not_paused, false};

const Action ACTION_RETRY = {
    .name = "retry",
    .help = "Send dead letters back to their original queue",
    .example = "retry ActiveMQ.DLQ --origin orders",
    .operand = OPERAND_DLQ,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            {CAUSE, "TEXT",
             .help = "Retry only the messages whose failure cause contains this text"},
            {ORIGIN, "QUEUE",
             .help = "Retry only the messages that came from this queue, or from topic://NAME"},
            {ID, "ID", .help = "Retry only the message with this id; may be repeated",
             .repeats = true},
            {TOPICS, NULL,
             .help = "Also retry messages that came from a topic. Every subscriber receives them "
                     "again"},
            {TO, "QUEUE",
             .help = "Send the messages to this queue (default: their original destination)"},
            ROTATION_OPTIONS,
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_REAL_NAME, &GUARD_PLAIN_NAME,
                                     &NOT_PAUSED, &GUARD_TRANSPORT, &COPIES, &GUARD_ROTATION,
                                     &GUARD_UNFINISHED_ROTATION, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Retry),
    .parse = parse,
    .plan = plan,
    .report = report,
};
