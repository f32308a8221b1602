/* `restore`: sends the messages of an export or a backup, and verifies that they have arrived. */
#include <inttypes.h>
#include <string.h>

#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/messages.h"
#include "actions/messages/receiving_queue.h"
#include "actions/messages/restore_state.h"
#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

/* The steps and the report */

static bool send_messages(Task *task, void *argument)
{
    Restore *restore = argument;
    return resend_file(task, &restore->resend, &restore->progress, &restore->sent) ||
           error_wrap(&task->error, "stopped after %s; run the same command again to resume: %s",
                      task_messages(task, restore->progress.sent), task->error.text);
}

static void plan_sending(Restore *restore)
{
    Task *task = restore->task;
    Number count = restore->planned - (restore->revives ? 0 : restore->expired);
    if (restore->in_doubt.count)
        plan_step(task, restore_in_doubt_step(restore));
    plan_step(task,
              (Step){"send",
                     arena_printf(task->arena, "Send %s, in order", task_messages(task, count)),
                     .command = resend_command(task, &restore->resend),
                     .check = "the broker commits each transaction", .run = send_messages,
                     .argument = restore});
    send_check_plan(&restore->check);
}

/* If this is not saved, `remove-backups` only takes more care of the file than it need. */
static void save_as_verified(Restore *restore)
{
    const char *path = resend_progress_path(restore->task, &restore->resend);
    restore->progress.unverified = false;
    if (path)
        resend_progress_save(path, &restore->progress, &(Error){0});
}

static const char *targets_text(const Restore *restore)
{
    Arena *arena = restore->task->arena;
    size_t count = restore->check.targets.count;
    return count == 1 ? jms_destination_text(arena, restore->check.targets.items->destination)
                      : format_plural(arena, (Number)count, "destination");
}

static void report(Task *task)
{
    Restore *restore = task->state;
    const ResendProgress *progress = &restore->progress;
    Number earlier = progress->sent - restore->sent;
    bool verified = progress->finished || !restore->file.count;
    FOR_EACH (const SendTarget, target, restore->check.targets)
        verified = verified && (!target->evidence.sent || target->verdict.arrived == YES);
    if (task_succeeded(task) && verified && !earlier && progress->unverified)
        save_as_verified(restore);
    if (task_succeeded(task))
        report_result(task, verified ? TONE_GOOD : TONE_WARNING, "Sent %s to %s",
                      task_messages(task, restore->sent), targets_text(restore));
    if (task_succeeded(task) && progress->deferred) {
        Request *revive = report_next(task, task->request->action,
                                      "If the expired messages are still wanted, send them too");
        request_add_operand(task->arena, revive, task->request->operands.items[0]);
        FOR_EACH (const OptionValue, option, task->request->options)
            if (!str_equal(option->name, "--expired") && !str_equal(option->name, "--again"))
                request_add_option(task->arena, revive, option->name, option->value);
        request_add_option(task->arena, revive, "--expired", "revive");
        revive->overrides = task->request->overrides;
    }
    report_note(
        task, verified ? TONE_GOOD : TONE_WARNING, verified ? "restored" : "sent", "%s%s",
        task_messages(task, restore->sent),
        earlier ? arena_printf(task->arena, ", and %s by earlier runs", task_count(task, earlier))
                : "");
    send_check_report(&restore->check);
    if (earlier)
        report_note(task, TONE_UNKNOWN, "earlier",
                    "the broker committed the %s of earlier runs; this run has not verified them",
                    task_messages(task, earlier));
    if (progress->deferred)
        report_note(task, TONE_WARNING, "expired",
                    "%s left in the file; run it again with --expired revive to send them",
                    task_messages(task, progress->deferred));
    json_put_text(&task->json, "file", restore->file.path);
    json_put_number(&task->json, "restored", restore->sent);
    json_put_number(&task->json, "restored_before", earlier);
    json_put_number(&task->json, "expired", progress->deferred);
    json_put_number(&task->json, "never_removed", restore->stayed);
}

/* Topics. A message cannot be sent to one subscription: every subscriber receives it. */

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Sets `*own` to the file's subscription on the broker, or to NULL. Fails if the name now has
 * another topic or selector, because subscribing would then delete that subscription's messages. */
