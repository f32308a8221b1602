#include "actions/common/journals.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/stores.h"
#include "probes/history/scan_summaries.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"
#include "probes/watch/scan.h"

enum { MEBIBYTE = 1 << 20 };

static void free_source(void *source)
{
    kaha_source_free(source);
}

static void free_scanner(void *scanner)
{
    store_scanner_free(scanner);
}

static void show_progress(void *task, Number done, Number total)
{
    if (total >= MEBIBYTE)
        step_progress(task, done / MEBIBYTE, total / MEBIBYTE, "MiB of journals");
}

static KahaSourceOptions source_options(Task *task)
{
    return (KahaSourceOptions){task->cancel, task->pair ? task->pair->thresholds.journal_rate : 0,
                               show_progress, task};
}

KahaSource *journals_source(Task *task, size_t broker, Error *error)
{
    KahaSource *source =
        scan_source(&task->links[broker], &task->now.observed[broker], source_options(task), error);
    return source ? task_defer(task, free_source, source) : NULL;
}

StoreScanner *journals_scan(Task *task, const Store *store, Error *error)
{
    KahaSource *source = journals_source(task, store->broker, error);
    const PairState *now = &task->now;
    StoreScanner *scanner =
        source ? scan_store(source, now->snapshot, &now->observed[store->broker], store, error)
               : NULL;
    if (source)
        kaha_source_disconnect(source);
    if (!scanner)
        return NULL;
    shared_release(scan_summaries_add(task->pair->name, store_scanner_result(scanner)));
    return task_defer(task, free_scanner, scanner);
}

/* The store that the mKahaDB filters send the destination's messages to, or NULL if uncertain. */
static const Store *expected_store(const Task *task, const char *destination)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
    const DestinationRow *row = NULL;
    const char *queue = queue_in_address(destination);
    for (size_t broker = 0; queue && !row && broker < PAIR_SIZE; broker++)
        row = catalog_destination(catalog, broker, DESTINATION_QUEUE, queue);
    FOR_EACH (const SubscriptionRow, each, catalog->subscriptions)
        if (!queue && subscription_has_key(each->subscription, destination))
            row = subscription_topic_row(catalog, each);
    /* A broker may list a subscription's wildcard as a topic, but that topic has none of the
     * messages. */
    if (!row || (!queue && !jms_check_name(row->destination->name, &(Error){0})))
        return NULL;
    return row->store_ambiguous ? NULL : row->store;
}

typedef struct {
    const char *destination;
    StoreScanner *found;
    bool has_messages; /* `found` has pending messages of the destination. */
} StoreSearch;

/* A store without the destination is kept only until a better one is found. After a change of
 * filters, or with a wildcard, the messages can be in two stores. Then neither scan is complete. */
static bool consider_store(StoreSearch *search, StoreScanner *scanner, Error *error)
{
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    const ScannedDestination *destination = scan_destination(scan, search->destination);
    if (destination && destination->pending && search->has_messages)
        return FAIL(
            error, ERROR_FAILED, "%.200s has messages in two stores, %s and %s; read one at a time",
            search->destination, store_scanner_result(search->found)->directory, scan->directory);
    if (!search->found || (destination && !search->has_messages)) {
        search->found = scanner;
        search->has_messages = destination && destination->pending;
    }
    return true;
}

bool journals_scan_each(Task *task, const char *destination, StoreScanners *scanners, Error *error)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
    const Store *expected = expected_store(task, destination);
    StoreScanners scanned = {0};
    *scanners = scanned;
    FOR_EACH (const Store, store, catalog->stores) {
        bool wanted = expected ? store == expected
                               : store_has_destinations(store) &&
                                     store->broker == catalog->stores.items[0].broker;
        if (wanted && !(*ARRAY_PUSH(task->arena, scanned) = journals_scan(task, store, error)))
            return false;
    }
    *scanners = scanned;
    return scanned.count ||
           FAIL(error, ERROR_FAILED, "no message store was found; amqtop doctor shows why");
}

