#include "tui/console/box.h"

#include <sys/param.h>

#include "views/widgets/glyph.h"

Box box_of_panel(const Panel *panel, Lines content)
{
    return (Box){panel->title, panel->corner, .border = panel->border, .content = content};
}

/* Returns the label with a space on each side, or an empty line if there is too little width. */
static Line edge_label(Arena *arena, Line label, int available)
{
    Line line = {0};
    if (!label.count || available < 4)
        return line;
    line_add(arena, &line, STYLE_TEXT, " ");
    line_append(arena, &line, line_clip(arena, label, available - 2));
    line_add(arena, &line, STYLE_TEXT, " ");
    return line;
}

static Line edge(Arena *arena, const Box *box, bool top, int width)
{
    const char *rule = glyph(GLYPH_HORIZONTAL);
    int available = width - BOX_MARGIN_WIDTH;
    Line first = top ? box->title : box->note;
    int spare = available - line_width(edge_label(arena, first, available));
    Line right = edge_label(arena, top ? box->corner : box->status, MAX(available / 2, spare - 1));
    Line left = edge_label(arena, first, available - line_width(right));
    Line line = line_format(arena, box->border, "%s%s",
                            glyph(top ? GLYPH_TOP_LEFT : GLYPH_BOTTOM_LEFT), rule);
    line_append(arena, &line, left);
    line_repeat(arena, &line, box->border, rule, available - line_width(left) - line_width(right));
    line_append(arena, &line, right);
    line_printf(arena, &line, box->border, "%s%s", rule,
                glyph(top ? GLYPH_TOP_RIGHT : GLYPH_BOTTOM_RIGHT));
    return line;
}

static Line side(Arena *arena, const Box *box, Line content, int width)
{
    int padding = box->unpadded ? 0 : 1;
    Line line = line_of(arena, box->border, glyph(GLYPH_VERTICAL));
    line_pad(arena, &line, 1 + padding);
    line_append(arena, &line, line_clip(arena, content, width - 2 - 2 * padding));
    line_pad(arena, &line, width - 1);
    line_add(arena, &line, box->border, glyph(GLYPH_VERTICAL));
    return line;
}

Lines box_draw(Arena *arena, Box box, int width, int height)
{
    Lines lines = {0};
    for (int y = 0; y < height; y++) {
        size_t index = (size_t)y - 1;
        Line content = index < box.content.count ? box.content.items[index] : (Line){0};
        lines_add(arena, &lines,
                  y == 0 || y == height - 1 ? edge(arena, &box, y == 0, width)
                                            : side(arena, &box, content, width));
    }
    return lines;
}

Lines box_draw_scrolled(Arena *arena, Box box, int width, int height, size_t *scroll)
{
    size_t shown = (size_t)MAX(height - BOX_MARGIN_HEIGHT, 1), total = box.content.count;
    *scroll = MIN(*scroll, total - MIN(total, shown));
    if (shown < total)
        line_printf(arena, &box.status, STYLE_LABEL, "lines %zu-%zu of %zu", *scroll + 1,
                    *scroll + shown, total);
    box.content = lines_slice(box.content, *scroll, (int)shown);
    return box_draw(arena, box, width, height);
}

void line_add_key_hint(Arena *arena, Line *bar, const char *keys, const char *effect)
{
    line_printf(arena, bar, STYLE_ACCENT, " %s", keys);
    line_printf(arena, bar, STYLE_LABEL, " %s ", effect);
}

Lines lines_slice(Lines lines, size_t first, int count)
{
    if (first >= lines.count || count <= 0)
        return (Lines){0};
    return (Lines){lines.items + first, .count = MIN(lines.count - first, (size_t)count)};
}
