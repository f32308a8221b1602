/* What every unit test includes: cmocka, and seeded randomness for property tests. */
#ifndef AMQTOP_TESTS_UNIT_H
#define AMQTOP_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "probes/base/arena.h"

typedef struct {
    uint64_t state; /* the seed, to begin with */
} Random;

uint64_t random_next(Random *random);
size_t random_below(Random *random, size_t limit);

/* Up to `longest` pieces of trouble: quotes, $(...), controls, CJK, bytes that are no UTF-8. */
char *random_text(Random *random, Arena *arena, size_t longest);

/* A copy of `text` with a few bytes changed, dropped or repeated, and perhaps cut short. */
char *random_damage(Random *random, Arena *arena, const char *text);

/* An arena that lasts until the program ends. */
Arena *test_arena(void);

void assert_contains_at(const char *text, const char *part, const char *file, int line);
#define assert_contains(text, part) assert_contains_at((text), (part), __FILE__, __LINE__)

#endif
