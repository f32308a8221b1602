#include "views/widgets/glyph.h"

#include <assert.h>

#include "views/widgets/text.h"

/* Each pair is the ASCII form and the UTF-8 form, indexed by text_is_utf8(). */
static const char *const GLYPHS[][2] = {
    [GLYPH_ELLIPSIS] = {"~", "…"},    [GLYPH_BREADCRUMB] = {">", "›"},
    [GLYPH_SEPARATOR] = {"-", "·"},   [GLYPH_SELECTED] = {"*", "●"},
    [GLYPH_MASK] = {"*", "•"},        [GLYPH_CARET] = {"_", "▏"},
    [GLYPH_ASCENDING] = {"^", "▲"},   [GLYPH_DESCENDING] = {"v", "▼"},
    [GLYPH_GAUGE_FULL] = {"#", "■"},  [GLYPH_GAUGE_EMPTY] = {".", "·"},
    [GLYPH_HORIZONTAL] = {"-", "─"},  [GLYPH_VERTICAL] = {"|", "│"},
    [GLYPH_TOP_LEFT] = {"+", "╭"},    [GLYPH_TOP_RIGHT] = {"+", "╮"},
    [GLYPH_BOTTOM_LEFT] = {"+", "╰"}, [GLYPH_BOTTOM_RIGHT] = {"+", "╯"},
    [GLYPH_SCALE_TICK] = {"+", "┤"},  [GLYPH_TIME_TICK] = {"+", "┴"},
};

static const char *const BARS[2][BAR_STEPS + 1] = {
    {" ", "_", "_", "-", "-", "=", "#", "#", "#"},
    {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
};

const char *glyph(Glyph which)
{
    return GLYPHS[which][text_is_utf8()];
}

const char *glyph_bar(int steps)
{
    assert(steps >= 0 && steps <= BAR_STEPS);
    return BARS[text_is_utf8()][steps];
}
