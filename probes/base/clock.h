/* Time. Intervals and ages use one clock; only what is shown as a date uses the other. */
#ifndef AMQTOP_BASE_CLOCK_H
#define AMQTOP_BASE_CLOCK_H

#include <stdint.h>

typedef int64_t Millis;   /* a duration, or an instant on clock_now() */
typedef int64_t WallTime; /* milliseconds since 1970, UTC */

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* Never jumps, is never 0, and runs on through a suspend, so evidence ages as a laptop sleeps. */
Millis clock_now(void);
WallTime clock_wall(void);

#endif
