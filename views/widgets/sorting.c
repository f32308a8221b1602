/* A plain qsort() of 50,000 rows would make a key press feel slow, so a column of figures is sorted
 * in two passes.
 *
 * The first pass is a radix sort on each figure's rank: the figure rounded to a float, with its
 * bits arranged to compare as an unsigned integer. Rounding never reverses the order of two
 * figures, but it can give different figures one rank. The second pass therefore checks each run of
 * equal ranks with the exact comparison, and sorts the run if it is out of order. For example,
 * 16777217, 5 and 16777216 become 5 | 16777217 16777216, since a float cannot tell the last two
 * apart, and the second pass swaps those two.
 *
 * The radix sort is stable, and rows usually arrive ordered by name, which is also the tie-breaker.
 * Most runs, such as that of all the empty queues, are therefore already in order. A text column
 * gives every row the same rank, and is sorted by the second pass alone. */
#include "views/widgets/sorting.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef union {
    const char *text;
    double figure;
} SortKey;

/* A slot is small because faulting in fresh memory is most of the cost of sorting a long table. */
typedef struct {
    uint32_t rank; /* see rank_of() */
    uint32_t row;
} Slot;

typedef struct {
    const View *view;
    TableRows rows;
    SortKey *keys; /* one for each row */
    bool textual, descending;
    int (*compare_texts)(const char *a, const char *b);
} Sorter;

int row_id_compare_objects(RowId a, RowId b)
{
    int order = strcmp(a.name, b.name);
    if (!order)
        order = strcmp(a.qualifier ? a.qualifier : "", b.qualifier ? b.qualifier : "");
    return order ? order : a.kind - b.kind;
}

int row_id_compare(RowId a, RowId b)
{
    int order = row_id_compare_objects(a, b);
    return order ? order : (int)a.broker - (int)b.broker;
}

bool column_is_textual(const Column *column)
{
    return column->kind != COLUMN_FIGURE && column->kind != COLUMN_SPARKLINE;
}

static int compare_keys(const Sorter *sorter, SortKey a, SortKey b)
{
    bool a_unknown = sorter->textual ? !a.text : isnan(a.figure);
    bool b_unknown = sorter->textual ? !b.text : isnan(b.figure);
    if (a_unknown || b_unknown)
        return a_unknown - b_unknown;
    int order = sorter->textual ? sorter->compare_texts(a.text, b.text)
                                : (a.figure > b.figure) - (a.figure < b.figure);
    return sorter->descending ? -order : order;
}

static RowId row_id_in(const Sorter *sorter, const Slot *slot)
{
    return sorter->view->row_id(sorter->rows.items[slot->row]);
}

static int by_row_id(const void *a, const void *b, void *sorter)
{
    return row_id_compare(row_id_in(sorter, a), row_id_in(sorter, b));
}

static int by_key(const void *a, const void *b, void *context)
{
    const Sorter *sorter = context;
    int order = compare_keys(sorter, sorter->keys[((const Slot *)a)->row],
                             sorter->keys[((const Slot *)b)->row]);
    return order ? order : by_row_id(a, b, context);
}

/* Gives both brokers' rows of an object the same key: whichever of the two sorts first. */
static void equalize_pairs(Sorter *sorter, Slot *slots)
{
    qsort_r(slots, sorter->rows.count, sizeof *slots, by_row_id, sorter);
    for (const Slot *slot = slots + 1; slot < slots + sorter->rows.count; slot++) {
        SortKey *a = &sorter->keys[slot[-1].row], *b = &sorter->keys[slot->row];
        if (row_id_compare_objects(row_id_in(sorter, slot - 1), row_id_in(sorter, slot)) == 0)
            *a = *b = compare_keys(sorter, *a, *b) <= 0 ? *a : *b;
    }
}

/* The bits of a positive float increase with its value, and those of a negative float do once they
 * are inverted. Adding 0 turns -0 into +0. */
static uint32_t rank_of(double figure)
{
    static const uint32_t SIGN = UINT32_C(1) << 31;
    if (isnan(figure))
        return UINT32_MAX;
    float rounded = (float)(fabs(figure) < FLT_MAX ? figure : copysign(FLT_MAX, figure)) + 0.0F;
    uint32_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    return bits & SIGN ? ~bits : bits | SIGN;
}

static void sort_by_byte(const Slot *from, Slot *to, size_t count, size_t byte)
{
    size_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].rank >> 8 * byte) + 1]++;
    for (size_t i = 1; i <= UINT8_MAX; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].rank >> 8 * byte)]++] = from[i];
}

static void sort_by_rank(const Sorter *sorter, Slot *slots, Slot *spare)
{
    size_t count = sorter->rows.count;
    for (size_t i = 0; i < count; i++)
        slots[i].rank = rank_of(sorter->keys[slots[i].row].figure * (sorter->descending ? -1 : 1));
    for (size_t byte = 0; byte < sizeof slots->rank; byte += 2) {
        sort_by_byte(slots, spare, count, byte);
        sort_by_byte(spare, slots, count, byte + 1);
    }
}

static void sort_each_rank(Sorter *sorter, Slot *slots)
{
    for (size_t first = 0, end = 0; first < sorter->rows.count; first = end) {
        bool in_order = true;
        while (++end < sorter->rows.count && slots[end].rank == slots[first].rank)
            in_order = in_order && by_key(&slots[end - 1], &slots[end], sorter) <= 0;
        if (!in_order)
            qsort_r(slots + first, end - first, sizeof *slots, by_key, sorter);
    }
}

void sort_rows(const ViewContext *context, TableRows rows, const Column *column, bool descending,
               bool paired)
{
    Arena *arena = context->arena;
    TableRows unsorted = {arena_alloc(arena, rows.count, sizeof *rows.items), .count = rows.count};
    SortKey *keys = arena_alloc(arena, rows.count, sizeof *keys);
    Sorter sorter = {context->view, unsorted,
                     keys,          column_is_textual(column),
                     descending,    column->kind == COLUMN_ID ? strverscmp : strcasecmp};
    Slot *slots = arena_alloc(arena, rows.count, sizeof *slots);
    for (size_t i = 0; i < rows.count; i++) {
        unsorted.items[i] = rows.items[i];
        Cell cell = column->cell((ViewRow){context, rows.items[i]});
        keys[i] = sorter.textual ? (SortKey){.text = cell.text} : (SortKey){.figure = cell.figure};
        slots[i].row = (uint32_t)i;
    }
    if (paired)
        equalize_pairs(&sorter, slots);
    if (!sorter.textual)
        sort_by_rank(&sorter, slots, arena_alloc(arena, rows.count, sizeof *slots));
    sort_each_rank(&sorter, slots);
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i] = unsorted.items[slots[i].row];
}
