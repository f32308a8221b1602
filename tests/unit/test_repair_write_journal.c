/* Repairs a corrupt journal and an export into a new store, which the scanner then replays. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "actions/repair/merge.h"
#include "actions/repair/read_sources.h"
#include "actions/repair/write_journal.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/record.h"
#include "probes/kahadb/format/writer.h"
#include "probes/kahadb/scan/store_scanner.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_file.h"
#include "tests/unit/unit.h"

enum { MESSAGES = 40 };

static const char *const DESTINATIONS[] = {"queue://orders", "billing:one", "billing:two"};
enum { QUEUE, DESTINATION_COUNT = COUNT_OF(DESTINATIONS) };

typedef struct {
    Arena *arena;
    Random random;
    const char *directory;
    Buf journal;
    bool pending[DESTINATION_COUNT][MESSAGES + 1];
    Number damaged;
} Fixture;

static const char *in_directory(const Fixture *fixture, const char *name)
{
    return arena_printf(fixture->arena, "%s/%s", fixture->directory, name);
}

static void write_file(const char *path, const Buf *bytes)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes->data, bytes->length, 1, file), 1);
    assert_int_equal(fclose(file), 0);
}

static KahaRecord record_for(size_t destination, KahaCommand command)
{
    return (KahaRecord){.command = command,
                        .destination_type = destination == QUEUE ? KAHA_QUEUE : KAHA_TOPIC,
                        .destination = bytes_of_text(destination == QUEUE ? "orders" : "prices"),
                        .subscription = destination == QUEUE
                                            ? (ByteSpan){0}
                                            : bytes_of_text(DESTINATIONS[destination])};
}

static void append(Fixture *fixture, KahaRecord record)
{
    Buf bytes = {0};
    kaha_put_record(&bytes, &record);
    kaha_put_batch(&fixture->journal, bytes_of(&bytes));
    buf_free(&bytes);
}

static void subscribe(Fixture *fixture, size_t destination)
{
    Buf frame = {0};
    JmsSubscription subscription = {"billing", strchr(DESTINATIONS[destination], ':') + 1,
                                    .topic = "prices"};
    codec_add_subscription(&frame, &subscription, "prices");
    KahaRecord record = record_for(destination, KAHA_SUBSCRIPTION);
    record.payload = bytes_of(&frame);
    append(fixture, record);
    buf_free(&frame);
}

static JmsMessage message_numbered(Fixture *fixture, size_t number)
{
    size_t length = 100 + random_below(&fixture->random, 200000);
    return (JmsMessage){JMS_BYTES,
                        {"ID:host-1", 1, 1, (int64_t)number, 0, NULL},
                        jms_queue("orders"),
                        .timestamp = 1000 + (WallTime)number,
                        .body = {arena_alloc(fixture->arena, length, 1), length}};
}

static void send_one(Fixture *fixture, size_t number, MessageWriter *export)
{
    bool on_topic = random_below(&fixture->random, 2), damaged = !random_below(&fixture->random, 5);
    bool in_memory = !on_topic && random_below(&fixture->random, 2), acked = false;
    JmsMessage message = message_numbered(fixture, number);
    Buf frame = {0};
    codec_add_message(&frame, &message);
    KahaRecord add = record_for(on_topic, KAHA_ADD);
    add.message_id = bytes_of_text(jms_id_key(fixture->arena, &message.id));
    add.payload = bytes_of(&frame);
    append(fixture, add);
    buf_free(&frame);
    if (damaged)
        fixture->journal.data[fixture->journal.length - 50] ^= 1;
    if (in_memory)
        assert_true(message_writer_add(export, &message, &(Error){0}));
    for (size_t destination = on_topic; destination < (on_topic ? DESTINATION_COUNT : 1);
         destination++) {
        KahaRecord ack = record_for(destination, KAHA_REMOVE);
        ack.message_id = add.message_id;
        bool acks = !random_below(&fixture->random, 3);
        if (acks)
            append(fixture, ack);
        acked |= acks;
        fixture->pending[destination][number] = !acks && (!damaged || in_memory);
    }
    fixture->damaged += damaged && !in_memory && !acked;
}

static void make_sources(Fixture *fixture)
{
    Error error = {0};
    MessageWriter *export =
        message_writer_open(in_directory(fixture, "export"), &(MessageOrigin){0}, &error);
    assert_non_null(export);
    subscribe(fixture, 1);
    subscribe(fixture, 2);
    for (size_t number = 1; number <= MESSAGES; number++)
        send_one(fixture, number, export);
    assert_true(message_writer_finish(export, NULL, &error));
    message_writer_free(export);
    kaha_put_end_marker(&fixture->journal);
    write_file(in_directory(fixture, "db-7.log"), &fixture->journal);
    buf_free(&fixture->journal);
}

static bool put_file(void *context, const RepairStore *store, Number id, const Buf *bytes,
                     Error *error)
{
    (void)store, (void)error;
    const Fixture *fixture = context;
    assert_true(id > 7);
    write_file(in_directory(fixture, arena_printf(fixture->arena, "new/db-%d.log", (int)id)),
               bytes);
    return true;
}

static void repair(Fixture *fixture, KahaSource *source)
{
    Error error = {0};
    RecordIndex *index = record_index_new();
    JournalDirectory directory = {source, 0, fixture->directory, ".", IN_STORE, false};
    assert_true(repair_read_journals(index, directory, &error));
    assert_true(repair_read_export(index, in_directory(fixture, "export"), IN_EXPORT, &error));
    RepairDestination *queue = record_index_destination(index, DESTINATION_QUEUE, "orders");
    queue->store = record_index_store(index, ".");
    queue->store->file_length = 0; /* so that there are several new files */
    MergeResult merge = merge_sources(index);
    assert_int_equal(
        queue->counts.lost_known +
            record_index_destination(index, DESTINATION_TOPIC, "prices")->counts.lost_known,
        fixture->damaged);

    FILE *spool = tmpfile();
    assert_int_equal(mkdir(in_directory(fixture, "new"), 0700), 0);
    assert_true(repair_write_journals(index, &merge,
                                      (JournalOutput){&source, spool, put_file, fixture}, &error));
    fclose(spool);
    record_index_free(index);
}

