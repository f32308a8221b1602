/* A titled list of labelled fields: a broker's box, or the details of a row. */
#ifndef AMQTOP_VIEWS_WIDGETS_PANEL_H
#define AMQTOP_VIEWS_WIDGETS_PANEL_H

#include "probes/base/format.h"
#include "views/widgets/line.h"

typedef struct {
    Line label;
    Line value;
    bool full_width; /* it has no label, and starts at the left edge */
    bool urgent;     /* when lines are short, it wraps before the others do */
} Field;

typedef struct {
    Arena *arena;
    Line title;
    Line corner; /* at the other end of the title's line */
    Style border;
    ARRAY(Field) fields;
} Panel;

Panel panel_new(Arena *arena, const char *title);

/* Each gives the new field, which the next one may move. */
Field *panel_add(Panel *panel, const char *label, Line value);
Field *panel_text(Panel *panel, const char *label, Style style, const char *text); /* NULL: "?" */
Field *panel_figure(Panel *panel, const char *label, Formatter *format, double figure);
Field *panel_count(Panel *panel, const char *label, Number count);

void panel_heading(Panel *panel, const char *heading);

/* Text of several lines, at the full width. */
void panel_paragraphs(Panel *panel, Style style, const char *text);

/* Every field in full, wrapped at `width`. */
Lines panel_lines(const Panel *panel, int width);

/* The same in `height` lines at most: what cannot wrap is clipped, and `cut` is then set. */
Lines panel_lines_within(const Panel *panel, int width, int height, bool *cut);

/* Appends the panel's title and fields, after a blank line unless `lines` is empty. */
void lines_add_section(Lines *lines, const Panel *panel, int width);

/* A sentence on its own, indented by a cell on each side, in `height` lines at most. */
Lines panel_sentence(Arena *arena, Line sentence, int width, int height);

#endif
