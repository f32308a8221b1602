#include "actions/messages/forward.h"

#include "probes/openwire/client_write.h"
#include "probes/openwire/codec.h"

/* A batch waits here until all of it has been acknowledged: a queue takes a message for a duplicate
 * if it comes back before the acknowledgement of any that come with it. */
typedef struct {
    Task *task;
    ForwardOps forwarding;
    Buf frames;
    size_t ends[TRANSACTION_MESSAGES], count;
    BatchSink sink;
} Forwarder;

static bool hold(void *context, JmsMessage *message)
{
    Forwarder *forwarder = context;
    codec_add_message(&forwarder->frames, message);
    forwarder->ends[forwarder->count++] = forwarder->frames.length;
    return true;
}

static bool send_frame(const Forwarder *forwarder, size_t from, size_t to)
{
    Arena *scratch = arena_new();
    JmsMessage message;
    ByteSpan frame = {(const unsigned char *)forwarder->frames.data + from, to - from};
    bool sent = codec_read_message(scratch, frame, &message)
                    ? forwarder->forwarding.send(forwarder->forwarding.context, scratch, &message)
                    : TASK_FAIL(forwarder->task, "a message cannot be encoded again, and stays");
    arena_free(scratch);
    return sent;
}

static bool send_held(void *context)
{
    const Forwarder *forwarder = context;
    const ForwardOps *forwarding = &forwarder->forwarding;
    bool sent = !forwarding->begin || forwarding->begin(forwarding->context);
    for (size_t i = 0; sent && i < forwarder->count; i++)
        sent = send_frame(forwarder, i ? forwarder->ends[i - 1] : 0, forwarder->ends[i]);
    return sent;
}

static void drop_held(void *context, BatchFate fate)
{
    (void)fate;
    Forwarder *forwarder = context;
    buf_free(&forwarder->frames);
    forwarder->count = 0;
}

BatchSink *forward_sink(Task *task, ForwardOps forwarding)
{
    Forwarder *forwarder = ARENA_NEW(task->arena, Forwarder);
    *forwarder = (Forwarder){task, forwarding,
                             .sink = {forwarder, TRANSACTION_MESSAGES, TRANSACTION_BYTES, hold,
                                      send_held, drop_held, .sends = true}};
    return &forwarder->sink;
}
