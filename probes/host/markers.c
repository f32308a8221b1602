#include "probes/host/markers.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/base/versioned.h"

static const WallTime LATEST = 100000 * (WallTime)DAY;

static WallTime time_of(Number number)
{
    return number >= 0 && number < LATEST ? number : UNKNOWN;
}

static MarkerNotes notes_of(Arena *arena, const cJSON *json)
{
    MarkerNotes notes = {0};
    const cJSON *object = json_get(json, "notes");
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (item->string && cJSON_IsString(item))
            notes_set(arena, &notes, item->string, item->valuestring);
    return notes;
}

static ProcedureMarker procedure_of(Arena *arena, const char *name, const cJSON *json)
{
    return (ProcedureMarker){
        .name = arena_strdup(arena, name),
        .command = json_get_text(json, "command"),
        .rollback = json_get_text(json, "rollback"),
        .by = json_get_text(json, "by"),
        .started_at = time_of(json_get_number(json, "started_at")),
        .updated_at = time_of(json_get_number(json, "updated_at")),
        .step = json_get_number(json, "step"),
        .steps = json_get_number(json, "steps"),
        .title = json_get_text(json, "title"),
        .problem = json_get_text(json, "problem"),
        .run = json_get_text(json, "run"),
        .target = json_get_text(json, "target"),
        .heartbeat_at = UNKNOWN,
        .heartbeat_age = UNKNOWN,
        .begun = json_get_texts(arena, json, "begun"),
        .done = json_get_texts(arena, json, "done"),
        .notes = notes_of(arena, json),
    };
}

static HoldMarker hold_of(Arena *arena, const char *name, const cJSON *json)
{
    const char *broker = json_get_text(json, "broker");
    return (HoldMarker){
        .broker = arena_strdup(arena, broker ? broker : str_after(name, "hold.")),
        .file = arena_strdup(arena, name),
        .by = json_get_text(json, "by"),
        .reason = json_get_text(json, "reason"),
        .since = time_of(json_get_number(json, "since")),
        .method = json_get_text(json, "means"),
        .survives_reboot = json_get_flag(json, "outlasts_reboot"),
        .host = json_get_text(json, "host"),
        .base = json_get_text(json, "base"),
    };
}

static const ContestedMarker *contested_of(Arena *arena, const cJSON *json)
{
    ContestedMarker *marker = ARENA_NEW(arena, ContestedMarker);
    *marker = (ContestedMarker){
        .by = json_get_text(json, "by"),
        .since = time_of(json_get_number(json, "since")),
        .survivor = json_get_text(json, "survivor"),
        .loser = json_get_text(json, "loser"),
        .notes = notes_of(arena, json),
    };
    return marker;
}

static RotationMarker rotation_of(Arena *arena, const char *name, const cJSON *json)
{
    WallTime cutoff = time_of(json_get_number(json, "horizon"));
    Number page_size = json_get_number(json, "page_size");
    return (RotationMarker){
        .file = arena_strdup(arena, name),
        .queue = known(cutoff) ? json_get_text(json, "queue") : NULL,
        .command = json_get_text(json, "command"),
        .by = json_get_text(json, "by"),
        .cutoff = cutoff,
        .flow_control = json_get_flag(json, "flow_control") == YES,
        .page_size = page_size > 0 ? page_size : UNKNOWN,
    };
}

/* A heartbeat file has the time in seconds, by the clock of whichever host wrote it. */
static void read_heartbeat(Markers *markers, const char *run, const char *text, WallTime now)
{
    WallTime at = time_of(number_multiply(number_parse(text, 10), SECOND));
    FOR_EACH (ProcedureMarker, marker, markers->procedures) {
        if (!str_equal(marker->run, run) || !known(at) || !known(now))
            continue;
        marker->heartbeat_at = at;
        marker->heartbeat_age = llabs(now - at);
        marker->running = marker->heartbeat_age < HEARTBEAT_TIMEOUT;
    }
}

