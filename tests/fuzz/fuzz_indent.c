/* Indenting a body changes nothing but white space. */
#include "tests/fuzz/fuzz.h"
#include "views/widgets/indent.h"

static bool check_same(const char *text, const char *indented)
{
    static const char SPACE[] = " \t\r\n";
    while (indented) {
        text += strspn(text, SPACE);
        indented += strspn(indented, SPACE);
        CHECK(*text == *indented++);
        if (!*text++)
            return true;
    }
    return false;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    const char *text = fuzz_text(arena, input);
    return check_same(text, indent_json(arena, text, true)) ||
           check_same(text, indent_xml(arena, text, true));
}
