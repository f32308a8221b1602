/* Converts a log's times to the host's clock. They often have no zone, and sometimes no date. */
#ifndef AMQTOP_HOST_LOG_LOG_CLOCK_H
#define AMQTOP_HOST_LOG_LOG_CLOCK_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

typedef enum {
    STAMP_NONE,
    STAMP_TIME_OF_DAY,
    STAMP_NO_YEAR, /* as syslog writes it */
    STAMP_LOCAL,
    STAMP_UTC, /* it names its zone, or counts from 1970 */
} TimestampKind;

/* A time as a line gives it. */
typedef struct {
    TimestampKind kind;
    WallTime written; /* as if it were UTC; a missing part is taken from 1972-01-01 */
} Timestamp;

/* The length of the timestamp that `text` begins with, or 0. A date whose order is ambiguous, such
 * as 01/02/2026, is not accepted. */
size_t timestamp_read(const char *text, Timestamp *stamp);

/* A zone is the offset by which local time is ahead of UTC. */
typedef struct {
    WallTime from;
    Millis zone;
} ZoneChange;

typedef ARRAY(ZoneChange) ZoneChanges; /* oldest first */

/* How to convert the times of one file. */
typedef struct {
    WallTime modified;
    Millis zone;        /* of its last line */
    WallTime first_day; /* what is added to a time of day, if it has no dates */
    bool dateless;
    ZoneChanges changes; /* empty unless the file is known to be in the declared zone */
} LogClock;

/* `last` is the time of the file's last record. `usual` is the zone of a neighbouring file, or
 * UNKNOWN. `declared` is the zone that the JVM or its host is set to, and is borrowed. */
LogClock log_clock(WallTime modified, Timestamp last, Millis usual, ZoneChanges declared);

/* A timestamp that cannot be converted gives the file's mtime, the latest that it can be. */
WallTime log_clock_time(const LogClock *clock, Timestamp stamp);

#endif
