#include "probes/jolokia/browse.h"

#include <ctype.h>

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/jolokia/jmx.h"

enum {
    REPLY_LIMIT = 32 * MIB,
    BODIES_LIMIT = 16 * MIB, /* the broker builds all the bodies on its heap */
    DEFAULT_PAGE = 400,      /* messages, unless maxBrowsePageSize says otherwise */
    BODY_KEPT = 16 * 1024,   /* bytes of each message */
    HEADER_KEPT = 4 * 1024,
};

/* One message */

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
    size_t length = prefix_length(text, HEADER_KEPT);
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
              name_compare);
}

/* Shows a BytesMessage as text if it has no control bytes, and otherwise in hex. Java's bytes
 * are signed. */
static void read_bytes(Arena *arena, const cJSON *fields, Message *message)
{
    Buf text = {0}, hex = {0};
    bool is_text = true;
    const cJSON *preview = json_get(fields, "BodyPreview");
    for (const cJSON *each = cJSON_IsArray(preview) ? preview->child : NULL;
         each && text.length < BODY_KEPT; each = each->next) {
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
        size_t length = prefix_length(text, BODY_KEPT);
        message->body = arena_strndup(arena, text, length);
        message->body_cut = text[length] != '\0';
    } else if (json_get(fields, "BodyPreview")) {
        read_bytes(arena, fields, message);
    }
}

/* False if the fields are incomplete. Without `with_body`, the kind of body is unknown too. */
static bool read_message(Arena *arena, const cJSON *fields, bool with_body, Message *message)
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

/* The queue */

static const char SIZE_ATTRIBUTES[] = "Name QueueSize StoreMessageSize MemoryUsageByteCount";

typedef struct {
    Number depth;
    Number bytes; /* of all the queue's messages, roughly */
} QueueSize;

static bool parse_size(const JolokiaResponse *response, const Destination *queue, QueueSize *size,
                       Error *error)
{
    cJSON *tree = jmx_queue_attributes(response, queue->name, error);
    if (!tree)
        return false;
    Number stored = json_get_number(tree, "StoreMessageSize");
    Number in_memory = json_get_number(tree, "MemoryUsageByteCount");
    size->depth = queue->kind == DESTINATION_QUEUE ? json_get_number(tree, "QueueSize") : UNKNOWN;
    size->bytes = stored > in_memory ? stored : in_memory;
    cJSON_Delete(tree);
    return true;
}

static bool read_size(JolokiaCall *call, const Destination *queue, QueueSize *size)
{
    Bulk bulk = {0};
    const JolokiaResponse *response = bulk_read(&bulk, queue->mbean, SIZE_ATTRIBUTES);
    bool read = call_post(call, &bulk, REPLY_LIMIT) &&
                parse_size(response, queue, size, &call->reading->error);
    bulk_free(&bulk);
    return read;
}

static bool bodies_fit(QueueSize size)
{
    bool more_than_a_page = size.depth > DEFAULT_PAGE && known(size.bytes);
    return (more_than_a_page ? size.bytes / size.depth * DEFAULT_PAGE : size.bytes) <= BODIES_LIMIT;
}

static bool parse_messages(Browse *browse, JsonSpan list, bool with_bodies)
{
    Arena *arena = shared_arena(browse);
    JsonWalk walk = {.over = list};
    bool ok = true;
    while (ok && json_next(&walk)) {
        cJSON *fields = json_parse(walk.value);
        ok = read_message(arena, fields, with_bodies, ARRAY_PUSH(arena, browse->messages));
        cJSON_Delete(fields);
    }
    return (ok && !walk.broken) || jmx_fail_truncated("the messages", &browse->reading.error);
}

static int compare_times(const void *left, const void *right)
{
    const Message *a = left, *b = right;
    return ORDER(a->sent_at, b->sent_at);
}

static bool read_messages(JolokiaCall *call, const Destination *queue, bool with_bodies,
                          Browse *browse)
{
    Bulk bulk = {0};
    const JolokiaResponse *messages = bulk_query(
        &bulk, queue->mbean, with_bodies ? "browse()" : "browseAsTable()", (Strings){0}, NULL);
    const JolokiaResponse *after = bulk_read(&bulk, queue->mbean, SIZE_ATTRIBUTES);
    Error *error = &browse->reading.error;
    QueueSize size = {UNKNOWN, UNKNOWN};
    bool read = call_post(call, &bulk, REPLY_LIMIT) && parse_size(after, queue, &size, error) &&
                response_check(messages, "the messages", error) &&
                parse_messages(browse, messages->value, with_bodies);
    browse->depth = size.depth;
    bulk_free(&bulk);
    if (read && !with_bodies) /* a table has no order */
        SORT(browse->messages, compare_times);
    return read;
}

