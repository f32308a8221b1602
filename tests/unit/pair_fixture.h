/* Observations of a made-up pair, for tests to spoil one fact at a time. They are built from
 * script output, as the real ones are. */
#ifndef AMQTOP_TESTS_PAIR_FIXTURE_H
#define AMQTOP_TESTS_PAIR_FIXTURE_H

#include "probes/model/observations.h"

enum { FIXTURE_START = 1000 * SECOND }; /* on clock_now() */
#define FIXTURE_WALL 1767225600000      /* the same instant */

typedef enum { LOOKS_DOWN, LOOKS_STANDBY, LOOKS_RECOVERING, LOOKS_ACTIVE } Looks;

/* The parts may be changed through the pointers here, until fixture_free(). */
typedef struct {
    PairConfig config;
    Observations observed[PAIR_SIZE];
    ProcessIdentity *ids[PAIR_SIZE];
    Installation *installations[PAIR_SIZE];
    ProcessTable *tables[PAIR_SIZE];
    StoreSample *stores[PAIR_SIZE];
    LogTail *logs[PAIR_SIZE];
    const Snapshot *snapshot;
} Fixture;

/* mq-a is active and mq-b waits, as of FIXTURE_START. Only SSH is configured. */
Fixture *fixture_healthy(void);
void fixture_free(Fixture *fixture);

/* Takes a new sample of one broker's host, store and log. */
void fixture_sample(Fixture *fixture, size_t broker, Looks looks, Millis asked, Millis answered);

/* Borrowed until the next call. */
const Snapshot *fixture_judge(Fixture *fixture, Millis now);

#endif
