/* Encoded snapshots decode to what was encoded, whether by this release or by the first. */
#include <locale.h>
#include <math.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/database.h"
#include "probes/history/replay_cursor.h"
#include "probes/history/schema_tables.h"
#include "tests/unit/random_record.h"
#include "tests/unit/sample_pair.h"
#include "tui/console/keys.h"
#include "tui/console/screen.h"
#include "views/screens/tabs.h"

static const char GOLDEN[] = "tests/unit/version-1.amqtop";

static char *text_of(Arena *arena, const Snapshot *snapshot)
{
    return record_text(arena, snapshot_encode(arena, snapshot, NULL));
}

static Snapshot *snapshot_of(const char *text)
{
    return snapshot_decode(record_from_text(test_arena(), text), DECODE_ALL);
}

/* Renders every view, a row's details and the evidence. Takes over the reference. */
static const char *all_screens(Arena *arena, const Snapshot *snapshot)
{
    Session session;
    session_init(&session);
    session.width = 120;
    session.height = 40;
    session_set_snapshot(&session, snapshot);
    Buf text = {0};
    for (size_t i = 0; i < 2 * TAB_COUNT + 1; i++) {
        keys_press(&session, i == 2 * TAB_COUNT ? 'e' : i % 2 ? 'd' : (Key)('1' + i / 2));
        Lines lines = screen_lines(&session, arena);
        FOR_EACH (const Line, line, lines)
            FOR_EACH (const TextSpan, span, *line)
                buf_add_text(&text, span->text);
    }
    session_free(&session);
    return buf_finish(&text, arena);
}

static void random_snapshots_come_back(void **state)
{
    (void)state;
    Random random = {1};
    for (int i = 0; i < 100; i++) {
        Arena *arena = arena_new();
        const Snapshot *written = random_snapshot(&random, 0);
        const Snapshot *read = snapshot_decode(snapshot_encode(arena, written, NULL), DECODE_ALL);
        assert_string_equal(read->reason, written->reason);
        assert_int_equal(read->brokers[1].pid, written->brokers[1].pid);
        assert_string_equal(text_of(arena, read), text_of(arena, written));
        shared_release(written);
        shared_release(read);
        arena_free(arena);
    }
}

static void views_show_a_record_as_they_did_the_snapshot(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Catalog *catalog = sample_busy_catalog();
    catalog->stores.items[0].path = "/store/dir";
    const Snapshot *live = sample_snapshot(catalog);
    const Snapshot *read = snapshot_decode(snapshot_encode(arena, live, NULL), DECODE_ALL);
    assert_ptr_equal(read->catalog->destinations.items[2].store, read->catalog->stores.items);
    assert_string_equal(read->catalog->inventories[0]->destinations.items[2].name, "orders.new");
    const char *screens = all_screens(arena, read);
    assert_contains(screens, "81,204");
    assert_string_equal(screens, all_screens(arena, live));
}

static void a_long_record_without_details_keeps_the_rest(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 8; round++) {
        Catalog *catalog = sample_catalog();
        Arena *arena = shared_arena(catalog);
        for (size_t i = 0, count = 500 + random_below(&random, 1500); i < count; i++)
            sample_queue(catalog, 0, arena_printf(arena, "q.%zu", i), (Number)i)->mbean.before =
                arena_printf(arena, "%0*d", (int)random_below(&random, 200), 0);
        const Snapshot *written = sample_snapshot(catalog);
        ByteSpan record = snapshot_encode(arena, written, NULL);
        const Snapshot *brief = snapshot_decode(record, DECODE_FIGURES);
        const Snapshot *whole = snapshot_decode(record, DECODE_ALL);
        assert_int_equal(brief->catalog->destinations.count, catalog->destinations.count);
        for (size_t i = 0; i < catalog->destinations.count; i++) {
            const Destination *queue = catalog->destinations.items[i].destination;
            const Destination *read = brief->catalog->destinations.items[i].destination;
            assert_string_equal(read->name, queue->name);
            assert_int_equal(read->depth, i);
            assert_null(read->mbean.before);
            assert_string_equal(
                destination_mbean(arena, whole->catalog->destinations.items[i].destination),
                queue->mbean.before);
        }
        assert_int_equal(brief->catalog->stores_state.known, catalog->stores_state.known);
        shared_release(whole);
        shared_release(brief);
        shared_release(written);
    }
}

static void missing_fields_are_unknown_and_new_ones_are_skipped(void **state)
{
    (void)state;
    const Snapshot *read = snapshot_of("amqtop record 1\nmood\tfine\nverdict\tsplendid\n"
                                       "brokers.role\tactive\tdozing\nbrokers.pid\t7\n"
                                       "catalog.destinations\t1\n");
    assert_int_equal(read->verdict, VERDICT_UNKNOWN);
    assert_int_equal(read->brokers[0].role, ROLE_ACTIVE);
    assert_int_equal(read->brokers[1].role, ROLE_UNKNOWN);
    assert_int_equal(read->brokers[0].pid, 7);
    assert_false(known(read->brokers[1].pid));
    assert_true(isnan(read->brokers[0].io.read_ms));
    assert_false(known(read->catalog->destinations.items[0].destination->depth));
    assert_false(read->catalog->destinations_state.known);
    shared_release(read);
}

