/* Chooses the records to delete, so that the remaining ones lie further apart the older they are.
 * It does no I/O.
 *
 * Deleting a record leaves a gap between its two neighbours. A record is deleted once that gap is
 * under 1/120 of the record's age. With a record every minute the gap is 2 minutes, so all records
 * stay for 240 minutes. At an age of one day a record goes if its neighbours are under 12 minutes
 * apart.
 *
 * Records of a change are exempt from that rule. Any record is deleted after 400 days. While the
 * records exceed their budget, the one with the smallest relative gap is deleted, however large the
 * gap is. */
#ifndef AMQTOP_HISTORY_RETENTION_H
#define AMQTOP_HISTORY_RETENTION_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum {
    MAX_RECORDS = 4000,
    RECORD_OVERHEAD = 4096, /* bytes that SQLite may waste on one record */
};

/* A stored record, without its body. */
typedef struct {
    Number id;
    WallTime at;
    Number size;
    bool changed; /* a role, the verdict or a finding changed since the previous record */
} RecordInfo;

typedef ARRAY(RecordInfo) RecordInfos; /* oldest first */

/* Removes the next record to delete from `entries`, and returns its id. Returns UNKNOWN when no
 * more need to go: then the rest fit in `budget` bytes, or only the latest is left. */
Number retention_next_to_delete(RecordInfos *entries, WallTime now, Number budget);

#endif
