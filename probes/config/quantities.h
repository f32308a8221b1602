/* The kinds of value that thresholds take. Each is kept as a Number. */
#ifndef AMQTOP_CONFIG_QUANTITIES_H
#define AMQTOP_CONFIG_QUANTITIES_H

#include "probes/config/values.h"

extern const ValueKind VALUE_DURATION; /* milliseconds, from 30s, 24h, 7d or 1h 30m */
extern const ValueKind VALUE_SIZE;     /* bytes, from 100MB or 1.5 GiB */
extern const ValueKind VALUE_PERCENT;
extern const ValueKind VALUE_COUNT;

#endif
