#include "probes/watch/scan.h"

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/history/scan_summaries.h"
#include "probes/watch/job_kind.h"
#include "probes/watch/journal_check.h"

enum { TELL_EVERY = 100 };

typedef struct {
    const JobContext *context;
    Millis told_at;
} Teller;

KahaSource *scan_source(const BrokerLinks *links, const Observations *observed,
                        KahaSourceOptions pace, Error *error)
{
    const ProcessTable *table = observed->table;
    const char *broker = links->config->name;
    if (!links->ssh)
        error_set(error, ERROR_FAILED, "the journals are read over SSH; set `ssh` for %s", broker);
    else if (!table || table->reading.error.kind)
        error_set(error, ERROR_UNREACHABLE, "the host of %s cannot be seen: %s", broker,
                  table ? table->reading.error.text : "it has not answered yet");
    else
        return kaha_source_ssh(links->ssh, table->own ? table->own->pid : UNKNOWN, table->sudo_user,
                               pace);
    return NULL;
}

static const char *index_directory_of(Arena *arena, const BrokerXml *xml, const Store *store)
{
    if (store->kind == STORE_KAHADB)
        return xml->index;
    FOR_EACH (const StoreFilter, filter, xml->filters) {
        if (filter->per_destination && store->kind == STORE_PER_DESTINATION && filter->index)
            return path_resolve(arena, filter->index, store->directory);
        if (str_equal(mkahadb_name(filter->kind, filter->pattern).text, store->directory))
            return filter->index;
    }
    return NULL;
}

StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error)
{
    if (store->kind == STORE_SCHEDULER) {
        error_set(error, ERROR_FAILED,
                  "the scheduler's store has jobs, which amqtop does not read");
        return NULL;
    }
    Arena *arena = arena_new();
    const Installation *installation = observed->table ? observed->table->installation : NULL;
    KahaStore place = {store->directory, .path = store->path};
    if (installation)
        place.index_directory = index_directory_of(arena, &installation->xml, store);
    if (store->kind != STORE_KAHADB)
        place.tx_store = path_resolve(arena, observed_store(observed), "txStore");
    StoreScannerOptions options = {snapshot->pair, snapshot->contested == YES};
    StoreScanner *scanner = store_scanner_open(source, &place, options, error);
    arena_free(arena);
    return scanner;
}

static void tell(void *context, Number done, Number total)
{
    Teller *teller = context;
    if (clock_now() - teller->told_at < TELL_EVERY)
        return;
    teller->told_at = clock_now();
    ScanProgress *progress = SHARED_NEW(ScanProgress);
    progress->done = done;
    progress->total = total;
    job_publish(teller->context, progress);
}

static const StoreScan *scan_requested(const JobContext *context, const Observations *observed,
                                       Error *error)
{
    JobRequest request = context->request;
    const Store *store = catalog_store(context->snapshot->catalog, request.broker, request.subject);
    if (!store) {
        error_set(error, ERROR_FAILED, "the store is no longer listed; open it again from Stores");
        return NULL;
    }
    KahaSourceOptions pace = {&context->cancel, context->board->pair->thresholds.journal_rate, tell,
                              &(Teller){context, 0}};
    KahaSource *source = scan_source(&context->links[request.broker], observed, pace, error);
    StoreScanner *scanner =
        source ? scan_store(source, context->snapshot, observed, store, error) : NULL;
    const StoreScan *scan = scanner ? shared_retain(store_scanner_result(scanner)) : NULL;
    store_scanner_free(scanner);
    kaha_source_free(source);
    return scan;
}

static void note_overwritten(const JobContext *context, const StoreScan *scan, Arena *arena)
{
    FOR_EACH (const Flaw, flaw, scan->damage)
        if (flaw->kind == FLAW_OVERWRITTEN) {
            job_note(context, journal_check_event(arena, scan->scanned_at, scan->path, flaw->file,
                                                  flaw->offset));
            return;
        }
}

static void run(const JobContext *context)
{
    job_publish(context, SHARED_NEW(ScanProgress));
    Observations observed[PAIR_SIZE];
    board_copy(context->board, observed);
    ScanProgress *end = SHARED_NEW(ScanProgress);
    end->scan =
        shared_adopt(end, scan_requested(context, &observed[context->request.broker], &end->error));
    observations_release(observed);
    if (end->scan) {
        board_note_scans(context->board, scan_summaries_add(context->snapshot->pair, end->scan));
        note_overwritten(context, end->scan, shared_arena(end));
    }
    job_publish(context, end);
}

const JobKind JOB_SCAN = {run};
