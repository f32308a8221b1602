#include "actions/repair/repair_read.h"

#include <inttypes.h>

#include "probes/base/str.h"
#include "probes/kahadb/format/damaged_records.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/message_file.h"

enum {
    TORN_SEARCH_LIMIT = 32 << 20,
    MENTION_SIZE_MASK = (1 << 28) - 1,
    HEADERS_BYTES = 400, /* about what a record takes beside its body and properties */
};

typedef struct {
    Docket *docket;
    Witness *witness;
    Arena *scratch; /* for one batch or message */
    bool checksummed, live;
    bool copying; /* the record in hand is one that ack compaction copied */
} Intake;

static char *text_of(const Intake *intake, ByteSpan slice)
{
    return arena_strndup(intake->scratch, slice.data ? (const char *)slice.data : "", slice.length);
}

static JournalPos pos_of(const Intake *intake, Number offset)
{
    return journal_pos(intake->witness->file.id, offset);
}

static Break damage_at(const Intake *intake, Number offset, Number length, const char *reason)
{
    return (Break){BREAK_DAMAGE, pos_of(intake, offset), length, reason,
                   .found_in = intake->witness->found_in};
}

static void note_damage(const Intake *intake, Number offset, Number length, const char *reason)
{
    docket_break(intake->docket, intake->witness->volume,
                 damage_at(intake, offset, length, reason));
}

/* Records */

static Lane *lane_of(const Intake *intake, const KahaRecord *record)
{
    DestinationKind kind =
        record->destination_type == KAHA_TOPIC ? DESTINATION_TOPIC : DESTINATION_QUEUE;
    Lane *lane = docket_lane(intake->docket, kind, text_of(intake, record->destination));
    if (!lane->volume)
        lane->volume = intake->witness->volume;
    return lane;
}

static Durable *durable_of(const Intake *intake, const KahaRecord *record)
{
    if (!record->subscription.data)
        return NULL;
    return docket_durable(intake->docket, lane_of(intake, record),
                          text_of(intake, record->subscription));
}

static bool has_manager(const KahaTransaction *transaction)
{
    return transaction->xa && transaction->number != KAHA_LOCAL_XA_FORMAT;
}

static void add_hex(Buf *name, ByteSpan bytes)
{
    buf_add_text(name, ":");
    for (size_t i = 0; i < bytes.length; i++)
        buf_printf(name, "%02x", bytes.data[i]);
}

static Deal *deal_of(const Intake *intake, const KahaTransaction *transaction)
{
    if (!transaction->key.data)
        return NULL;
    Buf name = {0};
    if (has_manager(transaction)) {
        buf_printf(&name, "XID:%" PRId64, transaction->number);
        add_hex(&name, transaction->global);
        add_hex(&name, transaction->branch);
    } else if (transaction->xa) {
        buf_printf(&name, "TX:%s:%s", text_of(intake, transaction->global),
                   text_of(intake, transaction->branch));
    } else {
        buf_printf(&name, "TX:%s:%" PRId64, text_of(intake, transaction->global),
                   transaction->number);
    }
    return docket_deal(intake->docket, buf_finish(&name, intake->scratch));
}

/* From a TransactionId in OpenWire. */
static Deal *deal_named_by(const Intake *intake, ByteSpan id)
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
    return id.data ? deal_of(intake, &transaction) : NULL;
}

static Mention mention_of(const Intake *intake, const KahaRecord *record, Number offset)
{
    return (Mention){.lane = lane_of(intake, record),
                     .witness = intake->witness,
                     .deal = deal_of(intake, &record->transaction),
                     .sent_at = UNKNOWN,
                     .offset = (uint32_t)offset,
                     .copied = intake->copying};
}

static void describe(Mention *mention, const JmsMessage *message)
{
    WallTime sent_at = message->broker_in ? message->broker_in : message->timestamp;
    mention->sent_at = sent_at > 0 ? sent_at : UNKNOWN;
    mention->broker_sequence = message->id.broker_sequence;
}

static void take_add(const Intake *intake, const KahaRecord *record, Number offset)
{
    JmsMessage message;

    bool readable = codec_read_message(intake->scratch, record->payload, &message);
    if (!readable && !intake->checksummed) {
        note_damage(intake, offset, (Number)record->whole.length, "a message that cannot be read");
        return;
    }
    Mention mention = mention_of(intake, record, offset);
    mention.kind = record->command == KAHA_ADD ? MENTION_ADD : MENTION_UPDATE;
    /* An update takes effect at once, even if it names the transaction that sent the message. */
    if (mention.kind == MENTION_UPDATE)
        mention.deal = NULL;
    mention.sent_in = mention.deal;
    if (readable)
        describe(&mention, &message);
    intake->docket->has_old_layout |= readable && message.old_layout;
    intake->docket->has_new_layout |= readable && !message.old_layout;
    mention.size = (record->whole.length + KAHA_BATCH_HEADER_BYTES) & MENTION_SIZE_MASK;
    mention.lane->prioritized |= record->priority_supported;
    docket_mention(intake->docket, text_of(intake, record->message_id), mention);
}

