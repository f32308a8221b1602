/* Which records to give up, so that those kept lie further apart the older they are. Pure. */
#ifndef AMQTOP_HISTORY_RETENTION_H
#define AMQTOP_HISTORY_RETENTION_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum {
    MAX_RECORDS = 4000,
    RECORD_OVERHEAD = 4096, /* what SQLite may waste on one */
};

/* A stored record, without its body. */
typedef struct {
    Number id;
    WallTime at;
    Number size;
    bool changed; /* a role, the verdict or a finding did, since the record before */
} RecordInfo;

typedef ARRAY(RecordInfo) RecordInfos; /* oldest first */

/* Takes the next record that should go out of `entries` and gives its id; UNKNOWN if none should.
 * Once it has, they take at most `budget` bytes, or only the latest is left. */
Number retention_next_to_delete(RecordInfos *entries, WallTime now, Number budget);

#endif
