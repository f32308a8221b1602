/* Caches the summaries of one store's journal files in the user's state directory. The cache only
 * saves time: after any error with it, the journal file is read instead. */
#ifndef AMQTOP_KAHADB_SCAN_CACHE_H
#define AMQTOP_KAHADB_SCAN_CACHE_H

#include "probes/kahadb/scan/file_summary.h"

typedef struct {
    const char *directory; /* NULL if the cache cannot be used */
    char prefix[20];       /* begins the names of this store's entries */
    bool grew;
} SummaryCache;

/* `pair` is NULL for a store that was given as a local directory. */
SummaryCache cache_open(Arena *arena, const char *pair, const char *store_path);

/* Whether there is an entry with the file's stamp. The entry may still fail to load. */
bool cache_has(const SummaryCache *cache, const KahaFile *file);

/* `summary` must be zeroed, and stays zeroed on failure. */
bool cache_load(const SummaryCache *cache, const KahaFile *file, FileSummary *summary);

/* Returns false if nothing was stored, as for a file whose stamp is not reliable. */
bool cache_store(SummaryCache *cache, const KahaFile *file, const FileSummary *summary);

/* If an entry was stored, deletes this store's entries for files that are not in `files`, and the
 * least recently used entries of any store, if they are too old or the cache is too large. */
void cache_trim(const SummaryCache *cache, KahaFiles files);

#endif
