#include "probes/host/journals.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char JOURNALS_TEXT[] = {
#include "probes/host/scripts/journals.sh.inc"
};
static const Script JOURNALS = {"journals", JOURNALS_TEXT, 32 << 20};

typedef struct {
    const char *directory;
    Number id; /* UNKNOWN for the index, which so sorts first */
    Number bytes;
} Entry;

typedef struct {
    Arena *arena;
    ARRAY(Entry) entries;
} Parser;

Number journal_file_id(const char *path)
{
    const char *digits = str_after(path_name(path), "db-");
    char *end = NULL;
    Number id = digits ? strtoll(digits, &end, 10) : UNKNOWN;
    return id >= 0 && id <= INT32_MAX && end != digits && str_equal(end, ".log") ? id : UNKNOWN;
}

/* These have journals too, but are not opened in the stores' turn. */
static bool is_side_store(const char *directory)
{
    const char *name = path_name(directory);
    return str_equal(name, "txStore") || str_equal(name, "scheduler") ||
           str_equal(name, "tmp_storage");
}

static void on_file(void *target, char *rest)
{
    Parser *parser = target;
    Number bytes = take_number(&rest);
    const char *path = path_resolve(parser->arena, "/", rest);
    Entry entry = {path_parent(parser->arena, path), journal_file_id(path), bytes};
    /* A journal file's offsets are Java ints. */
    bool fits = known(entry.id) ? bytes >= 0 && bytes <= UINT32_MAX : str_ends(path, "/db.data");
    if (fits && !is_side_store(entry.directory))
        *ARRAY_PUSH(parser->arena, parser->entries) = entry;
}

static const OutputHandler HANDLERS[] = {{"file", on_file}, {0}};

static int by_directory_and_id(const void *one, const void *other)
{
    const Entry *a = one, *b = other;
    int order = strcmp(a->directory, b->directory);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

void journals_parse(Journals *journals, char *output)
{
    Arena *arena = shared_arena(journals);
    Parser parser = {.arena = arena};
    output_parse(arena, output, HANDLERS, &parser);
    if (parser.entries.count)
        qsort(parser.entries.items, parser.entries.count, sizeof(Entry), by_directory_and_id);
    Journal *journal = NULL;
    const char *indexed = NULL;
    FOR_EACH (const Entry, entry, parser.entries) {
        if (!known(entry->id)) {
            indexed = entry->directory;
            continue;
        }
        if (!journal || !str_equal(journal->directory, entry->directory)) {
            journal = ARRAY_PUSH(arena, journals->stores);
            *journal =
                (Journal){entry->directory, .has_index = str_equal(indexed, entry->directory)};
        }
        *ARRAY_PUSH(arena, journal->files) = (JournalFile){entry->id, entry->bytes, journal->bytes};
        journal->bytes += entry->bytes;
    }
}

const Journals *journals_read(Remote *remote, const ProcessTable *table, const char *path,
                              Deadline deadline)
{
    Journals *journals = SHARED_NEW(Journals);
    Arena *arena = shared_arena(journals);
    Strings arguments = {0};
    *ARRAY_PUSH(arena, arguments) = number_argument(arena, table->own->pid);
    /* Open files go by their real paths, and so does the folder of an open lock. */
    *ARRAY_PUSH(arena, arguments) =
        table->own->store_lock ? table->own->store_lock->directory : path;
    FOR_EACH (const StoreFilter, filter, table->installation->xml.filters)
        if (filter->parent)
            *ARRAY_PUSH(arena, arguments) = filter->parent;
    remote_set_user(remote, table->sudo_user);
    Buf *output = remote_run(remote, &JOURNALS, arguments, deadline, &journals->reading);
    if (output)
        journals_parse(journals, output->data);
    return journals;
}
