/* A message cannot be sent to one subscription: whoever listens to its topic gets it. */
#include "actions/messages/restore.h"

#include "actions/common/mbeans.h"
#include "actions/common/transport.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Subscribing under a name that is in use with another topic or selector would empty that one. */
static bool check_own(Restoration *restore, const Subscription **own)
{
    Task *task = restore->task;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Inventory *lists = mbeans_lists(&task->now, restore->resending.broker);
    if (!lists || !lists->has_subscriptions)
        return TASK_FAIL(task, "the broker's subscriptions could not be read; see amqtop doctor");
    *own = subscription_find(lists, saved->client_id, saved->name);
    return !*own ||
           (str_equal((*own)->topic, saved->topic) &&
            str_equal(or_empty((*own)->selector), or_empty(saved->selector))) ||
           TASK_FAIL(task, "%s:%s is now for another topic or selector; restore --to QUEUE",
                     saved->client_id, saved->name);
}

static bool subscribe(Task *task, void *argument)
{
    Restoration *restore = argument;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Subscription *own = NULL;
    if (!check_own(restore, &own))
        return false;
    if (own)
        return true;
    OpenWire *client = transport_open_as(task, restore->resending.broker, saved->client_id);
    if (!client ||
        !openwire_subscribe(client, saved, task_deadline(task, TRANSPORT_LIMIT), &task->error))
        return false;
    openwire_hang_up(client);
    return task_look(task, LOOK_LISTS) && check_own(restore, &own) &&
           (own || TASK_FAIL(task, "the broker does not list %s:%s, so no message was sent",
                             saved->client_id, saved->name));
}

static Step subscribe_step(Restoration *restore)
{
    Arena *arena = restore->task->arena;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    return (Step){
        .id = "subscribe",
        .title =
            arena_printf(arena, "Create the subscription %s:%s", saved->client_id, saved->name),
        .command =
            arena_printf(arena, "OpenWire: subscribe durably to topic://%s%s%s", saved->topic,
                         saved->selector ? " with " : "", or_empty(saved->selector)),
        .check = "The broker lists it",
        .run = subscribe,
        .argument = restore,
    };
}

/* `own` is the file's subscription, if that exists. */
static bool has_other_listeners(Restoration *restore, const Subscription *own, const char *topic)
{
    const Sight *sight = &restore->task->now;
    size_t broker = restore->resending.broker;
    if (!restore->file.origin.subscription.client_id || str_starts(topic, "VirtualTopic."))
        return true;
    const Inventory *lists = mbeans_lists(sight, broker);
    FOR_EACH (const Subscription, other, lists->subscriptions)
        if (other != own && (!other->topic || mkahadb_matches(other->topic, topic)))
            return true;
    const DestinationRow *row =
        catalog_destination(sight->snapshot->catalog, broker, DESTINATION_TOPIC, topic);
    return !lists->has_destinations || (row && row->destination->consumers > (own != NULL));
}

static bool confirm_publishing(Restoration *restore, const Subscription *own)
{
    Task *task = restore->task;
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        const char *topic = target->destination.name;
        if (target->destination.kind == JMS_TOPIC && has_other_listeners(restore, own, topic))
            return task_confirm(task, "--publish", "publish",
                                arena_printf(task->arena,
                                             "Every subscriber of topic://%s gets its messages "
                                             "again; --to QUEUE avoids that",
                                             topic));
    }
    return true;
}

bool restore_plan_topics(Restoration *restore)
{
    const Subscription *own = NULL;
    if (restore->to)
        return true;
    if (restore->file.origin.subscription.client_id) {
        if (!check_own(restore, &own))
            return false;
        if (!own)
            plan_step(restore->task, subscribe_step(restore));
    }
    return confirm_publishing(restore, own);
}
