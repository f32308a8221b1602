#include "probes/kahadb/scan/file_summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/store_version.h"

enum {
    MAX_FLAWS = 1000, /* in one file; the last flaw then covers all further ones */
    MAX_NAME_BYTES = 64 * 1024,
    MAX_XID_PART_BYTES = 64,
};

#define STARTUP_TRACE "LOADED "

typedef struct {
    const char *text;
    uint32_t number;
} NumberedName;

typedef struct {
    FileSummary *summary;
    Arena *arena;
    NameTree names; /* of NumberedNames */
    Buf name;
    Buf last_key; /* the key of the last transaction, whose records are mostly consecutive */
    uint32_t last_transaction;
    bool copying; /* still within the records that ack compaction copied */
} Summarizer;

static uint64_t mix(uint64_t state, uint64_t word, uint64_t odd)
{
    state = (state ^ word) * odd;
    state = (state ^ state >> 32) * odd;
    return state ^ state >> 29;
}

Fingerprint fingerprint_of(ByteSpan bytes)
{
    Fingerprint hash = {bytes.length, ~bytes.length};
    for (size_t at = 0; at < bytes.length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes.data + at, MIN(bytes.length - at, sizeof word));
        hash.low = mix(hash.low, word, 0x9e3779b97f4a7c15);
        hash.high = mix(hash.high, word, 0xd6e8feb86659fd93);
    }
    return hash;
}

Fingerprint fingerprint_of_text(const char *text)
{
    return fingerprint_of(bytes_of_text(text));
}

bool fingerprints_equal(Fingerprint a, Fingerprint b)
{
    return a.low == b.low && a.high == b.high;
}

int fingerprint_compare(const void *a, const void *b)
{
    const Fingerprint *left = a, *right = b;
    return left->low != right->low ? ORDER(left->low, right->low) : ORDER(left->high, right->high);
}

/* Names */

/* Returns the number of the text in `summarizer->name`, and adds the text if it is new. */
static uint32_t intern_name(Summarizer *summarizer)
{
    const char *text = buf_text(&summarizer->name);
    NumberedName *name = name_tree_find(&summarizer->names, text);
    if (name)
        return name->number;
    name = ARENA_NEW(summarizer->arena, NumberedName);
    *name =
        (NumberedName){arena_strdup(summarizer->arena, text), ++summarizer->summary->facts.names};
    name_tree_add(&summarizer->names, name);
    buf_add(&summarizer->summary->parts[SUMMARY_NAMES], text, strlen(text) + 1);
    return name->number;
}

