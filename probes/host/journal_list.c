/* The script prints a block of lines for each directory, in the order of its arguments. It does not
 * repeat their paths, which may contain anything. For example:
 *
 *     now 1767225700
 *     directory
 *     subdirectory txStore
 *     file 131 33554432 8192 1767225600.250000000 1767225600.250000000 db-1.log
 *     status listed
 *     directory
 *     status missing
 *
 * A `file` has its inode, length, allocated bytes, mtime, ctime and name. A summary has instead
 * "total JOURNALS USED_BYTES LENGTH INDEX_LENGTH NAME" for each store. The status comes last, so a
 * block that was cut short has none. */
#include "probes/host/journal_list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

static const char SCRIPT_TEXT[] = {
#include "probes/host/scripts/journal_list.sh.inc"
};
const Script JOURNAL_LIST_SCRIPT = {"journal_list", SCRIPT_TEXT, 64 << 20};

Strings journal_list_arguments(Arena *arena, const char *pid, ListingMode mode, Strings paths)
{
    static const char *const MODES[] = {
        [LISTING_SUMMARY] = "summary", [LISTING_FILES] = "files", [LISTING_EXACT] = "exact"};
    return arguments_join(arena, ARGUMENTS(pid, MODES[mode]), paths);
}

static void read_status(ListedDirectory *directory, char *rest)
{
    static const char *const WORDS[] = {[LISTING_OK] = "listed",
                                        [LISTING_MISSING] = "missing",
                                        [LISTING_FORBIDDEN] = "forbidden",
                                        [LISTING_INACCESSIBLE] = "inaccessible"};
    const char *word = take_word(&rest);
    for (size_t status = 0; status < COUNT_OF(WORDS); status++)
        if (str_equal(word, WORDS[status]) && !directory->unexamined)
            directory->status = (ListingStatus)status;
}

/* Takes seconds since 1970, and the nine digits of nanoseconds that may follow a point. */
static struct timespec take_timespec(char **rest)
{
    char *fraction = take_word(rest), *seconds = strsep(&fraction, ".");
    return (struct timespec){number_parse(seconds, 10), fraction ? number_parse(fraction, 10) : 0};
}

static void read_file(Arena *arena, ListedDirectory *directory, char *rest)
{
    ListedFile file = {.inode = arena_strdup(arena, take_word(&rest))};
    file.length = take_number(&rest);
    file.allocated = take_number(&rest);
    file.written = take_timespec(&rest);
    file.changed = take_timespec(&rest);
    file.name = arena_strdup(arena, rest);
    if (file.length >= 0 && file.allocated >= 0)
        *ARRAY_PUSH(arena, directory->files) = file;
    else
        directory->unexamined = file.name;
}

static void read_total(Arena *arena, ListedDirectory *directory, char *rest)
{
    StoreDirectory total = {.journal_files = take_number(&rest)};
    total.allocated_bytes = take_number(&rest);
    total.apparent_bytes = take_number(&rest);
    total.index_bytes = take_number(&rest);
    total.path = path_resolve(arena, directory->path, rest);
    *ARRAY_PUSH(arena, directory->totals) = total;
}

static void read_line(ListedDirectory *directory, OutputWalk *walk)
{
    Arena *arena = walk->arena;
    if (output_is(walk, "file"))
        read_file(arena, directory, walk->rest);
    else if (output_is(walk, "total"))
        read_total(arena, directory, walk->rest);
    else if (output_is(walk, "status"))
        read_status(directory, walk->rest);
    else if (output_is(walk, "subdirectory"))
        *ARRAY_PUSH(arena, directory->subdirectories) = arena_strdup(arena, walk->rest);
    else if (output_is(walk, "forbidden-subdirectory"))
        *ARRAY_PUSH(arena, directory->forbidden_subdirectories) = arena_strdup(arena, walk->rest);
    else if (output_is(walk, "unexamined"))
        directory->unexamined = arena_strdup(arena, walk->rest);
    else if (output_is(walk, "network"))
        directory->on_network = !*take_word(&walk->rest);
}

ListedDirectories journal_list_parse(Arena *arena, Strings paths, char *output)
{
    ListedDirectories directories = {0};
    FOR_EACH (const char *, path, paths)
        *ARRAY_PUSH(arena, directories) = (ListedDirectory){.path = *path};
    ListedDirectory spare = {0}, *current = &spare; /* `spare` outside the expected blocks */
    size_t begun = 0;
    Number now = UNKNOWN;
    for (OutputWalk walk = output_walk(arena, output); output_next(&walk);)
        if (output_is(&walk, "now")) {
            now = take_number(&walk.rest);
        } else if (output_is(&walk, "directory")) {
            bool expected = !*take_word(&walk.rest) && begun < directories.count;
            current = expected ? &directories.items[begun++] : &spare;
            current->now = known(now) ? now : 0;
        } else {
            read_line(current, &walk);
        }
    return directories;
}

Number listed_file_used(const ListedFile *file)
{
    return MIN(file->allocated, file->length);
}

WallTime listed_file_written_at(const ListedFile *file)
{
    return file->written.tv_sec >= 0 ? number_multiply(file->written.tv_sec, SECOND) : UNKNOWN;
}

Number journal_file_id(const char *path)
{
    const char *digits = str_after(path_name(path), "db-");
    char *end = NULL;
    Number id = digits ? strtoll(digits, &end, 10) : UNKNOWN;
    return id >= 0 && id <= INT32_MAX && end != digits && str_equal(end, ".log") ? id : UNKNOWN;
}
