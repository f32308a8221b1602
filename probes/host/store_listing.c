#include "probes/host/store_listing.h"

#include <sys/param.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/host/journal_list.h"

static const char SCRIPT_TEXT[] = {
#include "probes/host/scripts/store_listing.sh.inc"
};
static const Script SCRIPT = {"listing", SCRIPT_TEXT, 32 << 20};

/* The summary */

/* "INODE CHECKSUM", "missing" or "unknown" */
static DirectoryStamp parse_stamp(Arena *arena, char *rest)
{
    const char *inode = take_word(&rest);
    if (!*rest)
        return (DirectoryStamp){.listed = str_equal(inode, "missing")};
    return (DirectoryStamp){true, arena_strdup(arena, inode), arena_strdup(arena, rest)};
}

/* Only the store itself has to exist: the broker creates the other directories when it starts. */
static bool check_listed(Arena *arena, const ListedDirectory *directory, bool is_store,
                         Error *error)
{
    if (directory->status == LISTING_FAILED)
        return FAIL(error, ERROR_MALFORMED,
                    "the host did not list %s; it needs stat, xargs and awk", directory->path);
    bool refused =
        is_store ? directory->status != LISTING_OK : directory->status == LISTING_FORBIDDEN;
    const char *path = refused ? directory->path : NULL;
    /* lost+found is root's, at the top of a filesystem that may be the store. */
    FOR_EACH (const char *const, name, directory->forbidden_subdirectories)
        if (!str_equal(*name, "lost+found"))
            path = path_resolve(arena, directory->path, *name);
    return !path ||
           FAIL(error, ERROR_FORBIDDEN,
                "cannot list %s; if it is there, set `sudo = yes` or log in as the broker's user",
                path);
}

/* A directory such as the scheduler's is listed twice if it lies within the store. Only its own
 * listing has an index that is not called db.data. */
static void drop_repeats(StoreListing *listing)
{
    SORT(listing->directories, name_compare);
    StoreDirectory *last = NULL;
    size_t kept = 0;
    FOR_EACH (const StoreDirectory, directory, listing->directories) {
        if (!last || !str_equal(last->path, directory->path))
            *(last = &listing->directories.items[kept++]) = *directory;
        else if (!known(last->index_bytes))
            last->index_bytes = directory->index_bytes;
    }
    listing->directories.count = kept;

    SORT(listing->temp_files, name_compare);
    kept = 0;
    FOR_EACH (const TempFile, file, listing->temp_files)
        if (!kept || !str_equal(listing->temp_files.items[kept - 1].path, file->path))
            listing->temp_files.items[kept++] = *file;
    listing->temp_files.count = kept;
}

static void parse_summary(StoreListing *listing, Strings paths, char *output)
{
    Arena *arena = shared_arena(listing);
    OutputWalk walk = output_walk(arena, output);
    while (output_next(&walk))
        if (output_is(&walk, "scheduler")) {
            listing->scheduler = parse_stamp(arena, walk.rest);
        } else if (output_is(&walk, "index")) {
            *ARRAY_PUSH(arena, listing->indexes) = parse_stamp(arena, walk.rest);
        } else if (output_is(&walk, "edited")) {
            WallTime edited_at = take_time(&walk.rest);
            listing->config_edited_at = MAX(listing->config_edited_at, edited_at);
        }
    ListedDirectories listed = journal_list_parse(arena, paths, walk.unread);
    FOR_EACH (const ListedDirectory, directory, listed)
        if (!check_listed(arena, directory, directory == listed.items, &listing->reading.error))
            return;
    FOR_EACH (const ListedDirectory, directory, listed) {
        FOR_EACH (const StoreDirectory, total, directory->totals)
            *ARRAY_PUSH(arena, listing->directories) = *total;
        FOR_EACH (const ListedFile, file, directory->files)
            *ARRAY_PUSH(arena, listing->temp_files) =
                (TempFile){path_resolve(arena, directory->path, file->name), file->length,
                           listed_file_written_at(file)};
    }
    drop_repeats(listing);
}

static void add_request(Arena *arena, Strings *arguments, const char *keyword, const char *path)
{
    if (!path)
        return;
    *ARRAY_PUSH(arena, *arguments) = keyword;
    *ARRAY_PUSH(arena, *arguments) = path;
}

/* Adds the files and directories that activemq.xml names. */
static void add_configured(Arena *arena, const Installation *installation, Strings *arguments,
                           Strings *paths)
{
    const BrokerXml *xml = &installation->xml;
    FOR_EACH (const char *const, file, installation->files)
        add_request(arena, arguments, "config", *file);
    add_request(arena, arguments, "scheduler", xml->scheduler);
    add_request(arena, arguments, "index", xml->index);
    strings_add_once(arena, paths, xml->index);
    strings_add_once(arena, paths, xml->scheduler);
    FOR_EACH (const StoreFilter, filter, xml->filters) {
        add_request(arena, arguments, "index", filter->index);
        strings_add_once(arena, paths, filter->parent);
    }
}