static void take_ack(const Intake *intake, const KahaRecord *record, Number offset)
{
    Mention mention = mention_of(intake, record, offset);
    mention.kind = MENTION_ACK;
    mention.durable = durable_of(intake, record);
    /* A subscription's ack is stored as it came, and may name another message of its range. */
    if (mention.durable || !codec_peek_ack(record->payload, &mention.broker_sequence))
        mention.broker_sequence = 0;
    docket_mention(intake->docket, text_of(intake, record->message_id), mention);
}

static void take_ending(const Intake *intake, const KahaRecord *record, Number offset)
{
    Deal *deal = deal_of(intake, &record->transaction);
    const Witness *witness = intake->witness;
    if (!deal)
        return;
    if (witness->volume->holds_outcomes) {
        /* There a prepare is the decision to commit, and a commit only closes the entry. */
        if (record->command == KAHA_PREPARE)
            docket_end_deal(deal, ENDING_COMMITTED, witness->volume, 0);
        return;
    }
    if (record->command == KAHA_PREPARE && has_manager(&record->transaction) && !deal->prepare.data)
        deal->prepare = bytes_copy(intake->docket->arena, record->whole);
    DealEnding ending = record->command == KAHA_COMMIT    ? ENDING_COMMITTED
                        : record->command == KAHA_PREPARE ? ENDING_PREPARED
                                                          : ENDING_ROLLED_BACK;
    deal->last_ended_by = witness;
    Mention place = {.witness = witness, .offset = (uint32_t)offset, .copied = intake->copying};
    docket_end_deal(deal, ending, witness->volume, mention_pos(&place));
}

static void raise_to(JournalPos *latest, JournalPos pos)
{
    if (pos > *latest)
        *latest = pos;
}

static void take_removal(const Intake *intake, const KahaRecord *record, Number offset)
{
    raise_to(&lane_of(intake, record)->removed, pos_of(intake, offset));
}

static void take_subscription(const Intake *intake, const KahaRecord *record, Number offset)
{
    Durable *durable = durable_of(intake, record);
    JournalPos pos = pos_of(intake, offset);
    if (!durable)
        return;
    if (!record->payload.data) {
        raise_to(&durable->unsubscribed, pos);
        return;
    }
    *ARRAY_PUSH(intake->docket->arena, durable->subscribed) = pos;
    if (pos > durable->info_pos) {
        durable->info = bytes_copy(intake->docket->arena, record->payload);
        durable->info_pos = pos;
        durable->retroactive = record->retroactive;
    }
}

static void take_trace(const Intake *intake, const KahaRecord *record, Number offset)
{
    if (str_starts(text_of(intake, record->payload), "LOADED "))
        docket_break(intake->docket, intake->witness->volume,
                     (Break){.kind = BREAK_OPENING, .pos = pos_of(intake, offset)});
}

static void follow_compaction(Intake *intake, const KahaRecord *record)
{
    if (record->command == KAHA_REWRITTEN) {
        intake->witness->rewrites = (uint32_t)record->rewritten_from;
        intake->copying = true;
    } else if (record->command != KAHA_REMOVE && record->command != KAHA_COMMIT) {
        /* Compaction copies only those two. A broker that starts appends to the last file, even if
         * that is a compaction's, and begins with a trace. */
        intake->copying = false;
    }
}

/* Producer audits and ack maps name places in the old files. A replay works both out anew. */
static void (*const TAKERS[KAHA_REWRITTEN + 1])(const Intake *, const KahaRecord *, Number) = {
    [KAHA_TRACE] = take_trace,
    [KAHA_ADD] = take_add,
    [KAHA_UPDATE] = take_add,
    [KAHA_REMOVE] = take_ack,
    [KAHA_PREPARE] = take_ending,
    [KAHA_COMMIT] = take_ending,
    [KAHA_ROLLBACK] = take_ending,
    [KAHA_REMOVE_DESTINATION] = take_removal,
    [KAHA_SUBSCRIPTION] = take_subscription,
};

static bool take_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Intake *intake = context;
    intake->scratch = arena_new();
    intake->checksummed = batch->checksummed;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = batch->offset + (rest.data - batch->whole.data), left = (Number)rest.length;
        KahaRecord record;
        if (!kaha_next_record(&rest, &record)) {
            note_damage(intake, offset, left - (Number)rest.length, "a record that is no command");
            continue;
        }
        follow_compaction(intake, &record);
        if (TAKERS[record.command] && record.destination_type <= KAHA_TOPIC)
            TAKERS[record.command](intake, &record, offset);
    }
    arena_free(intake->scratch);
    return true;
}

/* Damage */

