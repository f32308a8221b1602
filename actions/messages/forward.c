#include "actions/messages/forward.h"

#include "probes/openwire/client_write.h"
#include "probes/openwire/codec.h"

/* A batch is buffered until all of it has been acknowledged. A queue treats a message as a
 * duplicate if the message comes back before the acknowledgement of its batch. */
typedef struct {
    Task *task;
    ForwardOps ops;
    Buf frames;
    size_t ends[TRANSACTION_MESSAGES], count; /* where each message ends in `frames` */
    BatchSink sink;
} Forwarder;

static bool buffer_message(void *context, JmsMessage *message)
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
    bool sent =
        codec_read_message(scratch, frame, &message) ||
        TASK_FAIL(forwarder->task,
                  "a message could not be encoded for sending, so its batch stays in the queue");
    sent = sent && forwarder->ops.send(forwarder->ops.context, scratch, &message);
    arena_free(scratch);
    return sent;
}

static bool send_batch(void *context)
{
    const Forwarder *forwarder = context;
    const ForwardOps *ops = &forwarder->ops;
    bool sent = !ops->begin || ops->begin(ops->context);
    for (size_t i = 0; sent && i < forwarder->count; i++)
        sent = send_frame(forwarder, i ? forwarder->ends[i - 1] : 0, forwarder->ends[i]);
    return sent;
}

static void clear_batch(void *context, BatchOutcome outcome)
{
    (void)outcome;
    Forwarder *forwarder = context;
    buf_free(&forwarder->frames);
    forwarder->count = 0;
}

BatchSink *forward_sink(Task *task, ForwardOps ops)
{
    Forwarder *forwarder = ARENA_NEW(task->arena, Forwarder);
    *forwarder = (Forwarder){task, ops,
                             .sink = {forwarder, TRANSACTION_MESSAGES, TRANSACTION_BYTES,
                                      buffer_message, send_batch, clear_batch, .sends = true}};
    return &forwarder->sink;
}
