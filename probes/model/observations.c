#include "probes/model/observations.h"

#include <sys/param.h>

Millis limit_for_delay(Millis usual, Millis delay)
{
    return usual * MIN(MAX(delay, NORMAL_DELAY), MAX_DELAY) / NORMAL_DELAY;
}

Millis observed_limit(const Observations *observed, Millis usual)
{
    return limit_for_delay(usual, observed->delay);
}
