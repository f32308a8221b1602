#include "probes/kahadb/scan/damage.h"

#include <inttypes.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/openwire/store_version.h"

enum { PRUNES_ACK_MAP = 6 }; /* from this index version on, the ack map names no deleted file */

static const char *const CAUSES[] = {
    [FLAW_CHECKSUM] = "a batch has the wrong checksum",
    [FLAW_UNREADABLE] = "these bytes are not journal records",
    [FLAW_OVERWRITTEN] = "another write has overwritten these bytes, and intact batches follow",
    [FLAW_CUT] = "the file has been cut short",
    [FLAW_TAIL] = "the last batch is half written, as after a crash; a broker leaves it out",
    [FLAW_LEFTOVER] = "stray bytes lie after the end marker; no broker reads them",
};

static void add_flaw(StoreScan *scan, FlawKind kind, Number file, Number offset, Number length)
{
    Arena *arena = shared_arena(scan);
    const char *place =
        length ? arena_printf(arena, "bytes %" PRId64 "..%" PRId64, offset, offset + length - 1)
               : arena_printf(arena, "at %" PRId64, offset);
    Flaws *flaws =
        kind == FLAW_TAIL || kind == FLAW_LEFTOVER ? &scan->harmless_flaws : &scan->damage;
    *ARRAY_PUSH(arena, *flaws) =
        (Flaw){kind, file, offset, length,
               arena_printf(arena, "db-%" PRId64 ".log, %s: %s", file, place, CAUSES[kind])};
}

/* `is_finished` means that the broker has moved on from this file, so an incomplete end is damage.
 * Old brokers wrote no end markers, so a marker is expected only if a file nearby has one. */
static void assess_journal(StoreScan *scan, const LoadedJournal *journal, bool is_finished,
                           bool expects_marker)
{
    Number id = journal->file.id;
    FlawKind unfinished = is_finished ? FLAW_CUT : FLAW_TAIL;
    FOR_EACH (const FlawSummary, flaw, journal->flaws)
        add_flaw(scan, flaw->kind == FLAW_TAIL ? unfinished : (FlawKind)flaw->kind, id,
                 flaw->offset, flaw->length);
    if (journal->flaws.count || journal->facts.has_end_marker)
        return;
    if (journal->facts.used_bytes && expects_marker)
        add_flaw(scan, unfinished, id, journal->facts.used_bytes, 0);
    else if (!journal->facts.used_bytes && (is_finished || (expects_marker && journal->file.bytes)))
        add_flaw(scan, journal->file.bytes ? FLAW_UNREADABLE : FLAW_CUT, id, 0,
                 journal->file.bytes);
}

static size_t count_of(Flaws flaws, FlawKind kind, const Flaw **first)
{
    size_t count = 0;
    FOR_EACH (const Flaw, flaw, flaws)
        if (flaw->kind == kind && !count++)
            *first = flaw;
    return count;
}

/* One interrupted write can also leave stray bytes after an end marker. So stray bytes alone are a
 * sign of two writers only if several files have them. */
static void find_two_writers(StoreScan *scan)
{
    Arena *arena = shared_arena(scan);
    const Flaw *first = NULL;
    size_t overwritten = count_of(scan->damage, FLAW_OVERWRITTEN, &first);
    if (overwritten)
        *ARRAY_PUSH(arena, scan->two_writers) = arena_printf(
            arena, "writes overlap in %s, the first in db-%" PRId64 ".log at %" PRId64,
            format_plural(arena, (Number)overwritten, "place"), first->file, first->offset);
    size_t leftovers = count_of(scan->harmless_flaws, FLAW_LEFTOVER, &first);
    if (leftovers > (overwritten ? 0 : 1))
        *ARRAY_PUSH(arena, scan->two_writers) = arena_printf(
            arena,
            "the rest of a longer write follows the end marker in %s, first in db-%" PRId64 ".log",
            format_plural(arena, (Number)leftovers, "file"), first->file);
}

/* If no broker started in the next file, then the broker that ended that file with a marker also
 * wrote the end of this one. */
