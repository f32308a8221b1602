/* Lists the journal files that a broker has to get through. It touches the mount, so it may hang.
 */
#ifndef AMQTOP_HOST_JOURNALS_H
#define AMQTOP_HOST_JOURNALS_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

/* A shared value for the caller, never NULL. `table` has the broker's process. */
const Journals *journals_read(Remote *remote, const ProcessTable *table, const char *path,
                              Deadline deadline);

/* Fills in a new value from the script's output. */
void journals_parse(Journals *journals, char *output);

/* The N of a path that ends in db-N.log; else UNKNOWN. */
Number journal_file_id(const char *path);

#endif
