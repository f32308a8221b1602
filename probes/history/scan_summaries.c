#include "probes/history/scan_summaries.h"

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

enum { VERSION = 1, MAX_STORES = 1000, MAX_FILE_BYTES = 4 << 20 };

#define FILE_NAME "scans.json"

static ScanSummary copy_of(Arena *arena, ScanSummary summary)
{
    summary.path = arena_strdup(arena, summary.path);
    summary.holder = arena_strdup(arena, summary.holder);
    summary.deepest = arena_strdup(arena, summary.deepest);
    return summary;
}

static ScanSummary read_summary(const cJSON *json)
{
    return (ScanSummary){
        json_get_text(json, "path"),         json_get_number(json, "scanned_at"),
        json_get_number(json, "files"),      json_get_text(json, "holder"),
        json_get_number(json, "files_held"), json_get_number(json, "frees_files"),
        json_get_number(json, "pending"),    json_get_number(json, "oldest"),
        json_get_text(json, "deepest"),      json_get_number(json, "deepest_pending")};
}

static void put_summary(JsonOut *out, const ScanSummary *summary)
{
    json_begin_object(out, NULL);
    json_put_text(out, "path", summary->path);
    json_put_number(out, "scanned_at", summary->scanned_at);
    json_put_number(out, "files", summary->files);
    json_put_text(out, "holder", summary->holder);
    json_put_number(out, "files_held", summary->files_pinned);
    json_put_number(out, "frees_files", summary->frees_files);
    json_put_number(out, "pending", summary->pending);
    json_put_number(out, "oldest", summary->oldest);
    json_put_text(out, "deepest", summary->deepest);
    json_put_number(out, "deepest_pending", summary->deepest_pending);
    json_end_object(out);
}

/* Adds the summaries in the file, except that of the store at the path `except`. */
static void load(ScanSummaries *summaries, const char *path, const char *except)
{
    Arena *scratch = arena_new(), *arena = shared_arena(summaries);
    const cJSON *stores =
        json_get(versioned_load(scratch, path, MAX_FILE_BYTES, VERSION).root, "stores");
    for (const cJSON *item = stores ? stores->child : NULL; item; item = item->next) {
        ScanSummary summary = read_summary(item);
        if (summary.path && summary.scanned_at > 0 && !str_equal(summary.path, except) &&
            summaries->stores.count < MAX_STORES)
            *ARRAY_PUSH(arena, summaries->stores) = copy_of(arena, summary);
    }
    arena_free(scratch);
}

static void save(const ScanSummaries *summaries, const char *path)
{
    JsonOut out = {.multiline_depth = 2};
    versioned_begin(&out, VERSION);
    json_begin_array(&out, "stores");
    FOR_EACH (const ScanSummary, summary, summaries->stores)
        put_summary(&out, summary);
    json_end_array(&out);
    versioned_save(&out, path, &(Error){0});
}

const ScanSummaries *scan_summaries_read(const char *pair)
{
    ScanSummaries *summaries = SHARED_NEW(ScanSummaries);
    load(summaries, state_path(shared_arena(summaries), pair, FILE_NAME, &(Error){0}), NULL);
    return summaries;
}

const ScanSummaries *scan_summaries_add(const char *pair, const StoreScan *scan)
{
    ScanSummaries *summaries = SHARED_NEW(ScanSummaries);
    Arena *arena = shared_arena(summaries);
    const char *path = state_path(arena, pair, FILE_NAME, &(Error){0});
    *ARRAY_PUSH(arena, summaries->stores) = copy_of(arena, scan_summarize(scan));
    load(summaries, path, scan->path);
    save(summaries, path);
    return summaries;
}
