#include "probes/messages/unstored.h"

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const Number *)a, *(const Number *)b);
}

/* Counts the non-persistent messages while producers change the depth. Each reading has both the
 * depth and the exact size of the queue's records in the store, and that size shows how many of the
 * scanned messages existed at the reading. The median discards a reading that fell in the middle of
 * a send. */
static Number count_by_sizes(const StoreScanner *scanner, const char *target,
                             const QueueReadings *readings)
{
    ARRAY(Number) counts = {0};
    FOR_EACH (const QueueStats, stats, *readings) {
        Number stored = store_scanner_count_first(scanner, target, stats->stored_bytes);
        if (known(stored) && stats->depth >= stored)
            *HEAP_PUSH(counts) = stats->depth - stored;
    }
    SORT(counts, compare_numbers);
    Number median =
        counts.count >= UNSTORED_READINGS - 1 ? counts.items[counts.count / 2] : UNKNOWN;
    free(counts.items);
    return median;
}

/* The scan saw the queue at some moment
 * between the last reading before it and the first reading after it. */
UnstoredCount unstored_count(const StoreScanner *scanner, const char *target,
                             const QueueReadings *readings, Number stored)
{
    FOR_EACH (const QueueStats, stats, *readings)
        if (stats->depth < 0 || !known(stats->dequeued))
            return (UnstoredCount){0, INT64_MAX};
    const QueueStats *before = &readings->items[UNSTORED_READINGS - 1], *after = before + 1;
    Number left = after->dequeued - before->dequeued;
    UnstoredCount range = {before->depth - left - stored, after->depth + left - stored};
    range.min = range.min > 0 ? range.min : 0;
    Number count = range.min < range.max ? count_by_sizes(scanner, target, readings) : UNKNOWN;
    return known(count) && count >= range.min ? (UnstoredCount){count, count} : range;
}
