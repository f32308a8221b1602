#include "probes/model/marks.h"

#include <inttypes.h>

#include "probes/base/format.h"
#include "probes/base/str.h"

const ProcedureMark *marks_procedure(const Marks *marks, const char *name)
{
    FOR_EACH (const ProcedureMark, mark, marks->procedures)
        if (str_equal(mark->name, name))
            return mark;
    return NULL;
}

const HoldMark *marks_hold(const Marks *marks, const char *broker)
{
    FOR_EACH (const HoldMark, mark, marks->holds)
        if (str_equal(mark->broker, broker))
            return mark;
    return NULL;
}

const RotationMark *marks_rotation(const Marks *marks, const char *file)
{
    FOR_EACH (const RotationMark, mark, marks->rotations)
        if (str_equal(mark->file, file))
            return mark;
    return NULL;
}

void marks_add_standing(Buf *text, const Marks *marks)
{
    FOR_EACH (const ProcedureMark, mark, marks->procedures)
        buf_printf(text, " %s=%s", mark->name, mark->running ? "running" : "stopped");
    FOR_EACH (const HoldMark, mark, marks->holds)
        buf_printf(text, " held=%s", mark->broker);
}

static MarkNote *find_note(MarkNotes notes, const char *key)
{
    FOR_EACH (MarkNote, note, notes)
        if (str_equal(note->key, key))
            return note;
    return NULL;
}

const char *notes_get(MarkNotes notes, const char *key)
{
    const MarkNote *note = find_note(notes, key);
    return note ? note->value : NULL;
}

void notes_set(Arena *arena, MarkNotes *notes, const char *key, const char *value)
{
    MarkNote *note = find_note(*notes, key);
    if (!note)
        note = ARRAY_PUSH(arena, *notes);
    *note = (MarkNote){arena_strdup(arena, key), arena_strdup(arena, value)};
}

static const char *or_somebody(const char *by)
{
    return by ? by : "somebody";
}

const char *procedure_mark_describe(Arena *arena, const ProcedureMark *mark)
{
    if (!mark->command)
        return arena_printf(arena, "%s is unfinished, and its mark is damaged or of a later amqtop",
                            mark->name);
    Buf text = {0};
    if (mark->running)
        buf_printf(&text, "%s runs %s", or_somebody(mark->by), mark->name);
    else
        buf_printf(&text, "%s by %s stopped", mark->name, or_somebody(mark->by));
    if (known(mark->step) && known(mark->steps) && mark->title)
        buf_printf(&text, "%s step %" PRId64 " of %" PRId64 ", %s", mark->running ? ":" : " at",
                   mark->step, mark->steps, mark->title);
    return buf_finish(&text, arena);
}

const char *procedure_mark_advice(Arena *arena, const ProcedureMark *mark)
{
    if (!mark->command)
        return "`--override procedure` on the next procedure discards it";
    if (str_equal(mark->command, mark->rollback))
        return arena_printf(arena, "`amqtop %s` finishes undoing it", mark->command);
    if (!mark->rollback)
        return arena_printf(arena, "`amqtop %s` carries it on", mark->command);
    return arena_printf(arena, "`amqtop %s` carries it on; `amqtop %s` undoes it", mark->command,
                        mark->rollback);
}

const char *hold_mark_describe(Arena *arena, const HoldMark *mark)
{
    Buf text = {0};
    buf_printf(&text, "%s is held down by %s", mark->broker, or_somebody(mark->by));
    if (known(mark->since))
        buf_printf(&text, " since %s", format_date(arena, mark->since));
    if (mark->reason)
        buf_printf(&text, " (%s)", mark->reason);
    return buf_finish(&text, arena);
}

const char *hold_reboot_clause(Tristate outlasts_reboot)
{
    static const char *const CLAUSES[] = {
        [YES] = "outlasts a reboot",
        [NO] = "does not outlast a reboot",
        [TRI_UNKNOWN] = "may not outlast a reboot: that is up to the `hold` command",
    };
    return CLAUSES[outlasts_reboot];
}
