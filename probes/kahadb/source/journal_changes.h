/* Which of a running broker's journal files have been written to since they were last listed. */
#ifndef AMQTOP_KAHADB_SOURCE_JOURNAL_CHANGES_H
#define AMQTOP_KAHADB_SOURCE_JOURNAL_CHANGES_H

#include "probes/kahadb/source/source.h"

typedef struct {
    KahaFiles listed;  /* all that are there now, by id */
    KahaFiles written; /* those of them that are new or may have grown */
    bool deleted;      /* the clean-up has deleted a file that may have had new records */
} JournalChanges;

/* `before` is the earlier listing, and `current` the id of the file that the broker was writing to
 * then. The results are in the arena. */
bool journal_changes_since(KahaSource *source, Arena *arena, const char *directory,
                           KahaFiles before, Number current, JournalChanges *changes, Error *error);

#endif
