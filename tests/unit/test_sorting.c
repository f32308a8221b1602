#include "tests/unit/unit.h"

#include <math.h>

#include "views/widgets/sorting.h"

typedef struct {
    RowId row_id;
    double figure;
} Row;

static RowId row_id(const void *row)
{
    return ((const Row *)row)->row_id;
}

static Cell figure(ViewRow row)
{
    return (Cell){.figure = ((const Row *)row.item)->figure};
}

static const View VIEW = {.row_id = row_id};
static const Column COLUMN = {.kind = COLUMN_FIGURE, .cell = figure};

/* Some of the figures differ only beyond a float's precision, or lie outside its range. */
static double random_figure(Random *random)
{
    static const double BASES[] = {0, 1, 1e-60, 0x1p40, 1e300, INFINITY, NAN};
    double base = BASES[random_below(random, COUNT_OF(BASES))];
    return (base + (double)random_below(random, 3)) * (random_below(random, 2) ? -1 : 1);
}

static TableRows random_rows(Random *random, Arena *arena, size_t objects, size_t brokers)
{
    TableRows rows = {0};
    for (size_t i = 0; i < objects * brokers; i++) {
        Row *row = ARENA_NEW(arena, Row);
        row->row_id.name = arena_printf(arena, "%zu", i % objects);
        row->row_id.broker = i / objects;
        row->figure = random_figure(random);
        *ARRAY_PUSH(arena, rows) = row;
    }
    return rows;
}

static bool comes_before(const Row *a, const Row *b, bool descending)
{
    if (a->figure == b->figure || (isnan(a->figure) && isnan(b->figure)))
        return row_id_compare(a->row_id, b->row_id) < 0;
    return isnan(b->figure) || (descending ? a->figure > b->figure : a->figure < b->figure);
}

static void figures_are_sorted_exactly_with_the_unknown_last(void **state)
{
    (void)state;
    Random random = {8};
    for (size_t count = 0; count < 200; count++) {
        ViewContext context = {arena_new(), .view = &VIEW};
        TableRows rows = random_rows(&random, context.arena, count, 1);
        sort_rows(&context, rows, &COLUMN, count % 2, false);
        for (size_t i = 1; i < count; i++)
            assert_true(comes_before(rows.items[i - 1], rows.items[i], count % 2));
        arena_free(context.arena);
    }
}

static void both_brokers_rows_of_an_object_stay_together(void **state)
{
    (void)state;
    ViewContext context = {test_arena(), .view = &VIEW};
    TableRows rows = random_rows(&(Random){8}, context.arena, 100, 2);
    sort_rows(&context, rows, &COLUMN, true, true);
    for (size_t i = 0; i < rows.count; i += 2) {
        RowId first = row_id(rows.items[i]), second = row_id(rows.items[i + 1]);
        assert_string_equal(first.name, second.name);
        assert_true(first.broker < second.broker);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_sorted_exactly_with_the_unknown_last),
        cmocka_unit_test(both_brokers_rows_of_an_object_stay_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