static void read_browse(JolokiaCall *call, const Destination *queue, Browse *browse)
{
    QueueSize size;
    if (!read_size(call, queue, &size))
        return;
    if (bodies_fit(size) &&
        (read_messages(call, queue, true, browse) || browse->reading.error.kind != ERROR_TOO_LARGE))
        return;
    browse->reading.error = (Error){0};
    browse->caveat = "the bodies come to more than 16 MiB, so only the headers were fetched";
    read_messages(call, queue, false, browse);
}

const Browse *jolokia_browse(Jolokia *jolokia, const Destination *queue, Deadline deadline)
{
    Browse *browse = SHARED_NEW(Browse);
    JolokiaCall call = call_begin(jolokia, deadline, &browse->reading);
    read_browse(&call, queue, browse);
    if (!call_end(&call))
        *browse = (Browse){.reading = browse->reading, .depth = UNKNOWN};
    return browse;
}

static bool visit_messages(const JmxBrowse *browse, JsonSpan list, Error *error)
{
    JsonWalk walk = {.over = list};
    bool ok = true;
    while (ok && json_next(&walk)) {
        cJSON *fields = json_parse(walk.value);
        ok = browse->visit(browse->context, fields, error);
        cJSON_Delete(fields);
    }
    return ok && (!walk.broken || jmx_fail_truncated("the messages", error));
}

/* The name is read again after the browse, to be sure that the MBean was still this queue's. */
static bool read_page(JolokiaCall *call, JmxBrowse *browse)
{
    static const char *const OPERATIONS[2][2] = {
        {"browse()", "browse(java.lang.String)"},
        {"browseAsTable()", "browseAsTable(java.lang.String)"}};
    const char *mbean = browse->queue->mbean;
    bool selects = browse->selector != NULL;
    Bulk bulk = {0};
    const JolokiaResponse *messages =
        bulk_query(&bulk, mbean, OPERATIONS[browse->lacks_bodies][selects],
                   (Strings){&browse->selector, .count = selects}, NULL);
    const JolokiaResponse *after = bulk_read(&bulk, mbean, SIZE_ATTRIBUTES);
    Error *error = &call->reading->error;
    bool posted = call_post(call, &bulk, REPLY_LIMIT);
    bool read = posted && parse_size(after, browse->queue, &(QueueSize){0}, error) &&
                response_check(messages, "the messages", error) &&
                visit_messages(browse, messages->value, error);
    bulk_free(&bulk);
    browse->lacks_bodies |= !posted && error->kind == ERROR_TOO_LARGE;
    return read;
}

bool jolokia_browse_page(Jolokia *jolokia, JmxBrowse *browse, Deadline deadline, Error *error)
{
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    QueueSize size;
    bool read = read_size(&call, browse->queue, &size);
    bool with_bodies = read && bodies_fit(size);
    browse->lacks_bodies = !with_bodies;
    read = read && (read_page(&call, browse) ||
                    (with_bodies && browse->lacks_bodies && read_page(&call, browse)));
    if (!read)
        *error = reading.error;
    return read;
}

static bool read_head(JolokiaCall *call, const Destination *queue, WallTime *sent_at)
{
    QueueSize size;
    if (!read_size(call, queue, &size))
        return false;
    if (size.depth == 0)
        return true;
    /* To return one field, the broker still builds the whole page, including the bodies. */
    if (!bodies_fit(size))
        return FAIL(&call->reading->error, ERROR_TOO_LARGE,
                    "the messages are too large to browse automatically; open the queue");
    Bulk bulk = {0};
    const JolokiaResponse *head =
        bulk_query(&bulk, queue->mbean, "browse()", (Strings){0}, "0/JMSTimestamp");
    bool read = call_post(call, &bulk, REPLY_LIMIT) &&
                response_check(head, "the first message", &call->reading->error);
    cJSON *time = response_parse(head);
    *sent_at = jmx_time(time);
    cJSON_Delete(time);
    bulk_free(&bulk);
    return read;
}

bool jolokia_read_head_timestamp(Jolokia *jolokia, const Destination *queue, WallTime *sent_at,
                                 Deadline deadline, Error *error)
{
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    *sent_at = UNKNOWN;
    if (read_head(&call, queue, sent_at))
        return true;
    *error = reading.error;
    return false;
}