static bool next_has_end_marker(const JournalSet *journals, const LoadedJournal *journal)
{
    const LoadedJournal *next = journal_set_find(journals, journal->file.id + 1);
    return next && next->facts.has_end_marker && !next->openings.count;
}

/* A rebuild skips an ack compaction file whose source exists by jumping to journalMaxFileLength
 * plus the size of the first record, and it fails if the file continues there. A file that a broker
 * has filled can be that long, by a batch header and the end marker. The store does not record
 * journalMaxFileLength, so it is taken to be the length of an ordinary file, or a whole number of
 * KiB near that length. */
static bool is_too_long_to_skip(const JournalSet *journals, const LoadedJournal *journal)
{
    enum { FIRST_RECORD = 11, MAX_OVERSHOOT = 64 };
    Number bytes = journal->file.bytes, rounded = bytes - bytes % 1024;
    if (!journal->facts.compacted_from ||
        !journal_set_find(journals, journal->facts.compacted_from))
        return false;
    FOR_EACH (const LoadedJournal, other, journals->loaded) {
        Number length = other->file.bytes;
        bool is_near = length >= rounded - rounded / 8 && length <= bytes + MAX_OVERSHOOT;
        Number over =
            bytes - (length < bytes && length > rounded + MAX_OVERSHOOT ? length : rounded);
        if (!other->facts.compacted_from && rounded && is_near && over > FIRST_RECORD &&
            over <= MAX_OVERSHOOT)
            return true;
    }
    return false;
}

void damage_assess(StoreScan *scan, const JournalSet *journals, const KahaIndex *index)
{
    Arena *arena = shared_arena(scan);
    size_t current = journal_set_current(journals);
    bool has_end_marker = false;
    for (size_t i = 0; i < journals->loaded.count; i++) {
        const LoadedJournal *journal = &journals->loaded.items[i];
        bool was_written =
            index && index->checkpoint && journal->file.id <= pos_file(index->checkpoint);
        bool is_empty = !journal->facts.used_bytes && !journal->flaws.count;
        bool expects_marker =
            has_end_marker || journals->loaded.count == 1 || next_has_end_marker(journals, journal);
        assess_journal(scan, journal, i < current || (was_written && is_empty), expects_marker);
        has_end_marker |= journal->facts.has_end_marker;
        if (is_too_long_to_skip(journals, journal))
            scan->rebuild_problem = arena_printf(
                arena, "a broker cannot replay db-%" PRId64 ".log, %s", journal->file.id,
                "an ack compaction file that has grown past journalMaxFileLength");
        scan->batches += journal->facts.batches;
        scan->unchecked_batches += journal->facts.unchecked_batches;
        FOR_EACH (const StoreOpening, opening, journal->openings)
            *ARRAY_PUSH(arena, scan->openings) =
                (StoreOpening){opening->file, opening->offset, arena_strdup(arena, opening->date)};
    }
    find_two_writers(scan);
    if (scan->damage.count)
        scan->rebuild_problem =
            arena_printf(arena, "a replay stops at damage, or loads it unchecked (%s)",
                         scan->damage.items[0].text);
}

static int compare_to_flaw(const void *key, const void *item)
{
    const Flaw *flaw = item;
    JournalPos pos = *(const JournalPos *)key, start = journal_pos(flaw->file, flaw->offset);
    JournalPos end =
        flaw->kind == FLAW_CUT ? journal_pos(flaw->file + 1, 0) : start + (JournalPos)flaw->length;
    return (pos >= end) - (pos < start);
}

bool damage_covers(const StoreScan *scan, JournalPos pos)
{
    return FIND(&pos, scan->damage, compare_to_flaw) != NULL;
}

bool ack_map_is_current(const JournalSet *journals, const KahaIndex *index)
{
    const LoadedJournal *map = journal_set_last_ack_map(journals);
    if (!map)
        return false;
    if (index)
        return index->version >= PRUNES_ACK_MAP &&
               index->ack_map <= journal_pos(map->file.id, map->facts.last_ack_map);
    for (const LoadedJournal *later = map; later < journals->loaded.items + journals->loaded.count;
         later++)
        if (later->flaws.count || !later->facts.has_end_marker)
            return false;
    return true;
}

