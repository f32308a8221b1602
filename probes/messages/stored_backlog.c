#include "probes/messages/stored_backlog.h"

#include <sys/param.h>

#include "probes/base/sort.h"
#include "probes/kahadb/scan/pending_records.h"
#include "probes/kahadb/scan/prepared.h"

static void drop_last_part(StoredBacklog *backlog)
{
    StoredPart *part = &backlog->parts.items[--backlog->parts.count];
    store_scanner_free(part->scanner);
    free(part->messages.items);
}

void stored_backlog_close(StoredBacklog *backlog)
{
    while (backlog->parts.count)
        drop_last_part(backlog);
    free(backlog->parts.items);
    kaha_source_free(backlog->source);
    *backlog = (StoredBacklog){0};
}

static int compare_indexes(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Returns how many were left out. */
static Number leave_out(PendingIndexes *messages, PendingIndexes unwanted)
{
    size_t before = messages->count;
    SORT(unwanted, compare_indexes);
    messages->count = 0;
    for (size_t i = 0; i < before; i++)
        if (!FIND(&messages->items[i], unwanted, compare_indexes))
            messages->items[messages->count++] = messages->items[i];
    return (Number)(before - messages->count);
}

static bool add_store(StoredBacklog *backlog, const PairAccess *access, const Store *store,
                      const char *target, Error *error)
{
    const Observations *observed = &access->observed[store->broker];
    if (!backlog->source)
        backlog->source =
            scan_source(&access->links[store->broker], observed, scan_options(access), error);
    StoreScanner *scanner =
        backlog->source ? scan_store(backlog->source, access->snapshot, observed, store, error)
                        : NULL;
    if (!scanner)
        return false;
    bool has_target = scan_destination(store_scanner_result(scanner), target) != NULL;
    if (has_target && !backlog->exists && backlog->parts.count)
        drop_last_part(backlog);
    PendingIndexes held = prepared_acknowledged(scanner, target);
    pending_free_slots(&scanner->replay.set);
    StoredPart part = {scanner, store_scanner_pending(scanner, target)};
    backlog->held += leave_out(&part.messages, held);
    free(held.items);
    *HEAP_PUSH(backlog->parts) = part;
    backlog->total += (Number)part.messages.count;
    backlog->exists |= has_target;
    if (!has_target && backlog->parts.count > 1)
        drop_last_part(backlog);
    return true;
}

bool stored_backlog_open(StoredBacklog *backlog, const PairAccess *access, size_t broker,
                         const char *target, Error *error)
{
    *backlog = (StoredBacklog){0};
    const Catalog *catalog = access->snapshot->catalog;
    Arena *arena = arena_new();
    StoreList stores;
    bool ok = stores_holding(arena, catalog, target, &stores, error);
    FOR_EACH (const Store *, store, stores) {
        const Store *own = catalog_store(catalog, broker, (*store)->directory);
        ok = ok && add_store(backlog, access, own ? own : *store, target, error);
    }
    arena_free(arena);
    if (!ok)
        stored_backlog_close(backlog);
    return ok;
}

typedef struct {
    FrameVisitor *visit;
    void *context;
} Forwarding;

static bool visit_payload(void *context, const KahaRecord *record, Error *error)
{
    const Forwarding *to = context;
    return to->visit(to->context, record->payload, error);
}

bool stored_backlog_read(const StoredBacklog *backlog, Number first, Number count, bool backwards,
                         FrameVisitor *visit, void *context, Error *error)
{
    bool ok = true;
    Number passed = 0;
    for (size_t i = 0; ok && i < backlog->parts.count; i++) {
        const StoredPart *part =
            &backlog->parts.items[backwards ? backlog->parts.count - 1 - i : i];
        Number size = (Number)part->messages.count;
        Number start = backwards ? backlog->total - passed - size : passed;
        Number from = MAX(first - start, 0), to = MIN(first + count - start, size);
        passed += size;
        ok = from >= to ||
             pending_records_read(
                 &(PendingRecords){&part->scanner->journals, &part->scanner->replay.set,
                                   part->messages.items + from, (size_t)(to - from), backwards,
                                   visit_payload, &(Forwarding){visit, context}},
                 error);
    }
    kaha_source_disconnect(backlog->source);
    return ok;
}

Number stored_backlog_find(const StoredBacklog *backlog, const char *key)
{
    Fingerprint id = fingerprint_of_text(key);
    Number position = 0;
    FOR_EACH (const StoredPart, part, backlog->parts)
        FOR_EACH (const uint32_t, index, part->messages) {
            if (fingerprints_equal(part->scanner->replay.set.messages.items[*index].id, id))
                return position;
            position++;
        }
    return UNKNOWN;
}
