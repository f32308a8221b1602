#include "probes/kahadb/source/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/arena.h"
#include "probes/base/path.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/host/journal_list.h"
#include "probes/kahadb/format/journal_pos.h"

enum {
    MIN_CHUNK_BYTES = 4096,
    CHUNKS_PER_SECOND = 8,        /* under a rate limit */
    HOLE_PROBE_BYTES = 64 * 1024, /* enough of a sparse file's hole to recognise it */
    MAX_TICK_SECONDS = 2,         /* the coarsest resolution of a filesystem's times */
    MKAHADB_MAX_NAME = 64,        /* mKahaDB truncates a longer directory name */
};

struct KahaSource {
    const SourceOps *ops;
    void *self;
    KahaSourceOptions options;
    size_t chunk;
    double due; /* on clock_now(): when the rate limit allows the next read */
    Number read, done, total;
};

KahaSource *kaha_source_new(const SourceOps *ops, void *self, KahaSourceOptions options)
{
    KahaSource *source = xcalloc(1, sizeof *source);
    *source = (KahaSource){ops, self, options, .chunk = ops->chunk};
    size_t limited = (size_t)options.rate / CHUNKS_PER_SECOND + MIN_CHUNK_BYTES;
    if (options.rate > 0 && limited < source->chunk)
        source->chunk = limited;
    return source;
}

void kaha_source_free(KahaSource *source)
{
    if (source)
        source->ops->free(source->self);
    free(source);
}

void kaha_source_disconnect(KahaSource *source)
{
    if (source->ops->disconnect)
        source->ops->disconnect(source->self);
}

bool source_fail(const char *path, int cause, Error *error)
{
    if (cause == ENOENT || cause == ESTALE)
        return FAIL(error, ERROR_NOT_FOUND, "%s does not exist; check the path", path);
    if (cause == EACCES)
        return FAIL(error, ERROR_FORBIDDEN, "this user may not read %s; %s", path,
                    "use the broker's account, or for a broker of the config set sudo = yes");
    if (cause == ENOTDIR)
        return FAIL(error, ERROR_FAILED,
                    "%s is not a directory; give the directory that has db-N.log", path);
    return FAIL(error, ERROR_FAILED, "cannot read %s: %s; check its mount", path, strerror(cause));
}

/* Listing */

static int compare_times(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? ORDER(a.tv_sec, b.tv_sec) : ORDER(a.tv_nsec, b.tv_nsec);
}

/* amqtop 0.2.0 read network filesystems through the host's page cache, which can be stale even when
 * the times are current. The word "direct" keeps the summaries that it cached for such files from
 * being used. */
static const char *stamp_of(Arena *arena, const DirectoryEntry *entry, bool on_network)
{
    return arena_printf(arena, "%s %lld %lld.%09ld %lld.%09ld%s", entry->inode,
                        (long long)entry->bytes, (long long)entry->written.tv_sec,
                        entry->written.tv_nsec, (long long)entry->changed.tv_sec,
                        entry->changed.tv_nsec, on_network ? " direct" : "");
}

/* Two writes within one tick of the filesystem's clock leave the same times, so a stamp is reliable
 * only once that clock has moved on. A later ctime on another file proves that it has. So does the
 * host's clock, except on a network filesystem, whose server has a clock of its own. */
static KahaFiles files_of(Arena *arena, const char *directory, const DirectoryContents *contents)
{
    struct timespec latest = {
        contents->on_network ? 0 : number_add(contents->now, -MAX_TICK_SECONDS), 0};
    FOR_EACH (const DirectoryEntry, entry, contents->journals)
        if (compare_times(entry->changed, latest) > 0)
            latest = entry->changed;
    KahaFiles files = {0};
    FOR_EACH (const DirectoryEntry, entry, contents->journals)
        if (known(journal_file_id(entry->name)))
            *ARRAY_PUSH(arena, files) = (KahaFile){
                .id = journal_file_id(entry->name),
                .path = arena_printf(arena, "%s/%s", directory, entry->name),
                .bytes = entry->bytes,
                .allocated_bytes = entry->allocated_bytes,
                .written_at = number_multiply(entry->written.tv_sec, SECOND),
                .stamp = stamp_of(arena, entry, contents->on_network),
                .stamp_is_reliable = compare_times(entry->changed, latest) < 0,
            };
    SORT(files, u64_compare);
    return files;
}

bool kaha_list_files(KahaSource *source, Arena *arena, const char *directory, KahaFiles *files,
                     Error *error)
{
    DirectoryContents contents = {0};
    if (!source->ops->list(source->self, arena, directory, &contents, error))
        return false;
    KahaFiles found = files_of(arena, directory, &contents);
    for (size_t i = 1; i < found.count; i++)
        if (found.items[i - 1].id == found.items[i].id)
            return FAIL(error, ERROR_FAILED,
                        "%s and %s have the same file number; move the stray file out of the store",
                        found.items[i - 1].path, found.items[i].path);
    *files = found;
    return true;
}

bool journal_changes_since(KahaSource *source, Arena *arena, const char *directory,
                           KahaFiles before, Number current, JournalChanges *changes, Error *error)
{
    *changes = (JournalChanges){0};
    if (!kaha_list_files(source, arena, directory, &changes->listed, error))
        return false;
    /* A broker numbers its files without gaps, and never writes below the current one. */
    Number expected = current;
    FOR_EACH (const KahaFile, file, changes->listed) {
        const KahaFile *known = FIND(&file->id, before, u64_compare);
        if (!known || !known->stamp_is_reliable || !str_equal(known->stamp, file->stamp))
            *ARRAY_PUSH(arena, changes->written) = *file;
        changes->deleted |= file->id > expected;
        expected = file->id >= expected ? file->id + 1 : expected;
    }
    return true;
}

