#include "tui/console/body.h"

#include <sys/param.h>

#include "tui/console/box.h"
#include "tui/console/keys.h"
#include "tui/console/rows.h"

enum {
    MIN_TABLE_HEIGHT = 6, /* the height that the panels must leave for the table */
    MAX_LEAD_LINES = 4,   /* the Evidence view has the rest */
    TALL_TABLE_HEIGHT = 32,
    MIN_PREVIEW_HEIGHT = 8,
    MAX_PREVIEW_HEIGHT = 13,
    PREVIEW_COLUMN_WIDTH = 60,
};

static int inner_width(const ViewContext *context)
{
    return context->width - BOX_MARGIN_WIDTH;
}

static Lines scrolled(Session *session, Arena *arena, Box box, size_t *scroll, int height)
{
    session->page_size = MAX(height - BOX_MARGIN_HEIGHT, 1);
    return box_draw_scrolled(arena, box, session->width, height, scroll);
}

static Lines help_page(Session *session, const ViewContext *context, int height)
{
    Arena *arena = context->arena;
    const View *view = context->view;
    Panel about = panel_new(arena, view->name), keys = keys_help(arena);
    panel_paragraphs(&about, STYLE_TEXT, view->help);
    for (size_t i = 0; i < view->column_count; i++)
        if (view->columns[i].help)
            panel_text(&about, "", STYLE_TEXT, view->columns[i].help)->label =
                line_of(arena, STYLE_HEADING, view->columns[i].title);
    if (view->column_count)
        panel_paragraphs(&about, STYLE_LABEL,
                         "? means that a value could not be read, and - that it does not apply. A "
                         "wider screen shows more columns, and a row's details show all values.");
    Box box = {line_of(arena, STYLE_TITLE, "Help"), .border = STYLE_BORDER};
    lines_add_section(&box.content, &keys, inner_width(context));
    lines_add_section(&box.content, &about, inner_width(context));
    return scrolled(session, context->arena, box, &session->help_scroll, height);
}

static Lines detail_page(Session *session, const ViewContext *context, const Page *page, int height)
{
    ViewState *state = session_view_state(session);
    const void *row = view_state_row(state);
    Panel panel =
        row ? view_detail(context, row) : panel_new(context->arena, state->cursor_row.row_id.name);
    if (!row)
        panel_paragraphs(&panel, STYLE_WARNING, "This row is no longer in the list.");
    Lines content = rows_notes(context, page, inner_width(context));
    lines_append(context->arena, &content, panel_lines(&panel, inner_width(context)));
    return scrolled(session, context->arena, box_of_panel(&panel, content), &state->scroll, height);
}

static Lines sections_page(Session *session, const ViewContext *context, const Page *page,
                           int height)
{
    Box box = {line_of(context->arena, STYLE_TITLE, context->view->name), page->summary,
               .border = STYLE_BORDER, .content = rows_notes(context, page, inner_width(context))};
    FOR_EACH (const Panel, panel, page->panels)
        lines_add_section(&box.content, panel, inner_width(context));
    return scrolled(session, context->arena, box, &session_view_state(session)->scroll, height);
}

static Line more_hint(Arena *arena, const char *key)
{
    Line hint = line_of(arena, STYLE_ACCENT, key);
    line_add(arena, &hint, STYLE_LABEL, " in full");
    return hint;
}

/* Shows the details of the row under the cursor below the table, in two columns on a wide
 * screen. */
static Lines preview(const ViewContext *context, const void *row, int height)
{
    enum { GUTTER = 3 };
    Arena *arena = context->arena;
    Panel panel = view_detail(context, row);
    int shown = height - BOX_MARGIN_HEIGHT;
    int columns = inner_width(context) >= 2 * PREVIEW_COLUMN_WIDTH ? 2 : 1;
    Lines all = panel_lines(&panel, inner_width(context) / columns - GUTTER * (columns - 1));
    Box box = box_of_panel(&panel, (Lines){0});
    for (int i = 0; i < columns; i++) {
        FOR_EACH (Line, line, box.content)
            line_pad(arena, line, i * inner_width(context) / columns);
        box.content =
            lines_beside(arena, box.content, lines_slice(all, (size_t)i * (size_t)shown, shown));
    }
    if (all.count > (size_t)columns * (size_t)shown)
        box.status = more_hint(arena, "d");
    return box_draw(arena, box, context->width, height);
}

static int width_of_panel(const ViewContext *context, size_t index, size_t count)
{
    return context->width * (int)(index + 1) / (int)count -
           context->width * (int)index / (int)count;
}

static Lines panels(const ViewContext *context, const Page *page, int max_height)
{
    Arena *arena = context->arena;
    size_t count = page->panels.count;
    Box *boxes = arena_alloc(arena, count, sizeof *boxes);
    int height = 0;
    for (size_t i = 0; i < count; i++) {
        const Panel *panel = &page->panels.items[i];
        bool cut = false;
        int width = width_of_panel(context, i, count) - BOX_MARGIN_WIDTH;
        boxes[i] = box_of_panel(
            panel, panel_lines_within(panel, width, max_height - BOX_MARGIN_HEIGHT, &cut));
        if (cut)
            boxes[i].status = more_hint(arena, "e");
        height = MAX(height, (int)boxes[i].content.count + BOX_MARGIN_HEIGHT);
    }
    Lines row = {0};
    for (size_t i = 0; i < count; i++)
        row = lines_beside(arena, row,
                           box_draw(arena, boxes[i], width_of_panel(context, i, count), height));
    return row;
}

/* The preview gets the lines that the rows do not need. On a tall screen it is always shown. */
static int height_of_preview(const ViewState *state, size_t note_lines, int height)
{
    long spare = height - BOX_MARGIN_HEIGHT - (long)(note_lines + 1 + state->listing.rows.count);
    if (height >= TALL_TABLE_HEIGHT)
        return MAX_PREVIEW_HEIGHT;
    return spare >= MIN_PREVIEW_HEIGHT ? (int)MIN(spare, MAX_PREVIEW_HEIGHT) : 0;
}

static Lines table_page(Session *session, const ViewContext *context, const Page *page, int height)
{
    Arena *arena = context->arena;
    Lines lines = {0};
    if (page->lead.count)
        lines_append(arena, &lines,
                     panel_sentence(arena, page->lead, context->width, MAX_LEAD_LINES));
    lines_append(arena, &lines,
                 panels(context, page, height - (int)lines.count - MIN_TABLE_HEIGHT));
    height -= (int)lines.count;
    const ViewState *state = session_view_state(session);
    size_t note_lines = rows_notes(context, page, inner_width(context)).count;
    int preview_height = view_state_row(state) ? height_of_preview(state, note_lines, height) : 0;
    lines_append(arena, &lines, rows_box(session, context, page, height - preview_height));
    if (preview_height)
        lines_append(arena, &lines, preview(context, view_state_row(state), preview_height));
    return lines;
}

Lines body_lines(Session *session, const ViewContext *context, int height)
{
    if (session->in_help)
        return help_page(session, context, height);
    Page page = view_page(context);
    if (session_view_state(session)->in_detail)
        return detail_page(session, context, &page, height);
    if (!context->view->rows)
        return sections_page(session, context, &page, height);
    return lines_slice(table_page(session, context, &page, height), 0, height);
}
