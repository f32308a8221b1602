/* Formats numbers for people. A "figure" is a double that is NAN while it is unknown, and is then
 * shown as "?". Each result is a constant or belongs to the arena. */
#ifndef AMQTOP_BASE_FORMAT_H
#define AMQTOP_BASE_FORMAT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

double figure_of(Number number);

#define FORMAT_FLAT 0.001 /* a smaller change per second is shown as "flat" */

typedef const char *Formatter(Arena *arena, double figure);

Formatter format_count;       /* 81,204 */
Formatter format_short;       /* 81k; at most five characters */
Formatter format_bytes;       /* 1.2 GiB */
Formatter format_percent;     /* 61% */
Formatter format_rate;        /* 310/s */
Formatter format_growth;      /* from a change per second: +12/min, flat */
Formatter format_byte_growth; /* from bytes per second: +1.2 MiB/min */
Formatter format_duration;    /* from milliseconds: 3h 12m */

/* 09:12:40 and 2026-03-02 09:12:40, in the local time zone. */
const char *format_clock(Arena *arena, WallTime time);
const char *format_date(Arena *arena, WallTime time);

/* "1 queue", "2,000 queues". */
const char *format_plural(Arena *arena, Number count, const char *noun);

const char *format_upper(Arena *arena, const char *word);

#endif
