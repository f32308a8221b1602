/* Groups the lines of a log into records: a line that the layout begins, and the exceptions of the
 * stack trace below it. */
#ifndef AMQTOP_HOST_LOG_LOG_RECORDS_H
#define AMQTOP_HOST_LOG_LOG_RECORDS_H

#include "probes/host/log/log_layout.h"

enum { LOG_RECENT_LINES = 32 };

/* What the lines so far have shown of their log. Zeroed before the first. */
typedef struct {
    unsigned char fields[LOG_RECENT_LINES]; /* of the latest lines, as in a LogLine; a ring */
    size_t lines;
    bool stamped;    /* its latest record has a time */
    bool has_info;   /* a record at INFO or finer */
    bool has_logged; /* a message of the broker's was recognised */
    bool has_doubt;  /* a line had the words of a message, and was not taken for it */
} LogTraits;

typedef struct {
    LogRecord record; /* with no secrets; `at` is left for the caller */
    Timestamp stamp;
    const char *place, *line; /* as they were given; NULL if its first line was not among them */
} LogEntry;

typedef struct {
    Arena *arena;
    LogTraits *traits;
    ARRAY(LogEntry) entries;
    bool skipped; /* the caller sets this where it leaves lines out */
    Millis days;  /* since the first line, if the times have no dates */
} LogRecords;

/* The entries borrow `place` and `text`. */
void log_records_add(LogRecords *records, const char *place, const char *text);

#endif
