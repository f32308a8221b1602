#include "probes/jolokia/browse.h"

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/jolokia/dlq_groups.h"
#include "probes/jolokia/jmx.h"
#include "probes/jolokia/message.h"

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
        ok = message_read(arena, fields, with_bodies, ARRAY_PUSH(arena, browse->messages));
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
    if (call_end(&call))
        dlq_group_messages(shared_arena(browse), browse);
    else
        *browse = (Browse){.reading = browse->reading, .depth = UNKNOWN};
    return browse;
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
