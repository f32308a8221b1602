#include "probes/host/log/log_lines.h"

#include <pthread.h>
#include <regex.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

#define NO_EVENT EVENT_KINDS
#define NAME "[^][ \t|;,:\"]+"
#define BROKER "Apache ActiveMQ [^ ]+ [(][^)]*[)] "
#define USAGE "(Usage[(][^ ]* [^{]*)?"

/* The host sends the lines that contain a row's `words`. Those have no slashes or quotes, which
 * JSON may escape. The message must then begin with `pattern`, an ERE, or with the words if there
 * is no pattern. The first matching row wins. */
typedef struct {
    const char *words, *pattern;
    EventKind kind;
    LogPhase phase;
} KnownMessage;

/* These are printed by the launcher, the JVM or the system's logger, and so have no level. */
static const KnownMessage PRINTED[] = {
    {"Loading message broker from: ", NULL, EVENT_BOOT, LOG_BOOTING},
    {"ERROR: java.", "ERROR: [^ ]+ Failed to execute start task", EVENT_START_FAILED, LOG_SILENT},
    {"ERROR: java.", "ERROR: java.lang.Exception: ", EVENT_START_FAILED, LOG_SILENT},
    {"ERROR: java.", "ERROR: java.lang.Exception$", EVENT_START_TIMED_OUT, LOG_SILENT},
    {"Error occurred during initialization of VM", NULL, EVENT_START_FAILED, LOG_SILENT},
    {"java.lang.OutOfMemoryError",
     "(Exception in thread \".*\" |Terminating due to )java.lang.OutOfMemoryError",
     EVENT_JAVA_OUT_OF_MEMORY, LOG_SILENT},
    {": Suppressed ", "systemd-journald?([[][0-9]+[]])?: Suppressed [0-9]+ messages", EVENT_LOG_GAP,
     LOG_SILENT},
    {" lost due to rate-limiting", "rsyslogd[^ ]* (.* )?[0-9]+ messages", EVENT_LOG_GAP,
     LOG_SILENT},
};