static void take_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    static const char *const REASONS[] = {
        [FLAW_CHECKSUM] = "a batch whose checksum is wrong",
        [FLAW_UNREADABLE] = "bytes that are no batch",
        [FLAW_OVERWRITTEN] = "overwritten by a second writer",
        [FLAW_CUT] = "the file ends too soon",
        [FLAW_TAIL] = "a half-written batch",
        [FLAW_LEFTOVER] = "stray bytes after the end marker",
    };
    Intake *intake = context;
    if ((kind == FLAW_LEFTOVER && !intake->docket->contested) ||
        (kind == FLAW_TAIL && intake->live))
        return;
    intake->docket->contested |= kind == FLAW_OVERWRITTEN;
    Break damage = damage_at(intake, offset, length, REASONS[kind]);
    damage.open_ended = kind == FLAW_CUT || kind == FLAW_TAIL;
    docket_break(intake->docket, intake->witness->volume, damage);
}

static void note_torn_adds(Intake *intake, const Buf *bytes, Number offset)
{
    ByteSpan rest = bytes_of(bytes);
    intake->scratch = arena_new();
    for (KahaRecord record; kaha_next_damaged_add(&rest, &record);) {
        Mention mention = mention_of(intake, &record, offset);
        mention.kind = MENTION_TORN;
        docket_mention(intake->docket, text_of(intake, record.message_id), mention);
    }
    arena_free(intake->scratch);
}

static bool search_damage(Intake *intake, KahaSource *source, size_t first_break, Error *error)
{
    const Volume *volume = intake->witness->volume;
    Buf bytes = {0};
    bool read = true;
    for (size_t i = first_break; read && i < volume->breaks.count; i++) {
        const Break *found = &volume->breaks.items[i];
        if (found->kind != BREAK_DAMAGE || found->bytes <= 0)
            continue;
        Number length = found->bytes < TORN_SEARCH_LIMIT ? found->bytes : TORN_SEARCH_LIMIT;
        buf_clear(&bytes);
        read = kaha_read(source, intake->witness->file.path, pos_offset(found->pos), (size_t)length,
                         &bytes, error);
        note_torn_adds(intake, &bytes, pos_offset(found->pos));
    }
    buf_free(&bytes);
    return read;
}

/* Files */

static Witness *same_file(const Docket *docket, const Volume *volume, const KahaFile *file)
{
    FOR_EACH (Witness *const, each, docket->witnesses)
        if ((*each)->file.id == file->id && (*each)->volume == volume &&
            str_equal((*each)->file.stamp, file->stamp))
            return *each;
    return NULL;
}

static bool read_journal(Docket *docket, JournalDirectory directory, const KahaFile *file,
                         Error *error)
{
    Volume *volume = docket_volume(docket, directory.directory);
    Witness *linked = same_file(docket, volume, file);
    if (linked) {
        linked->found_in |= directory.found_in;
        return true;
    }
    if (file->bytes > volume->file_length)
        volume->file_length = file->bytes;
    Witness witness = {*file, volume, directory.broker, .found_in = directory.found_in};
    Intake intake = {docket, .witness = docket_witness(docket, witness), .live = directory.live};
    size_t first_break = volume->breaks.count;
    bool has_end_marker;
    if (kaha_read_journal(directory.source, file,
                          (JournalVisitor){take_batch, take_flaw, &intake, .read_holes = true},
                          &has_end_marker, error) &&
        search_damage(&intake, directory.source, first_break, error))
        return true;
    /* Only a running broker's clean-up explains a file that was listed and is gone. */
    return directory.live && error->kind == ERROR_NOT_FOUND;
}

bool docket_read_journals(Docket *docket, JournalDirectory directory, Error *error)
{
    KahaFiles files = {0};
    if (!kaha_list_files(directory.source, docket->arena, directory.path, &files, error))
        return false;
    Number done = 0, total = 0;
    FOR_EACH (const KahaFile, file, files)
        total += file->bytes;
    FOR_EACH (const KahaFile, file, files) {
        Error failure = {0};
        kaha_set_progress(directory.source, done, total);
        if (!read_journal(docket, directory, file, &failure))
            return FAIL(error, failure.kind, "%s", failure.text);
        done += file->bytes;
    }
    return true;
}

static bool take_held(void *context, const JmsMessage *message, Number number, Error *error)
{
    (void)error;
    Intake *intake = context;
    if (message->destination.kind != JMS_QUEUE || !message->destination.name)
        return true;
    Mention mention = {
        .lane = docket_lane(intake->docket, DESTINATION_QUEUE, message->destination.name),
        .witness = intake->witness,
        .offset = (uint32_t)number,
        .size =
            (message->body.length + message->properties.length + HEADERS_BYTES) & MENTION_SIZE_MASK,
        .kind = MENTION_HELD};
    describe(&mention, message);
    intake->scratch = arena_new();
    mention.sent_in = deal_named_by(intake, message->transaction);
    docket_mention(intake->docket, jms_id_key(intake->scratch, &message->id), mention);
    arena_free(intake->scratch);
    return true;
}

bool docket_read_export(Docket *docket, const char *path, unsigned found_in, Error *error)
{
    Witness witness = {.file.path = path, .found_in = found_in};
    Intake intake = {docket, .witness = docket_witness(docket, witness)};
    MessageFile file;
    return message_file_read(docket->arena, path, &file, take_held, &intake, error);
}
