/* What will hurt the pair next: the outcome of every check. A shared value. */
#ifndef AMQTOP_MODEL_REVIEW_H
#define AMQTOP_MODEL_REVIEW_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/model/tone.h"

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL } Severity;

/* Since the last `amqtop review`. */
typedef enum { CHANGE_UNKNOWN, CHANGE_SAME, CHANGE_NEW, CHANGE_WORSE, CHANGE_GONE } FindingChange;

typedef struct {
    const char *id;      /* its check's */
    const char *subject; /* with the id, it names the finding from one review to the next */
    Severity severity;
    const char *summary; /* one sentence that stands alone, subject included */
    Strings evidence;
    const char *cause;
    const char *advice; /* may have several lines */
    double measure;     /* the larger the worse, such as messages or bytes; NAN if it has none */
    FindingChange change;
    const char *muted_because; /* NULL unless it is muted */
    WallTime muted_until;
} Finding;

typedef ARRAY(Finding) Findings;

typedef enum { OUTCOME_PASSED, OUTCOME_RAISED, OUTCOME_NOT_CHECKED } CheckOutcome;

typedef struct {
    const char *id;
    CheckOutcome outcome;
    const char *gap;   /* why it was not checked, or only in part; else NULL */
    bool lacks_access; /* the gap is a link or a permission that is missing */
} CheckResult;

/* What is known of one durable subscription's idleness. JMX has no such times, so each review
 * carries them on from the last. */
typedef struct {
    const char *client_id, *name;
    WallTime offline_since; /* it has been offline at least since; UNKNOWN while online */
    WallTime unacked_since; /* messages have waited since, with no acknowledgement; or UNKNOWN */
    Number dequeued, pending;
    Tristate orphaned;
    Number dispatched;
} Idleness;

typedef struct {
    WallTime at;
    Findings findings;  /* worst first; muted ones after the rest */
    Findings gone;      /* raised by the last `amqtop review`, and now seen to have ended */
    Findings unchecked; /* raised by it too, and their check could not run now */
    ARRAY(CheckResult) checks;
    WallTime compared_with; /* when that last review was; or UNKNOWN */

    ARRAY(Idleness) subscriptions; /* sorted by client id, then name */
    const char *broker_id;         /* whose counters those are, or NULL */
    WallTime subscriptions_at;     /* when they were read */
} Review;

const char *severity_name(Severity severity);
Tone severity_tone(Severity severity);
const char *change_name(FindingChange change); /* NULL for CHANGE_UNKNOWN */
const char *outcome_name(CheckOutcome outcome);

/* These go by id, then subject. */
int finding_compare(const void *a, const void *b);
void findings_sort(Findings findings);
const Finding *findings_find(Findings sorted, const Finding *like); /* or NULL */

bool review_ran_in_full(const Review *review, const char *id);

/* By the worst finding that is not muted; with nothing critical, 3 if any check was blind. */
int review_exit_code(const Review *review);

/* NULL if `review` is, or has no such subscription. */
const Idleness *review_idleness(const Review *review, const char *client_id, const char *name);

#endif