static const KnownMessage LOGGED[] = {
    {"Refreshing org.apache.activemq.xbean", NULL, EVENT_BOOT, LOG_BOOTING},
    {"Using Persistence Adapter: ", NULL, EVENT_BOOT, LOG_BOOTING},
    {" is locked by another server", "Database ", EVENT_WAITING, LOG_WAITING},
    {"lock is locked... waiting", "Database ", EVENT_WAITING, LOG_WAITING},
    {" attempting to acquire exclusive lease", NAME " attempting to", EVENT_WAITING, LOG_WAITING},
    {"Attempting to acquire the exclusive lock", NULL, EVENT_WAITING, LOG_WAITING},
    {"Failed to acquire lock", "Failed to acquire lock(: |[.] +Sleeping for )", EVENT_WAITING,
     LOG_WAITING},
    {"Lock failure: ", NULL, EVENT_WAITING, LOG_WAITING},
    {" lease acquire failure", NAME " lease acquire", EVENT_WAITING, LOG_DATABASE_FAILING},
    {" becoming master with lease expiry", NAME ",? becoming master", EVENT_OPENING, LOG_OPENING},
    {"Becoming the master on dataSource", NULL, EVENT_OPENING, LOG_OPENING},
    {"Starting KahaDBStore", NULL, EVENT_OPENING, LOG_OPENING},
    {"KahaDB is version ", NULL, EVENT_OPENING, LOG_OPENING},
    {"Recovering from the journal", NULL, EVENT_REPLAY_BEGAN, LOG_OPENING},
    {" entries recovered", "@[^ ]+ [0-9]+ entries", EVENT_REPLAY_PROGRESS, LOG_SILENT},
    {"Recovery replayed ", "Recovery replayed [0-9]+ operations", EVENT_REPLAY_ENDED, LOG_SILENT},
    {" due to prior unclean shutdown", "Page File: ", EVENT_UNCLEAN_INDEX, LOG_SILENT},
    {"Failed to start Apache ActiveMQ", NULL, EVENT_START_FAILED, LOG_FAILED},
    {"Failed to load: ", "Failed to load: .* reason: ", EVENT_START_FAILED, LOG_SILENT},
    {") is starting", BROKER "is starting", NO_EVENT, LOG_STARTING},
    {"Listening for connections at", NULL, NO_EVENT, LOG_STARTING},
    {") started", BROKER "started", EVENT_STARTED, LOG_STARTED},
    {", no longer able to keep the exclusive lock", NAME ", no longer able", EVENT_LOCK_LOST,
     LOG_STOPPING},
    {"Lock keepAlive failed, no longer lock owner", NULL, EVENT_LOCK_LOST, LOG_STOPPING},
    {") is shutting down", BROKER "is shutting down", EVENT_STOPPING, LOG_STOPPING},
    {") is shutdown", BROKER "is shutdown", EVENT_STOPPED, LOG_STOPPED},

    /* From DefaultIOExceptionHandler, whose lines the lease locker's handler inherits. */
    {" due to exception, ", "Stopping [^ ]+ due to", EVENT_STORE_IO_ERROR, LOG_SILENT},
    {" due to failure restarting transports", "Stopping [^ ]+ due to", EVENT_STORE_IO_ERROR,
     LOG_SILENT},
    {"Ignoring IO exception", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"Ignoring no space left exception", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"No IOExceptionHandler registered", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"restart of transports on ", "Initiating stop/restart", EVENT_STORE_IO_ERROR,
     LOG_AWAITING_STORE},
    {"Successfully stopped transports on ", NULL, EVENT_TRANSPORTS_STOPPED, LOG_AWAITING_STORE},
    {"waiting for broker persistence adapter checkpoint", NULL, NO_EVENT, LOG_AWAITING_STORE},
    {"Successfully restarted transports on ", NULL, EVENT_TRANSPORTS_RESTARTED, LOG_STARTED},
    {"Ignoring SQLException, ", NULL, EVENT_DATABASE_ERROR, LOG_SILENT},
    {", failed to update lease: ", NAME ", failed to update", EVENT_DATABASE_ERROR, LOG_SILENT},
    {"Failed to update database lock: ", NULL, EVENT_DATABASE_ERROR, LOG_SILENT},

    {"Index corrupted. Recovering the index", NULL, EVENT_INDEX_DAMAGED, LOG_SILENT},
    {"journal records found", "Corrupt (Transaction )?journal records", EVENT_JOURNAL_DAMAGED,
     LOG_SILENT},
    {"Detected corrupt journal files", NULL, EVENT_JOURNAL_DAMAGED, LOG_SILENT},
    {"Some journal files are missing", NULL, EVENT_JOURNAL_MISSING, LOG_SILENT},
    {"Detected missing journal files", NULL, EVENT_JOURNAL_MISSING, LOG_SILENT},
    {"Failed to load message at", NULL, EVENT_STORE_DAMAGED, LOG_SILENT},
    {"Detected missing", "Detected missing/corrupt journal files", EVENT_STORE_DAMAGED, LOG_SILENT},
    {"Checkpoint failed", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"KahaDB failed to store to Journal", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"Journal failed while writing", NULL, EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"tore is Full", USAGE "(Persistent store|Temp Store|Job Scheduler Store) is Full",
     EVENT_STORE_FULL, LOG_SILENT},
    {"Usage Manager ",
     "(Usage[(][^ ]* [^{]*|TopicSubscription: [^{]*|(topic://[^ ]*|" NAME "), )?Usage Manager "
     "[Mm]emory (Usage )?[Ll]imit",
     EVENT_STORE_FULL, LOG_SILENT},
    {"Slow KahaDB access: ", NULL, EVENT_STORE_SLOW, LOG_SILENT},
    {"Failed to register MBean ", NULL, EVENT_MBEAN_COLLISION, LOG_SILENT},
    {"Failed to add Connection ", NULL, EVENT_LOGIN_REFUSED, LOG_SILENT},
    {" - cursor got duplicate", "(org.apache.activemq[^ ]*@|[A-Za-z]+Prefetch[(@])",
     EVENT_STORE_DUPLICATES, LOG_SILENT},
    {", duplicate message ", "queue://[^{]*, subscriptions=[^{]*, duplicate message .*from cursor",
     EVENT_STORE_DUPLICATES, LOG_SILENT},
};

