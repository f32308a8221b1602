/* `amqtop journal`: scans the stores of the pair or of a directory. Exits 2 if one is damaged. */
#include <string.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/config/values.h"
#include "probes/kahadb/scan/store_scanner.h"
#include "probes/model/names.h"
#include "tui/cli/commands.h"
#include "views/output/journal_print.h"

enum { PROGRESS_INTERVAL = 200 }; /* milliseconds */

typedef struct {
    Arena *arena;
    const char *wanted; /* the STORE operand, or NULL for all stores */
    Number rate;        /* bytes per second; 0 if --rate was not given */
    Millis progress_at;
    bool progress_shown;
    Strings other_stores;              /* the stores that did not match `wanted` */
    ARRAY(const ScanProgress *) scans; /* the scans that succeeded */
    Error error;                       /* the first error */
} JournalCommand;

static void show_progress(void *context, Number done, Number total)
{
    JournalCommand *command = context;
    if (!total || clock_now() - command->progress_at < PROGRESS_INTERVAL || !isatty(STDERR_FILENO))
        return;
    command->progress_at = clock_now();
    command->progress_shown = true;
    fprintf(stderr, "\rReading the journals: %3d%% of %10s; Ctrl-C cancels",
            (int)(done * 100 / total), format_bytes(command->arena, (double)total));
}

/* Takes over the caller's reference to `result`. */
static void add_result(JournalCommand *command, const ScanProgress *result)
{
    if (result->scan) {
        *ARRAY_PUSH(command->arena, command->scans) = result;
        return;
    }
    if (!command->error.kind)
        command->error = result->error;
    shared_release(result);
}

/* The operand may be any name that amqtop shows for the store. */
static bool is_wanted(JournalCommand *command, const char *directory, const char *filter,
                      const char *label)
{
    const char *wanted = command->wanted;
    if (!wanted || str_equal(wanted, directory) || str_equal(wanted, filter) ||
        str_equal(wanted, label))
        return true;
    *ARRAY_PUSH(command->arena, command->other_stores) =
        arena_printf(command->arena, "'%s'", filter ? filter : label);
    return false;
}

static const char *filter_of(Arena *arena, const char *directory)
{
    StoreFilter filter;
    if (!mkahadb_read_name(arena, directory, &filter) || !filter.pattern)
        return NULL;
    return destination_address(arena, filter.kind, filter.pattern);
}

static void scan_directory(JournalCommand *command, const char *directory)
{
    Arena *arena = command->arena;
    KahaSource *source =
        kaha_source_local((KahaSourceOptions){NULL, command->rate, show_progress, command});
    KahaStores stores = {0};
    if (!kaha_find_stores(source, arena, kaha_local_path(arena, directory), &stores,
                          &command->error))
        stores.count = 0;
    FOR_EACH (const KahaStore, store, stores) {
        if (!is_wanted(command, store->directory, filter_of(arena, store->directory),
                       mkahadb_label(arena, store->directory)))
            continue;
        ScanProgress *result = SHARED_NEW(ScanProgress);
        StoreScanner *scanner =
            store_scanner_open(source, store, (StoreScannerOptions){0}, &result->error);
        result->scan = shared_keep(result, scanner ? store_scanner_result(scanner) : NULL);
        store_scanner_free(scanner);
        add_result(command, result);
    }
    kaha_source_free(source);
}

static void show_job_progress(void *context, const void *value)
{
    const ScanProgress *progress = value;
    show_progress(context, progress->done, progress->total);
}

static void scan_pair(JournalCommand *command, PairConfig pair)
{
    if (command->rate)
        pair.thresholds.journal_rate = command->rate;
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(&pair, &snapshot);
    const Catalog *catalog = snapshot->catalog;
    FOR_EACH (const Store, store, catalog->stores) {
        /* In a split-brain both brokers list the same store. */
        bool listed_twice = store->broker && catalog_store(catalog, 0, store->directory);
        if (listed_twice || (!command->wanted && store->kind == STORE_SCHEDULER) ||
            !is_wanted(command, store->directory, store->filter, store->label))
            continue;
        Job *job = watch_start_job(
            watch, (JobRequest){&JOB_SCAN, store->broker, .subject = store->directory});
        add_result(command, command_wait_for_job(watch, job, show_job_progress, command));
    }
    if (catalog->stores_state.absent)
        error_set(&command->error, ERROR_FAILED, "%s", catalog->stores_state.note);
    if (!command->scans.count && !command->other_stores.count && !command->error.kind)
        error_set(&command->error, ERROR_FAILED,
                  "no KahaDB store was found (%s); run `amqtop doctor` to see why",
                  catalog->stores_state.note ? catalog->stores_state.note : snapshot->reason);
    shared_release(snapshot);
    watch_stop(watch);
}

static bool parse_rate(JournalCommand *command, const char *typed, Error *error)
{
    Arena *arena = command->arena;
    size_t length = strlen(typed) - (str_ends(typed, "/s") ? strlen("/s") : 0);
    const char *text = arena_strndup(arena, typed, length);
    const char *bytes = VALUE_SIZE.check(&(RawValue){arena, .text = text}, error);
    if (!bytes)
        return error_wrap(error, "--rate %s", error->text);
    VALUE_SIZE.store(arena, bytes, &command->rate);
    return true;
}

static int print_results(JournalCommand *command, bool json)
{
    Error *error = &command->error;
    if (!command->scans.count && !error->kind)
        error_set(error, ERROR_FAILED, "there is no store %.200s; choose from %s", command->wanted,
                  str_join(command->arena, command->other_stores, ", "));
    if (json)
        journal_print_json(stdout, command->scans.items, command->scans.count,
                           error->kind ? error->text : NULL);
    else
        journal_print_text(stdout, command->scans.items, command->scans.count);
    fflush(stdout);
    int code = error->kind ? command_fail(error->text) : EXIT_OK;
    FOR_EACH (const ScanProgress *, result, command->scans) {
        code = (*result)->scan->damage.count || (*result)->scan->version_problem ? EXIT_CRITICAL
                                                                                 : code;
        shared_release(*result);
    }
    return code;
}

int command_journal(const Args *args, const PairConfig *pair)
{
    JournalCommand command = {arena_new(), args->operand, .progress_at = clock_now()};
    if (!args->rate || parse_rate(&command, args->rate, &command.error)) {
        if (args->dir)
            scan_directory(&command, args->dir);
        else
            scan_pair(&command, *pair);
    }
    if (command.progress_shown)
        fprintf(stderr, "\r%60s\r", "");
    int code = print_results(&command, args->json);
    arena_free(command.arena);
    return code;
}
