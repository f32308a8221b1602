/* Groups the lines of a log into records. A record is a line that has the layout's fields, with the
 * exceptions of the stack trace below it. */
#ifndef AMQTOP_HOST_LOG_LOG_RECORDS_H
#define AMQTOP_HOST_LOG_LOG_RECORDS_H

#include "probes/host/log/log_layout.h"

enum { LOG_RECENT_LINES = 32 };

/* What the lines so far have shown about their log. Zeroed before the first line. */
typedef struct {
    unsigned char fields[LOG_RECENT_LINES]; /* of the latest lines, as in a LogLine; a ring */
    size_t lines;
    bool stamped;            /* the latest record has a time */
    bool has_info;           /* some record is at INFO or finer */
    bool has_broker_message; /* a message of the broker's was recognised */
    bool has_unrecognised;   /* a line had a message's words, but did not parse as that message */
} LogTraits;

typedef struct {
    LogRecord record; /* with no secrets; `at` is left for the caller */
    Timestamp stamp;
    const char *position, *line; /* as given; NULL if the record's first line was skipped */
} LogEntry;

typedef struct {
    Arena *arena;
    LogTraits *traits;
    ARRAY(LogEntry) entries;
    bool skipped; /* the caller sets this where it leaves lines out */
    Millis days;  /* since the first line, if the times have no dates */
} LogRecords;

/* The entries borrow `position` and `text`. */
void log_records_add(LogRecords *records, const char *position, const char *text);

#endif
