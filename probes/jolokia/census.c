#include "probes/jolokia/census.h"

#include "probes/base/str.h"

enum { CENSUS_EVERY = 5 * MINUTE, REPLY_LIMIT = 32 * MIB };

size_t census_visible_queues(const Inventory *inventory)
{
    size_t count = 0;
    FOR_EACH (const Destination, destination, inventory->destinations)
        count += destination->kind == DESTINATION_QUEUE;
    return count;
}

static const Answer *ask_count(Bulk *bulk, const char *broker)
{
    /* The broker trips over a filter that leaves a field out. An empty page still has the count. */
    const char *filter_page_size[] = {
        "{\"name\":\"\",\"filter\":\"\",\"sortColumn\":\"name\",\"sortOrder\":\"asc\"}", "1", "0"};
    return bulk_query(bulk, broker, "queryQueues(java.lang.String,int,int)",
                      (Strings){filter_page_size, COUNT_OF(filter_page_size)}, NULL);
}

/* The result is JSON within a string. */
static Number count_of(const Answer *answer)
{
    cJSON *outer = answer_parse(answer);
    cJSON *inner = cJSON_IsString(outer) ? json_parse(json_span(outer->valuestring)) : NULL;
    Number count = json_get_number(inner, "count");
    cJSON_Delete(inner);
    cJSON_Delete(outer);
    return count;
}

static Number count_all(Call *call, const char *broker)
{
    Bulk bulk = {0};
    const Answer *answer = ask_count(&bulk, broker);
    Number count = call_post(call, &bulk, REPLY_LIMIT) ? count_of(answer) : UNKNOWN;
    bulk_free(&bulk);
    return count;
}

/* Queues come and go, so the list is held against the lower of two counts, one on each side of it.
 */
static Number count_hidden(Call *call, const char *broker)
{
    Bulk bulk = {0};
    const Answer *before = ask_count(&bulk, broker);
    const Answer *visible = bulk_read_one(&bulk, broker, "Queues");
    const Answer *after = ask_count(&bulk, broker);
    Number hidden = UNKNOWN;
    if (call_post(call, &bulk, REPLY_LIMIT) && json_span_is_array(visible->value)) {
        Number first = count_of(before), second = count_of(after);
        hidden = first < second ? first : second;
        for (JsonWalk walk = {.over = visible->value}; hidden > 0 && json_next(&walk);)
            hidden--;
    }
    bulk_free(&bulk);
    return hidden;
}

void census_take(const Call *call, const char *broker, Inventory *inventory,
                 const Inventory *previous)
{
    if (previous && previous->census_at && str_equal(previous->broker_id, inventory->broker_id) &&
        inventory->reading.asked - previous->census_at < CENSUS_EVERY) {
        inventory->hidden_queues = previous->hidden_queues;
        inventory->census_at = previous->census_at;
        return;
    }
    Reading reading;
    Call own = call_begin(call->jolokia, call->deadline, &reading);
    Number all = count_all(&own, broker);
    if (known(all))
        inventory->hidden_queues =
            all > (Number)census_visible_queues(inventory) ? count_hidden(&own, broker) : 0;
    inventory->census_at = inventory->reading.asked;
}
