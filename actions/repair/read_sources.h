/* Reads journal files and exports into a RecordIndex. */
#ifndef AMQTOP_ACTIONS_REPAIR_READ_SOURCES_H
#define AMQTOP_ACTIONS_REPAIR_READ_SOURCES_H

#include "actions/repair/record_index.h"

/* The directory of a store, or of a copy of a store. */
typedef struct {
    KahaSource *reader;
    size_t broker;
    const char *path;
    const char *name; /* the RepairStore's `directory` */
    unsigned found_in;
    bool live; /* a broker is appending, so a half-written batch is not damage */
} JournalDirectory;

/* Read the present store first, since a later directory's hard links to its files are not read
 * again. In a live directory, a file that is deleted meanwhile is skipped. */
bool repair_read_journals(RecordIndex *index, JournalDirectory directory, Error *error);

/* If the file is truncated, this fails, but the messages before the cut stay in the index. */
bool repair_read_export(RecordIndex *index, const char *path, unsigned found_in, Error *error);

#endif
