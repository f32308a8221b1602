#include "probes/openwire/compose.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "probes/base/str.h"
#include "probes/base/utf8.h"
#include "probes/config/values.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/properties.h"

/* Text */

#define UTF8_MARK "\xef\xbb\xbf"

static bool is_utf16(ByteSpan content)
{
    return bytes_start_with(content, "\xff\xfe") || bytes_start_with(content, "\xfe\xff");
}

/* Returns the length of the longest start of the text that is UTF-8. */
static size_t valid_length(const char *text)
{
    const char *at = text;
    for (const char *next = at; *at; at = next)
        if (utf8_next(&next) == 0xfffd && next == at + 1)
            break;
    return (size_t)(at - text);
}

/* Text in an encoding such as Latin-1 has no more control characters than UTF-8 has. */
bool compose_is_binary(ByteSpan content)
{
    bool has_controls = false;
    for (size_t i = 0; i < content.length; i++)
        has_controls |= content.data[i] < ' ' && !isspace(content.data[i]);
    if (!has_controls || is_utf16(content))
        return false;
    Arena *scratch = arena_new();
    bool is_text = valid_length((const char *)bytes_copy(scratch, content).data) == content.length;
    arena_free(scratch);
    return !is_text;
}

bool compose_edited_body(Arena *arena, JmsBodyKind kind, ByteSpan original, ByteSpan content,
                         JmsMessage *message, Error *error)
{
    message->kind = kind;
    message->compressed = false;
    message->body = content;
    if (kind == JMS_BYTES)
        return true;
    if (is_utf16(content))
        return FAIL(error, ERROR_MALFORMED, "is in UTF-16; save it as UTF-8");
    if (bytes_start_with(content, UTF8_MARK) && !bytes_start_with(original, UTF8_MARK))
        bytes_take(&content, strlen(UTF8_MARK));
    const char *text = content.length ? (const char *)bytes_copy(arena, content).data : "";
    size_t valid = valid_length(text), line = 1;
    for (size_t i = 0; i < valid; i++)
        line += text[i] == '\n';
    if (valid < content.length)
        return FAIL(error, ERROR_MALFORMED, "is not UTF-8 text in line %zu; save it as UTF-8",
                    line);
    message->body = java_text_body(arena, text);
    return true;
}

bool compose_body(Arena *arena, JmsBodyKind kind, ByteSpan content, JmsMessage *message,
                  Error *error)
{
    return compose_edited_body(arena, kind, (ByteSpan){0}, content, message, error);
}

static bool ends_with(ByteSpan bytes, char last)
{
    return bytes.length && bytes.data[bytes.length - 1] == (unsigned char)last;
}

ByteSpan compose_without_editor_marks(ByteSpan original, ByteSpan edited)
{
    if (bytes_start_with(edited, UTF8_MARK) && !bytes_start_with(original, UTF8_MARK))
        bytes_take(&edited, strlen(UTF8_MARK));
    if (ends_with(edited, '\n') && !ends_with(original, '\n')) {
        edited.length--;
        edited.length -= ends_with(edited, '\r') && !ends_with(original, '\r');
    }
    return edited;
}

/* Properties and headers */

typedef struct {
    Arena *arena;
    const char *value;
    WallTime now;
    JmsMessage *message;
} Assignment;

static bool read_integer(const char *text, int64_t least, int64_t most, int64_t *number)
{
    *number = number_parse(text, 10);
    return known(*number) && *number >= least && *number <= most;
}

static bool set_correlation_id(Assignment to)
{
    to.message->correlation_id = to.value;
    return true;
}

static bool set_type(Assignment to)
{
    to.message->type = to.value;
    return true;
}

static bool set_group_id(Assignment to)
{
    to.message->group_id = to.value;
    return true;
}

static bool set_group_sequence(Assignment to)
{
    int64_t number;
    bool valid = read_integer(to.value, INT32_MIN, INT32_MAX, &number);
    to.message->group_sequence = valid ? (int32_t)number : 0;
    return valid;
}

static bool set_priority(Assignment to)
{
    int64_t number;
    bool valid = read_integer(to.value, 0, 9, &number);
    to.message->priority = valid ? (uint8_t)number : 0;
    return valid;
}

static bool set_delivery_mode(Assignment to)
{
    to.message->persistent = strcasecmp(to.value, "PERSISTENT") == 0;
    return to.message->persistent || strcasecmp(to.value, "NON_PERSISTENT") == 0;
}

static bool set_expiration(Assignment to)
{
    const char *value = VALUE_DURATION.check(&(RawValue){to.arena, .text = to.value}, &(Error){0});
    Millis duration = 0;
    if (value)
        VALUE_DURATION.store(to.arena, value, &duration);
    to.message->expiration = number_add(to.now, duration);
    return duration > 0 && known(to.message->expiration);
}

static bool set_reply_to(Assignment to)
{
    const char *queue = str_after(to.value, "queue://"), *topic = str_after(to.value, "topic://");
    const char *name = topic ? topic : queue ? queue : to.value;
    to.message->reply_to = (JmsDestination){topic ? JMS_TOPIC : JMS_QUEUE, name};
    return !strstr(name, "://") && jms_check_name(name, &(Error){0});
}

static const struct {
    const char *name;
    bool (*set)(Assignment to);
    const char *takes;
} HEADERS[] = {
    {"JMSCorrelationID", set_correlation_id, "text"},
    {"JMSType", set_type, "text"},
    {"JMSReplyTo", set_reply_to, "the name of one queue, or topic://NAME"},
    {"JMSPriority", set_priority, "a number from 0 to 9"},
    {"JMSDeliveryMode", set_delivery_mode, "PERSISTENT or NON_PERSISTENT"},
    {"JMSExpiration", set_expiration, "a time to live, such as 90s or 2h"},
    {"JMSXGroupID", set_group_id, "text"},
    {"JMSXGroupSeq", set_group_sequence, "a whole number"},
};

