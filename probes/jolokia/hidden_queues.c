#include "probes/jolokia/hidden_queues.h"

#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"

enum { CENSUS_EVERY = 5 * MINUTE, REPLY_LIMIT = 32 * MIB };

static const char ALIKE[] = "_:,'\""; /* JMX writes each of these as the first */
static const char PAGE_SIZE[] = "50"; /* a queue takes over a kilobyte of a page */

size_t census_visible_queues(const Inventory *inventory)
{
    size_t count = 0;
    FOR_EACH (const Destination, destination, inventory->destinations)
        count += destination->kind == DESTINATION_QUEUE;
    return count;
}

/* The broker's own list of the queues whose names contain `part`. An empty page has the count. */
static const JolokiaResponse *ask_page(Bulk *bulk, const char *broker, const char *part,
                                       const char *size)
{
    /* The broker trips over a filter that leaves a field out. */
    JsonOut filter = {0};
    json_begin_object(&filter, NULL);
    json_put_text(&filter, "name", part);
    json_put_text(&filter, "filter", "");
    json_put_text(&filter, "sortColumn", "name");
    json_put_text(&filter, "sortOrder", "asc");
    json_end_object(&filter);
    const char *filter_page_size[] = {buf_text(&filter.text), "1", size};
    const JolokiaResponse *answer =
        bulk_query(bulk, broker, "queryQueues",
                   (Strings){filter_page_size, .count = COUNT_OF(filter_page_size)}, NULL);
    buf_free(&filter.text);
    return answer;
}

static const JolokiaResponse *ask_count(Bulk *bulk, const char *broker)
{
    return ask_page(bulk, broker, "", "0");
}

/* The result is JSON within a string. For cJSON_Delete(); or NULL. */
static cJSON *parse_page(const JolokiaResponse *answer)
{
    cJSON *outer = response_parse(answer);
    cJSON *inner = cJSON_IsString(outer) ? json_parse(json_span(outer->valuestring)) : NULL;
    cJSON_Delete(outer);
    return inner;
}

static Number count_of(const JolokiaResponse *answer)
{
    cJSON *page = parse_page(answer);
    Number count = json_get_number(page, "count");
    cJSON_Delete(page);
    return count;
}

static Number count_all(JolokiaCall *call, const char *broker)
{
    Bulk bulk = {0};
    const JolokiaResponse *answer = ask_count(&bulk, broker);
    Number count = call_post(call, &bulk, REPLY_LIMIT) ? count_of(answer) : UNKNOWN;
    bulk_free(&bulk);
    return count;
}

/* Queues come and go, so the list is held against the lower of two counts, one on each side of it.
 */
static Number count_hidden(JolokiaCall *call, const char *broker)
{
    Bulk bulk = {0};
    const JolokiaResponse *before = ask_count(&bulk, broker);
    const JolokiaResponse *visible = bulk_read_one(&bulk, broker, "Queues");
    const JolokiaResponse *after = ask_count(&bulk, broker);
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
        if (*name != *other && !(strchr(ALIKE, *name) && strchr(ALIKE, *other)))
            return false;
    return *name == *other;
}

static void add_collision(Inventory *inventory, const char *hidden, const char *shared_name)
{
    Arena *arena = shared_arena(inventory);
    *ARRAY_PUSH(arena, inventory->collisions) =
        (NameCollision){arena_strdup(arena, hidden), arena_strdup(arena, shared_name)};
}

/* Under a name that two queues share, JMX keeps the first and the broker's own list the last. */
static void take_collision(Inventory *inventory, const cJSON *queue)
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

/* One of two such queues has a character that JMX replaces. If the hidden one has it, a search for
 * the character finds it; else a search for the visible one's name as JMX writes it. */
static void ask_collisions(Bulk *bulk, const char *broker, const Inventory *inventory, Arena *arena)
{
    FOR_EACH (const Destination, it, inventory->destinations) {
        if (it->kind != DESTINATION_QUEUE || !strpbrk(it->name, ALIKE))
            continue;
        for (const char *odd = bulk->count ? "" : ALIKE + 1; *odd; odd++)
            ask_page(bulk, broker, (char[]){*odd, 0}, PAGE_SIZE);
        if (!strpbrk(it->name, ALIKE + 1) || bulk->count == BULK_CAPACITY)
            continue;
        char *written = arena_strdup(arena, it->name);
        for (char *odd = written; (odd = strpbrk(odd, ALIKE + 1));)
            *odd = '_';
        ask_page(bulk, broker, written, PAGE_SIZE);
    }
}

static void find_collisions(JolokiaCall *call, const char *broker, Inventory *inventory)
{
    Bulk bulk = {0};
    ask_collisions(&bulk, broker, inventory, shared_arena(inventory));
    size_t pages = bulk.count && call_post(call, &bulk, REPLY_LIMIT) ? bulk.count : 0;
    for (size_t i = 0; i < pages; i++) {
        cJSON *page = parse_page(&bulk.answers[i]);
        const cJSON *queues = json_get(page, "data");
        for (const cJSON *queue = queues ? queues->child : NULL; queue; queue = queue->next)
            take_collision(inventory, queue);
        cJSON_Delete(page);
    }
    bulk_free(&bulk);
}

void census_take(const JolokiaCall *call, const char *broker, Inventory *inventory,
                 const Inventory *previous)
{
    if (previous && previous->hidden_counted_at &&
        str_equal(previous->broker_id, inventory->broker_id) &&
        inventory->reading.asked - previous->hidden_counted_at < CENSUS_EVERY) {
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
            all > (Number)census_visible_queues(inventory) ? count_hidden(&own, broker) : 0;
        find_collisions(&own, broker, inventory);
    }
    inventory->hidden_counted_at = inventory->reading.asked;
}
