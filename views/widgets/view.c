#include "views/widgets/view.h"

#include <math.h>

#include "probes/base/str.h"

Cell cell_text(const char *text, Style style)
{
    return (Cell){.text = text, .figure = NAN, .style = text ? style : STYLE_UNKNOWN};
}

Cell cell_figure(double figure, Style style)
{
    Style shown = figure == 0 ? STYLE_FAINT : style;
    return (Cell){.figure = figure, .style = isnan(figure) ? STYLE_UNKNOWN : shown};
}

Cell cell_count(Number count)
{
    return cell_figure(figure_of(count), STYLE_TEXT);
}

Cell cell_growth(Trend trend)
{
    double mean = trend_mean(trend);
    return cell_figure(fabs(mean) < FORMAT_FLAT ? 0 : mean, mean > 0 ? STYLE_WARNING : STYLE_GOOD);
}

Cell cell_level(Trend trend)
{
    return (Cell){.chart = {trend, STYLE_INFLOW, .level = true}};
}

Cell cell_none(void)
{
    return cell_text("-", STYLE_FAINT);
}

const void *view_no_source(const Snapshot *snapshot)
{
    (void)snapshot;
    return NULL;
}

Page view_page(const ViewContext *context)
{
    Page page = {0};
    if (context->view->page)
        context->view->page(context, &page);
    return page;
}

Panel view_detail(const ViewContext *context, const void *row)
{
    RowId row_id = context->view->row_id(row);
    Panel panel = panel_new(context->arena, row_id.name);
    if (context->view->per_broker && context->snapshot->catalog->both_brokers)
        line_printf(context->arena, &panel.corner, STYLE_ACCENT, "on %s",
                    context->snapshot->brokers[row_id.broker].name);
    context->view->detail((ViewRow){context, row}, &panel);
    return panel;
}

void page_note(const ViewContext *context, Page *page, Style style, const char *text)
{
    Line note = line_of(context->arena, style, text);
    if (!note.count)
        return;
    /* Lists that share a connection fail for the same reason. */
    FOR_EACH (const Line, noted, page->notes)
        if (str_equal(noted->items[0].text, note.items[0].text))
            return;
    lines_add(context->arena, &page->notes, note);
}

void page_list_state(const ViewContext *context, Page *page, const ListState *state,
                     const char *empty)
{
    Arena *arena = context->arena;
    Millis now = context->snapshot->at;
    if (state->absent) {
        page->empty = arena_printf(arena, "%s.", state->note);
        return;
    }
    if (!state->known) {
        page_note(context, page, STYLE_UNKNOWN,
                  arena_printf(arena, "Not known: %s", state->note ? state->note : "not read yet"));
        return;
    }
    page->empty = empty;
    if (now >= state->stale_at)
        page_note(context, page, STYLE_WARNING,
                  arena_printf(arena, "OLD, read %s ago%s%s",
                               format_duration(arena, (double)(now - state->read_at)),
                               state->note ? ": " : "", state->note ? state->note : ""));
    else if (state->note)
        page_note(context, page, STYLE_WARNING, state->note);
}