static const char *describe_missing(Arena *arena, const MissingFile *file)
{
    const char *evidence = file->messages
                               ? arena_printf(arena, "the index has %s in it",
                                              format_plural(arena, file->messages, "message"))
                           : file->by_index ? "the index refers to it"
                                            : "the broker's ack map refers to it";
    return arena_printf(arena, "db-%" PRId64 ".log is missing: %s", file->id, evidence);
}

void damage_add_missing(StoreScan *scan, const JournalSet *journals, MissingFiles missing)
{
    Arena *arena = shared_arena(scan);
    SORT(missing, u64_compare);
    FOR_EACH (MissingFile, file, missing) {
        MissingFile *next = file + 1;
        if (next < missing.items + missing.count && next->id == file->id) {
            next->messages += file->messages;
            next->by_index |= file->by_index;
        } else if (!journal_set_was_listed(journals, file->id)) {
            *ARRAY_PUSH(arena, scan->damage) =
                (Flaw){FLAW_MISSING, file->id, UNKNOWN, UNKNOWN, describe_missing(arena, file)};
        }
    }
}

/* How many pending records have each OpenWire layout. */
typedef struct {
    Number old_messages, new_messages, old_subscriptions, new_subscriptions;
} Layouts;

static Layouts count_layouts(const PendingSet *set)
{
    Layouts layouts = {0};
    FOR_EACH (const PendingMessage, message, set->messages)
        *(message->old_layout ? &layouts.old_messages : &layouts.new_messages) +=
            message->references != 0;
    FOR_EACH (DestinationState *const, destination, set->destinations)
        FOR_EACH (SubscriptionState *const, subscription, (*destination)->subscriptions)
            *((*subscription)->old_layout ? &layouts.old_subscriptions
                                          : &layouts.new_subscriptions) += (*subscription)->active;
    return layouts;
}

/* An old OpenWire version can read a new subscription too; it ignores the last field. */
static Number unreadable_by(Layouts layouts, Number version)
{
    return (version < OPENWIRE_NEW_MESSAGES ? layouts.new_messages : layouts.old_messages) +
           (version < OPENWIRE_NEW_SUBSCRIPTIONS ? 0 : layouts.old_subscriptions);
}

static Number readable_version(Layouts layouts, Number recorded)
{
    const Number candidates[] = {recorded, OPENWIRE_DEFAULT_STORE, OPENWIRE_LEGACY_STORE,
                                 OPENWIRE_NEW_MESSAGES};
    if (!layouts.old_messages && !layouts.new_messages && !layouts.old_subscriptions &&
        !layouts.new_subscriptions)
        return recorded;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (known(candidates[i]) && !unreadable_by(layouts, candidates[i]))
            return candidates[i];
    return UNKNOWN;
}

void damage_assess_version(StoreScan *scan, const PendingSet *set)
{
    Arena *arena = shared_arena(scan);
    Layouts layouts = count_layouts(set);
    scan->readable_version = readable_version(layouts, scan->openwire_version);
    if (layouts.old_messages && layouts.new_messages)
        scan->version_problem =
            arena_printf(arena,
                         "no single OpenWire version reads this store, which has %s of a version "
                         "before 10 and %s of a later one. A broker stops at the first that it "
                         "cannot read; `amqtop export QUEUE --store STORE` reads them all",
                         format_plural(arena, layouts.old_messages, "message"),
                         format_count(arena, (double)layouts.new_messages));
    else if (known(scan->openwire_version) && scan->readable_version != scan->openwire_version)
        scan->version_problem = arena_printf(
            arena,
            "the index records OpenWire version %" PRId64 ", with which a broker cannot read %s. "
            "It stops at the first; `amqtop rebuild-index` makes an index of version %" PRId64
            ", which reads them",
            scan->openwire_version,
            format_plural(arena, unreadable_by(layouts, scan->openwire_version), "pending record"),
            scan->readable_version);
}
