/* What /proc shows of a broker's locker and of its database, which proves what a log may not tell.
 * Instants are on clock_now(), and 0 means never. */
#ifndef AMQTOP_MODEL_LOCKER_H
#define AMQTOP_MODEL_LOCKER_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* The broker's TCP connections to the ports that its database may have. */
typedef struct {
    const char *address; /* HOST:PORT of the latest that was seen in any state, or NULL */
    size_t sockets;      /* in any state */
    Strings connected;   /* the HOST:PORT of those that are open, and not known to be unanswered */
    Millis connected_at; /* when there last was one of those */
    bool closed_by_peer; /* the database has closed one */
    Millis connecting;   /* for how long one has been trying to connect; else 0 */

    /* Only `ss` gives these durations. */
    Millis answered_ago; /* since the last answer on any connection; or UNKNOWN */
    Millis unanswered;   /* for which a request has waited, with no answer on any; else 0 */
} DatabaseConnections;

typedef struct {
    Millis watched_since; /* the first look at this process; 0 before it, and the rest is empty */
    Millis polled_at;     /* the latest look, which may be older than the table that has it */

    bool has_start_thread;  /* the thread that tries for the lock was found */
    bool retries;           /* that thread wakes at the locker's interval, and does little else */
    bool proved_earlier;    /* this process was proved to wait, and nothing has denied it since */
    bool has_keep_alive;    /* the threads that renew the lock were found */
    Millis keep_alive_woke; /* the latest look that found that one of those had run */
    DatabaseConnections database;
} LockerState;

#endif
