/* The first member of every observation: when it was made, and whether it succeeded. */
#ifndef AMQTOP_MODEL_READING_H
#define AMQTOP_MODEL_READING_H

#include "probes/base/clock.h"
#include "probes/base/error.h"

/* The facts were true at some instant between `asked` and `answered`. */
typedef struct {
    Millis asked;
    Millis answered;
    Error error; /* if set, the rest of the observation is empty */
} Reading;

#endif