StoreListing *store_list(Remote *remote, const ProcessTable *table, const char *path,
                         Deadline deadline)
{
    StoreListing *listing = SHARED_NEW(StoreListing);
    Arena *arena = shared_arena(listing);
    listing->path = arena_strdup(arena, path);
    listing->config_edited_at = UNKNOWN;

    const char *pid = pid_argument(arena, table);
    Strings arguments = {0}, paths = {0};
    *ARRAY_PUSH(arena, arguments) = pid;
    strings_add_once(arena, &paths, path);
    if (table->installation)
        add_configured(arena, table->installation, &arguments, &paths);
    arguments = arguments_join(arena, arguments,
                               journal_list_arguments(arena, pid, LISTING_SUMMARY, paths));

    remote_set_user(remote, table->sudo_user);
    Buf *output = remote_run(remote, &SCRIPT, arguments, deadline, &listing->reading);
    if (output)
        parse_summary(listing, paths, output->data);
    return listing;
}

/* The journal files */

typedef struct {
    const char *directory;
    Number id; /* UNKNOWN for the index, which therefore sorts first */
    Number bytes;
} StoreFile;

typedef ARRAY(StoreFile) StoreFileList;

/* These directories have journals too, but the broker does not replay them with its stores. */
static bool is_auxiliary_store(const char *directory)
{
    const char *name = path_name(directory);
    return str_equal(name, "txStore") || str_equal(name, "scheduler") ||
           str_equal(name, "tmp_storage");
}

static void add_store_file(Arena *arena, StoreFileList *files, const char *path,
                           const ListedFile *listed)
{
    /* If the filesystem reports no blocks at all, only the length is known. */
    StoreFile file = {path_parent(arena, path), journal_file_id(path),
                      listed->allocated ? listed_file_used(listed) : listed->length};
    /* The offsets in a journal file are Java ints. */
    bool wanted = known(file.id) ? file.bytes <= UINT32_MAX : str_ends(path, "/db.data");
    if (wanted && !is_auxiliary_store(file.directory))
        *ARRAY_PUSH(arena, *files) = file;
}

static int by_directory_and_id(const void *one, const void *other)
{
    const StoreFile *a = one, *b = other;
    int order = strcmp(a->directory, b->directory);
    return order ? order : ORDER(a->id, b->id);
}

void journals_parse(Journals *journals, Strings paths, char *output)
{
    Arena *arena = shared_arena(journals);
    ListedDirectories listed = journal_list_parse(arena, paths, output);
    StoreFileList files = {0};
    FOR_EACH (const ListedDirectory, directory, listed)
        FOR_EACH (const ListedFile, file, directory->files)
            add_store_file(arena, &files, path_resolve(arena, directory->path, file->name), file);
    SORT(files, by_directory_and_id);

    Journal *journal = NULL;
    const char *with_index = NULL;
    FOR_EACH (const StoreFile, file, files) {
        if (!known(file->id))
            with_index = file->directory;
        if (!known(file->id) || (file > files.items && !by_directory_and_id(file - 1, file)))
            continue;
        if (!journal || !str_equal(journal->directory, file->directory)) {
            journal = ARRAY_PUSH(arena, journals->stores);
            *journal =
                (Journal){file->directory, .has_index = str_equal(with_index, file->directory)};
        }
        *ARRAY_PUSH(arena, journal->files) = (JournalFile){file->id, file->bytes, journal->bytes};
        journal->bytes += file->bytes;
    }
}

const Journals *journals_read(Remote *remote, const ProcessTable *table, const char *path,
                              Deadline deadline)
{
    Journals *journals = SHARED_NEW(Journals);
    Arena *arena = shared_arena(journals);
    Strings paths = {0};
    /* The result is matched with the broker's open files, which /proc names by their real paths.
     * So does the directory of the open lock. */
    strings_add_once(arena, &paths,
                     table->own->store_lock ? table->own->store_lock->directory : path);
    FOR_EACH (const StoreFilter, filter, table->installation->xml.filters)
        strings_add_once(arena, &paths, filter->parent);
    Strings arguments =
        journal_list_arguments(arena, pid_argument(arena, table), LISTING_FILES, paths);

    remote_set_user(remote, table->sudo_user);
    Buf *output = remote_run(remote, &JOURNAL_LIST_SCRIPT, arguments, deadline, &journals->reading);
    if (output)
        journals_parse(journals, paths, output->data);
    return journals;
}
