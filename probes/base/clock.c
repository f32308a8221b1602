#include "probes/base/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

Millis clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

WallTime clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}