static bool find_subscription(Restore *restore, const Subscription **own)
{
    Task *task = restore->task;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Inventory *inventory = mbeans_inventory(&task->now, restore->resend.broker);
    if (!inventory || !inventory->has_subscriptions)
        return TASK_FAIL(task, "the broker's subscriptions could not be read; see amqtop doctor");
    *own = subscription_find(inventory, saved->client_id, saved->name);
    return !*own ||
           (str_equal((*own)->topic, saved->topic) &&
            str_equal(or_empty((*own)->selector), or_empty(saved->selector))) ||
           TASK_FAIL(task,
                     "%s:%s now exists with another topic or selector; restore with --to QUEUE and "
                     "without --subscribe",
                     saved->client_id, saved->name);
}

/* Jolokia needs no connection with the subscriber's client id, but cannot set noLocal. */
static bool subscribe_through_jolokia(Restore *restore)
{
    Task *task = restore->task;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const char *arguments[] = {saved->client_id, saved->name, saved->topic,
                               *or_empty(saved->selector) ? saved->selector : NULL};
    JmxChange change = {restore->broker->stats->mbean, CREATE_DURABLE_SUBSCRIBER,
                        .arguments = {arguments, .count = COUNT_OF(arguments)}};
    task->error = (Error){0};
    return (saved->no_local
                ? TASK_FAIL(task, "Jolokia cannot set noLocal")
                : mbeans_change(task, restore->broker, &change, true, MBEAN_LIMIT, NULL)) ||
           error_wrap(&task->error,
                      "the client %.200s is connected, and %s. Stop that client and run this "
                      "again, or restore --to QUEUE without --subscribe",
                      saved->client_id, task->error.text);
}

/* Subscribes over OpenWire unless the client id is in use. A broker refuses a second connection
 * with the same client id, or with allowLinkStealing closes the first. */
static bool create_subscription(Restore *restore)
{
    Task *task = restore->task;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Inventory *inventory = mbeans_inventory(&task->now, restore->resend.broker);
    FOR_EACH (const Subscription, other, inventory->subscriptions)
        if (other->online == YES && str_equal(other->client_id, saved->client_id))
            return subscribe_through_jolokia(restore);
    OpenWire *client = connector_open_as(task, restore->resend.broker, saved->client_id);
    if (!client)
        return strstr(task->error.text, "already connected") && subscribe_through_jolokia(restore);
    if (!openwire_subscribe(client, saved, task_timeout(task, CONNECTOR_LIMIT), &task->error))
        return false;
    openwire_close(client);
    return true;
}

static bool subscribe(Task *task, void *argument)
{
    Restore *restore = argument;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Subscription *own = NULL;
    if (!find_subscription(restore, &own))
        return false;
    if (own)
        return true;
    return create_subscription(restore) && task_refresh(task, REFRESH_LISTS) &&
           find_subscription(restore, &own) &&
           (own || TASK_FAIL(task, "the broker does not list %s:%s, so no message was sent",
                             saved->client_id, saved->name));
}

static Step subscribe_step(Restore *restore)
{
    Arena *arena = restore->task->arena;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    return (Step){
        .id = "subscribe",
        .title =
            arena_printf(arena, "Create the subscription %s:%s", saved->client_id, saved->name),
        .command =
            arena_printf(arena,
                         "OpenWire: subscribe durably to topic://%s%s%s\n"
                         "or, if that client is connected, Jolokia exec createDurableSubscriber",
                         saved->topic, saved->selector ? " with " : "", or_empty(saved->selector)),
        .check = "the broker lists the subscription",
        .run = subscribe,
        .argument = restore,
    };
}

