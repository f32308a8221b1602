/* The symbols that the screen is drawn with. Each is one cell wide, and is ASCII unless the locale
 * is UTF-8. */
#ifndef AMQTOP_VIEWS_WIDGETS_GLYPH_H
#define AMQTOP_VIEWS_WIDGETS_GLYPH_H

typedef enum {
    GLYPH_ELLIPSIS,
    GLYPH_BREADCRUMB,
    GLYPH_SEPARATOR,
    GLYPH_SELECTED,
    GLYPH_MASK,
    GLYPH_CARET,
    GLYPH_ASCENDING,
    GLYPH_DESCENDING,
    GLYPH_GAUGE_FULL,
    GLYPH_GAUGE_EMPTY,
    GLYPH_HORIZONTAL,
    GLYPH_VERTICAL,
    GLYPH_TOP_LEFT,
    GLYPH_TOP_RIGHT,
    GLYPH_BOTTOM_LEFT,
    GLYPH_BOTTOM_RIGHT,
    GLYPH_SCALE_TICK,
    GLYPH_TIME_TICK,
} Glyph;

const char *glyph(Glyph which);

enum { BAR_STEPS = 8 };

/* Returns one cell of a bar chart, filled to a height of 0 to BAR_STEPS. */
const char *glyph_bar(int steps);

#endif
