/* Numbers and booleans that may be unknown. What was not observed is never stored as 0 or false. */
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

/* Returns UNKNOWN unless `text`, which may be NULL, is exactly one integer that fits. */
Number number_parse(const char *text, int base);

/* These return UNKNOWN if either operand is UNKNOWN, or if the result overflows. */
Number number_add(Number a, Number b);
Number number_subtract(Number a, Number b);
Number number_multiply(Number a, Number b);

#endif
