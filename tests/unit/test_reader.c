/* Searching and describing a message, and reading the pending records of a store. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <zlib.h>

#include "probes/base/str.h"
#include "probes/kahadb/scan/pending_records.h"
#include "probes/kahadb/scan/store_scanner.h"
#include "probes/messages/describe.h"
#include "probes/messages/text_search.h"
#include "probes/openwire/properties.h"
#include "tests/unit/journal_fixture.h"

static ByteSpan with_length(size_t length, ByteSpan bytes)
{
    Buf all = {0};
    bytes_add_u32(&all, (uint32_t)length);
    buf_add(&all, bytes.data, bytes.length);
    ByteSpan copy = bytes_copy(test_arena(), bytes_of(&all));
    buf_free(&all);
    return copy;
}

/* As ActiveMQ's client stores each kind of content. */
static JmsMessage message_of(JmsBodyKind kind, ByteSpan content, bool compressed)
{
    JmsMessage message = {
        kind, {"ID:host-1", 1, 2, .sequence = 3}, jms_queue("orders"), .compressed = compressed};
    message.body = kind == JMS_TEXT ? with_length(content.length, content) : content;
    if (!compressed)
        return message;
    uLongf size = compressBound(message.body.length);
    unsigned char *packed = arena_alloc(test_arena(), size, 1);
    assert_int_equal(compress(packed, &size, message.body.data, message.body.length), Z_OK);
    message.body = (ByteSpan){packed, size};
    if (kind == JMS_BYTES)
        message.body = with_length(content.length, message.body);
    return message;
}

static Tristate has(const JmsMessage *message, const char *text)
{
    return text_search_match(text_search_compile(test_arena(), text), test_arena(), message);
}

static const char *random_letters(Random *random, size_t least, size_t most)
{
    size_t length = least + random_below(random, most - least + 1);
    char *text = arena_alloc(test_arena(), length + 1, 1);
    for (size_t i = 0; i < length; i++)
        text[i] = "xyXY@`\xc3"[random_below(random, 7)];
    return text;
}

static void a_search_agrees_with_strcasestr(void **state)
{
    (void)state;
    Random random = {15};
    for (int round = 0; round < 2000; round++) {
        const char *body = random_letters(&random, 0, 40), *text = random_letters(&random, 1, 4);
        JmsMessage message =
            message_of(round % 2 ? JMS_TEXT : JMS_BYTES, bytes_of_text(body), round % 16 < 2);
        assert_int_equal(has(&message, text), tristate(strcasestr(body, text) != NULL));
    }
}

static void a_search_covers_headers_properties_and_entries(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    ByteSpan map = properties_with_long(
        arena, properties_with_text(arena, (ByteSpan){0}, "city", "Lyon \xf0\x9f\x98\x80"), "total",
        4711);
    JmsMessage in_body = message_of(JMS_MAP, map, true);
    JmsMessage in_properties = {JMS_PLAIN, in_body.id, .properties = map};
    static const char *const FOUND[] = {"lyon",       "CITY=ly",          "4711",
                                        "total=4711", "\xf0\x9f\x98\x80", "host-1:1:2:3"};
    for (size_t i = 0; i < COUNT_OF(FOUND); i++)
        assert_true(has(&in_body, FOUND[i]) == YES && has(&in_properties, FOUND[i]) == YES);
    assert_true(has(&in_body, "city=4711") == NO && has(&in_body, "orders") == NO);
    in_body.correlation_id = "order-17";
    assert_int_equal(has(&in_body, "order-17"), YES);
}

static void a_body_that_cannot_be_decompressed_is_not_taken_for_a_miss(void **state)
{
    (void)state;
    JmsMessage message = message_of(JMS_TEXT, bytes_of_text("the needle is at the end"), true);
    message.body.length -= 12;
    assert_int_equal(has(&message, "end"), TRI_UNKNOWN);
    assert_true(message_describe(test_arena(), &message, 0, 100).body_cut);
}

