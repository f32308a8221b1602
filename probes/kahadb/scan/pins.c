#include "probes/kahadb/scan/pins.h"

#include <string.h>

#include "probes/base/shared.h"

typedef struct {
    StoreScan *scan;
    Arena *arena; /* the scan's */
    const FileUsage *usage;
    const GcResult *baseline;
    size_t *cause; /* for each file, itself, or the end of the chain of acks that alone keeps it */
    size_t *last_in; /* for each tenant, the last file in which it was counted */
} Reporter;

static FilePin *add_holder(const Reporter *reporter, size_t file, PinKind kind, const char *name)
{
    FilePin *pin = ARRAY_PUSH(reporter->arena, reporter->scan->files.items[file].pins);
    *pin = (FilePin){kind, name, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return pin;
}

static void copy_destinations(const Reporter *reporter)
{
    FOR_EACH (const ScannedDestination, target, reporter->usage->destinations) {
        ScannedDestination *copy = ARRAY_PUSH(reporter->arena, reporter->scan->destinations);
        *copy = *target;
        copy->name = arena_strdup(reporter->arena, target->name);
        copy->topic = arena_strdup(reporter->arena, target->topic);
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
    return reporter->scan->destinations.items[owner->target].name;
}

static void add_direct_holders(const Reporter *reporter, size_t file)
{
    const FileRefs *refs = &reporter->usage->files.items[file];
    FOR_EACH (const PendingInFile, in_file, refs->pending) {
        FilePin *pin = add_holder(reporter, file, PIN_MESSAGE, name_of(reporter, in_file->owner));
        pin->count = in_file->count;
        pin->oldest = in_file->oldest;
    }
    if (refs->transaction)
        add_holder(reporter, file, PIN_TRANSACTION,
                   arena_strdup(reporter->arena, refs->transaction->name))
            ->count = (Number)refs->transaction->operations.count;
    if (file == reporter->baseline->audit_file)
        add_holder(reporter, file, PIN_METADATA, "producer audit");
    if (file == reporter->baseline->ack_map_file)
        add_holder(reporter, file, PIN_METADATA, "ack map");
    if (file >= reporter->usage->current)
        add_holder(reporter, file, PIN_CURRENT,
                   file == reporter->usage->current ? "being written"
                                                    : "above the one being written");
}

/* The file of the claimant's record, if that stays where it is; else NOWHERE. */
static size_t kept_record(const Reporter *reporter, const BacklogOwner *owner)
{
    bool moved = reporter->baseline->moved[owner - reporter->usage->owners.items];
    return moved ? NO_INDEX : owner->record_file;
}

static int compare_holders(const void *a, const void *b)
{
    const FilePin *left = a, *right = b;
    return left->kind != right->kind     ? ORDER(left->kind, right->kind)
           : left->count != right->count ? ORDER(right->count, left->count)
                                         : strcmp(left->name, right->name);
}

/* Follows the oldest of the kept files that it has acks for. Those before it are done. */
static void add_ack_holder(const Reporter *reporter, size_t file)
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
        FilePin *pin = add_holder(reporter, file, PIN_ACK, root.name);
        pin->acks_for = files[*other].id;
        pin->cause = files[cause].id;
        pin->oldest = root.oldest;
        return;
    }
}

static void find_holders(const Reporter *reporter)
{
    size_t files = reporter->usage->files.count;
    FOR_EACH (const BacklogOwner, owner, reporter->usage->owners)
        if (kept_record(reporter, owner) != NO_INDEX)
            add_holder(reporter, owner->record_file, PIN_SUBSCRIPTION, name_of(reporter, owner));
    for (size_t file = 0; file < files; file++) {
        reporter->cause[file] = file;
        add_direct_holders(reporter, file);
        SORT(reporter->scan->files.items[file].pins, compare_holders);
    }
    for (size_t file = 0; file < files; file++) {
        if (!reporter->baseline->deleted[file])
            add_ack_holder(reporter, file);
        SORT(reporter->scan->files.items[file].pins, compare_holders);
    }
}

static void credit(const Reporter *reporter, const BacklogOwner *owner, size_t file, Number files)
{
    size_t destinations[] = {owner->target, owner->topic};
    for (size_t i = 0; i < COUNT_OF(destinations) && destinations[i] != NO_INDEX; i++) {
        if (reporter->last_in[destinations[i]] != file + 1)
            reporter->scan->destinations.items[destinations[i]].files_pinned += files;
        reporter->last_in[destinations[i]] = file + 1;
    }
}

/* A file counts with those that only its acks keep. */
static void count_files_held(const Reporter *reporter)
{
    const FileUsage *usage = reporter->usage;
    Number *weights = xcalloc(usage->files.count + 1, sizeof *weights);
    for (size_t file = 0; file < usage->files.count; file++)
        weights[reporter->cause[file]]++;
    for (size_t file = 0; file < usage->files.count; file++) {
        FOR_EACH (const PendingInFile, in_file, usage->files.items[file].pending)
            credit(reporter, in_file->owner, file, weights[file]);
        FOR_EACH (const BacklogOwner, owner, usage->owners)
            if (kept_record(reporter, owner) == file)
                credit(reporter, owner, file, weights[file]);
    }
    free(weights);
}

static void count_files_freed(const Reporter *reporter, size_t number)
{
    ScannedDestination *target = &reporter->scan->destinations.items[number];
    GcResult after = gc_simulate(reporter->usage, (GcInput){number, NULL});
    for (size_t file = 0; file < reporter->usage->current; file++)
        target->frees_files += gc_result_frees_file(reporter->baseline, &after, file);
    gc_result_free(&after);
    if (target->files_pinned < target->frees_files)
        target->files_pinned = target->frees_files;
}

/* Removing a subscription writes no acks; emptying its topic does. */
static void count_ack_bytes(const Reporter *reporter, const BacklogOwner *owner)
{
    const SubscriptionState *subscription = owner->subscription;
    reporter->scan->destinations.items[subscription ? owner->topic : owner->target].ack_bytes +=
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
    Reporter reporter = {scan,
                         shared_arena(scan),
                         usage,
                         baseline,
                         xcalloc(usage->files.count + 1, sizeof(size_t)),
                         xcalloc(usage->destinations.count + 1, sizeof(size_t))};
    copy_destinations(&reporter);
    copy_files(&reporter);
    copy_transactions(&reporter, replay);
    find_holders(&reporter);
    count_files_held(&reporter);
    for (size_t i = 0; i < scan->destinations.count; i++)
        if (scan->destinations.items[i].files_pinned)
            count_files_freed(&reporter, i);
    FOR_EACH (const BacklogOwner, owner, usage->owners)
        count_ack_bytes(&reporter, owner);
    SORT(scan->destinations, compare_destinations);
    free(reporter.cause);
    free(reporter.last_in);
}
