/* A place in a journal. */
#ifndef AMQTOP_KAHADB_SPOT_H
#define AMQTOP_KAHADB_SPOT_H

#include <stdint.h>

#include "probes/base/sort.h"

/* A file's id and an offset in it, which sort as the journal does. 0 is nowhere. */
typedef uint64_t Spot;

static inline Spot spot_at(int64_t file, int64_t offset)
{
    return (uint64_t)file << 32 | (uint32_t)offset;
}

static inline int64_t spot_file(Spot spot)
{
    return (int64_t)(spot >> 32);
}

static inline int64_t spot_offset(Spot spot)
{
    return (uint32_t)spot;
}

/* For whatever starts with a Spot, or with a Number that is not negative. */
static inline int spot_compare(const void *a, const void *b)
{
    return ORDER(*(const Spot *)a, *(const Spot *)b);
}

#endif