/* The words to find in an exception. Below a line that reports a failure, they count wherever they
 * are. Below any other line, only the `alone` ones count, and only after BEFORE_CAUSE. */
static const struct {
    const char *words;
    EventKind kind;
    bool alone; /* it is an error of the broker's below any line */
} CAUSES[] = {
    {"java.lang.OutOfMemoryError", EVENT_JAVA_OUT_OF_MEMORY, true},
    {"No space left on device", EVENT_DISK_FULL, true},
    {"Disk quota exceeded", EVENT_DISK_FULL, true},
    {"' could not be locked", EVENT_ALREADY_LOCKED, false},
    {"Address already in use", EVENT_PORT_IN_USE, false},
    {"Permission denied", EVENT_PERMISSION_DENIED, false},
    {"AccessDeniedException", EVENT_PERMISSION_DENIED, false},
    {"Failed to create directory", EVENT_PERMISSION_DENIED, false},
    {"Input/output error", EVENT_STORE_IO_ERROR, false},
    {"Stale file handle", EVENT_STORE_IO_ERROR, false},
    {"Stale NFS file handle", EVENT_STORE_IO_ERROR, false},
    {"Read-only file system", EVENT_STORE_IO_ERROR, false},
    {"SAXParseException", EVENT_BAD_XML, false},
    {"BeanDefinitionStoreException", EVENT_BAD_XML, false},
    {"in XML document from", EVENT_BAD_XML, false},
    {"NotWritablePropertyException", EVENT_BAD_XML, false},
    {"Chunk stream does not exist", EVENT_INDEX_DAMAGED, true},
    {"Page id is not valid", EVENT_INDEX_DAMAGED, true},
    {"BTree corrupted", EVENT_INDEX_DAMAGED, true},
    {"Could not load page file meta data", EVENT_INDEX_DAMAGED, true},
    {"Detected missing journal files", EVENT_JOURNAL_MISSING, true},
    {"Could not locate data file", EVENT_JOURNAL_MISSING, true},
    {"Failed to recover data at position", EVENT_JOURNAL_DAMAGED, true},
    {"Detected corrupt journal files", EVENT_JOURNAL_DAMAGED, true},
    {"references corrupt locations", EVENT_JOURNAL_DAMAGED, false},
    {"Could not load journal record", EVENT_STORE_DAMAGED, true},
    {"Invalid location size", EVENT_STORE_DAMAGED, true},
    {"Detected missing", EVENT_STORE_DAMAGED, true},
};

/* What may come before a cause that counts alone: the names of Java's own exceptions, and a path. A
 * JMS exception, or any sentence, may be quoting a client. */
static const char BEFORE_CAUSE[] = "^(java[.][a-z.]+[A-Za-z]+: )*(/[^ ]*(: | [(]))?$";

enum { KNOWN_MESSAGES = COUNT_OF(PRINTED) + COUNT_OF(LOGGED) };

static regex_t message_regex[KNOWN_MESSAGES], before_cause_regex;

static const KnownMessage *message_at(size_t row)
{
    return row < COUNT_OF(PRINTED) ? &PRINTED[row] : &LOGGED[row - COUNT_OF(PRINTED)];
}

static void compile_one(regex_t *regex, const char *pattern)
{
    if (regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB))
        fatal("cannot compile the pattern %s", pattern);
}

static void compile(void)
{
    Arena *scratch = arena_new();
    for (size_t row = 0; row < KNOWN_MESSAGES; row++)
        if (message_at(row)->pattern)
            compile_one(&message_regex[row],
                        arena_printf(scratch, "^%s", message_at(row)->pattern));
    compile_one(&before_cause_regex, BEFORE_CAUSE);
    arena_free(scratch);
}