StoreScanner *journals_scan_for(Task *task, const char *destination, Error *error)
{
    StoreScanners scanners;
    StoreSearch search = {.destination = destination};
    if (!journals_scan_each(task, destination, &scanners, error))
        return NULL;
    FOR_EACH (StoreScanner *, scanner, scanners)
        if (!consider_store(&search, *scanner, error))
            return NULL;
    return search.found;
}

StoreScanner *journals_scan_directory_for(Task *task, const char *directory,
                                          const char *destination, Error *error)
{
    KahaSource *source = task_defer(task, free_source, kaha_source_local(source_options(task)));
    KahaStores stores;
    if (!kaha_find_stores(source, task->arena, kaha_local_path(task->arena, directory), &stores,
                          error))
        return NULL;
    StoreSearch search = {.destination = destination};
    FOR_EACH (const KahaStore, store, stores) {
        StoreScanner *scanner = store_scanner_open(source, store, (StoreScannerOptions){0}, error);
        if (!consider_store(&search, scanner ? task_defer(task, free_scanner, scanner) : NULL,
                            error))
            return NULL;
    }
    return search.found;
}

/* What a purge should do to the store, and what it did */

#define LABEL "journal"

struct JournalsForecast {
    const char *target;
    bool at_most;
    PurgeForecast forecast;
    const StoreScan *before;
};

/* What really happened. The numbers are UNKNOWN if the store could not be scanned again. */
typedef struct {
    Number freed;            /* files that were pinned before, and have been deleted */
    Number written;          /* bytes, including those of other clients */
    const char *pinned_by;   /* what still pins a file that should have been freed, or NULL */
    Number awaiting_cleanup; /* unpinned files, which the next clean-up deletes */
} Actual;

static const char *describe(Arena *arena, const JournalsForecast *plan)
{
    const PurgeForecast *forecast = &plan->forecast;
    const char *most = plan->at_most ? "at most " : "";
    const char *frees = "frees no journal file";
    if (forecast->files.count)
        frees = arena_printf(arena, "frees %s%s (%s) of %zu", most,
                             format_plural(arena, (Number)forecast->files.count, "journal file"),
                             format_bytes(arena, (double)forecast->bytes_freed),
                             plan->before->files.count);
    if (!forecast->ack_bytes)
        return arena_printf(arena, "%s, and writes no acks", frees);
    bool grows = forecast->acks_stay && forecast->ack_bytes > forecast->bytes_freed;
    return arena_printf(
        arena, "%s, and writes %s%s of acks%s", frees, plan->at_most ? most : "about ",
        format_bytes(arena, (double)forecast->ack_bytes), grows ? ", so the store grows" : "");
}

JournalsForecast *journals_plan_forecast(Task *task, StoreScanner *scanner, PurgeScope scope)
{
    Error error = {0};
    if (!scanner && !(scanner = journals_scan_for(task, scope.target, &error))) {
        plan_note(task, TONE_UNKNOWN, LABEL, "no forecast of the files freed: %s", error.text);
        return NULL;
    }
    JournalsForecast *plan = ARENA_NEW(task->arena, JournalsForecast);
    *plan = (JournalsForecast){arena_strdup(task->arena, scope.target), scope.at_most,
                               store_scanner_forecast(scanner, task->arena, scope),
                               store_scanner_result(scanner)};
    bool several = task->request->operands.count > 1;
    plan_note(task, TONE_PLAIN, LABEL, "%s%s%s", several ? plan->target : "",
              several ? " alone " : "", describe(task->arena, plan));
    if (plan->before->damage.count)
        plan_note(task, TONE_WARNING, "",
                  "the journal is damaged, so this forecast may be wrong; see amqtop journal");
    return plan;
}

/* The journal file that the broker is writing to. */
static const ScannedFile *current_file(const StoreScan *scan)
{
    FOR_EACH (const ScannedFile, file, scan->files)
        FOR_EACH (const FilePin, pin, file->pins)
            if (pin->kind == PIN_CURRENT)
                return file;
    return NULL;
}

