#include "probes/messages/describe.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/messages/body.h"
#include "probes/openwire/java_text.h"

enum { HEADER_LIMIT = 4 * 1024 }; /* bytes of one header or property */

/* The length of the longest prefix that fits in `limit` bytes and splits no UTF-8 character. */
static size_t prefix_length(ByteSpan text, size_t limit)
{
    size_t length = MIN(text.length, limit);
    while (length && length < text.length && (text.data[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static const char *clipped(Arena *arena, const char *text, size_t limit)
{
    if (!text)
        return NULL;
    size_t length = prefix_length(bytes_of_text(text), limit);
    return arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static const char *date_if_set(Arena *arena, WallTime time)
{
    return time > 0 ? format_date(arena, time) : NULL;
}

static const char *number_if_set(Arena *arena, int number)
{
    return number ? arena_printf(arena, "%d", number) : NULL;
}

static MessageHeaders headers_of(Arena *arena, Arena *scratch, const JmsMessage *message)
{
    const MessageHeader standard[] = {
        {"JMSMessageID", jms_id_text(scratch, &message->id)},
        {"JMSTimestamp", date_if_set(scratch, message->timestamp)},
        {"JMSDestination", jms_destination_text(scratch, message->destination)},
        {"OriginalDestination", jms_destination_text(scratch, message->original_destination)},
        {"JMSDeliveryMode", message->persistent ? "PERSISTENT" : "NON_PERSISTENT"},
        {"JMSPriority", arena_printf(scratch, "%d", message->priority)},
        {"JMSExpiration", date_if_set(scratch, message->expiration)},
        {"JMSRedelivered", message->redeliveries > 0 ? "true" : NULL},
        {"JMSCorrelationID", message->correlation_id},
        {"JMSReplyTo", jms_destination_text(scratch, message->reply_to)},
        {"JMSType", message->type},
        {"JMSXGroupID", message->group_id},
        {"JMSXGroupSeq", number_if_set(scratch, message->group_sequence)},
        {"JMSXUserID", message->user_id},
    };
    MessageHeaders headers = {0};
    for (const MessageHeader *each = standard; each < standard + COUNT_OF(standard); each++)
        if (each->value)
            *ARRAY_PUSH(arena, headers) =
                (MessageHeader){each->name, clipped(arena, each->value, HEADER_LIMIT)};
    size_t first = headers.count;
    for (PropertyWalk walk = properties_walk(message->properties); properties_next(&walk);)
        *ARRAY_PUSH(arena, headers) =
            (MessageHeader){clipped(arena, java_text_read(scratch, walk.at.name), HEADER_LIMIT),
                            clipped(arena, property_format(scratch, &walk.at), HEADER_LIMIT)};
    if (headers.count > first)
        qsort(headers.items + first, headers.count - first, sizeof *headers.items, name_compare);
    return headers;
}

static void add_entries(Arena *arena, Arena *scratch, PropertyWalk walk, size_t limit,
                        Message *described)
{
    while (!described->body_cut && properties_next(&walk)) {
        const char *value = property_format(scratch, &walk.at);
        const char *name = walk.unnamed ? arena_printf(arena, "%zu", described->entries.count + 1)
                                        : java_text_read(arena, walk.at.name);
        *ARRAY_PUSH(arena, described->entries) =
            (MessageHeader){name, clipped(arena, value, limit)};
        size_t used = strlen(name) + strlen(value) + 1;
        described->body_cut = used > limit;
        limit -= MIN(used, limit);
    }
    described->body_cut |= walk.rest.length != 0;
    if (!walk.unnamed)
        SORT(described->entries, name_compare);
}

static void add_body(Arena *arena, Arena *scratch, const JmsMessage *message, size_t limit,
                     Message *described)
{
    Body body = body_read(scratch, message, MIN(limit, BODY_LIMIT));
    ByteSpan kept = {body.bytes.data, MIN(body.bytes.length, limit)};
    if (body.has_entries) {
        add_entries(arena, scratch, body.entries, limit, described);
    } else if (kept.data && message->kind == JMS_TEXT) {
        kept.length = prefix_length(body.bytes, limit);
        described->body = java_text_read(arena, kept);
        described->body_length = strlen(described->body);
    } else if (kept.data) {
        described->body = (const char *)bytes_copy(arena, kept).data;
        described->body_length = kept.length;
    }
    described->body_cut |= body.cut || (!body.has_entries && kept.length < body.bytes.length);
}

Message message_describe(Arena *arena, const JmsMessage *message, Number position,
                         size_t body_limit)
{
    Arena *scratch = arena_new();
    const char *cause = properties_text(scratch, message->properties, CAUSE_PROPERTY);
    Message described = {
        .id = jms_id_text(arena, &message->id),
        .position = position,
        .sent_at = message->timestamp > 0 ? message->timestamp : UNKNOWN,
        .origin = jms_destination_text(arena, message->original_destination),
        .cause = clipped(arena, cause, HEADER_LIMIT),
        .headers = headers_of(arena, scratch, message),
        .body_kind = jms_kind_name(message->kind),
        .size = (Number)message->body.length,
    };
    add_body(arena, scratch, message, body_limit, &described);
    arena_free(scratch);
    return described;
}
