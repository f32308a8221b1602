/* In generated layouts, the broker's messages are always found, and a client's text never is. */
#include "tests/unit/unit.h"

#include <time.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/host/log/log_records.h"

#define NOON 1767268800123 /* 2026-01-01 12:00:00.123 UTC */
#define TEXT(...) arena_printf(arena, __VA_ARGS__)
#define PICK(random, list) ((list)[random_below((random), COUNT_OF(list))])

static Arena *arena;

typedef struct {
    const char *level, *thread, *logger, *message;
    EventKind kind;
} Logged;

#define BROKER_SERVICE "org.apache.activemq.broker.BrokerService"
#define MESSAGE_DATABASE "org.apache.activemq.store.kahadb.MessageDatabase"
#define TRANSPORT "ActiveMQ Transport: tcp:///10.0.0.7:50312@61616"

static const Logged OWN[] = {
    {"INFO", "main", BROKER_SERVICE, "Apache ActiveMQ 6.3.1 (b, ID:h-1-2-0:1) started",
     EVENT_STARTED},
    {"INFO", "Broker Starting Thread", BROKER_SERVICE,
     "Apache ActiveMQ 5.19.1 (b, ID:h-1-2-0:1) started", EVENT_STARTED},
    {"INFO", "ActiveMQ ShutdownHook", BROKER_SERVICE,
     "Apache ActiveMQ 6.3.1 (b, ID:h-1-2-0:1) is shutdown", EVENT_STOPPED},
    {"INFO", "Persistence Adapter Starting Thread", "org.apache.activemq.store.SharedFileLocker",
     "Database /s/lock is locked by another server. This broker is now in slave mode",
     EVENT_WAITING},
    {"WARN", "WrapperSimpleAppMain", MESSAGE_DATABASE,
     "Corrupt journal records found in '/s/db-1.log' between offsets: 28..99",
     EVENT_JOURNAL_DAMAGED},
    {"INFO", "ActiveMQ Journal Checkpoint Worker", MESSAGE_DATABASE,
     "Slow KahaDB access: cleanup took 900", EVENT_STORE_SLOW},
    {"ERROR", "ActiveMQ Lock KeepAlive Timer", "org.apache.activemq.broker.LockableServiceSupport",
     "mq-a, no longer able to keep the exclusive lock so giving up being a master",
     EVENT_LOCK_LOST},
    {"INFO", "IOExceptionHandler: stop transports",
     "org.apache.activemq.util.DefaultIOExceptionHandler",
     "Successfully stopped transports on BrokerService[b]", EVENT_TRANSPORTS_STOPPED},
    {"WARN", TRANSPORT, "org.apache.activemq.broker.region.Queue",
     "Usage Manager Memory Limit (1024) reached on queue://a, size 3.", EVENT_STORE_FULL},
};

/* What the broker logs before and after text that a client chose. */
static const char *const AROUND[][2] = {
    {"", " Inactive for longer than 60000 ms - removing ..."},
    {"queue://", " purge of 3 messages"},
    {"Stealing link for clientId ", " From Connection c-1"},
    {"Async error occurred: ", ""},
    {"Transport Connection to: ", " failed"},
    {"Adding Consumer: ", ""},
    {"The MBean org.apache.activemq:type=Broker,destinationName=", " is no longer registered"},
    {"PoisonAck of ", " on forwarding error"},
    {"preProcessDispatch: MessageDispatch {commandId = 0, text = ", "}"},
    {"Failed to remove consumer\njavax.jms.JMSException: ", ""},
    {"Sending message: {text = one\n", "}"},
};

typedef struct {
    const char *format, *fraction; /* for strftime, and what follows it */
    Millis zone;
    TimestampKind kind;
} DateForm;

