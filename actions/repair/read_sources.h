/* Reads journal files and exports into a docket. */
#ifndef AMQTOP_ACTIONS_REPAIR_READ_SOURCES_H
#define AMQTOP_ACTIONS_REPAIR_READ_SOURCES_H

#include "actions/repair/record_index.h"

/* A store's folder, or a copy of one. */
typedef struct {
    KahaSource *reader;
    size_t broker;
    const char *path;
    const char *name; /* as in a Store */
    unsigned found_in;
    bool live; /* a broker is appending, so a half-written batch is no damage */
} JournalDirectory;

/* Read the store as it is now first: a later folder's hard links to its files are not read again.
 * A file that vanishes meanwhile is passed over. */
bool repair_read_journals(RecordIndex *index, JournalDirectory directory, Error *error);

/* What comes before a cut in the file is kept, even if this fails. */
bool repair_read_export(RecordIndex *index, const char *path, unsigned found_in, Error *error);

#endif