static void a_description_is_cut_between_characters(void **state)
{
    (void)state;
    JmsMessage message = message_of(JMS_TEXT, bytes_of_text("a\xc3\xa9z"), true);
    Message cut = message_describe(test_arena(), &message, 0, 2);
    Message whole = message_describe(test_arena(), &message, 0, 4);
    assert_true(str_equal(cut.body, "a") && cut.body_cut);
    assert_true(str_equal(whole.body, "a\xc3\xa9z") && !whole.body_cut);

    static const unsigned char VALUES[] = {
        PROPERTY_BOOLEAN, 1, PROPERTY_FLOAT, 0x3d, 0xcc, 0xcc, 0xcd};
    message = message_of(JMS_STREAM, (ByteSpan){VALUES, sizeof VALUES}, false);
    Message stream = message_describe(test_arena(), &message, 0, 100);
    assert_true(stream.entries.count == 2 && !stream.body_cut);
    assert_string_equal(stream.entries.items[1].value, "0.1");
}

static bool add_id(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    Strings *ids = context;
    *ARRAY_PUSH(test_arena(), *ids) =
        record->whole.data ? (const char *)bytes_copy(test_arena(), record->message_id).data : NULL;
    return true;
}

/* Transactions take effect out of the journal's order, and another queue leaves long gaps. */
static Strings write_store(const char *directory, Random *random)
{
    Arena *arena = test_arena();
    const char *padding = arena_printf(arena, "%*s", 600 * 1024, "");
    Strings expected = {0};
    Buf file = {0};
    for (int id = 1, number = 0; id <= 3; id++) {
        const char *late = arena_printf(arena, "late %d", id);
        fixture_batch(&file,
                      (RecordSpec){KAHA_ADD, "q", .id = late, .payload = "x", .transaction = id});
        for (int i = 0; i < 50; i++) {
            const char *name = *ARRAY_PUSH(arena, expected) = arena_printf(arena, "m%d", number++);
            fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = name, .payload = "x"});
            if (!random_below(random, 20))
                fixture_batch(&file,
                              (RecordSpec){KAHA_ADD, "other", .id = name, .payload = padding});
        }
        fixture_batch(&file, (RecordSpec){KAHA_COMMIT, .transaction = id});
        *ARRAY_PUSH(arena, expected) = late;
        fixture_finish(directory, id, &file);
    }
    buf_free(&file);
    return expected;
}

static void any_range_of_a_backlog_is_read_in_either_direction(void **state)
{
    (void)state;
    Random random = {2};
    const char *directory = fixture_directory("ranges");
    Strings expected = write_store(directory, &random);
    Error error = {0};
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    StoreScanner *scanner = store_scanner_open(source, &(KahaStore){".", .path = directory},
                                               (StoreScannerOptions){0}, &error);
    PendingIndexes all = store_scanner_pending(scanner, "queue://q");
    assert_int_equal(all.count, expected.count);
    for (int round = 0; round < 100; round++) {
        bool backwards = round % 2, deleted = round >= 80;
        if (round == 80)
            assert_int_equal(remove(fixture_path(directory, 2)), 0);
        size_t first = random_below(&random, all.count);
        size_t count = random_below(&random, all.count - first + 1);
        Strings ids = {0};
        assert_true(pending_records_read(&(PendingRecords){&scanner->journals, &scanner->replay.set,
                                                           all.items + first, count, backwards,
                                                           add_id, &ids},
                                         &error));
        assert_int_equal(ids.count, count);
        for (size_t i = 0; i < count; i++) {
            size_t position = first + (backwards ? count - 1 - i : i);
            bool gone = deleted && position / 51 == 1;
            assert_true(str_equal(ids.items[i], gone ? NULL : expected.items[position]));
        }
    }
    free(all.items);
    store_scanner_free(scanner);
    kaha_source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_agrees_with_strcasestr),
        cmocka_unit_test(a_search_covers_headers_properties_and_entries),
        cmocka_unit_test(a_body_that_cannot_be_decompressed_is_not_taken_for_a_miss),
        cmocka_unit_test(a_description_is_cut_between_characters),
        cmocka_unit_test(any_range_of_a_backlog_is_read_in_either_direction),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
