#include "tui/console/rows.h"

#include <sys/param.h>

#include "tui/console/box.h"
#include "views/widgets/glyph.h"
#include "views/widgets/table.h"

Lines rows_notes(const ViewContext *context, const Page *page, int width)
{
    Lines lines = {0};
    FOR_EACH (const Line, note, page->notes)
        lines_append(context->arena, &lines, line_wrap(context->arena, *note, width));
    return lines;
}

static const char *name_of(const ViewState *state)
{
    if (state->parent)
        return state->subject.row_id.name;
    return state->view->title ? state->view->title : state->view->name;
}

/* Returns the path to this view, such as "DLQs > ActiveMQ.DLQ > queue://orders". */
static Line breadcrumbs(Arena *arena, const ViewState *state, int width)
{
    Line line = line_of(arena, STYLE_TITLE, name_of(state));
    for (state = state->parent; state; state = state->parent) {
        Line longer =
            line_clip_middle(arena, line_of(arena, STYLE_LABEL, name_of(state)), width / 4);
        line_printf(arena, &longer, STYLE_LABEL, " %s ", glyph(GLYPH_BREADCRUMB));
        line_append(arena, &longer, line);
        line = longer;
    }
    return line;
}

static Line selection_and_filter(Arena *arena, const ViewState *state)
{
    Line line = {0};
    if (state->selected_count)
        line_printf(arena, &line, STYLE_SELECTED, "%zu selected%s", state->selected_count,
                    *state->filter.text ? "  " : "");
    if (*state->filter.text)
        line_printf(arena, &line, STYLE_WARNING, "%s of %s match /%s",
                    format_count(arena, (double)state->listing.rows.count),
                    format_count(arena, (double)state->listing.unfiltered), state->filter.text);
    return line;
}

static Line position(Arena *arena, const ViewState *state)
{
    Line line = {0};
    if (state->listing.rows.count)
        line_printf(arena, &line, STYLE_LABEL, "%s of %s",
                    format_count(arena, (double)state->cursor + 1),
                    format_count(arena, (double)state->listing.rows.count));
    return line;
}

/* Returns the line between the borders: a cell for the selection sign, the content, and a cell of
 * padding. */
static Line after_gutter(Arena *arena, Line content, bool selected, int width)
{
    Line line = line_of(arena, STYLE_SELECTED, selected ? glyph(GLYPH_SELECTED) : " ");
    line_append(arena, &line, line_clip(arena, content, width));
    line_pad(arena, &line, width + 2);
    return line;
}

static Line row_line(const ViewState *state, const Table *table, size_t index, int width)
{
    bool selected = view_state_is_selected(state, state->listing.rows.items[index]);
    Line line = after_gutter(table->context->arena, table_row(table, index), selected, width);
    FOR_EACH (TextSpan, span, line) {
        span->under_cursor = index == state->cursor;
        if (selected && span->style == STYLE_TEXT)
            span->style = STYLE_SELECTED;
    }
    return line;
}

static void scroll_to_cursor(ViewState *state, size_t shown)
{
    size_t count = state->listing.rows.count;
    state->top = MIN(state->top, MIN(state->cursor, count - MIN(count, shown)));
    if (state->cursor >= state->top + shown)
        state->top = state->cursor + 1 - shown;
}

static void add_rows(Session *session, const ViewContext *context, Lines *lines, int height)
{
    ViewState *state = session_view_state(session);
    int width = context->width - BOX_MARGIN_WIDTH;
    Table table = table_fit(context, &state->listing, width);
    lines_add(context->arena, lines,
              after_gutter(context->arena, table_heading(&table), false, width));
    session->page_size = MAX(height - (int)lines->count, 1);
    scroll_to_cursor(state, (size_t)session->page_size);
    size_t end = MIN(state->top + (size_t)session->page_size, state->listing.rows.count);
    for (size_t i = state->top; i < end; i++)
        lines_add(context->arena, lines, row_line(state, &table, i, width));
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

Lines rows_box(Session *session, const ViewContext *context, const Page *page, int height)
{
    Arena *arena = context->arena;
    const ViewState *state = session_view_state(session);
    int inside = height - BOX_MARGIN_HEIGHT;
    bool has_rows = state->listing.rows.count > 0;
    long unused = inside - 1 - (long)state->listing.rows.count;
    Box box = {
        .title = breadcrumbs(arena, state, context->width),
        .corner = page->summary,
        .note = selection_and_filter(arena, state),
        .status = position(arena, state),
        .border = STYLE_BORDER,
        .content = notes_within(context, page, has_rows ? (int)MAX(inside / 3, unused) : inside),
        .unpadded = true,
    };
    const char *empty = state->listing.unfiltered ? "No row matches the filter." : page->empty;
    if (has_rows)
        add_rows(session, context, &box.content, inside);
    else if (empty)
        lines_append(
            arena, &box.content,
            panel_sentence(arena, line_of(arena, STYLE_LABEL, empty), context->width - 2, 1));
    return box_draw(arena, box, context->width, height);
}
