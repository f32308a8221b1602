/* The text of the marks in `.amqtop/`: each is a JSON object on one line. */
#ifndef AMQTOP_HOST_MARKERS_H
#define AMQTOP_HOST_MARKERS_H

#include "probes/model/marks.h"

/* Adds what the file `name` holds. One that is damaged, or of a later version, still counts as a
 * mark, with its details unknown. `now` is the host's clock. */
void marks_read_file(Arena *arena, Marks *marks, const char *name, const char *text, WallTime now);

char *procedure_mark_text(Arena *arena, const ProcedureMark *mark);
char *hold_mark_text(Arena *arena, const HoldMark *mark);
char *contested_mark_text(Arena *arena, const ContestedMark *mark);
char *repaired_mark_text(Arena *arena, const char *by, WallTime since);
char *rotation_mark_text(Arena *arena, const RotationMark *mark);

#endif
