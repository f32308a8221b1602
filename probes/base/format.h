/* Figures in words. A figure is a double, NAN while unknown, and then shows as "?". Each result
 * is a constant or belongs to the arena. */
#ifndef AMQTOP_BASE_FORMAT_H
#define AMQTOP_BASE_FORMAT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

double figure_of(Number number);

#define FORMAT_FLAT 0.001 /* a smaller change a second is no growth */

typedef const char *Formatter(Arena *arena, double figure);

Formatter format_count;       /* 81,204 */
Formatter format_short;       /* 81k, in five cells at most */
Formatter format_bytes;       /* 1.2 GiB */
Formatter format_percent;     /* 61% */
Formatter format_rate;        /* 310/s */
Formatter format_growth;      /* from a change a second: +12/min, flat */
Formatter format_byte_growth; /* the same: +1.2 MiB/min */
Formatter format_duration;    /* from milliseconds: 3h 12m */

/* In the local time zone. */
const char *format_clock(Arena *arena, WallTime time);
const char *format_date(Arena *arena, WallTime time);

/* "1 queue", "2,000 queues". */
const char *format_plural(Arena *arena, Number count, const char *noun);

const char *format_upper(Arena *arena, const char *word);

#endif
