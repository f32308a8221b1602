#include "probes/kahadb/scan/pending.h"

#include <limits.h>
#include <string.h>

#include "probes/base/str.h"

enum { MIN_SLOTS = 1024 };

void pending_init(PendingSet *set, size_t expected_messages)
{
    *set = (PendingSet){.arena = arena_new(), .slot_count = MIN_SLOTS};
    while (set->slot_count / 2 <= expected_messages)
        set->slot_count *= 2;
    set->slots = xcalloc(set->slot_count, sizeof *set->slots);
}

void pending_free(PendingSet *set)
{
    FOR_EACH (DestinationState *, destination, set->destinations) {
        FOR_EACH (SubscriptionState *, subscription, (*destination)->subscriptions)
            buf_free(&(*subscription)->bits);
        free((*destination)->members.items);
    }
    name_tree_clear(&set->destination_names);
    name_tree_clear(&set->subscription_names);
    free(set->messages.items);
    free(set->slots);
    arena_free(set->arena);
    *set = (PendingSet){0};
}

void pending_free_slots(PendingSet *set)
{
    free(set->slots);
    set->slots = NULL;
}

DestinationState *pending_destination(PendingSet *set, const char *name)
{
    DestinationState *destination = name_tree_find(&set->destination_names, name);
    if (destination)
        return destination;
    destination = ARENA_NEW(set->arena, DestinationState);
    destination->name = arena_strdup(set->arena, name);
    destination->number = (uint32_t)set->destinations.count;
    destination->is_topic =
        str_starts(name, kaha_scheme(KAHA_TOPIC)) || str_starts(name, kaha_scheme(KAHA_TEMP_TOPIC));
    name_tree_add(&set->destination_names, destination);
    return *ARRAY_PUSH(set->arena, set->destinations) = destination;
}

SubscriptionState *pending_subscription(PendingSet *set, DestinationState *destination,
                                        const char *key)
{
    char *name = xasprintf("%s\n%s", destination->name, key);
    SubscriptionState *subscription = name_tree_find(&set->subscription_names, name);
    if (!subscription) {
        subscription = ARENA_NEW(set->arena, SubscriptionState);
        subscription->name = arena_strdup(set->arena, name);
        subscription->key = subscription->name + strlen(destination->name) + 1;
        subscription->destination = destination;
        name_tree_add(&set->subscription_names, subscription);
        *ARRAY_PUSH(set->arena, destination->subscriptions) = subscription;
    }
    free(name);
    return subscription;
}

/* Finding messages */

/* Open addressing with linear probing. The table is never more than half full, and a slot is never
 * emptied: a message that is no longer pending keeps its slot until the table grows. */
static uint32_t *slot_of(const PendingSet *set, uint32_t destination, Fingerprint id)
{
    size_t mask = set->slot_count - 1;
    for (size_t at = (id.low + destination * (id.high | 1)) & mask;; at = (at + 1) & mask) {
        const PendingMessage *message =
            set->slots[at] ? &set->messages.items[set->slots[at] - 1] : NULL;
        if (!message ||
            (message->destination == destination && fingerprints_equal(message->id, id)))
            return &set->slots[at];
    }
}

static void grow_slots(PendingSet *set)
{
    free(set->slots);
    set->slot_count *= 2;
    set->slots = xcalloc(set->slot_count, sizeof *set->slots);
    for (size_t i = 0; i < set->messages.count; i++) {
        const PendingMessage *message = &set->messages.items[i];
        if (message->references)
            *slot_of(set, message->destination, message->id) = (uint32_t)i + 1;
    }
}

PendingMessage *pending_find(const PendingSet *set, const DestinationState *destination,
                             Fingerprint id)
{
    uint32_t number = *slot_of(set, destination->number, id);
    PendingMessage *message = number ? &set->messages.items[number - 1] : NULL;
    return message && message->references ? message : NULL;
}

/* Backlogs */

