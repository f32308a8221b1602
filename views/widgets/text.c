#include "views/widgets/text.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

/* Sorted ranges of characters that libc calls printable, although they show nothing or reorder
 * their neighbours. */
static const struct {
    wchar_t first, last;
} INVISIBLE[] = {
    {0x00ad, 0x00ad}, {0x034f, 0x034f}, {0x061c, 0x061c},   {0x115f, 0x1160},
    {0x17b4, 0x17b5}, {0x180b, 0x180f}, {0x200b, 0x200f},   {0x2028, 0x202e},
    {0x2060, 0x206f}, {0x3164, 0x3164}, {0xfe00, 0xfe0f},   {0xfeff, 0xfeff},
    {0xffa0, 0xffa0}, {0xfff9, 0xfffb}, {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
};

typedef struct {
    wchar_t code; /* 0 for a byte that does not start a valid character */
    size_t bytes;
    int width; /* negative if the character is not printable */
} Character;

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static Character next_character(const char *text)
{
    if (is_plain(*text))
        return (Character){*text, 1, 1};
    wchar_t code = 0;
    size_t available = strnlen(text, MB_CUR_MAX);
    size_t bytes = mbrtowc(&code, text, available, &(mbstate_t){0});
    return bytes <= available ? (Character){code, bytes, wcwidth(code)} : (Character){0, 1, -1};
}

static bool is_visible(Character character)
{
    for (size_t i = 0; i < COUNT_OF(INVISIBLE) && character.code >= INVISIBLE[i].first; i++)
        if (character.code <= INVISIBLE[i].last)
            return false;
    return character.width >= 0;
}

static void add_escape(Buf *clean, const char *text, Character character)
{
    static const char CONTROLS[] = "\t\n\r", LETTERS[] = "tnr";
    const char *control = strchr(CONTROLS, *text);
    if (control)
        buf_printf(clean, "\\%c", LETTERS[control - CONTROLS]);
    else if (character.bytes == 1)
        buf_printf(clean, "\\x%02x", (unsigned char)*text);
    else
        buf_printf(clean, "\\u%04x", (unsigned)character.code);
}

static Buf cleaned(const char *text)
{
    Buf clean = {0};
    /* without a base character, a combining mark would alter the preceding cell */
    bool has_base = false;
    while (*text) {
        Character character = next_character(text);
        has_base = is_visible(character) && (character.width > 0 || has_base);
        if (has_base)
            buf_add(&clean, text, character.bytes);
        else
            add_escape(&clean, text, character);
        text += character.bytes;
    }
    return clean;
}

void text_print(FILE *out, const char *text)
{
    Buf clean = cleaned(text);
    fputs(buf_text(&clean), out);
    buf_free(&clean);
}

size_t text_plain_length(const char *text)
{
    size_t length = 0;
    while (is_plain(text[length]))
        length++;
    return length;
}

char *text_clean(Arena *arena, const char *text)
{
    size_t plain = text_plain_length(text);
    if (!text[plain])
        return arena_strndup(arena, text, plain);
    Buf clean = cleaned(text);
    return buf_finish(&clean, arena);
}

int text_width(const char *clean)
{
    int width = 0;
    while (*clean) {
        Character character = next_character(clean);
        width += character.width;
        clean += character.bytes;
    }
    return width;
}

size_t text_fit(const char *clean, int width)
{
    size_t length = 0;
    while (clean[length]) {
        Character character = next_character(clean + length);
        width -= character.width;
        if (width < 0)
            break;
        length += character.bytes;
    }
    return length;
}

bool text_is_utf8(void)
{
    return str_equal(nl_langinfo(CODESET), "UTF-8");
}
