/* What the lines of a broker's log mean. */
#ifndef AMQTOP_HOST_LOG_LOG_LINES_H
#define AMQTOP_HOST_LOG_LOG_LINES_H

#include "probes/model/log.h"

/* One line with a level, and the exceptions of its stack trace, outermost first. */
typedef struct {
    WallTime at;
    const char *message; /* "" if amqtop does not know the message */
    Strings causes;
} LogRecord;

/* The filter for log.sh. Each line starts with `*` if the message may repeat without end, or else
 * with `1`. Then come words that every line with that message contains. */
const char *log_words(Arena *arena);

/* Whether the line has the words of a known message anywhere, even as a quotation. */
bool log_has_words(const char *line);

typedef enum {
    SOURCE_UNKNOWN,
    SOURCE_LOGGER,
    SOURCE_CONSOLE, /* by the launcher, the JVM or the system's logger, and so in no layout */
} LogMessageSource;

/* Each classifies the message that the text begins with. */
LogMessageSource log_source_of(const char *message);
LogPhase log_phase_of(const char *message); /* LOG_SILENT if it implies no phase */
EventKind log_kind_of(const char *message); /* EVENT_KINDS if it is no event */

/* Appends the record's events, except those that only repeat one in `events`. The events borrow the
 * record's text. */
void log_add_events(Arena *arena, Events *events, const LogRecord *record);

#endif
