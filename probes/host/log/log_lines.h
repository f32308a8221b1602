/* What the lines of a broker's log mean. */
#ifndef AMQTOP_HOST_LOG_LOG_LINES_H
#define AMQTOP_HOST_LOG_LOG_LINES_H

#include "probes/model/log.h"

/* One line with a level, and the exceptions of its stack trace, outermost first. */
typedef struct {
    WallTime at;
    const char *message; /* "" if it is none that amqtop knows */
    Strings causes;
} LogRecord;

/* For the host's filter, on each line: `*` if the message may be repeated without end, else `1`;
 * then words that any line with that message has. */
const char *log_words(Arena *arena);

/* Whether the line has the words of a known message anywhere, be it as a quotation. */
bool log_has_words(const char *line);

typedef enum {
    SOURCE_UNKNOWN,
    SOURCE_LOGGER,
    SOURCE_CONSOLE, /* by the launcher, the JVM or the system's logger, and so in no layout */
} LogMessageSource;

/* Each asks about the message that the text begins with. */
LogMessageSource log_source_of(const char *message);
LogPhase log_phase_of(const char *message); /* LOG_SILENT if it tells of none */
EventKind log_kind_of(const char *message); /* EVENT_KINDS if it is no event */

/* Appends the record's events, but for those that only repeat what `events` has. They borrow the
 * record's text. */
void log_add_events(Arena *arena, Events *events, const LogRecord *record);

#endif
