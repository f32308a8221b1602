#include "probes/host/store.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char LISTING_TEXT[] = {
#include "probes/host/listing.sh.inc"
};
static const Script LISTING = {"listing", LISTING_TEXT, 32 << 20};

static void on_folder(void *target, char *rest)
{
    StoreListing *listing = target;
    Arena *arena = shared_arena(listing);
    StoreFolder folder = {.journal_files = take_number(&rest)};
    folder.allocated_bytes = take_number(&rest);
    folder.apparent_bytes = take_number(&rest);
    folder.index_bytes = take_number(&rest);
    folder.path = path_resolve(arena, "/", rest);
    *ARRAY_PUSH(arena, listing->folders) = folder;
}

static void on_temp(void *target, char *rest)
{
    StoreListing *listing = target;
    Arena *arena = shared_arena(listing);
    TempFile file = {.bytes = take_number(&rest)};
    file.written_at = take_time(&rest);
    file.path = path_resolve(arena, "/", rest);
    *ARRAY_PUSH(arena, listing->temp_files) = file;
}

static void on_unreadable(void *target, char *path)
{
    /* Root's, and on top of a filesystem that may be the store. */
    if (!str_ends(path, "/lost+found/"))
        error_set(&((StoreListing *)target)->reading.error, ERROR_FORBIDDEN,
                  "cannot list %s; if it is there, set `sudo = yes` or log in as the broker's user",
                  path);
}

static const RecordKind RECORDS[] = {
    {"folder", on_folder}, {"temp", on_temp}, {"unreadable", on_unreadable}, {0}};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const StoreFolder *)a)->path, ((const StoreFolder *)b)->path);
}

static void add_folder(Arena *arena, Strings *arguments, const char *folder)
{
    if (folder && !strings_contain(*arguments, folder))
        *ARRAY_PUSH(arena, *arguments) = folder;
}

static Strings listing_arguments(Arena *arena, const ProcessTable *table, const char *path)
{
    Strings arguments = {0};
    *ARRAY_PUSH(arena, arguments) = argument_of(arena, table->own ? table->own->pid : UNKNOWN);
    add_folder(arena, &arguments, path);
    if (!table->installation)
        return arguments;
    const BrokerXml *xml = &table->installation->xml;
    add_folder(arena, &arguments, xml->index);
    add_folder(arena, &arguments, xml->scheduler);
    FOR_EACH (const StoreFilter, filter, xml->filters)
        add_folder(arena, &arguments, filter->parent);
    return arguments;
}

const StoreListing *store_list(Remote *remote, const ProcessTable *table, const char *path,
                               Deadline deadline)
{
    StoreListing *listing = SHARED_NEW(StoreListing);
    Arena *arena = shared_arena(listing);
    listing->path = arena_strdup(arena, path);
    remote_become(remote, table->sudo_user);
    Buf *output = remote_run(remote, &LISTING, listing_arguments(arena, table, path), deadline,
                             &listing->reading);
    if (output && !records_have(records_read(arena, output->data, RECORDS, listing), "end"))
        error_set(&listing->reading.error, ERROR_MALFORMED,
                  "the host did not list %s; it needs stat, xargs and awk", path);
    if (listing->reading.error.kind)
        listing->folders.count = 0;
    if (listing->folders.count)
        qsort(listing->folders.items, listing->folders.count, sizeof(StoreFolder), by_path);
    return listing;
}
