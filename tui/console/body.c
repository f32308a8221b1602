#include "tui/console/body.h"

#include <limits.h>
#include <sys/param.h>

#include "probes/model/names.h"
#include "tui/console/box.h"
#include "tui/console/keys.h"
#include "views/screens/tabs.h"
#include "views/widgets/glyph.h"
#include "views/widgets/table.h"

enum {
    MIN_TABLE_HEIGHT = 6, /* the height that the panels must leave for the table */
    MAX_LEAD_LINES = 4,   /* the Evidence view has the rest */
    TALL_TABLE_HEIGHT = 32,
    MIN_PREVIEW_HEIGHT = 8,
    MAX_ROW_LINES = 3, /* of a row that wraps, unless it is under the cursor */
    GUTTER = 3,
    MAX_PLOTS_HEIGHT = 14, /* above a table */
    PREVIEW_COLUMN_WIDTH = 60,
};

static int inner_width(const ViewContext *context)
{
    return context->width - BOX_MARGIN_WIDTH;
}

static Lines wrapped_notes(const ViewContext *context, const Page *page)
{
    Lines lines = {0};
    FOR_EACH (const Line, note, page->notes)
        lines_append(context->arena, &lines,
                     line_wrap(context->arena, *note, inner_width(context)));
    return lines;
}

static const char *name_of(Arena *arena, const ViewState *state)
{
    RowId subject = state->subject.row_id;
    if (subject.qualifier && state->parent->view->children == DESTINATION_VIEWS)
        return subscription_key(arena, subject.name, subject.qualifier);
    if (subject.name)
        return subject.name;
    return state->view->title ? state->view->title : state->view->name;
}

/* Returns the path to this view, such as "DLQs > ActiveMQ.DLQ > queue://orders". */
static Line breadcrumbs(Arena *arena, const ViewState *state, int width)
{
    Line line = line_of(arena, STYLE_TITLE, name_of(arena, state));
    while (state->subject.row_id.name) {
        state = state->parent;
        Line longer =
            line_clip_middle(arena, line_of(arena, STYLE_LABEL, name_of(arena, state)), width / 4);
        line_printf(arena, &longer, STYLE_LABEL, " %s ", glyph(GLYPH_BREADCRUMB));
        line_append(arena, &longer, line);
        line = longer;
    }
    return line;
}

static Line selection_and_filter(Arena *arena, const ViewState *state)
{
    Line line = {0};
    if (state->selected.count)
        line_printf(arena, &line, STYLE_SELECTED, "%zu selected%s", state->selected.count,
                    *state->filter.text ? "  " : "");
    if (state->search)
        line_printf(arena, &line, STYLE_WARNING, "/%s", state->search);
    else if (*state->filter.text && !state->view->searches)
        line_printf(arena, &line, STYLE_WARNING, "%s of %s match /%s",
                    format_count(arena, (double)state->listing.rows.count),
                    format_count(arena, (double)state->listing.unfiltered), state->filter.text);
    return line;
}

static Line position_of_cursor(Arena *arena, const ViewState *state)
{
    Number count = (Number)state->listing.rows.count, at = (Number)state->cursor + 1;
    bool follows = view_state_follows_window(state);
    Line line = line_of(arena, STYLE_WARNING,
                        state->seeking                            ? "loading  "
                        : !follows && state->window.total > count ? "sorts only the loaded rows  "
                                                                  : "");
    line_printf(arena, &line, STYLE_LABEL, "%s of %s",
                format_count(arena, (double)(follows ? state->window.first + at : at)),
                format_count(arena, (double)(follows ? state->window.total : count)));
    return line;
}

/* Returns what is between the borders: the selection sign, the content, and a cell of padding. */
static Line after_gutter(Arena *arena, Line content, bool selected, int width)
{
    Line line = line_of(arena, STYLE_SELECTED, selected ? glyph(GLYPH_SELECTED) : " ");
    line_append(arena, &line, line_clip(arena, content, width));
    line_pad(arena, &line, width + 2);
    return line;
}

