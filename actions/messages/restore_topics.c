#include "actions/messages/restore_topics.h"

#include <string.h>

#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Sets `*own` to the file's subscription on the broker, or to NULL. Fails if the name is now in use
 * with another topic or selector, because subscribing would then delete that subscription's
 * messages. */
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
                        .arguments = {arguments, COUNT_OF(arguments)}};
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
static void find_other_receivers(Restore *restore, const RestoreTarget *target, Strings *others)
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
    const DestinationRow *row = restore_row(restore, &task->now, target);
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
    FOR_EACH (const RestoreTarget, target, restore->targets) {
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
    return !shared || task_confirm(task, "--publish", "publish",
                                   arena_printf(task->arena,
                                                "Every subscriber of topic://%s gets its messages "
                                                "again; --to QUEUE avoids that",
                                                shared));
}

bool restore_plan_topics(Restore *restore)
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
