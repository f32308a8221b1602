#include "probes/jolokia/browse.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/jolokia/dlq_groups.h"
#include "probes/jolokia/jmx.h"
#include "probes/jolokia/message.h"

enum {
    REPLY_LIMIT = 32 * MIB,
    BODIES_LIMIT = 16 * MIB, /* the broker builds them all on its heap */
    STOCK_PAGE = 400,        /* messages, unless maxBrowsePageSize says otherwise */
};

static const char FACTS[] = "Name QueueSize StoreMessageSize MemoryUsageByteCount";

typedef struct {
    Number depth;
    Number bytes; /* of all its messages, roughly */
} Facts;

static bool take_facts(const JolokiaResponse *answer, const Destination *queue, Facts *facts,
                       Error *error)
{
    cJSON *tree = jmx_queue_attributes(answer, queue->name, error);
    if (!tree)
        return false;
    Number stored = json_get_number(tree, "StoreMessageSize");
    Number in_memory = json_get_number(tree, "MemoryUsageByteCount");
    facts->depth = queue->kind == DESTINATION_QUEUE ? json_get_number(tree, "QueueSize") : UNKNOWN;
    facts->bytes = stored > in_memory ? stored : in_memory;
    cJSON_Delete(tree);
    return true;
}

static bool read_facts(JolokiaCall *call, const Destination *queue, Facts *facts)
{
    Bulk bulk = {0};
    const JolokiaResponse *answer = bulk_read(&bulk, queue->mbean, FACTS);
    bool read = call_post(call, &bulk, REPLY_LIMIT) &&
                take_facts(answer, queue, facts, &call->reading->error);
    bulk_free(&bulk);
    return read;
}

static bool bodies_fit(Facts facts)
{
    bool more_than_a_page = facts.depth > STOCK_PAGE && known(facts.bytes);
    return (more_than_a_page ? facts.bytes / facts.depth * STOCK_PAGE : facts.bytes) <=
           BODIES_LIMIT;
}

static bool take_messages(Browse *browse, JsonSpan list, bool with_bodies)
{
    Arena *arena = shared_arena(browse);
    JsonWalk walk = {.over = list};
    bool whole = true;
    while (whole && json_next(&walk)) {
        cJSON *fields = json_parse(walk.value);
        whole = message_read(arena, fields, with_bodies, ARRAY_PUSH(arena, browse->messages));
        cJSON_Delete(fields);
    }
    return (whole && !walk.broken) || jmx_fail_cut("the messages", &browse->reading.error);
}

static int compare_times(const void *left, const void *right)
{
    const Message *a = left, *b = right;
    return (a->sent_at > b->sent_at) - (a->sent_at < b->sent_at);
}

static bool read_messages(JolokiaCall *call, const Destination *queue, bool with_bodies,
                          Browse *browse)
{
    Bulk bulk = {0};
    const JolokiaResponse *messages = bulk_query(
        &bulk, queue->mbean, with_bodies ? "browse()" : "browseAsTable()", (Strings){0}, NULL);
    const JolokiaResponse *after = bulk_read(&bulk, queue->mbean, FACTS);
    Error *error = &browse->reading.error;
    Facts facts = {UNKNOWN, UNKNOWN};
    bool read = call_post(call, &bulk, REPLY_LIMIT) && take_facts(after, queue, &facts, error) &&
                response_check(messages, "the messages", error) &&
                take_messages(browse, messages->value, with_bodies);
    browse->depth = facts.depth;
    bulk_free(&bulk);
    if (read && !with_bodies && browse->messages.count) /* a table has no order */
        qsort(browse->messages.items, browse->messages.count, sizeof(Message), compare_times);
    return read;
}

static void read_browse(JolokiaCall *call, const Destination *queue, Browse *browse)
{
    Facts facts;
    if (!read_facts(call, queue, &facts))
        return;
    if (bodies_fit(facts) &&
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
    Facts facts;
    if (!read_facts(call, queue, &facts))
        return false;
    if (facts.depth == 0)
        return true;
    /* The broker makes up the whole page, bodies and all, to give one field of it. */
    if (!bodies_fit(facts))
        return FAIL(&call->reading->error, ERROR_TOO_LARGE,
                    "the messages are too large to look at unasked; open the queue");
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
