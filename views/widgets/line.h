/* A line of styled text. All text is cleaned as it is added (see text.h), so a Line is always safe
 * to show. A line lives in the arena that it was built in. Widths are in character cells. */
#ifndef AMQTOP_VIEWS_WIDGETS_LINE_H
#define AMQTOP_VIEWS_WIDGETS_LINE_H

#include "probes/model/snapshot.h"

/* The colour roles, which a theme maps to colours. */
typedef enum {
    STYLE_TEXT,
    STYLE_FAINT,
    STYLE_LABEL,
    STYLE_TITLE,
    STYLE_BORDER,
    STYLE_HEADING,
    STYLE_ACCENT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_CRITICAL,
    STYLE_UNKNOWN,
    STYLE_INFLOW,
    STYLE_OUTFLOW,
    STYLE_SELECTED,
    STYLE_CURSOR,
    STYLE_TAB,
    STYLE_BADGE_GOOD,
    STYLE_BADGE_WARNING,
    STYLE_BADGE_CRITICAL,
    STYLE_BADGE_UNKNOWN,
    STYLE_ALARM,
    STYLE_COUNT,
} Style;

Style style_of_tone(Tone tone);
Style style_of_badge(Tone tone);

/* What a click on a piece of text refers to. */
typedef struct {
    enum { CLICK_NOTHING, CLICK_TAB, CLICK_SIBLING, CLICK_COLUMN, CLICK_ROW } kind;
    size_t index; /* among the tabs, the sibling views, or the listing's columns or rows */
} ClickTarget;

typedef struct {
    const char *text;
    int width;
    Style style;
    bool under_cursor;
    ClickTarget target;
} TextSpan;

typedef ARRAY(TextSpan) Line;
typedef ARRAY(Line) Lines;

Line line_of(Arena *arena, Style style, const char *text);
Line line_format(Arena *arena, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
int line_width(Line line);

void line_add(Arena *arena, Line *line, Style style, const char *text);
void line_printf(Arena *arena, Line *line, Style style, const char *format, ...) PRINTF_LIKE(4, 5);
void line_repeat(Arena *arena, Line *line, Style style, const char *text, int times);
void line_append(Arena *arena, Line *line, Line more);
void line_pad(Arena *arena, Line *line, int width); /* with spaces, up to `width` */
void line_set_target(Line line, ClickTarget target);

/* Each of these returns a new line, with an ellipsis where text was removed. */
Line line_clip(Arena *arena, Line line, int width);
Line line_clip_middle(Arena *arena, Line line, int width); /* for names, whose ends matter */
Line line_fit(Arena *arena, Line line, int width); /* clipped or padded to exactly `width` */

/* Returns a line of exactly `width` that ends with `right`. `left` is clipped if necessary. */
Line line_spread(Arena *arena, Line left, Line right, int width);

/* Wraps the line at spaces where it has any, and returns at least one line. A command in backquotes
 * that fits the width is never split, so that the operator can copy it. */
Lines line_wrap(Arena *arena, Line line, int width);

/* Wraps text that the caller will indent. The lines are at most `width - indent` wide, except that
 * a line with nothing but a long command may take up to `width`. */
Lines line_wrap_indented(Arena *arena, Line line, int width, int indent);

void lines_add(Arena *arena, Lines *lines, Line line);
void lines_append(Arena *arena, Lines *lines, Lines more);

/* Appends each line of `right` to the same line of `left`, which may be empty. */
Lines lines_beside(Arena *arena, Lines left, Lines right);

#endif
