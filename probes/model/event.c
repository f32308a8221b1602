#include "probes/model/event.h"

#include "probes/base/sort.h"
#include "probes/base/str.h"

static const struct {
    const char *name;
    Tone tone;
} KINDS[EVENT_KINDS] = {
    [EVENT_BOOT] = {"boot", TONE_PLAIN},
    [EVENT_WAITING] = {"waiting", TONE_PLAIN},
    [EVENT_OPENING] = {"opening", TONE_PLAIN},
    [EVENT_REPLAY_BEGAN] = {"replay-began", TONE_PLAIN},
    [EVENT_REPLAY_PROGRESS] = {"replay-progress", TONE_PLAIN},
    [EVENT_REPLAY_ENDED] = {"replay-ended", TONE_PLAIN},
    [EVENT_STARTED] = {"started", TONE_GOOD},
    [EVENT_LOCK_LOST] = {"lock-lost", TONE_CRITICAL},
    [EVENT_STOPPING] = {"stopping", TONE_PLAIN},
    [EVENT_STOPPED] = {"stopped", TONE_PLAIN},
    [EVENT_START_FAILED] = {"start-failed", TONE_CRITICAL},
    [EVENT_UNCLEAN_INDEX] = {"unclean-index", TONE_WARNING},
    [EVENT_INDEX_DAMAGED] = {"index-damaged", TONE_CRITICAL},
    [EVENT_JOURNAL_DAMAGED] = {"journal-damaged", TONE_CRITICAL},
    [EVENT_JOURNAL_MISSING] = {"journal-missing", TONE_CRITICAL},
    [EVENT_STORE_DAMAGED] = {"store-damaged", TONE_CRITICAL},
    [EVENT_STORE_IO_ERROR] = {"store-io-error", TONE_CRITICAL},
    [EVENT_STORE_FULL] = {"store-full", TONE_CRITICAL},
    [EVENT_STORE_SLOW] = {"store-slow", TONE_WARNING},
    [EVENT_DISK_FULL] = {"disk-full", TONE_CRITICAL},
    [EVENT_JAVA_OUT_OF_MEMORY] = {"java-out-of-memory", TONE_CRITICAL},
    [EVENT_PORT_IN_USE] = {"port-in-use", TONE_CRITICAL},
    [EVENT_BAD_XML] = {"bad-xml", TONE_CRITICAL},
    [EVENT_PERMISSION_DENIED] = {"permission-denied", TONE_CRITICAL},
    [EVENT_MBEAN_COLLISION] = {"mbean-collision", TONE_WARNING},
    [EVENT_STORE_DUPLICATES] = {"depth-doubt", TONE_WARNING},
    [EVENT_DATABASE_ERROR] = {"database-error", TONE_CRITICAL},
    [EVENT_TRANSPORTS_STOPPED] = {"transports-stopped", TONE_CRITICAL},
    [EVENT_TRANSPORTS_RESTARTED] = {"transports-restarted", TONE_GOOD},
    [EVENT_ALREADY_LOCKED] = {"already-locked", TONE_CRITICAL},
    [EVENT_START_TIMED_OUT] = {"start-timed-out", TONE_CRITICAL},
    [EVENT_LOGIN_REFUSED] = {"login-refused", TONE_WARNING},
    [EVENT_LOG_GAP] = {"log-gap", TONE_WARNING},
    [EVENT_OOM_KILL] = {"oom-kill", TONE_CRITICAL},
    [EVENT_CGROUP_OOM_KILL] = {"cgroup-oom-kill", TONE_CRITICAL},
    [EVENT_NFS_ERROR] = {"nfs-trouble", TONE_WARNING},
    [EVENT_KERNEL_IO_ERROR] = {"kernel-io-error", TONE_CRITICAL},
    [EVENT_UNCLEAN_STOP] = {"unclean-stop", TONE_WARNING},
    [EVENT_TAKEOVER] = {"takeover", TONE_PLAIN},
    [EVENT_UNCLEAN_TAKEOVER] = {"unclean-takeover", TONE_WARNING},
    [EVENT_BOTH_ACTIVE] = {"both-active", TONE_CRITICAL},
    [EVENT_ROLE] = {"role", TONE_PLAIN},
    [EVENT_VERDICT] = {"verdict", TONE_PLAIN},
    [EVENT_FINDING] = {"finding", TONE_PLAIN},
    [EVENT_JOURNALS_CHECKED] = {"journals-checked", TONE_PLAIN},
    [EVENT_JOURNALS_OVERWRITTEN] = {"journals-overwritten", TONE_CRITICAL},
    [EVENT_ACTION] = {"action", TONE_WARNING},
};

