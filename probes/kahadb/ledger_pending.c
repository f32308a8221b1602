/* One tenant's pending messages: reading them, and forecasting their removal. */
#include "probes/kahadb/ledger_pending.h"

enum { LARGEST_SUBSCRIPTION = 512 * 1024 };

static int compare_dues(const void *a, const void *b)
{
    return ORDER(((const Due *)a)->posting, ((const Due *)b)->posting);
}

static const Posting *posting_of(const Ledger *ledger, const Due *due)
{
    return &ledger->replay.books.postings.items[due->posting];
}

Dues ledger_dues(const Ledger *ledger, size_t tenant)
{
    Dues dues = {0};
    for (uint32_t i = 0; i < ledger->estate.claimants.count; i++) {
        const Claimant *claimant = &ledger->estate.claimants.items[i];
        if (!claimant_is(claimant, tenant))
            continue;
        FOR_EACH (const uint32_t, member, claimant->home->members) {
            Due due = {*member, i};
            const Posting *posting = posting_of(ledger, &due);
            if (claimant->seat ? seat_awaits(claimant->seat, posting) : posting->takers)
                *HEAP_PUSH(dues) = due;
        }
    }
    SORT(dues, compare_dues);
    return dues;
}

static bool repeats(Dues dues, const Due *due)
{
    return due > dues.items && due[-1].posting == due->posting;
}

bool ledger_fetch(Blocks *blocks, const char *path, const Posting *posting, KahaRecord *record,
                  Error *error)
{
    ByteSpan bytes = {0};
    if (!blocks_read(blocks, path, spot_offset(posting->spot), posting->size, &bytes, error)) {
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        *error = (Error){0};
    }
    if (!bytes.length || !kaha_next_record(&bytes, record) ||
        (record->command != KAHA_ADD && record->command != KAHA_UPDATE) ||
        !fingerprints_equal(fingerprint_of(record->message_id), posting->id))
        *record = (KahaRecord){0};
    return true;
}

bool ledger_visit(Ledger *ledger, const char *tenant, LedgerVisitor *visit, void *context,
                  Number *gone, Error *error)
{
    Dues dues = ledger_dues(ledger, estate_tenant(&ledger->estate, tenant));
    Blocks blocks = {ledger->shelf.source, .block_bytes = LEDGER_BLOCK_BYTES};
    bool going = true;
    *gone = 0;
    for (const Due *due = dues.items; going && due && due < dues.items + dues.count; due++) {
        KahaRecord record;
        const Posting *posting = posting_of(ledger, due);
        const char *path = shelf_volume(&ledger->shelf, spot_file(posting->spot))->file.path;
        if (repeats(dues, due) || !(going = ledger_fetch(&blocks, path, posting, &record, error)))
            continue;
        if (record.whole.data)
            going = visit(context, &record, error);
        else
            ++*gone;
    }
    blocks_free(&blocks);
    free(dues.items);
    return going;
}

Number ledger_count_first(const Ledger *ledger, const char *tenant, Number bytes)
{
    Dues dues = ledger_dues(ledger, estate_tenant(&ledger->estate, tenant));
    size_t count = 0;
    Number sum = 0;
    while (count < dues.count && sum < bytes)
        sum += posting_of(ledger, &dues.items[count++])->size;
    free(dues.items);
    return sum == bytes ? (Number)count : UNKNOWN;
}

static ByteSpan read_subscription(Ledger *ledger, const Claimant *claimant)
{
    const char *path = ledger->shelf.volumes.items[claimant->record_file].file.path;
    Buf bytes = {0};
    Error unread;
    KahaRecord record = {0};
    bool read = kaha_read(ledger->shelf.source, path, spot_offset(claimant->seat->record),
                          LARGEST_SUBSCRIPTION, &bytes, &unread);
    ByteSpan rest = bytes_of(&bytes), info = {0};
    if (read && rest.length && kaha_next_record(&rest, &record) &&
        record.command == KAHA_SUBSCRIPTION)
        info = bytes_copy(ledger->shelf.arena, record.payload);
    buf_free(&bytes);
    return info;
}

