/* When each broker accepted clients, for a post-mortem. This reads a finished timeline, with the
 * conclusions of active_periods.h in it, so it also works on a bundle and for a pair that has only
 * polls and no logs. */
#ifndef AMQTOP_CHECKS_TIMELINE_ACTIVE_SPANS_H
#define AMQTOP_CHECKS_TIMELINE_ACTIVE_SPANS_H

#include "probes/model/snapshot.h"

typedef enum {
    SPAN_END_UNKNOWN, /* the broker was not seen to end, and is not seen to be active now */
    SPAN_ONGOING,
    SPAN_STOPPED,
    SPAN_LOCK_LOST,
    SPAN_UNCLEAN_STOP, /* for this and the next, `until` is only the first sign of the end */
    SPAN_SEEN_INACTIVE,
} SpanEnd;

typedef struct {
    size_t broker;        /* WHOLE_PAIR for a time in which no broker was active */
    WallTime from, until; /* either may be UNKNOWN */
    bool began_earlier;   /* `from` is only the first sign */
    SpanEnd end;
} ActiveSpan;

typedef ARRAY(ActiveSpan) ActiveSpans;

/* Sorted by `from`. A time without an active broker is listed only if both logs cover it. */
ActiveSpans active_spans(Arena *arena, const Snapshot *snapshot);

#endif
