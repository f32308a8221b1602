#include "probes/kahadb/scan/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/kahadb/format/journal_pos.h"

enum { MAX_CACHE_BYTES = 512 * 1024 * 1024, UNUSED_DAYS = 30 };

#define NO_PAIR "local folders"

/* The start of a cache file, in this machine's byte order. The summary's parts follow. */
typedef struct {
    uint64_t version;
    Fingerprint stamp;
    FileFacts facts;
    uint32_t checksum; /* of the facts and the parts */
    uint64_t lengths[SUMMARY_PARTS];
} EntryHeader;

typedef struct {
    Number used_at; /* first, for u64_compare() */
    Number bytes;
    const char *name;
} CacheEntry;

SummaryCache cache_open(Arena *arena, const char *pair, const char *store_path)
{
    SummaryCache cache = {0};
    cache.directory = state_path(arena, pair ? pair : NO_PAIR, "journals", &(Error){0});
    if (cache.directory && mkdir(cache.directory, S_IRWXU) != 0 && errno != EEXIST)
        cache.directory = NULL;
    snprintf(cache.prefix, sizeof cache.prefix, "%016" PRIx64 "-",
             fingerprint_of_text(store_path).low);
    return cache;
}

static char *path_of(const SummaryCache *cache, const KahaFile *file)
{
    return xasprintf("%s/%s%" PRId64, cache->directory, cache->prefix, file->id);
}

static uint32_t checksum_of(const FileSummary *summary)
{
    uLong sum = crc32_z(0, (const Bytef *)&summary->facts, sizeof summary->facts);
    for (size_t i = 0; i < SUMMARY_PARTS; i++)
        sum = crc32_z(sum, bytes_of(&summary->parts[i]).data, summary->parts[i].length);
    return (uint32_t)sum;
}

static FILE *open_entry(const SummaryCache *cache, const KahaFile *file, EntryHeader *header)
{
    if (!cache->directory)
        return NULL;
    char *path = path_of(cache, file);
    FILE *entry = fopen(path, "re");
    free(path);
    if (entry &&
        (fread(header, sizeof *header, 1, entry) != 1 || header->version != SUMMARY_VERSION ||
         !fingerprints_equal(header->stamp, fingerprint_of_text(file->stamp)))) {
        fclose(entry);
        return NULL;
    }
    return entry;
}

bool cache_has(const SummaryCache *cache, const KahaFile *file)
{
    EntryHeader header;
    FILE *entry = open_entry(cache, file, &header);
    return entry && fclose(entry) == 0;
}

static bool read_part(FILE *entry, uint64_t length, Buf *part)
{
    char chunk[64 * 1024];
    for (size_t got = 1; part->length < length && got;) {
        got = fread(chunk, 1, MIN(length - part->length, sizeof chunk), entry);
        buf_add(part, chunk, got);
    }
    return part->length == length;
}

bool cache_load(const SummaryCache *cache, const KahaFile *file, FileSummary *summary)
{
    EntryHeader header;
    FILE *entry = open_entry(cache, file, &header);
    if (!entry)
        return false;
    summary->facts = header.facts;
    bool complete = true;
    for (size_t i = 0; i < SUMMARY_PARTS; i++)
        complete = complete && read_part(entry, header.lengths[i], &summary->parts[i]);
    futimens(fileno(entry), NULL);
    fclose(entry);
    if (complete && checksum_of(summary) == header.checksum && file_summary_is_valid(summary))
        return true;
    file_summary_free(summary);
    return false;
}

/* Closes `fd`. */
static bool write_entry(int fd, const KahaFile *file, const FileSummary *summary)
{
    FILE *entry = fdopen(fd, "w");
    if (!entry) {
        close(fd);
        return false;
    }
    EntryHeader header = {SUMMARY_VERSION, fingerprint_of_text(file->stamp), summary->facts,
                          .checksum = checksum_of(summary)};
    for (size_t i = 0; i < SUMMARY_PARTS; i++)
        header.lengths[i] = summary->parts[i].length;
    fwrite(&header, sizeof header, 1, entry);
    for (size_t i = 0; i < SUMMARY_PARTS; i++)
        fwrite(buf_text(&summary->parts[i]), 1, summary->parts[i].length, entry);
    bool written = !ferror(entry);
    return fclose(entry) == 0 && written;
}

bool cache_store(SummaryCache *cache, const KahaFile *file, const FileSummary *summary)
{
    if (!cache->directory || !file->stamp_is_reliable)
        return false;
    char *path = path_of(cache, file), *draft = xasprintf("%s/draft-XXXXXX", cache->directory);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool stored = fd >= 0 && write_entry(fd, file, summary) && rename(draft, path) == 0;
    if (fd >= 0 && !stored)
        unlink(draft);
    free(draft);
    free(path);
    cache->grew |= stored;
    return stored;
}

static bool is_obsolete(const SummaryCache *cache, KahaFiles files, const char *name)
{
    Number id = number_parse(str_after(name, cache->prefix), 10);
    return known(id) && !FIND(&id, files, u64_compare);
}

void cache_trim(const SummaryCache *cache, KahaFiles files)
{
    DIR *directory = cache->grew ? opendir(cache->directory) : NULL;
    if (!directory)
        return;
    Arena *arena = arena_new();
    ARRAY(CacheEntry) entries = {0};
    Number bytes = 0, oldest = clock_wall() / SECOND - (Number)UNUSED_DAYS * (DAY / SECOND);
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (fstatat(dirfd(directory), entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        Number used_at = is_obsolete(cache, files, entry->d_name) ? 0 : status.st_mtime;
        *ARRAY_PUSH(arena, entries) =
            (CacheEntry){used_at, status.st_size, arena_strdup(arena, entry->d_name)};
        bytes += status.st_size;
    }
    SORT(entries, u64_compare);
    FOR_EACH (const CacheEntry, entry, entries)
        if ((entry->used_at < oldest || bytes > MAX_CACHE_BYTES) &&
            unlinkat(dirfd(directory), entry->name, 0) == 0)
            bytes -= entry->bytes;
    arena_free(arena);
    closedir(directory);
}
