/* The real script, run here on real files, and the reader of its output. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "probes/base/child.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log/log.h"
#include "probes/host/log/log_state.h"
#include "probes/host/log/log_system.h"

#define NOON 1767268800000 /* 2026-01-01 12:00 UTC */
#define STARTED "Apache ActiveMQ 5.17.2 (b, ID:h-1-2-0:1) started"
#define STOCK(time, level, message) "2026-01-01 " time " | " level " | " message " | a.B | main\n"
#define TEXT(...) arena_printf(test_arena(), __VA_ARGS__)

static char directory[] = "/tmp/amqtop-log-XXXXXX";
static const char *path;
static char *last_output;

static char *run_script(const char *script, Strings arguments)
{
    Strings command = {0};
    Strings shell = ARGUMENTS("env", "LC_ALL=C", "TZ=UTC", "sh", "-c", script, "sh");
    FOR_EACH (const char *, word, shell)
        *ARRAY_PUSH(test_arena(), command) = *word;
    FOR_EACH (const char *, word, arguments)
        *ARRAY_PUSH(test_arena(), command) = *word ? *word : "";
    ChildResult result;
    Error error;
    assert_true(child_run(command, 32 << 20, &result, deadline_in(MINUTE, NULL), &error));
    char *output = arena_strdup(test_arena(), buf_text(&result.output));
    child_result_free(&result);
    return output;
}

static void in_directory(const char *command)
{
    run_script(TEXT("cd \"$1\" && %s", command), ARGUMENTS(directory));
}

static void append(const char *text, WallTime modified)
{
    FILE *file = fopen(path, "a");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    struct timespec time = {modified / SECOND, modified % SECOND * 1000000};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0), 0);
}

/* Takes over `previous`, which may be NULL. */
static LogTail *parse_after(LogTail *previous, const char *output)
{
    LogTail *log = SHARED_NEW(LogTail);
    *log = previous ? *previous : (LogTail){.path = path, .at = UNKNOWN, .waited_at = UNKNOWN};
    log->ports = (Ports){0};
    log->phase = log->state ? log->state->phase : LOG_SILENT;
    shared_keep(log, previous);
    shared_release(previous);
    log_parse(log, &(ProcessTable){.log = path, .user = "ops"},
              arena_strdup(shared_arena(log), output));
    return log;
}

static LogTail *read_after(LogTail *previous)
{
    const LogTail *from = previous ? previous : &(LogTail){.path = path};
    Installation installation = {.paths.config = TEXT("%s/activemq.xml", directory)};
    ProcessTable table = {.installation = &installation};
    last_output = run_script(LOG_SCRIPT.text, log_arguments(test_arena(), from, &table, "60"));
    return parse_after(previous, last_output);
}

static LogTail *read_text(const char *text, WallTime modified)
{
    in_directory("rm -f ./*");
    append(text, modified);
    return read_after(NULL);
}

static const char *kinds_of(Events events)
{
    Strings names = {0};
    FOR_EACH (const Event, event, events)
        *ARRAY_PUSH(test_arena(), names) = event_kind_name(event->kind);
    return str_join(test_arena(), names, " ");
}

static void expect_kinds(const char *text, const char *kinds)
{
    LogTail *log = read_text(text, NOON);
    assert_string_equal(kinds_of(log->events->events), kinds);
    shared_release(log);
}

static void every_layout_and_zone_gives_the_same_event(void **state)
{
    (void)state;
    static const char *const LINES[] = {
        STOCK("12:00:00,000", "INFO ", STARTED),
        STOCK("17:45:00,000", "INFO ", STARTED),
        "2026-01-01 04:00:00,000 | INFO  | " STARTED " | a.B | main\r\n",
        "2026-01-01T13:00:00,000 | INFO  | AMQ-1 thread|2   | BrokerService    | "
        "162 - org.apache.activemq.activemq-osgi - 5.11.0 | " STARTED "\n",
        "07:00:00,000 | INFO  | Start Level Even | BrokerService  |  -  -  | " STARTED "\n",
        "INFO   | jvm 1    | 2026/01/01 21:00:00 |  INFO | " STARTED "\n",
        "2026-01-01 12:00:00,000 [main           ] INFO  BrokerService      - " STARTED "\n",
        "2026-01-01 12:00:00.000 INFO [org.apache.activemq.Broker] (main) " STARTED "\n",
        "[INFO ] 2026-01-01 12:00:00.000 [main] BrokerService - " STARTED "\n",
        "2026-01-01 12:00:00,000 " STARTED "\n",
    };
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        LogTail *log = read_text(LINES[i], NOON);
        assert_string_equal(kinds_of(log->events->events), "started");
        assert_string_equal(log->message, STARTED);
        assert_int_equal(log->events->events.items[0].at, NOON);
        assert_int_equal(log->events->times_unreliable, i == 4);
        shared_release(log);
    }
}

