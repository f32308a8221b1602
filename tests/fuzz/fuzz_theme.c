/* A theme file either loads with colours that each palette can show, or gives an error. */
#include "tests/fuzz/fuzz.h"
#include "tui/console/theme.h"

static bool can_show(Palette palette, int colour)
{
    static const int COLOURS[] = {[PALETTE_NONE] = 0, [PALETTE_8] = 8, [PALETTE_256] = 256};
    return colour >= COLOUR_DEFAULT && colour < COLOURS[palette];
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena;
    Theme theme;
    Error error = {0};
    if (!fuzz_explained(theme_load(fuzz_file("theme.ini", input), &theme, &error), &error))
        return false;
    for (Palette palette = 0; palette < PALETTE_COUNT; palette++)
        for (Style style = 0; style < STYLE_COUNT; style++) {
            Appearance appearance = theme_appearance(&theme, palette, style, style % 2);
            CHECK(can_show(palette, appearance.foreground) &&
                  can_show(palette, appearance.background));
        }
    return true;
}
