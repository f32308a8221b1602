#include "probes/host/log/log_records.h"

#include <string.h>

#include "probes/base/redact.h"

enum {
    MAX_CAUSES = 12,
    CLOCK_SET_BACK = HOUR + MINUTE, /* at most, as summer time ends */
};

/* The highest number of fields that at least an eighth of the recent lines have. A line with fewer
 * continues a message, whatever it looks like. A rare line with more has a message that begins with
 * a time or a level. */
static unsigned usual_fields(const LogTraits *traits)
{
    size_t recent = traits->lines < LOG_RECENT_LINES ? traits->lines : LOG_RECENT_LINES;
    size_t count[LOG_MAX_FIELDS + 1] = {0};
    for (size_t i = 0; i < recent; i++)
        count[traits->fields[i]]++;
    unsigned fields = LOG_MAX_FIELDS;
    while (fields > 1 && (!count[fields] || count[fields] * 8 < recent))
        fields--;
    return fields;
}

static bool begins_record(const LogTraits *traits, const LogLine *line)
{
    if (line->source == SOURCE_CONSOLE)
        return line->stamp.kind || !traits->stamped;
    /* Under syslog every line has a time, and a layout need have nothing else. */
    bool is_trace = line->exceptions.count && !line->message && !line->level;
    return line->fields >= usual_fields(traits) && !is_trace && !line->caused_by;
}

static LogEntry *last_entry(const LogRecords *records)
{
    return records->entries.count ? &records->entries.items[records->entries.count - 1] : NULL;
}

/* A time without a date gains a day at each midnight. */
static Timestamp with_days(LogRecords *records, Timestamp stamp)
{
    const LogEntry *last = last_entry(records);
    if (stamp.kind != STAMP_TIME_OF_DAY)
        return stamp;
    if (last && last->stamp.kind == stamp.kind &&
        stamp.written + records->days < last->stamp.written - CLOCK_SET_BACK)
        records->days += DAY;
    stamp.written += records->days;
    return stamp;
}

static void add_causes(LogRecords *records, const LogLine *line)
{
    const LogEntry *last = last_entry(records);
    /* Lines are skipped within a trace, but never between a record and its first exception. */
    if (!last || (records->skipped && !(line->caused_by && last->record.causes.count))) {
        Timestamp stamp = line->stamp.kind || !last ? with_days(records, line->stamp) : last->stamp;
        *ARRAY_PUSH(records->arena, records->entries) = (LogEntry){{.message = ""}, .stamp = stamp};
    }
    Strings *causes = &last_entry(records)->record.causes;
    FOR_EACH (const char *, exception, line->exceptions) {
        if (causes->count == MAX_CAUSES)
            memmove(causes->items, causes->items + 1, --causes->count * sizeof *causes->items);
        *ARRAY_PUSH(records->arena, *causes) = redact(records->arena, *exception);
    }
    records->skipped = false;
}

void log_records_add(LogRecords *records, const char *position, const char *text)
{
    LogTraits *traits = records->traits;
    LogLine line = log_line_read(records->arena, text);
    bool begins = begins_record(traits, &line);
    if (begins) {
        Timestamp stamp = with_days(records, line.stamp);
        LogRecord record = {.message = line.message ? redact(records->arena, line.message) : ""};
        *ARRAY_PUSH(records->arena, records->entries) = (LogEntry){record, stamp, position, text};
        records->skipped = false;
        traits->stamped = line.stamp.kind;
        traits->has_info = traits->has_info || (line.level == LEVEL_INFO && !line.source) ||
                           (line.source == SOURCE_LOGGER && line.level != LEVEL_WARN);
        traits->has_broker_message = traits->has_broker_message || line.source == SOURCE_LOGGER;
    }
    if (line.exceptions.count)
        add_causes(records, &line);
    if ((begins || !line.exceptions.count) && line.source != SOURCE_CONSOLE)
        traits->fields[traits->lines++ % LOG_RECENT_LINES] = (unsigned char)line.fields;
    /* The broker often quotes its own messages as those of exceptions. */
    if (!(begins && line.message) && !line.exceptions.count && !strstr(text, "Exception: ") &&
        !strstr(text, "Error: ") && log_has_words(text))
        traits->has_unrecognised = true;
}
