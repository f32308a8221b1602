/* A store's journal files, each read once or found in the cache, as they were at one moment. */
#ifndef AMQTOP_KAHADB_SCAN_JOURNAL_SET_H
#define AMQTOP_KAHADB_SCAN_JOURNAL_SET_H

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/scan/cache.h"

typedef struct {
    KahaFile file; /* first, to find by id */
    FileFacts facts;
    ARRAY(FlawSummary) flaws;
    ARRAY(StoreOpening) openings;
    FileSummary summary;     /* held here only if the cache does not */
    bool cached, was_cached; /* it is in the cache; it was before this scan */
} LoadedJournal;

typedef ARRAY(LoadedJournal) LoadedJournals;

typedef struct {
    Arena *arena;
    KahaSource *source;
    const char *directory;
    SummaryCache cache;
    KahaFiles listed;         /* last */
    ARRAY(Number) listed_ids; /* the ids in any listing, sorted: none of these is missing */
    LoadedJournals loaded;    /* by id */
} JournalSet;

/* Lists the files. Whatever the outcome, the caller passes `set` to journal_set_close(). */
bool journal_set_open(JournalSet *set, KahaSource *source, const char *pair, const char *directory,
                      Error *error);
void journal_set_close(JournalSet *set);

bool journal_set_read(JournalSet *set, Error *error);

/* Lists the files again, and tells whether they are still as they were read. */
bool journal_set_relist(JournalSet *set, bool *unchanged, Error *error);

/* The volume's digest, or NULL. It may be put in `spare`, which the caller frees. */
const FileSummary *journal_set_summary(const JournalSet *set, const LoadedJournal *journal,
                                       FileSummary *spare, Error *error);

const LoadedJournal *journal_set_find(const JournalSet *set, Number id); /* or NULL */
bool journal_set_was_listed(const JournalSet *set, Number id);

/* The position of the file that the broker writes to, or wrote to last. */
size_t journal_set_current(const JournalSet *set);

/* The last volume with an ack map, or NULL. */
const LoadedJournal *journal_set_last_ack_map(const JournalSet *set);

#endif
