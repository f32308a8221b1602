#include "actions/restore.h"

#include <inttypes.h>

#include "actions/guards.h"
#include "actions/mbeans.h"
#include "actions/queue_guards.h"
#include "actions/transport.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/openwire/properties.h"

enum { TARGETS_SHOWN = 8, COUNTING_LIMIT = 3 * SECOND, COUNTING_POLL = 200 };

static const ActionOption OPTIONS[] = {
    {"--to", "QUEUE", .help = "send all the messages to this queue"},
    {"--expired", "skip|revive", "leave expired ones out, or send them with no expiry",
     .answers = true},
    {"--again", NULL, .help = "send a file that has been restored there before"},
    {"--publish", NULL, "send a topic's messages to all its subscribers", .answers = true},
    {0},
};

static const char *messages(Task *task, Number count)
{
    return format_plural(task->arena, count, "message");
}

static bool parse(Task *task)
{
    Restoration *restore = task->state;
    const char *to = request_value(task->request, "--to");
    const char *expired = request_value(task->request, "--expired");
    restore->task = task;
    restore->to = to && str_starts(to, "queue://") ? str_after(to, "queue://") : to;
    if (to && (!*restore->to || str_starts(to, "topic://")))
        return TASK_FAIL(task, "--to needs the name of a queue");
    return !expired || str_equal(expired, "skip") || str_equal(expired, "revive") ||
           TASK_FAIL(task, "--expired takes skip or revive, not \"%.40s\"", expired);
}

static ResendChoice choose(void *context, Arena *scratch, JmsMessage *message, Number number)
{
    Restoration *restore = context;
    if (!restore_wants(restore, message, number))
        return RESEND_OMIT;
    if (jms_has_expired(message, clock_wall())) {
        if (!restore->revives)
            return RESEND_HOLD;
        message->properties = properties_with_long(scratch, message->properties,
                                                   "amqtopOriginalExpiration", message->expiration);
        message->expiration = 0;
    }
    RestoreTarget *target = restore_target_of(restore, message);
    message->destination = target->destination;
    target->sent++;
    return RESEND_SEND;
}

static bool refuse_repeat(Restoration *restore)
{
    Task *task = restore->task;
    bool left_some = restore->progress.held > 0;
    return TASK_FAIL(task,
                     "this file was restored there on %s; --again sends all of it once more%s",
                     format_date(task->arena, restore->progress.at),
                     left_some ? ", and --expired revive what was left out as expired" : "");
}

/* The expired messages that a finished run left out are a sending of their own. */
static bool recall_leftovers(Restoration *restore)
{
    Resending *resending = &restore->resending;
    restore->first = restore->progress;
    resending->name = arena_printf(restore->task->arena, "%s,expired,%" PRId64, resending->name,
                                   restore->first.round);
    resending->round = 0;
    return resend_recall(restore->task, resending, &restore->progress) &&
           (!restore->progress.finished || refuse_repeat(restore));
}

static bool recall(Restoration *restore)
{
    Task *task = restore->task;
    Resending *resending = &restore->resending;
    *resending = (Resending){&restore->file, sight_active(&task->planned),
                             restore->to ? restore->to : "", .choose = choose, .context = restore};
    if (!resend_recall(task, resending, &restore->progress))
        return false;
    resending->round = restore->progress.round;
    if (!restore->progress.finished)
        return true;
    if (request_has(task->request, "--again")) {
        restore->progress = (ResendProgress){.round = ++resending->round};
        return true;
    }
    bool revives = str_equal(request_value(task->request, "--expired"), "revive");
    return revives && restore->progress.held ? recall_leftovers(restore) : refuse_repeat(restore);
}

static bool check_targets(Restoration *restore)
{
    Task *task = restore->task;
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        if (target->destination.kind > JMS_TOPIC)
            return TASK_FAIL(task, "%s was temporary; restore --to QUEUE",
                             jms_destination_text(task->arena, target->destination));
        if (!jms_check_name(target->destination.name, &task->error))
            return TASK_FAIL(task, "%s; restore --to another queue", task->error.text);
    }
    return true;
}

