/* Turns a log's times, which often name no zone and sometimes no day, into the host's own. */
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
    WallTime written; /* read as if it were UTC; what it leaves out is that of 1972-01-01 */
} Timestamp;

/* The length of the time that `text` begins with, or 0. Of a date whose order is ambiguous, such as
 * 01/02/2026, nothing is taken. */
size_t timestamp_read(const char *text, Timestamp *stamp);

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
    WallTime first_day; /* what is added to a time of day, if it has no dates */
    bool dateless;
    ZoneChanges changes; /* empty unless they are known to be its zone's */
} LogClock;

/* `last` is of the file's last record. `usual` is the zone of a neighbouring file, or UNKNOWN;
 * `declared` (borrowed) is what the JVM or its host is set to. */
LogClock log_clock(WallTime modified, Timestamp last, Millis usual, ZoneChanges declared);

/* At the latest the file's mtime, if the stamp is STAMP_NONE. */
WallTime log_clock_time(const LogClock *clock, Timestamp stamp);

#endif
