#include "actions/brokers/client_return.h"

#include "actions/common/mbeans.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/jolokia/clients.h"

#define RECORD "clients"

enum { RECORD_VERSION = 1, NAMES_SHOWN = 10 };

/* Comparing */

static bool has_generated_id(const Client *client)
{
    return str_starts(client->id, "ID:");
}

static bool stands_for(Arena *arena, const Client *new, const Client *old)
{
    return has_generated_id(new) && str_equal(new->protocol, old->protocol) &&
           str_equal(client_host(arena, new), client_host(arena, old));
}

ClientReturn client_return_compare(Arena *arena, const ClientRoll *before, const ClientRoll *now)
{
    ClientReturn result = {true, .before = (Number)before->clients.count};
    ClientList new = {0};
    FOR_EACH (const Client, client, now->clients)
        if (!FIND(client, before->clients, name_compare))
            *ARRAY_PUSH(arena, new) = client;
    FOR_EACH (const Client, old, before->clients) {
        if (FIND(old, now->clients, name_compare))
            continue;
        Arena *scratch = arena_new();
        size_t at = has_generated_id(old) ? 0 : new.count;
        while (at < new.count && !stands_for(scratch, new.items[at], old))
            at++;
        arena_free(scratch);
        if (at < new.count)
            new.items[at] = new.items[--new.count];
        else
            *ARRAY_PUSH(arena, result.missing) = old;
    }
    FOR_EACH (const char *const, queue, before->consumed)
        if (!FIND(queue, now->consumed, name_compare))
            *ARRAY_PUSH(arena, result.unconsumed) = *queue;
    return result;
}

bool client_return_is_complete(const ClientReturn *result)
{
    return result->checked && !result->missing.count && !result->unconsumed.count;
}

/* Reading */

static void release_clients(void *clients)
{
    shared_release(*(const Clients **)clients);
}

static bool read_roll(Task *task, Arena *arena, const JmxBroker *broker, ClientRoll *roll)
{
    const Clients *clients = jolokia_read_clients(broker->jolokia, broker->stats,
                                                  (ClientScope){true, .connections = true}, NULL,
                                                  task_timeout(task, MBEAN_LIMIT));
    const Clients **owned = ARENA_NEW(arena, const Clients *);
    *owned = clients;
    arena_on_free(arena, release_clients, owned);
    if (clients->reading.error.kind)
        return TASK_FAIL(task, "%s", clients->reading.error.text);
    *roll = (ClientRoll){0};
    FOR_EACH (const ClientConnection, connection, clients->connections)
        if (connection->client.id && !connection->client.own)
            *ARRAY_PUSH(arena, roll->clients) = connection->client;
    FOR_EACH (const ClientConsumer, consumer, clients->consumers)
        if (consumer->kind == DESTINATION_QUEUE && !consumer->client.own && !consumer->network)
            *ARRAY_PUSH(arena, roll->consumed) = consumer->destination;
    SORT_UNIQUE(roll->clients, name_compare);
    SORT_UNIQUE(roll->consumed, name_compare);
    return true;
}

bool client_return_record(Task *task, size_t broker)
{
    JsonOut out = {0};
    ClientRoll roll = {0};
    const JmxBroker *jmx = mbeans_open(task, broker);
    versioned_begin(&out, RECORD_VERSION);
    json_put_text(&out, "problem",
                  jmx && read_roll(task, task->arena, jmx, &roll) ? NULL : task_take_error(task));
    json_begin_array(&out, "clients");
    FOR_EACH (const Client, client, roll.clients) {
        json_begin_object(&out, NULL);
        json_put_text(&out, "id", client->id);
        json_put_text(&out, "address", client->address);
        json_put_text(&out, "protocol", client->protocol);
        json_end_object(&out);
    }
    json_end_array(&out);
    json_put_texts(&out, "consumed", roll.consumed);
    const char *text = versioned_finish(&out, task->arena);
    return !task_is_cancelled(task) && procedure_save_record(task, RECORD, text);
}

static bool load_roll(Task *task, ClientRoll *roll)
{
    char *text = NULL;
    if (!procedure_load_record(task, RECORD, &text))
        return false;
    const cJSON *record = versioned_parse(task->arena, text, RECORD_VERSION).root;
    const cJSON *clients = json_get(record, "clients"), *each = NULL;
    const char *problem = json_get_text(record, "problem");
    if (!clients || problem)
        return TASK_FAIL(task, "they were not read before the stop%s%s", problem ? ": " : "",
                         problem ? problem : "");
    *roll = (ClientRoll){.consumed = json_get_texts(task->arena, record, "consumed")};
    cJSON_ArrayForEach(each, clients)
    {
        if (json_get_text(each, "id"))
            *ARRAY_PUSH(task->arena, roll->clients) =
                (Client){json_get_text(each, "id"), json_get_text(each, "address"),
                         .protocol = json_get_text(each, "protocol")};
    }
    SORT(roll->clients, name_compare);
    return true;
}

