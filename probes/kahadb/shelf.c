#include "probes/kahadb/shelf.h"

#include "probes/base/str.h"

enum { MOST_ROUNDS = 4 }; /* of catching up with a broker that deletes files meanwhile */

const Volume *shelf_volume(const Shelf *shelf, Number id)
{
    return FIND(&id, shelf->volumes, spot_compare);
}

bool shelf_saw(const Shelf *shelf, Number id)
{
    return FIND(&id, shelf->seen, spot_compare) != NULL;
}

static bool list(Shelf *shelf, Error *error)
{
    if (!kaha_list_files(shelf->source, shelf->arena, shelf->directory, &shelf->listed, error))
        return false;
    Shelf before = *shelf;
    FOR_EACH (const KahaFile, file, shelf->listed)
        if (!shelf_saw(&before, file->id))
            *ARRAY_PUSH(shelf->arena, shelf->seen) = file->id;
    SORT(shelf->seen, spot_compare);
    return true;
}

bool shelf_open(Shelf *shelf, KahaSource *source, const char *pair, const char *directory,
                Error *error)
{
    Arena *arena = arena_new();
    *shelf = (Shelf){arena, source, directory, .cache = cache_open(arena, pair, directory)};
    return list(shelf, error);
}

static void drop_volumes(Volumes volumes)
{
    FOR_EACH (Volume, volume, volumes)
        digest_free(&volume->digest);
}

void shelf_close(Shelf *shelf)
{
    drop_volumes(shelf->volumes);
    cache_trim(&shelf->cache, shelf->listed);
    arena_free(shelf->arena);
    *shelf = (Shelf){0};
}

static void take_notes(Arena *arena, Volume *volume)
{
    const Digest *digest = &volume->digest;
    volume->facts = digest->facts;
    for (size_t i = 0; i < DIGEST_COUNT(digest, DIGEST_FLAWS, DigestFlaw); i++)
        *ARRAY_PUSH(arena, volume->flaws) = DIGEST_ITEMS(digest, DIGEST_FLAWS, DigestFlaw)[i];
    const char **names = digest_names(digest);
    const Deed *deeds = DIGEST_ITEMS(digest, DIGEST_DEEDS, Deed);
    for (size_t i = 0; i < DIGEST_COUNT(digest, DIGEST_DEEDS, Deed); i++)
        if (deeds[i].command == KAHA_TRACE)
            *ARRAY_PUSH(arena, volume->openings) = (StoreOpening){
                volume->file.id, deeds[i].offset, arena_strdup(arena, names[deeds[i].destination])};
    free(names);
}

static Volume *read_before(const Shelf *shelf, const KahaFile *file)
{
    Volume *volume = FIND(&file->id, shelf->volumes, spot_compare);
    return volume && str_equal(volume->file.stamp, file->stamp) ? volume : NULL;
}

static const KahaFile *next_to_read(const Shelf *shelf, const KahaFile *file)
{
    const KahaFile *next = file + 1;
    bool wanted = next < shelf->listed.items + shelf->listed.count && !read_before(shelf, next) &&
                  !cache_has(&shelf->cache, next);
    return wanted ? next : NULL;
}

static bool read_volume(Shelf *shelf, const KahaFile *file, Volume *volume, Error *error)
{
    Volume *before = read_before(shelf, file);
    if (before) {
        *volume = *before;
        before->digest = (Digest){0};
        return true;
    }
    *volume = (Volume){.file = *file};
    volume->spared = cache_load(&shelf->cache, file, &volume->digest);
    if (!volume->spared &&
        !digest_read(shelf->source, file, next_to_read(shelf, file), &volume->digest, error)) {
        digest_free(&volume->digest);
        return false;
    }
    take_notes(shelf->arena, volume);
    volume->cached = volume->spared || cache_store(&shelf->cache, file, &volume->digest);
    if (volume->cached)
        digest_free(&volume->digest);
    return true;
}

static Number weight_of(const KahaFile *file)
{
    return file->allocated_bytes < file->bytes ? file->allocated_bytes : file->bytes;
}

/* A file that has vanished since the listing is left out. */
static bool read_listed(Shelf *shelf, Error *error)
{
    Number done = 0, total = 0;
    FOR_EACH (const KahaFile, file, shelf->listed)
        total += weight_of(file);
    Volumes volumes = {0};
    *error = (Error){0};
    FOR_EACH (const KahaFile, file, shelf->listed) {
        Volume volume;
        kaha_set_progress(shelf->source, done, total);
        done += weight_of(file);
        if (read_volume(shelf, file, &volume, error))
            *ARRAY_PUSH(shelf->arena, volumes) = volume;
        else if (error->kind != ERROR_NOT_FOUND)
            break;
        *error = (Error){0};
    }
    drop_volumes(shelf->volumes);
    shelf->volumes = volumes;
    return !error->kind;
}

/* A deleted file's messages may have had their acks in files that went before they were read. */
static bool drop_vanished(Shelf *shelf)
{
    size_t kept = 0, count = shelf->volumes.count;
    FOR_EACH (Volume, volume, shelf->volumes)
        if (FIND(&volume->file.id, shelf->listed, spot_compare))
            shelf->volumes.items[kept++] = *volume;
        else
            digest_free(&volume->digest);
    shelf->volumes.count = kept;
    return kept < count;
}

bool shelf_read(Shelf *shelf, Error *error)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        size_t expected = shelf->listed.count;
        if (!read_listed(shelf, error) || !list(shelf, error))
            return false;
        if (!drop_vanished(shelf) && shelf->volumes.count == expected)
            break;
    }
    return true;
}

bool shelf_check(Shelf *shelf, bool *unchanged, Error *error)
{
    if (!list(shelf, error))
        return false;
    *unchanged = shelf->listed.count == shelf->volumes.count;
    FOR_EACH (const KahaFile, file, shelf->listed)
        *unchanged = *unchanged && read_before(shelf, file);
    return true;
}

const Digest *shelf_digest(const Shelf *shelf, const Volume *volume, Digest *spare, Error *error)
{
    digest_free(spare);
    if (!volume->cached)
        return &volume->digest;
    bool had = cache_load(&shelf->cache, &volume->file, spare) ||
               digest_read(shelf->source, &volume->file, NULL, spare, error);
    return had ? spare : NULL;
}

/* Above it may be a spare file that is empty, and those that compaction wrote. A broker that starts
 * writes to the highest, whatever it is, and begins with an opening. */
size_t shelf_head(const Shelf *shelf)
{
    for (size_t i = shelf->volumes.count; i-- > 0;) {
        const Volume *volume = &shelf->volumes.items[i];
        if (volume->facts.compacted_from ? volume->openings.count
                                         : volume->facts.used_bytes || volume->flaws.count)
            return i;
    }
    return 0;
}

const Volume *shelf_ack_map(const Shelf *shelf)
{
    for (size_t i = shelf->volumes.count; i-- > 0;)
        if (shelf->volumes.items[i].facts.last_ack_map)
            return &shelf->volumes.items[i];
    return NULL;
}
