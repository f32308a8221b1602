#include "tui/console/menu.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "tui/console/box.h"

enum { TITLE_WIDTH = 20, GAP = 2, NOTE_LINES = 2 };

static const char DISABLED[] = " (off)";

Menu menu_open(ActionMenu actions)
{
    return (Menu){actions, .cursor = actions.likely};
}

static bool is_listed(const Menu *menu, const MenuItem *item)
{
    const char *typed = menu->typed.text;
    return *typed ? strncasecmp(item->title, typed, strlen(typed)) == 0
                  : item->section != MENU_ELSEWHERE;
}

const MenuItem *menu_current(const Menu *menu)
{
    const MenuItem *item = &menu->actions.items.items[menu->cursor];
    return is_listed(menu, item) ? item : NULL;
}

/* Keys */

/* Moves over that many listed items, and wraps around at either end. */
static void move(Menu *menu, int steps)
{
    size_t count = menu->actions.items.count;
    for (int left = menu_current(menu) ? abs(steps) : 0; left; left -= menu_current(menu) != NULL)
        menu->cursor = (menu->cursor + (steps > 0 ? 1 : count - 1)) % count;
}

/* Goes to the first match that is enabled, or else to the first match. */
static void follow_typed_text(Menu *menu)
{
    const MenuItem *items = menu->actions.items.items, *best = NULL;
    FOR_EACH (const MenuItem, item, menu->actions.items)
        if (is_listed(menu, item) && (!best || (best->why_not && !item->why_not)))
            best = item;
    menu->cursor = best && *menu->typed.text ? (size_t)(best - items) : menu->actions.likely;
}

/* No action's name starts with a, j, k or q, so those keep their meaning until a name is begun. */
bool menu_press(Menu *menu, Key key)
{
    size_t length = strlen(menu->typed.text);
    bool in_columns = menu_current(menu) && menu_current(menu)->section == MENU_PAIR;
    if (!length && (key == PRESS_ESCAPE || key == 'a' || key == 'q'))
        return false;
    if (key == PRESS_DOWN || key == PRESS_TAB || (!length && key == 'j'))
        move(menu, 1);
    else if (key == PRESS_UP || key == PRESS_BACK_TAB || (!length && key == 'k'))
        move(menu, -1);
    else if (key == PRESS_LEFT || key == PRESS_RIGHT)
        move(menu, in_columns * menu->column_height * (key == PRESS_LEFT ? -1 : 1));
    else
        input_edit(&menu->typed, key == PRESS_ESCAPE ? CONTROL('U') : key);
    if (strlen(menu->typed.text) != length)
        follow_typed_text(menu);
    return true;
}

/* Layout */

typedef ARRAY(const MenuItem *) Items;

typedef struct {
    const Menu *menu;
    Arena *arena;
    int width;
    Lines lines;
    size_t cursor_line;
} Layout;

static Line title_of(const Layout *layout, const MenuItem *item)
{
    Arena *arena = layout->arena;
    Style style = item->why_not ? STYLE_FAINT : STYLE_TEXT;
    Line line = line_of(arena, STYLE_ACCENT, item == menu_current(layout->menu) ? "> " : "  ");
    line_append(arena, &line,
                line_clip_middle(arena, line_of(arena, style, item->title), layout->width / 2));
    return line;
}

static int widest_title(const Layout *layout, Items items)
{
    int widest = 0;
    FOR_EACH (const MenuItem *, item, items)
        widest = MAX(widest, line_width(title_of(layout, *item)));
    return widest;
}

/* Appends the item to the last line, in exactly `width` cells. */
static void add_cell(Layout *layout, const MenuItem *item, Line cell, int width)
{
    bool current = item == menu_current(layout->menu);
    cell = line_fit(layout->arena, cell, width);
    FOR_EACH (TextSpan, span, cell)
        span->under_cursor = current;
    if (current)
        layout->cursor_line = layout->lines.count - 1;
    line_append(layout->arena, &layout->lines.items[layout->lines.count - 1], cell);
}

