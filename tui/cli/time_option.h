/* The times that --at, --since and --until take. */
#ifndef AMQTOP_TUI_CLI_TIME_OPTION_H
#define AMQTOP_TUI_CLI_TIME_OPTION_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"

/* "03:15" names a whole minute, and a date a whole day. */
typedef struct {
    WallTime first, last;
    bool dateless;
} NamedTime;

/* A duration such as "2h" is that long before `now`. A time without a date is its last occurrence
 * up to `near`, or with `forwards` its first from `near` on. */
typedef struct {
    WallTime now, near;
    bool forwards;
} TimeReference;

/* `option` begins the error's text. */
bool time_option_parse(Arena *arena, const char *option, const char *text, TimeReference reference,
                       NamedTime *time, Error *error);

#endif
