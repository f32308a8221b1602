/* The pair, as a job, a command or an action hands it to this directory. */
#ifndef AMQTOP_MESSAGES_PAIR_ACCESS_H
#define AMQTOP_MESSAGES_PAIR_ACCESS_H

#include "probes/jolokia/broker_links.h"
#include "probes/model/observations.h"
#include "probes/model/snapshot.h"

/* Every pointer is borrowed. */
typedef struct {
    const PairConfig *pair;
    const BrokerLinks *links; /* one for each broker */
    /* A recent one, because it decides whether a browse is safe. */
    const Snapshot *snapshot;
    const Observations *observed; /* one for each broker */
    const Wakeup *cancel;         /* may be NULL */
    /* May be NULL. It is called often. `unit` is a constant, "MiB of journals" or "messages", and
     * `total` may be UNKNOWN. */
    void (*progress)(void *context, Number done, Number total, const char *unit);
    void *context;
} PairAccess;

/* The deadline for one request to the broker: `usual`, stretched if its host is slow. */
static inline Deadline access_timeout(const PairAccess *access, size_t broker, Millis usual)
{
    return deadline_in(observed_limit(&access->observed[broker], usual), access->cancel);
}

static inline void access_progress(const PairAccess *access, Number done, Number total,
                                   const char *unit)
{
    if (access->progress)
        access->progress(access->context, done, total, unit);
}

/* If so, sets the error. */
static inline bool access_is_cancelled(const PairAccess *access, Error *error)
{
    bool cancelled = access->cancel && wakeup_is_signalled(*access->cancel);
    if (cancelled)
        error_set(error, ERROR_CANCELLED, "cancelled");
    return cancelled;
}

#endif
