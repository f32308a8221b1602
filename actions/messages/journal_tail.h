/* Reads what a broker has written to its journals during an action. Only the files that have been
 * written to are read, so the cost does not depend on the size of the store. */
#ifndef AMQTOP_ACTIONS_MESSAGES_JOURNAL_TAIL_H
#define AMQTOP_ACTIONS_MESSAGES_JOURNAL_TAIL_H

#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"

typedef struct {
    const char *path;
    KahaFiles files;
} JournalListing;

typedef struct {
    Arena *arena;
    KahaSource *source; /* borrowed */
    ARRAY(JournalListing) listings;
    bool deleted; /* the broker has already deleted a file that had new records */
} JournalTail;

/* Remembers which files the store in `path` has now. */
bool journal_tail_mark(JournalTail *tail, const char *path, Error *error);

typedef void RecordVisitor(void *context, const KahaRecord *record);

/* Visits, in order, every record of the files that have been written to since the mark. So it
 * visits some older records too. A store with no mark is read whole. Damaged batches are skipped.
 */
bool journal_tail_read(JournalTail *tail, const char *path, RecordVisitor *visit, void *context,
                       Error *error);

#endif
