/* The order of the new journal. What is intact keeps the order of the old one. The rest is merged
 * in by the time it was sent, and then no producer's messages are left out of their sequence. */
#include <string.h>

#include "actions/repair/repair_ruling.h"

static int compare_lanes(const Parcel *a, const Parcel *b)
{
    return lane_compare(a->copy->lane, b->copy->lane);
}

/* The docket is sorted by producer and sequence, so addresses in it are too. */
static int compare_sequence(const void *left, const void *right)
{
    const Parcel *a = left, *b = right;
    return ORDER(a->copy, b->copy);
}

static int compare_rank(const void *left, const void *right)
{
    const Parcel *a = left, *b = right;
    if (a->copy->lane != b->copy->lane)
        return compare_lanes(a, b);
    if (a->rank != b->rank)
        return ORDER(a->rank, b->rank);
    if (mention_pos(a->copy) != mention_pos(b->copy))
        return ORDER(mention_pos(a->copy), mention_pos(b->copy));
    return compare_sequence(a, b);
}

static int compare_time(const void *left, const void *right)
{
    const Parcel *a = left, *b = right;
    if (a->copy->lane == b->copy->lane && a->sort_time != b->sort_time)
        return ORDER(a->sort_time, b->sort_time);
    return compare_rank(a, b);
}

/* Intact messages get times that never fall, so that sorting by time leaves them as they are. */
static void give_times(Parcels parcels)
{
    const Lane *lane = NULL;
    WallTime latest = UNKNOWN;
    FOR_EACH (Parcel, parcel, parcels) {
        WallTime sent_at = parcel->copy->sent_at;
        if (parcel->copy->lane != lane)
            latest = UNKNOWN;
        lane = parcel->copy->lane;
        if (parcel->has_add && sent_at > latest)
            latest = sent_at;
        parcel->sort_time = parcel->has_add ? latest : sent_at;
    }
}

static int compare_slots(const void *left, const void *right)
{
    const Parcel *a = *(Parcel *const *)left, *b = *(Parcel *const *)right;
    if (a->copy->lane != b->copy->lane)
        return compare_lanes(a, b);
    if (a->copy->producer != b->copy->producer)
        return strcmp(a->copy->producer, b->copy->producer);
    return ORDER(a, b);
}

/* Deals one producer's messages out again over the places that they have. */
static void put_in_sequence(Parcel **slots, size_t count)
{
    bool any_merged_in = false;
    for (size_t i = 0; i < count; i++)
        any_merged_in |= !slots[i]->has_add;
    if (!any_merged_in)
        return;
    Parcel *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = *slots[i];
    qsort(sorted, count, sizeof *sorted, compare_sequence);
    for (size_t i = 0; i < count; i++)
        *slots[i] = sorted[i];
    free(sorted);
}

static void keep_producers_in_sequence(Parcels parcels)
{
    ARRAY(Parcel *) slots = {xcalloc(parcels.count + 1, sizeof(Parcel *)), .count = 0};
    FOR_EACH (Parcel, parcel, parcels)
        slots.items[slots.count++] = parcel;
    SORT(slots, compare_slots);
    for (size_t start = 0, end = 0; start < slots.count; start = end) {
        const Mention *first = slots.items[start]->copy;
        while (end < slots.count && slots.items[end]->copy->lane == first->lane &&
               slots.items[end]->copy->producer == first->producer)
            end++;
        put_in_sequence(slots.items + start, end - start);
    }
    free(slots.items);
}

static int compare_prepared(const void *left, const void *right)
{
    const Parcel *a = left, *b = right;
    int order = strcmp(a->copy->deal->name, b->copy->deal->name);
    return order ? order : ORDER(a->rank, b->rank);
}

void ruling_order(Ruling *ruling)
{
    SORT(ruling->parcels, compare_rank);
    give_times(ruling->parcels);
    SORT(ruling->parcels, compare_time);
    keep_producers_in_sequence(ruling->parcels);
    SORT(ruling->prepared, compare_prepared);
}
