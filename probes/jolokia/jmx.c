#include "probes/jolokia/jmx.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "probes/base/str.h"

/* ActiveMQ never quotes a value in an ObjectName; it replaces commas and colons instead. */
char *jmx_name_part(Arena *arena, const char *mbean, const char *key)
{
    for (const char *mark = strchr(mbean, ':'); mark; mark = strchr(mark + 1, ',')) {
        const char *rest = str_after(mark + 1, key);
        if (rest && *rest == '=')
            return arena_strndup(arena, rest + 1, strcspn(rest + 1, ","));
    }
    return NULL;
}

/* No ObjectName can contain a newline, so such a name has no MBean, and may be spelled anyhow. */
const char *jmx_encode_part(Arena *arena, const char *name)
{
    Buf part = {0};
    for (; *name; name++) {
        const char *entity = *name == '?' ? "&qe;" : *name == '=' ? "&amp;" : "&ast;";
        if (strchr("?=*", *name))
            buf_add_text(&part, entity);
        else
            buf_add(&part, strchr(":,'\"\n", *name) ? "_" : name, 1);
    }
    return buf_finish(&part, arena);
}

const char *jmx_text(const cJSON *attributes, const char *name)
{
    const char *text = json_get_text(attributes, name);
    if (!text || str_equal(text, "[Object limit exceeded]"))
        return NULL;
    bool failed =
        str_starts(text, "ERROR: ") && strstr(text, " (class java") && str_ends(text, ")");
    return failed ? NULL : text;
}

static WallTime parse_iso_time(const char *text)
{
    struct tm date = {0}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
    Millis fraction = 0;
    if (rest && *rest == '.')
        for (Millis unit = SECOND / 10; isdigit((unsigned char)*++rest); unit /= 10)
            fraction += unit * (*rest - '0');
    if (!rest || !strptime(rest, "%z", &zone))
        return UNKNOWN;
    return ((WallTime)timegm(&date) - zone.tm_gmtoff) * SECOND + fraction;
}

WallTime jmx_time(const cJSON *value)
{
    WallTime time = cJSON_IsString(value) ? parse_iso_time(value->valuestring) : UNKNOWN;
    return time > 0 ? time : UNKNOWN;
}

bool jmx_fail_truncated(const char *what, Error *error)
{
    return FAIL(error, ERROR_MALFORMED,
                "Jolokia left out part of %s; set the agent's maxObjects, maxCollectionSize and "
                "maxDepth to 0",
                what);
}

bool jmx_was_unregistered(JsonSpan attributes)
{
    static const char EXCEPTION[] = "InstanceNotFoundException";
    return memmem(attributes.start, (size_t)(attributes.end - attributes.start), EXCEPTION,
                  strlen(EXCEPTION));
}

cJSON *jmx_queue_attributes(const JolokiaResponse *response, const char *queue, Error *error)
{
    if (response_no_mbean(response)) {
        error_set(error, ERROR_FAILED, "the queue is no longer on this broker: %s", queue);
        return NULL;
    }
    if (!response_check(response, "the queue", error))
        return NULL;
    cJSON *tree = response_parse(response);
    const char *name = jmx_text(tree, "Name");
    if (str_equal(name, queue))
        return tree;
    error_set(error, ERROR_FAILED, "the queue's MBean %s%.200s, so JMX cannot show %s",
              name ? "now belongs to " : "gave no name", name ? name : "", queue);
    cJSON_Delete(tree);
    return NULL;
}

bool jmx_each(const JolokiaResponse *response, const char *what, JmxVisit *visit, void *context,
              JmxCounts *counts, Error *error)
{
    *counts = (JmxCounts){.parsed = response->visited};
    if (response_no_mbean(response) && strstr(response->error, "No MBean with pattern"))
        return true;
    if (!response_check(response, what, error))
        return false;
    if (!json_span_is_object(response->value))
        return jmx_fail_truncated(what, error);
    JsonWalk walk = {.over = response->value};
    while (json_next(&walk))
        if (mbean_visit(walk.key, walk.value, visit, context))
            counts->parsed++;
        else if (!jmx_was_unregistered(walk.value))
            counts->unreadable++;
    if (walk.broken)
        return FAIL(error, ERROR_MALFORMED, "Jolokia's JSON for %s is damaged; check any proxy",
                    what);
    return counts->parsed || !counts->unreadable || jmx_fail_truncated(what, error);
}
