/* What the actions that remove messages share: taking every message off a queue that matches a
 * filter and was there at the confirmation.
 *
 * A take consumes the matches within the broker's memory, and then counts the matches that are
 * left. A browse counts those that are paged in, and the journals count the rest. If some are left
 * and --rotate was given, the take rotates the queue and counts again. The action succeeds only if
 * the count proves that no match is left. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H
#define AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_H

#include "actions/messages/rotate.h"
#include "actions/messages/selection.h"

/* For an action's table of options. */
#define ROTATE_OPTION                                                                              \
    {                                                                                              \
        ROTATE, NULL,                                                                              \
            .help = "Reach matches deep in the queue by consuming the other messages and sending " \
                    "them to its back. This rewrites those messages"                               \
    }
#define ROTATION_OPTIONS                                                              \
    ROTATE_OPTION,                                                                    \
    {                                                                                 \
        FINISH_ROTATION, NULL, .help = "Do nothing but finish an interrupted " ROTATE \
    }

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

/* Reads SELECTION_OPTIONS, and checks ROTATION_OPTIONS. */
bool filtered_takes_parse(Task *task, Selection *selection);

bool filtered_takes_open(Task *task, TakeFilter filter, FilteredTakes *takes);

/* Adds to the plan what the queue contains, and what may happen to the messages that stay. */
bool filtered_take_plan(FilteredTake *take);

/* Then states the effect, the outage and the confirmation, as in "Moves 3 picked messages from
 * orders to orders.held". `verb` is its first word, and `where` follows the queue, or is "". */
void filtered_takes_plan_summary(Task *task, const FilteredTakes *takes, const char *verb,
                                 const char *where);

/* The take's condition and selection without the age, or NULL for every message. */
const char *filtered_take_selector(const FilteredTake *take);

/* Describes the calls that find and take the matches, for a step's `command`. */
const char *filtered_take_command(const FilteredTake *take);

/* Makes the whole plan for --finish-rotation. */
bool filtered_takes_plan_finish(Task *task, FilteredTakes *takes);

/* For an action whose state begins with its FilteredTakes. "rotation": a requested rotation is
 * safe. "unfinished-rotation": none is left unfinished; overriding this abandons that rotation. */
extern const Guard GUARD_ROTATION, GUARD_UNFINISHED_ROTATION;

/* Returns true even if matches are left, so that the other queues are still processed. */
bool filtered_take_run(FilteredTake *take, const BatchSink *sink);

/* Call this after a failure: it turns a 403 before any change into a refusal. Returns false. */
bool filtered_takes_fail(Task *task, const FilteredTakes *takes);

/* Adds the last steps, which fail if any match is or may be left, or if an id was not found.
 * `why_missing` is as for selection_check_ids(), or NULL if the action has no condition. */
void filtered_takes_plan_check(Task *task, FilteredTakes *takes, const char *why_missing);

/* Reports the result, and each queue before and after. `verb`, such as "removed", is the count's
 * JSON key too. `where` is as in the plan. */
void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb,
                           const char *where);

#endif
