/* Lines in a border, with words set into it. */
#ifndef AMQTOP_TUI_CONSOLE_BOX_H
#define AMQTOP_TUI_CONSOLE_BOX_H

#include "views/widgets/panel.h"

/* What the border and the padding take. */
enum { BOX_MARGIN_WIDTH = 4, BOX_MARGIN_HEIGHT = 2 };

typedef struct {
    Line title, corner; /* at the ends of the top edge */
    Line note, status;  /* at the ends of the bottom edge */
    Style border;
    Lines content;
    bool unpadded; /* the content has its own first and last cell, for a cursor to cover */
} Box;

Box box_of_panel(const Panel *panel, Lines content);

/* Exactly `height` lines; content that does not fit is left out. */
Lines box_draw(Arena *arena, Box box, int width, int height);

/* Draws the box with its content from line `*scroll` on, after limiting `*scroll` to the content.
 */
Lines box_draw_scrolled(Arena *arena, Box box, int width, int height, size_t *scroll);

/* Adds one item, such as "Esc back", to a key bar. */
void line_add_key_hint(Arena *arena, Line *bar, const char *keys, const char *effect);

/* Joins each line of `right` to that of `left`, which may be empty to begin with. */
Lines lines_beside(Arena *arena, Lines left, Lines right);

/* At most `count` lines from `first` on. Borrowed, and not for adding to. */
Lines lines_slice(Lines lines, size_t first, int count);

#endif
