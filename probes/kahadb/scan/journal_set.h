/* The journal files of one store as they were at one moment, each with its summary. A file is read
 * only if the cache has no summary of it. */
#ifndef AMQTOP_KAHADB_SCAN_JOURNAL_SET_H
#define AMQTOP_KAHADB_SCAN_JOURNAL_SET_H

#include "probes/base/arena.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/scan/cache.h"

typedef struct {
    KahaFile file; /* first, for u64_compare() */
    FileFacts facts;
    ARRAY(FlawSummary) flaws;
    ARRAY(StoreOpening) openings;
    FileSummary summary;     /* in memory only if the cache does not have it */
    bool cached, was_cached; /* the cache has it now; the cache had it before this scan */
} LoadedJournal;

typedef ARRAY(LoadedJournal) LoadedJournals;

typedef struct {
    Arena *arena;
    KahaSource *source;
    const char *directory;
    SummaryCache cache;
    KahaFiles listed;         /* the latest listing */
    ARRAY(Number) listed_ids; /* the ids in any listing so far, sorted; these are not missing */
    LoadedJournals loaded;    /* sorted by id */
} JournalSet;

/* Lists the files. The caller passes `set` to journal_set_close() even on failure. */
bool journal_set_open(JournalSet *set, KahaSource *source, const char *pair, const char *directory,
                      Error *error);
void journal_set_close(JournalSet *set);

/* Fills in `loaded`. It repeats a few times if a running broker deletes files meanwhile. */
bool journal_set_read(JournalSet *set, Error *error);

/* Lists the files again, and says whether they are all still as they were read. */
bool journal_set_relist(JournalSet *set, bool *unchanged, Error *error);

/* Returns the file's summary, or NULL on failure. The summary may be loaded into `spare`, which
 * must be zeroed or come from an earlier call, and which the caller frees. */
const FileSummary *journal_set_summary(const JournalSet *set, const LoadedJournal *journal,
                                       FileSummary *spare, Error *error);

const LoadedJournal *journal_set_find(const JournalSet *set, Number id); /* or NULL */
bool journal_set_was_listed(const JournalSet *set, Number id);

/* The index in `loaded` of the file that the broker writes to, or wrote to last. */
size_t journal_set_current(const JournalSet *set);

/* The last file that has an ack map, or NULL. */
const LoadedJournal *journal_set_last_ack_map(const JournalSet *set);

#endif
