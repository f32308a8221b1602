/* Keeps the digests of one store's files under the user's state. It is only a short cut: whatever
 * goes wrong with it, the file is read instead. */
#ifndef AMQTOP_KAHADB_SCAN_CACHE_H
#define AMQTOP_KAHADB_SCAN_CACHE_H

#include "probes/kahadb/scan/file_summary.h"

typedef struct {
    const char *directory; /* NULL if there is none to be had */
    char prefix[20];       /* of this store's entries */
    bool grew;
} SummaryCache;

/* `pair` is NULL for a local folder. */
SummaryCache cache_open(Arena *arena, const char *pair, const char *store_path);

/* Whether there is an entry with the file's stamp. It may yet fail to load. */
bool cache_has(const SummaryCache *cache, const KahaFile *file);

/* `summary` starts zeroed, and stays so on false. */
bool cache_load(const SummaryCache *cache, const KahaFile *file, FileSummary *summary);
bool cache_store(SummaryCache *cache, const KahaFile *file, const FileSummary *summary);

/* Drops this store's entries for other files than `files`, and old ones of any store. */
void cache_trim(const SummaryCache *cache, KahaFiles files);

#endif
