#include "probes/messages/preview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/properties.h"

static const struct {
    const char *name;
    PropertyType type;
    size_t size;
} TABLES[] = {
    {"StringProperties", PROPERTY_BIG_STRING, 0}, {"BooleanProperties", PROPERTY_BOOLEAN, 1},
    {"ByteProperties", PROPERTY_BYTE, 1},         {"ShortProperties", PROPERTY_SHORT, 2},
    {"IntProperties", PROPERTY_INT, 4},           {"LongProperties", PROPERTY_LONG, 8},
    {"FloatProperties", PROPERTY_FLOAT, 4},       {"DoubleProperties", PROPERTY_DOUBLE, 8},
};

static void add_big_text(Buf *bytes, const char *text)
{
    size_t begun = loose_begin_length(bytes, 4);
    java_text_add(bytes, text);
    loose_end_length(bytes, begun, 4);
}

/* cJSON rounds numbers above 2^53. Every digit is in PropertiesText, which looks like
 * "{a=1, b=2}". UNKNOWN if the number is not there. */
static Number exact_integer(const cJSON *property, const char *all)
{
    if (fabs(property->valuedouble) < 0x1p53)
        return (Number)property->valuedouble;
    size_t length = strlen(property->string);
    for (const char *at = all; at && length && (at = strstr(at, property->string)); at += length)
        if (at > all && strchr("{ ", at[-1]) && at[length] == '=' &&
            strtod(at + length + 1, NULL) == property->valuedouble)
            return strtoll(at + length + 1, NULL, 10);
    return UNKNOWN;
}

static int64_t bits_of(double real, PropertyType type)
{
    union {
        double real;
        int64_t bits;
    } wide = {real};
    union {
        float real;
        int32_t bits;
    } narrow = {type == PROPERTY_FLOAT && fabs(real) < 0x1p128 ? (float)real : NAN};
    return type == PROPERTY_FLOAT ? narrow.bits : wide.bits;
}

/* An integer whose digits are not all known becomes a double, so that it does not look exact. */
static void add_value(Buf *map, const cJSON *property, size_t table, const char *all)
{
    PropertyType type = TABLES[table].type;
    bool is_real = type == PROPERTY_FLOAT || type == PROPERTY_DOUBLE;
    Number integer = cJSON_IsBool(property) ? cJSON_IsTrue(property) : exact_integer(property, all);
    if (cJSON_IsString(property)) {
        loose_add_integer(map, PROPERTY_BIG_STRING, 1);
        add_big_text(map, property->valuestring);
    } else if (!TABLES[table].size || !(cJSON_IsNumber(property) || cJSON_IsBool(property))) {
        loose_add_integer(map, PROPERTY_NULL, 1);
    } else if (!is_real && !known(integer)) {
        loose_add_integer(map, PROPERTY_DOUBLE, 1);
        loose_add_integer(map, bits_of(property->valuedouble, PROPERTY_DOUBLE), 8);
    } else {
        loose_add_integer(map, type, 1);
        loose_add_integer(map, is_real ? bits_of(property->valuedouble, type) : integer,
                          TABLES[table].size);
    }
}

static ByteSpan finish(Arena *arena, Buf *bytes)
{
    ByteSpan copy = bytes->length ? bytes_copy(arena, bytes_of(bytes)) : (ByteSpan){0};
    buf_free(bytes);
    return copy;
}

static ByteSpan properties_of(Arena *arena, const cJSON *fields)
{
    Buf entries = {0}, map = {0};
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        const cJSON *table = json_get(fields, TABLES[i].name);
        for (const cJSON *each = cJSON_IsObject(table) ? table->child : NULL; each;
             each = each->next, count++) {
            loose_add_utf(&entries, arena_printf(arena, "%.*s", JAVA_TEXT_LIMIT, each->string));
            add_value(&entries, each, i, json_get_text(fields, "PropertiesText"));
        }
    }
    bytes_add_u32(&map, count);
    buf_add(&map, entries.data, entries.length);
    buf_free(&entries);
    return finish(arena, &map);
}

static void read_body(Arena *arena, const cJSON *fields, JmsMessage *message)
{
    const char *text = json_get_text(fields, "Text"), *map = json_get_text(fields, "ContentMap");
    const cJSON *preview = json_get(fields, "BodyPreview");
    Buf body = {0};
    if (json_get(fields, "BodyLength")) {
        message->kind = JMS_BYTES;
        for (const cJSON *each = cJSON_IsArray(preview) ? preview->child : NULL; each;
             each = each->next)
            loose_add_integer(&body, each->valueint, 1);
    } else if (text) {
        message->kind = JMS_TEXT;
        add_big_text(&body, text);
    } else if (map) {
        message->kind = JMS_MAP;
        message->body = properties_with_text(arena, (ByteSpan){0}, "ContentMap", map);
    } else if ((message->blob_url = json_get_text(fields, "Url"))) {
        message->kind = JMS_BLOB;
    }
    if (body.length)
        message->body = finish(arena, &body);
}

static JmsDestination destination_of(const char *text)
{
    for (JmsDestinationKind kind = JMS_QUEUE; text && kind <= JMS_TEMP_TOPIC; kind++) {
        const char *name = str_after(text, jms_scheme(kind));
        if (name)
            return (JmsDestination){kind, name};
    }
    return (JmsDestination){0};
}

/* A header longer than OpenWire allows is not one that a broker gave. */
static const char *header(const cJSON *fields, const char *name)
{
    const char *text = jmx_text(fields, name);
    return text && strlen(text) <= JAVA_TEXT_LIMIT ? text : NULL;
}

bool preview_read(Arena *arena, const cJSON *fields, JmsMessage *message)
{
    *message = (JmsMessage){
        .kind = JMS_PLAIN,
        .id.alias = header(fields, "JMSMessageID"),
        .reply_to = destination_of(header(fields, "JMSReplyTo")),
        .original_destination = destination_of(header(fields, "OriginalDestination")),
        .correlation_id = header(fields, "JMSCorrelationID"),
        .type = header(fields, "JMSType"),
        .group_id = header(fields, "JMSXGroupID"),
        .user_id = header(fields, "JMSXUserID"),
        .group_sequence = (int32_t)MAX(json_get_number(fields, "JMSXGroupSeq"), 0),
        .redeliveries = json_get_flag(fields, "JMSRedelivered") == YES,
        .priority = (uint8_t)MAX(json_get_number(fields, "JMSPriority"), 0),
        .persistent = str_equal(header(fields, "JMSDeliveryMode"), "PERSISTENT"),
        .timestamp = MAX(jmx_time(json_get(fields, "JMSTimestamp")), 0),
        .expiration = MAX(json_get_number(fields, "JMSExpiration"), 0),
        .properties = properties_of(arena, fields),
    };
    read_body(arena, fields, message);
    return message->id.alias && cJSON_IsObject(json_get(fields, "StringProperties"));
}
