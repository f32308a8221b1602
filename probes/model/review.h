/* The outcome of every check of a pair, and the findings that the checks raised. A Review is a
 * shared value. */
#ifndef AMQTOP_MODEL_REVIEW_H
#define AMQTOP_MODEL_REVIEW_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/base/template.h"
#include "probes/model/tone.h"

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL } Severity;

/* How a finding has changed since the last `amqtop review`. */
typedef enum { CHANGE_UNKNOWN, CHANGE_SAME, CHANGE_NEW, CHANGE_WORSE, CHANGE_GONE } FindingChange;

typedef struct {
    const char *id;      /* the id of the check */
    const char *subject; /* with the id, it identifies the finding across reviews */
    Severity severity;
    const char *summary; /* one sentence that stands alone, and names the subject */
    Strings evidence;
    const char *cause;
    Template advice; /* see finding_advice() */
    double measure;  /* larger is worse, such as messages or bytes; may be NAN */
    FindingChange change;
    const char *muted_because; /* NULL unless the finding is muted */
    WallTime muted_until;
    const char
        *client; /* the name of the client at fault, or NULL; the history does not store it */
} Finding;

typedef ARRAY(Finding) Findings;

typedef enum { OUTCOME_PASSED, OUTCOME_RAISED, OUTCOME_NOT_CHECKED } CheckOutcome;

typedef struct {
    const char *id;
    CheckOutcome outcome;
    const char *gap;   /* why the check did not run, or ran only in part; or NULL */
    bool lacks_access; /* the gap is a missing connection or permission */
} CheckResult;

/* How long one durable subscription has been idle. JMX has no such times, so each review continues
 * them from the previous review. */
typedef struct {
    const char *client_id, *name;
    WallTime offline_since; /* offline since this time or earlier; UNKNOWN while online */
    WallTime unacked_since; /* messages have waited unacknowledged since this time; or UNKNOWN */
    Number dequeued, pending;
    Tristate orphaned;
    Number dispatched;
} Idleness;

typedef enum {
    CONSUMER_WORKING,
    CONSUMER_MAYBE_STUCK, /* it acknowledges nothing, and may be a browser or work in batches */
    CONSUMER_HOARDING,
    CONSUMER_STUCK,
} ConsumerState;

/* How long one consumer has had its unacknowledged messages. JMX has no such times either. */
typedef struct {
    const char *consumer; /* its id */
    Number dispatched, dequeued;
    WallTime unacked_since; /* it has held messages and acknowledged none since this time */
    WallTime given_at;      /* when it was last seen to get a message, or first seen */
    /* The messages that it held at `marked_at` are all acknowledged once `dequeued` is `mark`. */
    Number mark;
    WallTime marked_at;
    ConsumerState state; /* the history does not store this */
} Holding;

typedef struct {
    WallTime at;
    Findings findings;  /* worst first; muted ones after the rest */
    Findings gone;      /* raised by the last `amqtop review`, and known to have ended */
    Findings unchecked; /* raised by the last `amqtop review`; their check could not run now */
    ARRAY(CheckResult) checks;
    WallTime compared_with; /* the time of the last `amqtop review`; or UNKNOWN */

    ARRAY(Idleness) subscriptions; /* sorted by client id, then name */
    const char *broker_id; /* the broker start that the subscriptions' counters are from, or NULL */
    WallTime subscriptions_at; /* when the subscriptions were read */

    /* These are from the same broker start. */
    ARRAY(Holding) holdings;   /* sorted by consumer */
    Number connections_closed; /* at `subscriptions_at` */
} Review;

const char *severity_name(Severity severity);
Tone severity_tone(Severity severity);
const char *change_name(FindingChange change); /* NULL for CHANGE_UNKNOWN */
const char *outcome_name(CheckOutcome outcome);

/* Returns the next step, which may have several lines; or NULL. */
static inline const char *finding_advice(Arena *arena, const Finding *finding)
{
    return template_fill(arena, finding->advice, finding->subject);
}

/* The order is by id, then by subject. */
int finding_compare(const void *a, const void *b);
void findings_sort(Findings findings);
const Finding *findings_find(Findings sorted, const Finding *like); /* or NULL */

bool review_ran_in_full(const Review *review, const char *id);

/* Counts the findings of that severity that are not muted. Returns UNKNOWN if `review` is NULL, or
 * if there are none but a check lacked access. */
Number review_count(const Review *review, Severity severity);

/* The exit code follows the worst finding that is not muted. If no finding is critical and any
 * check lacked access, it is EXIT_UNKNOWN. */
int review_exit_code(const Review *review);

/* Returns NULL if `review` is NULL, or has no such subscription. */
const Idleness *review_idleness(const Review *review, const char *client_id, const char *name);

/* Returns NULL if `review` is NULL, or did not see that consumer hold messages. */
const Holding *review_holding(const Review *review, const char *consumer);

#endif
