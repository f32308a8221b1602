/* probes/notify decides what `amqtop watch` reports, and delivers it.
 *
 * A notice reports one change of a pair. verdict_notices.h and finding_notices.h find the notices
 * that are due, by comparing each snapshot with what has been reported. They do no I/O and read no
 * clock. Each notice then waits in an outbox (outbox.h) until a receiver (receiver.h) accepts it.
 * notify_state.h holds all of this, and keeps it across restarts. */
#ifndef AMQTOP_NOTIFY_NOTICE_H
#define AMQTOP_NOTIFY_NOTICE_H

#include "probes/model/snapshot.h"

typedef enum { NOTICE_VERDICT, NOTICE_FINDING, NOTICE_EVENTS } NoticeEvent;

/* What a notice of the verdict reports. A member that a snapshot does not show keeps its earlier
 * value, so `active` is the broker that was last seen to be the only active one. */
typedef struct {
    Verdict verdict;
    bool contested;
    size_t active; /* PAIR_SIZE until a broker has been seen to be active */
    Number pid;    /* of that broker, or UNKNOWN */
} VerdictState;

/* It borrows from the snapshot for which it was made. */
typedef struct {
    NoticeEvent event;
    /* With NOTICE_VERDICT, the finding that explains the verdict, or NULL. */
    const Finding *finding;

    /* For NOTICE_VERDICT. */
    VerdictState was, is;
    bool is_first; /* nothing was reported before, so `was` means nothing */
    bool unclean;  /* the broker that was active did not stop cleanly */
    bool is_test;

    /* For NOTICE_FINDING. */
    FindingChange change;   /* CHANGE_NEW, CHANGE_WORSE or CHANGE_GONE */
    Strings other_subjects; /* of findings with the same id, severity and change */
} Notice;

typedef ARRAY(Notice) Notices;

static inline bool verdict_state_is_takeover(VerdictState was, VerdictState is)
{
    return was.active != PAIR_SIZE && was.active != is.active;
}

static inline bool verdict_state_is_restart(VerdictState was, VerdictState is)
{
    return was.active == is.active && known(was.pid) && was.pid != is.pid;
}

#endif
