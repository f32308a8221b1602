#include "probes/kahadb/scan/pins.h"

#include <string.h>

#include "probes/base/shared.h"

typedef struct {
    StoreScan *scan;
    Arena *arena; /* the scan's */
    const FileUsage *usage;
    const GcResult *baseline;
    /* For each file: itself, or if only its acks pin it, the file where that chain of acks ends. */
    size_t *cause;
    size_t *last_in; /* for each row: 1 plus the last file that was counted for it */
} Reporter;

static FilePin *add_pin(const Reporter *reporter, size_t file, PinKind kind, const char *name)
{
    FilePin *pin = ARRAY_PUSH(reporter->arena, reporter->scan->files.items[file].pins);
    *pin = (FilePin){kind, name, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return pin;
}

static void copy_destinations(const Reporter *reporter)
{
    FOR_EACH (const ScannedDestination, row, reporter->usage->rows) {
        ScannedDestination *copy = ARRAY_PUSH(reporter->arena, reporter->scan->destinations);
        *copy = *row;
        copy->name = arena_strdup(reporter->arena, row->name);
        copy->topic = arena_strdup(reporter->arena, row->topic);
    }
}

static void copy_files(const Reporter *reporter)
{
    StoreScan *scan = reporter->scan;
    FOR_EACH (const LoadedJournal, journal, reporter->usage->journals->loaded) {
        Number source = journal->facts.compacted_from;
        *ARRAY_PUSH(reporter->arena, scan->files) =
            (ScannedFile){journal->file.id, journal->file.bytes, journal->facts.used_bytes,
                          .compacted_from = source ? source : UNKNOWN};
        scan->files_cached += journal->was_cached;
    }
    FOR_EACH (const Flaw, flaw, scan->damage) {
        size_t file = file_usage_index(reporter->usage, journal_pos(flaw->file, 0));
        if (file != NO_INDEX)
            scan->files.items[file].damaged = true;
    }
}

static void copy_transactions(const Reporter *reporter, const Replay *replay)
{
    FOR_EACH (ReplayTransaction *const, each, replay->open_transactions) {
        OpenTransaction copy = {arena_strdup(reporter->arena, (*each)->name), (*each)->prepared,
                                .first_file = pos_file((*each)->first),
                                .last_file = pos_file((*each)->last)};
        FOR_EACH (const ReplayOperation, operation, (*each)->operations)
            ++*(operation->record.command == KAHA_ADD ? &copy.adds : &copy.acks);
        *ARRAY_PUSH(reporter->arena, reporter->scan->transactions) = copy;
    }
}

static const char *name_of(const Reporter *reporter, const BacklogOwner *owner)
{
    return reporter->scan->destinations.items[owner->row].name;
}

static void add_direct_pins(const Reporter *reporter, size_t file)
{
    const FileRefs *refs = &reporter->usage->files.items[file];
    FOR_EACH (const PendingInFile, in_file, refs->pending) {
        FilePin *pin = add_pin(reporter, file, PIN_MESSAGE, name_of(reporter, in_file->owner));
        pin->count = in_file->count;
        pin->oldest = in_file->oldest;
    }
    if (refs->transaction)
        add_pin(reporter, file, PIN_TRANSACTION,
                arena_strdup(reporter->arena, refs->transaction->name))
            ->count = (Number)refs->transaction->operations.count;
    if (file == reporter->baseline->audit_file)
        add_pin(reporter, file, PIN_METADATA, "producer audit");
    if (file == reporter->baseline->ack_map_file)
        add_pin(reporter, file, PIN_METADATA, "ack map");
    if (file >= reporter->usage->current)
        add_pin(reporter, file, PIN_CURRENT,
                file == reporter->usage->current ? "being written" : "above the one being written");
}

/* The file with the owner's subscription record, or NO_INDEX if the clean-up moves that record. */
static size_t kept_record(const Reporter *reporter, const BacklogOwner *owner)
{
    bool moved = reporter->baseline->moved[owner - reporter->usage->owners.items];
    return moved ? NO_INDEX : owner->record_file;
}

static int compare_pins(const void *a, const void *b)
{
    const FilePin *left = a, *right = b;
    return left->kind != right->kind     ? ORDER(left->kind, right->kind)
           : left->count != right->count ? ORDER(right->count, left->count)
                                         : strcmp(left->name, right->name);
}

/* Follows the acks to the oldest file that stays. The earlier files already have their `cause`. */
static void add_ack_pin(const Reporter *reporter, size_t file)
{
    const ScannedFile *files = reporter->scan->files.items;
    FOR_EACH (const size_t, other, reporter->usage->files.items[file].acks_for) {
        size_t cause = reporter->cause[*other];
        if (reporter->baseline->deleted[*other])
            continue;
        if (!files[file].pins.count)
            reporter->cause[file] = cause;
        FilePin root = {.name = "other acks", .oldest = UNKNOWN};
        if (files[cause].pins.count)
            root = files[cause].pins.items[0];
        FilePin *pin = add_pin(reporter, file, PIN_ACK, root.name);
        pin->acks_for = files[*other].id;
        pin->cause = files[cause].id;
        pin->oldest = root.oldest;
        return;
    }
}

static void find_pins(const Reporter *reporter)
{
    size_t files = reporter->usage->files.count;
    FOR_EACH (const BacklogOwner, owner, reporter->usage->owners)
        if (kept_record(reporter, owner) != NO_INDEX)
            add_pin(reporter, owner->record_file, PIN_SUBSCRIPTION, name_of(reporter, owner));
    for (size_t file = 0; file < files; file++) {
        reporter->cause[file] = file;
        add_direct_pins(reporter, file);
        SORT(reporter->scan->files.items[file].pins, compare_pins);
    }
    for (size_t file = 0; file < files; file++) {
        if (!reporter->baseline->deleted[file])
            add_ack_pin(reporter, file);
        SORT(reporter->scan->files.items[file].pins, compare_pins);
    }
}

static void add_pinned_files(const Reporter *reporter, const BacklogOwner *owner, size_t file,
                             Number files)
{
    size_t rows[] = {owner->row, owner->topic_row};
    for (size_t i = 0; i < COUNT_OF(rows) && rows[i] != NO_INDEX; i++) {
        if (reporter->last_in[rows[i]] != file + 1)
            reporter->scan->destinations.items[rows[i]].files_pinned += files;
        reporter->last_in[rows[i]] = file + 1;
    }
}

/* A backlog that pins a file also pins the files that are kept only by a chain of acks to it. */
static void count_files_pinned(const Reporter *reporter)
{
    const FileUsage *usage = reporter->usage;
    Number *weights = xcalloc(usage->files.count + 1, sizeof *weights);
    for (size_t file = 0; file < usage->files.count; file++)
        weights[reporter->cause[file]]++;
    for (size_t file = 0; file < usage->files.count; file++) {
        FOR_EACH (const PendingInFile, in_file, usage->files.items[file].pending)
            add_pinned_files(reporter, in_file->owner, file, weights[file]);
        FOR_EACH (const BacklogOwner, owner, usage->owners)
            if (kept_record(reporter, owner) == file)
                add_pinned_files(reporter, owner, file, weights[file]);
    }
    free(weights);
}

static void count_files_freed(const Reporter *reporter, size_t row)
{
    ScannedDestination *destination = &reporter->scan->destinations.items[row];
    GcResult after = gc_simulate(reporter->usage, (GcInput){row, NULL});
    for (size_t file = 0; file < reporter->usage->current; file++)
        destination->frees_files += gc_result_frees_file(reporter->baseline, &after, file);
    gc_result_free(&after);
    if (destination->files_pinned < destination->frees_files)
        destination->files_pinned = destination->frees_files;
}

/* Removing a subscription writes no acks, but emptying its topic does. */
static void count_ack_bytes(const Reporter *reporter, const BacklogOwner *owner)
{
    const SubscriptionState *subscription = owner->subscription;
    reporter->scan->destinations.items[subscription ? owner->topic_row : owner->row].ack_bytes +=
        owner_ack_bytes(owner) *
        (subscription ? subscription->pending : owner->destination->pending);
}

static int compare_destinations(const void *a, const void *b)
{
    const ScannedDestination *left = a, *right = b;
    bool left_is_topic = left->kind == SCANNED_TOPIC, right_is_topic = right->kind == SCANNED_TOPIC;
    return left->files_pinned != right->files_pinned
               ? ORDER(right->files_pinned, left->files_pinned)
           : left_is_topic != right_is_topic         ? ORDER(left_is_topic, right_is_topic)
           : left->frees_files != right->frees_files ? ORDER(right->frees_files, left->frees_files)
           : left->pending != right->pending         ? ORDER(right->pending, left->pending)
                                                     : strcmp(left->name, right->name);
}

void pins_report(StoreScan *scan, const Replay *replay, const FileUsage *usage,
                 const GcResult *baseline)
{
    Reporter reporter = {scan, shared_arena(scan), usage, .baseline = baseline};
    reporter.cause = xcalloc(usage->files.count + 1, sizeof(size_t));
    reporter.last_in = xcalloc(usage->rows.count + 1, sizeof(size_t));
    copy_destinations(&reporter);
    copy_files(&reporter);
    copy_transactions(&reporter, replay);
    find_pins(&reporter);
    count_files_pinned(&reporter);
    for (size_t i = 0; i < scan->destinations.count; i++)
        if (scan->destinations.items[i].files_pinned)
            count_files_freed(&reporter, i);
    FOR_EACH (const BacklogOwner, owner, usage->owners)
        count_ack_bytes(&reporter, owner);
    SORT(scan->destinations, compare_destinations);
    free(reporter.cause);
    free(reporter.last_in);
}
