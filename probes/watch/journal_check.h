/* Looks in the newest journal files for the writes of a second broker, on a thread of its own. It
 * reads for a few seconds at most, so that even `status` can wait for it. */
#ifndef AMQTOP_WATCH_JOURNAL_CHECK_H
#define AMQTOP_WATCH_JOURNAL_CHECK_H

#include "probes/watch/worker.h"

typedef struct JournalCheck JournalCheck;

/* Reads the files that were written from `since` on, through the first host that shows the store;
 * NULL if none does. It borrows `links`, of which there is one for each broker, and rings `done`.
 */
JournalCheck *journal_check_start(const BrokerLinks *links, const Observations observed[PAIR_SIZE],
                                  Number rate, WallTime since, Wakeup done);

/* Also tells it to end once it has had its time, so call this about each second. */
bool journal_check_is_done(JournalCheck *check);

/* What one that is done found, for the timeline; NULL if it read nothing. It belongs to the check.
 */
const Event *journal_check_result(const JournalCheck *check);

/* Cancels it if it still runs. Takes NULL. */
void journal_check_free(JournalCheck *check);

/* The event for overlapping writes in that file of the store at `directory`. */
Event journal_check_event(Arena *arena, WallTime at, const char *directory, Number file,
                          Number offset);

#endif