ByteSpan ledger_subscription(Ledger *ledger, const char *tenant)
{
    size_t number = estate_tenant(&ledger->estate, tenant);
    FOR_EACH (const Claimant, claimant, ledger->estate.claimants)
        if (claimant->tenant == number && claimant->record_file != NOWHERE)
            return read_subscription(ledger, claimant);
    return (ByteSpan){0};
}

/* Forecasts */

typedef struct {
    const Ledger *ledger;
    Emptying emptying;
    ARRAY(Fingerprint) ids;
    bool *left, *taken; /* for each file: whether any of the tenant's messages in it are */
    Forecast forecast;
} Forecaster;

static int compare_ids(const void *a, const void *b)
{
    const Fingerprint *left = a, *right = b;
    return left->low != right->low ? ORDER(left->low, right->low) : ORDER(left->high, right->high);
}

static bool is_chosen(const Forecaster *forecaster, const Posting *posting)
{
    Emptying emptying = forecaster->emptying;
    return (emptying.first <= 0 || forecaster->forecast.messages < emptying.first) &&
           (emptying.sent_before <= 0 ||
            (known(posting->sent_at) && posting->sent_at < emptying.sent_before)) &&
           (!emptying.ids || FIND(&posting->id, forecaster->ids, compare_ids));
}

/* Such an ack also has the transaction's id twice, and its consumer's id. */
enum { TRANSACTED_ACK_BYTES = 156 };

static void choose_messages(Forecaster *forecaster, size_t tenant)
{
    const Estate *estate = &forecaster->ledger->estate;
    Dues dues = ledger_dues(forecaster->ledger, tenant);
    bool chosen = false;
    FOR_EACH (const Due, due, dues) {
        const Posting *posting = posting_of(forecaster->ledger, due);
        if (!repeats(dues, due)) {
            chosen = is_chosen(forecaster, posting);
            forecaster->forecast.messages += chosen;
        }
        (chosen ? forecaster->taken : forecaster->left)[estate_file(estate, posting->spot)] = true;
        if (chosen)
            forecaster->forecast.ack_bytes +=
                claimant_ack_bytes(&estate->claimants.items[due->claimant]) +
                (forecaster->emptying.transacted ? TRANSACTED_ACK_BYTES : 0);
    }
    free(dues.items);
}

static void count_files(Forecaster *forecaster, Arena *arena, Supposition supposed)
{
    const Ledger *ledger = forecaster->ledger;
    Forecast *forecast = &forecaster->forecast;
    Aftermath after = cleanup_settle(&ledger->estate, supposed);
    for (size_t file = 0; file < ledger->estate.head; file++) {
        const KahaFile *listed = &ledger->shelf.volumes.items[file].file;
        forecast->acks_stay |=
            forecast->ack_bytes && forecaster->taken[file] && !after.deleted[file];
        if (aftermath_frees(&ledger->settled, &after, file)) {
            *ARRAY_PUSH(arena, forecast->files) = listed->id;
            forecast->bytes_freed += listed->bytes;
        }
    }
    aftermath_free(&after);
}

Forecast ledger_forecast(const Ledger *ledger, Arena *arena, Emptying emptying)
{
    size_t tenant = estate_tenant(&ledger->estate, emptying.tenant),
           files = ledger->estate.plots.count;
    if (tenant == NOWHERE)
        return (Forecast){0};
    Forecaster forecaster = {ledger, emptying, .left = arena_alloc(arena, files, sizeof(bool)),
                             .taken = arena_alloc(arena, files, sizeof(bool))};
    if (emptying.ids)
        FOR_EACH (const char *, id, *emptying.ids)
            *HEAP_PUSH(forecaster.ids) = fingerprint_of_text(*id);
    SORT(forecaster.ids, compare_ids);
    choose_messages(&forecaster, tenant);
    free(forecaster.ids.items);

    bool whole = emptying.first <= 0 && emptying.sent_before <= 0 && !emptying.ids;
    if (whole && ledger->estate.tenants.items[tenant].kind == TENANT_SUBSCRIPTION)
        forecaster.forecast.ack_bytes = 0;
    count_files(&forecaster, arena, (Supposition){tenant, whole ? NULL : forecaster.left});
    return forecaster.forecast;
}