void markers_read_file(Arena *arena, Markers *markers, const char *name, const char *text,
                       WallTime now)
{
    const cJSON *json = versioned_parse(arena, text, MARKER_VERSION).root;
    const char *procedure = str_after(name, "procedure.");
    if (procedure)
        *ARRAY_PUSH(arena, markers->procedures) = procedure_of(arena, procedure, json);
    else if (str_starts(name, "hold."))
        *ARRAY_PUSH(arena, markers->holds) = hold_of(arena, name, json);
    else if (str_equal(name, "contested"))
        markers->contested = contested_of(arena, json);
    else if (str_equal(name, "repaired"))
        markers->repaired_at = MAX(time_of(json_get_number(json, "since")), 0);
    else if (str_starts(name, "rotation."))
        *ARRAY_PUSH(arena, markers->rotations) = rotation_of(arena, name, json);
    else if (str_starts(name, "beat."))
        read_heartbeat(markers, str_after(name, "beat."), text, now);
}

static JsonOut begin_marker(const char *by)
{
    JsonOut json = {0};
    versioned_begin(&json, MARKER_VERSION);
    json_put_text(&json, "by", by);
    return json;
}

static void put_notes(JsonOut *json, MarkerNotes notes)
{
    json_begin_object(json, "notes");
    FOR_EACH (const MarkerNote, note, notes)
        json_put_text(json, note->key, note->value);
    json_end_object(json);
}

static char *end_marker(Arena *arena, JsonOut *json)
{
    return arena_printf(arena, "%s\n", versioned_finish(json, arena));
}

char *procedure_marker_text(Arena *arena, const ProcedureMarker *marker)
{
    JsonOut json = begin_marker(marker->by);
    json_put_text(&json, "run", marker->run);
    json_put_text(&json, "command", marker->command);
    json_put_text(&json, "rollback", marker->rollback);
    json_put_text(&json, "target", marker->target);
    json_put_number(&json, "started_at", marker->started_at);
    json_put_number(&json, "updated_at", marker->updated_at);
    json_put_number(&json, "step", marker->step);
    json_put_number(&json, "steps", marker->steps);
    json_put_text(&json, "title", marker->title);
    json_put_text(&json, "problem", marker->problem);
    json_put_texts(&json, "begun", marker->begun);
    json_put_texts(&json, "done", marker->done);
    put_notes(&json, marker->notes);
    return end_marker(arena, &json);
}

char *hold_marker_text(Arena *arena, const HoldMarker *marker)
{
    JsonOut json = begin_marker(marker->by);
    json_put_text(&json, "broker", marker->broker);
    json_put_text(&json, "reason", marker->reason);
    json_put_number(&json, "since", marker->since);
    json_put_text(&json, "means", marker->method);
    json_put_flag(&json, "outlasts_reboot", marker->survives_reboot);
    json_put_text(&json, "host", marker->host);
    json_put_text(&json, "base", marker->base);
    return end_marker(arena, &json);
}

char *contested_marker_text(Arena *arena, const ContestedMarker *marker)
{
    JsonOut json = begin_marker(marker->by);
    json_put_number(&json, "since", marker->since);
    json_put_text(&json, "survivor", marker->survivor);
    json_put_text(&json, "loser", marker->loser);
    put_notes(&json, marker->notes);
    return end_marker(arena, &json);
}

char *repaired_marker_text(Arena *arena, const char *by, WallTime since)
{
    JsonOut json = begin_marker(by);
    json_put_number(&json, "since", since);
    return end_marker(arena, &json);
}

char *rotation_marker_text(Arena *arena, const RotationMarker *marker)
{
    JsonOut json = begin_marker(marker->by);
    json_put_text(&json, "queue", marker->queue);
    json_put_text(&json, "command", marker->command);
    json_put_number(&json, "horizon", marker->cutoff);
    json_put_flag(&json, "flow_control", tristate(marker->flow_control));
    json_put_number(&json, "page_size", marker->page_size);
    return end_marker(arena, &json);
}