/* Adds every receiver of the target's topic to `others`, except the file's own subscription. */
static void find_other_receivers(Restore *restore, const SendTarget *target, Strings *others)
{
    Task *task = restore->task;
    Arena *arena = task->arena;
    const JmsSubscription *own = &restore->file.origin.subscription;
    const char *topic = target->destination.name;
    const Inventory *inventory = mbeans_inventory(&task->now, restore->resend.broker);
    if (!inventory || !inventory->has_subscriptions || !inventory->has_destinations ||
        inventory->caveat)
        *ARRAY_PUSH(arena, *others) = "any subscriber that the broker does not list";
    Number durables = 0;
    for (size_t i = 0; inventory && i < inventory->subscriptions.count; i++) {
        const Subscription *subscription = &inventory->subscriptions.items[i];
        if (subscription->topic && !mkahadb_matches(subscription->topic, topic))
            continue;
        durables++;
        if (!str_equal(subscription->client_id, own->client_id) ||
            !str_equal(subscription->name, own->name))
            *ARRAY_PUSH(arena, *others) = arena_printf(
                arena, "the durable subscription %s%s%s",
                subscription_key(arena, subscription->client_id, subscription->name),
                subscription->selector ? " where " : "", or_empty(subscription->selector));
    }
    /* A topic's ConsumerCount includes its durable subscriptions, even those that are offline. */
    const DestinationRow *row = send_check_row(&restore->check, &task->now, target);
    if (row && row->destination->consumers > durables)
        *ARRAY_PUSH(arena, *others) =
            format_plural(arena, row->destination->consumers - durables, "non-durable subscriber");
    SendEffects effects =
        broker_send_effects(task, restore->broker, (DestinationName){DESTINATION_TOPIC, topic});
    FOR_EACH (const char *, copy, effects.copies)
        *ARRAY_PUSH(arena, *others) = *copy;
    if (effects.unknown)
        *ARRAY_PUSH(arena, *others) =
            arena_printf(arena, "perhaps others, because %s", effects.unknown);
}

static bool confirm_publishing(Restore *restore)
{
    Task *task = restore->task;
    const char *shared = NULL;
    FOR_EACH (const SendTarget, target, restore->check.targets) {
        const char *topic = target->destination.name;
        Strings others = {0};
        if (target->destination.kind != JMS_TOPIC)
            continue;
        find_other_receivers(restore, target, &others);
        if (others.count)
            plan_note(task, TONE_CRITICAL, "also gets", "what is sent to topic://%s: %s", topic,
                      str_join(task->arena, others, "; "));
        if (!shared && (others.count || !restore->file.origin.subscription.client_id))
            shared = topic;
    }
    return !shared || task_confirm(task, "--publish", "publish", "publish to every subscriber",
                                   arena_printf(task->arena,
                                                "Every subscriber of topic://%s gets its messages "
                                                "again; --to QUEUE avoids that",
                                                shared));
}

/* Adds a step that creates the file's subscription, if necessary. Asks for a second confirmation if
 * other subscribers would receive the messages too. */
static bool restore_plan_topics(Restore *restore)
{
    Task *task = restore->task;
    bool has_subscription = restore->file.origin.subscription.client_id != NULL;
    bool asked = request_has(task->request, "--subscribe");
    if (asked && !has_subscription)
        return TASK_FAIL(task, "%s records no subscription; leave --subscribe out",
                         restore->file.path);
    if (has_subscription && (asked || !restore->to)) {
        const Subscription *own = NULL;
        if (!find_subscription(restore, &own))
            return false;
        if (!own)
            plan_step(task, subscribe_step(restore));
    }
    return confirm_publishing(restore);
}

/* The plan */

static bool parse(Task *task)
{
    Restore *restore = task->state;
    const char *to = request_value(task->request, "--to");
    const char *expired = request_value(task->request, "--expired");
    restore->task = task;
    restore->to = receiving_queue(task);
    FOR_EACH (const OptionValue, option, task->request->options)
        if (str_equal(option->name, "--from"))
            *ARRAY_PUSH(task->arena, restore->from) =
                queue_in_address(option->value) ? queue_in_address(option->value) : option->value;
    SORT(restore->from, name_compare);
    if (to && (!*restore->to || str_starts(to, "topic://")))
        return TASK_FAIL(task, "--to needs the name of a queue");
    return !expired || str_equal(expired, "skip") || str_equal(expired, "revive") ||
           TASK_FAIL(task, "--expired takes skip or revive, not \"%.40s\"", expired);
}

static ResendChoice choose(void *context, Arena *scratch, JmsMessage *message, Number number)
{
    Restore *restore = context;
    if (!restore_selects(restore, message, number))
        return RESEND_OMIT;
    if (jms_has_expired(message, clock_wall())) {
        if (!restore->revives)
            return RESEND_DEFER;
        message->properties = properties_with_long(scratch, message->properties,
                                                   "amqtopOriginalExpiration", message->expiration);
        message->expiration = 0;
    }
    message->destination = restore_target_of(restore, message)->destination;
    return RESEND_SEND;
}

