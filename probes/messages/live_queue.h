/* A queue on a running broker: its counters, which kinds of browse are safe, and the browses. */
#ifndef AMQTOP_MESSAGES_LIVE_QUEUE_H
#define AMQTOP_MESSAGES_LIVE_QUEUE_H

#include "probes/jolokia/queue_stats.h"
#include "probes/messages/pair_access.h"
#include "probes/openwire/jms.h"

/* A browse is kept in amqtop's memory, and ends at either limit. */
enum { LIVE_QUEUE_MESSAGES = 50000, LIVE_QUEUE_BYTES = 64 * 1024 * 1024 };

typedef struct {
    const PairAccess *access;
    size_t broker;
    const Destination *row; /* borrowed from the snapshot */
    Jolokia *jolokia;       /* borrowed */
    QueueStats stats;       /* as of the last live_queue_refresh() */
} LiveQueue;

bool live_queue_refresh(LiveQueue *queue, Error *error);

/* Each gives a clause on why that browse would do harm, or NULL. */
const char *live_queue_why_not_browse(Arena *arena, const LiveQueue *queue);
const char *live_queue_why_not_preview(Arena *arena, const LiveQueue *queue);

typedef struct {
    Arena *arena;           /* has everything below; the caller frees it */
    ARRAY(ByteSpan) frames; /* for codec_read_message(), oldest first */
    bool is_preview;        /* from JMX; see preview.h */
    bool lacks_bodies;      /* they were too large for JMX */
    const char *shortfall;  /* a clause on why messages may be missing, or NULL */
} BrowsedMessages;

/* Browses over OpenWire, or for a `preview` reads the first page through JMX. `selector` may be
 * NULL. On failure `browsed` is zeroed. */
bool live_queue_browse(LiveQueue *queue, bool preview, const char *selector,
                       BrowsedMessages *browsed, Error *error);

#endif
