#include "probes/host/store.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char LISTING_TEXT[] = {
#include "probes/host/scripts/listing.sh.inc"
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

static FolderStamp read_stamp(Arena *arena, char *rest)
{
    const char *inode = take_word(&rest);
    if (!*rest)
        return (FolderStamp){.listed = str_equal(inode, "missing")};
    return (FolderStamp){true, arena_strdup(arena, inode), arena_strdup(arena, rest)};
}

static void on_scheduler(void *target, char *rest)
{
    StoreListing *listing = target;
    listing->scheduler = read_stamp(shared_arena(listing), rest);
}

static void on_index(void *target, char *rest)
{
    StoreListing *listing = target;
    FolderStamp stamp = read_stamp(shared_arena(listing), rest);
    *ARRAY_PUSH(shared_arena(listing), listing->indexes) = stamp;
}

static void on_edited(void *target, char *rest)
{
    StoreListing *listing = target;
    WallTime edited_at = take_time(&rest);
    if (edited_at > listing->config_edited_at)
        listing->config_edited_at = edited_at;
}

static const OutputHandler HANDLERS[] = {{"folder", on_folder},
                                         {"temp", on_temp},
                                         {"unreadable", on_unreadable},
                                         {"scheduler", on_scheduler},
                                         {"index", on_index},
                                         {"edited", on_edited},
                                         {0}};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const StoreFolder *)a)->path, ((const StoreFolder *)b)->path);
}

static void add_folder(Arena *arena, Strings *arguments, const char *folder)
{
    if (folder && !strings_contain(*arguments, folder))
        *ARRAY_PUSH(arena, *arguments) = folder;
}

static void add_keyed(Arena *arena, Strings *arguments, const char *key, const char *path)
{
    if (!path)
        return;
    *ARRAY_PUSH(arena, *arguments) = key;
    *ARRAY_PUSH(arena, *arguments) = path;
}

static Strings listing_arguments(Arena *arena, const ProcessTable *table, const char *path)
{
    Strings arguments = {0}, folders = {0};
    *ARRAY_PUSH(arena, arguments) = number_argument(arena, table->own ? table->own->pid : UNKNOWN);
    add_folder(arena, &folders, path);
    if (table->installation) {
        const BrokerXml *xml = &table->installation->xml;
        FOR_EACH (const char *const, file, table->installation->files)
            add_keyed(arena, &arguments, "config", *file);
        add_keyed(arena, &arguments, "scheduler", xml->scheduler);
        add_keyed(arena, &arguments, "index", xml->index);
        add_folder(arena, &folders, xml->index);
        add_folder(arena, &folders, xml->scheduler);
        FOR_EACH (const StoreFilter, filter, xml->filters) {
            add_keyed(arena, &arguments, "index", filter->index);
            add_folder(arena, &folders, filter->parent);
        }
    }
    FOR_EACH (const char *, folder, folders)
        *ARRAY_PUSH(arena, arguments) = *folder;
    return arguments;
}

const StoreListing *store_list(Remote *remote, const ProcessTable *table, const char *path,
                               Deadline deadline)
{
    StoreListing *listing = SHARED_NEW(StoreListing);
    Arena *arena = shared_arena(listing);
    listing->path = arena_strdup(arena, path);
    listing->config_edited_at = UNKNOWN;
    remote_set_user(remote, table->sudo_user);
    Buf *output = remote_run(remote, &LISTING, listing_arguments(arena, table, path), deadline,
                             &listing->reading);
    if (output && !output_has_flag(output_parse(arena, output->data, HANDLERS, listing), "end"))
        error_set(&listing->reading.error, ERROR_MALFORMED,
                  "the host did not list %s; it needs stat, xargs and awk", path);
    if (listing->reading.error.kind)
        listing->folders.count = 0;
    if (listing->folders.count)
        qsort(listing->folders.items, listing->folders.count, sizeof(StoreFolder), by_path);
    return listing;
}
