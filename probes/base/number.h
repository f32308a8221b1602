/* Values that may not have been seen. Unknown is never 0 and never false. */
#ifndef AMQTOP_BASE_NUMBER_H
#define AMQTOP_BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

typedef int64_t Number;
#define UNKNOWN INT64_MIN

typedef enum { TRI_UNKNOWN, NO, YES } Tristate;

static inline bool known(Number number)
{
    return number != UNKNOWN;
}

static inline Tristate tristate(bool fact)
{
    return fact ? YES : NO;
}

/* UNKNOWN for NULL, and for anything but one whole number in `base` that fits. */
Number number_parse(const char *text, int base);

/* UNKNOWN if either is, or if the result does not fit. */
Number number_add(Number a, Number b);
Number number_multiply(Number a, Number b);

#endif
