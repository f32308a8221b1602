/* `retry`: sends dead letters back to their original destination. */
#include <string.h>

#include "actions/common/broker_config.h"
#include "actions/messages/messages.h"
#include "actions/messages/retry_selector.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "actions/messages/transfer.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/dlq_groups.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"

#define CAUSE "--cause"
#define ORIGIN "--origin"
#define TOPICS "--topics"

enum { ORIGINS_SHOWN = 6, MAX_ORIGINS_LISTED = 50, SAMPLE_SIZE = 400 };

typedef struct {
    Transfer transfer; /* must be first */
    Selection selection;
    const char *cause, *origin; /* or NULL */
    bool topics;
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

static bool parse(Task *task)
{
    Retry *retry = task->state;
    if (!filtered_takes_parse(task, &retry->selection) || !receiving_queue_parse(task))
        return false;
    FOR_EACH (const OptionValue, option, task->request->options)
        if (!*option->value && action_option(task->request->action, option->name)->value)
            return TASK_FAIL(task, "%s is empty; to retry every message, leave it out",
                             option->name);
    retry->cause = request_value(task->request, CAUSE);
    retry->topics = request_has(task->request, TOPICS);
    return parse_origin(task, retry);
}

/* If `cause` equals the whole cause of some message, as when it is a group in the console, only
 * that group is selected. Otherwise it selects every cause that contains the text. */
static bool add_cause(FilteredTake *take, const char *cause)
{
    Arena *arena = take->session.task->arena;
    const char *whole =
        selector_and(arena, filtered_take_selector(take), retry_selector_cause(arena, cause, true));
    Number found = 0;
    if (!queue_session_count(&take->session, whole, 1, &found))
        return false;
    take->filter.condition =
        selector_and(arena, take->filter.condition, retry_selector_cause(arena, cause, found));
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
    take->filter.condition = selector;
    return !retry->cause || add_cause(take, retry->cause);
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
    strings_add_once(sample->arena, &sample->origins, origin);
    return --sample->left > 0 && sample->origins.count < MAX_ORIGINS_LISTED;
}

/* maxBrowsePageSize may cut a browse short, so each further browse excludes the known origins. */
static bool find_origins(Retry *retry, FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    Sample sample = {arena, .origins = retry->transfer.origins};
    for (size_t count = SIZE_MAX;
         count != sample.origins.count && sample.origins.count < MAX_ORIGINS_LISTED;) {
        count = sample.origins.count;
        sample.left = SAMPLE_SIZE;
        const char *others =
            count ? selector_complement(arena, selector_in(arena, "JMSDestination", sample.origins))
                  : NULL;
        if (!queue_session_browse(&take->session,
                                  selector_and(arena, filtered_take_selector(take), others),
                                  SAMPLE_SIZE, note_origin, &sample))
            return false;
    }
    retry->transfer.origins = sample.origins;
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
    const JmxBroker *broker = retry->transfer.takes.items->session.queue.broker;
    const char *to = receiving_queue(task);
    Strings shown = {0};
    FOR_EACH (const char *, origin, retry->transfer.origins)
        if (shown.count < ORIGINS_SHOWN)
            *ARRAY_PUSH(task->arena, shown) =
                to ? *origin : describe_target(task, broker->inventory, *origin);
    if (shown.count)
        plan_note(task, TONE_PLAIN, "origins", "%s%s", str_join(task->arena, shown, ", "),
                  retry->origin || retry->selection.ids.count
                      ? ""
                      : ", and any others deeper in the queue");
    if (to)
        receiving_queue_plan(task, broker, to);
    else
        broker_plan_header_changes(task, broker);
}

static bool plan_queue(Task *task, Retry *retry, FilteredTake *take)
{
    const Destination *row = take->session.queue.row;
    if (!build_selector(retry, take) || !filtered_take_plan(take) || !find_origins(retry, take))
        return false;
    if (!row->dlq_flag && !row->dlq_name)
        plan_risk(task, TONE_WARNING, "no DLQ?",
                  "%s may not be a DLQ. A message that was only forwarded to it would go back to "
                  "where it was first sent",
                  row->name);
    return true;
}

/* Continues "3 messages from ActiveMQ.DLQ". */
static const char *where_to(Task *task)
{
    const Retry *retry = task->state;
    const char *to = receiving_queue(task);
    if (to)
        return arena_printf(task->arena, " to %s", to);
    if (!retry->origin)
        return " to where they came from";
    to = queue_in_address(retry->origin);
    return arena_printf(task->arena, " to %s", to ? to : retry->origin);
}

static void plan_scope(Task *task, const Retry *retry)
{
    Buf text = {0};
    buf_add_text(&text, selection_describe(task, &retry->selection, "dead letter"));
    if (retry->origin || !retry->selection.ids.count)
        buf_printf(&text, " from %s",
                   retry->origin   ? retry->origin
                   : retry->topics ? "a queue or a topic"
                                   : "a queue");
    if (retry->cause)
        buf_printf(&text, " with the cause \"%s\"", retry->cause);
    plan_note(task, TONE_WARNING, "retries", "%s", buf_finish(&text, task->arena));
    if (retry->topics && !receiving_queue(task))
        plan_risk(task, TONE_WARNING, "topics",
                  "A topic's messages go to every subscriber again, and are lost if the topic has "
                  "no subscriber");
    plan_risk(task, TONE_PLAIN, "lost",
              "A retry cannot be undone. Each message gets a new id, and loses its recorded cause");
}

static bool plan(Task *task)
{
    Retry *retry = task->state;
    Transfer *transfer = &retry->transfer;
    if (request_has(task->request, FINISH_ROTATION))
        return filtered_takes_plan_finish(task, &transfer->takes);
    if (!filtered_takes_open(task, (TakeFilter){retry->selection, .sends = true}, &transfer->takes))
        return false;
    FOR_EACH (FilteredTake, take, transfer->takes)
        if (!plan_queue(task, retry, take))
            return false;
    filtered_takes_plan_summary(task, &transfer->takes, "Sends", where_to(task));
    plan_targets(task, retry);
    plan_scope(task, retry);
    transfer->retries = true;
    transfer_plan(task, "Send back from",
                  "is gone, has no origin, or came from a topic, which needs " TOPICS);
    return true;
}

static void report(Task *task)
{
    const Retry *retry = task->state;
    filtered_takes_report(task, &retry->transfer.takes, "retried", where_to(task));
    if (retry->cause || retry->origin || selection_has_condition(&retry->selection) ||
        known(retry->selection.count) || request_has(task->request, FINISH_ROTATION))
        return;
    FOR_EACH (const FilteredTake, take, retry->transfer.takes) {
        Number others = number_add(take->before, -take->matches.taken - take->left);
        if (take->finished && !take->not_paged_in && others > 0)
            report_note(task, TONE_WARNING, "not retried",
                        "%s in %s with no single %s to go back to%s", task_messages(task, others),
                        take->session.queue.name, retry->topics ? "queue or topic" : "queue",
                        retry->topics ? "" : "; messages from a topic need " TOPICS);
    }
}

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
            SELECTION_OPTIONS("Retry"),
            {TOPICS, NULL,
             .help = "Also retry messages that came from a topic. Every subscriber receives them "
                     "again"},
            {TO, "QUEUE",
             .help = "Send the messages to this queue (default: their original destination)"},
            ROTATION_OPTIONS,
            {0},
        },
    .guards = (const Guard *const[]){TRANSFER_GUARDS, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Retry),
    .parse = parse,
    .plan = plan,
    .report = report,
};