static bool refuse_repeat(Restore *restore)
{
    Task *task = restore->task;
    bool skipped_some = restore->progress.deferred > 0;
    return TASK_FAIL(task,
                     "this file was already restored to the same destination on %s; --again sends "
                     "all of it once more%s",
                     format_date(task->arena, restore->progress.at),
                     skipped_some
                         ? ", and --expired revive sends the messages that were skipped as expired"
                         : "");
}

/* Expired messages that a finished run skipped are sent under their own name and progress. */
static bool load_leftover_progress(Restore *restore)
{
    ResendOptions *resend = &restore->resend;
    restore->first = restore->progress;
    resend->name = arena_printf(restore->task->arena, "%s,expired,%" PRId64, resend->name,
                                restore->first.round);
    resend->round = 0;
    return resend_progress_load(restore->task, resend, &restore->progress) &&
           (!restore->progress.finished || refuse_repeat(restore));
}

/* Runs with different --from options have separate progress, though they may cover the same
 * messages. To detect that, a run with --from also saves a progress file for each of its queues,
 * and one for the queue "" to show that there was such a run. This returns the options that name
 * such a file. If `queue` is NULL, they name the progress of the whole file. */
static ResendOptions part_of(const Restore *restore, const char *queue)
{
    const char *to = restore->to ? restore->to : "";
    return (ResendOptions){
        &restore->file,
        .name = queue ? arena_printf(restore->task->arena, "%s,part,%s", to, queue) : to};
}

static bool record_part(Restore *restore, const char *queue)
{
    Task *task = restore->task;
    ResendOptions part = part_of(restore, queue);
    const char *path = resend_progress_path(task, &part);
    return path && resend_progress_save(path, &(ResendProgress){.in_doubt = true}, &task->error);
}

static bool record_parts(void *context)
{
    Restore *restore = context;
    FOR_EACH (const char *, queue, restore->from)
        if (!record_part(restore, *queue))
            return false;
    return !restore->from.count || record_part(restore, "");
}

static bool is_unsent(Restore *restore, const char *queue)
{
    Task *task = restore->task;
    ResendOptions part = part_of(restore, queue);
    ResendProgress progress;
    return resend_progress_load(task, &part, &progress) &&
           ((!progress.sent && !progress.in_doubt) ||
            TASK_FAIL(task,
                      "some of these messages were already restored to the same destination on %s, "
                      "with different --from options. Name only the other queues with --from, or "
                      "repeat that command if it was interrupted; --again sends them once more",
                      format_date(task->arena, progress.at)));
}

static bool check_other_runs(Restore *restore)
{
    FOR_EACH (const char *, queue, restore->from)
        if (!is_unsent(restore, *queue))
            return false;
    return is_unsent(restore, restore->from.count ? NULL : "");
}

static bool load_progress(Restore *restore)
{
    Task *task = restore->task;
    ResendOptions *resend = &restore->resend;
    const char *name = restore->to ? restore->to : "";
    FOR_EACH (const char *, queue, restore->from)
        name = arena_printf(task->arena, "%s,from,%s", name, *queue);
    *resend = (ResendOptions){&restore->file,
                              active_broker(&task->planned),
                              name,
                              .begin = record_parts,
                              .choose = choose,
                              .check = &restore->check,
                              .context = restore};
    if (!resend_progress_load(task, resend, &restore->progress))
        return false;
    resend->round = restore->progress.round;
    if (!restore->progress.finished)
        return restore->progress.at || request_has(task->request, "--again") ||
               check_other_runs(restore);
    if (request_has(task->request, "--again")) {
        restore->progress = (ResendProgress){.round = ++resend->round};
        return true;
    }
    bool revives = str_equal(request_value(task->request, "--expired"), "revive");
    return revives && restore->progress.deferred ? load_leftover_progress(restore)
                                                 : refuse_repeat(restore);
}

