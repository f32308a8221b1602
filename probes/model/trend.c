#include "probes/model/trend.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* An idle trend stores no samples, so they are assumed to be of equal length. */
static TrendSample sample_at(Trend trend, size_t index)
{
    return trend.samples ? trend.samples[index]
                         : (TrendSample){0, trend.seconds / (float)trend.count};
}

Trend trend_of_level(Arena *arena, Trend before, Number from, Number to, Millis elapsed)
{
    if (!known(from) || !known(to) || elapsed <= 0)
        return (Trend){0};
    assert(before.count <= TREND_SAMPLES);
    TrendSample samples[TREND_SAMPLES];
    Trend trend = {0};
    for (size_t i = before.count == TREND_SAMPLES; i < before.count; i++)
        samples[trend.count++] = sample_at(before, i);
    double seconds = (double)elapsed / SECOND;
    samples[trend.count++] =
        (TrendSample){(float)(((double)to - (double)from) / seconds), (float)seconds};

    bool idle = true;
    for (size_t i = 0; i < trend.count; i++) {
        trend.seconds += samples[i].seconds;
        idle = idle && samples[i].per_second == 0;
    }
    trend.samples = idle ? NULL : samples;
    return trend_copy(arena, trend);
}

Trend trend_copy(Arena *arena, Trend trend)
{
    size_t bytes = trend.count * sizeof(TrendSample);
    if (trend.samples)
        trend.samples = memcpy(arena_alloc(arena, 1, bytes), trend.samples, bytes);
    return trend;
}

Trend trend_of_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed)
{
    return to < from ? (Trend){0} : trend_of_level(arena, before, from, to, elapsed);
}

double trend_at(Trend trend, size_t index)
{
    return index < trend.count ? sample_at(trend, index).per_second : NAN;
}

double trend_latest(Trend trend)
{
    return trend.count ? trend_at(trend, trend.count - 1) : NAN;
}

double trend_mean(Trend trend)
{
    if (!trend.count)
        return NAN;
    double change = 0;
    for (size_t i = 0; trend.samples && i < trend.count; i++)
        change += (double)trend.samples[i].per_second * trend.samples[i].seconds;
    return change / trend.seconds;
}
