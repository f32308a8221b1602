#include "probes/model/trend.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* Each is a little under the usual time between two readings. */
enum { MIN_SPAN = 4 * SECOND, MIN_FAST_SPAN = SECOND / 2 };

/* An idle trend stores no samples, so they are assumed to be of equal length. */
TrendSample trend_sample(Trend trend, size_t index)
{
    return trend.samples ? trend.samples[index]
                         : (TrendSample){0, trend.seconds / (float)trend.count};
}

static size_t stored_count(Trend trend)
{
    return trend.count ? trend.count : trend.samples != NULL;
}

/* Adds an interval to `samples`, and returns their new count. If the interval or the last sample is
 * shorter than `min_seconds`, the two are merged. A series of short intervals would make one sample
 * ever longer, so the older part stays a sample of its own as soon as both parts are long enough.
 */
static size_t add_interval(TrendSample *samples, size_t count, double change, double seconds,
                           double min_seconds)
{
    if (count && (seconds < min_seconds || samples[count - 1].seconds < (float)min_seconds)) {
        TrendSample *last = &samples[count - 1];
        bool splits = seconds < min_seconds && last->seconds + seconds >= 2 * min_seconds;
        double taken = splits ? min_seconds - seconds : last->seconds;
        change += last->per_second * taken;
        seconds += taken;
        last->seconds = (float)fmax(last->seconds - taken, min_seconds);
        count -= !splits;
    }
    samples[count] = (TrendSample){(float)(change / seconds), (float)seconds};
    return count + 1;
}

static Trend extend(Arena *arena, Trend before, Number from, Number to, Millis elapsed,
                    Millis min_span)
{
    if (!known(from) || !known(to) || elapsed <= 0)
        return (Trend){0};
    assert(before.count <= TREND_SAMPLES);
    TrendSample samples[TREND_SAMPLES + 1];
    for (size_t i = 0; i < stored_count(before); i++)
        samples[i] = trend_sample(before, i);
    double min_seconds = (double)min_span / SECOND;
    size_t count = add_interval(samples, stored_count(before), (double)to - (double)from,
                                (double)elapsed / SECOND, min_seconds);
    if (count == 1 && samples[0].seconds < min_seconds)
        return trend_copy(arena, (Trend){.samples = samples});

    Trend trend = {0};
    size_t first = count > TREND_SAMPLES;
    for (size_t i = first; i < count; i++) {
        trend.count++;
        trend.seconds += samples[i].seconds;
        if (samples[i].per_second != 0)
            trend.samples = samples + first;
    }
    return trend_copy(arena, trend);
}

Trend trend_of_level(Arena *arena, Trend before, Number from, Number to, Millis elapsed)
{
    return extend(arena, before, from, to, elapsed, MIN_SPAN);
}

Trend trend_of_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed)
{
    return to < from ? (Trend){0} : extend(arena, before, from, to, elapsed, MIN_SPAN);
}

Trend trend_of_fast_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed)
{
    return to < from ? (Trend){0} : extend(arena, before, from, to, elapsed, MIN_FAST_SPAN);
}

Trend trend_copy(Arena *arena, Trend trend)
{
    size_t bytes = stored_count(trend) * sizeof(TrendSample);
    if (trend.samples)
        trend.samples = memcpy(arena_alloc(arena, 1, bytes), trend.samples, bytes);
    return trend;
}

double trend_usual_seconds(Trend trend)
{
    assert(trend.count > 0);
    float sorted[TREND_SAMPLES] = {0};
    for (size_t i = 0; i < trend.count; i++) {
        float seconds = trend_sample(trend, i).seconds;
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > seconds; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = seconds;
    }
    return sorted[(trend.count - 1) / 2];
}

bool trend_is_gap(TrendSample sample, double usual_seconds)
{
    return sample.seconds > 4 * usual_seconds;
}

double trend_at(Trend trend, size_t index)
{
    return index < trend.count ? trend_sample(trend, index).per_second : NAN;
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
