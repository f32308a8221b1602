#include "probes/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

Number number_parse(const char *text, int base)
{
    if (!text || isspace((unsigned char)*text))
        return UNKNOWN;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, base);
    return errno || end == text || *end ? UNKNOWN : value;
}

Number number_add(Number a, Number b)
{
    Number sum = 0;
    return known(a) && known(b) && !__builtin_add_overflow(a, b, &sum) ? sum : UNKNOWN;
}

Number number_subtract(Number a, Number b)
{
    return known(b) ? number_add(a, -b) : UNKNOWN;
}

Number number_multiply(Number a, Number b)
{
    Number product = 0;
    return known(a) && known(b) && !__builtin_mul_overflow(a, b, &product) ? product : UNKNOWN;
}