static bool check_targets(Restore *restore)
{
    Task *task = restore->task;
    if (restore->from.count && !restore->check.targets.count && !restore->progress.at)
        return TASK_FAIL(task, "%s has no message to send from %.200s; check --from",
                         restore->file.path, str_join(task->arena, restore->from, ", "));
    FOR_EACH (const SendTarget, target, restore->check.targets) {
        if (target->destination.kind > JMS_TOPIC)
            return TASK_FAIL(task, "%s was a temporary destination; restore with --to QUEUE",
                             jms_destination_text(task->arena, target->destination));
        if (!jms_check_name(target->destination.name, &task->error))
            return error_wrap(&task->error, "%s; restore to another queue with --to",
                              task->error.text);
    }
    return true;
}

static void plan_targets(Restore *restore)
{
    Task *task = restore->task;
    for (size_t i = 0; i < restore->check.targets.count && i < SEND_TARGETS_SHOWN; i++) {
        const SendTarget *target = &restore->check.targets.items[i];
        const DestinationRow *row = send_check_row(&restore->check, &task->planned, target);
        const char *state = !row ? ", which is not listed: it will be created" : "";
        if (row && known(row->destination->depth))
            state = arena_printf(task->arena, ", behind the %s already there",
                                 task_count(task, row->destination->depth));
        plan_note(task, TONE_PLAIN, i ? "" : "target", "%s to %s on %s%s",
                  task_messages(task, target->planned),
                  jms_destination_text(task->arena, target->destination),
                  task_broker_name(task, restore->resend.broker), state);
    }
    if (restore->check.targets.count > SEND_TARGETS_SHOWN)
        plan_note(task, TONE_PLAIN, "", "and %zu more destinations: %s in all",
                  restore->check.targets.count - SEND_TARGETS_SHOWN,
                  task_messages(task, restore->planned));
    if (!restore->check.targets.count)
        plan_note(task, TONE_PLAIN, "target", "there is no message to send");
}

static const char *or_unknown(const char *text)
{
    return text ? text : "?";
}

static void plan_file(Restore *restore)
{
    Task *task = restore->task;
    const MessageFile *file = &restore->file;
    const MessageOrigin *origin = &file->origin;
    plan_note(task, TONE_PLAIN, "file", "%s: %s, by %s of %s on %s", file->path,
              task_messages(task, file->count), or_unknown(origin->made_by),
              or_unknown(origin->source), format_date(task->arena, file->made_at));
    if (origin->pair && !str_equal(origin->pair, task->pair->name))
        plan_risk(task, TONE_WARNING, "other pair", "The file is from the pair %s, not %s",
                  origin->pair, task->pair->name);
    if (!origin->removes && (!file->finished || file->shortfall))
        plan_note(task, TONE_WARNING, "", "The file is incomplete: %s",
                  file->shortfall ? file->shortfall : "the export was interrupted");
    if (!origin->removes && !restore->to)
        plan_risk(task, TONE_WARNING, "twice",
                  "The file is a copy: a message that is still in the queue will be there twice");
    if (restore->stayed)
        plan_note(task, TONE_PLAIN, "", "Left out, because they were never removed: %s",
                  task_messages(task, restore->stayed));
    if (restore->progress.at)
        plan_note(task, TONE_PLAIN, "resumes", "after the %s that an earlier run sent",
                  task_messages(task, restore->progress.sent));
    if (restore->first.finished &&
        restore->planned + restore->progress.sent > restore->first.deferred)
        plan_risk(task, TONE_WARNING, "twice",
                  "Sends %s a second time, which expired while the file was being restored",
                  task_messages(task, restore->planned + restore->progress.sent -
                                          restore->first.deferred));
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost. Messages get new ids, and the property %s keeps the old id",
              ORIGINAL_ID_PROPERTY);
}

static bool ask_about_expired(Restore *restore)
{
    Task *task = restore->task;
    const char *choices[] = {"skip", "revive"}, *answer = request_value(task->request, "--expired");
    if (restore->expired) {
        const char *question = arena_printf(
            task->arena,
            "Expired since they were saved: %s. Skip them, or revive them with no expiry?",
            task_messages(task, restore->expired));
        answer = task_choose(task, "--expired", question, (Strings){choices, .count = 2}, "skip");
        if (!answer)
            return false;
    }
    restore->revives = str_equal(answer, "revive");
    if (restore->expired)
        plan_note(task, TONE_WARNING, "expired", "%s of them, which %s",
                  task_count(task, restore->expired),
                  restore->revives ? "will be sent with no expiry"
                                   : "will stay in the file; --expired revive sends them");
    return true;
}

