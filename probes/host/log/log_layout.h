/* Takes one line of a log apart, whatever its layout: a pattern, JSON, or either of them behind
 * what syslog, journald or the Java service wrapper puts first. */
#ifndef AMQTOP_HOST_LOG_LOG_LAYOUT_H
#define AMQTOP_HOST_LOG_LOG_LAYOUT_H

#include "probes/host/log/log_clock.h"
#include "probes/host/log/log_lines.h"

typedef enum { LEVEL_NONE, LEVEL_INFO /* or finer */, LEVEL_WARN /* or worse */ } LogLevel;

enum { LOG_MOST_FIELDS = 4 };

typedef struct {
    Timestamp stamp; /* the first */
    LogLevel level;  /* the last */
    /* How many times and levels its layout gave it, up to LOG_MOST_FIELDS. The later lines of a
     * message or a stack trace have fewer than the first. */
    unsigned fields;
    LogMessageSource origin;
    const char *message; /* without what the layout puts after it; NULL if SOURCE_UNKNOWN */
    Strings exceptions;  /* outermost first, without "Caused by: " */
    bool caused_by;      /* it goes on with a stack trace that an earlier line began */
} LogLine;

/* The result is in `arena`, and may hold secrets. */
LogLine log_line_read(Arena *arena, const char *text);

#endif
