/* Draws a border around lines, with labels in its top and bottom edges. */
#ifndef AMQTOP_TUI_CONSOLE_BOX_H
#define AMQTOP_TUI_CONSOLE_BOX_H

#include "views/widgets/panel.h"

/* The character cells that the border and the padding take. */
enum { BOX_MARGIN_WIDTH = 4, BOX_MARGIN_HEIGHT = 2 };

typedef struct {
    Line title, corner; /* at the ends of the top edge */
    Line note, status;  /* at the ends of the bottom edge */
    Style border;
    Lines content;
    bool unpadded; /* the content includes the padding, so that the cursor bar covers it */
} Box;

Box box_of_panel(const Panel *panel, Lines content);

/* Returns exactly `height` lines. Content that does not fit is left out. */
Lines box_draw(Arena *arena, Box box, int width, int height);

/* Draws the content from line `*scroll` on, after limiting `*scroll` to the content. */
Lines box_draw_scrolled(Arena *arena, Box box, int width, int height, size_t *scroll);

/* Adds one item, such as "Esc back", to a key bar. */
void line_add_key_hint(Arena *arena, Line *bar, const char *keys, const char *effect);

/* Returns at most `count` lines, starting at `first`. The result borrows from `lines`. */
Lines lines_slice(Lines lines, size_t first, int count);

#endif