static void a_log_with_no_dates_is_counted_back_over_midnight(void **state)
{
    (void)state;
    LogTail *log =
        read_text("23:00:00,000 | INFO  | " STARTED "\n14:00:00,000 | WARN  | x y\n", NOON);
    assert_int_equal(log->at, NOON - 15 * HOUR);
    shared_release(log);
}

static void a_change_to_summer_time_is_followed(void **state)
{
    (void)state;
    LogTail *log = parse_after(NULL, "zone 0 +0100\nzone 1767225600 +0200\nmodified 1767268800\n"
                                     "version 1\nline 0 2025-12-31 13:00:00 " STARTED
                                     "\nline 99 2026-01-01 14:00:00 Nothing of note");
    assert_int_equal(log->at, NOON - DAY);
    shared_release(log);
}

static void a_quoted_message_is_no_event(void **state)
{
    (void)state;
    expect_kinds(STOCK("11:00:00,000", "WARN ", "Sent {text = " STARTED "}")
                     STOCK("11:00:01,000", "WARN ",
                           "Sent {text = x | INFO  | " STARTED
                           " | y}") "2026-01-01 12:00:00,000 | WARN  | Sent {text = one\n" STARTED
                                    "\n INFO | " STARTED
                                    "\nERROR: a.B: Failed to execute start task\nSlow KahaDB "
                                    "access: cleanup took 9}\n",
                 "");
}

static void a_failure_is_named_by_its_innermost_known_cause(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"java.io.EOFException", "start-failed journal-damaged"},
        {"java.lang.OutOfMemoryError: Java heap space", "start-failed java-out-of-memory"},
        {"java.io.FileNotFoundException: db-1.log (Permission denied)",
         "start-failed permission-denied"},
        {"java.io.IOException: No space left on device", "start-failed disk-full"},
        {"java.io.IOException: Could not locate data file /a", "start-failed journal-missing"},
        {"java.io.IOException: attempt to obtain lock aborted due to shutdown", ""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        expect_kinds(
            TEXT(
                STOCK("12:00:00,000", "ERROR",
                      "Failed to start Apache ActiveMQ (b, null)") "java.io.IOException: Failed to "
                                                                   "recover data at position:1:28\n"
                                                                   "\tat a.B.c(B.java:1)\nCaused "
                                                                   "by: %s\n\t... 9 more\n",
                CASES[i][0]),
            CASES[i][1]);
}

static void a_refused_clients_id_is_only_text(void **state)
{
    (void)state;
    expect_kinds(STOCK("12:00:00,000", "WARN ",
                       "Failed to add Connection id=ID:c-1, clientId=x | Corrupt journal records "
                       "found in No space left on device, clientIP=tcp://h:1 due to its password"),
                 "login-refused");
}

static void each_colliding_destination_is_kept(void **state)
{
    (void)state;
    Buf text = {0};
    for (const char *name = "abab"; *name; name++)
        buf_printf(&text, STOCK("12:00:00,000", "WARN ", "Failed to register MBean x:name=%c"),
                   *name);
    expect_kinds(text.data, "mbean-collision mbean-collision");
    buf_free(&text);
}

static void figures_are_read(void **state)
{
    (void)state;
    LogTail *log = read_text(
        STOCK("11:00:00,000", "INFO ", "@7:1234, 100000 entries recovered ..")
            STOCK("11:00:01,000", "INFO ",
                  "Recovery replayed 350000 operations from the journal in 12.25 seconds.")
                STOCK("12:00:00,000", "INFO ",
                      "Slow KahaDB access: Journal append took: 600 ms, Index update took 300 ms"),
        NOON);
    const Event *events = log->events->events.items;
    assert_true(events[0].file == 7 && events[0].offset == 1234 && events[0].count == 100000);
    assert_true(events[1].count == 350000 && events[1].took == 12250);
    assert_int_equal(events[2].took, 900);
    shared_release(log);
}

