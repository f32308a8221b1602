/* What the actions that remove messages share: taking every message off a queue that matches a
 * filter and was there at the confirmation.
 *
 * A take consumes the matches within the broker's memory, and then counts the matches that are
 * left. A browse counts those that are paged in, and the journals count the rest. If some are left
 * and --rotate was given, the take rotates the queue and counts again. The action succeeds only if
 * the count proves that no match is left.
 *
 * take_plan.h has the options, the plan and the guards, and take_report.h the last steps and the
 * report. Every text that these modules return belongs to the task. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H
#define AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H

#include "actions/messages/rotate.h"
#include "actions/messages/selection.h"

typedef struct {
    Selection selection;   /* the operator's */
    const char *condition; /* a selector of the action's own, which must match too; or NULL */
    const char *implied;   /* a wider condition that amqtop can evaluate itself, or NULL */
    bool sends;            /* the matches are sent on, not only saved */
} TakeFilter;

typedef struct {
    QueueSession session;
    TakeFilter filter;
    const char *why_no_resend; /* why the broker's configuration forbids a rotation, or NULL */
    Number seen;               /* matches that the plan has browsed, or UNKNOWN */
    WallTime cutoff;           /* the time of the confirmation, on the broker's clock */
    MatchConsumer matches;
    Rotation rotation;

    /* As of the start of the step. */
    Number before;    /* the queue's depth; UNKNOWN until the step starts */
    Number in_flight; /* 0 if the take leaves in-flight messages with their consumers */
    bool was_full;

    /* The members after `finished` are valid only if it is true. */
    bool finished;
    Number withheld;         /* matches that a browse shows, but that the broker does not deliver */
    Number not_paged_in;     /* old messages that no browse has shown, or UNKNOWN */
    Number left, left_max;   /* bounds on the matches that are left; the second may be UNKNOWN */
    const char *why_inexact; /* why the two bounds differ, as a clause */
    bool mixed_priorities;
    bool full; /* the queue is at its memory limit, and so blocks its producers */
} FilteredTake;

/* One take for each operand. They share one OpenWire connection. */
typedef ARRAY(FilteredTake) FilteredTakes;

bool filtered_takes_open(Task *task, TakeFilter filter, FilteredTakes *takes);

/* The take's condition and selection without the age, or NULL for every message. */
const char *filtered_take_selector(const FilteredTake *take);

/* Returns true even if matches are left, so that the other queues are still processed. */
bool filtered_take_run(FilteredTake *take, const BatchSink *sink);

/* Call this after a failure: it turns a 403 before any change into a refusal. Returns false. */
bool filtered_takes_fail(Task *task, const FilteredTakes *takes);

/* For take_plan.c and take_report.c */

#define UNFINISHED_ROTATION "unfinished-rotation" /* the guard */

enum { TAKE_MAX_COUNTED = 2000 }; /* matches that one browse counts */

bool take_wants_rotation(const Task *task);    /* --rotate or --finish-rotation was given */
bool take_abandons_rotation(const Task *task); /* the guard above is overridden */
bool take_has_condition(const FilteredTake *take);
bool take_is_partial(const FilteredTake *take); /* it has a condition or a count */

/* Selects the matches that had arrived by `now`, which is on the broker's clock. */
const char *take_selector_at(const FilteredTake *take, WallTime now);

/* Fails unless the broker accepts the operator's selector. */
bool take_check_selector(FilteredTake *take);

/* Returns why --rotate would not reach the matches that are left, as a clause, or NULL. */
const char *take_why_no_rotation(const FilteredTake *take);

/* The step of --finish-rotation. `argument` is the FilteredTake. */
bool take_finish_rotation(Task *task, void *argument);

#endif
