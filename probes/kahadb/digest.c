#include "probes/kahadb/digest.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/store_version.h"

enum {
    MOST_FLAWS = 1000, /* in one file; the last then covers the rest */
    LONGEST_NAME = 64 * 1024,
    LONGEST_XID_PART = 64,
};

#define OPENING "LOADED "

typedef struct {
    const char *text;
    uint32_t number;
} NumberedName;

typedef struct {
    Digest *digest;
    Arena *arena;
    NameTree names; /* of NumberedNames */
    Buf name;
    Buf last_key; /* of a transaction: its records mostly come in a row */
    uint32_t last_transaction;
    bool copying; /* still within what a compaction wrote */
} Digester;

static uint64_t mix(uint64_t state, uint64_t word, uint64_t odd)
{
    state = (state ^ word) * odd;
    state = (state ^ state >> 32) * odd;
    return state ^ state >> 29;
}

Fingerprint fingerprint_of(ByteSpan bytes)
{
    Fingerprint print = {bytes.length, ~bytes.length};
    for (size_t at = 0; at < bytes.length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes.data + at,
               bytes.length - at < sizeof word ? bytes.length - at : sizeof word);
        print.low = mix(print.low, word, 0x9e3779b97f4a7c15);
        print.high = mix(print.high, word, 0xd6e8feb86659fd93);
    }
    return print;
}

Fingerprint fingerprint_of_text(const char *text)
{
    return fingerprint_of((ByteSpan){(const unsigned char *)text, strlen(text)});
}

bool fingerprints_equal(Fingerprint a, Fingerprint b)
{
    return a.low == b.low && a.high == b.high;
}

const char *kaha_scheme(KahaDestinationType type)
{
    static const char *const SCHEMES[] = {"queue://", "topic://", "temp-queue://", "temp-topic://"};
    return SCHEMES[type];
}

/* Names */

static uint32_t number_name(Digester *digester)
{
    const char *text = buf_text(&digester->name);
    NumberedName *name = name_tree_find(&digester->names, text);
    if (name)
        return name->number;
    name = ARENA_NEW(digester->arena, NumberedName);
    *name = (NumberedName){arena_strdup(digester->arena, text), ++digester->digest->facts.names};
    name_tree_add(&digester->names, name);
    buf_add(&digester->digest->parts[DIGEST_NAMES], text, strlen(text) + 1);
    return name->number;
}

