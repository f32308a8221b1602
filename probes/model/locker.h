/* What /proc shows of a broker's locker threads and database connections. This can prove that a
 * broker waits for the lock when its log does not say so. Times are on clock_now(), and 0 means
 * never. */
#ifndef AMQTOP_MODEL_LOCKER_H
#define AMQTOP_MODEL_LOCKER_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* The broker's TCP connections to the ports that its database may have. */
typedef struct {
    const char *address; /* HOST:PORT of the latest connection in any state, or NULL */
    size_t sockets;      /* in any state */
    Strings connected;   /* HOST:PORT of each open connection that is not known to be stuck */
    Millis connected_at; /* when `connected` was last not empty */
    bool closed_by_peer; /* the database has closed a connection */
    Millis connecting;   /* how long a connection attempt has been going on; or 0 */

    /* Only `ss` gives these durations. */
    Millis answered_ago; /* since the last answer on any connection; or UNKNOWN */
    Millis unanswered;   /* how long a request has waited while no connection answered; or 0 */
} DatabaseConnections;

typedef struct {
    Millis watched_since; /* the first poll of this process; if 0, the rest is empty */
    Millis polled_at;     /* the latest poll, which may be older than the ProcessTable */

    bool has_start_thread;  /* the thread that tries to get the lock was found */
    bool retries;           /* that thread wakes at the locker's interval, and does little else */
    bool proved_earlier;    /* the process was proved to wait, and nothing has contradicted that */
    bool has_keep_alive;    /* the threads that renew the lock were found */
    Millis keep_alive_woke; /* the latest poll that found that one of those threads had run */
    DatabaseConnections database;
} LockerState;

#endif
