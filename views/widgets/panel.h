/* A titled list of labelled fields: a broker's box, or the details of a row. */
#ifndef AMQTOP_VIEWS_WIDGETS_PANEL_H
#define AMQTOP_VIEWS_WIDGETS_PANEL_H

#include "views/widgets/plot.h"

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
    bool printed; /* it is printed as text, so the terminal wraps whatever is too long */
    ARRAY(Field) fields;
    Plots plots; /* for a row's details; drawn in the space that the fields leave */
} Panel;

Panel panel_new(Arena *arena, const char *title);

/* Each returns the new field. The pointer is valid until the next field is added. A text
 * that is NULL, and a figure that is unknown, are shown as "?". */
Field *panel_add(Panel *panel, const char *label, Line value);
Field *panel_text(Panel *panel, const char *label, Style style, const char *text);
Field *panel_printf(Panel *panel, const char *label, Style style, const char *format, ...)
    PRINTF_LIKE(4, 5);
Field *panel_figure(Panel *panel, const char *label, Formatter *format, double figure);
Field *panel_count(Panel *panel, const char *label, Number count);

/* These add nothing if there is no text. Only the first field of a list has the label. */
void panel_optional(Panel *panel, const char *label, Style style, const char *text);
void panel_list(Panel *panel, const char *label, Style style, Strings texts);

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
