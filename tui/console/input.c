#include "tui/console/input.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "probes/base/str.h"
#include "views/widgets/glyph.h"
#include "views/widgets/text.h"

static bool starts_character(char byte)
{
    return !text_is_utf8() || (byte & 0xc0) != 0x80;
}

void input_clear(Input *input)
{
    explicit_bzero(input->text, sizeof input->text);
}

static void erase_last(Input *input)
{
    for (size_t length = strlen(input->text); length > 0; length--) {
        bool is_first_byte = starts_character(input->text[length - 1]);
        input->text[length - 1] = '\0';
        if (is_first_byte)
            return;
    }
}

void input_edit(Input *input, Key key)
{
    size_t length = strlen(input->text);
    if (key == PRESS_BACKSPACE || key == CONTROL('H'))
        erase_last(input);
    else if (key == CONTROL('U'))
        input_clear(input);
    else if (key >= ' ' && length + MB_LEN_MAX <= INPUT_LIMIT)
        (void)!wcrtomb(input->text + length, key, &(mbstate_t){0});
}

Line input_line(Arena *arena, const Input *input, bool masked, int width)
{
    Line line = masked ? (Line){0} : line_of(arena, STYLE_TITLE, input->text);
    for (const char *byte = input->text; masked && *byte; byte++)
        line_add(arena, &line, STYLE_TITLE, starts_character(*byte) ? glyph(GLYPH_MASK) : "");
    line = line_clip_middle(arena, line, width - 1);
    line_add(arena, &line, STYLE_ACCENT, glyph(GLYPH_CARET));
    return line;
}

const char *input_prompt(Arena *arena, const char *prompt)
{
    return text_clean(arena, str_join(arena, str_split(arena, prompt, " \r\n"), " "));
}
