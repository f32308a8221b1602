/* The poll's listings of the store. They touch the store's mount, and so may hang. Each gives a
 * shared value for the caller, never NULL. `table` is the host's latest, without an error. */
#ifndef AMQTOP_HOST_STORE_LISTING_H
#define AMQTOP_HOST_STORE_LISTING_H

#include "probes/host/remote.h"
#include "probes/model/store.h"

/* The totals of each store at or below `path`. The reply does not grow with the journal. */
StoreListing *store_list(Remote *remote, const ProcessTable *table, const char *path,
                         Deadline deadline);

/* Every journal file that a starting broker may have to replay. `table` has that process. */
const Journals *journals_read(Remote *remote, const ProcessTable *table, const char *path,
                              Deadline deadline);

/* Fills in a new value from the output of journal_list.sh for `paths`. */
void journals_parse(Journals *journals, Strings paths, char *output);

#endif
