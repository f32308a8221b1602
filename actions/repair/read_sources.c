#include "actions/repair/read_sources.h"

#include <inttypes.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/record.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/message_file.h"

enum {
    DAMAGE_SEARCH_BYTES = 32 << 20,
    REF_SIZE_MASK = (1 << 28) - 1,
    HEADERS_BYTES = 400, /* about what a record takes besides the body and the properties */
};

typedef struct {
    RecordIndex *index;
    RepairSource *source;
    Arena *scratch; /* for one batch or message */
    bool checksummed, live;
    bool predates_store; /* see predates_store() */
    bool copying;        /* the current record is one that ack compaction copied */
} Indexer;

static char *text_of(const Indexer *indexer, ByteSpan slice)
{
    return arena_strndup(indexer->scratch, (const char *)slice.data, slice.length);
}

static JournalPos pos_of(const Indexer *indexer, Number offset)
{
    return journal_pos(indexer->source->file.id, offset);
}

static JournalGap damage_at(const Indexer *indexer, Number offset, Number length,
                            const char *reason)
{
    return (JournalGap){GAP_DAMAGE, pos_of(indexer, offset), length, reason,
                        .found_in = indexer->source->found_in};
}

static void add_damage(const Indexer *indexer, Number offset, Number length, const char *reason)
{
    record_index_add_gap(indexer->index, indexer->source->store,
                         damage_at(indexer, offset, length, reason));
}

/* Records */

static RepairDestination *destination_of(const Indexer *indexer, const KahaRecord *record)
{
    DestinationKind kind =
        record->destination_type == KAHA_TOPIC ? DESTINATION_TOPIC : DESTINATION_QUEUE;
    RepairDestination *destination =
        record_index_destination(indexer->index, kind, text_of(indexer, record->destination));
    if (!destination->store)
        destination->store = indexer->source->store;
    return destination;
}

static RepairDurable *durable_of(const Indexer *indexer, const KahaRecord *record)
{
    if (!record->subscription.data)
        return NULL;
    return record_index_durable(indexer->index, destination_of(indexer, record),
                                text_of(indexer, record->subscription));
}

static bool is_managed_xa(const KahaTransaction *transaction)
{
    return transaction->xa && transaction->number != KAHA_LOCAL_XA_FORMAT;
}

static void add_hex(Buf *name, ByteSpan bytes)
{
    buf_add_text(name, ":");
    for (size_t i = 0; i < bytes.length; i++)
        buf_printf(name, "%02x", bytes.data[i]);
}

static RepairTransaction *transaction_of(const Indexer *indexer, const KahaTransaction *transaction)
{
    if (!transaction->key.data)
        return NULL;
    Buf name = {0};
    if (is_managed_xa(transaction)) {
        buf_printf(&name, "XID:%" PRId64, transaction->number);
        add_hex(&name, transaction->global);
        add_hex(&name, transaction->branch);
    } else if (transaction->xa) {
        buf_printf(&name, "TX:%s:%s", text_of(indexer, transaction->global),
                   text_of(indexer, transaction->branch));
    } else {
        buf_printf(&name, "TX:%s:%" PRId64, text_of(indexer, transaction->global),
                   transaction->number);
    }
    return record_index_transaction(indexer->index, buf_finish(&name, indexer->scratch));
}

/* `id` is a TransactionId in OpenWire. */
static RepairTransaction *transaction_named_by(const Indexer *indexer, ByteSpan id)
{
    KahaTransaction transaction = {.key = id};
    transaction.xa = loose_take_type(&id) == TYPE_XA_TRANSACTION_ID;
    transaction.number = loose_take_integer(&id, transaction.xa ? 4 : 8);
    if (transaction.xa) {
        transaction.global = loose_take_bytes(&id);
        transaction.branch = loose_take_bytes(&id);
    } else {
        loose_expect(&id, loose_take_type(&id) == TYPE_CONNECTION_ID && loose_take_flag(&id));
        transaction.global = loose_take_utf(&id);
    }
    return id.data ? transaction_of(indexer, &transaction) : NULL;
}