/* Files that were filled and deleted in between count as full. */
static Number written_since(const StoreScan *before, const StoreScan *after)
{
    const ScannedFile *from = current_file(before), *to = current_file(after);
    if (!from || !to)
        return UNKNOWN;
    Number written =
        (to->id - from->id) * MAX(from->bytes, to->bytes) + to->used_bytes - from->used_bytes;
    return written >= 0 ? written : UNKNOWN;
}

static Actual compare(const JournalsForecast *plan, const StoreScan *after)
{
    Actual actual = {.written = written_since(plan->before, after)};
    FOR_EACH (const ScannedFile, file, plan->before->files)
        actual.freed += file->pins.count && !scan_file(after, file->id);
    FOR_EACH (const Number, id, plan->forecast.files) {
        const ScannedFile *file = scan_file(after, *id);
        actual.awaiting_cleanup += file && !file->pins.count;
        if (file && file->pins.count && !actual.pinned_by)
            actual.pinned_by = file->pins.items[0].name;
    }
    return actual;
}

static const StoreScan *scan_again(Task *task, const StoreScan *before, Error *error)
{
    FOR_EACH (const Store, store, task->planned.snapshot->catalog->stores) {
        if (!str_equal(store->path, before->path))
            continue;
        const StoreScanner *scanner = journals_scan(task, store, error);
        return scanner ? store_scanner_result(scanner) : NULL;
    }
    error_set(error, ERROR_FAILED, "%s is not one of the pair's stores", before->path);
    return NULL;
}

static void report_actual(Task *task, const JournalsForecast *plan, const Actual *actual)
{
    Arena *arena = task->arena;
    const char *most = plan->at_most ? "at most " : "";
    report_note(task, TONE_PLAIN, LABEL,
                "%s freed (forecast: %s%zu); %s written meanwhile (forecast: %s%s of acks)",
                format_plural(arena, actual->freed, "journal file"), most,
                plan->forecast.files.count, format_bytes(arena, figure_of(actual->written)), most,
                format_bytes(arena, (double)plan->forecast.ack_bytes));
    if (actual->awaiting_cleanup)
        report_note(task, TONE_PLAIN, "",
                    "%s more are no longer pinned, and the broker's next clean-ups delete them",
                    format_count(arena, (double)actual->awaiting_cleanup));
    if (actual->pinned_by)
        report_note(task, plan->at_most ? TONE_PLAIN : TONE_WARNING, "",
                    "others are still pinned by %s", actual->pinned_by);
}

static void put_json(JsonOut *out, const JournalsForecast *plan, const Actual *actual)
{
    json_begin_object(out, NULL);
    json_put_text(out, "name", plan->target);
    json_put_text(out, "store", plan->before->directory);
    json_put_number(out, "forecast_files", (Number)plan->forecast.files.count);
    json_put_number(out, "forecast_ack_bytes", plan->forecast.ack_bytes);
    json_put_number(out, "freed_files", actual->freed);
    json_put_number(out, "awaiting_cleanup", actual->awaiting_cleanup);
    json_put_number(out, "written_bytes", actual->written);
    json_end_object(out);
}

void journals_report_forecasts(Task *task, JournalsForecast *const *forecasts, size_t count)
{
    const StoreScan *after = NULL;
    json_begin_array(&task->json, "journal");
    for (size_t i = 0; i < count; i++) {
        const JournalsForecast *plan = forecasts[i];
        if (!plan)
            continue;
        Error error = {0};
        if (!after || !str_equal(after->path, plan->before->path))
            after = scan_again(task, plan->before, &error);
        Actual actual = after ? compare(plan, after) : (Actual){UNKNOWN, UNKNOWN, NULL, UNKNOWN};
        if (after)
            report_actual(task, plan, &actual);
        else
            report_note(task, TONE_UNKNOWN, LABEL, "the files freed were not counted: %s",
                        error.text);
        put_json(&task->json, plan, &actual);
    }
    json_end_array(&task->json);
}
