/* The notices that wait for one receiver, and the order in which they are tried. It does no I/O and
 * reads no clock.
 *
 * Notices are delivered in order, so a failed notice is retried before the next is tried, with a
 * growing pause. But a receiver may refuse one notice for ever, and that must not hold back the
 * rest. So once the oldest has failed a few times, the others are tried too; a split-brain is tried
 * after the first failure. A notice that has been overtaken says so when it is delivered. */
#ifndef AMQTOP_NOTIFY_OUTBOX_H
#define AMQTOP_NOTIFY_OUTBOX_H

#include <stdbool.h>

#include "probes/base/arena.h"
#include "probes/base/clock.h"

enum { OUTBOX_LIMIT = 1000, OUTBOX_MAX_AGE = 7 * DAY, OUTBOX_MAX_PAUSE = MINUTE };

/* A notice as it is sent. */
typedef struct {
    const char *json;  /* an object, without `text` and `late` */
    const char *text;  /* for a chat */
    const char *title; /* for the log */
    WallTime at;
    bool urgent, overtaken;
    int failures;
} Outgoing;

/* A zeroed Outbox is empty. */
typedef struct {
    ARRAY(Outgoing *) waiting; /* oldest first; the outbox owns each, at a fixed address */
    Millis retry_at;           /* of the oldest */
    bool may_overtake;         /* no other notice has failed since the oldest last did */
} Outbox;

void outbox_free(Outbox *outbox);

void outbox_add(Outbox *outbox, const Outgoing *notice); /* copies the notice */

/* Gives the notice to try now, or NULL. Pass it to one of the next two functions before you call
 * this one again. */
Outgoing *outbox_next(const Outbox *outbox, Millis now);
void outbox_delivered(Outbox *outbox, Outgoing *notice); /* frees the notice */
void outbox_failed(Outbox *outbox, Outgoing *notice, Millis now);

/* Gives the oldest notice if it is past a limit above, or else NULL. */
Outgoing *outbox_expired(const Outbox *outbox, WallTime now);
void outbox_remove(Outbox *outbox, Outgoing *notice); /* frees the notice */

/* The JSON to send now, as one line with its newline. */
char *outgoing_line(Arena *arena, const Outgoing *notice, WallTime now);

#endif
