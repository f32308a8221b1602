/* Events in the life of a pair, from the brokers' logs, the hosts' kernel logs and amqtop's own
 * observations. */
#ifndef AMQTOP_MODEL_EVENT_H
#define AMQTOP_MODEL_EVENT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/config/pair.h"
#include "probes/model/tone.h"

typedef enum {
    /* A broker's life cycle. */
    EVENT_BOOT, /* the broker begins to start, in a new JVM or again in the same one */
    EVENT_WAITING,
    EVENT_OPENING,         /* the broker has the lock; one event for each store that logs this */
    EVENT_REPLAY_BEGAN,    /* at `file`:`offset` */
    EVENT_REPLAY_PROGRESS, /* at `file`:`offset`, after `count` records */
    EVENT_REPLAY_ENDED,    /* `count` records in `took` */
    EVENT_STARTED,
    EVENT_LOCK_LOST,
    EVENT_STOPPING,
    EVENT_STOPPED,
    EVENT_START_FAILED,
    EVENT_UNCLEAN_INDEX, /* the index was not closed by its last user */

    /* A broker's errors. */
    EVENT_INDEX_DAMAGED,
    EVENT_JOURNAL_DAMAGED,
    EVENT_JOURNAL_MISSING,
    EVENT_STORE_DAMAGED, /* a stale index or a corrupt journal; the log does not say which */
    EVENT_STORE_IO_ERROR,
    EVENT_STORE_FULL, /* a usage limit blocks producers */
    EVENT_STORE_SLOW, /* an operation lasted `took` */
    EVENT_DISK_FULL,
    EVENT_JAVA_OUT_OF_MEMORY,
    EVENT_PORT_IN_USE,
    EVENT_BAD_XML,
    EVENT_PERMISSION_DENIED,
    EVENT_MBEAN_COLLISION,
    EVENT_STORE_DUPLICATES, /* duplicates from the store or the cursor */
    EVENT_DATABASE_ERROR,
    EVENT_TRANSPORTS_STOPPED, /* by the I/O exception handler, until the store responds again */
    EVENT_TRANSPORTS_RESTARTED,
    EVENT_ALREADY_LOCKED,  /* the broker did not wait for the lock, because of failIfLocked */
    EVENT_START_TIMED_OUT, /* with startAsync, the launcher gave up after 10 minutes */
    EVENT_LOGIN_REFUSED,   /* of a client: its password is wrong, or its client id is in use */
    EVENT_LOG_GAP,         /* journald or syslog dropped `count` lines before this event */

    /* From the kernel's log. */
    EVENT_OOM_KILL,        /* `count` is the pid */
    EVENT_CGROUP_OOM_KILL, /* the same, at a cgroup's memory limit */
    EVENT_NFS_ERROR,
    EVENT_KERNEL_IO_ERROR,

    /* Conclusions from the other events. */
    EVENT_UNCLEAN_STOP,
    EVENT_TAKEOVER,
    EVENT_UNCLEAN_TAKEOVER,
    EVENT_BOTH_ACTIVE, /* lasted `took`, which is UNKNOWN while both are still active */

    /* Observed by amqtop. */
    EVENT_ROLE,                 /* `count` is the new Role */
    EVENT_VERDICT,              /* `count` is the new Verdict */
    EVENT_FINDING,              /* a finding was raised, changed its severity or ended */
    EVENT_JOURNALS_CHECKED,     /* the journals show no writes by a second broker */
    EVENT_JOURNALS_OVERWRITTEN, /* the journals show writes by a second broker */

    EVENT_ACTION, /* an action began or ended */
    EVENT_KINDS,
} EventKind;

typedef enum { FROM_LOG, FROM_KERNEL, FROM_AMQTOP } EventSource;

enum { WHOLE_PAIR = PAIR_SIZE };

typedef struct {
    WallTime at;
    EventKind kind;
    EventSource source;
    size_t broker;              /* an index into the pair, or WHOLE_PAIR */
    const char *text;           /* the message of the log line, or amqtop's description */
    const char *cause;          /* the innermost "Caused by:" of the stack trace, or NULL */
    Number file, offset, count; /* as described for the kind; otherwise UNKNOWN */
    Millis took;
} Event;

typedef ARRAY(Event) Events;

/* The events in one host's logs, by that host's clock. A shared value, which is replaced only when
 * it grows. */
typedef struct {
    Events events;              /* oldest first; `broker` is not set */
    WallTime covered_since;     /* no log line has been missed since this time; or UNKNOWN */
    bool times_unreliable;      /* the lines have no dates, or their times go backwards */
    const char *kernel_problem; /* why the kernel's log is unreadable, and the fix; or NULL */
} HostEvents;

/* All events of a pair in one order, by this machine's clock. A shared value. */
typedef struct {
    Events events; /* oldest first */
    struct {
        WallTime covered_since; /* UNKNOWN if the host's log could not be read */
        Millis skew;      /* how far the host's clock is ahead of this machine's; or UNKNOWN */
        const char *note; /* which of the host's events are missing, and the fix; or NULL */
    } hosts[PAIR_SIZE];
    struct {
        WallTime until; /* when a host's clock was last observed to be stepped; or 0 */
        Millis by;      /* the sum of all such steps */
    } stepped;
    bool comparable; /* the logs' times are precise enough to prove that both were active */
} Timeline;

/* Returns a name such as "lock-lost". The history stores these names, so they never change. */
const char *event_kind_name(EventKind kind);

/* Returns the name to show for the event. It is that of its kind, except that EVENT_STORE_FULL is
 * named after the limit that was reached, such as "memory-limit". */
const char *event_name(const Event *event);

Tone event_kind_tone(EventKind kind);

/* Returns an event whose numbers are all UNKNOWN. */
Event event_new(EventKind kind, EventSource source, size_t broker, WallTime at, const char *text);

/* Copies the event's strings into `arena`. */
Event event_copy(Arena *arena, const Event *event);

bool event_is_lifecycle(EventKind kind);
bool event_is_conclusion(EventKind kind);

/* Two runs may date one event this far apart, since each run measures the hosts' clocks again. */
enum { EVENT_TIME_TOLERANCE = 3 * SECOND };

/* Whether both describe the same occurrence. One of them may have more details. */
bool event_same(const Event *a, const Event *b);

bool events_equal(Events a, Events b); /* compares every field */
void events_sort(Events events);       /* a stable sort, oldest first */

#endif
