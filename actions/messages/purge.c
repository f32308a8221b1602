/* Removes a queue's messages, each only once it is in a synced backup. */
#include <string.h>

#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/backup.h"
#include "actions/messages/purge_outright.h"
#include "actions/messages/reclaim.h"
#include "actions/messages/sift.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/config/quantities.h"
#include "probes/model/names.h"

#define SELECTOR "--selector"
#define OLDER_THAN "--older-than"
#define COUNT "--count"

enum { SELECTOR_MOST = 15000 }; /* bytes; a rotation sends it twice in one request */

typedef struct {
    SiftFilter filter;
    Sifts sifts;
    Backup backup;
    Taker taker;
    Outrights outright; /* in place of the three above */
    Reclaim reclaim;
} Purge;

static bool is_outright(const Task *task)
{
    return request_has(task->request, NO_BACKUP);
}

static bool read_quantity(Task *task, const char *option, const ValueKind *kind, Number *number)
{
    const char *text = request_value(task->request, option);
    *number = UNKNOWN;
    if (!text)
        return true;
    const char *value = kind->check(&(Typed){task->arena, .text = text}, &task->error);
    if (!value)
        return error_wrap(&task->error, "%s %s", option, task->error.text);
    kind->store(task->arena, value, number);
    return *number > 0 ||
           TASK_FAIL(task, "%s must be above 0; to purge every message, leave it out", option);
}

static bool parse(Task *task)
{
    SiftFilter *filter = &((Purge *)task->state)->filter;
    const char *selector = filter->selector = request_value(task->request, SELECTOR);
    if (selector && !selector[strspn(selector, " \t\r\n\f")])
        return TASK_FAIL(task, SELECTOR " is empty; to purge every message, leave it out");
    if (selector && strlen(selector) > SELECTOR_MOST)
        return TASK_FAIL(task, SELECTOR " may have %d bytes at most; purge in parts",
                         SELECTOR_MOST);
    if (!read_quantity(task, OLDER_THAN, &VALUE_DURATION, &filter->older_than) ||
        !read_quantity(task, COUNT, &VALUE_COUNT, &filter->most))
        return false;
    if (!sifts_parse(task))
        return false;
    bool filtered = request_has(task->request, ROTATE) || selector || known(filter->older_than) ||
                    known(filter->most);
    return !filtered || !is_outright(task) ||
           TASK_FAIL(task,
                     NO_BACKUP " uses the broker's own purge, which takes every message; it "
                               "cannot go with " SELECTOR ", " OLDER_THAN ", " COUNT " or " ROTATE);
}

static bool open_backup(Task *task, Purge *purge)
{
    Strings sources = {0};
    FOR_EACH (const Operand, queue, task->request->operands)
        *ARRAY_PUSH(task->arena, sources) = queue_address(task->arena, queue->name);
    return backup_open(&purge->backup,
                       (MessageOrigin){.broker = purge->sifts.items->grip.queue.broker->name,
                                       .source = str_join(task->arena, sources, ", ")});
}

static bool save_and_remove(Task *task, void *argument)
{
    Purge *purge = task->state;
    Sift *sift = argument;
    bool last = sift == &purge->sifts.items[purge->sifts.count - 1];
    if ((purge->backup.writer || open_backup(task, purge)) && sift_run(sift, &purge->taker) &&
        (!last || backup_close(&purge->backup)))
        return true;
    sifts_fail(task, &purge->sifts);
    if (task->changed_nothing)
        backup_discard(&purge->backup);
    return false;
}

static void say_what_goes(Task *task, const SiftFilter *filter)
{
    Buf text = {0};
    if (known(filter->most))
        buf_printf(&text, "the first %s%s", format_plural(task->arena, filter->most, "message"),
                   task->request->operands.count > 1 ? " of each" : "");
    else
        buf_add_text(&text, "every message");
    if (known(filter->older_than))
        buf_printf(&text, " sent over %s ago",
                   format_duration(task->arena, figure_of(filter->older_than)));
    if (filter->selector)
        buf_printf(&text, " where %s", filter->selector);
    plan_note(task, TONE_WARNING, "removes", "%s", buf_finish(&text, task->arena));
    plan_note(task, TONE_PLAIN, "lost",
              "nothing: each is saved first, and what arrives after the confirmation stays");
}

