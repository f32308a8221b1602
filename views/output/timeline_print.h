/* The output of `amqtop timeline`, oldest first. The snapshot must have a timeline. */
#ifndef AMQTOP_VIEWS_OUTPUT_TIMELINE_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_TIMELINE_PRINT_H

#include <stdio.h>

#include "probes/model/snapshot.h"

/* Both ends are included. Without a limit they are UNKNOWN, which is before all times, and
 * INT64_MAX. */
typedef struct {
    WallTime since, until;
} Period;

bool period_overlaps(Period period, WallTime from, WallTime until);

/* Whether the event is in the period. A split-brain that began earlier and lasted into it is. */
bool period_has_event(Period period, const Event *event);

/* Such as "from 2026-03-02 03:00:00 to 2026-03-02 04:00:59 (UTC+01:00)". */
const char *period_title(Arena *arena, Period period, const Snapshot *snapshot);

void timeline_print_text(FILE *out, const Snapshot *snapshot, Period period);
void timeline_print_json(FILE *out, const Snapshot *snapshot, Period period);

#endif
