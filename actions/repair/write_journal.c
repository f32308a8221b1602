#include "actions/repair/write_journal.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/writer.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_file.h"
#include "probes/openwire/store_version.h"

enum { MIN_FILE_BYTES = 1 << 20, MAX_FILE_BYTES = 32 << 20 };

static KahaRecord record_on(const RepairDestination *destination, KahaCommand command)
{
    KahaDestinationType type = destination->kind == DESTINATION_TOPIC ? KAHA_TOPIC : KAHA_QUEUE;
    return (KahaRecord){command, .destination_type = type,
                        .destination = bytes_of_text(destination->name)};
}

static bool spool_failed(Error *error)
{
    return FAIL(error, ERROR_FAILED,
                "cannot use a temporary file in amqtop's state directory: %s. Free enough space "
                "there for the pending messages, or set XDG_STATE_HOME",
                strerror(errno));
}

/* The spool. Each source is read once, in its own order, and the wanted records are copied to a
 * temporary file. The new journal then takes them from there in the new order. */

typedef struct {
    FILE *file;
    Number length;
    KeptMessage **next, **end; /* the messages wanted from the current source, by offset */
    bool old_layout;           /* of the new store's messages */
} Spooler;

static bool is_wanted(const Spooler *spooler, Number offset)
{
    return spooler->next < spooler->end && (*spooler->next)->ref->offset == offset;
}

static bool spool(Spooler *spooler, ByteSpan record, Error *error)
{
    KeptMessage *message = *spooler->next++;
    message->spooled_at = spooler->length;
    message->spooled_bytes = (uint32_t)record.length;
    spooler->length += (Number)record.length;
    return fwrite(record.data, record.length, 1, spooler->file) == 1 || spool_failed(error);
}

static bool spool_add(Spooler *spooler, KahaRecord add, Error *error)
{
    Buf bytes = {0}, frame = {0};
    add.command = KAHA_ADD;
    /* A broker reads a whole store in one OpenWire layout, and the old store may have had both. */
    if (openwire_has_old_layout(add.payload) != spooler->old_layout) {
        Arena *arena = arena_new();
        JmsMessage message;
        if (codec_read_message(arena, add.payload, &message)) {
            codec_add_stored_message(&frame, &message, spooler->old_layout);
            add.payload = bytes_of(&frame);
        }
        arena_free(arena);
    }
    kaha_put_record(&bytes, &add);
    bool spooled = spool(spooler, bytes_of(&bytes), error);
    buf_free(&bytes);
    buf_free(&frame);
    return spooled;
}

static bool spool_batch(void *context, const KahaBatch *batch, Error *error)
{
    Spooler *spooler = context;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = kaha_record_offset(batch, rest);
        KahaRecord record;
        if (!kaha_next_record(&rest, &record) || !is_wanted(spooler, offset))
            continue;
        const RepairTransaction *tx = (*spooler->next)->ref->tx;
        if (tx && tx->outcome == TX_PREPARED ? !spool(spooler, record.whole, error)
                                             : !spool_add(spooler, record, error))
            return false;
    }
    return true;
}

static bool spool_exported(void *context, const JmsMessage *message, Number number, Error *error)
{
    Spooler *spooler = context;
    if (!is_wanted(spooler, number))
        return true;
    const MessageRef *ref = (*spooler->next)->ref;
    /* The broker would never remove a non-persistent message from the store. */
    JmsMessage stored = *message;
    stored.persistent = true;
    stored.transaction = (ByteSpan){0};
    Buf frame = {0};
    codec_add_stored_message(&frame, &stored, spooler->old_layout);
    Arena *arena = arena_new();
    KahaRecord add = record_on(ref->destination, KAHA_ADD);
    add.message_id = bytes_of_text(ref_id(arena, ref));
    add.payload = bytes_of(&frame);
    add.priority = message->priority;
    add.priority_supported = ref->destination->prioritized;
    bool spooled = spool_add(spooler, add, error);
    arena_free(arena);
    buf_free(&frame);
    return spooled;
}