static Lines row_lines(const ViewState *state, const Table *table, size_t index)
{
    bool selected = view_state_is_selected(state, state->listing.rows.items[index]);
    Lines lines = table_row_lines(table, index, index == state->cursor ? INT_MAX : MAX_ROW_LINES);
    FOR_EACH (Line, line, lines) {
        *line = after_gutter(table->context->arena, *line, selected && line == lines.items,
                             table->width);
        FOR_EACH (TextSpan, span, *line) {
            span->under_cursor = index == state->cursor;
            span->target = (ClickTarget){CLICK_ROW, index};
            if (selected && span->style == STYLE_TEXT)
                span->style = STYLE_SELECTED;
        }
    }
    return lines;
}

static int height_of_row(const ViewState *state, const Table *table, size_t index)
{
    return state->view->wraps ? (int)row_lines(state, table, index).count : 1;
}

/* Returns the first row of a page of `height` lines that ends with the row `last`. */
static size_t top_of_page(const ViewState *state, const Table *table, size_t last, int height)
{
    height -= height_of_row(state, table, last);
    while (last > 0 && (height -= height_of_row(state, table, last - 1)) >= 0)
        last--;
    return last;
}

/* Returns the lines that the heading and all rows need, or a number over `limit`. */
static int height_of_rows(const ViewState *state, const ViewContext *context, int limit)
{
    Table table = table_fit(context, &state->listing, inner_width(context));
    int height = 1;
    for (size_t i = 0; i < state->listing.rows.count && height <= limit; i++)
        height += height_of_row(state, &table, i);
    return height;
}

static void add_rows(Session *session, const ViewContext *context, Lines *lines, int height)
{
    ViewState *state = session_view_state(session);
    size_t count = state->listing.rows.count;
    Table table = table_fit(context, &state->listing, inner_width(context));
    lines_add(context->arena, lines,
              after_gutter(context->arena, table_heading(&table), false, table.width));
    int room = MAX(height - (int)lines->count, 1);
    size_t cursor = MIN(state->cursor, count - 1);
    size_t earliest = top_of_page(state, &table, cursor, room);
    size_t latest = top_of_page(state, &table, count - 1, room);
    state->top = MAX(MIN(state->top, MIN(cursor, latest)), earliest);
    session->page_size = 0;
    for (size_t i = state->top; i < count && (i == state->top || (int)lines->count < height); i++) {
        lines_append(context->arena, lines, row_lines(state, &table, i));
        session->page_size += i == state->top || (int)lines->count <= height;
    }
}

/* Shares `height` lines equally among the page's notes. */
static Lines notes_within(const ViewContext *context, const Page *page, int height)
{
    Lines lines = {0};
    int lines_per_note = MAX(height / MAX((int)page->notes.count, 1), 1);
    FOR_EACH (const Line, note, page->notes)
        lines_append(context->arena, &lines,
                     panel_sentence(context->arena, *note, context->width - 2, lines_per_note));
    return lines;
}

