/* Each step is one of MessageDatabase.checkpointUpdate(), in its order. */
#include "probes/kahadb/cleanup.h"

typedef struct {
    const Estate *estate;
    Supposition supposed;
    Aftermath aftermath;
    size_t *pinned_at; /* for each file, the rank of the first destination with a message in it */
    bool *candidate;
    bool changed;
} Cleanup;

static size_t first_pin(const Cleanup *cleanup, size_t file)
{
    Supposition supposed = cleanup->supposed;
    FOR_EACH (const Stake, stake, cleanup->estate->plots.items[file].stakes)
        if (!claimant_is(stake->claimant, supposed.tenant) ||
            (supposed.left && supposed.left[file]))
            return stake->claimant->rank;
    return NOWHERE;
}

static void spare(Cleanup *cleanup, size_t file)
{
    if (file != NOWHERE)
        cleanup->candidate[file] = false;
}

/* The lowest candidate that is left once the destinations up to `rank` have been looked at. */
static size_t first_candidate(const Cleanup *cleanup, size_t from, size_t rank)
{
    while (from < cleanup->estate->head &&
           (!cleanup->candidate[from] || cleanup->pinned_at[from] <= rank))
        from++;
    return from;
}

/* The audit is written anew if it is in the oldest file of all. */
static void spare_metadata(Cleanup *cleanup)
{
    Aftermath *aftermath = &cleanup->aftermath;
    size_t oldest = 0, audit = aftermath->audit_file;
    while (oldest < cleanup->estate->head && aftermath->deleted[oldest])
        oldest++;
    spare(cleanup, audit);
    spare(cleanup, aftermath->ack_map_file);
    if (audit == oldest && oldest < cleanup->estate->head) {
        aftermath->audit_file = NOWHERE;
        cleanup->changed = true;
    }
}

static bool awaits_any(const Cleanup *cleanup, const Claimant *claimant)
{
    return claimant->seat->pending &&
           (cleanup->supposed.left || !claimant_is(claimant, cleanup->supposed.tenant));
}

/* A record is written anew if it is in the first candidate, and nothing is pending. */
static void spare_subscriptions(Cleanup *cleanup)
{
    size_t first = 0;
    for (size_t i = 0; i < cleanup->estate->claimants.count; i++) {
        const Claimant *claimant = &cleanup->estate->claimants.items[i];
        if (claimant->record_file >= cleanup->estate->head || cleanup->aftermath.moved[i])
            continue;
        first = first_candidate(cleanup, first, claimant->rank);
        if (first == claimant->record_file && !awaits_any(cleanup, claimant))
            cleanup->changed = cleanup->aftermath.moved[i] = true;
        else
            spare(cleanup, claimant->record_file);
    }
}

static bool has_acks_for_kept(const Cleanup *cleanup, size_t file)
{
    FOR_EACH (const size_t, other, cleanup->estate->plots.items[file].acks_for)
        if (!cleanup->aftermath.deleted[*other] && !cleanup->candidate[*other])
            return true;
    return false;
}

static void clean_once(Cleanup *cleanup)
{
    const Estate *estate = cleanup->estate;
    Aftermath *aftermath = &cleanup->aftermath;
    for (size_t file = 0; file < estate->head; file++)
        cleanup->candidate[file] =
            !aftermath->deleted[file] && !estate->plots.items[file].transaction;
    spare_metadata(cleanup);
    spare_subscriptions(cleanup);
    for (size_t file = 0; file < estate->head; file++)
        cleanup->candidate[file] &= cleanup->pinned_at[file] == NOWHERE;
    for (size_t file = 0; file < estate->head; file++) {
        cleanup->candidate[file] = cleanup->candidate[file] && !has_acks_for_kept(cleanup, file);
        if (!cleanup->candidate[file])
            continue;
        cleanup->changed = aftermath->deleted[file] = true;
        if (estate->has_acks)
            aftermath->ack_map_file = NOWHERE;
    }
}

static void suppose(Cleanup *cleanup)
{
    const Estate *estate = cleanup->estate;
    Supposition supposed = cleanup->supposed;
    for (size_t file = 0; file < estate->head; file++)
        cleanup->pinned_at[file] = first_pin(cleanup, file);
    if (supposed.tenant == NOWHERE)
        return;
    const Tenant *tenant = &estate->tenants.items[supposed.tenant];
    if (tenant->kind == TENANT_SUBSCRIPTION && !supposed.left)
        for (size_t i = 0; i < estate->claimants.count; i++)
            cleanup->aftermath.moved[i] = estate->claimants.items[i].tenant == supposed.tenant;
    else if (tenant->pending)
        cleanup->aftermath.ack_map_file = NOWHERE;
}

Aftermath cleanup_settle(const Estate *estate, Supposition supposed)
{
    size_t files = estate->plots.count + 1;
    Cleanup cleanup = {estate,
                       supposed,
                       {xcalloc(files, sizeof(bool)),
                        xcalloc(estate->claimants.count + 1, sizeof(bool)), estate->audit_file,
                        estate->ack_map_file},
                       xcalloc(files, sizeof(size_t)),
                       xcalloc(files, sizeof(bool)),
                       .changed = true};
    suppose(&cleanup);
    while (cleanup.changed) {
        cleanup.changed = false;
        clean_once(&cleanup);
    }
    free(cleanup.pinned_at);
    free(cleanup.candidate);
    return cleanup.aftermath;
}

void aftermath_free(Aftermath *aftermath)
{
    free(aftermath->deleted);
    free(aftermath->moved);
}

bool aftermath_frees(const Aftermath *before, const Aftermath *after, size_t file)
{
    return after->deleted[file] && !before->deleted[file];
}
