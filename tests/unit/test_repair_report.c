/* A repair's cross-checks, and its report. */
#include "actions/repair/cross_check.h"
#include "actions/repair/markdown.h"
#include "probes/base/json.h"
#include "tests/unit/merge_fixture.h"

static void a_browsed_message_is_left_out_only_if_a_broker_consumed_it(void **state)
{
    (void)state;
    for (Number dequeued = 0; dequeued <= 1; dequeued++) {
        MergeFixture it = merge_fixture_new(true);
        add_in_memory(&it, IN_BROWSE, "a:1", BEFORE);
        add_on_disk(&it, IN_STORE | IN_LAST_COPY, 1, "a:1",
                    (MessageRef){.offset = 10, .kind = REF_ACK});
        it.queue->counted[SIDE_SURVIVOR].dequeued_since = dequeued;
        it.queue->counted[SIDE_LOSER].consumed = NO;
        assert_delivers(&it, "");
        Strings shortfalls = {0};
        compare_with_survivor(test_arena(), it.index, &shortfalls);
        assert_int_equal(shortfalls.count, !dequeued);
        record_index_free(it.index);
    }
}

static void a_scan_that_finds_more_is_a_shortfall(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    add_stored(&it, "a:1", (MessageRef){.offset = 10});
    assert_delivers(&it, "a:1");
    for (Number pending = 0; pending <= 2; pending++)
        for (int exact = 0; exact <= 1; exact++) {
            ScannedDestination destination = {SCANNED_QUEUE, "queue://orders", .pending = pending};
            StoreScan scan = {.path = "/store", .destinations = {&destination, 1}};
            Strings shortfalls = {0};
            compare_with_scan(test_arena(), it.index, it.store, &scan, exact, &shortfalls);
            assert_int_equal(shortfalls.count, pending > 1 || (exact && pending < 1));
        }
    record_index_free(it.index);
}

static void any_id_comes_back_whole_and_stays_text_in_a_report(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        static const char *const ENDS[] = {
            "", ":7", ":007", ":-1", ":", ":0", ":99999999999999999999"};
        Random random = {seed};
        MergeFixture it = merge_fixture_new(true);
        Arena *arena = it.index->arena;
        it.queue =
            record_index_destination(it.index, DESTINATION_QUEUE, random_text(&random, arena, 6));
        const char *id = arena_printf(arena, "%s%s", random_text(&random, arena, 6),
                                      ENDS[seed % COUNT_OF(ENDS)]);
        add_in_memory(&it, IN_EXPORT, id, AFTER);
        assert_delivers(&it, arena_printf(arena, "%s?", id));

        RepairReport report = {"prod", .index = it.index, .merge = &it.merge};
        cJSON *json =
            json_parse(json_span(buf_finish((Buf[]){repair_report_json(&report)}, arena)));
        assert_int_equal(cJSON_GetArraySize(json_get(json, "resent")), 1);
        cJSON_Delete(json);
        for (const char *at = buf_finish((Buf[]){repair_report_markdown(&report)}, arena); *at;
             at++)
            assert_true(*at == '\n' || (unsigned char)*at >= ' ');
        record_index_free(it.index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_browsed_message_is_left_out_only_if_a_broker_consumed_it),
        cmocka_unit_test(a_scan_that_finds_more_is_a_shortfall),
        cmocka_unit_test(any_id_comes_back_whole_and_stays_text_in_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