static void add_text(Buf *name, ByteSpan text)
{
    size_t length = MIN(text.length, MAX_NAME_BYTES);
    buf_add(name, text.data, length);
    char *end = name->data + name->length;
    for (char *nul = end - length; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
        *nul = '?';
}

static ByteSpan xid_part(ByteSpan bytes)
{
    return (ByteSpan){bytes.data, MIN(bytes.length, MAX_XID_PART_BYTES)};
}

static void format_transaction(Buf *name, const KahaTransaction *transaction)
{
    if (transaction->xa && transaction->number != KAHA_LOCAL_XA_FORMAT) {
        xid_add_text(name, &(Xid){(int32_t)transaction->number, xid_part(transaction->global),
                                  xid_part(transaction->branch)});
        return;
    }
    buf_add_text(name, "TX:");
    add_text(name, transaction->global);
    buf_add_text(name, ":");
    if (transaction->xa)
        add_text(name, transaction->branch);
    else
        buf_printf(name, "%lld", (long long)transaction->number);
}

static uint32_t intern_transaction(Summarizer *summarizer, const KahaTransaction *transaction)
{
    if (!bytes_equal(bytes_of(&summarizer->last_key), transaction->key)) {
        buf_clear(&summarizer->last_key);
        buf_add(&summarizer->last_key, transaction->key.data, transaction->key.length);
        buf_clear(&summarizer->name);
        format_transaction(&summarizer->name, transaction);
        summarizer->last_transaction = intern_name(summarizer);
    }
    return summarizer->last_transaction;
}

static void intern_names(Summarizer *summarizer, const KahaRecord *record, RecordSummary *entry)
{
    if (record->transaction.key.data)
        entry->transaction = intern_transaction(summarizer, &record->transaction);
    if (!record->destination.data)
        return;
    buf_clear(&summarizer->name);
    buf_add_text(&summarizer->name, kaha_scheme(record->destination_type));
    add_text(&summarizer->name, record->destination);
    entry->destination = intern_name(summarizer);
    if (!record->subscription.data)
        return;
    buf_add_text(&summarizer->name, "\n");
    add_text(&summarizer->name, record->subscription);
    entry->subscription = intern_name(summarizer);
}

/* Records */

static WallTime sent_at(ByteSpan message)
{
    WallTime timestamp = 0, expiration = 0;
    return codec_peek_times(message, &timestamp, &expiration) && timestamp > 0 ? timestamp
                                                                               : UNKNOWN;
}

static bool summarize_startup(Summarizer *summarizer, ByteSpan trace, RecordSummary *entry)
{
    ByteSpan start = bytes_take(&trace, strlen(STARTUP_TRACE));
    if (!start.data || memcmp(start.data, STARTUP_TRACE, start.length) != 0)
        return false;
    buf_clear(&summarizer->name);
    add_text(&summarizer->name, trace);
    entry->destination = intern_name(summarizer);
    return true;
}

/* Returns false for a record that a replay does not need. */
static bool summarize_command(Summarizer *summarizer, const KahaRecord *record,
                              RecordSummary *entry)
{
    FileFacts *facts = &summarizer->summary->facts;
    Buf *links = &summarizer->summary->parts[SUMMARY_ACK_MAP];
    switch (record->command) {
    case KAHA_TRACE:
        return summarize_startup(summarizer, record->payload, entry);
    case KAHA_PRODUCER_AUDIT:
        facts->last_audit = entry->offset;
        return false;
    case KAHA_ACK_MAP:
        buf_clear(links);
        facts->last_ack_map = entry->offset;
        facts->ack_map_is_valid = ack_map_read(record->payload, links);
        return false;
    case KAHA_REWRITTEN:
        summarizer->copying = entry->offset == KAHA_BATCH_HEADER_BYTES;
        facts->compacted_from = summarizer->copying ? (uint32_t)record->rewritten_from : 0;
        return false;
    case KAHA_ADD:
    case KAHA_UPDATE:
        facts->last_add = entry->offset;
        facts->adds++;
        facts->updates += record->command == KAHA_UPDATE;
        entry->flags |= openwire_has_old_layout(record->payload) ? RECORD_HAS_OLD_LAYOUT : 0;
        entry->sent_at = sent_at(record->payload);
        return true;
    case KAHA_SUBSCRIPTION:
        facts->retroactive_subscriptions += record->retroactive;
        entry->flags |= (record->payload.data ? RECORD_SUBSCRIBES : 0) |
                        (record->retroactive ? RECORD_IS_RETROACTIVE : 0) |
                        (openwire_has_old_layout(record->payload) ? RECORD_HAS_OLD_LAYOUT : 0);
        return true;
    default:
        return record->command < KAHA_FIRST_SCHEDULER;
    }
}

static void add_record(Summarizer *summarizer, const KahaRecord *record, Number offset)
{
    RecordSummary entry = {.id = fingerprint_of(record->message_id),
                           .sent_at = UNKNOWN,
                           .offset = (uint32_t)offset,
                           .size = (uint32_t)record->whole.length,
                           .id_length = (uint16_t)record->message_id.length,
                           .command = (uint8_t)record->command,
                           .flags = record->transaction.xa ? RECORD_IS_XA : 0};
    summarizer->copying &= record->command == KAHA_REMOVE || record->command == KAHA_COMMIT;
    if (!summarize_command(summarizer, record, &entry))
        return;
    intern_names(summarizer, record, &entry);
    summarizer->summary->facts.compacted_records += summarizer->copying;
    buf_add(&summarizer->summary->parts[SUMMARY_RECORDS], &entry, sizeof entry);
}

static void add_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    Buf *flaws = &((Summarizer *)context)->summary->parts[SUMMARY_FLAWS];
    FlawSummary flaw = {kind, (uint32_t)offset, (uint32_t)length};
    if (flaws->length == MAX_FLAWS * sizeof flaw) {
        flaws->length -= sizeof flaw;
        memcpy(&flaw, flaws->data + flaws->length, sizeof flaw);
        flaw.length = (uint32_t)(offset + length) - flaw.offset;
        if (kind == FLAW_OVERWRITTEN) /* the only proof of a second broker must not be lost */
            flaw.kind = kind;
    }
    buf_add(flaws, &flaw, sizeof flaw);
}

