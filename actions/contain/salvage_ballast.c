#include "actions/contain/salvage_ballast.h"

#include "actions/common/browse_limits.h"
#include "probes/openwire/client_write.h"

enum { HEAVIEST = 16 << 20, MOST_PERCENT = 10 };

/* In bytes; 0 for none. A consumer would make room again. */
static size_t weight_for(const QueueStats *queue_stats)
{
    if (queue_stats->consumers != 0 || queue_stats->cursor_has_space != YES ||
        queue_stats->memory_limit <= 0 || queue_stats->memory_bytes <= 0 ||
        queue_stats->broker_memory_percent >= 100 - MOST_PERCENT)
        return 0;
    Number percent = queue_stats->memory_limit / 100 + 1;
    Number lacking = percent * BROWSE_HIGH_WATER_PERCENT - queue_stats->memory_bytes;
    return lacking > 0 && lacking <= HEAVIEST && lacking <= percent * MOST_PERCENT ? (size_t)lacking
                                                                                   : 0;
}

/* A send in a transaction has no reply, but the broker takes a connection's commands in turn. */
static bool await_broker(OpenWire *client, Arena *arena, Deadline deadline, Error *error)
{
    return openwire_list_queues(client, arena, &(Strings){0}, deadline, error);
}

OpenWire *ballast_load(const OpenWireTarget *target, const char *queue,
                       const QueueStats *queue_stats, Deadline deadline)
{
    size_t weight = weight_for(queue_stats);
    Error error = {0};
    OpenWire *client = weight ? openwire_connect(target, deadline, &error) : NULL;
    if (!client)
        return NULL;
    Arena *arena = arena_new();
    JmsMessage ballast = {JMS_BYTES, .destination = jms_queue(queue),
                          .body = {arena_alloc(arena, weight, 1), weight}};
    openwire_begin(client);
    bool loaded = openwire_send(client, &ballast, deadline, &error) &&
                  await_broker(client, arena, deadline, &error);
    arena_free(arena);
    if (!loaded)
        openwire_free(client);
    return loaded ? client : NULL;
}
