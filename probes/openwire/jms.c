#include "probes/openwire/jms.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/model/names.h"
#include "probes/openwire/java_text.h"

static const char *const KINDS[] = {"plain", "bytes", "map", "object", "stream", "text", "blob"};
static const char *const SCHEMES[] = {"queue://", "topic://", "temp-queue://", "temp-topic://"};

const char *jms_kind_name(JmsBodyKind kind)
{
    return KINDS[kind - JMS_PLAIN];
}

const char *jms_scheme(JmsDestinationKind kind)
{
    return SCHEMES[kind - JMS_QUEUE];
}

JmsDestination jms_queue(const char *name)
{
    return (JmsDestination){JMS_QUEUE, name};
}

bool jms_same_destination(JmsDestination a, JmsDestination b)
{
    return a.kind == b.kind && str_equal(a.name, b.name);
}

const char *jms_destination_text(Arena *arena, JmsDestination destination)
{
    if (!destination.name)
        return NULL;
    return arena_printf(arena, "%s%s", jms_scheme(destination.kind), destination.name);
}

bool jms_check_name(const char *name, Error *error)
{
    if (!name || !*name || strlen(name) > JAVA_TEXT_LIMIT)
        return FAIL(error, ERROR_FAILED, "a destination's name must have 1 to %d bytes",
                    JAVA_TEXT_LIMIT);
    const char *problem = destination_name_problem(name);
    return !problem ||
           FAIL(error, ERROR_FAILED, "\"%.200s\" is not safe to use: the broker %s", name, problem);
}

const char *jms_id_key(Arena *arena, const JmsId *id)
{
    return arena_printf(arena, "%s:%" PRId64 ":%" PRId64 ":%" PRId64,
                        id->connection ? id->connection : "null", id->session, id->producer,
                        id->sequence);
}

const char *jms_id_text(Arena *arena, const JmsId *id)
{
    if (!id->alias)
        return jms_id_key(arena, id);
    return arena_printf(arena, "%s%s", str_starts(id->alias, "ID:") ? "" : "ID:", id->alias);
}

JmsId jms_id_copy(Arena *arena, const JmsId *id)
{
    JmsId copy = *id;
    copy.connection = arena_strdup(arena, id->connection);
    copy.alias = arena_strdup(arena, id->alias);
    return copy;
}

bool jms_has_expired(const JmsMessage *message, WallTime now)
{
    return message->expiration > 0 && now > message->expiration;
}
