/* Searches the newest journal files for the writes of a second broker, on its own thread. The
 * search takes a few seconds at most, so even `amqtop status` can wait for it. */
#ifndef AMQTOP_WATCH_JOURNAL_CHECK_H
#define AMQTOP_WATCH_JOURNAL_CHECK_H

#include "probes/watch/worker.h"

typedef struct JournalCheck JournalCheck;

/* Reads the files that were written at or after `since`, through the first host that can see the
 * store. NULL if neither host can. Borrows `pair`, and `links`, which has an entry for each
 * broker. Signals `done` at the end. */
JournalCheck *journal_check_start(const PairConfig *pair, const BrokerLinks *links,
                                  const Observations observed[PAIR_SIZE], WallTime since,
                                  Wakeup done);

/* Also cancels a check that has used up its time, so call this about once a second. */
bool journal_check_is_done(JournalCheck *check);

/* Gives the timeline event of a finished check, which owns it. NULL if no file was read. */
const Event *journal_check_result(const JournalCheck *check);

/* Cancels the check if it is still running. Takes NULL. */
void journal_check_free(JournalCheck *check);

/* Makes the event for overlapping writes in one journal file of the store at `directory`. */
Event journal_check_event(Arena *arena, WallTime at, const char *directory, Number file,
                          Number offset);

#endif
