#include "views/view.h"

#include <math.h>

#include "probes/base/str.h"

Value value_text(const char *text, Style style)
{
    return (Value){.text = text, .figure = NAN, .style = text ? style : STYLE_UNKNOWN};
}

Value value_figure(double figure, Style style)
{
    return (Value){.figure = figure,
                   .style = isnan(figure) ? STYLE_UNKNOWN
                            : figure == 0 ? STYLE_FAINT
                                          : style};
}

Value value_count(Number count)
{
    return value_figure(figure_of(count), STYLE_TEXT);
}

Value value_growth(Trend trend)
{
    double mean = trend_mean(trend);
    return value_figure(fabs(mean) < FORMAT_FLAT ? 0 : mean, mean > 0 ? STYLE_WARNING : STYLE_GOOD);
}

Value value_level(Trend trend)
{
    return (Value){.chart = {trend, STYLE_INFLOW, .level = true}};
}

Value value_none(void)
{
    return value_text("-", STYLE_FAINT);
}

Page view_page(const Scene *scene)
{
    Page page = {0};
    if (scene->view->page)
        scene->view->page(scene, &page);
    return page;
}

Panel view_detail(const Scene *scene, const void *row)
{
    Identity identity = scene->view->identity(row);
    Panel panel = panel_new(scene->arena, identity.name);
    if (scene->view->per_broker && scene->snapshot->catalog->both_brokers)
        line_printf(scene->arena, &panel.corner, STYLE_ACCENT, "on %s",
                    scene->snapshot->brokers[identity.broker].name);
    scene->view->detail(scene, row, &panel);
    return panel;
}

static bool is_noted(const Page *page, Line note)
{
    FOR_EACH (const Line, noted, page->notes)
        if (str_equal(noted->items[0].text, note.items[0].text))
            return true;
    return false;
}

void page_note(const Scene *scene, Page *page, Style style, const char *text)
{
    Line note = line_of(scene->arena, style, text);
    if (note.count && !is_noted(page, note)) /* lists that share a link fail for one reason */
        lines_add(scene->arena, &page->notes, note);
}

void page_list_state(const Scene *scene, Page *page, const ListState *state, const char *empty)
{
    Arena *arena = scene->arena;
    Millis now = scene->snapshot->at;
    if (!state->known) {
        page_note(scene, page, STYLE_UNKNOWN,
                  arena_printf(arena, "Not known: %s", state->note ? state->note : "not read yet"));
        return;
    }
    page->empty = empty;
    if (now >= state->stale_at)
        page_note(scene, page, STYLE_WARNING,
                  arena_printf(arena, "OLD, read %s ago%s%s",
                               format_duration(arena, (double)(now - state->read_at)),
                               state->note ? ": " : "", state->note ? state->note : ""));
    else if (state->note)
        page_note(scene, page, STYLE_WARNING, state->note);
}
