/* The messages that are intact in the store keep the order of the old journal. The others are
 * merged in by the time at which they were sent. If that puts a producer's messages out of
 * sequence, they are sorted again among the places that they occupy.
 *
 * For example, the journal has a:2, a:1 and b:1, sent at the times 500, 100 and 900, and only a
 * broker's memory has c:1, sent at 700. The intact messages get the sort times 500, 500 and 900, so
 * the new order is a:2, a:1, c:1, b:1. The producer a is not sorted again, because nothing of its
 * own was merged in. */
#include "actions/repair/ordering.h"

#include <string.h>

/* The refs are sorted by producer and sequence, so their addresses are in that order too. */
static int compare_sequence(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    return ORDER(a->ref, b->ref);
}

static int compare_position(const void *left, const void *right)
{
    const KeptMessage *a = left, *b = right;
    if (a->ref->destination != b->ref->destination)
        return destination_compare(a->ref->destination, b->ref->destination);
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

/* Intact messages get times that never decrease, so that sorting by time keeps their order. */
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
        return destination_compare(a->ref->destination, b->ref->destination);
    if (a->ref->producer != b->ref->producer)
        return strcmp(a->ref->producer, b->ref->producer);
    return ORDER(a, b);
}

/* Sorts one producer's messages by sequence number, among the places that they occupy. */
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
