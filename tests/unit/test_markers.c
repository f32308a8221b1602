#include <stdio.h>

#include "probes/base/shared.h"
#include "probes/host/markers.h"
#include "tests/unit/pair_fixture.h"
#include "tests/unit/unit.h"

static const char *ascii_text(Random *random)
{
    static const char PIECES[] = "ab \"\\'\n\t$(){}:,*";
    char *text = arena_alloc(test_arena(), 13, 1);
    for (size_t i = random_below(random, 13); i-- > 0;)
        text[i] = PIECES[random_below(random, sizeof PIECES - 1)];
    return text;
}

static ProcedureMarker random_procedure(Random *random)
{
    ProcedureMarker marker = {"failover",
                              ascii_text(random),
                              .by = ascii_text(random),
                              .started_at = FIXTURE_WALL,
                              .updated_at = FIXTURE_WALL,
                              .step = (Number)random_below(random, 9),
                              .steps = 9,
                              .title = ascii_text(random),
                              .run = "r1"};
    for (size_t i = random_below(random, 4); i > 0; i--) {
        *ARRAY_PUSH(test_arena(), marker.done) = ascii_text(random);
        notes_set(test_arena(), &marker.notes, ascii_text(random), ascii_text(random));
    }
    return marker;
}

static Markers read_one(const char *name, const char *text)
{
    Markers markers = {0};
    markers_read_file(test_arena(), &markers, name, text, FIXTURE_WALL);
    return markers;
}

static void a_procedure_is_one_line_and_reads_back_the_same(void **state)
{
    (void)state;
    Random random = {1};
    for (int i = 0; i < 300; i++) {
        ProcedureMarker marker = random_procedure(&random);
        const char *text = procedure_marker_text(test_arena(), &marker);
        assert_ptr_equal(strchr(text, '\n'), text + strlen(text) - 1);
        assert_contains(text, "\"run\": \"r1\""); /* as shared_state.sh looks for it */
        const ProcedureMarker *read = read_one("procedure.failover", text).procedures.items;
        assert_string_equal(read->title, marker.title);
        assert_int_equal(read->notes.count, marker.notes.count);
        assert_string_equal(procedure_marker_text(test_arena(), read), text);
    }
}

static void a_damaged_marker_still_counts(void **state)
{
    (void)state;
    Random random = {2};
    for (int i = 0; i < 1000; i++) {
        ProcedureMarker marker = random_procedure(&random);
        const char *text =
            random_damage(&random, test_arena(), procedure_marker_text(test_arena(), &marker));
        const ProcedureMarker *read = read_one("procedure.failover", text).procedures.items;
        assert_contains(procedure_marker_describe(test_arena(), read), "failover");
        assert_contains(procedure_marker_advice(test_arena(), read), "`");
        assert_contains(hold_marker_describe(test_arena(), read_one("hold.b", text).holds.items),
                        "held");
        assert_non_null(read_one("contested", text).contested);
    }
    Markers later = read_one("procedure.x", "{\"version\": 2, \"command\": \"x\"}");
    assert_null(later.procedures.items->command);
}

static void put_marker(Fixture *fixture, size_t broker, const char *name, const char *text,
                       Millis skew)
{
    StoreSample *store = fixture->stores[broker];
    markers_read_file(shared_arena(store), &store->markers, name, text, FIXTURE_WALL + skew);
}

static bool runs_after(Millis heartbeat_age, Millis skew_of_other_host)
{
    Fixture *fixture = fixture_healthy();
    ProcedureMarker marker = random_procedure(&(Random){3});
    char beat[32];
    snprintf(beat, sizeof beat, "%lld", (long long)(FIXTURE_WALL - heartbeat_age) / SECOND);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Millis skew = i ? 0 : skew_of_other_host;
        put_marker(fixture, i, "procedure.failover", procedure_marker_text(test_arena(), &marker),
                   skew);
        put_marker(fixture, i, "beat.r1", beat, skew);
    }
    const Markers *markers = &fixture_judge(fixture, FIXTURE_START)->markers;
    assert_int_equal(markers->procedures.count, 1);
    bool running = markers->procedures.items->running;
    fixture_free(fixture);
    return running;
}

static void a_heartbeat_is_judged_by_the_clock_that_wrote_it(void **state)
{
    (void)state;
    assert_true(runs_after(2 * (Millis)SECOND, 0));
    assert_true(runs_after(2 * (Millis)SECOND, HOUR));
    assert_false(runs_after(HEARTBEAT_TIMEOUT, 0));
    assert_false(runs_after(MINUTE, -HOUR));
}

static void a_hold_is_found_under_a_colleagues_name_for_the_broker(void **state)
{
    (void)state;
    Fixture *fixture = fixture_healthy();
    fixture->stores[1]->host_name = "node2";
    HoldMarker hold = {"ops@node2", .since = UNKNOWN, .host = "node2",
                       .base = fixture->installations[1]->paths.base};
    for (size_t i = 0; i < PAIR_SIZE; i++)
        put_marker(fixture, i, "hold.ops%40node2", hold_marker_text(test_arena(), &hold), 0);
    const Markers *markers = &fixture_judge(fixture, FIXTURE_START)->markers;
    assert_int_equal(markers->holds.count, 1);
    assert_string_equal(markers_find_hold(markers, "mq-b")->file, "hold.ops%40node2");
    fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_procedure_is_one_line_and_reads_back_the_same),
        cmocka_unit_test(a_damaged_marker_still_counts),
        cmocka_unit_test(a_heartbeat_is_judged_by_the_clock_that_wrote_it),
        cmocka_unit_test(a_hold_is_found_under_a_colleagues_name_for_the_broker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