/* Draws the view's table in exactly `height` lines. Only the visible rows are formatted. */
static Lines rows_box(Session *session, const ViewContext *context, const Page *page, int height)
{
    Arena *arena = context->arena;
    const ViewState *state = session_view_state(session);
    int inside = height - BOX_MARGIN_HEIGHT;
    bool has_rows = state->listing.rows.count > 0;
    int unused = inside - height_of_rows(state, context, inside);
    Box box = {
        .title = breadcrumbs(arena, state, context->width),
        .corner = page->summary,
        .note = selection_and_filter(arena, state),
        .border = STYLE_BORDER,
        .content = notes_within(context, page, has_rows ? MAX((inside + 1) / 3, unused) : inside),
        .unpadded = true,
    };
    const char *empty = state->listing.unfiltered ? "No row matches the filter." : page->empty;
    if (has_rows) {
        box.status = position_of_cursor(arena, state);
        add_rows(session, context, &box.content, inside);
    } else if (empty) {
        Line sentence = line_of(arena, STYLE_LABEL, empty);
        lines_append(arena, &box.content, panel_sentence(arena, sentence, context->width - 2, 1));
    }
    return box_draw(arena, box, context->width, height);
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
    Panel about = panel_new(arena, tab_name(view, context->live)), keys = keys_help(arena);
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

static bool is_wide(const ViewContext *context)
{
    return inner_width(context) >= 2 * PREVIEW_COLUMN_WIDTH;
}

/* Returns `right` beside `left`, starting `x` cells in. */
static Lines side_by_side(Arena *arena, Lines left, int x, Lines right)
{
    Lines padded = {0};
    for (size_t i = 0; i < MAX(left.count, right.count); i++)
        lines_add(arena, &padded, line_fit(arena, i < left.count ? left.items[i] : (Line){0}, x));
    return lines_beside(arena, padded, right);
}

/* Adds the plots, after a blank line, in what is left of `height` lines. */
static void add_plots(const ViewContext *context, Lines *lines, Plots plots, int height)
{
    int gap = lines->count > 0;
    Lines drawn =
        plots_draw(context->arena, plots, inner_width(context), height - (int)lines->count - gap);
    if (drawn.count && gap)
        lines_add(context->arena, lines, (Line){0});
    lines_append(context->arena, lines, drawn);
}

/* Returns all fields of a row's details, with the plots beside them on a wide screen. Otherwise the
 * plots follow, if the fields leave enough of `height`. */
static Lines details(const ViewContext *context, const Panel *panel, int height)
{
    int width = inner_width(context), x = width * 2 / 5;
    if (panel->plots.count && is_wide(context))
        return side_by_side(context->arena, panel_lines(panel, x - GUTTER), x,
                            plots_draw(context->arena, panel->plots, width - x, height));
    Lines lines = panel_lines(panel, width);
    add_plots(context, &lines, panel->plots, height);
    return lines;
}

static Lines detail_page(Session *session, const ViewContext *context, const Page *page, int height)
{
    ViewState *state = session_view_state(session);
    const void *row = view_state_row(state);
    Panel panel =
        row ? view_detail(context, row) : panel_new(context->arena, state->cursor_row.row_id.name);
    if (!row && (!context->view->window || known(state->window.total)))
        panel_paragraphs(&panel, STYLE_WARNING, "This row is no longer in the list.");
    Lines content = wrapped_notes(context, page);
    int room = height - BOX_MARGIN_HEIGHT - (int)content.count;
    if (panel.plots.count && !is_wide(context)) /* the page scrolls, so the plots always follow */
        room = MAX(room, (int)(panel_lines(&panel, inner_width(context)).count + 1 +
                               panel.plots.count * PLOT_GOOD_HEIGHT));
    lines_append(context->arena, &content, details(context, &panel, room));
    return scrolled(session, context->arena, box_of_panel(&panel, content), &state->scroll, height);
}

static Lines sections_page(Session *session, const ViewContext *context, const Page *page,
                           int height)
{
    const ViewState *state = session_view_state(session);
    Box box = {state->subject.row_id.name
                   ? breadcrumbs(context->arena, state, context->width)
                   : line_of(context->arena, STYLE_TITLE, context->view->name),
               page->summary, .border = STYLE_BORDER, .content = wrapped_notes(context, page)};
    FOR_EACH (const Panel, panel, page->panels)
        lines_add_section(&box.content, panel, inner_width(context));
    add_plots(context, &box.content, page->plots, height - BOX_MARGIN_HEIGHT);
    return scrolled(session, context->arena, box, &session_view_state(session)->scroll, height);
}

static Line more_hint(Arena *arena, const char *key)
{
    Line hint = line_of(arena, STYLE_ACCENT, key);
    line_add(arena, &hint, STYLE_LABEL, " in full");
    return hint;
}

/* Boxes the details of a row. On a wide screen, a text that is too long takes two columns. */
static Box preview_box(const ViewContext *context, const void *row, int height)
{
    Panel panel = view_detail(context, row);
    int shown = height - BOX_MARGIN_HEIGHT, half = inner_width(context) / 2;
    Box box = box_of_panel(&panel, details(context, &panel, shown));
    if ((int)box.content.count > shown && !panel.plots.count && is_wide(context)) {
        Lines all = panel_lines(&panel, half - GUTTER);
        box.content = side_by_side(context->arena, lines_slice(all, 0, shown), half,
                                   lines_slice(all, (size_t)shown, INT_MAX));
    }
    if ((int)box.content.count > shown)
        box.status = more_hint(context->arena, "d");
    return box;
}

/* Shows the details of the row under the cursor, and those of the next rows while there is room. */
static Lines preview(const ViewState *state, const ViewContext *context, int height)
{
    Lines lines = {0};
    TableRows rows = state->listing.rows;
    for (size_t i = state->cursor; (int)lines.count < height; i++) {
        int left = height - (int)lines.count;
        Box box = preview_box(context, rows.items[i], left);
        if (i > state->cursor)
            box.status = (Line){0}; /* d opens only the row under the cursor */
        int needed = (int)box.content.count + BOX_MARGIN_HEIGHT;
        bool is_last = i + 1 == rows.count || left - needed < MIN_PREVIEW_HEIGHT;
        lines_append(context->arena, &lines,
                     box_draw(context->arena, box, context->width, is_last ? left : needed));
    }
    return lines;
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
static int height_of_preview(int spare, int height)
{
    if (height >= TALL_TABLE_HEIGHT)
        return MAX(spare, height * 2 / 5);
    return spare >= MIN_PREVIEW_HEIGHT ? spare : 0;
}

/* Draws the page's plots side by side. They get the `spare` lines, within limits, and at least
 * enough to be read if the table can do with what is left of `height`. */
static Lines plots_box(const ViewContext *context, const Page *page, int spare, int height)
{
    int least = PLOT_GOOD_HEIGHT + BOX_MARGIN_HEIGHT;
    if (!page->plots.count || height - least < MIN_TABLE_HEIGHT)
        return (Lines){0};
    height = MIN(MAX(spare, least), MIN(MAX_PLOTS_HEIGHT, height - MIN_TABLE_HEIGHT));
    Box box = {.border = STYLE_BORDER};
    add_plots(context, &box.content, page->plots, height - BOX_MARGIN_HEIGHT);
    return box_draw(context->arena, box, context->width, height);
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
    int spare = height - BOX_MARGIN_HEIGHT - (int)wrapped_notes(context, page).count -
                height_of_rows(state, context, height);
    Lines plots = plots_box(context, page, spare, height);
    lines_append(arena, &lines, plots);
    height -= (int)plots.count;
    int preview_height =
        view_state_row(state) ? height_of_preview(spare - (int)plots.count, height) : 0;
    lines_append(arena, &lines, rows_box(session, context, page, height - preview_height));
    lines_append(arena, &lines, preview(state, context, preview_height));
    return lines;
}

/* Returns the names of the view and its siblings, with the one that is shown highlighted. */
static Line sibling_tabs(Arena *arena, const ViewState *shown)
{
    const ViewState *state = shown;
    while (!state->first_sibling)
        state = state->sibling;
    Line line = line_of(arena, STYLE_TEXT, " ");
    size_t index = 0;
    do {
        Line tab =
            line_format(arena, state == shown ? STYLE_TAB : STYLE_LABEL, " %s ", state->view->name);
        line_set_target(tab, (ClickTarget){CLICK_SIBLING, index++});
        line_append(arena, &line, tab);
        state = state->sibling;
    } while (!state->first_sibling);
    line_add(arena, &line, STYLE_TEXT, " ");
    line_add_key_hint(arena, &line, "Tab", shown->sibling->view->name);
    return line;
}

static Lines view_lines(Session *session, const ViewContext *context, int height)
{
    Page page = view_page(context);
    if (session_view_state(session)->in_detail)
        return detail_page(session, context, &page, height);
    if (!context->view->rows)
        return sections_page(session, context, &page, height);
    return lines_slice(table_page(session, context, &page, height), 0, height);
}

Lines body_lines(Session *session, const ViewContext *context, int height)
{
    if (session->in_help)
        return help_page(session, context, height);
    const ViewState *state = session_view_state(session);
    Lines lines = {0};
    if (state->sibling != state)
        lines_add(context->arena, &lines, sibling_tabs(context->arena, state));
    lines_append(context->arena, &lines, view_lines(session, context, height - (int)lines.count));
    return lines;
}
