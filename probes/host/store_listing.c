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

static void on_directory(void *target, char *rest)
{
    StoreListing *listing = target;
    Arena *arena = shared_arena(listing);
    StoreDirectory directory = {.journal_files = take_number(&rest)};
    directory.allocated_bytes = take_number(&rest);
    directory.apparent_bytes = take_number(&rest);
    directory.index_bytes = take_number(&rest);
    directory.path = path_resolve(arena, "/", rest);
    *ARRAY_PUSH(arena, listing->directories) = directory;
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

static DirectoryStamp read_stamp(Arena *arena, char *rest)
{
    const char *inode = take_word(&rest);
    if (!*rest)
        return (DirectoryStamp){.listed = str_equal(inode, "missing")};
    return (DirectoryStamp){true, arena_strdup(arena, inode), arena_strdup(arena, rest)};
}

static void on_scheduler(void *target, char *rest)
{
    StoreListing *listing = target;
    listing->scheduler = read_stamp(shared_arena(listing), rest);
}

static void on_index(void *target, char *rest)
{
    StoreListing *listing = target;
    DirectoryStamp stamp = read_stamp(shared_arena(listing), rest);
    *ARRAY_PUSH(shared_arena(listing), listing->indexes) = stamp;
}

static void on_edited(void *target, char *rest)
{
    StoreListing *listing = target;
    WallTime edited_at = take_time(&rest);
    if (edited_at > listing->config_edited_at)
        listing->config_edited_at = edited_at;
}

static const OutputHandler HANDLERS[] = {{"folder", on_directory},
                                         {"temp", on_temp},
                                         {"unreadable", on_unreadable},
                                         {"scheduler", on_scheduler},
                                         {"index", on_index},
                                         {"edited", on_edited},
                                         {0}};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const StoreDirectory *)a)->path, ((const StoreDirectory *)b)->path);
}

static void add_directory(Arena *arena, Strings *arguments, const char *directory)
{
    if (directory && !strings_contain(*arguments, directory))
        *ARRAY_PUSH(arena, *arguments) = directory;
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
    Strings arguments = {0}, directories = {0};
    *ARRAY_PUSH(arena, arguments) = number_argument(arena, table->own ? table->own->pid : UNKNOWN);
    add_directory(arena, &directories, path);
    if (table->installation) {
        const BrokerXml *xml = &table->installation->xml;
        FOR_EACH (const char *const, file, table->installation->files)
            add_keyed(arena, &arguments, "config", *file);
        add_keyed(arena, &arguments, "scheduler", xml->scheduler);
        add_keyed(arena, &arguments, "index", xml->index);
        add_directory(arena, &directories, xml->index);
        add_directory(arena, &directories, xml->scheduler);
        FOR_EACH (const StoreFilter, filter, xml->filters) {
            add_keyed(arena, &arguments, "index", filter->index);
            add_directory(arena, &directories, filter->parent);
        }
    }
    FOR_EACH (const char *, directory, directories)
        *ARRAY_PUSH(arena, arguments) = *directory;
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
        listing->directories.count = 0;
    if (listing->directories.count)
        qsort(listing->directories.items, listing->directories.count, sizeof(StoreDirectory),
              by_path);
    return listing;
}