const char *event_kind_name(EventKind kind)
{
    return KINDS[kind].name;
}

/* The limit is told from the text, so that the events in an existing history are named right too.
 */
const char *event_name(const Event *event)
{
    static const struct {
        const char *words, *name;
    } LIMITS[] = {
        {"Usage Manager ", "memory-limit"},
        {"Temp Store is Full", "temp-full"},
        {"Job Scheduler Store is Full", "scheduler-full"},
    };
    for (size_t i = 0; event->kind == EVENT_STORE_FULL && i < COUNT_OF(LIMITS); i++)
        if (event->text && strstr(event->text, LIMITS[i].words))
            return LIMITS[i].name;
    return event_kind_name(event->kind);
}

Tone event_kind_tone(EventKind kind)
{
    return KINDS[kind].tone;
}

Event event_new(EventKind kind, EventSource source, size_t broker, WallTime at, const char *text)
{
    return (Event){at, kind, source, broker, text, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

Event event_copy(Arena *arena, const Event *event)
{
    Event copy = *event;
    copy.text = arena_strdup(arena, event->text);
    copy.cause = arena_strdup(arena, event->cause);
    return copy;
}

bool event_is_lifecycle(EventKind kind)
{
    return kind <= EVENT_UNCLEAN_INDEX;
}

bool event_is_conclusion(EventKind kind)
{
    return kind >= EVENT_UNCLEAN_STOP && kind <= EVENT_BOTH_ACTIVE;
}

/* Only the beginnings are compared, because the history truncates long lines. */
static bool same_prefix(const char *a, const char *b)
{
    enum { PREFIX_BYTES = 600 };
    return a && b ? strncmp(a, b, PREFIX_BYTES) == 0 : a == b;
}

bool event_same(const Event *a, const Event *b)
{
    return a->kind == b->kind && a->source == b->source && a->broker == b->broker &&
           llabs(a->at - b->at) <= EVENT_TIME_TOLERANCE &&
           (event_is_conclusion(a->kind) || a->kind == EVENT_STORE_SLOW ||
            same_prefix(a->text, b->text));
}

static bool is_equal(const Event *a, const Event *b)
{
    return a->at == b->at && event_same(a, b) && str_equal(a->text, b->text) &&
           str_equal(a->cause, b->cause) && a->file == b->file && a->offset == b->offset &&
           a->count == b->count && a->took == b->took;
}

bool events_equal(Events a, Events b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!is_equal(&a.items[i], &b.items[i]))
            return false;
    return a.count == b.count;
}

typedef struct {
    Event event;
    size_t rank;
} Ranked;

static int by_time(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->event.at != b->event.at ? ORDER(a->event.at, b->event.at) : ORDER(a->rank, b->rank);
}

void events_sort(Events events)
{
    Ranked *ranked = xcalloc(events.count + 1, sizeof *ranked);
    for (size_t i = 0; i < events.count; i++)
        ranked[i] = (Ranked){events.items[i], i};
    qsort(ranked, events.count, sizeof *ranked, by_time);
    for (size_t i = 0; i < events.count; i++)
        events.items[i] = ranked[i].event;
    free(ranked);
}
