#include "probes/host/log_lines.h"

#include <pthread.h>
#include <regex.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

#define NO_EVENT EVENT_KINDS
#define BROKER "^Apache ActiveMQ [^ ]+ [(][^)]*[)] "

/* Each pattern starts where the message does, so that a quoted message body is no event. They must
 * suit every awk, which rules out backslashes and intervals. The first row that fits wins. */
typedef struct {
    const char *pattern;
    EventKind kind;
    LogPhase phase;
} Meaning;

static const Meaning MESSAGES[] = {
    {"^Refreshing org.apache.activemq.xbean", EVENT_BOOT, LOG_BOOTING},
    {"^Using Persistence Adapter: ", EVENT_BOOT, LOG_BOOTING},
    {"^Database .* is locked by another server", EVENT_WAITING, LOG_WAITING},
    {"^Database .*/lock is locked... waiting", EVENT_WAITING, LOG_WAITING},
    {"^[^ ]+ attempting to acquire exclusive lease", EVENT_WAITING, LOG_WAITING},
    {"^Attempting to acquire the exclusive lock", EVENT_WAITING, LOG_WAITING},
    {"^Failed to acquire lock(: |[.] +Sleeping for )", EVENT_WAITING, LOG_WAITING},
    {"^Lock failure: ", EVENT_WAITING, LOG_WAITING},
    {"^[^ ]+ lease acquire failure", EVENT_WAITING, LOG_DATABASE_FAILING},
    {"^[^ ]+ becoming master with lease expiry", EVENT_OPENING, LOG_OPENING},
    {"^Becoming the master on dataSource", EVENT_OPENING, LOG_OPENING},
    {"^Starting KahaDBStore", EVENT_OPENING, LOG_OPENING},
    {"^KahaDB is version ", EVENT_OPENING, LOG_OPENING},
    {"^Recovering from the journal", EVENT_REPLAY_BEGAN, LOG_OPENING},
    {"^@[^ ]+ [0-9]+ entries recovered", EVENT_REPLAY_PROGRESS, LOG_SILENT},
    {"^Recovery replayed [0-9]+ operations", EVENT_REPLAY_ENDED, LOG_SILENT},
    {"^Page File: .* due to prior unclean shutdown", EVENT_UNCLEAN_INDEX, LOG_SILENT},
    {"^Failed to start Apache ActiveMQ", EVENT_START_FAILED, LOG_FAILED},
    {"^Failed to load: .* reason: ", EVENT_START_FAILED, LOG_SILENT},
    {"^ERROR: [^ ]+ Failed to execute start task", EVENT_START_FAILED, LOG_SILENT},
    {"^ERROR: java.lang.Exception: ", EVENT_START_FAILED, LOG_SILENT},
    {"^ERROR: java.lang.Exception$", EVENT_START_TIMED_OUT, LOG_SILENT},
    {"^Error occurred during initialization of VM", EVENT_START_FAILED, LOG_SILENT},
    {BROKER "is starting", NO_EVENT, LOG_STARTING},
    {"^Listening for connections at", NO_EVENT, LOG_STARTING},
    {BROKER "started", EVENT_STARTED, LOG_STARTED},
    {"^[^,]+, no longer able to keep the exclusive lock", EVENT_LOCK_LOST, LOG_STOPPING},
    {"^Lock keepAlive failed, no longer lock owner", EVENT_LOCK_LOST, LOG_STOPPING},
    {BROKER "is shutting down", EVENT_STOPPING, LOG_STOPPING},
    {BROKER "is shutdown", EVENT_STOPPED, LOG_STOPPED},

    {"^Index corrupted. Recovering the index", EVENT_INDEX_DAMAGED, LOG_SILENT},
    {"^(Corrupt (Transaction )?journal records found|Detected corrupt journal files)",
     EVENT_JOURNAL_DAMAGED, LOG_SILENT},
    {"^(Some journal files are missing|Detected missing journal files)", EVENT_JOURNAL_MISSING,
     LOG_SILENT},
    {"^(Failed to load message at|Detected missing/corrupt journal files)", EVENT_STORE_DAMAGED,
     LOG_SILENT},
    {"^(Checkpoint failed|KahaDB failed to store to Journal|Journal failed while writing)",
     EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"^Stopping [^ ]+ due to (exception|failure restarting transports)", EVENT_STORE_IO_ERROR,
     LOG_SILENT},
    {"^(Ignoring (IO|no space left) exception|No IOExceptionHandler registered)",
     EVENT_STORE_IO_ERROR, LOG_SILENT},
    {"^Initiating stop/restart of transports on ", EVENT_STORE_IO_ERROR, LOG_AWAITING_STORE},
    {"^Successfully stopped transports on ", EVENT_TRANSPORTS_STOPPED, LOG_AWAITING_STORE},
    {"^waiting for broker persistence adapter checkpoint", NO_EVENT, LOG_AWAITING_STORE},
    {"^Successfully restarted transports on ", EVENT_TRANSPORTS_RESTARTED, LOG_STARTED},
    {"^([^ ]+, failed to update lease: |Failed to update database lock: |Ignoring SQLException, )",
     EVENT_DATABASE_ERROR, LOG_SILENT},
    {"^(Usage[(][^ ]* [^{]*)?(Persistent store|Temp Store|Job Scheduler Store) is Full",
     EVENT_STORE_FULL, LOG_SILENT},
    {"^(Usage[(][^ ]* [^{]*|TopicSubscription: [^{]*|[^ ]+, )?Usage Manager [Mm]emory "
     "(Usage )?[Ll]imit",
     EVENT_STORE_FULL, LOG_SILENT},
    {"^Slow KahaDB access: ", EVENT_STORE_SLOW, LOG_SILENT},
    {"^(Exception in thread .*|Terminating due to )java.lang.OutOfMemoryError",
     EVENT_JAVA_OUT_OF_MEMORY, LOG_SILENT},
    {"^Failed to register MBean ", EVENT_MBEAN_COLLISION, LOG_SILENT},
    {"^(org.apache.activemq[^{]* - cursor got duplicate|[^{]*, duplicate message [^ ]+ .*from "
     "cursor)",
     EVENT_DEPTH_DOUBT, LOG_SILENT},
};

