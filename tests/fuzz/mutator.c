/* Changes that libFuzzer's own are slow to hit on: a figure at the edge of its type, and a line
 * that is missing. */
#include <ctype.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_CHANGES = 8 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

typedef struct {
    uint8_t *data;
    size_t size, most;
    unsigned seed;
} Mutant;

static size_t below(Mutant *mutant, size_t limit)
{
    return limit ? (size_t)rand_r(&mutant->seed) % limit : 0;
}

static void replace(Mutant *mutant, size_t from, size_t to, const char *with)
{
    size_t length = strlen(with), rest = mutant->size - to;
    if (from + length + rest > mutant->most)
        return;
    memmove(mutant->data + from + length, mutant->data + to, rest);
    memmove(mutant->data + from, with, length);
    mutant->size = from + length + rest;
}

/* The whole of the first run of such bytes from `from` on. */
static void replace_run(Mutant *mutant, size_t from, int (*belongs)(int), const char *with)
{
    while (from < mutant->size && !belongs(mutant->data[from]))
        from++;
    size_t to = from;
    while (to < mutant->size && belongs(mutant->data[to]))
        to++;
    while (from && belongs(mutant->data[from - 1]))
        from--;
    replace(mutant, from, to, with);
}

static int is_in_line(int byte)
{
    return byte != '\n';
}

static void change(Mutant *mutant, size_t kind)
{
    static const char *const FIGURES[] = {"",
                                          "0",
                                          "-1",
                                          "2147483648",
                                          "1152921504606846975",
                                          "9223372036854775807",
                                          "-9223372036854775807",
                                          "9200000000000000000",
                                          "-9200000000000000000",
                                          "null"};
    static const char *const WORDS[] = {"\x7f\xff\xff\xff\xff\xff\xff\xff", "\x80\x01\x01\x01",
                                        "\xff\xff\xff\xff\xff\xff\xff\xff", "\x7f\xff\xff\xff"};
    size_t at = below(mutant, mutant->size + 1);
    const char *word = WORDS[below(mutant, COUNT_OF(WORDS))];
    if (kind == 0)
        replace_run(mutant, at, is_in_line, "");
    else if (kind == 1 && at + strlen(word) <= mutant->size)
        replace(mutant, at, at + strlen(word), word);
    else
        replace_run(mutant, at, isdigit, FIGURES[below(mutant, COUNT_OF(FIGURES))]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    Mutant mutant = {data, size, most, seed};
    if (below(&mutant, 2))
        return LLVMFuzzerMutate(data, size, most);
    size_t kind = below(&mutant, 4);
    for (size_t left = 1 + below(&mutant, MOST_CHANGES); left; left--)
        change(&mutant, kind);
    return mutant.size ? mutant.size : LLVMFuzzerMutate(data, 0, most);
}
