/* A place in a journal. */
#ifndef AMQTOP_KAHADB_FORMAT_JOURNAL_POS_H
#define AMQTOP_KAHADB_FORMAT_JOURNAL_POS_H

#include <stdint.h>

#include "probes/base/sort.h"

/* A file's id and an offset in it, which sort as the journal does. 0 is nowhere. */
typedef uint64_t JournalPos;

static inline JournalPos journal_pos(int64_t file, int64_t offset)
{
    return (uint64_t)file << 32 | (uint32_t)offset;
}

static inline int64_t pos_file(JournalPos pos)
{
    return (int64_t)(pos >> 32);
}

static inline int64_t pos_offset(JournalPos pos)
{
    return (uint32_t)pos;
}

/* For whatever starts with a Spot, or with a Number that is not negative. */
static inline int u64_compare(const void *a, const void *b)
{
    return ORDER(*(const JournalPos *)a, *(const JournalPos *)b);
}

#endif
