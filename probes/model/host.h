/* What /proc shows of a broker's host. A ProcessTable is a shared value.
 *
 * A `since` is when the first reading in an unbroken run that showed the fact was answered. The
 * fact was true from then until the latest reading was asked. */
#ifndef AMQTOP_MODEL_HOST_H
#define AMQTOP_MODEL_HOST_H

#include "probes/model/activity.h"
#include "probes/model/installation.h"
#include "probes/model/locker.h"

/* A POSIX write lock, from /proc/locks. */
typedef struct {
    Number pid;
    const char *device, *inode; /* as text: an inode may need all 64 bits */
    bool whole_file;            /* as loggers and agents take them; ActiveMQ locks a few bytes */
    Millis since;
} FileLock;

typedef ARRAY(FileLock) FileLocks;

typedef enum {
    LOCK_IN_PLACE,
    LOCK_DELETED,
    LOCK_RENAMED, /* NFS and FUSE hide a deleted file that is still open; it may have been any */
} LockName;

/* An open file called `lock`. */
typedef struct {
    const char *directory;
    LockName name;
} OpenLock;

/* A listening TCP port in the process's network namespace. */
typedef struct {
    int port;
    Number uid;
    bool owned; /* by this process, as its open files show */
    Number clients;
    Millis since;
} Listener;

/* What does not change while a process lives. A shared value. */
typedef struct {
    Millis read_at;
    Number inner_pid;          /* as the JVM knows it: another, in a container */
    const char *pid_namespace; /* in which its pid was read */
    WallTime started_at;       /* by the host's clock */
    Millis started_monotonic;  /* the same on clock_now(), which nobody steps */
    Number uid;
    ARRAY(Number) gids;
    bool ignores_modes;               /* it has CAP_DAC_OVERRIDE, as root does */
    const Installation *installation; /* NULL: it is no broker */
} ProcessIdentity;

typedef struct {
    const ProcessIdentity *id; /* NULL if it is no JVM */
    Number pid, start_ticks;   /* together they name one process, even if the pid is used again */
    Number threads;
    bool own;     /* it is this broker, not another on the same host */
    bool stopped; /* by a signal or a debugger */
    bool exiting; /* killed, with threads that have yet to let go of their files */
    /* It has its store open on a mount that is gone, as after `umount -l`. The paths of
     * those files then start at that mount's own root, and lead nowhere. */
    bool unmounted;
    ARRAY(Listener) listeners;
    const char *sockets;    /* a stamp of those that it has open; NULL if they cannot be seen */
    Millis listeners_until; /* they need no new reading before, while that stamp stays */

    bool files_visible; /* this user may read /proc/PID/fd; if not, the rest is empty */
    ARRAY(OpenLock) open_locks;
    const OpenLock *store_lock; /* the one of those that is the store's, if it is locked */
    const char *store_file;     /* an open index or journal file, or NULL */
    Millis store_file_since;
    const char *log; /* the log that it has open, or NULL */
} Process;

bool process_is_broker(const Process *process);

/* A broker's store: where it holds the lock, else where its installation says. May be NULL. */
const char *process_store(const Process *process);

/* A process that was this broker. */
typedef struct {
    Number pid;          /* 0 if none is remembered */
    WallTime started_at; /* by the host's clock */
} ProcessRef;

/* Running totals of the requests in one direction. */
typedef struct {
    Number requests, bytes;
    Millis spent;
} IoTotals;

/* Each second, from /proc alone: it answers even while the store's mount hangs. */
typedef struct {
    Reading reading;
    const char *boot_id;
    WallTime clock; /* the host's own */
    Number uid;
    const char *user;         /* that looked */
    const char *sudo_user;    /* through whom it looked, or NULL */
    const char *sudo_problem; /* why sudo, though configured, is not used; or NULL */
    bool others_hidden;       /* hidepid keeps other users' processes from this one */
    ARRAY(Process) processes; /* whose command line looks like a broker's */
    FileLocks locks;          /* of every process, broker or not */

    const Process *own;               /* the oldest that is this broker, or NULL */
    const Installation *installation; /* this broker's, running or not; NULL if none was found */
    const SystemdUnit *unit; /* the installation's, as read within the last seconds; or NULL */
    const char *ambiguity;   /* why it is unclear which broker is meant, and the mend */
    const char *store, *log; /* by the config, else the process, else the installation */
    Millis changed_at;       /* when this broker's process, or what it holds, last came or went */

    ProcessRef last_process; /* the last that was seen before `own`, perhaps by an earlier run */
    Millis opening_since;    /* 0 unless `own` holds the store and has yet to open a port */
    Activity activity;       /* of `own`, while it is opening */
    Filesystem mount;        /* under the store, with no sizes; `type` is NULL at the first poll */
    LockerState locker;      /* of `own` */
    IoTotals reads, writes;
    StoreIo io;
} ProcessTable;

/* Whether the running broker has read an older activemq.xml than amqtop has. */
bool config_is_newer_than_process(const ProcessTable *table);

#endif