static const char *line_at(WallTime at, const char *message)
{
    char date[32];
    assert_true(strftime(date, sizeof date, "%F %T", gmtime(&(time_t){at / SECOND})));
    return TEXT("%s,%03d | INFO  | %s\n", date, (int)(at % SECOND), message);
}

static void a_storm_pushes_out_only_itself(void **state)
{
    (void)state;
    Buf text = {0};
    buf_add_text(&text, line_at(NOON - DAY, STARTED));
    for (int i = 20000; i >= 0; i--)
        buf_add_text(&text,
                     line_at(NOON - (Millis)i * SECOND, "Slow KahaDB access: cleanup took 700"));
    LogTail *log = read_text(text.data, NOON);
    assert_int_equal(log->events->events.items[0].kind, EVENT_STARTED);
    assert_int_equal(log->events->events.count, 1 + LOG_ERROR_LIMIT);
    assert_true(strlen(last_output) < text.length / 20);
    shared_release(log);
    buf_free(&text);
}

static const char *const MESSAGES[] = {
    "Using Persistence Adapter: KahaDBPersistenceAdapter[/s]",
    "Database /s/lock is locked... waiting 10 seconds for the database to be unlocked.",
    "KahaDB is version 7",
    STARTED,
    "Nothing of note",
    "Slow KahaDB access: cleanup took 800",
    "Slow KahaDB access: Journal read took: 900 ms",
    "Transport failed\njava.io.IOException: x\n\tat a.B\nCaused by: java.lang.OutOfMemoryError",
    ("Failed to start Apache ActiveMQ (b, null)\njava.io.IOException: Detected corrupt journal "
     "files\n\tat a.B\nCaused by: java.io.IOException: Input/output error\n\t... 3 more"),
};

static const char *const ROTATIONS[] = {
    "mv activemq.log activemq.log.$N && : >activemq.log",
    "cp -p activemq.log activemq.log-$N && : >activemq.log",
    "mv activemq.log activemq-$N.log && gzip activemq-$N.log && : >activemq.log",
};

static void any_cutting_and_rotation_gives_the_same_events(void **state)
{
    (void)state;
    Random random = {11};
    for (int round = 0; round < 4; round++) {
        Buf whole = {0};
        WallTime at = NOON;
        LogTail *log = read_text("", at);
        for (int i = 0; i < 18; i++) {
            at += SECOND + (Millis)random_below(&random, 20000);
            const char *line = line_at(at, MESSAGES[random_below(&random, COUNT_OF(MESSAGES))]);
            size_t cut = random_below(&random, strlen(line));
            buf_add_text(&whole, line);
            append(arena_strndup(test_arena(), line, cut), at);
            log = random_below(&random, 2) ? read_after(log) : log;
            append(line + cut, at);
            if (!random_below(&random, 3))
                in_directory(TEXT("N=%d; %s", i, ROTATIONS[random_below(&random, 3)]));
            log = random_below(&random, 4) ? log : read_after(log);
        }
        log = read_after(log);
        LogTail *from_scratch = read_after(NULL), *plain = read_text(whole.data, at);
        for (LogTail *other = log; other; other = other == log ? from_scratch : NULL) {
            assert_string_equal(kinds_of(other->events->events), kinds_of(plain->events->events));
            assert_true(events_equal(other->events->events, plain->events->events));
            assert_true(other->events->covered_since == plain->events->covered_since);
            assert_true(other->phase == plain->phase && other->at == plain->at);
        }
        shared_release(log);
        shared_release(from_scratch);
        shared_release(plain);
        buf_free(&whole);
    }
}

static void lost_lines_shorten_the_coverage(void **state)
{
    (void)state;
    LogTail *log = read_text(line_at(NOON, STARTED), NOON);
    in_directory("rm activemq.log");
    append(line_at(NOON + HOUR, "KahaDB is version 7"), NOON + HOUR);
    log = read_after(log);
    assert_string_equal(kinds_of(log->events->events), "started opening");
    assert_int_equal(log->events->covered_since, NOON + HOUR);
    shared_release(log);
}