static const DateForm DATES[] = {
    {"%F %T", ",123", 0, STAMP_LOCAL},
    {"%FT%T", ".123456", 0, STAMP_LOCAL},
    {"%FT%T", ".123Z", 0, STAMP_UTC},
    {"%FT%T", ".123+02:00", 2 * HOUR, STAMP_UTC},
    {"%F %T", ",123 -0800", -8 * HOUR, STAMP_UTC},
    {"%d %b %Y %T", ",123", 0, STAMP_LOCAL},
    {"%Y/%m/%d %T", ".123", 0, STAMP_LOCAL},
    {"%Y%m%d%H%M%S", "123", 0, STAMP_LOCAL},
    {"%d.%m.%Y %T", ".123", 0, STAMP_LOCAL},
    {"%s", "123", 0, STAMP_UTC},
    {"%T", ",123", 0, STAMP_TIME_OF_DAY},
};

typedef enum { DATE, LEVEL, THREAD, LOGGER, LOCATION, BUNDLE, PID, MDC, MESSAGE, FIELDS } Field;

typedef struct {
    Field order[FIELDS];
    size_t count;
    bool bracketed[FIELDS], short_logger, short_thread, coloured;
    const char *separator, *before_message;
    const char *prefix; /* of every line, by whatever carries the log */
    const DateForm *date;
    const char *const *json_keys; /* time, level and message; NULL for a pattern */
} Layout;

static Layout random_layout(Random *random)
{
    static const char *const SEPARATORS[] = {" | ", "|", " ", " ", "\t", ";", " - "};
    static const char *const BEFORE[] = {NULL, NULL, " - ", " : ", ": "};
    static const char *const PREFIXES[] = {"",
                                           "",
                                           "",
                                           "",
                                           "1767268800.123000 mq-a activemq[812]: ",
                                           "Jan  1 12:00:00 broker java: ",
                                           "<30>1 2026-01-01T12:00:00.123Z mq-a activemq 812 - - ",
                                           "INFO   | jvm 1    | 2026/01/01 12:00:00 | ",
                                           "2026-01-01T12:00:00.123Z stdout F "};
    static const char *const KEYS[][3] = {{"@timestamp", "level", "message"},
                                          {"time", "severity", "msg"},
                                          {"@timestamp", "log.level", "message"}};
    Layout layout = {.separator = PICK(random, SEPARATORS),
                     .before_message = PICK(random, BEFORE),
                     .prefix = PICK(random, PREFIXES),
                     .date = &PICK(random, DATES),
                     .json_keys = random_below(random, 6) ? NULL : PICK(random, KEYS),
                     .short_logger = random_below(random, 2),
                     .short_thread = !random_below(random, 3),
                     .coloured = !random_below(random, 8)};
    for (Field field = DATE; field < MESSAGE; field++) {
        if (field > LEVEL && random_below(random, 2))
            continue;
        size_t at = random_below(random, ++layout.count);
        layout.order[layout.count - 1] = layout.order[at];
        layout.order[at] = field;
        layout.bracketed[field] = field == MDC || !random_below(random, 3);
    }
    /* Nothing can tell where a message ends but a delimiter, which then stands on both sides. */
    bool delimited = strpbrk(layout.separator, "|\t;") && !layout.before_message;
    size_t at = delimited ? random_below(random, layout.count + 1) : layout.count;
    at = at || strchr(layout.separator, '|') ? at : layout.count;
    at = *layout.prefix && at < layout.count && !at ? layout.count : at;
    layout.order[layout.count++] = layout.order[at];
    layout.order[at] = MESSAGE;
    return layout;
}

static const char *date_in(const DateForm *form)
{
    char text[40];
    time_t seconds = (NOON + form->zone) / SECOND;
    if (str_equal(form->format, "%s"))
        return TEXT("%lld%s", (long long)seconds, form->fraction);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    assert_true(strftime(text, sizeof text, form->format, gmtime(&seconds)));
    return TEXT("%s%s", text, form->fraction);
}

