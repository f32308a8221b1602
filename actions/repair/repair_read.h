/* Reads journal files and exports into a docket. */
#ifndef AMQTOP_ACTIONS_REPAIR_READ_H
#define AMQTOP_ACTIONS_REPAIR_READ_H

#include "actions/repair/repair_docket.h"

/* A store's folder, or a copy of one. */
typedef struct {
    KahaSource *source;
    size_t broker;
    const char *path;
    const char *directory; /* as in a Store */
    unsigned found_in;
    bool live; /* a broker is appending, so a half-written batch is no damage */
} JournalDirectory;

/* Read the store as it is now first: a later folder's hard links to its files are not read again.
 * A file that vanishes meanwhile is passed over. */
bool docket_read_journals(Docket *docket, JournalDirectory directory, Error *error);

/* What comes before a cut in the file is kept, even if this fails. */
bool docket_read_export(Docket *docket, const char *path, unsigned found_in, Error *error);

#endif
