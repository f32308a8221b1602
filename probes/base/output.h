/* Helpers for output files on this machine. amqtop never overwrites an existing output file. */
#ifndef AMQTOP_BASE_OUTPUT_H
#define AMQTOP_BASE_OUTPUT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"
#include "probes/base/number.h"

const char *output_timestamp(Arena *arena, WallTime time); /* for a file name: 20260302T091240Z */

/* Refuses "-", which would otherwise be taken as the name of a file. */
bool output_names_file(const char *path, Error *error);

/* Checks that `path` does not exist and that its directory is writable. It creates nothing. */
bool output_can_create(const char *path, Error *error);

Number output_free_bytes(const char *directory); /* available to this user, or UNKNOWN */

/* Sets "cannot save PATH: " and the text of errno. Always false. */
bool output_fail(const char *path, Error *error);

#endif