static const char *field_in(const Layout *layout, Field field, const Logged *logged)
{
    size_t length = strlen(logged->thread);
    const char *values[FIELDS] = {
        [DATE] = date_in(layout->date),
        [LEVEL] = TEXT(layout->coloured ? "\033[32m%-5s\033[m" : "%-5s", logged->level),
        [THREAD] =
            layout->short_thread && length > 16 ? logged->thread + length - 16 : logged->thread,
        [LOGGER] = layout->short_logger ? strrchr(logged->logger, '.') + 1 : logged->logger,
        [LOCATION] = TEXT("%s 783", logged->logger),
        [BUNDLE] = "162 - org.apache.activemq.activemq-osgi - 5.19.1",
        [PID] = "4711",
        [MDC] = "activemq.broker=b, site=the north one",
        [MESSAGE] = logged->message,
    };
    return layout->bracketed[field] ? TEXT("[%s]", values[field]) : values[field];
}

static const char *json_text(const char *text)
{
    Buf escaped = {0};
    for (; *text; text++)
        buf_printf(&escaped, strchr("\"\\\n\t\033/", *text) ? "\\u%04x" : "%c", *text);
    return buf_finish(&escaped, arena);
}

static const char *written_in(const Layout *layout, const Logged *logged)
{
    const char *const *keys = layout->json_keys;
    if (keys)
        return TEXT("{\"%s\":\"%s\",\"thread\":\"%s\",\"%s\":\"%s\",\"%s\":\"%s\"}", keys[2],
                    json_text(logged->message), logged->thread, keys[0], date_in(layout->date),
                    keys[1], logged->level);
    Buf line = {0};
    for (size_t i = 0; i < layout->count; i++) {
        bool special = layout->order[i] == MESSAGE && layout->before_message;
        buf_printf(&line, "%s%s",
                   !i        ? ""
                   : special ? layout->before_message
                             : layout->separator,
                   field_in(layout, layout->order[i], logged));
    }
    return buf_finish(&line, arena);
}

static const char *add_lines(LogRecords *records, const Layout *layout, const Logged *logged)
{
    const char *written = written_in(layout, logged);
    Strings lines = str_split(arena, written, "\n");
    FOR_EACH (const char *, line, lines)
        log_records_add(records, "0", TEXT("%s%s", layout->prefix, *line));
    return TEXT("%s%s", layout->prefix, written);
}

static void the_brokers_messages_are_found_in_any_layout(void **state)
{
    (void)state;
    Random random = {21};
    for (int round = 0; round < 1500; round++) {
        arena = arena_new();
        Layout layout = random_layout(&random);
        LogRecords records = {.arena = arena, .traits = &(LogTraits){.lines = 0}};
        for (size_t i = 0; i < COUNT_OF(OWN); i++) {
            const char *line = add_lines(&records, &layout, &OWN[i]);
            if (records.entries.count != i + 1 ||
                !str_equal(records.entries.items[i].record.message, OWN[i].message))
                fail_msg("the message was not found in: %s", line);
            assert_int_equal(log_kind_of(OWN[i].message), OWN[i].kind);
            Timestamp stamp = records.entries.items[i].stamp;
            WallTime at = log_clock_time(
                (LogClock[]){log_clock(NOON, stamp, UNKNOWN, (ZoneChanges){0})}, stamp);
            if (at / SECOND != NOON / SECOND ||
                (!*layout.prefix && (at != NOON || stamp.kind != layout.date->kind)))
                fail_msg("the time was misread in: %s", line);
        }
        assert_true(records.traits->has_info && records.traits->has_broker_message);
        arena_free(arena);
    }
}

/* A client's text may even imitate the layout, short of a whole line of it after a line break. */
static const char *clients_text(Random *random, const Layout *layout, bool after_break)
{
    static const char *const BEFORE[] = {
        "", "x ", "x | ", "x] ", "x} - ", "x;", "\",\"message\":\""};
    const Logged *own = &PICK(random, OWN);
    if (!after_break && !random_below(random, 3))
        return written_in(layout, own);
    return TEXT("%s%s%s", PICK(random, BEFORE), own->message,
                random_below(random, 2) ? " | y" : "");
}

