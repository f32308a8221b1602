/* The rate at which a figure has been changing, with about one sample for each of the latest polls.
 *
 * Messages come in bursts, so two readings in quick succession give a rate that is either 0 or far
 * too high. A refresh, a change of view and an action all cause such readings. A sample therefore
 * covers a minimum time, and a shorter interval is merged with the sample before it. */
#ifndef AMQTOP_MODEL_TREND_H
#define AMQTOP_MODEL_TREND_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum { TREND_SAMPLES = 24 };

typedef struct {
    float per_second;
    float seconds; /* the time that the sample covers */
} TrendSample;

/* A zeroed Trend is unknown. */
typedef struct {
    /* Oldest first; NULL while all are 0, which saves memory for idle queues. While `count` is 0,
     * this may point to a first sample that is still too short to be used. */
    const TrendSample *samples;
    uint32_t count;
    float seconds; /* the time that all the samples cover */
} Trend;

/* Returns `before` extended by one interval, in `arena`. Samples cover at least 4 s. If a figure is
 * unknown, the trend starts again. */
Trend trend_of_level(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

/* The same for a counter. The trend also starts again if the counter went down, which means that it
 * was reset. */
Trend trend_of_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

/* The same for a counter that is read every second. Samples cover at least half a second. */
Trend trend_of_fast_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

Trend trend_copy(Arena *arena, Trend trend);

TrendSample trend_sample(Trend trend, size_t index); /* `index` is below `trend.count` */

/* Returns the median length of the samples, of which there must be one. */
double trend_usual_seconds(Trend trend);

/* Whether readings were missed during the sample, so that its rate is only a mean over that time.
 */
bool trend_is_gap(TrendSample sample, double usual_seconds);

/* These return a change per second, or NAN while the trend is unknown. */
double trend_at(Trend trend, size_t index);
double trend_latest(Trend trend);
double trend_mean(Trend trend);

#endif