static void add_text(Buf *name, ByteSpan text)
{
    size_t length = text.length < LONGEST_NAME ? text.length : LONGEST_NAME;
    buf_add(name, text.data, length);
    char *end = name->data + name->length;
    for (char *nul = end - length; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
        *nul = '?';
}

static void add_hex(Buf *name, const char *label, ByteSpan bytes)
{
    buf_add_text(name, label);
    for (size_t i = 0; i < bytes.length && i < LONGEST_XID_PART; i++)
        buf_add(name,
                (char[]){"0123456789abcdef"[bytes.data[i] >> 4],
                         "0123456789abcdef"[bytes.data[i] & 15]},
                2);
}

static void spell_transaction(Buf *name, const KahaTransaction *transaction)
{
    if (transaction->xa && transaction->number != KAHA_LOCAL_XA_FORMAT) {
        buf_printf(name, "XID:[%d", (int)(int32_t)transaction->number);
        add_hex(name, ",globalId=", transaction->global);
        add_hex(name, ",branchId=", transaction->branch);
        buf_add_text(name, "]");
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

static uint32_t number_transaction(Digester *digester, const KahaTransaction *transaction)
{
    if (!bytes_equal(bytes_of(&digester->last_key), transaction->key)) {
        buf_clear(&digester->last_key);
        buf_add(&digester->last_key, transaction->key.data, transaction->key.length);
        buf_clear(&digester->name);
        spell_transaction(&digester->name, transaction);
        digester->last_transaction = number_name(digester);
    }
    return digester->last_transaction;
}

static void name_deed(Digester *digester, const KahaRecord *record, Deed *deed)
{
    if (record->transaction.key.data)
        deed->transaction = number_transaction(digester, &record->transaction);
    if (!record->destination.data)
        return;
    buf_clear(&digester->name);
    buf_add_text(&digester->name, kaha_scheme(record->destination_type));
    add_text(&digester->name, record->destination);
    deed->destination = number_name(digester);
    if (!record->subscription.data)
        return;
    buf_add_text(&digester->name, "\n");
    add_text(&digester->name, record->subscription);
    deed->subscription = number_name(digester);
}

/* Records */

static WallTime sent_at(ByteSpan message)
{
    WallTime timestamp = 0, expiration = 0;
    return codec_peek_times(message, &timestamp, &expiration) && timestamp > 0 ? timestamp
                                                                               : UNKNOWN;
}

static bool note_opening(Digester *digester, ByteSpan trace, Deed *deed)
{
    ByteSpan start = bytes_take(&trace, strlen(OPENING));
    if (!start.data || memcmp(start.data, OPENING, start.length) != 0)
        return false;
    buf_clear(&digester->name);
    add_text(&digester->name, trace);
    deed->destination = number_name(digester);
    return true;
}

static void note_ack_map(Digest *digest, ByteSpan serialized, uint32_t offset)
{
    Buf *links = &digest->parts[DIGEST_ACK_MAP];
    buf_clear(links);
    digest->facts.last_ack_map = offset;
    digest->facts.ack_map_read = ack_map_read(serialized, links);
}

/* False for a record that a replay has no use for. */
static bool describe(Digester *digester, const KahaRecord *record, Deed *deed)
{
    DigestFacts *facts = &digester->digest->facts;
    switch (record->command) {
    case KAHA_TRACE:
        return note_opening(digester, record->payload, deed);
    case KAHA_PRODUCER_AUDIT:
        facts->last_audit = deed->offset;
        return false;
    case KAHA_ACK_MAP:
        note_ack_map(digester->digest, record->payload, deed->offset);
        return false;
    case KAHA_REWRITTEN:
        digester->copying = deed->offset == KAHA_BATCH_HEAD;
        facts->compacted_from = digester->copying ? (uint32_t)record->rewritten_from : 0;
        return false;
    case KAHA_ADD:
    case KAHA_UPDATE:
        facts->last_add = deed->offset;
        facts->adds++;
        facts->updates += record->command == KAHA_UPDATE;
        deed->marks |= openwire_has_old_layout(record->payload) ? DEED_OLD_LAYOUT : 0;
        deed->sent_at = sent_at(record->payload);
        return true;
    case KAHA_SUBSCRIPTION:
        facts->retroactive_subscriptions += record->retroactive;
        deed->marks |= (record->payload.data ? DEED_SUBSCRIBES : 0) |
                       (record->retroactive ? DEED_RETROACTIVE : 0) |
                       (openwire_has_old_layout(record->payload) ? DEED_OLD_LAYOUT : 0);
        return true;
    default:
        return record->command < KAHA_FIRST_SCHEDULER;
    }
}

static void add_record(Digester *digester, const KahaRecord *record, Number offset)
{
    Deed deed = {.id = fingerprint_of(record->message_id),
                 .sent_at = UNKNOWN,
                 .offset = (uint32_t)offset,
                 .size = (uint32_t)record->whole.length,
                 .id_length = (uint16_t)record->message_id.length,
                 .command = (uint8_t)record->command,
                 .marks = record->transaction.xa ? DEED_XA : 0};
    digester->copying &= record->command == KAHA_REMOVE || record->command == KAHA_COMMIT;
    if (!describe(digester, record, &deed))
        return;
    name_deed(digester, record, &deed);
    digester->digest->facts.compacted_deeds += digester->copying;
    buf_add(&digester->digest->parts[DIGEST_DEEDS], &deed, sizeof deed);
}

static void add_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    Buf *flaws = &((Digester *)context)->digest->parts[DIGEST_FLAWS];
    DigestFlaw flaw = {kind, (uint32_t)offset, (uint32_t)length};
    if (flaws->length == MOST_FLAWS * sizeof flaw) {
        flaws->length -= sizeof flaw;
        memcpy(&flaw, flaws->data + flaws->length, sizeof flaw);
        flaw.length = (uint32_t)(offset + length) - flaw.offset;
    }
    buf_add(flaws, &flaw, sizeof flaw);
}

static bool add_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Digester *digester = context;
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = batch->offset + (rest.data - batch->whole.data);
        if (kaha_next_record(&rest, &record))
            add_record(digester, &record, offset);
        else
            add_flaw(digester, FLAW_UNREADABLE, offset, (Number)record.whole.length);
    }
    DigestFacts *facts = &digester->digest->facts;
    facts->batches++;
    facts->unchecked_batches += !batch->checksummed;
    facts->used_bytes = (uint32_t)(batch->offset + (Number)batch->whole.length);
    return true;
}

