#include "tests/unit/unit.h"

#include "probes/checks/mkahadb.h"

static void names_are_as_the_broker_makes_them(void **state)
{
    (void)state;
    assert_string_equal(mkahadb_name(DESTINATION_QUEUE, "Q.>").text, "queue#3a#2f#2fQ.#3e");
    assert_string_equal(mkahadb_name(DESTINATION_QUEUE, "A,B").text, "A#2cB");
    assert_string_equal(mkahadb_name(DESTINATION_QUEUE, NULL).text, "#210");
    assert_string_equal(
        mkahadb_name(DESTINATION_TOPIC, "\xc3\xa9\xe6\xb3\xa8\xf0\x9f\x93\xa6").text,
        "topic#3a#2f#2f#e9#6ce8#d83d#dce6");
}

static void any_name_gives_a_safe_directory_that_reads_back_to_the_same_directory(void **state)
{
    (void)state;
    Random random = {3};
    for (int round = 0; round < 5000; round++) {
        StoreName name = mkahadb_name(DESTINATION_TOPIC, random_text(&random, test_arena(), 20));
        assert_null(strpbrk(name.text, "/ '$\n"));
        StoreFilter filter;
        if (mkahadb_read_name(test_arena(), name.text, &filter) && !strchr(filter.pattern, ','))
            assert_string_equal(mkahadb_name(filter.kind, filter.pattern).text, name.text);
    }
}

static void wildcards_cover_whole_segments(void **state)
{
    (void)state;
    assert_true(mkahadb_matches("Q.>", "Q"));
    assert_true(mkahadb_matches("Q.>", "Q.a.b"));
    assert_true(mkahadb_matches("A, *.b", "x.b"));
    assert_false(mkahadb_matches("Q.>", "Qx"));
    assert_false(mkahadb_matches("Q.*", "Q"));
    assert_false(mkahadb_matches("Q.*", "Q.a.b"));
    assert_false(mkahadb_matches("Q", "Q.a"));
}

static void the_order_of_filters_does_not_matter(void **state)
{
    (void)state;
    StoreFilter items[] = {{.pattern = "A.>"}, {.pattern = "A.b.*"}, {.pattern = "A.b.c"}, {0}};
    StoreFilters filters = {items, .count = COUNT_OF(items)};
    Random random = {4};
    for (int round = 0; round < 100; round++) {
        size_t i = random_below(&random, COUNT_OF(items));
        StoreFilter first = items[0];
        items[0] = items[i];
        items[i] = first;
        bool tie = true;
        assert_string_equal(mkahadb_choose(filters, DESTINATION_QUEUE, "A.b.c", &tie)->pattern,
                            "A.b.c");
        assert_string_equal(mkahadb_choose(filters, DESTINATION_QUEUE, "A.b.d", &tie)->pattern,
                            "A.b.*");
        assert_null(mkahadb_choose(filters, DESTINATION_TOPIC, "A.b", &tie)->pattern);
        assert_false(tie);
    }
}

static void filters_that_cover_each_other_tie(void **state)
{
    (void)state;
    StoreFilter items[] = {{.pattern = "A.>"}, {.pattern = "A.*"}};
    bool tie = false;
    mkahadb_choose((StoreFilters){items, .count = 2}, DESTINATION_QUEUE, "A.b", &tie);
    assert_true(tie);
    mkahadb_choose((StoreFilters){items, .count = 2}, DESTINATION_QUEUE, "A.b.c", &tie);
    assert_false(tie);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_as_the_broker_makes_them),
        cmocka_unit_test(any_name_gives_a_safe_directory_that_reads_back_to_the_same_directory),
        cmocka_unit_test(wildcards_cover_whole_segments),
        cmocka_unit_test(the_order_of_filters_does_not_matter),
        cmocka_unit_test(filters_that_cover_each_other_tie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
