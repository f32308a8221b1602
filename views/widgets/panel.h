/* A titled list of labelled fields: a broker's box, or the details of a row. */
#ifndef AMQTOP_VIEWS_WIDGETS_PANEL_H
#define AMQTOP_VIEWS_WIDGETS_PANEL_H

#include "probes/base/format.h"
#include "views/widgets/line.h"

typedef struct {
    Line label;
    Line value;
    bool full_width; /* the field has no label, and starts at the left edge */
    bool urgent;     /* if lines are scarce, this field gets extra lines before the others */
} Field;

typedef struct {
    Arena *arena;
    Line title;
    Line corner; /* shown at the right end of the title's line */
    Style border;
    ARRAY(Field) fields;
} Panel;

Panel panel_new(Arena *arena, const char *title);

/* Each returns the new field. The pointer is valid until the next field is added. */
Field *panel_add(Panel *panel, const char *label, Line value);
/* NULL shows "?" */
Field *panel_text(Panel *panel, const char *label, Style style, const char *text);
Field *panel_figure(Panel *panel, const char *label, Formatter *format, double figure);
Field *panel_count(Panel *panel, const char *label, Number count);

void panel_heading(Panel *panel, const char *heading);

/* Adds text that may have several lines, at the panel's full width. */
void panel_paragraphs(Panel *panel, Style style, const char *text);

/* Lays out every field in full, wrapped at `width`. */
Lines panel_lines(const Panel *panel, int width);

/* Lays out the fields in at most `height` lines. Sets `*cut` if any text had to be left out. */
Lines panel_lines_within(const Panel *panel, int width, int height, bool *cut);

/* Appends the panel's title and fields, after a blank line unless `lines` is empty. */
void lines_add_section(Lines *lines, const Panel *panel, int width);

/* Wraps a sentence into at most `height` lines, with a margin of one cell on each side. */
Lines panel_sentence(Arena *arena, Line sentence, int width, int height);

#endif
