#include "probes/messages/trace.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/messages/pair_stores.h"
#include "probes/messages/trace_states.h"

/* The journals together are whole only since the latest of their gaps. */
static JournalSpan span_of_all(const Trace *trace)
{
    JournalSpan all = {NULL, UNKNOWN, UNKNOWN, true};
    FOR_EACH (const JournalSpan, span, trace->stores) {
        if (known(span->oldest))
            all.oldest = known(all.oldest) ? MIN(all.oldest, span->oldest) : span->oldest;
        all.complete_since = MAX(all.complete_since, span->complete_since);
        all.never_cleaned &= span->never_cleaned;
    }
    return all;
}

static void add_caveats(Arena *arena, Trace *trace, const TraceSearch *search, bool contested)
{
    if (contested)
        *ARRAY_PUSH(arena, trace->caveats) =
            "Two brokers wrote to this store, and an overwritten record may leave no trace.";
    if (search->flaws)
        *ARRAY_PUSH(arena, trace->caveats) = arena_printf(
            arena, "The journals are damaged in %s, so records may be missing. See amqtop journal.",
            format_plural(arena, search->flaws, "place"));
    if (search->unsearched)
        *ARRAY_PUSH(arena, trace->caveats) =
            arena_printf(arena, "%s could not be decoded or decompressed in full.",
                         format_plural(arena, search->unsearched, "message"));
    *ARRAY_PUSH(arena, trace->caveats) =
        "No journal has a non-persistent message, or one for a topic with no durable subscription. "
        "A broker may also skip a message that a consumer acknowledges at once.";
}

bool trace_stores(Arena *arena, KahaSource *source, KahaStores stores, StoreScannerOptions options,
                  const char *query, Trace *trace, Error *error)
{
    KahaStores with_messages = {0};
    FOR_EACH (const KahaStore, store, stores)
        if (!str_equal(path_name(store->path), "txStore"))
            *ARRAY_PUSH(arena, with_messages) = *store;
    *trace = (Trace){.query = query};
    TraceSearch search;
    if (!trace_search(arena, source, with_messages, query, &search, trace, error))
        return false;
    RecordedCopies copies = {0};
    FOR_EACH (const KahaStore, store, with_messages) {
        if (!search.ids.count)
            break;
        StoreScanner *scanner = store_scanner_open(source, store, options, error);
        bool read = scanner && trace_records(arena, scanner, search.ids, &copies, error);
        store_scanner_free(scanner);
        if (!read)
            return false;
    }
    trace_states(arena, copies, trace);
    trace->span = span_of_all(trace);
    add_caveats(arena, trace, &search, options.contested);
    return true;
}

bool trace_pair(Arena *arena, const PairAccess *access, const char *query, Trace *trace,
                Error *error)
{
    const Snapshot *snapshot = access->snapshot;
    StoreList stores;
    if (!stores_holding(arena, snapshot->catalog, NULL, &stores, error))
        return error_wrap(error, "find reads KahaDB's journals on the host, but %s", error->text);
    size_t broker = stores.items[0]->broker;
    const Observations *observed = &access->observed[broker];
    KahaStores kaha_stores = {0};
    FOR_EACH (const Store *, store, stores)
        *ARRAY_PUSH(arena, kaha_stores) = scan_kaha_store(arena, observed, *store);
    KahaSource *source = scan_source(&access->links[broker], observed, scan_options(access), error);
    StoreScannerOptions options = {snapshot->pair, snapshot->contested == YES};
    bool traced = source && trace_stores(arena, source, kaha_stores, options, query, trace, error);
    kaha_source_free(source);
    if (traced && snapshot->stores_differ)
        *ARRAY_PUSH(arena, trace->caveats) =
            arena_printf(arena, "The two hosts see different stores, and only that of %s was read.",
                         snapshot->brokers[broker].name);
    return traced;
}
