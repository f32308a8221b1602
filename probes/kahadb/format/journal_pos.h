/* A position in a journal, which ActiveMQ calls a Location. */
#ifndef AMQTOP_KAHADB_FORMAT_JOURNAL_POS_H
#define AMQTOP_KAHADB_FORMAT_JOURNAL_POS_H

#include <stdint.h>

#include "probes/base/sort.h"

/* The file id is in the high half and the offset in the low half, so positions sort in journal
 * order. 0 means no position. */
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

/* Compares structs whose first member is a JournalPos, or a Number that is not negative. */
static inline int u64_compare(const void *a, const void *b)
{
    return ORDER(*(const JournalPos *)a, *(const JournalPos *)b);
}

#endif
