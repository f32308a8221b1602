#include "actions/common/filler.h"

#include "probes/openwire/client_write.h"

bool filler_send(OpenWire *client, const char *queue, size_t bytes, Deadline deadline)
{
    Error error = {0};
    Arena *arena = arena_new();
    JmsMessage filler = {JMS_BYTES, .destination = jms_queue(queue),
                         .body = {arena_alloc(arena, bytes, 1), bytes}};
    openwire_begin(client);
    /* A send in a transaction has no reply. But the broker processes a connection's commands in
     * order, so the reply to the listing shows that it has processed the send. */
    bool sent = openwire_send(client, &filler, deadline, &error) &&
                openwire_list_queues(client, arena, &(Strings){0}, deadline, &error);
    arena_free(arena);
    return sent;
}