/* The result points only into `before`, and into the task's arena. */
static bool compare_now(Task *task, const JmxBroker *broker, const ClientRoll *before,
                        ClientReturn *result)
{
    Arena *scratch = arena_new();
    ClientRoll now;
    bool read = read_roll(task, scratch, broker, &now);
    if (read)
        *result = client_return_compare(task->arena, before, &now);
    arena_free(scratch);
    return read;
}

bool client_return_await(Task *task, size_t broker, Millis until, ClientReturn *result)
{
    ClientRoll before;
    const JmxBroker *jmx = load_roll(task, &before) ? mbeans_open(task, broker) : NULL;
    bool read = jmx != NULL;
    for (bool last = false; read && !last;) {
        last = clock_now() >= until;
        read = compare_now(task, jmx, &before, result);
        if (!read || client_return_is_complete(result))
            break;
        step_progress(task, result->before - (Number)result->missing.count, result->before,
                      "clients");
        wait_for(-1, 0, task_deadline(task, last ? 0 : SECOND));
    }
    if (!read)
        *result = (ClientReturn){.why_not = task_take_error(task)};
    if (task_is_cancelled(task))
        return false;
    bool complete = client_return_is_complete(result);
    step_note(task, complete ? TONE_GOOD : TONE_WARNING, "%s", client_return_summary(task, result));
    if (!complete)
        step_fell_short(task);
    return true;
}

/* Reporting */

const char *client_return_summary(Task *task, const ClientReturn *result)
{
    Arena *arena = task->arena;
    if (!result->checked)
        return "Whether the clients came back is unknown";
    const char *all = format_plural(arena, result->before, "client");
    if (result->missing.count)
        return arena_printf(arena, "%s of %s did not come back",
                            task_count(task, (Number)result->missing.count), all);
    if (result->unconsumed.count)
        return arena_printf(arena, "The clients came back, but not the consumers of %s",
                            format_plural(arena, (Number)result->unconsumed.count, "queue"));
    if (result->before <= 1)
        return result->before ? "The one client came back" : "No client was connected";
    return arena_printf(arena, "All %s came back", all);
}

static void put_result(Task *task, const ClientReturn *result)
{
    JsonOut *out = &task->json;
    json_begin_object(out, "clients");
    json_put_flag(out, "came_back",
                  result->checked ? tristate(client_return_is_complete(result)) : TRI_UNKNOWN);
    json_put_number(out, "before", result->checked ? result->before : UNKNOWN);
    json_put_number(out, "back",
                    result->checked ? result->before - (Number)result->missing.count : UNKNOWN);
    json_begin_array(out, "missing");
    FOR_EACH (const Client *const, client, result->missing) {
        json_begin_object(out, NULL);
        json_put_text(out, "client_id", (*client)->id);
        json_put_text(out, "host", client_host(task->arena, *client));
        json_put_text(out, "protocol", (*client)->protocol);
        json_end_object(out);
    }
    json_end_array(out);
    json_put_texts(out, "queues_without_consumers", result->unconsumed);
    json_end_object(out);
}

void client_return_report(Task *task, const ClientReturn *result)
{
    put_result(task, result);
    if (result->missing.count || result->unconsumed.count)
        report_next(task, NULL,
                    "Restart the clients that are not back, and check their broker URLs");
    if (!result->checked)
        report_note(task, TONE_WARNING, "clients", "not checked, because %s",
                    result->why_not ? result->why_not : "the failover ended before that step");
    else if (!result->missing.count)
        report_note(task, TONE_PLAIN, "clients", "%s before the stop, and none is missing",
                    task_count(task, result->before));
    else
        report_note(task, TONE_WARNING, "clients",
                    "not back: %s. A client reconnects only if its URL names both brokers, as in "
                    "failover:(...)",
                    client_list_title(task->arena, result->missing));
    Strings queues = result->unconsumed;
    queues.count = queues.count < NAMES_SHOWN ? queues.count : NAMES_SHOWN;
    if (queues.count)
        report_note(task, TONE_WARNING, "no consumer", "%s%s", str_join(task->arena, queues, ", "),
                    queues.count < result->unconsumed.count ? ", and more" : "");
}
