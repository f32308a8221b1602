#include "probes/jolokia/bulk.h"

#include <stdio.h>
#include <string.h>

#include "probes/base/str.h"

enum { STATUS_OK = 200, STATUS_FORBIDDEN = 403, STATUS_NOT_FOUND = 404 };

Arena *bulk_arena(Bulk *bulk)
{
    if (!bulk->arena)
        bulk->arena = arena_new();
    return bulk->arena;
}

static JsonOut *begin_request(Bulk *bulk, const char *type, const char *mbean)
{
    JsonOut *json = &bulk->request;
    if (bulk->count == BULK_CAPACITY)
        fatal("too many Jolokia requests in one bulk");
    if (!bulk->count)
        json_begin_array(json, NULL);
    json_begin_object(json, NULL);
    json_put_text(json, "type", type);
    if (mbean)
        json_put_text(json, "mbean", mbean);
    return json;
}

static const JolokiaResponse *end_request(Bulk *bulk)
{
    json_end_object(&bulk->request);
    return &bulk->responses[bulk->count++];
}

static void put_option(JsonOut *json, const char *name, const char *value)
{
    json_begin_object(json, "config");
    json_put_text(json, name, value);
    json_end_object(json);
}

const JolokiaResponse *bulk_read(Bulk *bulk, const char *mbean, const char *attributes)
{
    JsonOut *json = begin_request(bulk, "read", mbean);
    json_put_texts(json, "attribute", str_split(bulk_arena(bulk), attributes, " "));
    put_option(json, "ignoreErrors", "true");
    return end_request(bulk);
}

const JolokiaResponse *bulk_read_list(Bulk *bulk, const char *pattern, const char *attributes,
                                      ListVisitor visitor)
{
    const JolokiaResponse *response = bulk_read(bulk, pattern, attributes);
    bulk->visitors[response - bulk->responses] = visitor;
    return response;
}

const JolokiaResponse *bulk_read_one(Bulk *bulk, const char *mbean, const char *attribute)
{
    json_put_text(begin_request(bulk, "read", mbean), "attribute", attribute);
    return end_request(bulk);
}

const JolokiaResponse *bulk_query(Bulk *bulk, const char *mbean, const char *operation,
                                  Strings arguments, const char *path)
{
    JsonOut *json = begin_request(bulk, "exec", mbean);
    json_put_text(json, "operation", operation);
    json_put_texts(json, "arguments", arguments);
    if (path)
        json_put_text(json, "path", path);
    return end_request(bulk);
}

const JolokiaResponse *bulk_exec(Bulk *bulk, const char *mbean, const char *operation,
                                 Strings arguments)
{
    bulk->changes = true;
    return bulk_query(bulk, mbean, operation, arguments, NULL);
}

const JolokiaResponse *bulk_write(Bulk *bulk, const char *mbean, const char *attribute,
                                  const char *value)
{
    bulk->changes = true;
    JsonOut *json = begin_request(bulk, "write", mbean);
    json_put_text(json, "attribute", attribute);
    json_put_text(json, "value", value);
    return end_request(bulk);
}

const JolokiaResponse *bulk_search(Bulk *bulk, const char *pattern)
{
    put_option(begin_request(bulk, "search", pattern), "maxCollectionSize", "1");
    return end_request(bulk);
}

const JolokiaResponse *bulk_version(Bulk *bulk)
{
    begin_request(bulk, "version", NULL);
    return end_request(bulk);
}

const char *bulk_finish(Bulk *bulk)
{
    json_end_array(&bulk->request);
    return buf_text(&bulk->request.text);
}

void bulk_free(Bulk *bulk)
{
    buf_free(&bulk->request.text);
    buf_free(&bulk->reply);
    arena_free(bulk->arena);
    bulk->arena = NULL;
}

bool mbean_visit(JsonSpan name, JsonSpan attributes, JmxVisit *visit, void *context)
{
    cJSON *string = json_parse(name), *object = json_parse(attributes);
    bool parsed = cJSON_IsString(string) && cJSON_IsObject(object) &&
                  visit(context, string->valuestring, object);
    cJSON_Delete(string);
    cJSON_Delete(object);
    return parsed;
}

/* These three step through JSON whose end has not arrived. Each gives the text after the thing that
 * comes next, or NULL if that is not there in full or `text` is NULL. */
