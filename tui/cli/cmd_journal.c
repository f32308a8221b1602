/* `amqtop journal`: scans the stores of the pair or of a local folder, and exits 2 on damage. */
#include <string.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/config/quantities.h"
#include "probes/kahadb/scan/store_scanner.h"
#include "tui/cli/commands.h"
#include "views/output/journal_print.h"

enum { TELL_EVERY = 200 };

typedef struct {
    Arena *arena;
    const char *wanted; /* STORE, or NULL for all */
    Number rate;
    Millis told_at;
    bool told;
    Strings passed_over;               /* the stores that are not the wanted one */
    ARRAY(const ScanProgress *) scans; /* that succeeded */
    Error error;                       /* the first */
} Scanning;

static void tell(void *context, Number done, Number total)
{
    Scanning *scanning = context;
    if (!total || clock_now() - scanning->told_at < TELL_EVERY || !isatty(STDERR_FILENO))
        return;
    scanning->told_at = clock_now();
    scanning->told = true;
    fprintf(stderr, "\rReading the journals: %3d%% of %10s; Ctrl-C cancels",
            (int)(done * 100 / total), format_bytes(scanning->arena, (double)total));
}

static void wipe_progress(Scanning *scanning)
{
    if (scanning->told)
        fprintf(stderr, "\r%60s\r", "");
}

/* Takes over the reference. */
static void keep(Scanning *scanning, const ScanProgress *ended)
{
    if (ended->scan) {
        *ARRAY_PUSH(scanning->arena, scanning->scans) = ended;
        return;
    }
    if (!scanning->error.kind)
        scanning->error = ended->error;
    shared_release(ended);
}

/* By any name that amqtop shows for it. */
static bool is_wanted(Scanning *scanning, const char *directory, const char *filter,
                      const char *label)
{
    const char *wanted = scanning->wanted;
    if (!wanted || str_equal(wanted, directory) || str_equal(wanted, filter) ||
        str_equal(wanted, label))
        return true;
    *ARRAY_PUSH(scanning->arena, scanning->passed_over) =
        arena_printf(scanning->arena, "'%s'", filter ? filter : label);
    return false;
}

static const char *filter_of(Arena *arena, const char *directory)
{
    StoreFilter filter;
    if (!mkahadb_read_name(arena, directory, &filter) || !filter.pattern)
        return NULL;
    return arena_printf(arena, "%s://%s", filter.kind == DESTINATION_TOPIC ? "topic" : "queue",
                        filter.pattern);
}

static void scan_directory(Scanning *scanning, const char *directory)
{
    Arena *arena = scanning->arena;
    KahaSource *source =
        kaha_source_local((KahaSourceOptions){NULL, scanning->rate, tell, scanning});
    KahaStores stores = {0};
    if (!kaha_find_stores(source, arena, kaha_local_path(arena, directory), &stores,
                          &scanning->error))
        stores.count = 0;
    FOR_EACH (const KahaStore, store, stores) {
        if (!is_wanted(scanning, store->directory, filter_of(arena, store->directory),
                       mkahadb_label(arena, store->directory)))
            continue;
        ScanProgress *ended = SHARED_NEW(ScanProgress);
        StoreScanner *scanner =
            store_scanner_open(source, store, (StoreScannerOptions){0}, &ended->error);
        ended->scan = shared_keep(ended, scanner ? store_scanner_result(scanner) : NULL);
        store_scanner_free(scanner);
        keep(scanning, ended);
    }
    kaha_source_free(source);
}

static void show_job_progress(void *context, const void *value)
{
    const ScanProgress *progress = value;
    tell(context, progress->done, progress->total);
}

static const ScanProgress *scan_by_job(Scanning *scanning, Watch *watch, const Store *store)
{
    Job *job = watch_start_job(watch, (JobRequest){&JOB_SCAN, store->broker, store->directory});
    return command_wait_for_job(watch, job, show_job_progress, scanning);
}

/* In a split-brain both brokers list the one store. */
static bool is_listed_twice(const Catalog *catalog, const Store *store)
{
    return store->broker && catalog_store(catalog, 0, store->directory);
}

static void scan_pair(Scanning *scanning, PairConfig pair)
{
    if (scanning->rate)
        pair.thresholds.journal_rate = scanning->rate;
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(&pair, (WatchOptions){0}, &snapshot);
    const Catalog *catalog = snapshot->catalog;
    FOR_EACH (const Store, store, catalog->stores)
        if ((scanning->wanted || store->kind != STORE_SCHEDULER) &&
            !is_listed_twice(catalog, store) &&
            is_wanted(scanning, store->directory, store->filter, store->label))
            keep(scanning, scan_by_job(scanning, watch, store));
    if (!scanning->scans.count && !scanning->passed_over.count && !scanning->error.kind)
        error_set(&scanning->error, ERROR_FAILED,
                  "no KahaDB store is seen (%s); amqtop doctor says more",
                  catalog->stores_state.note ? catalog->stores_state.note : snapshot->reason);
    shared_release(snapshot);
    watch_stop(watch);
}

static bool read_rate(Scanning *scanning, const char *typed, Error *error)
{
    Arena *arena = scanning->arena;
    size_t length = strlen(typed) - (str_ends(typed, "/s") ? strlen("/s") : 0);
    const char *text = arena_strndup(arena, typed, length);
    const char *bytes = VALUE_SIZE.check(&(RawValue){arena, .text = text}, error);
    if (!bytes)
        return FAIL(error, ERROR_MALFORMED, "--rate %s", error->text);
    VALUE_SIZE.store(arena, bytes, &scanning->rate);
    return true;
}

static int conclude(Scanning *scanning, bool json)
{
    Error *error = &scanning->error;
    if (!scanning->scans.count && !error->kind)
        error_set(error, ERROR_FAILED, "there is no store %.200s; choose from %s", scanning->wanted,
                  str_join(scanning->arena, scanning->passed_over, ", "));
    if (json)
        journal_print_json(stdout, scanning->scans.items, scanning->scans.count,
                           error->kind ? error->text : NULL);
    else
        journal_print_text(stdout, scanning->scans.items, scanning->scans.count);
    fflush(stdout);
    int code = error->kind ? command_fail(error->text) : EXIT_OK;
    FOR_EACH (const ScanProgress *, ended, scanning->scans) {
        code =
            (*ended)->scan->damage.count || (*ended)->scan->version_problem ? EXIT_CRITICAL : code;
        shared_release(*ended);
    }
    return code;
}

int command_journal(const Args *args, const PairConfig *pair)
{
    Scanning scanning = {arena_new(), args->operand, .told_at = clock_now()};
    if (!args->rate || read_rate(&scanning, args->rate, &scanning.error)) {
        if (args->dir)
            scan_directory(&scanning, args->dir);
        else
            scan_pair(&scanning, *pair);
    }
    wipe_progress(&scanning);
    int code = conclude(&scanning, args->json);
    arena_free(scanning.arena);
    return code;
}
