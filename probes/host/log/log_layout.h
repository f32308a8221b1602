/* Splits one line of a log into its parts, whatever its layout: a pattern or JSON, possibly after a
 * prefix from syslog, journald or the Java service wrapper. */
#ifndef AMQTOP_HOST_LOG_LOG_LAYOUT_H
#define AMQTOP_HOST_LOG_LOG_LAYOUT_H

#include "probes/host/log/log_clock.h"
#include "probes/host/log/log_lines.h"

typedef enum { LEVEL_NONE, LEVEL_INFO /* or finer */, LEVEL_WARN /* or worse */ } LogLevel;

enum { LOG_MAX_FIELDS = 4 };

typedef struct {
    Timestamp stamp; /* the first */
    LogLevel level;  /* the last */
    /* How many times and levels the line has, up to LOG_MAX_FIELDS. The later lines of a message or
     * a stack trace have fewer than the first. */
    unsigned fields;
    LogMessageSource source;
    const char *message; /* without what the layout puts after it; NULL if SOURCE_UNKNOWN */
    Strings exceptions;  /* outermost first, without "Caused by: " */
    bool caused_by;      /* the line continues a stack trace */
} LogLine;

/* The result is in `arena`, and may contain secrets. */
LogLine log_line_read(Arena *arena, const char *text);

#endif
