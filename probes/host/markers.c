#include "probes/host/markers.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/base/str.h"

static const WallTime LATEST = 100000 * (WallTime)DAY;

static const char *text_of(Arena *arena, const cJSON *json, const char *key)
{
    return arena_strdup(arena, json_get_text(json, key));
}

static WallTime time_of(Number number)
{
    return number >= 0 && number < LATEST ? number : UNKNOWN;
}

static Strings texts_of(Arena *arena, const cJSON *json, const char *key)
{
    Strings texts = {0};
    const cJSON *list = json_get(json, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (cJSON_IsString(item))
            *ARRAY_PUSH(arena, texts) = arena_strdup(arena, item->valuestring);
    return texts;
}

static MarkNotes notes_of(Arena *arena, const cJSON *json)
{
    MarkNotes notes = {0};
    const cJSON *object = json_get(json, "notes");
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (item->string && cJSON_IsString(item))
            notes_set(arena, &notes, item->string, item->valuestring);
    return notes;
}

static ProcedureMark procedure_of(Arena *arena, const char *name, const cJSON *json)
{
    return (ProcedureMark){
        .name = arena_strdup(arena, name),
        .command = text_of(arena, json, "command"),
        .rollback = text_of(arena, json, "rollback"),
        .by = text_of(arena, json, "by"),
        .started_at = time_of(json_get_number(json, "started_at")),
        .updated_at = time_of(json_get_number(json, "updated_at")),
        .step = json_get_number(json, "step"),
        .steps = json_get_number(json, "steps"),
        .title = text_of(arena, json, "title"),
        .problem = text_of(arena, json, "problem"),
        .run = text_of(arena, json, "run"),
        .target = text_of(arena, json, "target"),
        .beat_at = UNKNOWN,
        .silence = UNKNOWN,
        .begun = texts_of(arena, json, "begun"),
        .done = texts_of(arena, json, "done"),
        .notes = notes_of(arena, json),
    };
}

static HoldMark hold_of(Arena *arena, const char *name, const cJSON *json)
{
    const char *broker = json_get_text(json, "broker");
    return (HoldMark){
        .broker = arena_strdup(arena, broker ? broker : str_after(name, "hold.")),
        .file = arena_strdup(arena, name),
        .by = text_of(arena, json, "by"),
        .reason = text_of(arena, json, "reason"),
        .since = time_of(json_get_number(json, "since")),
        .means = text_of(arena, json, "means"),
        .outlasts_reboot = json_get_flag(json, "outlasts_reboot"),
        .host = text_of(arena, json, "host"),
        .base = text_of(arena, json, "base"),
    };
}

static const ContestedMark *contested_of(Arena *arena, const cJSON *json)
{
    ContestedMark *mark = ARENA_NEW(arena, ContestedMark);
    *mark = (ContestedMark){
        .by = text_of(arena, json, "by"),
        .since = time_of(json_get_number(json, "since")),
        .survivor = text_of(arena, json, "survivor"),
        .loser = text_of(arena, json, "loser"),
        .notes = notes_of(arena, json),
    };
    return mark;
}

static RotationMark rotation_of(Arena *arena, const char *name, const cJSON *json)
{
    WallTime horizon = time_of(json_get_number(json, "horizon"));
    Number page_size = json_get_number(json, "page_size");
    return (RotationMark){
        .file = arena_strdup(arena, name),
        .queue = known(horizon) ? text_of(arena, json, "queue") : NULL,
        .command = text_of(arena, json, "command"),
        .by = text_of(arena, json, "by"),
        .horizon = horizon,
        .flow_control = json_get_flag(json, "flow_control") == YES,
        .page_size = page_size > 0 ? page_size : UNKNOWN,
    };
}

/* A beat is the time in seconds, by the clock of the host that wrote it, which may be the other. */
static void note_beat(Marks *marks, const char *run, const char *text, WallTime now)
{
    WallTime at = time_of(number_multiply(number_parse(text, 10), SECOND));
    FOR_EACH (ProcedureMark, mark, marks->procedures) {
        if (!str_equal(mark->run, run) || !known(at) || !known(now))
            continue;
        mark->beat_at = at;
        mark->silence = llabs(now - at);
        mark->running = mark->silence < MARKS_LEASE;
    }
}

void marks_read_file(Arena *arena, Marks *marks, const char *name, const char *text, WallTime now)
{
    JsonSpan span = json_span(text);
    cJSON *parsed = json_span_is_object(span) ? json_parse(span) : NULL;
    const cJSON *json = json_get_number(parsed, "version") == MARKS_VERSION ? parsed : NULL;
    const char *procedure = str_after(name, "procedure.");
    if (procedure)
        *ARRAY_PUSH(arena, marks->procedures) = procedure_of(arena, procedure, json);
    else if (str_starts(name, "hold."))
        *ARRAY_PUSH(arena, marks->holds) = hold_of(arena, name, json);
    else if (str_equal(name, "contested"))
        marks->contested = contested_of(arena, json);
    else if (str_equal(name, "repaired"))
        marks->repaired_at = MAX(time_of(json_get_number(json, "since")), 0);
    else if (str_starts(name, "rotation."))
        *ARRAY_PUSH(arena, marks->rotations) = rotation_of(arena, name, json);
    else if (str_starts(name, "beat."))
        note_beat(marks, str_after(name, "beat."), text, now);
    cJSON_Delete(parsed);
}

static JsonOut begin_mark(const char *by)
{
    JsonOut json = {0};
    json_begin_object(&json, NULL);
    json_put_number(&json, "version", MARKS_VERSION);
    json_put_text(&json, "by", by);
    return json;
}

static void put_notes(JsonOut *json, MarkNotes notes)
{
    json_begin_object(json, "notes");
    FOR_EACH (const MarkNote, note, notes)
        json_put_text(json, note->key, note->value);
    json_end_object(json);
}

static char *end_mark(Arena *arena, JsonOut *json)
{
    json_end_object(json);
    buf_add_text(&json->text, "\n");
    return buf_finish(&json->text, arena);
}

char *procedure_mark_text(Arena *arena, const ProcedureMark *mark)
{
    JsonOut json = begin_mark(mark->by);
    json_put_text(&json, "run", mark->run);
    json_put_text(&json, "command", mark->command);
    json_put_text(&json, "rollback", mark->rollback);
    json_put_text(&json, "target", mark->target);
    json_put_number(&json, "started_at", mark->started_at);
    json_put_number(&json, "updated_at", mark->updated_at);
    json_put_number(&json, "step", mark->step);
    json_put_number(&json, "steps", mark->steps);
    json_put_text(&json, "title", mark->title);
    json_put_text(&json, "problem", mark->problem);
    json_put_texts(&json, "begun", mark->begun);
    json_put_texts(&json, "done", mark->done);
    put_notes(&json, mark->notes);
    return end_mark(arena, &json);
}

char *hold_mark_text(Arena *arena, const HoldMark *mark)
{
    JsonOut json = begin_mark(mark->by);
    json_put_text(&json, "broker", mark->broker);
    json_put_text(&json, "reason", mark->reason);
    json_put_number(&json, "since", mark->since);
    json_put_text(&json, "means", mark->means);
    json_put_flag(&json, "outlasts_reboot", mark->outlasts_reboot);
    json_put_text(&json, "host", mark->host);
    json_put_text(&json, "base", mark->base);
    return end_mark(arena, &json);
}

char *contested_mark_text(Arena *arena, const ContestedMark *mark)
{
    JsonOut json = begin_mark(mark->by);
    json_put_number(&json, "since", mark->since);
    json_put_text(&json, "survivor", mark->survivor);
    json_put_text(&json, "loser", mark->loser);
    put_notes(&json, mark->notes);
    return end_mark(arena, &json);
}

char *repaired_mark_text(Arena *arena, const char *by, WallTime since)
{
    JsonOut json = begin_mark(by);
    json_put_number(&json, "since", since);
    return end_mark(arena, &json);
}

char *rotation_mark_text(Arena *arena, const RotationMark *mark)
{
    JsonOut json = begin_mark(mark->by);
    json_put_text(&json, "queue", mark->queue);
    json_put_text(&json, "command", mark->command);
    json_put_number(&json, "horizon", mark->horizon);
    json_put_flag(&json, "flow_control", tristate(mark->flow_control));
    json_put_number(&json, "page_size", mark->page_size);
    return end_mark(arena, &json);
}