static const Destination *row_of(const Restoration *restore, const Sight *sight,
                                 const RestoreTarget *target)
{
    size_t broker = restore->resending.broker;
    DestinationKind kind =
        target->destination.kind == JMS_QUEUE ? DESTINATION_QUEUE : DESTINATION_TOPIC;
    const DestinationRow *row =
        mbeans_lists(sight, broker)
            ? catalog_destination(sight->snapshot->catalog, broker, kind, target->destination.name)
            : NULL;
    return row ? row->destination : NULL;
}

static void say_targets(Restoration *restore)
{
    Task *task = restore->task;
    for (size_t i = 0; i < restore->targets.count && i < TARGETS_SHOWN; i++) {
        const RestoreTarget *target = &restore->targets.items[i];
        const Destination *row = row_of(restore, &task->planned, target);
        const char *state = !row ? ", which is not listed: it will be created" : "";
        if (row && known(row->depth))
            state = arena_printf(task->arena, ", behind the %s there",
                                 format_count(task->arena, figure_of(row->depth)));
        plan_say(task, TONE_PLAIN, i ? "" : "target", "%s to %s on %s%s",
                 messages(task, target->planned),
                 jms_destination_text(task->arena, target->destination),
                 task->pair->brokers[restore->resending.broker].name, state);
    }
    if (restore->targets.count > TARGETS_SHOWN)
        plan_say(task, TONE_PLAIN, "", "and %zu more destinations: %s in all",
                 restore->targets.count - TARGETS_SHOWN, messages(task, restore->planned));
    if (!restore->targets.count)
        plan_say(task, TONE_PLAIN, "target", "there is no message to send");
}

static const char *or_unknown(const char *text)
{
    return text ? text : "?";
}

static void say_file(Restoration *restore)
{
    Task *task = restore->task;
    const MessageFile *file = &restore->file;
    const MessageOrigin *origin = &file->origin;
    plan_say(task, TONE_PLAIN, "file", "%s: %s, by %s of %s on %s", file->path,
             messages(task, file->count), or_unknown(origin->made_by), or_unknown(origin->source),
             format_date(task->arena, file->made_at));
    if (origin->pair && !str_equal(origin->pair, task->pair->name))
        plan_say(task, TONE_WARNING, "", "It is from the pair %s, not %s", origin->pair,
                 task->pair->name);
    if (!origin->removes && (!file->finished || file->shortfall))
        plan_say(task, TONE_WARNING, "", "It is incomplete: %s",
                 file->shortfall ? file->shortfall : "its writer was interrupted");
    if (!origin->removes && !restore->to)
        plan_say(task, TONE_WARNING, "",
                 "It is a copy: what is still in the queue will be there twice");
    if (restore->stayed)
        plan_say(task, TONE_PLAIN, "", "Left out, as they were never removed: %s",
                 messages(task, restore->stayed));
    if (restore->progress.at)
        plan_say(task, TONE_PLAIN, "resumes", "after the %s that an earlier run sent",
                 messages(task, restore->progress.sent));
    if (restore->first.finished && restore->planned + restore->progress.sent > restore->first.held)
        plan_say(task, TONE_WARNING, "twice", "%s, which expired while the file was being restored",
                 messages(task, restore->planned + restore->progress.sent - restore->first.held));
    plan_say(task, TONE_PLAIN, "lost", "nothing. Messages get new ids; %s keeps the old",
             ORIGINAL_ID_PROPERTY);
}

