/* How KahaDB deletes journal files
 *
 * The broker never rewrites a journal file. It can only delete a whole file, and it tries to every
 * 30 seconds, in MessageDatabase.checkpointUpdate(). One such round starts with every file as a
 * candidate for deletion, and then strikes out:
 *
 *   1. The current file, and every file above it.
 *   2. The file with the latest producer audit, and the file with the latest ack map. If the audit
 *      is in the oldest file, the broker also writes a new audit, so a later round can delete it.
 *   3. Every file from the first operation of any open or prepared transaction to the last.
 *   4. For each destination in turn, every file with a pending message, and then every file with
 *      the record of a durable subscription. But if that file is by then the lowest candidate, and
 *      the subscription has nothing pending, the broker copies the record to the current file, and
 *      the old file stays a candidate.
 *   5. From the lowest file up, every file with an ack or a commit for a file that exists and is no
 *      longer a candidate. Without that ack, a replay would bring the message back.
 *
 * The remaining candidates are deleted. A round that moves a record or deletes a file may allow the
 * next round to delete more, so the simulation repeats rounds until one changes nothing.
 *
 * Rule 5 is why one forgotten message can keep a whole store. In this example nobody consumes from
 * the queue `old`, and `busy` is consumed promptly:
 *
 *   file   records                         result
 *   ----   -----------------------------   ----------------------------------
 *   db-1   add a to old, add b to busy     kept by rule 4: a is pending
 *   db-2   ack b, add c to busy            kept by rule 5: an ack for db-1
 *   db-3   ack c                           kept by rule 5: an ack for db-2
 *   db-4   add d to busy, ack d            deleted: its ack is for itself
 *   db-5   add e and f to old              kept by rule 4
 *   db-6   add g to busy                   kept by rule 1
 *
 * So `old` has messages in two files, but pins four. To forecast a purge, the simulation runs again
 * as if the purged messages were gone. Without a, e and f, rule 4 strikes out nothing, so rule 5
 * has no chain to follow, and db-1, db-2, db-3 and db-5 are deleted in one round. A purge of only a
 * and e frees db-1, db-2 and db-3.
 *
 * The broker's ack compaction can break such a chain, by copying a file's acks into a new file. It
 * is not simulated. */
#include "probes/kahadb/scan/gc_model.h"

typedef struct {
    const FileUsage *usage;
    GcInput input;
    GcResult result;
    size_t *pinned_at; /* for each file: the rank of the first destination with a message in it */
    bool *candidate;
    bool changed;
} Gc;

static size_t first_pin(const Gc *gc, size_t file)
{
    GcInput input = gc->input;
    FOR_EACH (const PendingInFile, in_file, gc->usage->files.items[file].pending)
        if (!owner_is(in_file->owner, input.row) || (input.left && input.left[file]))
            return in_file->owner->rank;
    return NO_INDEX;
}

static void keep_file(Gc *gc, size_t file)
{
    if (file != NO_INDEX)
        gc->candidate[file] = false;
}

/* Returns the lowest candidate that is left once the messages of the destinations up to `rank` have
 * struck out their files. */
static size_t first_candidate(const Gc *gc, size_t from, size_t rank)
{
    while (from < gc->usage->current && (!gc->candidate[from] || gc->pinned_at[from] <= rank))
        from++;
    return from;
}

/* Rule 2. */
static void keep_metadata(Gc *gc)
{
    GcResult *result = &gc->result;
    size_t oldest = 0, audit = result->audit_file;
    while (oldest < gc->usage->current && result->deleted[oldest])
        oldest++;
    keep_file(gc, audit);
    keep_file(gc, result->ack_map_file);
    if (audit == oldest && oldest < gc->usage->current) {
        result->audit_file = NO_INDEX;
        gc->changed = true;
    }
}

static bool has_backlog(const Gc *gc, const BacklogOwner *owner)
{
    return owner->subscription->pending && (gc->input.left || !owner_is(owner, gc->input.row));
}

/* The part of rule 4 that is about subscriptions. */
static void keep_subscriptions(Gc *gc)
{
    size_t first = 0;
    for (size_t i = 0; i < gc->usage->owners.count; i++) {
        const BacklogOwner *owner = &gc->usage->owners.items[i];
        if (owner->record_file >= gc->usage->current || gc->result.moved[i])
            continue;
        first = first_candidate(gc, first, owner->rank);
        if (first == owner->record_file && !has_backlog(gc, owner))
            gc->changed = gc->result.moved[i] = true;
        else
            keep_file(gc, owner->record_file);
    }
}

/* Rule 5. */
static bool has_acks_for_kept(const Gc *gc, size_t file)
{
    FOR_EACH (const size_t, other, gc->usage->files.items[file].acks_for)
        if (!gc->result.deleted[*other] && !gc->candidate[*other])
            return true;
    return false;
}

static void run_round(Gc *gc)
{
    const FileUsage *usage = gc->usage;
    GcResult *result = &gc->result;
    for (size_t file = 0; file < usage->current; file++)
        gc->candidate[file] = !result->deleted[file] && !usage->files.items[file].transaction;
    keep_metadata(gc);
    keep_subscriptions(gc);
    for (size_t file = 0; file < usage->current; file++)
        gc->candidate[file] &= gc->pinned_at[file] == NO_INDEX;
    for (size_t file = 0; file < usage->current; file++) {
        gc->candidate[file] = gc->candidate[file] && !has_acks_for_kept(gc, file);
        if (!gc->candidate[file])
            continue;
        gc->changed = result->deleted[file] = true;
        if (usage->has_acks)
            result->ack_map_file = NO_INDEX;
    }
}

/* Takes away the messages, or the subscription, that the input names. Acks for the messages would
 * make the broker write a new ack map. */
static void apply_input(Gc *gc)
{
    const FileUsage *usage = gc->usage;
    GcInput input = gc->input;
    for (size_t file = 0; file < usage->current; file++)
        gc->pinned_at[file] = first_pin(gc, file);
    if (input.row == NO_INDEX)
        return;
    const ScannedDestination *purged = &usage->rows.items[input.row];
    if (purged->kind == SCANNED_SUBSCRIPTION && !input.left)
        for (size_t i = 0; i < usage->owners.count; i++)
            gc->result.moved[i] = usage->owners.items[i].row == input.row;
    else if (purged->pending)
        gc->result.ack_map_file = NO_INDEX;
}

GcResult gc_simulate(const FileUsage *usage, GcInput input)
{
    size_t files = usage->files.count + 1;
    GcResult result = {xcalloc(files, sizeof(bool)), xcalloc(usage->owners.count + 1, sizeof(bool)),
                       usage->audit_file, usage->ack_map_file};
    Gc gc = {usage, input, result, .changed = true};
    gc.pinned_at = xcalloc(files, sizeof(size_t));
    gc.candidate = xcalloc(files, sizeof(bool));
    apply_input(&gc);
    while (gc.changed) {
        gc.changed = false;
        run_round(&gc);
    }
    free(gc.pinned_at);
    free(gc.candidate);
    return gc.result;
}

void gc_result_free(GcResult *result)
{
    free(result->deleted);
    free(result->moved);
}

bool gc_result_frees_file(const GcResult *before, const GcResult *after, size_t file)
{
    return after->deleted[file] && !before->deleted[file];
}
