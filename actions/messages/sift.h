/* All the messages of one queue that match, and were there at the confirmation: what `purge` and
 * `retry` share. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_SIFT_H
#define AMQTOP_ACTIONS_SIFT_H

#include "actions/messages/turn.h"

typedef struct {
    const char *selector; /* or NULL */
    Millis older_than;    /* or UNKNOWN */
    Number most;          /* or UNKNOWN */
    bool no_surplus;      /* no more than `most` can match */
} SiftFilter;

typedef struct {
    QueueGrip grip;
    SiftFilter filter;
    Number before; /* the depth when its step began; UNKNOWN until then */
    Sweep sweep;
    TurnTally turn;
    bool finished; /* its step is, so these are known: */
    Number left;   /* matches that the broker shows and does not give out */
    Number unseen; /* messages that could not be looked at; UNKNOWN if not even counted */
    bool full;     /* the queue is at its memory limit, and so blocks its producers */
} Sift;

/* One for each operand, with one connection for all. */
typedef ARRAY(Sift) Sifts;

bool sifts_open(Task *task, SiftFilter filter, Sifts *sifts);

/* Says what the queue holds, and what may happen to the messages that stay. It has the broker check
 * the selector. */
bool sift_plan(Sift *sift);
const char *sift_command(const Sift *sift); /* how it finds and takes them, for a step */

/* True even if it had to leave some, so that other queues get their turn. */
bool sift_run(Sift *sift, const Taker *taker);

/* The last step: it fails if any match is, or may be, left. */
void sifts_plan_check(Task *task, Sifts *sifts);

/* After a failure: a denial before any change is a refusal. Always false. */
bool sifts_fail(Task *task, const Sifts *sifts);

/* Before and after, and the JSON. `verb` is "removed", and names the key too. */
void sifts_report(Task *task, const Sifts *sifts, const char *verb);

#endif
