#include "tui/place.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

static Kept keep(RowId row_id)
{
    Arena *arena = arena_new();
    row_id.name = arena_strdup(arena, row_id.name);
    row_id.qualifier = arena_strdup(arena, row_id.qualifier);
    return (Kept){row_id, arena};
}

static void forget(Kept *kept)
{
    arena_free(kept->arena);
    *kept = (Kept){0};
}

Place *place_open(const View *view, Place *parent, RowId subject)
{
    Place *place = xcalloc(1, sizeof *place);
    place->view = view;
    place->parent = parent;
    place->subject = keep(subject);
    return place;
}

Place *place_close(Place *place)
{
    Place *parent = place->parent;
    job_release(place->job);
    shared_release(place->job_value);
    place_clear_marks(place);
    listing_free(&place->listing);
    forget(&place->selected);
    forget(&place->subject);
    free(place);
    return parent;
}

static bool borrows_job(const Place *place)
{
    return !place->view->job && place->parent;
}

ViewContext place_context(const Place *place, ViewContext context)
{
    context.view = place->view;
    context.subject = place->subject.row_id;
    context.toggled = place->toggled;
    while (borrows_job(place))
        place = place->parent;
    context.job_value = place->job_value;
    context.job_done = place->job_done;
    return context;
}

static bool take_job_value(Place *place)
{
    bool done = job_is_done(place->job); /* asked first, so that the value is the last */
    const void *value = job_value(place->job);
    bool news = done != place->job_done || (value && value != place->job_value);
    place->job_done = done;
    if (value) { /* until then the one before stays, and shows its age */
        shared_release(place->job_value);
        place->job_value = value;
    }
    return news;
}

bool place_tend_job(Place *place, ViewContext context, Watch *watch)
{
    while (borrows_job(place))
        place = place->parent;
    if (!place->job && place->view->job) {
        context = place_context(place, context);
        JobRequest request = place->view->job(&context);
        place->job = request.kind ? job_start(watch, request) : NULL;
    }
    return place->job && take_job_value(place);
}

void place_forget_job(Place *place)
{
    while (borrows_job(place))
        place = place->parent;
    job_release(place->job);
    place->job = NULL;
}

void place_move(Place *place, long rows)
{
    long last = (long)place->listing.rows.count - 1, wanted = (long)place->cursor + rows;
    if (last < 0)
        return;
    place->cursor = (size_t)(wanted < 0 ? 0 : wanted > last ? last : wanted);
    forget(&place->selected);
    place->selected = keep(place->view->row_id(place->listing.rows.items[place->cursor]));
    place->selected_gone = false;
}

void place_sync(Place *place, const ViewContext *context)
{
    if (!place->view->rows)
        return;
    ListingOrder order = {place->sort, place->reversed, place->filter.text};
    if (!str_equal(order.filter, place->listing.order.filter))
        place->cursor = 0; /* unless its object is among the matches */
    bool stays_on_top = place->view->newest_first && !place->cursor && !place->in_detail;
    if (listing_update(&place->listing, context, order))
        place->selected_gone =
            stays_on_top || !place->selected.arena ||
            !listing_find(&place->listing, place->view, place->selected.row_id, &place->cursor);
    /* Open details never turn into those of another object. */
    if (place->selected_gone && !place->in_detail)
        place_move(place, 0);
}

const void *place_row(const Place *place)
{
    bool present = place->cursor < place->listing.rows.count && !place->selected_gone;
    return present ? place->listing.rows.items[place->cursor] : NULL;
}

void place_sort(Place *place, const Column *column, bool reversed)
{
    place->sort = column;
    place->reversed = reversed;
    if (place->cursor == 0)
        forget(&place->selected);
}

static Kept *mark_of(const Place *place, const void *row)
{
    RowId row_id = place->view->row_id(row);
    for (size_t i = 0; i < place->mark_count; i++)
        if (row_id_compare(place->marks[i].row_id, row_id) == 0)
            return &place->marks[i];
    return NULL;
}

bool place_is_marked(const Place *place, const void *row)
{
    return mark_of(place, row) != NULL;
}

void place_toggle_mark(Place *place)
{
    const void *row = place_row(place);
    Kept *mark = mark_of(place, row);
    if (mark) {
        forget(mark);
        *mark = place->marks[--place->mark_count];
        return;
    }
    place->marks = xreallocarray(place->marks, place->mark_count + 1, sizeof *place->marks);
    place->marks[place->mark_count++] = keep(place->view->row_id(row));
}

void place_clear_marks(Place *place)
{
    while (place->mark_count)
        forget(&place->marks[--place->mark_count]);
    free(place->marks);
    place->marks = NULL;
}