static MessageRef ref_of(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    return (MessageRef){.destination = destination_of(indexer, record),
                        .source = indexer->source,
                        .tx = transaction_of(indexer, &record->transaction),
                        .sent_at = UNKNOWN,
                        .offset = (uint32_t)offset,
                        .copied = indexer->copying};
}

static void set_send_details(MessageRef *ref, const JmsMessage *message)
{
    WallTime sent_at = message->broker_in ? message->broker_in : message->timestamp;
    ref->sent_at = sent_at > 0 ? sent_at : UNKNOWN;
    ref->broker_sequence = message->id.broker_sequence;
}

static void index_add(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    JmsMessage message;
    bool readable = codec_read_message(indexer->scratch, record->payload, &message);
    if (!readable && !indexer->checksummed) {
        add_damage(indexer, offset, (Number)record->whole.length, "a message that cannot be read");
        return;
    }
    MessageRef ref = ref_of(indexer, record, offset);
    ref.kind = record->command == KAHA_ADD ? REF_ADD : REF_UPDATE;
    /* An update takes effect at once, even if it names the transaction that sent the message. */
    if (ref.kind == REF_UPDATE)
        ref.tx = NULL;
    ref.sent_in = ref.tx;
    if (readable)
        set_send_details(&ref, &message);
    if (readable && !indexer->source->first_sent_at)
        indexer->source->first_sent_at = ref.sent_at;
    indexer->index->has_old_layout |= readable && message.old_layout;
    indexer->index->has_new_layout |= readable && !message.old_layout;
    ref.size = (record->whole.length + KAHA_BATCH_HEADER_BYTES) & REF_SIZE_MASK;
    ref.destination->prioritized |= record->priority_supported;
    record_index_add_ref(indexer->index, text_of(indexer, record->message_id), ref);
}

static void index_ack(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    MessageRef ref = ref_of(indexer, record, offset);
    ref.kind = REF_ACK;
    ref.durable = durable_of(indexer, record);
    /* A subscription's ack is stored as the client sent it, and may name another message. */
    if (ref.durable || !codec_peek_ack(record->payload, &ref.broker_sequence))
        ref.broker_sequence = 0;
    record_index_add_ref(indexer->index, text_of(indexer, record->message_id), ref);
}

static void index_outcome(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    RepairTransaction *tx = transaction_of(indexer, &record->transaction);
    const RepairSource *source = indexer->source;
    if (!tx)
        return;
    if (source->store->is_tx_store) {
        /* In txStore a prepare is the decision to commit, and a commit only closes the entry. */
        if (record->command == KAHA_PREPARE)
            transaction_set_outcome(tx, TX_COMMITTED, source->store, 0);
        return;
    }
    if (record->command == KAHA_PREPARE && is_managed_xa(&record->transaction) && !tx->prepare.data)
        tx->prepare = bytes_copy(indexer->index->arena, record->whole);
    TransactionOutcome outcome = record->command == KAHA_COMMIT    ? TX_COMMITTED
                                 : record->command == KAHA_PREPARE ? TX_PREPARED
                                                                   : TX_ROLLED_BACK;
    tx->last_outcome_source = source;
    MessageRef place = {.source = source, .offset = (uint32_t)offset, .copied = indexer->copying};
    transaction_set_outcome(tx, outcome, source->store, ref_pos(&place));
}

static void index_removal(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    RepairDestination *destination = destination_of(indexer, record);
    if (!indexer->predates_store)
        destination->removed = MAX(destination->removed, pos_of(indexer, offset));
}

static void index_subscription(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    RepairDurable *durable = durable_of(indexer, record);
    JournalPos pos = pos_of(indexer, offset);
    if (!durable)
        return;
    if (!record->payload.data) {
        if (!indexer->predates_store)
            durable->unsubscribed = MAX(durable->unsubscribed, pos);
        return;
    }
    *ARRAY_PUSH(indexer->index->arena, durable->subscribed) = pos;
    if (indexer->predates_store ? !durable->info.data : pos > durable->info_pos) {
        durable->info = bytes_copy(indexer->index->arena, record->payload);
        durable->info_pos = pos;
        durable->retroactive = record->retroactive;
    }
}

