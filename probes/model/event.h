/* Things that happened to a pair, from its logs, its kernels and amqtop's own eyes. */
#ifndef AMQTOP_MODEL_EVENT_H
#define AMQTOP_MODEL_EVENT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/config/pair.h"
#include "probes/model/tone.h"

typedef enum {
    /* A broker's life. */
    EVENT_BOOT, /* it begins to start, in a new JVM or again in the same */
    EVENT_WAITING,
    EVENT_OPENING,         /* past the lock; one for each store that says so */
    EVENT_REPLAY_BEGAN,    /* at `file`:`offset` */
    EVENT_REPLAY_PROGRESS, /* at `file`:`offset`, after `count` records */
    EVENT_REPLAY_ENDED,    /* `count` records in `took` */
    EVENT_STARTED,
    EVENT_LOCK_LOST,
    EVENT_STOPPING,
    EVENT_STOPPED,
    EVENT_START_FAILED,
    EVENT_UNCLEAN_INDEX, /* the last to use the index did not close it */

    /* Its troubles. */
    EVENT_INDEX_DAMAGED,
    EVENT_JOURNAL_DAMAGED,
    EVENT_JOURNAL_MISSING,
    EVENT_STORE_DAMAGED, /* a stale index or a bad journal: the line does not tell which */
    EVENT_STORE_IO_ERROR,
    EVENT_STORE_FULL, /* a usage limit blocks producers */
    EVENT_STORE_SLOW, /* for `took` */
    EVENT_DISK_FULL,
    EVENT_JAVA_OUT_OF_MEMORY,
    EVENT_PORT_IN_USE,
    EVENT_BAD_XML,
    EVENT_PERMISSION_DENIED,
    EVENT_MBEAN_COLLISION,
    EVENT_STORE_DUPLICATES, /* duplicates from the store or the cursor */
    EVENT_DATABASE_ERROR,
    EVENT_TRANSPORTS_STOPPED, /* by the I/O exception handler, until the store answers again */
    EVENT_TRANSPORTS_RESTARTED,
    EVENT_ALREADY_LOCKED,  /* with failIfLocked, it would not wait for the lock */
    EVENT_START_TIMED_OUT, /* with startAsync, the launcher gave up after 10 minutes */
    EVENT_LOG_GAP,         /* journald or syslog dropped `count` of its lines before this */

    /* The kernel's. */
    EVENT_OOM_KILL,        /* of the pid `count` */
    EVENT_CGROUP_OOM_KILL, /* the same, for a cgroup's limit */
    EVENT_NFS_ERROR,
    EVENT_KERNEL_IO_ERROR,

    /* Concluded from the others. */
    EVENT_UNCLEAN_STOP,
    EVENT_TAKEOVER,
    EVENT_UNCLEAN_TAKEOVER,
    EVENT_BOTH_ACTIVE, /* for `took`, which is UNKNOWN while it lasts */

    /* Seen by amqtop. */
    EVENT_ROLE,                 /* `count` is the new Role */
    EVENT_VERDICT,              /* `count` is the new Verdict */
    EVENT_FINDING,              /* one came, grew worse or went */
    EVENT_JOURNALS_CHECKED,     /* for the writes of a second broker, and none showed */
    EVENT_JOURNALS_OVERWRITTEN, /* they showed */

    EVENT_ACTION, /* one began or ended */
    EVENT_KINDS,
} EventKind;

typedef enum { FROM_LOG, FROM_KERNEL, FROM_AMQTOP } EventSource;

enum { WHOLE_PAIR = PAIR_SIZE };

typedef struct {
    WallTime at;
    EventKind kind;
    EventSource source;
    size_t broker;              /* an index into the pair, or WHOLE_PAIR */
    const char *text;           /* the line's message, or amqtop's words */
    const char *cause;          /* the innermost "Caused by:" of its stack trace, or NULL */
    Number file, offset, count; /* as the kind says; else UNKNOWN */
    Millis took;
} Event;

typedef ARRAY(Event) Events;

/* What one host's logs say, by that host's clock. A shared value, replaced only when it grows. */
typedef struct {
    Events events;              /* oldest first; `broker` is not set */
    WallTime covered_since;     /* no line of the log has been missed since; or UNKNOWN */
    bool times_unreliable;      /* its lines have no dates, or their times go backwards */
    const char *kernel_problem; /* why the kernel's log could not be read, and the mend; or NULL */
} HostEvents;

/* Everything in one order, by this machine's clock. A shared value. */
typedef struct {
    Events events; /* oldest first */
    struct {
        WallTime covered_since; /* UNKNOWN if its log could not be read */
        Millis skew;            /* what its clock is ahead of this machine's; or UNKNOWN */
        const char *note;       /* what is missing of it, and the mend; or NULL */
    } hosts[PAIR_SIZE];
    struct {
        WallTime until; /* a host's clock was last seen to be stepped then, or 0 */
        Millis by;      /* all such steps together */
    } stepped;
    bool comparable; /* the logs' times are sure enough to show that both were active */
} Timeline;

/* A word such as "lock-lost". History stores these, so they never change. */
const char *event_kind_name(EventKind kind);
Tone event_kind_tone(EventKind kind);

/* An event with every figure UNKNOWN. */
Event event_new(EventKind kind, EventSource source, size_t broker, WallTime at, const char *text);

/* With its text in `arena`. */
Event event_copy(Arena *arena, const Event *event);

bool event_is_lifecycle(EventKind kind); /* of a broker's life */
bool event_is_conclusion(EventKind kind);

/* Two runs may date one event this far apart, since each measures the hosts' clocks anew. */
enum { EVENT_TIME_TOLERANCE = 3 * SECOND };

/* Whether they tell of one happening, though one may know more of it. */
bool event_same(const Event *a, const Event *b);

bool events_equal(Events a, Events b); /* in every field */
void events_sort(Events events);       /* oldest first; those of one instant keep their order */

#endif
