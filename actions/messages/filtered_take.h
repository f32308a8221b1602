/* All the messages of one queue that match, and were there at the confirmation: what `purge` and
 * `retry` share. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H
#define AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H

#include "actions/messages/rotate.h"

/* The names of the guards whose tests are below. */
#define ROTATION_GUARD "rotation"
#define UNFINISHED_GUARD "unfinished-rotation"

/* For an action's table of options. */
#define ROTATION_OPTIONS                                                                         \
    {ROTATE, NULL,                                                                               \
     .help = "Reach matches deep in the queue by consuming the other messages and sending them " \
             "to its back. This rewrites those messages"},                                       \
    {                                                                                            \
        FINISH_ROTATION, NULL, .help = "Do nothing but finish an interrupted " ROTATE            \
    }

typedef struct {
    const char *selector; /* or NULL */
    Millis older_than;    /* or UNKNOWN */
    Number most;          /* or UNKNOWN */
    bool no_surplus;      /* no more than `most` can match */
    bool sends;           /* the matches are sent on, not only saved */
    const char *implied;  /* a selector that every match also meets, for the journals; or NULL */
} TakeFilter;

typedef struct {
    QueueSession session;
    TakeFilter filter;
    const char *resend_obstacle; /* why the broker's configuration forbids a rotation; or NULL */
    Number before;               /* the depth when its step began; UNKNOWN until then */
    Number in_flight; /* then, if the way of taking messages does not spare those; else 0 */
    bool was_full;    /* then */
    WallTime cutoff;  /* the confirmation, by the broker's clock */
    MatchConsumer matches;
    Rotation rotation;

    bool finished;       /* its step is, so these are known: */
    Number held;         /* matches that the broker shows and does not give out */
    Number unseen;       /* messages that the broker did not show; UNKNOWN if not even counted */
    Number left;         /* matches that are still there, at least */
    Number left_at_most; /* or UNKNOWN */
    const char *doubt;   /* why those two differ, as a clause */
    bool mixed_priorities;
    bool full; /* the queue is at its memory limit, and so blocks its producers */
} FilteredTake;

/* One for each operand, with one connection for all. */
typedef ARRAY(FilteredTake) FilteredTakes;

bool filtered_takes_parse(Task *task); /* checks ROTATION_OPTIONS */
bool filtered_takes_open(Task *task, TakeFilter filter, FilteredTakes *takes);

/* Says what the queue holds, and what may happen to the messages that stay. */
bool filtered_take_plan(FilteredTake *take);
const char *
filtered_take_command(const FilteredTake *take); /* how it finds and takes them, for a step */

/* The whole plan for FINISH_ROTATION. */
bool filtered_takes_plan_finish(Task *task, FilteredTakes *takes);

/* The tests of two guards of the kind GUARD_PLAN. The second is overridable, and overriding it
 * gives the unfinished rotation up. */
bool filtered_takes_may_rotate(Task *task, const FilteredTakes *takes);
bool filtered_takes_mind_unfinished(Task *task, const FilteredTakes *takes);

/* True even if it had to leave some, so that other queues get their turn. */
bool filtered_take_run(FilteredTake *take, const BatchSink *sink);

/* Why `--rotate` would not reach the matches that are left, as a clause; or NULL. */
const char *filtered_take_rotation_obstacle(const FilteredTake *take);

/* After a failure: a denial before any change is a refusal. Always false. */
bool filtered_takes_fail(Task *task, const FilteredTakes *takes);

#endif
