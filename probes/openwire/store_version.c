#include "probes/openwire/store_version.h"

#include "probes/openwire/loose.h"

/* An old subscription ends where noLocal would be. */
static bool is_old_subscription(ByteSpan fields)
{
    loose_take_text(&fields, NULL); /* the client id */
    loose_take_destination(&fields, NULL);
    loose_take_text(&fields, NULL); /* the selector */
    loose_take_text(&fields, NULL); /* the name */
    if (fields.length)
        loose_take_destination(&fields, NULL);
    return fields.data && !fields.length;
}

/* The id of an old message starts with its producer, and that of a new message with a text. */
static bool is_old_message(ByteSpan fields)
{
    bytes_take(&fields, LOOSE_COMMAND_HEAD);
    loose_take_object(&fields); /* the producer */
    loose_take_destination(&fields, NULL);
    loose_take_object(&fields); /* the transaction */
    loose_take_destination(&fields, NULL);
    loose_expect(&fields, loose_take_type(&fields) == TYPE_MESSAGE_ID);
    return loose_take_type(&fields) == TYPE_PRODUCER_ID;
}

bool openwire_has_old_layout(ByteSpan frame)
{
    bytes_take_u32(&frame);
    int64_t type = loose_take_integer(&frame, 1);
    if (type == TYPE_SUBSCRIPTION_INFO)
        return is_old_subscription(frame);
    return type >= JMS_PLAIN && type <= JMS_BLOB && is_old_message(frame);
}
