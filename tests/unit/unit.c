#include "tests/unit/unit.h"

#include "probes/base/buf.h"

uint64_t random_next(Random *random)
{
    /* Knuth's MMIX generator; its low bits are weak, so the high ones are folded in. */
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return random->state ^ (random->state >> 32);
}

size_t random_below(Random *random, size_t limit)
{
    return limit ? (size_t)(random_next(random) % limit) : 0;
}

char *random_text(Random *random, Arena *arena, size_t longest)
{
    static const char *const PIECES[] = {
        "a",
        "Q",
        "7",
        ".",
        " ",
        "'",
        "\"",
        "\\",
        "$(id)",
        "`id`",
        "*",
        ">",
        "#",
        ",",
        ":",
        "=",
        "%s",
        ";",
        "-",
        "/",
        "\xc3\xa9",
        "\xcc\x81",
        "&",
        "\n",
        "\r",
        "\t",
        "\033[2J",
        "\x7f",
        "\xff",
        "\xc3",
        "\xe6\xb3\xa8",
        "\xf0\x9f\x93\xa6",
    };
    Buf text = {0};
    for (size_t left = random_below(random, longest + 1); left > 0; left--)
        buf_add_text(&text, PIECES[random_below(random, COUNT_OF(PIECES))]);
    return buf_finish(&text, arena);
}

char *random_damage(Random *random, Arena *arena, const char *text)
{
    size_t length = strlen(text);
    if (random_below(random, 4) == 0)
        length = random_below(random, length);
    Buf damaged = {0};
    for (size_t i = 0; i < length; i++) {
        size_t fate = random_below(random, length + 3);
        if (fate == 0)
            buf_add_text(&damaged, random_text(random, arena, 2));
        else if (fate == 1)
            buf_add(&damaged, text + i, random_below(random, length - i));
        else if (fate > 2)
            buf_add(&damaged, text + i, 1);
    }
    return buf_finish(&damaged, arena);
}

Arena *test_arena(void)
{
    static Arena *arena;
    if (!arena)
        arena = arena_new();
    return arena;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}
