/* How fast a figure has been changing: one sample for each of the last polls. */
#ifndef AMQTOP_MODEL_TREND_H
#define AMQTOP_MODEL_TREND_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum { TREND_SAMPLES = 24 };

typedef struct {
    float per_second;
    float seconds; /* that the sample covers */
} TrendSample;

/* A zeroed Trend is not known yet. */
typedef struct {
    const TrendSample *samples; /* oldest first; NULL while every one is 0, to spare idle queues */
    uint32_t count;
    float seconds; /* that all the samples cover */
} Trend;

/* `before` with one more sample, in `arena`. An unknown figure or no elapsed time starts afresh. */
Trend trend_of_level(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

/* The same for a counter, which also starts afresh if it went down: it was reset. */
Trend trend_of_counter(Arena *arena, Trend before, Number from, Number to, Millis elapsed);

Trend trend_copy(Arena *arena, Trend trend);

/* Per second; NAN while unknown. */
double trend_at(Trend trend, size_t index);
double trend_latest(Trend trend);
double trend_mean(Trend trend);

#endif