static char *after(char *text, const char *token)
{
    text = text ? text + strspn(text, " \t\r\n") : NULL;
    return text && str_starts(text, token) ? text + strlen(token) : NULL;
}

static char *after_value(char *text, JsonSpan *value)
{
    *value = text ? json_span(text) : (JsonSpan){0};
    return value->start ? text + (value->end - text) : NULL;
}

static char *after_member_and_comma(char *text, JsonSpan *key, JsonSpan *value)
{
    return after(after_value(after(after_value(text, key), ":"), value), ",");
}

/* Gives the first member of the object that is arriving as the value of response `*index`; or
 * NULL. */
static char *find_arriving_list(const Bulk *bulk, char *text, size_t *index)
{
    JsonSpan key, value;
    char *at = after(text, "["), *next;
    for (*index = 0; (next = after(after_value(at, &value), ",")); at = next)
        ++*index;
    if (*index >= bulk->count || !bulk->visitors[*index].visit)
        return NULL;
    for (at = after(at, "{"); (next = after_member_and_comma(at, &key, &value));)
        at = next;
    return after(after(after(at, "\"value\""), ":"), "{");
}

/* Only a member with a comma after it is removed, so what remains is as valid as the whole was. */
static void consume_list(Buf *body, char *at, ListVisitor visitor, size_t *visited)
{
    JsonSpan name, attributes;
    char *kept = at;
    for (char *next; (next = after_member_and_comma(at, &name, &attributes)); at = next) {
        next[-1] = '\0';
        json_repair(at);
        next[-1] = ',';
        if (mbean_visit(name, attributes, visitor.visit, visitor.context))
            ++*visited;
        else
            kept = (char *)memmove(kept, at, (size_t)(next - at)) + (next - at);
    }
    memmove(kept, at, (size_t)(body->data + body->length - at) + 1);
    body->length -= (size_t)(at - kept);
}

void bulk_consume(void *context, Buf *body)
{
    Bulk *bulk = context;
    /* Each attempt reads the text from its start. Waiting until that has doubled keeps the time
     * linear in a reply of which little can be removed. */
    if (body->length <= 2 * bulk->unconsumed)
        return;
    size_t index = 0;
    char *list = find_arriving_list(bulk, body->data, &index);
    if (list)
        consume_list(body, list, bulk->visitors[index], &bulk->responses[index].visited);
    bulk->unconsumed = body->length;
}

static void copy_text(JsonSpan span, char *text, size_t size)
{
    cJSON *string = json_parse(span);
    if (cJSON_IsString(string))
        snprintf(text, size, "%s", string->valuestring);
    cJSON_Delete(string);
}

static bool parse_response(JsonSpan span, JolokiaResponse *response)
{
    *response = (JolokiaResponse){
        .status = UNKNOWN, .error = "no cause given", .visited = response->visited};
    JsonWalk walk = {.over = span};
    while (json_next(&walk))
        if (json_key_is(&walk, "value"))
            response->value = walk.value;
        else if (json_key_is(&walk, "status"))
            response->status = json_span_number(walk.value);
        else if (json_key_is(&walk, "error"))
            copy_text(walk.value, response->error, sizeof response->error);
        else if (json_key_is(&walk, "error_type"))
            copy_text(walk.value, response->error_type, sizeof response->error_type);
    return !walk.broken && known(response->status);
}

/* The body of an error page is never quoted: it may repeat the request's headers. */
static bool check_http_status(long status, Error *error)
{
    static const struct {
        long first, last;
        ErrorKind kind;
        const char *cause, *fix;
    } FAULTS[] = {
        {300, 399, ERROR_FAILED, "the jolokia URL redirects",
         "set it to the agent's own address, such as https://HOST:PORT/api/jolokia"},
        {403, 403, ERROR_FORBIDDEN, "the web server forbids access to Jolokia",
         "the user needs the admin role, and Jetty's config must let this address in"},
        {404, 405, ERROR_FAILED, "no Jolokia agent at this path",
         "the jolokia URL usually ends in /api/jolokia, or /jolokia for a JVM agent"},
        {429, 429, ERROR_FAILED, "Jolokia is getting too many requests",
         "run fewer monitors, or raise the rate limit in Jetty"},
        {500, 599, ERROR_FAILED, "the web server in front of Jolokia failed", "see its log"},
        {0, 999, ERROR_FAILED, "Jolokia rejected the request", "check the jolokia URL"},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(FAULTS) && (status < FAULTS[i].first || status > FAULTS[i].last))
        i++;
    return status == STATUS_OK ||
           FAIL(error, FAULTS[i].kind, "%s (HTTP %ld); %s", FAULTS[i].cause, status, FAULTS[i].fix);
}