/* Anywhere in an exception's line. */
static const struct {
    const char *pattern;
    EventKind kind;
    bool alone; /* it is the broker's trouble whatever line it comes under */
} CAUSES[] = {
    {"java.lang.OutOfMemoryError", EVENT_JAVA_OUT_OF_MEMORY, true},
    {"No space left on device|Disk quota exceeded", EVENT_DISK_FULL, true},
    {"File '.*' could not be locked", EVENT_ALREADY_LOCKED, false},
    {"Address already in use", EVENT_PORT_IN_USE, false},
    {"Permission denied|AccessDeniedException|Failed to create directory", EVENT_PERMISSION_DENIED,
     false},
    {"Input/output error|Stale (NFS )?file handle|Read-only file system", EVENT_STORE_IO_ERROR,
     false},
    {"SAXParseException|BeanDefinitionStoreException|in XML document from|"
     "NotWritablePropertyException",
     EVENT_BAD_XML, false},
    {"Chunk stream does not exist|Page id is not valid|BTree corrupted|"
     "Could not load page file meta data",
     EVENT_INDEX_DAMAGED, true},
    {"Detected missing journal files|Could not locate data file", EVENT_JOURNAL_MISSING, true},
    {"Failed to recover data at position|Detected corrupt journal files|"
     "references corrupt locations",
     EVENT_JOURNAL_DAMAGED, true},
    {"Could not load journal record|Invalid location size|Detected missing/corrupt journal",
     EVENT_STORE_DAMAGED, true},
};

static regex_t message_regex[COUNT_OF(MESSAGES)], cause_regex[COUNT_OF(CAUSES)];

static void compile_one(regex_t *regex, const char *pattern)
{
    if (regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB))
        fatal("cannot compile the pattern %s", pattern);
}

static void compile(void)
{
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++)
        compile_one(&message_regex[i], MESSAGES[i].pattern);
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        compile_one(&cause_regex[i], CAUSES[i].pattern);
}

/* `count` if none fits. */
static size_t first_match(const regex_t *regexes, size_t count, const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    size_t i = 0;
    while (i < count && regexec(&regexes[i], text, 0, NULL, 0))
        i++;
    return i;
}

static const Meaning *meaning_of(const char *message)
{
    static const Meaning NONE = {NULL, NO_EVENT, LOG_SILENT};
    size_t row = first_match(message_regex, COUNT_OF(MESSAGES), message);
    return row < COUNT_OF(MESSAGES) ? &MESSAGES[row] : &NONE;
}

