#include "views/widgets/panel.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "views/widgets/glyph.h"

enum { LABEL_GAP = 2 };

Panel panel_new(Arena *arena, const char *title)
{
    return (Panel){arena, line_of(arena, STYLE_TITLE, title), .border = STYLE_BORDER};
}

Field *panel_add(Panel *panel, const char *label, Line value)
{
    Field *field = ARRAY_PUSH(panel->arena, panel->fields);
    *field = (Field){.label = line_of(panel->arena, STYLE_LABEL, label), .value = value};
    return field;
}

Field *panel_text(Panel *panel, const char *label, Style style, const char *text)
{
    return panel_add(panel, label,
                     line_of(panel->arena, text ? style : STYLE_UNKNOWN, text ? text : "?"));
}

Field *panel_printf(Panel *panel, const char *label, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Field *field = panel_text(panel, label, style, arena_vprintf(panel->arena, format, args));
    va_end(args);
    return field;
}

Field *panel_figure(Panel *panel, const char *label, Formatter *format, double figure)
{
    return panel_text(panel, label, STYLE_TEXT,
                      isnan(figure) ? NULL : format(panel->arena, figure));
}

Field *panel_count(Panel *panel, const char *label, Number count)
{
    return panel_figure(panel, label, format_count, figure_of(count));
}

void panel_optional(Panel *panel, const char *label, Style style, const char *text)
{
    if (text)
        panel_text(panel, label, style, text);
}

void panel_list(Panel *panel, const char *label, Style style, Strings texts)
{
    for (size_t i = 0; i < texts.count; i++)
        panel_text(panel, i ? "" : label, style, texts.items[i]);
}

void panel_heading(Panel *panel, const char *heading)
{
    if (panel->fields.count)
        panel_text(panel, "", STYLE_TEXT, "")->full_width = true;
    panel_text(panel, "", STYLE_HEADING, heading)->full_width = true;
}

void panel_paragraphs(Panel *panel, Style style, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        bool crlf = length && text[length] && text[length - 1] == '\r';
        const char *paragraph = arena_strndup(panel->arena, text, length - crlf);
        panel_text(panel, "", style, paragraph)->full_width = true;
        text += length + (text[length] != '\0');
    }
}

/* Returns the column at which the values start. A label wider than half the panel is ignored here,
 * and gets a line of its own. */
static int indent_of(const Panel *panel, int width)
{
    int indent = 0;
    FOR_EACH (const Field, field, panel->fields) {
        int needed = line_width(field->label) + LABEL_GAP;
        if (needed > indent && needed <= width / 2)
            indent = needed;
    }
    return indent;
}

/* A line break inside a command or a path would keep the operator from copying it. */
static bool is_command_or_path(Line value)
{
    const char *text = value.count == 1 ? value.items->text : "";
    return str_starts(text, "amqtop ") || (*text == '/' && !strchr(text, ' '));
}

static Lines field_lines(const Panel *panel, const Field *field, int indent, int width)
{
    Arena *arena = panel->arena;
    if (panel->printed && is_command_or_path(field->value))
        width = INT_MAX;
    if (field->full_width)
        return line_wrap(arena, field->value, width);
    Lines lines = {0}, values = line_wrap_indented(arena, field->value, width, indent);
    for (size_t i = 0; i < values.count; i++) {
        /* A long command starts further to the left, so that it can stay on one line. */
        int start = MAX(MIN(indent, width - line_width(values.items[i])), 0);
        Line label = i == 0 ? field->label : (Line){0};
        if (label.count && line_width(label) + LABEL_GAP > start) {
            lines = line_wrap(arena, label, width);
            label = (Line){0};
        }
        Line line = line_fit(arena, label, start);
        line_append(arena, &line, values.items[i]);
        lines_add(arena, &lines, line);
    }
    return lines;
}

/* Keeps at most `count` lines. If there were more, fills up the last and adds an ellipsis. */
static Lines truncate_lines(Arena *arena, Lines lines, size_t count, int width)
{
    if (!lines.items || lines.count <= count || count == 0)
        return (Lines){lines.items, .count = MIN(lines.count, count)};
    Line *last = &lines.items[count - 1];
    line_add(arena, last, STYLE_TEXT, " ");
    FOR_EACH (const TextSpan, span, lines.items[count])
        if (span->text[strspn(span->text, " ")])
            *ARRAY_PUSH(arena, *last) = *span;
    line_add(arena, last, STYLE_FAINT, glyph(GLYPH_ELLIPSIS));
    *last = line_clip(arena, *last, width);
    lines.count = count;
    return lines;
}

typedef struct {
    Lines wanted;
    size_t granted;
} FieldLayout;

/* Gives the `spare` lines to the fields round-robin, so that one long value cannot take all. */
static void grant_lines(const Panel *panel, FieldLayout *layouts, bool urgent, size_t *spare)
{
    for (size_t before = SIZE_MAX; *spare < before;) {
        before = *spare;
        for (size_t i = 0; *spare && i < panel->fields.count; i++)
            if (panel->fields.items[i].urgent == urgent &&
                layouts[i].granted < layouts[i].wanted.count) {
                layouts[i].granted++;
                --*spare;
            }
    }
}

Lines panel_lines_within(const Panel *panel, int width, int height, bool *cut)
{
    Arena *arena = panel->arena;
    int indent = indent_of(panel, width);
    size_t spare = height > 0 ? (size_t)height : 0;
    FieldLayout *layouts = arena_alloc(arena, panel->fields.count, sizeof *layouts);
    for (size_t i = 0; i < panel->fields.count; i++) {
        layouts[i] =
            (FieldLayout){field_lines(panel, &panel->fields.items[i], indent, width), spare > 0};
        spare -= layouts[i].granted;
    }
    grant_lines(panel, layouts, true, &spare);
    grant_lines(panel, layouts, false, &spare);

    Lines lines = {0};
    for (const FieldLayout *layout = layouts; layout < layouts + panel->fields.count; layout++) {
        *cut = *cut || layout->granted < layout->wanted.count;
        lines_append(arena, &lines, truncate_lines(arena, layout->wanted, layout->granted, width));
    }
    return lines;
}

Lines panel_lines(const Panel *panel, int width)
{
    Lines lines = {0};
    int indent = indent_of(panel, width);
    FOR_EACH (const Field, field, panel->fields)
        lines_append(panel->arena, &lines, field_lines(panel, field, indent, width));
    return lines;
}

void lines_add_section(Lines *lines, const Panel *panel, int width)
{
    if (lines->count)
        lines_add(panel->arena, lines, (Line){0});
    lines_add(panel->arena, lines, panel->title);
    lines_append(panel->arena, lines, panel_lines(panel, width));
}

Lines panel_sentence(Arena *arena, Line sentence, int width, int height)
{
    Lines lines = field_lines(&(Panel){.arena = arena}, &(Field){.value = sentence}, 1, width - 1);
    return truncate_lines(arena, lines, (size_t)height, width - 1);
}