bool subscription_has_pending(const SubscriptionState *subscription, const PendingMessage *message)
{
    size_t bit = message->position - subscription->base;
    return message->position >= subscription->base && bit / CHAR_BIT < subscription->bits.length &&
           (unsigned char)subscription->bits.data[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

static void flip_bit(SubscriptionState *subscription, const PendingMessage *message)
{
    size_t bit = message->position - subscription->base;
    while (subscription->bits.length <= bit / CHAR_BIT)
        buf_add(&subscription->bits, "", 1);
    ((unsigned char *)subscription->bits.data)[bit / CHAR_BIT] ^=
        (unsigned char)(1U << bit % CHAR_BIT);
}

void pending_retain(PendingSet *set, PendingMessage *message, SubscriptionState *subscription)
{
    if (subscription) {
        if (message->position < subscription->base ||
            subscription_has_pending(subscription, message))
            return;
        flip_bit(subscription, message);
        subscription->pending++;
    }
    if (message->references++)
        return;
    set->destinations.items[message->destination]->pending++;
    *slot_of(set, message->destination, message->id) =
        (uint32_t)(message - set->messages.items) + 1;
}

static void release_from(DestinationState *destination, PendingMessage *message,
                         SubscriptionState *subscription)
{
    if (subscription_has_pending(subscription, message)) {
        flip_bit(subscription, message);
        subscription->pending--;
        message->references--;
        destination->pending -= message->references ? 0 : 1;
    }
}

void pending_release(PendingSet *set, PendingMessage *message, SubscriptionState *subscription)
{
    DestinationState *destination = set->destinations.items[message->destination];
    if (subscription) {
        release_from(destination, message, subscription);
        return;
    }
    FOR_EACH (SubscriptionState *, each, destination->subscriptions)
        release_from(destination, message, *each);
    destination->pending -= message->references != 0;
    message->references = 0;
}

static PendingMessage *append_message(PendingSet *set, DestinationState *destination,
                                      const RecordSummary *record, JournalPos pos)
{
    if (set->messages.count >= set->slot_count / 2)
        grow_slots(set);
    PendingMessage message = {
        record->id,   record->sent_at,     pos,
        record->size, destination->number, .position = (uint32_t)destination->members.count};
    message.old_layout = (record->flags & RECORD_HAS_OLD_LAYOUT) != 0;
    *HEAP_PUSH(destination->members) = (uint32_t)set->messages.count;
    destination->id_bytes += record->id_length;
    *HEAP_PUSH(set->messages) = message;
    return &set->messages.items[set->messages.count - 1];
}

void pending_add(PendingSet *set, DestinationState *destination, const RecordSummary *record,
                 JournalPos pos)
{
    if (pending_find(set, destination, record->id))
        return;
    PendingMessage *message = append_message(set, destination, record, pos);
    if (!destination->is_topic) {
        pending_retain(set, message, NULL);
        return;
    }
    FOR_EACH (SubscriptionState *, subscription, destination->subscriptions)
        if ((*subscription)->active)
            pending_retain(set, message, *subscription);
}

void pending_add_unknown(PendingSet *set, DestinationState *destination,
                         const RecordSummary *record, JournalPos pos)
{
    append_message(set, destination, record, pos)->outcome_unknown = true;
}

/* Subscriptions and destinations */

static void reset_subscription(SubscriptionState *subscription, size_t base)
{
    buf_clear(&subscription->bits);
    subscription->active = false;
    subscription->base = base;
    subscription->pending = 0;
}

void pending_subscribe(PendingSet *set, SubscriptionState *subscription, JournalPos record,
                       bool retroactive)
{
    DestinationState *destination = subscription->destination;
    if (!subscription->active)
        reset_subscription(subscription, retroactive ? 0 : destination->members.count);
    subscription->active = true;
    subscription->record = record;
    for (size_t i = 0; retroactive && i < destination->members.count; i++) {
        PendingMessage *message = &set->messages.items[destination->members.items[i]];
        if (message->references)
            pending_retain(set, message, subscription);
    }
}

void pending_unsubscribe(PendingSet *set, SubscriptionState *subscription)
{
    DestinationState *destination = subscription->destination;
    for (size_t i = subscription->base; subscription->pending && i < destination->members.count;
         i++)
        release_from(destination, &set->messages.items[destination->members.items[i]],
                     subscription);
    reset_subscription(subscription, 0);
}

void pending_remove_destination(PendingSet *set, DestinationState *destination)
{
    FOR_EACH (const uint32_t, member, destination->members)
        set->messages.items[*member].references = 0;
    FOR_EACH (SubscriptionState *, subscription, destination->subscriptions)
        reset_subscription(*subscription, 0);
    destination->members.count = 0;
    destination->pending = destination->id_bytes = 0;
    destination->exists = false;
}