static bool plan_with_backup(Task *task, Purge *purge)
{
    if (!sifts_open(task, purge->filter, &purge->sifts))
        return false;
    Number bytes = 0;
    FOR_EACH (Sift, sift, purge->sifts) {
        if (!sift_plan(sift))
            return false;
        bytes = number_add(bytes, sift->grip.gauge.stored_bytes);
        const char *name = sift->grip.queue.name;
        plan_step(task, (Step){arena_printf(task->arena, "purge %s", name),
                               arena_printf(task->arena, "Save and remove from %s", name),
                               .command = sift_command(sift),
                               .check = "each batch is synced to the backup before it is removed",
                               save_and_remove, sift});
    }
    say_what_goes(task, &purge->filter);
    purge->taker = backup_taker(&purge->backup);
    const char *subject = purge->sifts.count > 1 ? "several" : task->request->operands.items->name;
    return backup_plan(task, subject, bytes, &purge->backup);
}

static void plan_reclaim(Task *task, Purge *purge, const JmxBroker *broker)
{
    const SiftFilter *filter = &purge->filter;
    Emptying emptying = {
        .first = known(filter->most) && !filter->selector ? filter->most : 0,
        .sent_before = known(filter->older_than) ? clock_wall() - filter->older_than : 0,
        .at_most = filter->selector != NULL,
        .transacted = !is_outright(task),
    };
    FOR_EACH (const Operand, queue, task->request->operands) {
        emptying.tenant = queue_address(task->arena, queue->name);
        reclaim_forecast(task, &purge->reclaim, NULL, emptying);
    }
    reclaim_plan(task, &purge->reclaim, broker);
}

static bool plan(Task *task)
{
    Purge *purge = task->state;
    if (request_has(task->request, FINISH_ROTATION))
        return sifts_plan_finish(task, &purge->sifts);
    const JmxBroker *broker = mbeans_open(task, active_broker(&task->now));
    if (!broker || !(is_outright(task) ? outright_plan(task, broker, &purge->outright)
                                       : plan_with_backup(task, purge)))
        return false;
    plan_reclaim(task, purge, broker);
    if (!is_outright(task))
        sifts_plan_check(task, &purge->sifts);
    return true;
}

static void report(Task *task)
{
    Purge *purge = task->state;
    if (is_outright(task))
        outright_report(task, &purge->outright);
    else
        sifts_report(task, &purge->sifts, "removed");
    backup_report(task, &purge->backup);
    reclaim_report(task, &purge->reclaim);
}

/* The broker's own purge needs no client. */

static bool has_plain_names(Task *task)
{
    return is_outright(task) || GUARD_PLAIN_NAME.passes(task);
}

static bool has_transport(Task *task)
{
    return is_outright(task) || GUARD_TRANSPORT.passes(task);
}

static bool may_rotate(Task *task)
{
    return sifts_may_rotate(task, &((Purge *)task->state)->sifts);
}

static bool minds_unfinished(Task *task)
{
    return sifts_mind_unfinished(task, &((Purge *)task->state)->sifts);
}

static const Guard ROTATION = {ROTATION_GUARD, GUARD_PLAN, may_rotate, false};
static const Guard UNFINISHED = {UNFINISHED_GUARD, GUARD_PLAN, minds_unfinished, true};
static const Guard PLAIN_NAME = {"plain-name", GUARD_STATE, has_plain_names, false};
static const Guard TRANSPORT = {"transport", GUARD_ABILITY, has_transport, false};

const Action ACTION_PURGE = {
    .name = "purge",
    .help = "remove a queue's messages, saving them first",
    .example = "purge orders --older-than 7d",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            {SELECTOR, "TEXT", .help = "only those that match this JMS selector"},
            {OLDER_THAN, "AGE", .help = "only those sent longer ago, as in 90m or 7d"},
            {COUNT, "N", .help = "only the first N of them"},
            ROTATION_OPTIONS,
            {NO_BACKUP, NULL, .help = "save nothing: use the broker's own purge"},
            {0},
        },
    .guards =
        (const Guard *const[]){MESSAGE_GUARDS, &GUARD_REAL_NAME, &PLAIN_NAME, &TRANSPORT,
                               &GUARD_NO_BACKUP, &ROTATION, &UNFINISHED, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Purge),
    .parse = parse,
    .plan = plan,
    .report = report,
};