static void index_trace(const Indexer *indexer, const KahaRecord *record, Number offset)
{
    if (!indexer->predates_store && str_starts(text_of(indexer, record->payload), "LOADED "))
        record_index_add_gap(
            indexer->index, indexer->source->store,
            (JournalGap){.kind = GAP_BROKER_START, .pos = pos_of(indexer, offset)});
}

static void follow_compaction(Indexer *indexer, const KahaRecord *record)
{
    if (record->command == KAHA_REWRITTEN) {
        indexer->source->rewrites = (uint32_t)record->rewritten_from;
        indexer->copying = true;
    } else if (record->command != KAHA_REMOVE && record->command != KAHA_COMMIT) {
        /* Compaction copies only acks and commits. A broker that starts appends to the last file,
         * even if compaction wrote it, and begins with a trace. */
        indexer->copying = false;
    }
}

/* Producer audits and ack maps refer to the old files, so they are ignored. The broker's replay of
 * the new store computes both again. */
static void (*const HANDLERS[KAHA_REWRITTEN + 1])(const Indexer *, const KahaRecord *, Number) = {
    [KAHA_TRACE] = index_trace,
    [KAHA_ADD] = index_add,
    [KAHA_UPDATE] = index_add,
    [KAHA_REMOVE] = index_ack,
    [KAHA_PREPARE] = index_outcome,
    [KAHA_COMMIT] = index_outcome,
    [KAHA_ROLLBACK] = index_outcome,
    [KAHA_REMOVE_DESTINATION] = index_removal,
    [KAHA_SUBSCRIPTION] = index_subscription,
};

static bool index_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Indexer *indexer = context;
    indexer->scratch = arena_new();
    indexer->checksummed = batch->checksummed;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = kaha_record_offset(batch, rest);
        KahaRecord record;
        if (!kaha_next_record(&rest, &record)) {
            add_damage(indexer, offset, (Number)record.whole.length,
                       "a record that is not a valid command");
            continue;
        }
        follow_compaction(indexer, &record);
        if (HANDLERS[record.command] && record.destination_type <= KAHA_TOPIC)
            HANDLERS[record.command](indexer, &record, offset);
    }
    arena_free(indexer->scratch);
    return true;
}

/* Damage */

static void index_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    static const char *const REASONS[] = {
        [FLAW_CHECKSUM] = "a batch whose checksum is wrong",
        [FLAW_UNREADABLE] = "bytes that are not a batch",
        [FLAW_OVERWRITTEN] = "overwritten by a second writer",
        [FLAW_CUT] = "the file ends too soon",
        [FLAW_TAIL] = "a half-written batch",
        [FLAW_LEFTOVER] = "stray bytes after the end marker",
    };
    Indexer *indexer = context;
    if ((kind == FLAW_LEFTOVER && !indexer->index->contested) ||
        (kind == FLAW_TAIL && indexer->live))
        return;
    indexer->index->contested |= kind == FLAW_OVERWRITTEN;
    JournalGap damage = damage_at(indexer, offset, length, REASONS[kind]);
    damage.open_ended = kind == FLAW_CUT || kind == FLAW_TAIL;
    record_index_add_gap(indexer->index, indexer->source->store, damage);
}

static void index_damaged_adds(Indexer *indexer, const Buf *bytes, Number offset)
{
    ByteSpan rest = bytes_of(bytes);
    indexer->scratch = arena_new();
    for (KahaRecord record; kaha_next_damaged_add(&rest, &record);) {
        MessageRef ref = ref_of(indexer, &record, offset);
        ref.kind = REF_DAMAGED_ADD;
        record_index_add_ref(indexer->index, text_of(indexer, record.message_id), ref);
    }
    arena_free(indexer->scratch);
}

/* Looks for message ids in the current file's damage, which is the gaps from `first_gap` on. */
static bool search_damage(Indexer *indexer, KahaSource *reader, size_t first_gap, Error *error)
{
    const RepairStore *store = indexer->source->store;
    Buf bytes = {0};
    bool read = true;
    for (size_t i = first_gap; read && i < store->gaps.count; i++) {
        const JournalGap *gap = &store->gaps.items[i];
        if (gap->kind != GAP_DAMAGE || gap->bytes <= 0)
            continue;
        Number length = MIN(gap->bytes, DAMAGE_SEARCH_BYTES);
        buf_clear(&bytes);
        read = kaha_read(reader, indexer->source->file.path, pos_offset(gap->pos), (size_t)length,
                         &bytes, error);
        index_damaged_adds(indexer, &bytes, pos_offset(gap->pos));
    }
    buf_free(&bytes);
    return read;
}

