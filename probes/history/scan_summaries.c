#include "probes/history/scan_summaries.h"

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

enum { VERSION = 1, MOST_STORES = 1000, LARGEST_FILE = 4 << 20 };

#define FILE_NAME "scans.json"

static ScanSummary copy_of(Arena *arena, ScanSummary note)
{
    note.path = arena_strdup(arena, note.path);
    note.holder = arena_strdup(arena, note.holder);
    note.deepest = arena_strdup(arena, note.deepest);
    return note;
}

static ScanSummary read_note(const cJSON *json)
{
    return (ScanSummary){
        json_get_text(json, "path"),         json_get_number(json, "scanned_at"),
        json_get_number(json, "files"),      json_get_text(json, "holder"),
        json_get_number(json, "files_held"), json_get_number(json, "frees_files"),
        json_get_number(json, "pending"),    json_get_number(json, "oldest"),
        json_get_text(json, "deepest"),      json_get_number(json, "deepest_pending")};
}

static void put_note(JsonOut *out, const ScanSummary *note)
{
    json_begin_object(out, NULL);
    json_put_text(out, "path", note->path);
    json_put_number(out, "scanned_at", note->scanned_at);
    json_put_number(out, "files", note->files);
    json_put_text(out, "holder", note->holder);
    json_put_number(out, "files_held", note->files_pinned);
    json_put_number(out, "frees_files", note->frees_files);
    json_put_number(out, "pending", note->pending);
    json_put_number(out, "oldest", note->oldest);
    json_put_text(out, "deepest", note->deepest);
    json_put_number(out, "deepest_pending", note->deepest_pending);
    json_end_object(out);
}

/* Adds those of the file, but for the store at `except`. */
static void load(ScanSummaries *notes, const char *path, const char *except)
{
    Arena *scratch = arena_new(), *arena = shared_arena(notes);
    const cJSON *stores =
        json_get(versioned_load(scratch, path, LARGEST_FILE, VERSION).root, "stores");
    for (const cJSON *item = stores ? stores->child : NULL; item; item = item->next) {
        ScanSummary note = read_note(item);
        if (note.path && note.scanned_at > 0 && !str_equal(note.path, except) &&
            notes->stores.count < MOST_STORES)
            *ARRAY_PUSH(arena, notes->stores) = copy_of(arena, note);
    }
    arena_free(scratch);
}

static void save(const ScanSummaries *notes, const char *path)
{
    JsonOut out = {.multiline_depth = 2};
    versioned_begin(&out, VERSION);
    json_begin_array(&out, "stores");
    FOR_EACH (const ScanSummary, note, notes->stores)
        put_note(&out, note);
    json_end_array(&out);
    versioned_save(&out, path, &(Error){0});
}

const ScanSummaries *scan_summaries_read(const char *pair)
{
    ScanSummaries *notes = SHARED_NEW(ScanSummaries);
    Error ignored;
    load(notes, state_path(shared_arena(notes), pair, FILE_NAME, &ignored), NULL);
    return notes;
}

const ScanSummaries *scan_summaries_add(const char *pair, const StoreScan *scan)
{
    ScanSummaries *notes = SHARED_NEW(ScanSummaries);
    Arena *arena = shared_arena(notes);
    Error ignored;
    const char *path = state_path(arena, pair, FILE_NAME, &ignored);
    *ARRAY_PUSH(arena, notes->stores) = copy_of(arena, scan_summarize(scan));
    load(notes, path, scan->path);
    save(notes, path);
    return notes;
}
