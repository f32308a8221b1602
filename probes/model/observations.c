#include "probes/model/observations.h"

#include <sys/param.h>

Millis limit_for_delay(Millis usual, Millis delay)
{
    return usual * MIN(MAX(delay, USUAL_DELAY), LONGEST_DELAY) / USUAL_DELAY;
}

Millis observed_limit(const Observations *observed, Millis usual)
{
    return limit_for_delay(usual, observed->delay);
}
