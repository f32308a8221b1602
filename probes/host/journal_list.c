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

typedef struct {
    Arena *arena;
    ListedDirectories directories;
    size_t begun;             /* how many blocks */
    ListedDirectory *current; /* `spare` outside the expected blocks */
    ListedDirectory spare;
    time_t now;
} Parser;

Strings journal_list_arguments(Arena *arena, const char *pid, ListingMode mode, Strings paths)
{
    static const char *const MODES[] = {
        [LISTING_SUMMARY] = "summary", [LISTING_FILES] = "files", [LISTING_EXACT] = "exact"};
    return arguments_join(arena, ARGUMENTS(pid, MODES[mode]), paths);
}

static void on_now(void *target, char *rest)
{
    Number now = take_number(&rest);
    ((Parser *)target)->now = known(now) ? now : 0;
}

static void on_directory(void *target, char *rest)
{
    Parser *parser = target;
    bool expected = !*take_word(&rest) && parser->begun < parser->directories.count;
    parser->current = expected ? &parser->directories.items[parser->begun++] : &parser->spare;
    parser->current->now = parser->now;
}

static void on_status(void *target, char *rest)
{
    static const char *const WORDS[] = {[LISTING_OK] = "listed",
                                        [LISTING_MISSING] = "missing",
                                        [LISTING_FORBIDDEN] = "forbidden",
                                        [LISTING_INACCESSIBLE] = "inaccessible"};
    ListedDirectory *directory = ((Parser *)target)->current;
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

static void on_file(void *target, char *rest)
{
    Parser *parser = target;
    ListedFile file = {.inode = arena_strdup(parser->arena, take_word(&rest))};
    file.length = take_number(&rest);
    file.allocated = take_number(&rest);
    file.written = take_timespec(&rest);
    file.changed = take_timespec(&rest);
    file.name = arena_strdup(parser->arena, rest);
    if (file.length >= 0 && file.allocated >= 0)
        *ARRAY_PUSH(parser->arena, parser->current->files) = file;
    else
        parser->current->unexamined = file.name;
}

static void on_total(void *target, char *rest)
{
    Parser *parser = target;
    StoreDirectory total = {.journal_files = take_number(&rest)};
    total.allocated_bytes = take_number(&rest);
    total.apparent_bytes = take_number(&rest);
    total.index_bytes = take_number(&rest);
    total.path = path_resolve(parser->arena, parser->current->path, rest);
    *ARRAY_PUSH(parser->arena, parser->current->totals) = total;
}

static void on_subdirectory(void *target, char *name)
{
    Parser *parser = target;
    *ARRAY_PUSH(parser->arena, parser->current->subdirectories) = arena_strdup(parser->arena, name);
}

static void on_forbidden_subdirectory(void *target, char *name)
{
    Parser *parser = target;
    *ARRAY_PUSH(parser->arena, parser->current->forbidden_subdirectories) =
        arena_strdup(parser->arena, name);
}

static void on_unexamined(void *target, char *name)
{
    Parser *parser = target;
    parser->current->unexamined = arena_strdup(parser->arena, name);
}

static void on_network(void *target, char *rest)
{
    ((Parser *)target)->current->on_network = !*take_word(&rest);
}

static const OutputHandler HANDLERS[] = {
    {"file", on_file},
    {"total", on_total},
    {"now", on_now},
    {"directory", on_directory},
    {"status", on_status},
    {"subdirectory", on_subdirectory},
    {"forbidden-subdirectory", on_forbidden_subdirectory},
    {"unexamined", on_unexamined},
    {"network", on_network},
    {0},
};

ListedDirectories journal_list_parse(Arena *arena, Strings paths, char *output)
{
    Parser parser = {.arena = arena, .current = &parser.spare};
    FOR_EACH (const char *, path, paths)
        *ARRAY_PUSH(arena, parser.directories) = (ListedDirectory){.path = *path};
    output_parse(arena, output, HANDLERS, &parser);
    return parser.directories;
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
