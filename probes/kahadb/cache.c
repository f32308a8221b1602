#include "probes/kahadb/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/kahadb/spot.h"

enum { MOST_BYTES = 512 * 1024 * 1024, UNUSED_DAYS = 30 };

#define NO_PAIR "local folders"

/* In this machine's byte order; the parts follow. */
typedef struct {
    uint64_t version;
    Fingerprint stamp;
    DigestFacts facts;
    uint32_t checksum; /* of the facts and the parts */
    uint64_t lengths[DIGEST_PARTS];
} EntryHead;

typedef struct {
    Number used_at; /* first, to sort by */
    Number bytes;
    const char *name;
} CacheEntry;

DigestCache cache_open(Arena *arena, const char *pair, const char *store_path)
{
    Error ignored;
    DigestCache cache = {.directory =
                             state_path(arena, pair ? pair : NO_PAIR, "journals", &ignored)};
    if (cache.directory && mkdir(cache.directory, S_IRWXU) != 0 && errno != EEXIST)
        cache.directory = NULL;
    snprintf(cache.prefix, sizeof cache.prefix, "%016" PRIx64 "-",
             fingerprint_of_text(store_path).low);
    return cache;
}

static char *path_of(const DigestCache *cache, const KahaFile *file)
{
    return xasprintf("%s/%s%" PRId64, cache->directory, cache->prefix, file->id);
}

static uint32_t checksum_of(const Digest *digest)
{
    uLong sum = crc32_z(0, (const Bytef *)&digest->facts, sizeof digest->facts);
    for (size_t i = 0; i < DIGEST_PARTS; i++)
        sum = crc32_z(sum, bytes_of(&digest->parts[i]).data, digest->parts[i].length);
    return (uint32_t)sum;
}

static FILE *open_entry(const DigestCache *cache, const KahaFile *file, EntryHead *head)
{
    if (!cache->directory)
        return NULL;
    char *path = path_of(cache, file);
    FILE *entry = fopen(path, "re");
    free(path);
    if (entry && (fread(head, sizeof *head, 1, entry) != 1 || head->version != DIGEST_VERSION ||
                  !fingerprints_equal(head->stamp, fingerprint_of_text(file->stamp)))) {
        fclose(entry);
        return NULL;
    }
    return entry;
}

bool cache_has(const DigestCache *cache, const KahaFile *file)
{
    EntryHead head;
    FILE *entry = open_entry(cache, file, &head);
    return entry && fclose(entry) == 0;
}

static bool read_part(FILE *entry, uint64_t length, Buf *part)
{
    char piece[64 * 1024];
    for (size_t got = 1; part->length < length && got;) {
        uint64_t rest = length - part->length;
        got = fread(piece, 1, rest < sizeof piece ? rest : sizeof piece, entry);
        buf_add(part, piece, got);
    }
    return part->length == length;
}

bool cache_load(const DigestCache *cache, const KahaFile *file, Digest *digest)
{
    EntryHead head;
    FILE *entry = open_entry(cache, file, &head);
    if (!entry)
        return false;
    digest->facts = head.facts;
    bool whole = true;
    for (size_t i = 0; i < DIGEST_PARTS; i++)
        whole = whole && read_part(entry, head.lengths[i], &digest->parts[i]);
    futimens(fileno(entry), NULL);
    fclose(entry);
    if (whole && checksum_of(digest) == head.checksum && digest_is_sound(digest))
        return true;
    digest_free(digest);
    return false;
}

/* Closes `fd`. */
static bool write_entry(int fd, const KahaFile *file, const Digest *digest)
{
    FILE *entry = fdopen(fd, "w");
    if (!entry) {
        close(fd);
        return false;
    }
    EntryHead head = {DIGEST_VERSION, fingerprint_of_text(file->stamp), digest->facts,
                      .checksum = checksum_of(digest)};
    for (size_t i = 0; i < DIGEST_PARTS; i++)
        head.lengths[i] = digest->parts[i].length;
    fwrite(&head, sizeof head, 1, entry);
    for (size_t i = 0; i < DIGEST_PARTS; i++)
        fwrite(buf_text(&digest->parts[i]), 1, digest->parts[i].length, entry);
    bool written = !ferror(entry);
    return fclose(entry) == 0 && written;
}

bool cache_store(DigestCache *cache, const KahaFile *file, const Digest *digest)
{
    if (!cache->directory || !file->settled)
        return false;
    char *path = path_of(cache, file), *draft = xasprintf("%s/draft-XXXXXX", cache->directory);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool stored = fd >= 0 && write_entry(fd, file, digest) && rename(draft, path) == 0;
    if (fd >= 0 && !stored)
        unlink(draft);
    free(draft);
    free(path);
    cache->grew |= stored;
    return stored;
}

static bool is_obsolete(const DigestCache *cache, KahaFiles files, const char *name)
{
    Number id = number_parse(str_after(name, cache->prefix), 10);
    return known(id) && !FIND(&id, files, spot_compare);
}

void cache_trim(const DigestCache *cache, KahaFiles files)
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
    SORT(entries, spot_compare);
    FOR_EACH (const CacheEntry, entry, entries)
        if ((entry->used_at < oldest || bytes > MOST_BYTES) &&
            unlinkat(dirfd(directory), entry->name, 0) == 0)
            bytes -= entry->bytes;
    arena_free(arena);
    closedir(directory);
}
