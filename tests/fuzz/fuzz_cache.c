/* An entry of the journal cache, with a correct checksum whatever it contains, and the scan that
 * uses it. A part named "damage" is then written over the end of the entry. */
#include <glob.h>
#include <stdio.h>

#include "probes/kahadb/scan/cache.h"
#include "tests/fuzz/memory_store.h"

static FileSummary summary_of_parts(void)
{
    static const char *const NAMES[SUMMARY_PARTS] = {"deeds", "names", "flaws", "links"};
    FileSummary summary = {0};
    ByteSpan facts = fuzz_part("facts");
    if (facts.length >= sizeof summary.facts)
        memcpy(&summary.facts, facts.data, sizeof summary.facts);
    for (size_t i = 0; i < SUMMARY_PARTS; i++) {
        ByteSpan part = fuzz_part(NAMES[i]);
        buf_add(&summary.parts[i], part.data, part.length);
    }
    return summary;
}

static void damage_entry(Arena *arena, const SummaryCache *cache, ByteSpan damage)
{
    glob_t found;
    CHECK(glob(arena_printf(arena, "%s/*", cache->directory), 0, NULL, &found) == 0);
    FILE *entry = fopen(found.gl_pathv[0], "r+e");
    CHECK(entry);
    fseek(entry, -(long)damage.length, SEEK_END); /* a longer part overwrites the start */
    CHECK(fwrite(damage.data, damage.length, 1, entry) == 1);
    CHECK(fclose(entry) == 0);
    globfree(&found);
}

static bool comes_back(Arena *arena, KahaFile file)
{
    SummaryCache cache = cache_open(arena, NULL, "/store");
    FileSummary stored = summary_of_parts(), loaded = {0};
    file.stamp_is_reliable = true;
    CHECK(cache_store(&cache, &file, &stored));
    ByteSpan damage = fuzz_part("damage");
    if (damage.length)
        damage_entry(arena, &cache, damage);
    bool ok = cache_load(&cache, &file, &loaded);
    for (size_t i = 0; ok && !damage.length && i < SUMMARY_PARTS; i++)
        CHECK(fuzz_same(bytes_of(&loaded.parts[i]), bytes_of(&stored.parts[i])));
    file_summary_free(&stored);
    file_summary_free(&loaded);
    return ok;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Parts files = {&(Part){"db-1.log", .bytes = input}, .count = 1};
    KahaSource *source = memory_store_source(&files, 1 << 20);
    KahaFiles listed;
    CHECK(kaha_list_files(source, arena, "/store", &listed, &(Error){0}));
    bool ok = comes_back(arena, listed.items[0]);
    memory_store_scan(arena, source);
    kaha_source_free(source);
    return ok;
}