/* A source may fail after the last message that is wanted from it, which does no harm. */
static bool spool_source(Spooler *spooler, KahaSource *const *readers, Error *error)
{
    const RepairSource *source = (*spooler->next)->ref->source;
    Arena *arena = arena_new();
    MessageFile file;
    Error failure = {ERROR_FAILED, "it has changed since it was read"};
    JournalVisitor visitor = {spool_batch, .context = spooler, .read_holes = true};
    if (source->store)
        kaha_read_journal(readers[source->broker], &source->file, visitor, &(bool){false},
                          &failure);
    else
        message_file_read(arena, source->file.path, &file, spool_exported, spooler, &failure);
    arena_free(arena);
    return (spooler->next == spooler->end && !ferror(spooler->file)) ||
           FAIL(error, failure.kind, "cannot copy from %s: %s", source->file.path, failure.text);
}

static int compare_sources(const void *left, const void *right)
{
    const MessageRef *a = (*(KeptMessage *const *)left)->ref,
                     *b = (*(KeptMessage *const *)right)->ref;
    if (a->source != b->source)
        return ORDER((uintptr_t)a->source, (uintptr_t)b->source);
    return ORDER(a->offset, b->offset);
}

static bool spool_all(const RecordIndex *index, MergeResult *merge, JournalOutput output,
                      Error *error)
{
    ARRAY(KeptMessage *)
    wanted = {xcalloc(merge->messages.count + merge->prepared.count + 1, sizeof(KeptMessage *)),
              .count = 0};
    FOR_EACH (KeptMessage, message, merge->messages)
        wanted.items[wanted.count++] = message;
    FOR_EACH (KeptMessage, message, merge->prepared)
        wanted.items[wanted.count++] = message;
    SORT(wanted, compare_sources);

    Spooler spooler = {output.spool, 0, wanted.items, wanted.items,
                       index->openwire_version < OPENWIRE_NEW_MESSAGES};
    KeptMessage **last = wanted.items + wanted.count;
    bool spooled = true;
    while (spooled && spooler.next < last) {
        while (spooler.end < last && (*spooler.end)->ref->source == (*spooler.next)->ref->source)
            spooler.end++;
        spooled = spool_source(&spooler, output.readers, error);
    }
    free(wanted.items);
    return spooled && (fflush(output.spool) == 0 || spool_failed(error));
}

/* The files of one store. After a failure, these functions do nothing. */

typedef struct {
    JournalOutput output;
    const RepairStore *store;
    Number id;
    size_t file_length;
    Buf file;
    Error *error;
    bool failed;
} JournalWriter;

static void end_file(JournalWriter *writer)
{
    if (writer->failed || !writer->file.length)
        return;
    kaha_put_end_marker(&writer->file);
    writer->failed = !writer->output.put(writer->output.context, writer->store, ++writer->id,
                                         &writer->file, writer->error);
    buf_clear(&writer->file);
}

/* Each record gets its own batch, so that any later damage destroys as little as possible. */
static void put_bytes(JournalWriter *writer, ByteSpan record)
{
    if (writer->file.length + KAHA_BATCH_HEADER_BYTES + record.length + KAHA_MARKER_BYTES >
        writer->file_length)
        end_file(writer);
    if (!writer->failed)
        kaha_put_batch(&writer->file, record);
}

static void put_record(JournalWriter *writer, KahaRecord record)
{
    Buf bytes = {0};
    kaha_put_record(&bytes, &record);
    put_bytes(writer, bytes_of(&bytes));
    buf_free(&bytes);
}

static void put_spooled(JournalWriter *writer, const KeptMessage *message)
{
    if (writer->failed)
        return;
    uint8_t *bytes = xreallocarray(NULL, message->spooled_bytes, 1);
    if (pread(fileno(writer->output.spool), bytes, message->spooled_bytes, message->spooled_at) ==
        (ssize_t)message->spooled_bytes)
        put_bytes(writer, (ByteSpan){bytes, message->spooled_bytes});
    else
        writer->failed = !spool_failed(writer->error);
    free(bytes);
}

/* If no broker listed the subscription, its key is split at the last colon, because client ids
 * often contain colons. */
static void add_subscription_info(Buf *frame, const RepairDurable *durable)
{
    Arena *arena = arena_new();
    JmsSubscription subscription = {durable->listed.client_id, durable->listed.name,
                                    durable->listed.topic, durable->listed.selector, false};
    bool converts = durable->info.data && !(durable->recreated && subscription.name) &&
                    codec_read_subscription(arena, durable->info, &subscription);
    if (!converts && !subscription.name) {
        const char *colon = strrchr(durable->key, ':');
        size_t length = colon ? (size_t)(colon - durable->key) : 0;
        subscription.client_id = arena_strndup(arena, durable->key, length);
        subscription.name = colon ? colon + 1 : durable->key;
        subscription.topic = durable->destination->name;
    }
    codec_add_subscription(frame, &subscription, durable->destination->name);
    arena_free(arena);
}