static bool ask_about_expired(Restoration *restore)
{
    Task *task = restore->task;
    const char *choices[] = {"skip", "revive"}, *answer = request_value(task->request, "--expired");
    if (restore->expired) {
        const char *question = arena_printf(
            task->arena, "Since expired: %s. Skip them, or revive them with no expiry?",
            messages(task, restore->expired));
        answer = task_choose(task, "--expired", question, (Strings){choices, 2}, "skip");
        if (!answer)
            return false;
    }
    restore->revives = str_equal(answer, "revive");
    if (restore->expired)
        plan_say(task, TONE_WARNING, "expired", "%s of them, which %s",
                 format_count(task->arena, figure_of(restore->expired)),
                 restore->revives ? "will be sent with no expiry"
                                  : "will stay in the file; --expired revive sends them");
    return true;
}

static bool send_messages(Task *task, void *argument)
{
    Restoration *restore = argument;
    const Inventory *lists = mbeans_lists(&task->now, restore->resending.broker);
    Number if_unlisted = lists && lists->has_destinations && !lists->caveat ? 0 : UNKNOWN;
    FOR_EACH (RestoreTarget, target, restore->targets) {
        const Destination *row = row_of(restore, &task->now, target);
        target->depth = row ? row->depth : if_unlisted;
        target->enqueued = row ? row->enqueued : if_unlisted;
    }
    return resend_file(task, &restore->resending, &restore->progress, &restore->sent) ||
           FAIL(&task->error, task->error.kind, "stopped after %s; run it again to carry on: %s",
                messages(task, restore->progress.sent), task->error.text);
}

/* By the broker's count, which other producers add to. UNKNOWN if that cannot be told. */
static Number arrivals_at(const Restoration *restore, const RestoreTarget *target)
{
    const Task *task = restore->task;
    const Inventory *then = mbeans_lists(&task->planned, restore->resending.broker);
    const Inventory *now = mbeans_lists(&task->now, restore->resending.broker);
    const Destination *row = row_of(restore, &task->now, target);
    bool comparable = row && then && str_equal(then->broker_id, now->broker_id) &&
                      known(row->enqueued) && known(target->enqueued);
    return comparable ? row->enqueued - target->enqueued : UNKNOWN;
}

static const RestoreTarget *find_short_target(const Restoration *restore)
{
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        Number arrivals = arrivals_at(restore, target);
        if (known(arrivals) && arrivals < target->sent)
            return target;
    }
    return NULL;
}

/* The broker that took the messages has been restarted, or no longer answers. */
static bool broker_is_lost(const Restoration *restore)
{
    const Inventory *then = mbeans_lists(&restore->task->planned, restore->resending.broker);
    const Inventory *now = mbeans_lists(&restore->task->now, restore->resending.broker);
    return then && !(now && str_equal(then->broker_id, now->broker_id));
}

static bool read_back(Task *task, void *argument)
{
    Restoration *restore = argument;
    Deadline patience = task_deadline(task, COUNTING_LIMIT);
    const RestoreTarget *target = NULL;
    do {
        if (!task_look(task, LOOK_LISTS))
            return false;
        target = find_short_target(restore);
    } while (target && deadline_left(patience) &&
             wait_for(-1, 0, task_deadline(task, COUNTING_POLL)) == WAIT_TIMEOUT);
    if (restore->sent && broker_is_lost(restore))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s, then stopped or could not be read; check the "
                    "depths, as only persistent messages outlast a restart",
                    messages(task, restore->sent));
    return !target ||
           TASK_FAIL(task,
                     "%s counts only %s of the %s that the broker took; look for the rest among "
                     "dead letters and where it forwards",
                     jms_destination_text(task->arena, target->destination),
                     format_count(task->arena, figure_of(arrivals_at(restore, target))),
                     messages(task, target->sent));
}

static void plan_sending(Restoration *restore)
{
    Task *task = restore->task;
    Number count = restore->planned - (restore->revives ? 0 : restore->expired);
    if (restore->doubts.count)
        plan_step(task, restore_doubt_step(restore));
    plan_step(task,
              (Step){"send", arena_printf(task->arena, "Send %s, in order", messages(task, count)),
                     .command = resend_command(task, &restore->resending),
                     .check = "The broker commits each transaction", .run = send_messages,
                     .argument = restore});
    plan_step(task,
              (Step){"verify", "Read back", .command = "Jolokia: read EnqueueCount and QueueSize",
                     .check = "Each destination that keeps a count has counted what it was sent",
                     .run = read_back, .argument = restore});
}

