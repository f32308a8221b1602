#include "probes/jolokia/hidden_queues.h"

#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"

enum { COUNT_INTERVAL = 5 * MINUTE, REPLY_LIMIT = 32 * MIB };

static const char REPLACED[] = "_:,'\""; /* an MBean name has _ for each of these */
static const char PAGE_SIZE[] = "50";    /* each queue adds over a kilobyte to the reply */

size_t visible_queue_count(const Inventory *inventory)
{
    size_t count = 0;
    FOR_EACH (const Destination, destination, inventory->destinations)
        count += destination->kind == DESTINATION_QUEUE;
    return count;
}

/* Requests the queues whose names contain `part`. Even a page of size 0 has their total count. */
static const JolokiaResponse *request_page(Bulk *bulk, const char *broker, const char *part,
                                           const char *size)
{
    /* queryQueues() fails unless the filter has all four fields. It sorts every queue, by
     * reflection, unless the column does not exist. */
    JsonOut filter = {0};
    json_begin_object(&filter, NULL);
    json_put_text(&filter, "name", part);
    json_put_text(&filter, "filter", "");
    json_put_text(&filter, "sortColumn", str_equal(size, "0") ? "none" : "name");
    json_put_text(&filter, "sortOrder", "asc");
    json_end_object(&filter);
    const char *filter_page_size[] = {buf_text(&filter.text), "1", size};
    const JolokiaResponse *response =
        bulk_query(bulk, broker, "queryQueues",
                   (Strings){filter_page_size, .count = COUNT_OF(filter_page_size)}, NULL);
    buf_free(&filter.text);
    return response;
}

static const JolokiaResponse *request_count(Bulk *bulk, const char *broker)
{
    return request_page(bulk, broker, "", "0");
}

/* The result is a string that contains JSON. Gives that JSON for cJSON_Delete(), or NULL. */
static cJSON *parse_page(const JolokiaResponse *response)
{
    cJSON *outer = response_parse(response);
    cJSON *inner = cJSON_IsString(outer) ? json_parse(json_span(outer->valuestring)) : NULL;
    cJSON_Delete(outer);
    return inner;
}

static Number count_of(const JolokiaResponse *response)
{
    cJSON *page = parse_page(response);
    Number count = json_get_number(page, "count");
    cJSON_Delete(page);
    return count;
}

static Number count_all(JolokiaCall *call, const char *broker)
{
    Bulk bulk = {0};
    const JolokiaResponse *response = request_count(&bulk, broker);
    Number count = call_post(call, &bulk, REPLY_LIMIT) ? count_of(response) : UNKNOWN;
    bulk_free(&bulk);
    return count;
}

/* Queues come and go, so the visible list is compared with the lower of two counts, one taken
 * before it and one after. */
static Number count_hidden(JolokiaCall *call, const char *broker)
{
    Bulk bulk = {0};
    const JolokiaResponse *before = request_count(&bulk, broker);
    const JolokiaResponse *visible = bulk_read_one(&bulk, broker, "Queues");
    const JolokiaResponse *after = request_count(&bulk, broker);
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

bool queues_share_mbean_name(const char *name, const char *other)
{
    for (; *name && *other; name++, other++)
        if (*name != *other && !(strchr(REPLACED, *name) && strchr(REPLACED, *other)))
            return false;
    return *name == *other;
}

static void add_collision(Inventory *inventory, const char *hidden, const char *shared_name)
{
    Arena *arena = shared_arena(inventory);
    *ARRAY_PUSH(arena, inventory->collisions) =
        (NameCollision){arena_strdup(arena, hidden), arena_strdup(arena, shared_name)};
}

/* When two queues share an MBean name, JMX keeps the first, but queryQueues() lists the last. */
static void check_collision(Inventory *inventory, const cJSON *queue)
{
    const char *name = json_get_text(queue, "name");
    const char *shared_name =
        queue->string ? jmx_name_part(shared_arena(inventory), queue->string, "destinationName")
                      : NULL;
    if (!name || !shared_name || inventory_find_queue(inventory, name))
        return;
    FOR_EACH (const Destination, visible, inventory->destinations)
        if (visible->kind == DESTINATION_QUEUE && queues_share_mbean_name(name, visible->name)) {
            add_collision(inventory, name, shared_name);
            return;
        }
}

/* Of two colliding queues, at least one has a character that is replaced in MBean names. If the
 * hidden queue has it, a search for that character finds the queue. Otherwise the hidden queue's
 * name is the visible queue's name with the replacements made. */
static void request_collisions(Bulk *bulk, const char *broker, const Inventory *inventory,
                               Arena *arena)
{
    FOR_EACH (const Destination, queue, inventory->destinations) {
        if (queue->kind != DESTINATION_QUEUE || !strpbrk(queue->name, REPLACED))
            continue;
        for (const char *special = bulk->count ? "" : REPLACED + 1; *special; special++)
            request_page(bulk, broker, (char[]){*special, 0}, PAGE_SIZE);
        if (!strpbrk(queue->name, REPLACED + 1) || bulk->count == BULK_CAPACITY)
            continue;
        char *mbean_name = arena_strdup(arena, queue->name);
        for (char *special = mbean_name; (special = strpbrk(special, REPLACED + 1));)
            *special = '_';
        request_page(bulk, broker, mbean_name, PAGE_SIZE);
    }
}

static void find_collisions(JolokiaCall *call, const char *broker, Inventory *inventory)
{
    Bulk bulk = {0};
    request_collisions(&bulk, broker, inventory, shared_arena(inventory));
    size_t pages = bulk.count && call_post(call, &bulk, REPLY_LIMIT) ? bulk.count : 0;
    for (size_t i = 0; i < pages; i++) {
        cJSON *page = parse_page(&bulk.responses[i]);
        const cJSON *queues = json_get(page, "data");
        for (const cJSON *queue = queues ? queues->child : NULL; queue; queue = queue->next)
            check_collision(inventory, queue);
        cJSON_Delete(page);
    }
    bulk_free(&bulk);
}

void hidden_queues_count(const JolokiaCall *call, const char *broker, Inventory *inventory,
                         const Inventory *previous)
{
    if (previous && previous->hidden_counted_at &&
        str_equal(previous->broker_id, inventory->broker_id) &&
        inventory->reading.asked - previous->hidden_counted_at < COUNT_INTERVAL) {
        inventory->hidden_queues = previous->hidden_queues;
        inventory->hidden_counted_at = previous->hidden_counted_at;
        FOR_EACH (const NameCollision, collision, previous->collisions)
            add_collision(inventory, collision->hidden, collision->shared_name);
        return;
    }
    Reading reading;
    JolokiaCall own = call_begin(call->jolokia, call->deadline, &reading);
    Number all = count_all(&own, broker);
    if (known(all)) {
        inventory->hidden_queues =
            all > (Number)visible_queue_count(inventory) ? count_hidden(&own, broker) : 0;
        find_collisions(&own, broker, inventory);
    }
    inventory->hidden_counted_at = inventory->reading.asked;
}
