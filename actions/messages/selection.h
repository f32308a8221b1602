/* Which of a queue's messages the operator has chosen. `purge`, `retry`, `move` and `copy` take the
 * same options for that, and describe the choice in the same words. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SELECTION_H
#define AMQTOP_ACTIONS_MESSAGES_SELECTION_H

#include "actions/engine/task.h"

#define SELECTOR "--selector"
#define OLDER_THAN "--older-than"
#define COUNT "--count"
#define ID "--id"

/* For an action's table of options. `VERB` is a string literal, such as "Remove". */
#define SELECTION_OPTIONS(VERB)                                                                    \
    {SELECTOR, "TEXT", .help = VERB " only the messages that match this JMS selector"},            \
        {OLDER_THAN, "AGE", .help = VERB " only the messages older than this, such as 90m or 7d"}, \
        {COUNT, "N", .help = VERB " only the first N matching messages of each queue"},            \
    {                                                                                              \
        ID, "ID", VERB " only the message with this id; may be repeated", .repeats = true          \
    }

/* A message must pass every test that is set. */
typedef struct {
    const char *selector; /* or NULL */
    Millis older_than;    /* or UNKNOWN */
    Number count;         /* or UNKNOWN; never together with `ids` */
    Strings ids;          /* without duplicates */
} Selection;

#define SELECTION_OF_ALL ((Selection){.older_than = UNKNOWN, .count = UNKNOWN})

bool selection_parse(Task *task, Selection *selection);

/* Whether it tests the messages. A count alone does not. */
bool selection_has_condition(const Selection *selection);

/* How many messages of one queue it selects at most, or UNKNOWN. */
Number selection_limit(const Selection *selection);

/* Whether several messages of one queue may have one of its ids. An AMQP client chooses its ids,
 * and the broker does not check them. */
bool selection_ids_may_repeat(const Selection *selection);

/* Fails if more of the queue's messages match than the selection has ids. */
bool selection_check_repeats(Task *task, const Selection *selection, const char *queue,
                             Number matches);

/* Each returns a selector, or NULL for every message. The first leaves the age out. `now` is on the
 * broker's clock. */
const char *selection_selector(Arena *arena, const Selection *selection);
const char *selection_selector_at(Arena *arena, const Selection *selection, WallTime now);

/* For a plan's effect: "3 picked messages", "all 1,200 messages". `depth` is that of all the queues
 * together. `narrowed` means that the action has a condition of its own. */
const char *selection_title(Task *task, const Selection *selection, Number depth, bool narrowed);

/* The operands: "orders", or "3 queues". */
const char *selection_queues(Task *task);

/* For a plan's details: "every message sent over 7d ago where n > 5". `noun` is singular. */
const char *selection_describe(Task *task, const Selection *selection, const char *noun);

/* `found` has the ids of the messages that the action has dealt with. The first fails unless it has
 * every id of the selection, and `why` then completes "Such a message ...". The second reports the
 * ids that it lacks, and adds the array `missing_ids` to the JSON. */
#define HAS_LEFT_THE_QUEUE "has left the queue, or was never in it"
bool selection_check_ids(Task *task, const Selection *selection, Strings found, const char *why);
void selection_report_ids(Task *task, const Selection *selection, Strings found);

#endif
