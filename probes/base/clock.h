/* The two clocks. Intervals and ages use clock_now(); only dates use clock_wall(). */
#ifndef AMQTOP_BASE_CLOCK_H
#define AMQTOP_BASE_CLOCK_H

#include <stdint.h>

typedef int64_t Millis;   /* a duration, or an instant on clock_now() */
typedef int64_t WallTime; /* milliseconds since 1970, UTC */

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* A monotonic clock that is never 0. It keeps running during a suspend, so observations age while a
 * laptop sleeps. */
Millis clock_now(void);
WallTime clock_wall(void);

#endif
