/* Each step is one of MessageDatabase.checkpointUpdate(), in its order. */
#include "probes/kahadb/scan/gc_model.h"

typedef struct {
    const FileUsage *usage;
    GcInput input;
    GcResult result;
    size_t *pinned_at; /* for each file, the rank of the first destination with a message in it */
    bool *candidate;
    bool changed;
} Gc;

static size_t first_pin(const Gc *gc, size_t file)
{
    GcInput input = gc->input;
    FOR_EACH (const PendingInFile, in_file, gc->usage->files.items[file].pending)
        if (!owner_is(in_file->owner, input.target) || (input.left && input.left[file]))
            return in_file->owner->rank;
    return NO_INDEX;
}

static void keep_file(Gc *gc, size_t file)
{
    if (file != NO_INDEX)
        gc->candidate[file] = false;
}

/* The lowest candidate that is left once the destinations up to `rank` have been looked at. */
static size_t first_candidate(const Gc *gc, size_t from, size_t rank)
{
    while (from < gc->usage->current && (!gc->candidate[from] || gc->pinned_at[from] <= rank))
        from++;
    return from;
}

/* The audit is written anew if it is in the oldest file of all. */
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
    return owner->subscription->pending && (gc->input.left || !owner_is(owner, gc->input.target));
}

/* A record is written anew if it is in the first candidate, and nothing is pending. */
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

static void apply_input(Gc *gc)
{
    const FileUsage *usage = gc->usage;
    GcInput input = gc->input;
    for (size_t file = 0; file < usage->current; file++)
        gc->pinned_at[file] = first_pin(gc, file);
    if (input.target == NO_INDEX)
        return;
    const ScannedDestination *target = &usage->destinations.items[input.target];
    if (target->kind == SCANNED_SUBSCRIPTION && !input.left)
        for (size_t i = 0; i < usage->owners.count; i++)
            gc->result.moved[i] = usage->owners.items[i].target == input.target;
    else if (target->pending)
        gc->result.ack_map_file = NO_INDEX;
}

GcResult gc_simulate(const FileUsage *usage, GcInput input)
{
    size_t files = usage->files.count + 1;
    Gc gc = {usage,
             input,
             {xcalloc(files, sizeof(bool)), xcalloc(usage->owners.count + 1, sizeof(bool)),
              usage->audit_file, usage->ack_map_file},
             xcalloc(files, sizeof(size_t)),
             xcalloc(files, sizeof(bool)),
             .changed = true};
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