static bool matches(const regex_t *regex, const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    return regexec(regex, text, 0, NULL, 0) == 0;
}

static bool fits(size_t row, const char *message)
{
    const KnownMessage *m = message_at(row);
    return m->pattern ? strstr(message, m->words) && matches(&message_regex[row], message)
                      : str_starts(message, m->words);
}

/* KNOWN_MESSAGES if no row matches. */
static size_t row_of(const char *message)
{
    /* This is the one message of the broker's that begins with a name that a client chose. */
    size_t row = strstr(message, " Inactive for longer than ") ? KNOWN_MESSAGES : 0;
    while (row < KNOWN_MESSAGES && !fits(row, message))
        row++;
    return row;
}

static const KnownMessage *find_message(const char *message)
{
    static const KnownMessage NONE = {NULL, NULL, NO_EVENT, LOG_SILENT};
    size_t row = row_of(message);
    return row < KNOWN_MESSAGES ? message_at(row) : &NONE;
}

LogMessageSource log_source_of(const char *message)
{
    size_t row = row_of(message);
    return row < COUNT_OF(PRINTED) ? SOURCE_CONSOLE
           : row < KNOWN_MESSAGES  ? SOURCE_LOGGER
                                   : SOURCE_UNKNOWN;
}

bool log_has_words(const char *line)
{
    for (size_t row = 0; row < KNOWN_MESSAGES; row++)
        if (strstr(line, message_at(row)->words))
            return true;
    return false;
}

LogPhase log_phase_of(const char *message)
{
    return find_message(message)->phase;
}

EventKind log_kind_of(const char *message)
{
    return find_message(message)->kind;
}

const char *log_words(Arena *arena)
{
    Buf all = {0};
    for (size_t row = 0; row < KNOWN_MESSAGES; row++) {
        const KnownMessage *m = message_at(row);
        bool repeats = m->kind == EVENT_WAITING ||
                       (m->kind == NO_EVENT ? m->phase != LOG_STARTING
                                            : !m->phase && !event_is_lifecycle(m->kind));
        buf_printf(&all, "%c%s\n", repeats ? '*' : '1', m->words);
    }
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        if (CAUSES[i].alone)
            buf_printf(&all, "*%s\n", CAUSES[i].words);
    all.data[--all.length] = '\0';
    return buf_finish(&all, arena);
}

/* The digits that follow `words` in `text`; or UNKNOWN. */
static Number number_after(const char *text, const char *words)
{
    const char *digits = text ? strstr(text, words) : NULL;
    if (!digits)
        return UNKNOWN;
    digits += strlen(words);
    char copy[16] = "";
    size_t length = strspn(digits, "0123456789");
    return number_parse(length < sizeof copy ? memcpy(copy, digits, length) : NULL, 10);
}

/* "in 1.5 seconds" */
static Millis replay_time(const char *text)
{
    const char *seconds = strstr(text, " in "), *point = seconds ? strchr(seconds, '.') : NULL;
    Millis took = number_multiply(number_after(seconds, " in "), SECOND);
    for (Millis unit = 100; point && unit && *++point >= '0' && *point <= '9'; unit /= 10)
        took = number_add(took, (*point - '0') * unit);
    return took;
}

/* "cleanup took 900", or "Journal append took: 600 ms, Index update took 300 ms" */
static Millis access_time(const char *text)
{
    Millis journal = number_after(text, "took: "), other = number_after(text, "took ");
    return !known(journal) ? other : known(other) ? journal + other : journal;
}

static void read_numbers(Event *event)
{
    const char *text = event->text, *position = strchr(text, '@');
    if (event->kind == EVENT_REPLAY_BEGAN || event->kind == EVENT_REPLAY_PROGRESS) {
        event->file = number_after(position, "@");
        event->offset = number_after(position, ":");
        event->count = number_after(position, ", ");
    } else if (event->kind == EVENT_REPLAY_ENDED) {
        event->count = number_after(text, "replayed ");
        event->took = replay_time(text);
    } else if (event->kind == EVENT_STORE_SLOW) {
        event->took = access_time(text);
    } else if (event->kind == EVENT_LOG_GAP) {
        event->count = number_after(text, "Suppressed ");
    }
}

