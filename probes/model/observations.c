#include "probes/model/observations.h"

#include <sys/param.h>

Millis limit_for_delay(Millis normal, Millis delay)
{
    return normal * MIN(MAX(delay, NORMAL_DELAY), MAX_DELAY) / NORMAL_DELAY;
}

Millis observed_limit(const Observations *observed, Millis normal)
{
    return limit_for_delay(normal, observed->delay);
}
