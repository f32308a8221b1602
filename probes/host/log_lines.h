/* What the lines of a broker's log mean. */
#ifndef AMQTOP_HOST_LOG_LINES_H
#define AMQTOP_HOST_LOG_LINES_H

#include "probes/model/log.h"

/* One line with a level, and the exceptions of its stack trace, outermost first. */
typedef struct {
    WallTime at;
    const char *message;
    Strings causes;
} LogRecord;

/* For log.sh: a class and an ERE on each line. */
const char *log_patterns(Arena *arena);

/* LOG_SILENT if the message tells of none. */
LogPhase log_phase_of(const char *message);

bool log_is_store_failure(const char *message);

/* Appends the record's events, but for those that only repeat what `events` has. They borrow the
 * record's text. */
void log_add_events(Arena *arena, Events *events, const LogRecord *record);

#endif
