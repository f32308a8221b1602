#include "probes/jolokia/message.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"

static const char *const JMS_HEADERS[] = {
    "JMSMessageID", "JMSTimestamp",  "JMSDestination", "OriginalDestination", "JMSDeliveryMode",
    "JMSPriority",  "JMSExpiration", "JMSRedelivered", "JMSCorrelationID",    "JMSReplyTo",
    "JMSType",      "JMSXGroupID",   "JMSXGroupSeq",   "JMSXUserID",
};

static const char *const PROPERTY_TABLES[] = {
    "StringProperties", "BooleanProperties", "ByteProperties",  "ShortProperties",
    "IntProperties",    "LongProperties",    "FloatProperties", "DoubleProperties",
};

/* The length of the longest prefix that fits in `limit` bytes and splits no UTF-8 character. */
static size_t prefix_length(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static const char *header_text(Arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t length = prefix_length(text, MESSAGE_HEADER_LIMIT);
    return arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

/* cJSON rounds numbers above 2^53. Those are shown with an exponent, so that a rounded id does
 * not look exact. */
static const char *value_text(Arena *arena, const cJSON *value)
{
    if (cJSON_IsBool(value))
        return cJSON_IsTrue(value) ? "true" : "false";
    if (!cJSON_IsNumber(value))
        return header_text(arena, cJSON_GetStringValue(value));
    double number = value->valuedouble;
    if (number > -0x1p53 && number < 0x1p53 && number == (double)(int64_t)number)
        return arena_printf(arena, "%.0f", number);
    return arena_printf(arena, "%.15g", number);
}

static void add_header(Arena *arena, Message *message, const char *name, const char *text)
{
    if (text)
        *ARRAY_PUSH(arena, message->headers) = (MessageHeader){header_text(arena, name), text};
}

/* Recovers every digit of a long from PropertiesText, which looks like "{a=1, b=2}". */
static const char *exact_long(Arena *arena, const cJSON *property, const char *all)
{
    size_t length = strlen(property->string);
    for (const char *at = all; at && length && (at = strstr(at, property->string)); at += length) {
        if (at == all || !strchr("{ ", at[-1]) || at[length] != '=')
            continue;
        const char *digits = at + length + 1;
        if (strtod(digits, NULL) == property->valuedouble)
            return arena_strndup(arena, digits, strspn(digits, "-0123456789"));
    }
    return NULL;
}

static const char *property_text(Arena *arena, const cJSON *property, const cJSON *fields)
{
    const char *text = value_text(arena, property);
    const char *exact = cJSON_IsNumber(property) && strchr(text, 'e') &&
                                json_get(json_get(fields, "LongProperties"), property->string)
                            ? exact_long(arena, property, json_get_text(fields, "PropertiesText"))
                            : NULL;
    return exact ? exact : text;
}

static int compare_headers(const void *a, const void *b)
{
    return strcmp(((const MessageHeader *)a)->name, ((const MessageHeader *)b)->name);
}

static void read_headers(Arena *arena, const cJSON *fields, Message *message)
{
    for (size_t i = 0; i < COUNT_OF(JMS_HEADERS); i++)
        add_header(arena, message, JMS_HEADERS[i],
                   value_text(arena, json_get(fields, JMS_HEADERS[i])));
    size_t first = message->headers.count;
    for (size_t i = 0; i < COUNT_OF(PROPERTY_TABLES); i++) {
        const cJSON *table = json_get(fields, PROPERTY_TABLES[i]);
        for (const cJSON *each = cJSON_IsObject(table) ? table->child : NULL; each;
             each = each->next)
            add_header(arena, message, each->string, property_text(arena, each, fields));
    }
    if (message->headers.count > first)
        qsort(message->headers.items + first, message->headers.count - first, sizeof(MessageHeader),
              compare_headers);
}

/* Shows a BytesMessage as text if it has no control bytes, and otherwise in hex. Java's bytes
 * are signed. */
static void read_bytes(Arena *arena, const cJSON *fields, Message *message)
{
    Buf text = {0}, hex = {0};
    bool is_text = true;
    const cJSON *preview = json_get(fields, "BodyPreview");
    for (const cJSON *each = cJSON_IsArray(preview) ? preview->child : NULL;
         each && text.length < MESSAGE_BODY_LIMIT; each = each->next) {
        unsigned char byte = (unsigned char)each->valueint;
        is_text = is_text && (byte >= ' ' || isspace(byte));
        buf_printf(&hex, "%s%02x", !text.length ? "" : text.length % 16 ? " " : "\n", byte);
        buf_add(&text, &byte, 1);
    }
    message->body_cut = json_get_number(fields, "BodyLength") > (Number)text.length;
    message->body = buf_finish(is_text ? &text : &hex, arena);
    buf_free(is_text ? &hex : &text);
}

static void read_body(Arena *arena, const cJSON *fields, Message *message)
{
    static const struct {
        const char *field, *kind;
    } BODIES[] = {
        {"BodyLength", "bytes"}, {"Text", "text"}, {"ContentMap", "map"}, {"Url", "blob"}};
    size_t i = 0;
    while (i < COUNT_OF(BODIES) && !json_get(fields, BODIES[i].field))
        i++;
    message->body_kind = i < COUNT_OF(BODIES) ? BODIES[i].kind : "object or stream";
    const char *text = i < COUNT_OF(BODIES) ? json_get_text(fields, BODIES[i].field) : NULL;
    if (text) {
        size_t length = prefix_length(text, MESSAGE_BODY_LIMIT);
        message->body = arena_strndup(arena, text, length);
        message->body_cut = text[length] != '\0';
    } else if (json_get(fields, "BodyPreview")) {
        read_bytes(arena, fields, message);
    }
}

bool message_read(Arena *arena, const cJSON *fields, bool with_body, Message *message)
{
    const cJSON *strings = json_get(fields, "StringProperties");
    const char *id = jmx_text(fields, "JMSMessageID");
    if (!id || !cJSON_IsObject(strings))
        return false;
    *message = (Message){
        .id = header_text(arena, id),
        .sent_at = jmx_time(json_get(fields, "JMSTimestamp")),
        .origin = header_text(arena, jmx_text(fields, "OriginalDestination")),
        .cause = header_text(arena, json_get_text(strings, "dlqDeliveryFailureCause")),
        .body_kind = "not fetched",
    };
    read_headers(arena, fields, message);
    if (with_body)
        read_body(arena, fields, message);
    return true;
}