static void a_log_that_proves_nothing_says_why(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        LogCoverage coverage;
        const char *kinds;
    } CASES[] = {
        {"", LOG_EMPTY, ""},
        {STARTED "\n", LOG_NOT_UNDERSTOOD, ""},
        {"2026-01-01 12:00:00 INFO the broker says that " STARTED "\n", LOG_NOT_UNDERSTOOD, ""},
        {"{\n  \"timeMillis\" : 1767268800000,\n  \"level\" : \"INFO\",\n  \"message\" : \"" STARTED
         "\"\n}\n",
         LOG_NOT_UNDERSTOOD, ""},
        {STOCK("12:00:00,000", "WARN ", "Corrupt journal records found in db-1.log"),
         LOG_WARNINGS_ONLY, "journal-damaged"},
        {STOCK("12:00:00,000", "INFO ", "Connector stomp started"), LOG_COMPLETE, ""},
        {STOCK("12:00:00,000", "INFO ",
               "Async error occurred: a.BException: Usage Manager Memory Limit"),
         LOG_COMPLETE, ""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        LogTail *log = read_text(CASES[i].text, NOON);
        assert_int_equal(log->coverage, CASES[i].coverage);
        assert_string_equal(kinds_of(log->events->events), CASES[i].kinds);
        assert_int_equal(known(log->events->covered_since), log->coverage == LOG_COMPLETE);
        assert_int_equal(log->problem && log->fix, log->coverage != LOG_COMPLETE);
        shared_release(log);
    }
    in_directory("rm activemq.log");
    LogTail *log = read_after(NULL);
    assert_contains(log->reading.error.text, "activemq.log does not exist; set `log`");
    shared_release(log);
}

static void a_broker_that_was_restarted_at_warn_proves_nothing(void **state)
{
    (void)state;
    ProcessIdentity id = {.started_at = NOON + SECOND};
    ProcessTable table = {
        .log = path, .own = &(Process){.id = &id}, .clock = NOON + (Millis)100 * DAY};
    const char *lines =
        TEXT("version 1\nmodified 1767268800\nline 0 %sline 99 %s", line_at(NOON - HOUR, STARTED),
             line_at(NOON, "Apache ActiveMQ 5.17.2 (b, ID:h-1-2-0:1) is shutdown"));
    for (int restarted = 1; restarted >= 0; restarted--, id.started_at = NOON - 2 * HOUR) {
        LogTail *log = SHARED_NEW(LogTail);
        *log = (LogTail){.path = path, .at = UNKNOWN};
        log_parse(log, &table, TEXT("%s", lines));
        assert_int_equal(log->coverage, restarted ? LOG_WARNINGS_ONLY : LOG_COMPLETE);
        shared_release(log);
    }
}

/* Once the start has rotated away, only the settings tell a log at WARN from a quiet one. */
static void a_rotated_log_at_warn_proves_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *file, *settings;
        LogCoverage coverage;
    } CASES[] = {
        {"log4j.properties", "log4j.rootLogger = WARN, file", LOG_WARNINGS_ONLY},
        {"log4j.properties", "log4j.rootLogger=INFO\nlog4j.logger.org.apache.activemq=error\r",
         LOG_WARNINGS_ONLY},
        {"log4j2.properties", "rootLogger.level=WARN", LOG_WARNINGS_ONLY},
        {"org.ops4j.pax.logging.cfg",
         "log4j2.rootLogger.level = INFO\nlog4j2.logger.mq.level = WARN\n"
         "log4j2.logger.mq.name = org.apache.activemq",
         LOG_WARNINGS_ONLY},
        {"log4j.properties", "log4j.rootLogger=WARN\nlog4j.logger.org.apache=INFO", LOG_COMPLETE},
        {"log4j2.properties",
         "rootLogger.level=INFO\n#rootLogger.level=WARN\n"
         "logger.spring.name=org.apache.activemq.spring\nlogger.spring.level=WARN",
         LOG_COMPLETE},
        {"logback.xml", "", LOG_COMPLETE},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        in_directory("rm -f ./*");
        append(STOCK("11:00:00,000", "WARN ", "Transport failed"), NOON - HOUR);
        in_directory(TEXT("mv activemq.log activemq.log.1 && echo '%s' >%s", CASES[i].settings,
                          CASES[i].file));
        append(STOCK("12:00:00,000", "WARN ", "Transport failed"), NOON);
        LogTail *log = read_after(NULL);
        assert_int_equal(log->coverage, CASES[i].coverage);
        append(STOCK("12:00:01,000", "WARN ", "Transport failed"), NOON + SECOND);
        log = read_after(log);
        assert_int_equal(log->coverage, CASES[i].coverage);
        append(STOCK("12:00:02,000", "INFO ", STARTED), NOON + 2 * SECOND);
        log = read_after(log);
        assert_int_equal(log->coverage, LOG_COMPLETE);
        shared_release(log);
    }
}