static void put_durable(JournalWriter *writer, RepairDurable *durable)
{
    Buf frame = {0};
    KahaRecord record = record_on(durable->destination, KAHA_SUBSCRIPTION);
    record.subscription = bytes_of_text(durable->key);
    record.payload = durable->info;
    if (!record.payload.data || (durable->recreated && durable->listed.name) ||
        openwire_has_old_layout(record.payload)) {
        add_subscription_info(&frame, durable);
        record.payload = bytes_of(&frame);
    }
    put_record(writer, record);
    buf_free(&frame);
    durable->written = true;
}

static void put_ack(JournalWriter *writer, const KeptMessage *message, const RepairDurable *durable)
{
    Arena *arena = arena_new();
    KahaRecord ack = record_on(durable->destination, KAHA_REMOVE);
    ack.message_id = bytes_of_text(ref_id(arena, message->ref));
    ack.subscription = bytes_of_text(durable->key);
    put_record(writer, ack);
    arena_free(arena);
}

/* A subscription gets every message that follows its record. So the record goes just before the
 * first message that is pending for it, and each later message that it has already consumed is
 * followed by an ack. */
static void put_message(JournalWriter *writer, const KeptMessage *message)
{
    FOR_EACH (RepairDurable *const, durable, message->pending_for)
        if (!(*durable)->written)
            put_durable(writer, *durable);
    put_spooled(writer, message);
    size_t next_pending = 0; /* both arrays are in the same order */
    FOR_EACH (RepairDurable *const, durable, message->ref->destination->durables) {
        if (next_pending < message->pending_for.count &&
            message->pending_for.items[next_pending] == *durable)
            next_pending++;
        else if ((*durable)->written)
            put_ack(writer, message, *durable);
    }
}

static void put_empty(JournalWriter *writer, const RecordIndex *index,
                      const RepairDestination *destination)
{
    FOR_EACH (RepairDurable *const, durable, destination->durables)
        if ((*durable)->is_kept && !(*durable)->written)
            put_durable(writer, *durable);
    if (destination->kind == DESTINATION_QUEUE && !messages_to_deliver(destination) &&
        destination_is_kept(index, destination)) {
        /* No record creates a queue, but the replay of any ack does. */
        KahaRecord ack = record_on(destination, KAHA_REMOVE);
        ack.message_id = bytes_of_text("ID:amqtop:0:0:0");
        put_record(writer, ack);
    }
}

static void put_prepared(JournalWriter *writer, KeptMessages prepared)
{
    const RepairTransaction *open = NULL;
    FOR_EACH (const KeptMessage, message, prepared) {
        if (message->ref->destination->store != writer->store)
            continue;
        if (open && open != message->ref->tx)
            put_bytes(writer, open->prepare);
        open = message->ref->tx;
        put_spooled(writer, message);
    }
    if (open)
        put_bytes(writer, open->prepare);
}

static void put_store(JournalWriter *writer, const RecordIndex *index, const MergeResult *merge)
{
    const RepairStore *store = writer->store;
    writer->id = store->files.count ? store->files.items[store->files.count - 1] : 0;
    writer->file_length = (size_t)MIN(MAX(store->file_length, MIN_FILE_BYTES), MAX_FILE_BYTES);
    size_t first = 0; /* the messages are in the order of the destinations */
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        size_t end = first + (size_t)messages_to_deliver(*destination);
        assert((*destination)->store || end == first);
        if ((*destination)->store == store) {
            for (size_t i = first; i < end; i++) {
                assert(merge->messages.items[i].ref->destination == *destination);
                put_message(writer, &merge->messages.items[i]);
            }
            put_empty(writer, index, *destination);
        }
        first = end;
    }
    put_prepared(writer, merge->prepared);
    end_file(writer);
}

bool repair_write_journals(const RecordIndex *index, MergeResult *merge, JournalOutput output,
                           Error *error)
{
    JournalWriter writer = {output, .error = error,
                            .failed = !spool_all(index, merge, output, error)};
    FOR_EACH (RepairStore *const, store, index->stores) {
        writer.store = *store;
        put_store(&writer, index, merge);
    }
    buf_free(&writer.file);
    return !writer.failed;
}
