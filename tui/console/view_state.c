#include "tui/console/view_state.h"

#include <assert.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

static OwnedRowId own_row_id(RowId row_id)
{
    Arena *arena = arena_new();
    row_id.name = arena_strdup(arena, row_id.name);
    row_id.qualifier = arena_strdup(arena, row_id.qualifier);
    return (OwnedRowId){row_id, arena};
}

static void free_row_id(OwnedRowId *owned)
{
    arena_free(owned->arena);
    *owned = (OwnedRowId){0};
}

ViewState *view_state_open(const View *view, ViewState *parent, RowId subject)
{
    ViewState *state = xcalloc(1, sizeof *state);
    state->view = view;
    state->parent = parent;
    state->subject = own_row_id(subject);
    return state;
}

ViewState *view_state_close(ViewState *state)
{
    ViewState *parent = state->parent;
    job_release(state->job);
    shared_release(state->job_value);
    view_state_clear_selection(state);
    free(state->selected.items);
    listing_free(&state->listing);
    free_row_id(&state->cursor_row);
    free_row_id(&state->subject);
    free(state);
    return parent;
}

/* A view without a job sees the job of its parent. */
static ViewState *job_owner(ViewState *state)
{
    while (!state->view->job && state->parent)
        state = state->parent;
    return state;
}

ViewContext view_state_context(ViewState *state, ViewContext context)
{
    context.view = state->view;
    context.subject = state->subject.row_id;
    context.toggled = state->toggled;
    context.job_value = job_owner(state)->job_value;
    context.job_done = job_owner(state)->job_done;
    return context;
}

static bool take_job_value(ViewState *state)
{
    /* read first, so that a finished job's value is its last */
    bool done = job_is_done(state->job);
    const void *value = job_value(state->job);
    bool changed = done != state->job_done || (value && value != state->job_value);
    state->job_done = done;
    if (value) { /* until a new value arrives, the old value stays, shown with its age */
        shared_release(state->job_value);
        state->job_value = value;
    }
    return changed;
}

bool view_state_update_job(ViewState *state, ViewContext context, Watch *watch)
{
    state = job_owner(state);
    if (!state->job && state->view->job) {
        context = view_state_context(state, context);
        JobRequest request = state->view->job(&context);
        state->job = request.kind ? watch_start_job(watch, request) : NULL;
    }
    return state->job && take_job_value(state);
}

void view_state_restart_job(ViewState *state)
{
    state = job_owner(state);
    job_release(state->job);
    state->job = NULL;
}

void view_state_move(ViewState *state, long rows)
{
    long last = (long)state->listing.rows.count - 1, wanted = (long)state->cursor + rows;
    if (last < 0)
        return;
    state->cursor = (size_t)(wanted < 0 ? 0 : wanted > last ? last : wanted);
    free_row_id(&state->cursor_row);
    state->cursor_row = own_row_id(state->view->row_id(state->listing.rows.items[state->cursor]));
    state->cursor_row_gone = false;
}

void view_state_sync(ViewState *state, const ViewContext *context)
{
    if (!state->view->rows)
        return;
    ListingOrder order = {state->sort, state->reversed, state->filter.text};
    if (!str_equal(order.filter, state->listing.order.filter))
        state->cursor = 0; /* moves again below if its object matches the filter */
    bool stays_on_top = state->view->newest_first && !state->cursor && !state->in_detail;
    if (listing_update(&state->listing, context, order))
        state->cursor_row_gone =
            stays_on_top || !state->cursor_row.arena ||
            !listing_find(&state->listing, state->view, state->cursor_row.row_id, &state->cursor);
    /* While the details are open the cursor stays, so they never switch to another object. */
    if (state->cursor_row_gone && !state->in_detail)
        view_state_move(state, 0);
}

const void *view_state_row(const ViewState *state)
{
    bool present = state->cursor < state->listing.rows.count && !state->cursor_row_gone;
    return present ? state->listing.rows.items[state->cursor] : NULL;
}

void view_state_sort(ViewState *state, const Column *column, bool reversed)
{
    state->sort = column;
    state->reversed = reversed;
    if (state->cursor == 0)
        free_row_id(&state->cursor_row);
}

static OwnedRowId *find_selected(const ViewState *state, const void *row)
{
    RowId row_id = state->view->row_id(row);
    FOR_EACH (OwnedRowId, entry, state->selected)
        if (row_id_compare(entry->row_id, row_id) == 0)
            return entry;
    return NULL;
}

bool view_state_is_selected(const ViewState *state, const void *row)
{
    return find_selected(state, row) != NULL;
}

void view_state_toggle_selection(ViewState *state)
{
    const void *row = view_state_row(state);
    assert(row);
    OwnedRowId *entry = find_selected(state, row);
    if (entry) {
        free_row_id(entry);
        *entry = state->selected.items[--state->selected.count];
    } else {
        *HEAP_PUSH(state->selected) = own_row_id(state->view->row_id(row));
    }
}

void view_state_clear_selection(ViewState *state)
{
    while (state->selected.count)
        free_row_id(&state->selected.items[--state->selected.count]);
}