#define JOURNAL(second, rest) "line 17672688" second ".0 17672688" second ".000000 h " rest "\n"

static void a_journal_that_lost_lines_does_not_cover_them(void **state)
{
    (void)state;
    LogTail *log = parse_after(NULL, "version journal\nmodified\nversion cut-short\n" JOURNAL(
                                         "00", "java[7]:  INFO | " STARTED));
    assert_true(log->coverage == LOG_CUT_SHORT && log->phase == LOG_SILENT);
    assert_false(known(log->events->covered_since));
    log = parse_after(log, "version journal\nmodified\nfile resumed\n" JOURNAL(
                               "00", "java[7]:  INFO | " STARTED));
    assert_true(log->coverage == LOG_COMPLETE && log->phase == LOG_STARTED);
    assert_int_equal(log->events->covered_since, NOON);
    log = parse_after(
        log, "version journal\nmodified\nfile resumed\n" JOURNAL("00", "java[7]:  INFO | " STARTED)
                 JOURNAL("30", "systemd-journald[2]: Suppressed 12 messages from mq.service"));
    assert_string_equal(kinds_of(log->events->events), "started log-gap");
    assert_true(log->phase == LOG_SILENT && log->events->covered_since == NOON + 30 * SECOND);
    shared_release(log);
}

static void the_handlers_and_the_lockers_are_followed(void **state)
{
    (void)state;
    static const struct {
        const char *message;
        LogPhase phase;
        const char *lock_error;
    } STEPS[] = {
        {"Using Persistence Adapter: K", LOG_BOOTING, NULL},
        {"Database /s/lock is locked... waiting 1 seconds for the database to be unlocked. Reason: "
         "java.io.IOException: Failed to create directory '/s'",
         LOG_WAITING, "java.io.IOException: Failed to create directory '/s'"},
        {"Database /s/lock is locked... waiting 1 seconds for the database to be unlocked. Reason: "
         "java.io.IOException: File '/s/lock' could not be locked.",
         LOG_WAITING, NULL},
        {"b lease acquire failure: java.sql.SQLException: down", LOG_DATABASE_FAILING,
         "java.sql.SQLException: down"},
        {"Attempting to acquire the exclusive lock to become the Master broker", LOG_WAITING, NULL},
        {"Failed to acquire lock.  Sleeping for 10 milli(s) before trying again...", LOG_WAITING,
         NULL},
        {"b, becoming master with lease expiry Thu on dataSource: x", LOG_OPENING, NULL},
        {STARTED, LOG_STARTED, NULL},
        {"b, failed to update lease: java.sql.SQLException: down", LOG_STARTED, NULL},
        {"Initiating stop/restart of transports on BrokerService[b] due to IO exception, x",
         LOG_AWAITING_STORE, NULL},
        {"Successfully restarted transports on BrokerService[b]", LOG_STARTED, NULL},
        {"Lock keepAlive failed, no longer lock owner with: x", LOG_STOPPING, NULL},
        {"waiting for broker persistence adapter checkpoint to succeed before restarting",
         LOG_STOPPING, NULL},
    };
    LogTail *log = read_text("", NOON);
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        append(line_at(NOON + (Millis)i, STEPS[i].message), NOON);
        log = read_after(log);
        assert_int_equal(log->phase, STEPS[i].phase);
        assert_true(str_equal(log->lock_error, STEPS[i].lock_error));
    }
    assert_true(log->lock_retried_at == NOON + 5 && log->store_failed_at == NOON + 9);
    shared_release(log);
}

