/* The rate at which a figure has been changing, with one sample for each of the latest polls. */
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
    /* Oldest first; NULL while all are 0, which saves memory for idle queues. */
    const TrendSample *samples;
    uint32_t count;
    float seconds; /* the time that all the samples cover */
} Trend;

/* Returns `before` with one more sample, in `arena`. If a figure is unknown or no time has elapsed,
 * the trend starts again. */
Trend trend_of_level(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

/* The same for a counter. The trend also starts again if the counter went down, which means that it
 * was reset. */
Trend trend_of_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

Trend trend_copy(Arena *arena, Trend trend);

/* These return a change per second, or NAN while the trend is unknown. */
double trend_at(Trend trend, size_t index);
double trend_latest(Trend trend);
double trend_mean(Trend trend);

#endif