typedef struct {
    bool *pending;
    int64_t last;
} Consumer;

static bool consume(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    Consumer *consumer = context;
    JmsMessage message;
    assert_true(codec_read_message(test_arena(), record->payload, &message));
    assert_true(message.id.sequence > consumer->last && consumer->pending[message.id.sequence]);
    consumer->last = message.id.sequence;
    consumer->pending[consumer->last] = false;
    return true;
}

static void check_replay(Fixture *fixture, KahaSource *source)
{
    Error error = {0};
    KahaStore store = {".", .path = in_directory(fixture, "new")};
    StoreScanner *scanner = store_scanner_open(source, &store, (StoreScannerOptions){0}, &error);
    assert_non_null(scanner);
    assert_int_equal(store_scanner_result(scanner)->damage.count, 0);
    for (size_t destination = 0; destination < DESTINATION_COUNT; destination++) {
        Number gone;
        assert_non_null(scan_destination(store_scanner_result(scanner), DESTINATIONS[destination]));
        assert_true(store_scanner_read_pending(scanner, DESTINATIONS[destination], consume,
                                               &(Consumer){fixture->pending[destination], 0}, &gone,
                                               &error));
        for (size_t number = 1; number <= MESSAGES; number++)
            assert_false(fixture->pending[destination][number]);
    }
    store_scanner_free(scanner);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void the_new_store_replays_to_each_backlogs_pending_messages(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        char directory[] = "/tmp/amqtop-repair-XXXXXX";
        Fixture fixture = {arena_new(), {seed}, .directory = mkdtemp(directory)};
        KahaSource *source = kaha_source_local((KahaSourceOptions){0});
        make_sources(&fixture);
        repair(&fixture, source);
        check_replay(&fixture, source);
        kaha_source_free(source);
        arena_free(fixture.arena);
        assert_int_equal(nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    }
}

static void a_damaged_add_is_identified_if_its_start_is_left_and_an_ack_never(void **state)
{
    (void)state;
    Fixture fixture = {test_arena(), .random = {1}};
    KahaRecord record = record_for(QUEUE, KAHA_REMOVE), found;
    record.message_id = bytes_of_text("ID:host-1:1:1:9");
    record.payload = (ByteSpan){(const unsigned char *)"\0\0\0\x09\x16 an ack", 12};
    append(&fixture, record);
    record.command = KAHA_ADD;
    record.payload = (ByteSpan){(const unsigned char *)"\0\0\0\x09\x1c a text", 12};
    append(&fixture, record);
    size_t type_at = (size_t)((char *)memrchr(fixture.journal.data, 0x1c, fixture.journal.length) -
                              fixture.journal.data);
    for (size_t length = 1; length <= fixture.journal.length; length++) {
        ByteSpan rest =
            bytes_copy(fixture.arena, (ByteSpan){bytes_of(&fixture.journal).data, length});
        assert_int_equal(kaha_next_damaged_add(&rest, &found), length > type_at);
        assert_true(length <= type_at || bytes_equal(found.message_id, record.message_id));
    }
    buf_free(&fixture.journal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_new_store_replays_to_each_backlogs_pending_messages),
        cmocka_unit_test(a_damaged_add_is_identified_if_its_start_is_left_and_an_ack_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