static bool set_header(const char *name, Assignment to, Error *error)
{
    Strings names = {0};
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++) {
        *ARRAY_PUSH(to.arena, names) = HEADERS[i].name;
        if (strcasecmp(name, HEADERS[i].name) != 0)
            continue;
        if (strlen(to.value) > JAVA_TEXT_LIMIT)
            return FAIL(error, ERROR_TOO_LARGE, "%s is limited to %d bytes", HEADERS[i].name,
                        JAVA_TEXT_LIMIT);
        return HEADERS[i].set(to) ||
               FAIL(error, ERROR_MALFORMED, "%s takes %s", HEADERS[i].name, HEADERS[i].takes);
    }
    return FAIL(error, ERROR_MALFORMED, "%.80s is not a header that a producer sets; those are %s",
                name, str_join(to.arena, names, ", "));
}

static const struct {
    const char *name;
    PropertyType type;
    int64_t most; /* of an integer */
} TYPES[] = {
    {"string", PROPERTY_STRING, 0},    {"boolean", PROPERTY_BOOLEAN, 0},
    {"byte", PROPERTY_BYTE, INT8_MAX}, {"short", PROPERTY_SHORT, INT16_MAX},
    {"int", PROPERTY_INT, INT32_MAX},  {"long", PROPERTY_LONG, INT64_MAX},
    {"float", PROPERTY_FLOAT, 0},      {"double", PROPERTY_DOUBLE, 0},
};

/* Reads a value that is neither a string nor an integer, as the bits that represent it. */
static bool read_bits(PropertyType type, const char *text, int64_t *bits)
{
    if (type == PROPERTY_BOOLEAN) {
        *bits = strcasecmp(text, "true") == 0;
        return *bits || strcasecmp(text, "false") == 0;
    }
    char *end;
    union {
        double real;
        int64_t bits;
    } wide = {strtod(text, &end)};
    union {
        float real;
        int32_t bits;
    } narrow = {strtof(text, NULL)};
    *bits = type == PROPERTY_DOUBLE ? wide.bits : narrow.bits;
    return end > text && !*end && isfinite(type == PROPERTY_DOUBLE ? wide.real : narrow.real);
}

static bool set_property(const char *name, const char *type, Assignment to, Error *error)
{
    ByteSpan *map = &to.message->properties;
    Strings names = {0};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        *ARRAY_PUSH(to.arena, names) = TYPES[i].name;
        if (strcasecmp(type, TYPES[i].name) != 0)
            continue;
        int64_t bits, most = TYPES[i].most;
        if (TYPES[i].type == PROPERTY_STRING)
            *map = properties_with_text(to.arena, *map, name, to.value);
        else if (most ? read_integer(to.value, -most - 1, most, &bits)
                      : read_bits(TYPES[i].type, to.value, &bits))
            *map = properties_with_bits(to.arena, *map, name, TYPES[i].type, bits);
        else
            return FAIL(error, ERROR_MALFORMED, "the value of %.80s is not a valid %s", name,
                        TYPES[i].name);
        return true;
    }
    return FAIL(error, ERROR_MALFORMED, "%.80s has the unknown type \"%.40s\"; the types are %s",
                name, type, str_join(to.arena, names, ", "));
}

static bool check_name(const char *name, Error *error)
{
    bool plain = *name && strlen(name) <= JAVA_TEXT_LIMIT;
    for (const char *at = name; *at; at++)
        plain = plain && (unsigned char)*at > ' ';
    if (!plain)
        return FAIL(error, ERROR_MALFORMED,
                    "\"%.80s\" is not a property's name; write NAME=VALUE, with no space in or "
                    "after the name",
                    name);
    return !str_starts(name, "AMQ_SCHEDULED_") ||
           FAIL(error, ERROR_MALFORMED,
                "%.80s would hand the message to the broker's scheduler, where amqtop cannot "
                "verify it; leave it out",
                name);
}

/* JMS reserves the names that start with JMS, except that JMS_ is for a provider's properties. */
static bool is_header(const char *name)
{
    return strncasecmp(name, "JMS", 3) == 0 && name[3] != '_' &&
           (str_starts(name, "JMS") || isupper((unsigned char)name[3]));
}

/* No error quotes a value, which may be a secret. */
bool compose_properties(Arena *arena, Strings assignments, WallTime now, JmsMessage *message,
                        Error *error)
{
    Strings seen = {0};
    FOR_EACH (const char *, text, assignments) {
        const char *equals = strchr(*text, '=');
        if (!equals || valid_length(*text) != strlen(*text))
            return FAIL(error, ERROR_MALFORMED,
                        "property number %zu is not NAME=VALUE or NAME:TYPE=VALUE in UTF-8",
                        seen.count + 1);
        char *name = arena_strndup(arena, *text, (size_t)(equals - *text));
        char *type = strrchr(name, ':');
        if (type)
            *type++ = '\0';
        if (strings_contain(seen, name))
            return FAIL(error, ERROR_MALFORMED, "%.80s is given twice; keep one", name);
        *ARRAY_PUSH(arena, seen) = name;
        Assignment to = {arena, equals + 1, now, message};
        if (!check_name(name, error) ||
            !(is_header(name) ? set_header(name, to, error)
                              : set_property(name, type ? type : "string", to, error)))
            return false;
    }
    return true;
}