/* When the agent refuses a whole bulk, it sends one object instead of the array. */
static bool explain_refusal(const JolokiaResponse *refusal, Error *error)
{
    if (refusal->status != STATUS_FORBIDDEN)
        return FAIL(error, ERROR_FAILED, "Jolokia rejected the request: %s", refusal->error);
    if (strstr(refusal->error, "Origin"))
        return FAIL(
            error, ERROR_FORBIDDEN,
            "Jolokia refuses our Origin; add an <allow-origin> for it to jolokia-access.xml (%s)",
            strstr(refusal->error, "Origin"));
    return FAIL(error, ERROR_FORBIDDEN,
                "Jolokia refuses this client; allow it in jolokia-access.xml (%s)", refusal->error);
}

static bool check_is_json(const char *text, JsonSpan span, Error *error)
{
    char first = text[strspn(text, " \t\r\n")];
    if (first == '<')
        return FAIL(error, ERROR_MALFORMED,
                    "the jolokia URL gave an HTML page, not JSON; it usually ends in /api/jolokia");
    if (!first)
        return FAIL(error, ERROR_MALFORMED, "Jolokia's reply was empty; see the broker's log");
    if (first != '[' && first != '{')
        return FAIL(error, ERROR_MALFORMED,
                    "the jolokia URL gave text that is not JSON; it usually ends in /api/jolokia");
    return span.start ||
           FAIL(error, ERROR_MALFORMED,
                "Jolokia's JSON was cut short; see the broker's log, and any proxy's limits");
}

static bool parse_responses(Bulk *bulk, JsonSpan span, Error *error)
{
    JsonWalk walk = {.over = span};
    bool ok = json_span_is_array(span);
    for (size_t i = 0; ok && i < bulk->count; i++)
        ok = json_next(&walk) && parse_response(walk.value, &bulk->responses[i]);
    return (ok && !json_next(&walk) && !walk.broken) ||
           FAIL(error, ERROR_MALFORMED,
                "the jolokia URL gave JSON that is not Jolokia's answer; check the URL");
}

bool bulk_parse_reply(Bulk *bulk, long http_status, Buf *body, Error *error)
{
    bulk->http_status = http_status;
    bulk->reply = *body;
    *body = (Buf){0};
    if (bulk->reply.data)
        json_repair(bulk->reply.data);
    const char *text = buf_text(&bulk->reply);
    JsonSpan span = json_span(text);
    JolokiaResponse refusal = {0};
    if (json_span_is_object(span) && parse_response(span, &refusal) &&
        refusal.status != STATUS_OK && (http_status == STATUS_OK || *refusal.error_type))
        return explain_refusal(&refusal, error);
    return check_http_status(http_status, error) && check_is_json(text, span, error) &&
           parse_responses(bulk, span, error);
}

bool response_check(const JolokiaResponse *response, const char *what, Error *error)
{
    if (response->status == STATUS_FORBIDDEN)
        return FAIL(error, ERROR_FORBIDDEN,
                    "Jolokia's policy denies %s; allow it in jolokia-access.xml", what);
    return response->status == STATUS_OK ||
           FAIL(error, ERROR_FAILED, "Jolokia could not read %s: %s", what, response->error);
}

cJSON *response_parse(const JolokiaResponse *response)
{
    return response->status == STATUS_OK ? json_parse(response->value) : NULL;
}

/* From Jolokia 2.5 a missing attribute is a 404 too. */
bool response_no_mbean(const JolokiaResponse *response)
{
    return response->status == STATUS_NOT_FOUND &&
           str_ends(response->error_type, ".InstanceNotFoundException");
}

Tristate response_found_mbean(const JolokiaResponse *response)
{
    if (response->status != STATUS_OK || !json_span_is_array(response->value))
        return TRI_UNKNOWN;
    return tristate(json_next(&(JsonWalk){.over = response->value}));
}