LogPhase log_phase_of(const char *message)
{
    return meaning_of(message)->phase;
}

bool log_is_store_failure(const char *message)
{
    EventKind kind = meaning_of(message)->kind;
    return kind == EVENT_STORE_IO_ERROR || kind == EVENT_DATABASE_ERROR;
}

const char *log_patterns(Arena *arena)
{
    Buf all = {0};
    for (const Meaning *row = MESSAGES; row < MESSAGES + COUNT_OF(MESSAGES); row++)
        buf_printf(&all, "%s %s\n",
                   row->kind == EVENT_WAITING               ? "wait"
                   : row->phase || event_is_step(row->kind) ? "life"
                                                            : "trouble",
                   row->pattern);
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        buf_printf(&all, "%scause %s", i ? "\n" : "", CAUSES[i].pattern);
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

static void read_figures(Event *event)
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
    }
}

/* Some steps are logged in two ways, and a wait again and again. */
static bool is_echo(Events events, const Event *step)
{
    for (size_t i = events.count; i--;) {
        const Event *last = &events.items[i];
        bool after_failure = step->kind == EVENT_START_FAILED &&
                             (last->kind == EVENT_STOPPING || last->kind == EVENT_STOPPED);
        if (!event_is_step(last->kind) || after_failure)
            continue;
        if (last->kind != step->kind)
            return false;
        return step->kind == EVENT_WAITING ||
               (meaning_of(last->text) < meaning_of(step->text) && step->at - last->at < MINUTE);
    }
    return false;
}

/* Each destination whose name collides is news; a consumer, which has an endpoint, is not. */
static bool names_destination(const Event *trouble)
{
    return trouble->kind == EVENT_MBEAN_COLLISION && !strstr(trouble->text, "endpoint=");
}

/* A trouble counts once in a minute, unless the broker's life has moved on. */
static Event *same_trouble(Events events, const Event *trouble)
{
    for (size_t i = events.count; i--;) {
        Event *last = &events.items[i];
        if (event_is_step(last->kind) || last->at / MINUTE != trouble->at / MINUTE)
            break;
        if (last->kind == trouble->kind &&
            (!names_destination(trouble) || str_equal(last->text, trouble->text)))
            return last;
    }
    return NULL;
}

static void add(Arena *arena, Events *events, const LogRecord *record, EventKind kind,
                const char *text)
{
    Event event = event_new(kind, FROM_LOG, 0, record->at, text);
    event.cause = record->causes.count ? record->causes.items[record->causes.count - 1] : NULL;
    read_figures(&event);
    Event *same = event_is_step(kind) ? NULL : same_trouble(*events, &event);
    if (same && event.took > same->took) {
        same->took = event.took;
        same->text = event.text;
    } else if (!same && !(event_is_step(kind) && is_echo(*events, &event))) {
        *ARRAY_PUSH(arena, *events) = event;
    }
}

/* The innermost exception that is known names the trouble; failing that, a failure's own words. */
static void add_cause(Arena *arena, Events *events, const LogRecord *record, bool failure)
{
    for (size_t i = record->causes.count + 1; i-- > (failure ? 0 : 1);) {
        const char *text = i ? record->causes.items[i - 1] : record->message;
        size_t row = first_match(cause_regex, COUNT_OF(CAUSES), text);
        if (row == COUNT_OF(CAUSES))
            continue;
        if ((failure || CAUSES[row].alone) && (i || meaning_of(text)->kind != CAUSES[row].kind))
            add(arena, events, record, CAUSES[row].kind, text);
        return;
    }
}

/* A standby that is stopped says that it failed to start. */
static bool is_ended_wait(const LogRecord *record)
{
    FOR_EACH (const char *, cause, record->causes)
        if (strstr(*cause, "lock aborted due to shutdown"))
            return true;
    return false;
}

void log_add_events(Arena *arena, Events *events, const LogRecord *record)
{
    EventKind kind = meaning_of(record->message)->kind;
    if (is_ended_wait(record))
        return;
    if (kind != NO_EVENT)
        add(arena, events, record, kind, record->message);
    /* The broker mends an index that does not load, whatever it tripped over. */
    if (kind != EVENT_INDEX_DAMAGED)
        add_cause(arena, events, record,
                  kind == EVENT_START_FAILED || kind == EVENT_STORE_IO_ERROR ||
                      kind == EVENT_STORE_DAMAGED);
}
