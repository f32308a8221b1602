/* New files on this machine, which never replace one. */
#ifndef AMQTOP_BASE_OUTPUT_H
#define AMQTOP_BASE_OUTPUT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"
#include "probes/base/number.h"

const char *output_timestamp(Arena *arena, WallTime time); /* for a name: 20260302T091240Z */

/* Whether nothing has the name, and its folder can be written. It makes nothing. */
bool output_can_create(const char *path, Error *error);

Number
output_free_bytes(const char *directory); /* the bytes that this user may still write, or UNKNOWN */

/* "cannot save PATH: " and what errno says. Always false. */
bool output_fail(const char *path, Error *error);

#endif