static void an_exception_that_quotes_a_client_is_no_error(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"javax.jms.InvalidSelectorException: No space left on device", ""},
        {"java.lang.SecurityException: User name [java.lang.OutOfMemoryError] is invalid", ""},
        {"java.io.IOException: Unknown header Could not locate data file", ""},
        {"javax.jms.JMSException: " STARTED, ""},
        {"java.io.IOException: No space left on device", "disk-full"},
        {"java.io.FileNotFoundException: /s/db-2.log (No space left on device)", "disk-full"},
        {"java.lang.RuntimeException: java.io.IOException: Could not locate data file /s",
         "journal-missing"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        expect_kinds(
            TEXT(STOCK("12:00:00,000", "WARN ", "Async error occurred") "%s\n", CASES[i][0]),
            CASES[i][1]);
}

static const char SYSTEM_OUTPUT[] =
    "kernel 1767268800.5 Memory cgroup out of memory: Killed process 812 (java) total-vm:4kB\n"
    "kernel 1767268700.5 nfs: server filer not responding, still trying\nkernel-read\n"
    "output 1767268900 /out\nsaid Error occurred during initialization of VM\n"
    "said java.lang.OutOfMemoryError: unable to create native thread\n";

static void the_kernels_lines_are_kept_once(void **state)
{
    (void)state;
    SystemLog *first = SHARED_NEW(SystemLog), *second = SHARED_NEW(SystemLog);
    system_log_parse(first, TEXT("%s", SYSTEM_OUTPUT), NULL, "ops");
    system_log_parse(second, TEXT("%.90s", SYSTEM_OUTPUT), first, "ops");
    assert_string_equal(kinds_of(second->events),
                        "nfs-trouble cgroup-oom-kill start-failed java-out-of-memory");
    assert_int_equal(second->events.items[1].count, 812);
    assert_null(first->kernel_problem);
    assert_contains(second->kernel_problem, "usermod -aG systemd-journal ops");
    shared_release(first);
    shared_release(second);
}

static void damaged_output_gives_events_in_order(void **state)
{
    (void)state;
    Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++)
        buf_add_text(&text, line_at(NOON + (Millis)i, MESSAGES[i]));
    shared_release(read_text(text.data, NOON));
    const char *output = TEXT("%smodified 1767260000\nfile resumed\nfile gap\n", last_output);
    Random random = {12};
    for (int round = 0; round < 300; round++) {
        LogTail *log = parse_after(NULL, random_damage(&random, test_arena(), output));
        log = parse_after(log, random_damage(&random, test_arena(), output));
        for (size_t i = 1; log->events && i < log->events->events.count; i++)
            assert_true(log->events->events.items[i - 1].at <= log->events->events.items[i].at);
        SystemLog *system = SHARED_NEW(SystemLog);
        system_log_parse(system, random_damage(&random, test_arena(), SYSTEM_OUTPUT), NULL, "ops");
        shared_release(system);
        shared_release(log);
    }
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_and_zone_gives_the_same_event),
        cmocka_unit_test(a_log_with_no_dates_is_counted_back_over_midnight),
        cmocka_unit_test(a_change_to_summer_time_is_followed),
        cmocka_unit_test(a_quoted_message_is_no_event),
        cmocka_unit_test(a_failure_is_named_by_its_innermost_known_cause),
        cmocka_unit_test(a_refused_clients_id_is_only_text),
        cmocka_unit_test(each_colliding_destination_is_kept),
        cmocka_unit_test(figures_are_read),
        cmocka_unit_test(a_storm_pushes_out_only_itself),
        cmocka_unit_test(any_cutting_and_rotation_gives_the_same_events),
        cmocka_unit_test(lost_lines_shorten_the_coverage),
        cmocka_unit_test(a_log_that_proves_nothing_says_why),
        cmocka_unit_test(a_broker_that_was_restarted_at_warn_proves_nothing),
        cmocka_unit_test(a_rotated_log_at_warn_proves_nothing),
        cmocka_unit_test(a_journal_that_lost_lines_does_not_cover_them),
        cmocka_unit_test(the_handlers_and_the_lockers_are_followed),
        cmocka_unit_test(an_exception_that_quotes_a_client_is_no_error),
        cmocka_unit_test(the_kernels_lines_are_kept_once),
        cmocka_unit_test(damaged_output_gives_events_in_order),
    };
    if (!mkdtemp(directory))
        return 1;
    path = TEXT("%s/activemq.log", directory);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    in_directory("rm -f ./*");
    return rmdir(directory) || failures;
}