static void what_a_client_chose_is_never_taken_for_them(void **state)
{
    (void)state;
    Random random = {22};
    for (int round = 0; round < 1500; round++) {
        arena = arena_new();
        Layout layout = random_layout(&random);
        LogRecords records = {.arena = arena, .traits = &(LogTraits){.lines = 0}};
        add_lines(&records, &layout, &OWN[0]);
        for (int i = 0; i < 6; i++) {
            const char *const *around = PICK(&random, AROUND);
            bool breaks = strchr(around[0], '\n');
            /* What comes after such a message stands on its last line, and looks like a layout. */
            if (breaks && layout.order[layout.count - 1] != MESSAGE && !layout.json_keys)
                continue;
            const char *text = clients_text(&random, &layout, str_ends(around[0], "\n"));
            const char *line =
                add_lines(&records, &layout,
                          &(Logged){"WARN", TRANSPORT, "org.apache.activemq.broker.region.Queue",
                                    .message = TEXT("%s%s%s", around[0], text, around[1])});
            for (size_t j = 1; j < records.entries.count; j++)
                if (*records.entries.items[j].record.message)
                    fail_msg("a message was found in: %s", line);
        }
        arena_free(arena);
    }
}

static void a_trace_is_read_however_it_is_carried(void **state)
{
    (void)state;
#define FAILED "Failed to start Apache ActiveMQ (b, null)"
#define OUTER "java.io.IOException: x"
#define INNER "java.net.BindException: Address already in use"
    static const char *const LOGS[] = {
        "{\"timeMillis\":1767268800123,\"level\":\"ERROR\",\"message\":\"" FAILED "\",\"thrown\":{"
        "\"name\":\"java.io.IOException\",\"message\":\"x\",\"cause\":{\"name\":"
        "\"java.net.BindException\",\"message\":\"Address already in use\"}}}",
        "{\"instant\":{\"epochSecond\":1767268800,\"nanoOfSecond\":123000000},\"message\":\"" FAILED
        "\",\"stack_trace\":\"" OUTER "\\n\\tat a.B\\nCaused by: " INNER "\\n\"}",
        "{\"log\":\"ERROR | " FAILED "\\n\",\"time\":\"2026-01-01T12:00:00.123Z\"}\n"
        "{\"log\":\"" OUTER "\\n\",\"time\":\"2026-01-01T12:00:00.124Z\"}\n"
        "{\"log\":\"Caused by: " INNER "\\n\",\"time\":\"2026-01-01T12:00:00.125Z\"}",
        "2026-01-01T12:00:00.123Z h mq: " FAILED "#012" OUTER "#012#011at a.B#012Caused by: " INNER,
        "1767268800.123 h mq[1]: " FAILED "\n1767268800.124 h mq[1]: " OUTER
        "\n1767268800.125 h mq[1]: Caused by: " INNER,
        "time=2026-01-01T12:00:00.123Z level=error msg=\"" FAILED "\" thread=main\n" OUTER
        "\nand a second line\nCaused by: " INNER,
    };
    arena = test_arena();
    for (size_t i = 0; i < COUNT_OF(LOGS); i++) {
        LogRecords records = {.arena = arena, .traits = &(LogTraits){.lines = 0}};
        Strings lines = str_split(arena, LOGS[i], "\n");
        FOR_EACH (const char *, line, lines)
            log_records_add(&records, "0", *line);
        assert_int_equal(records.entries.count, 1);
        FOR_EACH (const LogEntry, entry, records.entries) {
            assert_string_equal(entry->record.message, FAILED);
            assert_string_equal(str_join(arena, entry->record.causes, "/"), OUTER "/" INNER);
            assert_true(entry->stamp.kind == STAMP_UTC && entry->stamp.written == NOON);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_brokers_messages_are_found_in_any_layout),
        cmocka_unit_test(what_a_client_chose_is_never_taken_for_them),
        cmocka_unit_test(a_trace_is_read_however_it_is_carried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