static void add_as_list(Layout *layout, Items items)
{
    Arena *arena = layout->arena;
    int indent = MAX(widest_title(layout, items) + GAP, TITLE_WIDTH);
    FOR_EACH (const MenuItem *, each, items) {
        const MenuItem *item = *each;
        Line line = title_of(layout, item);
        line_pad(arena, &line, indent);
        if (item->why_not)
            line_printf(arena, &line, STYLE_FAINT, "off: %s", item->why_not);
        else
            line_add(arena, &line, STYLE_LABEL, item->help);
        lines_add(arena, &layout->lines, (Line){0});
        add_cell(layout, item, line, layout->width);
    }
}

/* The items run down each column, as in the output of ls. Returns the height of a column. */
static int add_as_columns(Layout *layout, Items items)
{
    int width = widest_title(layout, items) + (int)strlen(DISABLED) + GAP;
    size_t columns = (size_t)MAX(layout->width / width, 1);
    size_t height = (items.count + columns - 1) / columns;
    for (size_t y = 0; y < height; y++) {
        lines_add(layout->arena, &layout->lines, (Line){0});
        for (size_t i = y; i < items.count; i += height) {
            Line cell = title_of(layout, items.items[i]);
            if (items.items[i]->why_not)
                line_add(layout->arena, &cell, STYLE_FAINT, DISABLED);
            add_cell(layout, items.items[i], cell, width);
        }
    }
    return (int)height;
}

/* The pair's items go into columns if a line for each would not fit in `height`. */
static Layout lay_out(Menu *menu, Arena *arena, int width, size_t height)
{
    Layout layout = {menu, arena, .width = width};
    menu->column_height = 0;
    for (MenuSection section = 0; section < MENU_SECTIONS; section++) {
        Items items = {0};
        FOR_EACH (const MenuItem, item, menu->actions.items)
            if (item->section == section && is_listed(menu, item))
                *ARRAY_PUSH(arena, items) = item;
        if (!items.count)
            continue;
        if (layout.lines.count)
            lines_add(arena, &layout.lines, (Line){0});
        lines_add(arena, &layout.lines,
                  line_of(arena, STYLE_HEADING, menu->actions.headings[section]));
        if (section == MENU_PAIR && layout.lines.count + items.count > height)
            menu->column_height = add_as_columns(&layout, items);
        else
            add_as_list(&layout, items);
    }
    return layout;
}

static Line note_on(Arena *arena, const MenuItem *item)
{
    if (!item)
        return line_of(arena, STYLE_WARNING, "No action starts with that. Esc clears it.");
    if (item->why_not)
        return line_of(arena, STYLE_WARNING, item->why_not);
    return line_format(arena, STYLE_LABEL,
                       "%s. Enter shows the plan, and nothing is changed until you confirm it.",
                       item->help);
}

Lines menu_lines(Menu *menu, Arena *arena, int width, int height)
{
    height = MAX(height - NOTE_LINES, BOX_MARGIN_HEIGHT + 1);
    size_t shown = (size_t)(height - BOX_MARGIN_HEIGHT);
    Layout layout = lay_out(menu, arena, width - BOX_MARGIN_WIDTH, shown);
    Box box = {line_of(arena, STYLE_TITLE, "Actions"), .border = STYLE_ACCENT,
               .content = layout.lines};
    if (*menu->typed.text)
        box.corner = input_line(arena, &menu->typed, false, width / 3);
    size_t scroll = layout.cursor_line < shown ? 0 : layout.cursor_line - shown + 1;
    Lines lines = box_draw_scrolled(arena, box, width, height, &scroll);
    lines_append(arena, &lines,
                 panel_sentence(arena, note_on(arena, menu_current(menu)), width, NOTE_LINES));
    return lines;
}
