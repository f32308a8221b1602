/* Access to the files in formats/0.2.0/. The tests run between fixture_begin() and fixture_end(),
 * which give them a state directory of their own. */
#ifndef AMQTOP_TESTS_FORMATS_H
#define AMQTOP_TESTS_FORMATS_H

#include <stdio.h>

#include "probes/base/state.h"
#include "probes/config/pair.h"
#include "tests/unit/journal_fixture.h"
#include "tests/unit/unit.h"

#define FORMATS "tests/unit/formats/0.2.0"

static const PairConfig FORMATS_PAIR = {
    .name = "prod",
    .brokers = {{.name = "mq-a", .ssh = "ops@mq-a"}, {.name = "mq-b", .ssh = "ops@mq-b"}},
    .thresholds.trend_window = 10 * MINUTE};

/* Copies a file from 0.2.0's state directory into the test's, and returns the path of the copy. */
static inline const char *formats_install(const char *name)
{
    Arena *arena = test_arena();
    const char *directory = state_path(arena, FORMATS_PAIR.name, "", &(Error){0});
    const char *path = arena_printf(arena, "%s%s", directory, name);
    FILE *from = fopen(arena_printf(arena, FORMATS "/state/%s", name), "re");
    FILE *to = fopen(path, "we");
    assert_true(from && to);
    for (int byte; (byte = getc(from)) != EOF;)
        putc(byte, to);
    assert_int_equal(fclose(from) | fclose(to), 0);
    return path;
}

#endif
