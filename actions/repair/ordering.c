/* The order of the new journal. What is intact keeps the order of the old one. The rest is merged
 * in by the time it was sent, and then no producer's messages are left out of their sequence. */
#include "actions/repair/ordering.h"

#include <string.h>

static int compare_destinations(const KeptMessage *a, const KeptMessage *b)
{
    return destination_compare(a->ref->destination, b->ref->destination);
}

/* The docket is sorted by producer and sequence, so addresses in it are too. */
static int compare_sequence(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    return ORDER(a->ref, b->ref);
}

static int compare_position(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    if (a->ref->destination != b->ref->destination)
        return compare_destinations(a, b);
    if (a->effective_pos != b->effective_pos)
        return ORDER(a->effective_pos, b->effective_pos);
    if (ref_pos(a->ref) != ref_pos(b->ref))
        return ORDER(ref_pos(a->ref), ref_pos(b->ref));
    return compare_sequence(a, b);
}

static int compare_time(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    if (a->ref->destination == b->ref->destination && a->sort_time != b->sort_time)
        return ORDER(a->sort_time, b->sort_time);
    return compare_position(a, b);
}

/* Intact messages get times that never fall, so that sorting by time leaves them as they are. */
static void assign_sort_times(KeptMessages messages)
{
    const RepairDestination *destination = NULL;
    WallTime latest = UNKNOWN;
    FOR_EACH (KeptMessage, message, messages) {
        WallTime sent_at = message->ref->sent_at;
        if (message->ref->destination != destination)
            latest = UNKNOWN;
        destination = message->ref->destination;
        if (message->has_add && sent_at > latest)
            latest = sent_at;
        message->sort_time = message->has_add ? latest : sent_at;
    }
}

static int compare_slots(const void *left, const void *right)
{
    const KeptMessage *a = *(KeptMessage *const *)left, *b = *(KeptMessage *const *)right;
    if (a->ref->destination != b->ref->destination)
        return compare_destinations(a, b);
    if (a->ref->producer != b->ref->producer)
        return strcmp(a->ref->producer, b->ref->producer);
    return ORDER(a, b);
}

/* Deals one producer's messages out again over the places that they have. */
static void put_in_sequence(KeptMessage **slots, size_t count)
{
    bool any_merged_in = false;
    for (size_t i = 0; i < count; i++)
        any_merged_in |= !slots[i]->has_add;
    if (!any_merged_in)
        return;
    KeptMessage *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = *slots[i];
    qsort(sorted, count, sizeof *sorted, compare_sequence);
    for (size_t i = 0; i < count; i++)
        *slots[i] = sorted[i];
    free(sorted);
}

static void keep_producers_in_sequence(KeptMessages messages)
{
    ARRAY(KeptMessage *) slots = {xcalloc(messages.count + 1, sizeof(KeptMessage *)), .count = 0};
    FOR_EACH (KeptMessage, message, messages)
        slots.items[slots.count++] = message;
    SORT(slots, compare_slots);
    for (size_t start = 0, end = 0; start < slots.count; start = end) {
        const MessageRef *first = slots.items[start]->ref;
        while (end < slots.count && slots.items[end]->ref->destination == first->destination &&
               slots.items[end]->ref->producer == first->producer)
            end++;
        put_in_sequence(slots.items + start, end - start);
    }
    free(slots.items);
}

static int compare_prepared(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    int order = strcmp(a->ref->tx->name, b->ref->tx->name);
    return order ? order : ORDER(a->effective_pos, b->effective_pos);
}

void order_messages(MergeResult *merge)
{
    SORT(merge->messages, compare_position);
    assign_sort_times(merge->messages);
    SORT(merge->messages, compare_time);
    keep_producers_in_sequence(merge->messages);
    SORT(merge->prepared, compare_prepared);
}