static bool add_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Summarizer *summarizer = context;
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = kaha_record_offset(batch, rest);
        if (kaha_next_record(&rest, &record))
            add_record(summarizer, &record, offset);
        else
            add_flaw(summarizer, FLAW_UNREADABLE, offset, (Number)record.whole.length);
    }
    FileFacts *facts = &summarizer->summary->facts;
    facts->batches++;
    facts->unchecked_batches += !batch->checksummed;
    facts->used_bytes = (uint32_t)(batch->offset + (Number)batch->whole.length);
    return true;
}

bool file_summary_read(KahaSource *source, const KahaFile *file, const KahaFile *next,
                       FileSummary *summary, Error *error)
{
    Summarizer summarizer = {summary, .arena = arena_new()};
    bool has_end_marker = false;
    JournalVisitor visitor = {add_batch, add_flaw, &summarizer, .next = next};
    bool read = kaha_read_journal(source, file, visitor, &has_end_marker, error);
    summary->facts.has_end_marker = has_end_marker;
    name_tree_clear(&summarizer.names);
    buf_free(&summarizer.name);
    buf_free(&summarizer.last_key);
    arena_free(summarizer.arena);
    return read;
}

void file_summary_free(FileSummary *summary)
{
    for (size_t i = 0; i < SUMMARY_PARTS; i++)
        buf_free(&summary->parts[i]);
    summary->facts = (FileFacts){0};
}

const char **file_summary_names(const FileSummary *summary)
{
    const char **names = xcalloc(summary->facts.names + 1, sizeof *names);
    const char *name = buf_text(&summary->parts[SUMMARY_NAMES]);
    for (size_t i = 1; i <= summary->facts.names; name += strlen(name) + 1)
        names[i++] = name;
    return names;
}

static bool record_is_valid(const RecordSummary *entry, const char **names, uint32_t count)
{
    if (entry->destination > count || entry->subscription > count || entry->transaction > count ||
        entry->command >= KAHA_FIRST_SCHEDULER)
        return false;
    if (entry->command >= KAHA_PREPARE && entry->command <= KAHA_ROLLBACK)
        return entry->transaction && !entry->destination;
    const char *destination = names[entry->destination];
    if (!destination || entry->command == KAHA_TRACE)
        return destination != NULL;
    if (!strstr(destination, "://"))
        return false;
    if (!entry->subscription)
        return entry->command != KAHA_SUBSCRIPTION;
    const char *key = str_after(names[entry->subscription], destination);
    return key && *key == '\n';
}

bool file_summary_is_valid(const FileSummary *summary)
{
    const Buf *text = &summary->parts[SUMMARY_NAMES];
    size_t ends = 0, records = SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary);
    for (size_t i = 0; i < text->length; i++)
        ends += !text->data[i];
    if (ends != summary->facts.names || summary->facts.adds > records)
        return false;
    const char **names = file_summary_names(summary);
    bool ok = true;
    for (size_t i = 0; ok && i < records; i++)
        ok = record_is_valid(&SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary)[i], names,
                             (uint32_t)ends);
    for (size_t i = 0; ok && i < SUMMARY_COUNT(summary, SUMMARY_FLAWS, FlawSummary); i++)
        ok = SUMMARY_ITEMS(summary, SUMMARY_FLAWS, FlawSummary)[i].kind <= FLAW_LEFTOVER;
    free(names);
    return ok;
}