static bool plan(Task *task)
{
    Restoration *restore = task->state;
    if ((restore->to && !jms_check_name(restore->to, &task->error)) ||
        !restore_check_file(restore, task->request->operands.items->name) || !recall(restore) ||
        !restore_survey(restore) || !check_targets(restore))
        return false;
    say_targets(restore);
    say_file(restore);
    if (!ask_about_expired(restore) || !restore_plan_topics(restore))
        return false;
    if (restore->file.count)
        plan_sending(restore);
    return true;
}

static void report_target(Restoration *restore, const RestoreTarget *target)
{
    Task *task = restore->task;
    const char *name = jms_destination_text(task->arena, target->destination);
    const Destination *row = row_of(restore, &task->now, target);
    if (target->sent && restore->progress.finished && !known(arrivals_at(restore, target)))
        report_say(task, TONE_UNKNOWN, "committed",
                   "%s: the broker confirmed each commit; it gave no count to compare", name);
    else if (row && known(row->depth) && target < restore->targets.items + TARGETS_SHOWN)
        report_say(task, TONE_PLAIN, "depth", "%s: %s before, %s now", name,
                   format_count(task->arena, figure_of(target->depth)),
                   format_count(task->arena, figure_of(row->depth)));
}

static void report(Task *task)
{
    Restoration *restore = task->state;
    const ResendProgress *progress = &restore->progress;
    Number earlier = progress->sent - restore->sent;
    report_say(task, progress->finished || !restore->file.count ? TONE_GOOD : TONE_WARNING,
               "restored", "%s%s", messages(task, restore->sent),
               earlier ? arena_printf(task->arena, ", and %s by earlier runs",
                                      format_count(task->arena, figure_of(earlier)))
                       : "");
    FOR_EACH (const RestoreTarget, target, restore->targets)
        report_target(restore, target);
    if (progress->held)
        report_say(task, TONE_WARNING, "expired",
                   "%s left in the file; run it again with --expired revive to send them",
                   messages(task, progress->held));
    json_put_text(&task->json, "file", restore->file.path);
    json_put_number(&task->json, "restored", restore->sent);
    json_put_number(&task->json, "restored_before", earlier);
    json_put_number(&task->json, "expired", progress->held);
    json_put_number(&task->json, "never_removed", restore->stayed);
}

/* As when a colleague has restored the file meanwhile. */
static bool have_not_grown(Task *task)
{
    const Restoration *restore = task->state;
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        const Destination *then = row_of(restore, &task->planned, target);
        const Destination *now = row_of(restore, &task->now, target);
        if (now && !queue_has_not_grown(task, now->name, then ? then->depth : 0, now->depth))
            return false;
    }
    return true;
}

static const Guard GUARD_TARGETS_NOT_GROWN = {"grown", GUARD_PLAN, have_not_grown, false};
static bool file_is_unchanged(Task *task)
{
    return !task->confirmed_at || restore_check_again(task->state);
}

static const Guard GUARD_SAME_FILE = {"same-file", GUARD_PLAN, file_is_unchanged, false};

static const Guard *const GUARDS[] = {MESSAGE_GUARDS, &GUARD_TRANSPORT, &GUARD_TARGETS_NOT_GROWN,
                                      &GUARD_SAME_FILE, NULL};

const Action ACTION_RESTORE = {
    .name = "restore",
    .help = "put an export or a backup back, or into another queue",
    .example = "restore orders.jsonl --to orders.replay",
    .operand = OPERAND_FILE,
    .options = OPTIONS,
    .guards = GUARDS,
    .state_size = sizeof(Restoration),
    .parse = parse,
    .plan = plan,
    .report = report,
};