static bool is_store(const DirectoryContents *contents)
{
    return (contents->journals.count || strings_contain(contents->others, "db.data")) &&
           !strings_contain(contents->others, "scheduleDB.data");
}

static bool is_mkahadb_name(const char *name)
{
    return strchr(name, '#') || strlen(name) == MKAHADB_MAX_NAME || str_equal(name, "txStore");
}

/* Adds the stores in the subdirectories. A subdirectory that is not mKahaDB's, such as lost+found,
 * may be unreadable, and that is no error. */
static bool add_children(KahaSource *source, Arena *arena, const char *directory,
                         DirectoryContents *top, KahaStores *stores, Error *error)
{
    SORT(top->directories, name_compare);
    FOR_EACH (const char *, name, top->directories) {
        if (is_store(top) && !is_mkahadb_name(*name))
            continue;
        KahaStore store = {.directory = *name, .path = path_resolve(arena, directory, *name)};
        DirectoryContents child = {0};
        if (!source->ops->list(source->self, arena, store.path, &child, error) &&
            error->kind != ERROR_NOT_FOUND &&
            (error->kind != ERROR_FORBIDDEN || is_mkahadb_name(*name)))
            return false;
        *error = (Error){0};
        if (is_store(&child))
            *ARRAY_PUSH(arena, *stores) = store;
    }
    return true;
}

bool kaha_find_stores(KahaSource *source, Arena *arena, const char *directory, KahaStores *stores,
                      Error *error)
{
    DirectoryContents top = {0};
    *stores = (KahaStores){0};
    if (!source->ops->list(source->self, arena, directory, &top, error))
        return false;
    if (is_store(&top))
        *ARRAY_PUSH(arena, *stores) = (KahaStore){.directory = ".", .path = directory};
    if (!add_children(source, arena, directory, &top, stores, error))
        return false;
    FOR_EACH (KahaStore, store, *stores)
        if (is_mkahadb_name(path_name(store->path)))
            store->tx_store = path_resolve(arena, store->path, "../txStore");
    if (stores->count)
        return true;
    if (top.journals.count)
        return FAIL(error, ERROR_FAILED, "%s is a scheduler's store; give a KahaDB directory",
                    directory);
    return FAIL(error, ERROR_FAILED, "%s has no db-N.log, and no directory in it has one; %s",
                directory, "give a KahaDB directory, or the parent directory of mKahaDB's stores");
}

/* Reading */

Number kaha_bytes_read(const KahaSource *source)
{
    return source->read;
}

void kaha_set_progress(KahaSource *source, Number done, Number total)
{
    source->done = done < total ? done : total;
    source->total = total;
    if (source->options.progress && total)
        source->options.progress(source->options.context, source->done, total);
}

/* Waits until the bytes read so far are within the rate limit. */
static bool throttle(KahaSource *source, Error *error)
{
    double now = (double)clock_now();
    source->due = source->due > now ? source->due : now;
    if (wait_for(-1, 0, (Deadline){(Millis)source->due, source->options.cancel}) == WAIT_CANCELLED)
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    return true;
}

static bool read_chunk(KahaSource *source, FileRange chunk, Buf *bytes, bool *ended, Error *error)
{
    size_t before = bytes->length;
    if (!throttle(source, error) || !source->ops->read(source->self, chunk, bytes, error))
        return false;
    Number got = (Number)(bytes->length - before);
    *ended = got < (Number)chunk.length;
    source->read += got;
    if (source->options.rate > 0)
        source->due += (double)got * SECOND / (double)source->options.rate;
    kaha_set_progress(source, source->done + got, source->total);
    return true;
}

bool kaha_read(KahaSource *source, const char *path, Number offset, size_t length, Buf *bytes,
               Error *error)
{
    bool ended = false;
    for (size_t done = 0; done < length && !ended; done += source->chunk) {
        FileRange chunk = {path, offset + (Number)done, MIN(length - done, source->chunk)};
        if (!read_chunk(source, chunk, bytes, &ended, error))
            return false;
    }
    return true;
}

/* Unless the next read is of exactly this chunk, the bytes cross the network twice. */
static void prefetch_chunk(KahaSource *source, FileRange chunk)
{
    if (source->ops->prefetch && source->options.rate <= 0)
        source->ops->prefetch(source->self, chunk);
}

void kaha_prefetch(KahaSource *source, FileRange range)
{
    range.length = MIN(range.length, source->chunk);
    prefetch_chunk(source, range);
}

/* A chunk ends just past the allocated blocks of a sparse file, because the caller may stop there.
 * The last chunk asks for one byte too many, so that its short read shows the end of the file. */
static FileRange chunk_at(const KahaSource *source, const KahaFile *file, Number offset)
{
    Number blocks_end = file->allocated_bytes + HOLE_PROBE_BYTES, length = (Number)source->chunk;
    if (offset < blocks_end && blocks_end < offset + length && blocks_end < file->bytes)
        length = blocks_end - offset;
    else if (offset + length == file->bytes)
        length++;
    return (FileRange){file->path, offset, (size_t)length};
}

bool kaha_read_next(KahaSource *source, const KahaFile *file, const KahaFile *next, Number offset,
                    Buf *bytes, bool *ended, Error *error)
{
    FileRange chunk = chunk_at(source, file, offset);
    if (!read_chunk(source, chunk, bytes, ended, error))
        return false;
    offset += (Number)chunk.length;
    if (!*ended && offset != file->allocated_bytes + HOLE_PROBE_BYTES)
        prefetch_chunk(source, chunk_at(source, file, offset));
    else if (*ended && next)
        prefetch_chunk(source, chunk_at(source, next, 0));
    return true;
}
