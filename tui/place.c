#include "tui/place.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

static Kept keep(Identity identity)
{
    Arena *arena = arena_new();
    identity.name = arena_strdup(arena, identity.name);
    identity.qualifier = arena_strdup(arena, identity.qualifier);
    return (Kept){identity, arena};
}

static void forget(Kept *kept)
{
    arena_free(kept->arena);
    *kept = (Kept){0};
}

Place *place_open(const View *view, Place *parent, Identity subject)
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

Scene place_scene(const Place *place, Scene scene)
{
    scene.view = place->view;
    scene.subject = place->subject.identity;
    scene.toggled = place->toggled;
    while (borrows_job(place))
        place = place->parent;
    scene.job_value = place->job_value;
    scene.job_done = place->job_done;
    return scene;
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

bool place_tend_job(Place *place, Scene scene, Watch *watch)
{
    while (borrows_job(place))
        place = place->parent;
    if (!place->job && place->view->job) {
        scene = place_scene(place, scene);
        JobRequest request = place->view->job(&scene);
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
    place->selected = keep(place->view->identity(place->listing.rows.items[place->cursor]));
    place->selected_gone = false;
}

void place_sync(Place *place, const Scene *scene)
{
    if (!place->view->rows)
        return;
    Order order = {place->sort, place->reversed, place->filter.text};
    if (!str_equal(order.filter, place->listing.order.filter))
        place->cursor = 0; /* unless its object is among the matches */
    bool stays_on_top = place->view->newest_first && !place->cursor && !place->in_detail;
    if (listing_update(&place->listing, scene, order))
        place->selected_gone =
            stays_on_top || !place->selected.arena ||
            !listing_find(&place->listing, place->view, place->selected.identity, &place->cursor);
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
    Identity identity = place->view->identity(row);
    for (size_t i = 0; i < place->mark_count; i++)
        if (identity_compare(place->marks[i].identity, identity) == 0)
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
    place->marks[place->mark_count++] = keep(place->view->identity(row));
}

void place_clear_marks(Place *place)
{
    while (place->mark_count)
        forget(&place->marks[--place->mark_count]);
    free(place->marks);
    place->marks = NULL;
}