/* Some lifecycle events are logged in two ways, and waiting for the lock is logged repeatedly. */
static bool is_repeat(Events events, const Event *event)
{
    for (size_t i = events.count; i--;) {
        const Event *last = &events.items[i];
        bool after_failure = event->kind == EVENT_START_FAILED &&
                             (last->kind == EVENT_STOPPING || last->kind == EVENT_STOPPED);
        if (!event_is_lifecycle(last->kind) || after_failure)
            continue;
        if (last->kind != event->kind)
            return false;
        return event->kind == EVENT_WAITING ||
               (row_of(last->text) < row_of(event->text) && event->at - last->at < MINUTE);
    }
    return false;
}

/* Each destination whose MBean name collides is an event of its own. A consumer, whose name has an
 * endpoint, is not. */
static bool names_destination(const Event *problem)
{
    return problem->kind == EVENT_MBEAN_COLLISION && !strstr(problem->text, "endpoint=");
}

/* The event that `problem` would repeat, or NULL. A problem counts once a minute, and again after
 * each lifecycle event. */
static Event *same_problem(Events events, const Event *problem)
{
    for (size_t i = events.count; i--;) {
        Event *last = &events.items[i];
        if (event_is_lifecycle(last->kind) || last->at / MINUTE != problem->at / MINUTE)
            break;
        if (str_equal(event_name(last), event_name(problem)) &&
            (!names_destination(problem) || str_equal(last->text, problem->text)))
            return last;
    }
    return NULL;
}

static void add(Arena *arena, Events *events, const LogRecord *record, EventKind kind,
                const char *text)
{
    Event event = event_new(kind, FROM_LOG, 0, record->at, text);
    event.cause = record->causes.count ? record->causes.items[record->causes.count - 1] : NULL;
    read_numbers(&event);
    Event *same = event_is_lifecycle(kind) ? NULL : same_problem(*events, &event);
    if (same && event.took > same->took) {
        same->took = event.took;
        same->text = event.text;
    } else if (!same && !(event_is_lifecycle(kind) && is_repeat(*events, &event))) {
        *ARRAY_PUSH(arena, *events) = event;
    }
}

static bool has_cause(Arena *arena, const char *text, size_t row, bool failure)
{
    const char *words = strstr(text, CAUSES[row].words);
    if (!words || failure)
        return words;
    return CAUSES[row].alone &&
           matches(&before_cause_regex, arena_strndup(arena, text, (size_t)(words - text)));
}

/* The innermost known exception names the cause. If there is none, a failure's own message may. */
static void add_cause(Arena *arena, Events *events, const LogRecord *record, bool failure)
{
    for (size_t i = record->causes.count + 1; i-- > (failure ? 0 : 1);) {
        const char *text = i ? record->causes.items[i - 1] : record->message;
        for (size_t row = 0; row < COUNT_OF(CAUSES); row++) {
            if (!has_cause(arena, text, row, failure))
                continue;
            if (i || find_message(text)->kind != CAUSES[row].kind)
                add(arena, events, record, CAUSES[row].kind, text);
            return;
        }
    }
}

/* A standby that is stopped logs that it failed to start. */
static bool is_ended_wait(const LogRecord *record)
{
    FOR_EACH (const char *, cause, record->causes)
        if (strstr(*cause, "lock aborted due to shutdown"))
            return true;
    return false;
}

void log_add_events(Arena *arena, Events *events, const LogRecord *record)
{
    EventKind kind = find_message(record->message)->kind;
    if (is_ended_wait(record))
        return;
    if (kind != NO_EVENT)
        add(arena, events, record, kind, record->message);
    /* The broker rebuilds an index that does not load, whatever the cause was. */
    if (kind != EVENT_INDEX_DAMAGED)
        add_cause(arena, events, record,
                  kind == EVENT_START_FAILED || kind == EVENT_STORE_IO_ERROR ||
                      kind == EVENT_STORE_DAMAGED);
}