static bool plan(Task *task)
{
    Restore *restore = task->state;
    restore->broker = mbeans_open(task, active_broker(&task->planned));
    if (!restore->broker || (restore->to && !jms_check_name(restore->to, &task->error)) ||
        !restore_check_file(restore, task->request->operands.items->name))
        return false;
    restore->check = (SendCheck){task, restore->broker->index,
                                 "The file is unchanged, and --to QUEUE sends it elsewhere",
                                 .subscription = restore->file.origin.subscription};
    if (!load_progress(restore) || !restore_count_messages(restore) || !check_targets(restore))
        return false;
    plan_targets(restore);
    plan_file(restore);
    if (restore->check.targets.count)
        broker_plan_header_changes(task, restore->broker);
    if (!ask_about_expired(restore) || !restore_plan_topics(restore))
        return false;
    const char *count =
        task_messages(task, restore->planned - (restore->revives ? 0 : restore->expired));
    plan_effect(task, "Sends %s from the file to %s", count, targets_text(restore));
    plan_confirmation(task, "send %s to %s", count, targets_text(restore));
    plan_outage(task, 0, "producers and consumers carry on");
    if (restore->file.count)
        plan_sending(restore);
    return true;
}

/* A target may have grown because a colleague has restored the same file meanwhile. */
static bool have_not_grown(Task *task)
{
    const Restore *restore = task->state;
    FOR_EACH (const SendTarget, target, restore->check.targets) {
        const DestinationRow *then = send_check_row(&restore->check, &task->planned, target);
        const DestinationRow *now = send_check_row(&restore->check, &task->now, target);
        if (now &&
            !queue_has_not_grown(task, now->destination->name, then ? then->destination->depth : 0,
                                 now->destination->depth))
            return false;
    }
    return true;
}

/* Publishing to a topic is meant to reach others, and has its own confirmation instead. */
static bool makes_no_copies(Task *task)
{
    const Restore *restore = task->state;
    FOR_EACH (const SendTarget, target, restore->check.targets)
        if (target->destination.kind == JMS_QUEUE &&
            !broker_check_send(task, restore->broker,
                               (DestinationName){DESTINATION_QUEUE, target->destination.name}))
            return false;
    return true;
}

static bool file_is_unchanged(Task *task)
{
    return !task->confirmed_at || restore_check_again(task->state);
}

static const Guard GUARD_TARGETS_NOT_GROWN = {"grown", GUARD_PLAN, have_not_grown, false};
static const Guard GUARD_NO_COPIES = {COPIES_GUARD, GUARD_PLAN, makes_no_copies, true};
static const Guard GUARD_SAME_FILE = {"same-file", GUARD_PLAN, file_is_unchanged, false};

static const Guard *const GUARDS[] = {MESSAGE_GUARDS,   &GUARD_TRANSPORT, &GUARD_TARGETS_NOT_GROWN,
                                      &GUARD_NO_COPIES, &GUARD_SAME_FILE, NULL};

static const ActionOption OPTIONS[] = {
    {"--to", "QUEUE",
     .help = "Send all messages to this queue (default: the destination that each was saved from)"},
    {"--from", "QUEUE", "Send only the messages that were saved from this queue; may be repeated",
     .repeats = true},
    {"--subscribe", NULL,
     .help = "With --to, also create the durable subscription that the file records"},
    {"--expired", "skip|revive",
     "Skip expired messages, or send them without an expiry time (default: ask; skip with "
     "--confirm)",
     .answers_prompt = true},
    {"--again", NULL,
     .help = "Send the messages even if they were already restored to the same destination"},
    {"--publish", NULL,
     "Allow sending to a topic, where every subscriber receives the messages again",
     .answers_prompt = true},
    {0},
};

const Action ACTION_RESTORE = {
    .name = "restore",
    .help = "Send the messages of an export or backup file",
    .example = "restore orders.jsonl --to orders.replay",
    .operand = OPERAND_FILE,
    .options = OPTIONS,
    .guards = GUARDS,
    .state_size = sizeof(Restore),
    .parse = parse,
    .plan = plan,
    .report = report,
};
