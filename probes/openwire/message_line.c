#include "probes/openwire/message_line.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/properties.h"

LineChecksum message_line_checksum(const char *id, const char *line, size_t length)
{
    uLong sum = crc32_z(0, (const Bytef *)id, strlen(id));
    sum = crc32_z(sum, (const Bytef *)line + CHECKSUM_LENGTH, length - CHECKSUM_LENGTH);
    LineChecksum checksum;
    snprintf(checksum.text, sizeof checksum.text, CHECKSUM_START "%08" PRIx32 "\", ",
             (uint32_t)sum);
    return checksum;
}

static const char *to_base64(Arena *arena, ByteSpan bytes)
{
    unsigned char *text = arena_alloc(arena, bytes.length / 3 + 2, 4);
    EVP_EncodeBlock(text, bytes.data, (int)bytes.length);
    return (const char *)text;
}

static ByteSpan from_base64(Arena *arena, const char *text)
{
    if (!text)
        return (ByteSpan){0};
    size_t size = strlen(text);
    unsigned char *bytes = arena_alloc(arena, size / 4 + 1, 3);
    int length = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)size);
    length -= str_ends(text, "=") + str_ends(text, "=="); /* it counts the padding */
    return length < 0 ? (ByteSpan){0} : (ByteSpan){bytes, (size_t)length};
}

static const char *real_as_json(Arena *arena, const JmsProperty *property)
{
    bool is_double = property->type == PROPERTY_DOUBLE;
    double real = property_real(property);
    return arena_printf(arena, isfinite(real) ? "%.*g" : "\"%.*g\"", is_double ? 17 : 9, real);
}

static void put_property(JsonOut *line, Arena *arena, const JmsProperty *property)
{
    const char *name = java_text_read(arena, property->name),
               *text = property_text(arena, property);
    PropertyType type = property->type;
    if (text || type == PROPERTY_NULL)
        json_put_text(line, name, text);
    else if (type == PROPERTY_BOOLEAN)
        json_put_flag(line, name, tristate(property_number(property) != 0));
    else if (type <= PROPERTY_LONG)
        json_put_literal(line, name, arena_printf(arena, "%" PRId64, property_number(property)));
    else if (type <= PROPERTY_FLOAT)
        json_put_literal(line, name, real_as_json(arena, property));
    else
        json_put_text(line, name, to_base64(arena, property->value));
}

static void put_if_set(JsonOut *line, const char *key, const char *text)
{
    if (text)
        json_put_text(line, key, text);
}

/* These members are for people and their tools. amqtop reads all of them back from `openwire`. */
static void put_headers(JsonOut *line, Arena *arena, const JmsMessage *message)
{
    json_put_text(line, "id", jms_id_text(arena, &message->id));
    json_put_text(line, "destination", jms_destination_text(arena, message->destination));
    json_put_text(line, "kind", jms_kind_name(message->kind));
    json_put_flag(line, "persistent", tristate(message->persistent));
    json_put_number(line, "priority", message->priority);
    json_put_number(line, "timestamp", message->timestamp);
    json_put_number(line, "expiration", message->expiration);
    json_put_number(line, "redeliveries", message->redeliveries);
    put_if_set(line, "correlation_id", message->correlation_id);
    put_if_set(line, "type", message->type);
    put_if_set(line, "reply_to", jms_destination_text(arena, message->reply_to));
    put_if_set(line, "original_destination",
               jms_destination_text(arena, message->original_destination));
    put_if_set(line, "group_id", message->group_id);
    put_if_set(line, "user_id", message->user_id);
    if (message->compressed)
        json_put_flag(line, "compressed", YES);
    json_begin_object(line, "properties");
    for (PropertyWalk walk = properties_walk(message->properties); properties_next(&walk);)
        put_property(line, arena, &walk.at);
    json_end_object(line);
}

/* NULL unless the body can be rebuilt from the text, byte for byte. */
static const char *body_as_text(Arena *arena, const JmsMessage *message)
{
    ByteSpan body = message->body, text = bytes_take_string(&body);
    bool plain = message->kind == JMS_TEXT && !message->compressed && !body.length &&
                 java_text_is_plain(text);
    return plain ? java_text_read(arena, text) : NULL;
}

void message_line_put(JsonOut *line, const JmsMessage *message)
{
    Arena *arena = arena_new();
    put_headers(line, arena, message);
    const char *text = body_as_text(arena, message);
    if (text)
        json_put_text(line, "text", text);
    else if (message->body.data)
        json_put_text(line, "body", to_base64(arena, message->body));

    JmsMessage bodiless = *message;
    bodiless.body = (ByteSpan){0};
    Buf frame = {0};
    codec_add_message(&frame, &bodiless);
    json_put_text(line, "openwire", to_base64(arena, bytes_of(&frame)));
    buf_free(&frame);
    arena_free(arena);
}

bool message_line_get(Arena *arena, const cJSON *line, JmsMessage *message)
{
    const char *text = json_get_text(line, "text"), *body = json_get_text(line, "body");
    if (!codec_read_message(arena, from_base64(arena, json_get_text(line, "openwire")), message))
        return false;
    message->body = text ? java_text_body(arena, text) : from_base64(arena, body);
    return !body || message->body.data;
}