/* Files */

static RepairSource *same_file(const RecordIndex *index, const RepairStore *store,
                               const KahaFile *file)
{
    FOR_EACH (RepairSource *const, each, index->sources)
        if ((*each)->file.id == file->id && (*each)->store == store &&
            str_equal((*each)->file.stamp, file->stamp))
            return *each;
    return NULL;
}

/* Whether a copy's file is from before someone emptied the store, whose numbering then began again.
 * Its positions say nothing about the store's records, so it must not end or replace any. */
static bool predates_store(const RecordIndex *index, const RepairSource *copy)
{
    FOR_EACH (RepairSource *const, each, index->sources)
        if ((*each)->store == copy->store && (*each)->found_in & IN_STORE &&
            (*each)->file.id <= copy->file.id &&
            (*each)->first_sent_at > copy->file.written_at + SECOND)
            return true;
    return false;
}

static bool read_journal(RecordIndex *index, JournalDirectory directory, const KahaFile *file,
                         uint32_t last_file, Error *error)
{
    RepairStore *store = record_index_store(index, directory.name);
    RepairSource *linked = same_file(index, store, file);
    if (linked) {
        linked->found_in |= directory.found_in;
        linked->last_file = last_file;
        return true;
    }
    store->file_length = MAX(store->file_length, file->bytes);
    RepairSource source = {*file, store, directory.broker, .found_in = directory.found_in,
                           .last_file = last_file};
    Indexer indexer = {
        index, .source = record_index_add_source(index, source), .live = directory.live,
        .predates_store = directory.found_in != IN_STORE && predates_store(index, &source)};
    size_t first_gap = store->gaps.count;
    JournalVisitor visitor = {index_batch, index_flaw, &indexer, .read_holes = true};
    if (kaha_read_journal(directory.reader, file, visitor, &(bool){false}, error) &&
        search_damage(&indexer, directory.reader, first_gap, error))
        return true;
    /* Only the clean-up of a running broker explains a file that was listed and is now gone. */
    return directory.live && error->kind == ERROR_NOT_FOUND;
}

bool repair_read_journals(RecordIndex *index, JournalDirectory directory, Error *error)
{
    KahaFiles files = {0};
    if (!kaha_list_files(directory.reader, index->arena, directory.path, &files, error))
        return false;
    Number done = 0, total = 0;
    FOR_EACH (const KahaFile, file, files)
        total += file->bytes;
    FOR_EACH (const KahaFile, file, files) {
        Error failure = {0};
        kaha_set_progress(directory.reader, done, total);
        if (!read_journal(index, directory, file, (uint32_t)files.items[files.count - 1].id,
                          &failure))
            return FAIL(error, failure.kind, "%s", failure.text);
        done += file->bytes;
    }
    return true;
}

static bool index_exported(void *context, const JmsMessage *message, Number number, Error *error)
{
    (void)error;
    Indexer *indexer = context;
    if (message->destination.kind != JMS_QUEUE || !message->destination.name)
        return true;
    MessageRef ref = {
        .destination =
            record_index_destination(indexer->index, DESTINATION_QUEUE, message->destination.name),
        .source = indexer->source,
        .offset = (uint32_t)number,
        .size = (message->body.length + message->properties.length + HEADERS_BYTES) & REF_SIZE_MASK,
        .kind = REF_IN_MEMORY};
    set_send_details(&ref, message);
    indexer->scratch = arena_new();
    ref.sent_in = transaction_named_by(indexer, message->transaction);
    record_index_add_ref(indexer->index, jms_id_key(indexer->scratch, &message->id), ref);
    arena_free(indexer->scratch);
    return true;
}

bool repair_read_export(RecordIndex *index, const char *path, unsigned found_in, Error *error)
{
    RepairSource source = {.file.path = path, .found_in = found_in};
    Indexer indexer = {index, .source = record_index_add_source(index, source)};
    MessageFile file;
    return message_file_read(index->arena, path, &file, index_exported, &indexer, error);
}
