/* What /proc shows of a broker's host.
 *
 * A member named `since` is when an unbroken series of readings first showed a fact: the time at
 * which the first of them was answered. The fact was true from then until the latest reading was
 * requested. */
#ifndef AMQTOP_MODEL_HOST_H
#define AMQTOP_MODEL_HOST_H

#include "probes/model/activity.h"
#include "probes/model/installation.h"
#include "probes/model/locker.h"

/* A POSIX write lock, from /proc/locks. */
typedef struct {
    Number pid;
    const char *device, *inode; /* as text: an inode may need all 64 bits */
    bool whole_file;            /* typical of loggers and agents; ActiveMQ locks only a few bytes */
    Millis since;
} FileLock;

typedef ARRAY(FileLock) FileLocks;

typedef enum {
    LOCK_IN_PLACE,
    LOCK_DELETED,
    LOCK_RENAMED, /* NFS and FUSE rename a deleted file that is still open; its name is lost */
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
    bool owned; /* the process has this socket open */
    Number clients;
    Millis since;
} Listener;

/* The facts that do not change while a process lives. A shared value. */
typedef struct {
    Millis read_at;
    Number inner_pid;          /* the pid as the JVM knows it, which differs in a container */
    const char *pid_namespace; /* the namespace in which the pid was read */
    WallTime started_at;       /* by the host's clock */
    Millis started_monotonic;  /* the same time on clock_now(), which is never stepped */
    Number uid;
    ARRAY(Number) gids;
    bool ignores_modes;               /* the process has CAP_DAC_OVERRIDE, as root does */
    const Installation *installation; /* NULL if the process is not a broker */
} ProcessIdentity;

typedef struct {
    const ProcessIdentity *id; /* NULL if the process is not a JVM */
    Number pid, start_ticks;   /* together they identify a process, even if its pid is reused */
    Number threads;
    bool own;     /* this is the configured broker, not another on the same host */
    bool stopped; /* by a signal or a debugger */
    bool exiting; /* killed, but some threads have not closed their files yet */
    /* The process has its store open on a mount that is gone, as after `umount -l`. The paths of
     * those files then start at the root of that mount, and lead nowhere. */
    bool unmounted;
    ARRAY(Listener) listeners;
    const char *sockets;    /* a fingerprint of the open sockets; NULL if they are unreadable */
    Millis listeners_until; /* `listeners` is valid until then, unless `sockets` changes */

    bool files_visible; /* /proc/PID/fd is readable; if not, the members below are empty */
    ARRAY(OpenLock) open_locks;
    const OpenLock *store_lock; /* the store's entry in `open_locks`, if it is locked */
    const char *store_file;     /* an open index or journal file, or NULL */
    Millis store_file_since;
    const char *log; /* the log file that the process has open, or NULL */
} Process;

bool process_is_broker(const Process *process);

/* Returns a broker's store directory: where it has the lock, or else what its installation says.
 * May be NULL. */
const char *process_store(const Process *process);

/* Identifies a process that is or was this broker. */
typedef struct {
    Number pid;          /* 0 if none is remembered */
    WallTime started_at; /* by the host's clock */
} ProcessRef;

/* Running totals of the requests in one direction. */
typedef struct {
    Number requests, bytes;
    Millis spent;
} IoTotals;

/* Read every second. It comes from /proc alone, so it arrives even while the store's mount hangs. A
 * shared value. */
typedef struct {
    Reading reading;
    bool is_gone;     /* the reading failed, and `down_test` proved that the container is down */
    const char *link; /* how the host was reached, for `doctor`; or NULL */
    const char *boot_id;
    WallTime clock; /* the host's clock */
    Number uid;
    const char *user;         /* the user that read the table */
    const char *sudo_user;    /* the user that sudo switched to, or NULL */
    const char *sudo_problem; /* why sudo is configured but not used; or NULL */
    bool others_hidden;       /* hidepid hides the processes of other users */
    ARRAY(Process) processes; /* those whose command line looks like a broker's */
    FileLocks locks;          /* of every process, broker or not */

    const Process *own;               /* the oldest process that is this broker, or NULL */
    const Installation *installation; /* this broker's, running or not; NULL if none was found */
    const SystemdUnit *unit; /* the installation's unit, read in the last seconds; or NULL */
    const char *ambiguity;   /* why it is unclear which broker is meant, and the fix; or NULL */
    const char *store, *log; /* from the config, or else the process, or else the installation */
    Millis changed_at;       /* when the broker's process, or its use of the store, last changed */

    ProcessRef last_process; /* the process before `own`, perhaps from an earlier run of amqtop */
    Millis opening_since;    /* 0 unless `own` has the store open and has opened no port yet */
    Activity activity;       /* of `own`, while it opens the store */
    Filesystem mount;   /* the store's mount, without sizes; `type` is NULL at the first poll */
    LockerState locker; /* of `own` */
    IoTotals reads, writes;
    StoreIo io;
} ProcessTable;

/* Whether activemq.xml was edited after the running broker had started. */
bool config_is_newer_than_process(const ProcessTable *table);

#endif
