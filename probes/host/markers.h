/* Parses and formats the marker files in the store's `.amqtop/`. Each is one line of JSON. */
#ifndef AMQTOP_HOST_MARKERS_H
#define AMQTOP_HOST_MARKERS_H

#include "probes/model/markers.h"

/* Adds the marker file `name`, whose content is `text`. A file that is damaged, or of a later
 * version, still counts as a marker, with its details unknown. `now` is the host's clock. */
void markers_read_file(Arena *arena, Markers *markers, const char *name, const char *text,
                       WallTime now);

char *procedure_marker_text(Arena *arena, const ProcedureMarker *marker);
char *hold_marker_text(Arena *arena, const HoldMarker *marker);
char *contested_marker_text(Arena *arena, const ContestedMarker *marker);
char *repaired_marker_text(Arena *arena, const char *by, WallTime since);
char *rotation_marker_text(Arena *arena, const RotationMarker *marker);

#endif
