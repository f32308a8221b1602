/* What comes before a take (filtered_take.h) changes anything: its options, plan and guards. */
#ifndef AMQTOP_ACTIONS_MESSAGES_TAKE_PLAN_H
#define AMQTOP_ACTIONS_MESSAGES_TAKE_PLAN_H

#include "actions/messages/filtered_take.h"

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

/* Reads SELECTION_OPTIONS, and checks ROTATION_OPTIONS. */
bool filtered_takes_parse(Task *task, Selection *selection);

/* Adds to the plan what the queue contains, and what may happen to the messages that stay. */
bool filtered_take_plan(FilteredTake *take);

/* Then states the effect, the outage and the confirmation, as in "Moves 3 picked messages from
 * orders to orders.held". `verb` is its first word, and `where` follows the queue, or is "". */
void filtered_takes_plan_summary(Task *task, const FilteredTakes *takes, const char *verb,
                                 const char *where);

/* Describes the calls that find and take the matches, for a step's `command`. */
const char *filtered_take_command(const FilteredTake *take);

/* Makes the whole plan for --finish-rotation. */
bool filtered_takes_plan_finish(Task *task, FilteredTakes *takes);

/* For an action whose state begins with its FilteredTakes. "rotation": a requested rotation is
 * safe. "unfinished-rotation": none is left unfinished; overriding this abandons that rotation. */
extern const Guard GUARD_ROTATION, GUARD_UNFINISHED_ROTATION;

#endif
