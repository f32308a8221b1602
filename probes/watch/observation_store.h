/* The latest result of each probe. Every update also decides which probes should run early.
 * Thread-safe. */
#ifndef AMQTOP_WATCH_OBSERVATION_STORE_H
#define AMQTOP_WATCH_OBSERVATION_STORE_H

#include "probes/base/ask.h"
#include "probes/model/observations.h"
#include "probes/model/review.h"

/* Each broker has one worker for each probe, so that a stuck probe delays no other. */
typedef enum {
    PROBE_HOST,      /* the host's processes, with their locks and ports */
    PROBE_STORE,     /* the store's directory and lock file */
    PROBE_LOG,       /* the broker's log */
    PROBE_LISTING,   /* the journal files of every store */
    PROBE_STATS,     /* the Broker MBean */
    PROBE_INVENTORY, /* the MBeans of destinations, subscriptions and stores */
    PROBE_COUNT
} Probe;

typedef struct ObservationStore {
    const PairConfig *pair;
    Wakeup news;                         /* signalled after each update */
    Wakeup wake[PAIR_SIZE][PROBE_COUNT]; /* signalled when a probe should run early */
    Asker login_asker;
    bool reviewing, unattended; /* as in WatchOptions */
    Wakeup history_read;        /* signalled once `last_poll` has been set */

    pthread_mutex_t mutex; /* guards the next three members */
    const Review *last_poll;
    Observations observed[PAIR_SIZE];
    Millis locked_at;

    _Atomic bool healthy;        /* the verdict after the last update */
    _Atomic Detail shown_detail; /* which attributes of destinations are on the screen */
    _Atomic bool shows_clients;  /* a view or a command lists all clients */
    _Atomic Millis refreshed_at; /* when an action last refreshed the pair; else 0 */
} ObservationStore;

void observations_init(ObservationStore *observations, const PairConfig *pair);
void observations_destroy(ObservationStore *observations);

void observations_wake_all(ObservationStore *observations);

/* The copy retains its shared values until it is passed to observations_release(). */
void observations_copy(ObservationStore *observations, Observations observed[PAIR_SIZE]);
void observations_release(const Observations observed[PAIR_SIZE]);

/* Which attributes of the destinations to read now: all of them during an action, and otherwise
 * those on the screen. */
Detail observations_detail(const ObservationStore *observations);

/* The recorder passes on the history's latest poll, or NULL, once at its start. The second function
 * waits for that, or for `cancel`, and gives a borrowed value. */
void observations_set_last_poll(ObservationStore *observations, const Review *last_poll);
const Review *observations_await_last_poll(ObservationStore *observations, const Wakeup *cancel);

/* Takes the mutex, and gives one broker's observations for the caller to change. */
Observations *observations_begin_update(ObservationStore *observations, size_t broker);

/* Judges the pair, wakes the probes that now have work, and releases the mutex. */
void observations_end_update(ObservationStore *observations);

/* Takes over the reference to `scans`. */
void observations_set_scans(ObservationStore *observations, const ScanSummaries *scans);

/* Wraps the asker for Jolokia logins, so that the verdict does not wait for an open prompt. */
Asker observations_login_asker(ObservationStore *observations, Asker asker);

/* Releases the shared value in `part`, and stores `value` there, taking over its reference. */
#define REPLACE_SHARED(part, value) (shared_release(part), (part) = (value))

#endif
