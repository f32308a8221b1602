/* What a transport port sends to a client that logs in, lists the queues and browses one. */
#include "probes/openwire/client.h"
#include "tests/fuzz/fuzz.h"

static bool browse(OpenWire *client, Error *error)
{
    if (!openwire_browse(client, "orders", NULL, fuzz_deadline(), error))
        return false;
    ReceiveResult result;
    JmsMessage message;
    while ((result = openwire_receive(client, &message, fuzz_deadline(), error)) == RECEIVE_MESSAGE)
        CHECK(jms_kind_name(message.kind));
    return result != RECEIVE_FAILED;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Error error = {0};
    OpenWireTarget target = {"mq-a.invalid", .port = 61616};
    OpenWire *client = openwire_connect(&target, fuzz_deadline(), &error);
    Strings queues;
    bool sound = client && openwire_list_queues(client, arena, &queues, fuzz_deadline(), &error) &&
                 browse(client, &error);
    openwire_free(client);
    return fuzz_explained(sound, &error);
}
