#include "probes/model/markers.h"

#include <inttypes.h>

#include "probes/base/format.h"
#include "probes/base/str.h"

const ProcedureMarker *markers_find_procedure(const Markers *markers, const char *name)
{
    FOR_EACH (const ProcedureMarker, marker, markers->procedures)
        if (str_equal(marker->name, name))
            return marker;
    return NULL;
}

const HoldMarker *markers_find_hold(const Markers *markers, const char *broker)
{
    FOR_EACH (const HoldMarker, marker, markers->holds)
        if (str_equal(marker->broker, broker))
            return marker;
    return NULL;
}

const RotationMarker *markers_find_rotation(const Markers *markers, const char *file)
{
    FOR_EACH (const RotationMarker, marker, markers->rotations)
        if (str_equal(marker->file, file))
            return marker;
    return NULL;
}

void markers_add_summary(Buf *text, const Markers *markers)
{
    FOR_EACH (const ProcedureMarker, marker, markers->procedures)
        buf_printf(text, " %s=%s", marker->name, marker->running ? "running" : "stopped");
    FOR_EACH (const HoldMarker, marker, markers->holds)
        buf_printf(text, " held=%s", marker->broker);
}

static MarkerNote *find_note(MarkerNotes notes, const char *key)
{
    FOR_EACH (MarkerNote, note, notes)
        if (str_equal(note->key, key))
            return note;
    return NULL;
}

const char *notes_get(MarkerNotes notes, const char *key)
{
    const MarkerNote *note = find_note(notes, key);
    return note ? note->value : NULL;
}

void notes_set(Arena *arena, MarkerNotes *notes, const char *key, const char *value)
{
    MarkerNote *note = find_note(*notes, key);
    if (!note)
        note = ARRAY_PUSH(arena, *notes);
    *note = (MarkerNote){arena_strdup(arena, key), arena_strdup(arena, value)};
}

static const char *operator_name(const char *by)
{
    return by ? by : "somebody";
}

const char *procedure_marker_describe(Arena *arena, const ProcedureMarker *marker)
{
    if (!marker->command)
        return arena_printf(
            arena, "%s is unfinished, and its marker file is damaged or from a newer amqtop",
            marker->name);
    Buf text = {0};
    if (marker->running)
        buf_printf(&text, "%s runs %s", operator_name(marker->by), marker->name);
    else
        buf_printf(&text, "%s by %s stopped", marker->name, operator_name(marker->by));
    if (known(marker->step) && known(marker->steps) && marker->title)
        buf_printf(&text, "%s step %" PRId64 " of %" PRId64 ", %s", marker->running ? ":" : " at",
                   marker->step, marker->steps, marker->title);
    return buf_finish(&text, arena);
}

const char *procedure_marker_advice(Arena *arena, const ProcedureMarker *marker)
{
    if (!marker->command)
        return "`--override procedure` on the next procedure discards it";
    if (str_equal(marker->command, marker->rollback))
        return arena_printf(arena, "`amqtop %s` finishes undoing it", marker->command);
    if (!marker->rollback)
        return arena_printf(arena, "`amqtop %s` resumes it", marker->command);
    return arena_printf(arena, "`amqtop %s` resumes it; `amqtop %s` undoes it", marker->command,
                        marker->rollback);
}

const char *hold_marker_describe(Arena *arena, const HoldMarker *marker)
{
    Buf text = {0};
    buf_printf(&text, "%s is held down by %s", marker->broker, operator_name(marker->by));
    if (known(marker->since))
        buf_printf(&text, " since %s", format_date(arena, marker->since));
    if (marker->reason)
        buf_printf(&text, " (%s)", marker->reason);
    return buf_finish(&text, arena);
}

const char *hold_reboot_clause(Tristate survives_reboot)
{
    static const char *const CLAUSES[] = {
        [YES] = "outlasts a reboot",
        [NO] = "does not outlast a reboot",
        [TRI_UNKNOWN] = "may not outlast a reboot: that is up to the `hold` command",
    };
    return CLAUSES[survives_reboot];
}
