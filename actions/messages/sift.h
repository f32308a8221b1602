/* All the messages of one queue that match, and were there at the confirmation: what `purge` and
 * `retry` share. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_SIFT_H
#define AMQTOP_ACTIONS_SIFT_H

#include "actions/messages/rotate.h"

/* The names of the guards whose tests are below. */
#define ROTATION_GUARD "rotation"
#define UNFINISHED_GUARD "unfinished-rotation"

/* For an action's table of options. */
#define ROTATION_OPTIONS                                                    \
    {ROTATE, NULL, .help = "re-send the others, to reach deep matches"},    \
    {                                                                       \
        FINISH_ROTATION, NULL, .help = "only finish an interrupted " ROTATE \
    }

typedef struct {
    const char *selector; /* or NULL */
    Millis older_than;    /* or UNKNOWN */
    Number most;          /* or UNKNOWN */
    bool no_surplus;      /* no more than `most` can match */
    bool sends;           /* the matches are sent on, not only saved */
    const char *implied;  /* a selector that every match also meets, for the journals; or NULL */
} SiftFilter;

typedef struct {
    QueueGrip grip;
    SiftFilter filter;
    const char *resend_obstacle; /* why the broker's configuration forbids a rotation; or NULL */
    Number before;               /* the depth when its step began; UNKNOWN until then */
    Number in_flight; /* then, if the way of taking messages does not spare those; else 0 */
    bool was_full;    /* then */
    WallTime cutoff;  /* the confirmation, by the broker's clock */
    Sweep sweep;
    Rotation rotation;

    bool finished;       /* its step is, so these are known: */
    Number held;         /* matches that the broker shows and does not give out */
    Number unseen;       /* messages that the broker did not show; UNKNOWN if not even counted */
    Number left;         /* matches that are still there, at least */
    Number left_at_most; /* or UNKNOWN */
    const char *doubt;   /* why those two differ, as a clause */
    bool mixed_priorities;
    bool full; /* the queue is at its memory limit, and so blocks its producers */
} Sift;

/* One for each operand, with one connection for all. */
typedef ARRAY(Sift) Sifts;

bool sifts_parse(Task *task); /* checks ROTATION_OPTIONS */
bool sifts_open(Task *task, SiftFilter filter, Sifts *sifts);

/* Says what the queue holds, and what may happen to the messages that stay. */
bool sift_plan(Sift *sift);
const char *sift_command(const Sift *sift); /* how it finds and takes them, for a step */

/* The whole plan for FINISH_ROTATION. */
bool sifts_plan_finish(Task *task, Sifts *sifts);

/* The tests of two guards of the kind GUARD_PLAN. The second is overridable, and overriding it
 * gives the unfinished rotation up. */
bool sifts_may_rotate(Task *task, const Sifts *sifts);
bool sifts_mind_unfinished(Task *task, const Sifts *sifts);

/* True even if it had to leave some, so that other queues get their turn. */
bool sift_run(Sift *sift, const Taker *taker);

/* Why `--rotate` would not reach the matches that are left, as a clause; or NULL. */
const char *sift_rotation_obstacle(const Sift *sift);

/* The last step: it fails if any match is, or may be, left. */
void sifts_plan_check(Task *task, Sifts *sifts);

/* After a failure: a denial before any change is a refusal. Always false. */
bool sifts_fail(Task *task, const Sifts *sifts);

/* Before and after, and the JSON. `verb` is "removed", and names the key too. */
void sifts_report(Task *task, const Sifts *sifts, const char *verb);

#endif
