/* Finds the journal files that a running broker has written to since they were last listed. */
#ifndef AMQTOP_KAHADB_SOURCE_JOURNAL_CHANGES_H
#define AMQTOP_KAHADB_SOURCE_JOURNAL_CHANGES_H

#include "probes/kahadb/source/source.h"

typedef struct {
    KahaFiles listed;  /* every file that exists now, by id */
    KahaFiles written; /* the listed files that are new or may have grown */
    bool deleted;      /* the clean-up has deleted a file that may have had new records */
} JournalChanges;

/* `before` is the earlier listing, and `current` is the id of the file that the broker was writing
 * to at that time. The results are in the arena. */
bool journal_changes_since(KahaSource *source, Arena *arena, const char *directory,
                           KahaFiles before, Number current, JournalChanges *changes, Error *error);

#endif
