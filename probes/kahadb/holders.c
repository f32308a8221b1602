#include "probes/kahadb/holders.h"

#include <string.h>

#include "probes/base/shared.h"

typedef struct {
    StoreScan *scan;
    Arena *arena; /* the scan's */
    const Estate *estate;
    const Aftermath *settled;
    size_t *cause; /* for each file, itself, or the end of the chain of acks that alone keeps it */
    size_t *last_in; /* for each tenant, the last file in which it was counted */
} Reporter;

static FileHolder *add_holder(const Reporter *reporter, size_t file, HolderKind kind,
                              const char *name)
{
    FileHolder *holder = ARRAY_PUSH(reporter->arena, reporter->scan->files.items[file].holders);
    *holder = (FileHolder){kind, name, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return holder;
}

static void copy_tenants(const Reporter *reporter)
{
    FOR_EACH (const Tenant, tenant, reporter->estate->tenants) {
        Tenant *copy = ARRAY_PUSH(reporter->arena, reporter->scan->tenants);
        *copy = *tenant;
        copy->name = arena_strdup(reporter->arena, tenant->name);
        copy->topic = arena_strdup(reporter->arena, tenant->topic);
    }
}

static void copy_files(const Reporter *reporter)
{
    StoreScan *scan = reporter->scan;
    FOR_EACH (const Volume, volume, reporter->estate->shelf->volumes) {
        Number source = volume->facts.compacted_from;
        *ARRAY_PUSH(reporter->arena, scan->files) =
            (ScannedFile){volume->file.id, volume->file.bytes, volume->facts.used_bytes,
                          .compacted_from = source ? source : UNKNOWN};
        scan->files_cached += volume->spared;
    }
    FOR_EACH (const Flaw, flaw, scan->damage) {
        size_t file = estate_file(reporter->estate, spot_at(flaw->file, 0));
        if (file != NOWHERE)
            scan->files.items[file].damaged = true;
    }
}

static void copy_transactions(const Reporter *reporter, const Replay *replay)
{
    FOR_EACH (Unfinished *const, each, replay->unfinished) {
        OpenTransaction copy = {arena_strdup(reporter->arena, (*each)->name), (*each)->prepared,
                                .first_file = spot_file((*each)->first),
                                .last_file = spot_file((*each)->last)};
        FOR_EACH (const Operation, operation, (*each)->operations)
            ++*(operation->deed.command == KAHA_ADD ? &copy.adds : &copy.acks);
        *ARRAY_PUSH(reporter->arena, reporter->scan->transactions) = copy;
    }
}

static const char *name_of(const Reporter *reporter, const Claimant *claimant)
{
    return reporter->scan->tenants.items[claimant->tenant].name;
}

static void add_direct_holders(const Reporter *reporter, size_t file)
{
    const Plot *plot = &reporter->estate->plots.items[file];
    FOR_EACH (const Stake, stake, plot->stakes) {
        FileHolder *holder =
            add_holder(reporter, file, HOLDER_MESSAGE, name_of(reporter, stake->claimant));
        holder->count = stake->count;
        holder->oldest = stake->oldest;
    }
    if (plot->transaction)
        add_holder(reporter, file, HOLDER_TRANSACTION,
                   arena_strdup(reporter->arena, plot->transaction->name))
            ->count = (Number)plot->transaction->operations.count;
    if (file == reporter->settled->audit_file)
        add_holder(reporter, file, HOLDER_METADATA, "producer audit");
    if (file == reporter->settled->ack_map_file)
        add_holder(reporter, file, HOLDER_METADATA, "ack map");
    if (file >= reporter->estate->head)
        add_holder(reporter, file, HOLDER_CURRENT,
                   file == reporter->estate->head ? "being written"
                                                  : "above the one being written");
}

/* The file of the claimant's record, if that stays where it is; else NOWHERE. */
static size_t kept_record(const Reporter *reporter, const Claimant *claimant)
{
    bool moved = reporter->settled->moved[claimant - reporter->estate->claimants.items];
    return moved ? NOWHERE : claimant->record_file;
}

static int compare_holders(const void *a, const void *b)
{
    const FileHolder *left = a, *right = b;
    return left->kind != right->kind     ? ORDER(left->kind, right->kind)
           : left->count != right->count ? ORDER(right->count, left->count)
                                         : strcmp(left->name, right->name);
}

/* Follows the oldest of the kept files that it has acks for. Those before it are done. */
static void add_ack_holder(const Reporter *reporter, size_t file)
{
    const ScannedFile *files = reporter->scan->files.items;
    FOR_EACH (const size_t, other, reporter->estate->plots.items[file].acks_for) {
        size_t cause = reporter->cause[*other];
        if (reporter->settled->deleted[*other])
            continue;
        if (!files[file].holders.count)
            reporter->cause[file] = cause;
        FileHolder root = {.name = "other acks", .oldest = UNKNOWN};
        if (files[cause].holders.count)
            root = files[cause].holders.items[0];
        FileHolder *holder = add_holder(reporter, file, HOLDER_ACK, root.name);
        holder->acks_for = files[*other].id;
        holder->cause = files[cause].id;
        holder->oldest = root.oldest;
        return;
    }
}

static void find_holders(const Reporter *reporter)
{
    size_t files = reporter->estate->plots.count;
    FOR_EACH (const Claimant, claimant, reporter->estate->claimants)
        if (kept_record(reporter, claimant) != NOWHERE)
            add_holder(reporter, claimant->record_file, HOLDER_SUBSCRIPTION,
                       name_of(reporter, claimant));
    for (size_t file = 0; file < files; file++) {
        reporter->cause[file] = file;
        add_direct_holders(reporter, file);
        SORT(reporter->scan->files.items[file].holders, compare_holders);
    }
    for (size_t file = 0; file < files; file++) {
        if (!reporter->settled->deleted[file])
            add_ack_holder(reporter, file);
        SORT(reporter->scan->files.items[file].holders, compare_holders);
    }
}

static void credit(const Reporter *reporter, const Claimant *claimant, size_t file, Number files)
{
    size_t tenants[] = {claimant->tenant, claimant->topic};
    for (size_t i = 0; i < COUNT_OF(tenants) && tenants[i] != NOWHERE; i++) {
        if (reporter->last_in[tenants[i]] != file + 1)
            reporter->scan->tenants.items[tenants[i]].files_held += files;
        reporter->last_in[tenants[i]] = file + 1;
    }
}

/* A file counts with those that only its acks keep. */
static void count_files_held(const Reporter *reporter)
{
    const Estate *estate = reporter->estate;
    Number *weights = xcalloc(estate->plots.count + 1, sizeof *weights);
    for (size_t file = 0; file < estate->plots.count; file++)
        weights[reporter->cause[file]]++;
    for (size_t file = 0; file < estate->plots.count; file++) {
        FOR_EACH (const Stake, stake, estate->plots.items[file].stakes)
            credit(reporter, stake->claimant, file, weights[file]);
        FOR_EACH (const Claimant, claimant, estate->claimants)
            if (kept_record(reporter, claimant) == file)
                credit(reporter, claimant, file, weights[file]);
    }
    free(weights);
}

static void count_files_freed(const Reporter *reporter, size_t number)
{
    Tenant *tenant = &reporter->scan->tenants.items[number];
    Aftermath after = cleanup_settle(reporter->estate, (Supposition){number, NULL});
    for (size_t file = 0; file < reporter->estate->head; file++)
        tenant->frees_files += aftermath_frees(reporter->settled, &after, file);
    aftermath_free(&after);
    if (tenant->files_held < tenant->frees_files)
        tenant->files_held = tenant->frees_files;
}

/* Removing a subscription writes no acks; emptying its topic does. */
static void count_ack_bytes(const Reporter *reporter, const Claimant *claimant)
{
    const Seat *seat = claimant->seat;
    reporter->scan->tenants.items[seat ? claimant->topic : claimant->tenant].ack_bytes +=
        claimant_ack_bytes(claimant) * (seat ? seat->pending : claimant->home->pending);
}

static int compare_tenants(const void *a, const void *b)
{
    const Tenant *left = a, *right = b;
    bool left_is_topic = left->kind == TENANT_TOPIC, right_is_topic = right->kind == TENANT_TOPIC;
    return left->files_held != right->files_held     ? ORDER(right->files_held, left->files_held)
           : left_is_topic != right_is_topic         ? ORDER(left_is_topic, right_is_topic)
           : left->frees_files != right->frees_files ? ORDER(right->frees_files, left->frees_files)
           : left->pending != right->pending         ? ORDER(right->pending, left->pending)
                                                     : strcmp(left->name, right->name);
}

void holders_report(StoreScan *scan, const Replay *replay, const Estate *estate,
                    const Aftermath *settled)
{
    Reporter reporter = {scan,
                         shared_arena(scan),
                         estate,
                         settled,
                         xcalloc(estate->plots.count + 1, sizeof(size_t)),
                         xcalloc(estate->tenants.count + 1, sizeof(size_t))};
    copy_tenants(&reporter);
    copy_files(&reporter);
    copy_transactions(&reporter, replay);
    find_holders(&reporter);
    count_files_held(&reporter);
    for (size_t i = 0; i < scan->tenants.count; i++)
        if (scan->tenants.items[i].files_held)
            count_files_freed(&reporter, i);
    FOR_EACH (const Claimant, claimant, estate->claimants)
        count_ack_bytes(&reporter, claimant);
    SORT(scan->tenants, compare_tenants);
    free(reporter.cause);
    free(reporter.last_in);
}
