/* Where the workers pin up what they see, and learn when to look again. Thread-safe. */
#ifndef AMQTOP_WATCH_OBSERVATION_STORE_H
#define AMQTOP_WATCH_OBSERVATION_STORE_H

#include "probes/base/ask.h"
#include "probes/model/observations.h"

/* Each broker has one worker for each, so that a stuck probe holds up no other. */
typedef enum {
    PROBE_HOST,
    PROBE_STORE,
    PROBE_LOG,
    PROBE_LISTING,
    PROBE_STATS,
    PROBE_INVENTORY,
    PROBES
} Probe;

typedef struct ObservationStore {
    const PairConfig *pair;
    Wakeup news;                    /* rung after each change */
    Wakeup wake[PAIR_SIZE][PROBES]; /* rung when that probe should run early */
    pthread_mutex_t mutex;
    Observations observed[PAIR_SIZE];
    Millis visited_at;
    Asker login_asker;
    _Atomic bool healthy;     /* as last judged */
    _Atomic Detail shown;     /* of the destinations, on the screen */
    _Atomic Millis acting_at; /* when an action last looked; 0 if none has */
} ObservationStore;

void board_init(ObservationStore *board, const PairConfig *pair);
void board_done(ObservationStore *board);

void board_wake_all(ObservationStore *board);

/* A copy that keeps its parts until it is passed to observations_release(). */
void board_copy(ObservationStore *board, Observations observed[PAIR_SIZE]);
void observations_release(const Observations observed[PAIR_SIZE]);

/* How much of each destination is to be read now. */
Detail board_detail(const ObservationStore *board);

/* Locks the board for a change to one broker's observations. */
Observations *board_begin(ObservationStore *board, size_t broker);

/* Unlocks it, after waking the probes that the change gives work. */
void board_end(ObservationStore *board);

/* Takes over the reference. */
void board_note_scans(ObservationStore *board, const ScanSummaries *scans);

/* Wraps the asker of Jolokia's logins, so that the verdict does not wait for the operator. */
Asker board_login_asker(ObservationStore *board, Asker asker);

/* Between the two: puts a shared value, whose reference it takes over, in a part's place. */
#define BOARD_PUT(part, value) (shared_release(part), (part) = (value))

#endif