bool digest_read(KahaSource *source, const KahaFile *file, const KahaFile *next, Digest *digest,
                 Error *error)
{
    Digester digester = {digest, .arena = arena_new()};
    bool marked = false;
    bool read = kaha_walk(source, file, (KahaWalker){add_batch, add_flaw, &digester, .next = next},
                          &marked, error);
    digest->facts.marked = marked;
    name_tree_clear(&digester.names);
    buf_free(&digester.name);
    buf_free(&digester.last_key);
    arena_free(digester.arena);
    return read;
}

void digest_free(Digest *digest)
{
    for (size_t i = 0; i < DIGEST_PARTS; i++)
        buf_free(&digest->parts[i]);
    digest->facts = (DigestFacts){0};
}

const char **digest_names(const Digest *digest)
{
    const char **names = xcalloc(digest->facts.names + 1, sizeof *names);
    const char *name = buf_text(&digest->parts[DIGEST_NAMES]);
    for (size_t i = 1; i <= digest->facts.names; name += strlen(name) + 1)
        names[i++] = name;
    return names;
}

static bool deed_is_sound(const Deed *deed, const char **names, uint32_t count)
{
    if (deed->destination > count || deed->subscription > count || deed->transaction > count ||
        deed->command >= KAHA_FIRST_SCHEDULER)
        return false;
    if (deed->command >= KAHA_PREPARE && deed->command <= KAHA_ROLLBACK)
        return deed->transaction && !deed->destination;
    const char *destination = names[deed->destination];
    if (!destination || deed->command == KAHA_TRACE)
        return destination != NULL;
    if (!strstr(destination, "://"))
        return false;
    if (!deed->subscription)
        return deed->command != KAHA_SUBSCRIPTION;
    const char *key = str_after(names[deed->subscription], destination);
    return key && *key == '\n';
}

bool digest_is_sound(const Digest *digest)
{
    const Buf *text = &digest->parts[DIGEST_NAMES];
    size_t ends = 0, deeds = DIGEST_COUNT(digest, DIGEST_DEEDS, Deed);
    for (size_t i = 0; i < text->length; i++)
        ends += !text->data[i];
    if (ends != digest->facts.names || digest->facts.adds > deeds)
        return false;
    const char **names = digest_names(digest);
    bool sound = true;
    for (size_t i = 0; sound && i < deeds; i++)
        sound = deed_is_sound(&DIGEST_ITEMS(digest, DIGEST_DEEDS, Deed)[i], names, (uint32_t)ends);
    for (size_t i = 0; sound && i < DIGEST_COUNT(digest, DIGEST_FLAWS, DigestFlaw); i++)
        sound = DIGEST_ITEMS(digest, DIGEST_FLAWS, DigestFlaw)[i].kind <= FLAW_LEFTOVER;
    free(names);
    return sound;
}
