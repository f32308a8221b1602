#include "probes/jolokia/browse.h"

#include "probes/jolokia/jmx.h"

enum {
    REPLY_LIMIT = 32 * MIB,
    BODIES_LIMIT = 16 * MIB, /* the broker builds all the bodies on its heap */
    DEFAULT_PAGE = 400,      /* messages, unless maxBrowsePageSize says otherwise */
};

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
    const char *mbean = destination_mbean(bulk_arena(&bulk), queue);
    const JolokiaResponse *response = bulk_read(&bulk, mbean, SIZE_ATTRIBUTES);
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
    bool selects = browse->selector != NULL;
    Bulk bulk = {0};
    const char *mbean = destination_mbean(bulk_arena(&bulk), browse->queue);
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

bool jolokia_browse(Jolokia *jolokia, JmxBrowse *browse, Deadline deadline, Error *error)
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
    const char *mbean = destination_mbean(bulk_arena(&bulk), queue);
    const JolokiaResponse *head =
        bulk_query(&bulk, mbean, "browse()", (Strings){0}, "0/JMSTimestamp");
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
