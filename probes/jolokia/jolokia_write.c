#include "probes/jolokia/jolokia_write.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/jolokia/bulk.h"

enum { OK = 200, BAD_REQUEST = 400, FORBIDDEN = 403, NOT_FOUND = 404, SERVER_ERROR = 500 };

static const char *name_of(const JmxChange *change)
{
    return change->operation ? change->operation : change->attribute;
}

/* Jolokia reads [null] as null and "" as empty. As a selector, either matches every message. */
bool jolokia_check_change(const JmxChange *change, Error *error)
{
    FOR_EACH (const char *, argument, change->arguments)
        if (str_equal(*argument, "") || str_equal(*argument, "[null]") ||
            str_equal(*argument, "\"\""))
            return FAIL(error, ERROR_FAILED,
                        "Jolokia would read '%s' as no value, so %s is not sent; use a JMX client",
                        *argument, name_of(change));
    return true;
}

const char *jolokia_describe(Arena *arena, const JmxChange *change)
{
    const char *name = name_of(change), *arguments = str_join(arena, change->arguments, ", ");
    return change->operation
               ? arena_printf(arena, "Jolokia exec %.*s(%s) on %s", (int)strcspn(name, "("), name,
                              arguments, change->mbean)
               : arena_printf(arena, "Jolokia write %s=%s on %s", name, arguments, change->mbean);
}

static bool check_response(const JmxChange *change, const JolokiaResponse *response,
                           JmxResult *result, Error *error)
{
    if (response->status == OK) {
        result->count = json_span_number(response->value);
        return true;
    }
    result->untouched = response->status == FORBIDDEN || response->status == NOT_FOUND;
    if (response->status == FORBIDDEN)
        return FAIL(error, ERROR_FORBIDDEN,
                    "the site's Jolokia policy denies %s (403), and amqtop tries no other way; "
                    "its owner can allow it in jolokia-access.xml",
                    name_of(change));
    return FAIL(error, ERROR_FAILED, "the broker failed %s: %s", name_of(change), response->error);
}

/* A proxy's 5xx, or an unreadable 200, says nothing about what the broker did. From Jolokia 2.5,
 * a bad argument gives HTTP 400 with no JSON. */
static bool explain_failure(const JmxChange *change, long http_status, JmxResult *result,
                            Error *error)
{
    bool garbled = http_status == OK && error->kind == ERROR_MALFORMED;
    if (error->kind == ERROR_UNCERTAIN || garbled || http_status >= SERVER_ERROR)
        return FAIL(error, ERROR_UNCERTAIN, "%s was sent, and may or may not have been done: %s",
                    name_of(change), error->text);
    result->untouched = http_status != BAD_REQUEST; /* a running operation can cause a 400 too */
    if (http_status == BAD_REQUEST)
        return FAIL(error, ERROR_FAILED, "Jolokia rejected %s (HTTP 400); see the broker's log",
                    name_of(change));
    return error_wrap(error, "%s was not done: %s", name_of(change), error->text);
}

/* Jolokia reports an ambiguous name before it runs anything: in a response, or from 2.5 in the
 * body of an HTTP 400. */
static bool needs_signature(const Bulk *bulk)
{
    bool rejected = bulk->http_status == BAD_REQUEST || bulk->responses[0].status == BAD_REQUEST;
    return rejected && bulk->reply.data && strstr(bulk->reply.data, " is overloaded. Signatures");
}

/* `operation` is the spelling to send, or NULL to set the attribute. */
static bool send_change(JolokiaCall *call, const JmxChange *change, const char *operation,
                        JmxResult *result, bool *overloaded)
{
    Bulk bulk = {0};
    Error *error = &call->reading->error;
    *error = (Error){0};
    const JolokiaResponse *response =
        operation ? bulk_exec(&bulk, change->mbean, operation, change->arguments)
                  : bulk_write(&bulk, change->mbean, change->attribute, change->arguments.items[0]);
    bool done = call_post(call, &bulk, MIB)
                    ? check_response(change, response, result, error)
                    : explain_failure(change, bulk.http_status, result, error);
    *overloaded = !done && operation && needs_signature(&bulk);
    bulk_free(&bulk);
    return done;
}

/* Jolokia reads a whole bulk before it executes any request, and continues after one that fails. */
static bool send_with_setting(JolokiaCall *call, const JmxChange *change, JmxSetting setting)
{
    Bulk bulk = {0};
    const JolokiaResponse *set =
        bulk_write(&bulk, change->mbean, setting.attribute, setting.during);
    const JolokiaResponse *response =
        bulk_exec(&bulk, change->mbean, change->operation, change->arguments);
    const JolokiaResponse *reset =
        bulk_write(&bulk, change->mbean, setting.attribute, setting.after);
    JmxChange write = {change->mbean, .attribute = setting.attribute};
    JmxResult result;
    Error *error = &call->reading->error;
    *error = (Error){0};
    bool done = call_post(call, &bulk, MIB)
                    ? check_response(&write, set, &result, error) &&
                          check_response(&write, reset, &result, error) &&
                          check_response(change, response, &result, error)
                    : explain_failure(change, bulk.http_status, &result, error);
    bulk_free(&bulk);
    return done;
}

/* Jolokia compares its policy with the operation exactly as it is sent, so a rule that denies
 * `purge` does not stop `purge()`. To respect such a rule, the plain name is sent first. Jolokia
 * applies the policy before it looks up the operation, so the denial also comes for an
 * overloaded operation. */
static bool make_change(Jolokia *jolokia, const JmxChange *change, const JmxSetting *setting,
                        JmxResult *result, Deadline deadline, Error *error)
{
    bool valid = jolokia_check_change(change, error), overloaded;
    *result = (JmxResult){.untouched = !valid, .count = UNKNOWN};
    if (!valid)
        return false;
    const char *operation = change->operation;
    char *name = operation ? xasprintf("%.*s", (int)strcspn(operation, "("), operation) : NULL;
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    bool done = send_change(&call, change, name, result, &overloaded);
    if (overloaded)
        done = setting ? send_with_setting(&call, change, *setting)
                       : send_change(&call, change, operation, result, &overloaded);
    free(name);
    if (!done)
        *error = reading.error;
    return done;
}

bool jolokia_change(Jolokia *jolokia, const JmxChange *change, JmxResult *result, Deadline deadline,
                    Error *error)
{
    return make_change(jolokia, change, NULL, result, deadline, error);
}

bool jolokia_change_with_setting(Jolokia *jolokia, const JmxChange *change, JmxSetting setting,
                                 Deadline deadline, Error *error)
{
    return make_change(jolokia, change, &setting, &(JmxResult){0}, deadline, error);
}
