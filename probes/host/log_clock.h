/* Turns a log's times, which name no zone and sometimes no day, into the host's own. */
#ifndef AMQTOP_HOST_LOG_CLOCK_H
#define AMQTOP_HOST_LOG_CLOCK_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* A zone is what local time is ahead of UTC. */
typedef struct {
    WallTime from;
    Millis zone;
} ZoneChange;

typedef ARRAY(ZoneChange) ZoneChanges; /* oldest first */

/* For one file. */
typedef struct {
    WallTime modified;
    Millis zone;        /* of its last line */
    WallTime first_day; /* the local midnight of "day 0", if it has no dates */
    bool dateless;
    ZoneChanges changes; /* empty unless they are known to be its zone's */
} LogClock;

/* The stamps are those of log.sh. `usual` is the zone of a neighbouring file, or UNKNOWN;
 * `declared` (borrowed) is what the JVM or its host is set to. */
LogClock log_clock(WallTime modified, const char *last_stamp, Millis usual, ZoneChanges declared);

/* At the latest the file's mtime, if the stamp is empty. */
WallTime log_clock_time(const LogClock *clock, const char *stamp);

#endif