static void unreadable_records_are_refused(void **state)
{
    (void)state;
    assert_null(snapshot_of("amqtop record 2\npair\tprod\n"));
    assert_null(snapshot_of("amqtop record 1\ncatalog.destinations\t100000000\n"));
    assert_null(snapshot_decode((ByteSpan){0}, DECODE_ALL));
    ByteSpan whole = record_from_text(test_arena(), "amqtop record 1\npair\tprod\n");
    assert_null(snapshot_decode((ByteSpan){whole.data, whole.length - 1}, DECODE_ALL));
}

static void views_survive_any_record(void **state)
{
    (void)state;
    Random random = {2};
    int shown = 0;
    assert_contains(all_screens(test_arena(), snapshot_blank()), "UNKNOWN");
    for (int i = 0; i < 100; i++) {
        Arena *arena = arena_new();
        const Snapshot *written = random_snapshot(&random, 0);
        const char *text = random_damage(&random, arena, text_of(arena, written));
        const Snapshot *read = snapshot_decode(record_from_text(arena, text), DECODE_ALL);
        shown += read && *all_screens(arena, read);
        shared_release(written);
        arena_free(arena);
    }
    assert_true(shown > 50);
}

static size_t size_of(const SchemaField *field)
{
    return field->kind == FIELD_INLINE     ? field->count * field->schema->size
           : field->kind == FIELD_ARRAY    ? sizeof(AnyArray)
           : field->kind == FIELD_TEMPLATE ? sizeof(Template)
           : field->kind == FIELD_SPANS    ? sizeof(Trend)
                                           : 1;
}

/* Lists each struct with the number of its 8-byte words that no field covers. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas nest */
static void find_gaps(Buf *found, const char *name, const Schema *schema)
{
    size_t gaps = 0;
    for (size_t word = 0; word < schema->size; word += 8) {
        bool stored = false;
        for (const SchemaField *field = schema->fields; field < schema->fields + schema->count;
             field++)
            stored |= field->offset < word + 8 && field->offset + size_of(field) > word;
        gaps += !stored;
    }
    if (gaps && !str_equal(name, "reading") && !str_equal(name, "store"))
        buf_printf(found, "%s:%zu ", name, gaps);
    for (const SchemaField *field = schema->fields; field < schema->fields + schema->count; field++)
        if (field->schema)
            find_gaps(found, field->name, field->schema);
}

/* If this fails, a new member needs its row in schema_tables.c. Left out on purpose:
 * `history_problem`, a store's scan, the lists of an inventory, the events of a timeline, what only
 * the next poll needs of those two, the markers of rotations, `unproved`, `peer_sign`, the count of
 * scheduled jobs, the clients and connectors, what a transaction holds, and what only an action
 * needs of a marker or a unit. */
static void every_member_is_stored(void **state)
{
    (void)state;
    Buf found = {0};
    find_gaps(&found, "snapshot", &SNAPSHOT_SCHEMA);
    assert_string_equal(
        buf_text(&found),
        "snapshot:3 marks:3 procedures:13 holds:3 contested:3 pulse:4 unit:4 stores:1 "
        "inventories[0]:16 transactions:3 inventories[1]:16 transactions:3 timeline:5 findings:1 "
        "gone:1 unseen:1 holdings:1 ");
    buf_free(&found);
}

/* Never regenerate this file: it stands for what users have. Add another for a new version. */
static void the_first_version_opens_whole(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Database db;
    assert_true(db_open_to_read(&db, GOLDEN));
    size_t compared = 0;
    for (Query row = db_query(&db, "SELECT body FROM records", NULL, 0); query_next(&row);) {
        const Snapshot *read = snapshot_decode(query_bytes(&row, 0), DECODE_ALL);
        Strings now = str_split(arena, text_of(arena, read), "\n");
        Strings then = str_split(arena, record_text(arena, query_bytes(&row, 0)), "\n");
        FOR_EACH (const char *, line, then)
            if (!strings_contain(now, *line))
                fail_msg("lost: %s", *line);
        compared += then.count;
        shared_release(read);
    }
    db_close(&db);
    assert_true(compared > 500);
}

static void the_first_version_replays(void **state)
{
    (void)state;
    Error error = {0};
    ReplayCursor *cursor = replay_cursor_open(GOLDEN, &error);
    ReplayFrames frames = replay_cursor_frames(cursor);
    const Snapshot *last = replay_cursor_snapshot(cursor, frames.items[frames.count - 1]);
    assert_int_equal(last->verdict, VERDICT_HEALTHY);
    assert_int_equal(last->catalog->destinations.items[2].destination->depth, 81204);
    assert_int_equal(last->timeline->events.count, 37); /* one of each kind that it had */
    FOR_EACH (const Event, event, last->timeline->events)
        assert_string_equal(event_kind_name(event->kind), event->text);
    assert_string_equal(replay_cursor_text(cursor, "mq-a/log"), "INFO | started\n");
    shared_release(last);
    replay_cursor_close(cursor);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_snapshots_come_back),
        cmocka_unit_test(views_show_a_record_as_they_did_the_snapshot),
        cmocka_unit_test(a_long_record_without_details_keeps_the_rest),
        cmocka_unit_test(missing_fields_are_unknown_and_new_ones_are_skipped),
        cmocka_unit_test(unreadable_records_are_refused),
        cmocka_unit_test(views_survive_any_record),
        cmocka_unit_test(every_member_is_stored),
        cmocka_unit_test(the_first_version_opens_whole),
        cmocka_unit_test(the_first_version_replays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
