#include "tui/console/view_state.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

enum { LONG_TABLE_ROWS = 2000 }; /* a shorter one is listed in about a millisecond */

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
    state->sibling = state;
    state->first_sibling = true;
    state->window.total = UNKNOWN;
    if (view->searches && parent && parent->search) {
        state->filter = parent->filter;
        view_state_apply_filter(state);
    }
    return state;
}

static void discard_next_listing(ViewState *state)
{
    if (!state->next_listing)
        return;
    Listing listing = listing_thread_join(state->next_listing);
    listing_free(&listing);
    state->next_listing = NULL;
}

static void free_state(ViewState *state)
{
    discard_next_listing(state);
    job_release(state->job);
    shared_release(state->job_value);
    view_state_clear_selection(state);
    free(state->selected.items);
    free(state->search);
    listing_free(&state->listing);
    free_row_id(&state->cursor_row);
    free_row_id(&state->subject);
    free(state);
}

ViewState *view_state_close(ViewState *state)
{
    ViewState *parent = state->parent;
    while (state->sibling != state) {
        ViewState *sibling = state->sibling;
        state->sibling = sibling->sibling;
        free_state(sibling);
    }
    free_state(state);
    return parent;
}

static bool applies(const View *view, const Snapshot *snapshot, RowId subject, bool live)
{
    return (live || !(view->job || view->shows_clients)) &&
           (!view->applies || view->applies(snapshot, subject));
}

bool view_state_can_open(const View *const *views, const Snapshot *snapshot, RowId subject,
                         bool live)
{
    for (; views && *views; views++)
        if (applies(*views, snapshot, subject, live))
            return true;
    return false;
}

ViewState *view_state_open_siblings(const View *const *views, ViewState *parent,
                                    const Snapshot *snapshot, RowId subject, bool live)
{
    ViewState *last = NULL;
    for (; *views; views++) {
        if (!applies(*views, snapshot, subject, live))
            continue;
        ViewState *state = view_state_open(*views, parent, subject);
        if (last) {
            state->first_sibling = false;
            state->sibling = last->sibling;
            last->sibling = state;
        }
        last = state;
    }
    return last ? last->sibling : NULL;
}

ViewState *view_state_switch(ViewState *state, int step)
{
    if (state->view->job && !state->view->keeps_job)
        view_state_restart_job(state);
    state->in_detail = false;
    ViewState *next = state->sibling;
    while (step < 0 && next->sibling != state)
        next = next->sibling;
    return next;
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
    context.outer_subject = state->parent ? state->parent->subject.row_id : (RowId){0};
    context.search = state->search;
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
        request.position = state->sought;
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

static void discard_job(ViewState *state)
{
    view_state_restart_job(state);
    shared_release(state->job_value);
    state->job_value = NULL;
    state->job_done = false;
}

void view_state_forget(ViewState *state)
{
    ViewState *each = state;
    do {
        view_state_clear_selection(each);
        if (each->view->job)
            discard_job(each);
        each = each->sibling;
    } while (each != state);
}

void view_state_apply_filter(ViewState *state)
{
    const char *search = *state->filter.text ? state->filter.text : NULL;
    if (!state->view->searches || str_equal(search, state->search))
        return;
    free(state->search);
    state->search = search ? xstrdup(search) : NULL;
    discard_job(state); /* the old rows must not pass for the new search's */
    state->seeking = false;
    state->sought = 0;
    state->cursor = 0;
}

static bool is_in_own_order(const ViewState *state)
{
    const View *view = state->view;
    return (!state->sort || state->sort == &view->columns[view->sort]) && !state->reversed;
}

bool view_state_follows_window(const ViewState *state)
{
    return state->window.total > (Number)state->listing.rows.count && is_in_own_order(state);
}

static void put_cursor(ViewState *state, long wanted)
{
    long last = (long)state->listing.rows.count - 1;
    if (last < 0)
        return;
    state->cursor = (size_t)(wanted < 0 ? 0 : wanted > last ? last : wanted);
    free_row_id(&state->cursor_row);
    state->cursor_row = own_row_id(state->view->row_id(state->listing.rows.items[state->cursor]));
    state->cursor_row_gone = false;
}

/* Until the row that is sought has been loaded, the cursor waits on the nearest row. */
static void approach_sought(ViewState *state)
{
    if (!known(state->window.total))
        return;
    state->sought = MAX(MIN(state->sought, state->window.total - 1), 0);
    long index = (long)(state->sought - state->window.first);
    put_cursor(state, index);
    state->seeking = state->window.total && index != (long)state->cursor;
}

void view_state_move(ViewState *state, long rows)
{
    bool awaits_rows = state->view->window && !known(state->window.total);
    if (!awaits_rows && !view_state_follows_window(state)) {
        put_cursor(state, (long)state->cursor + rows);
        return;
    }
    Number from = state->seeking ? state->sought : state->window.first + (Number)state->cursor;
    state->sought = MAX(from + rows, 0);
    state->seeking = true;
    approach_sought(state);
    if (state->job)
        job_seek(state->job, state->sought);
}

/* Keeps the same rows on the screen when another part of the list arrives. */
static void shift_window(ViewState *state, RowWindow window)
{
    state->top = (size_t)MAX((Number)state->top + state->window.first - window.first, 0);
    state->window = window;
    bool lost_place = state->cursor_row_gone && view_state_follows_window(state);
    if ((state->seeking || lost_place) && !state->in_detail && is_in_own_order(state))
        approach_sought(state);
}

static void find_cursor_row(ViewState *state)
{
    const View *view = state->view;
    bool stays_on_top = view->newest_first && !state->cursor && !state->in_detail;
    state->cursor_row_gone =
        stays_on_top || !state->cursor_row.arena ||
        !listing_find(&state->listing, view, state->cursor_row.row_id, &state->cursor);
}

bool view_state_take_listing(ViewState *state)
{
    if (!state->next_listing || !listing_thread_is_done(state->next_listing))
        return false;
    listing_free(&state->listing);
    state->listing = listing_thread_join(state->next_listing);
    state->next_listing = NULL;
    find_cursor_row(state);
    return true;
}

void view_state_sync(ViewState *state, const ViewContext *context, const Wakeup *news)
{
    const View *view = state->view;
    if (!view->rows)
        return;
    ListingOrder order = {state->sort, state->reversed, view->searches ? "" : state->filter.text};
    if (!str_equal(order.filter, state->listing.order.filter))
        state->cursor = 0; /* moves again below if its object matches the filter */
    RowsState rows = listing_state(&state->listing, context, order);
    if (rows == ROWS_OUTDATED && news && !view->window &&
        state->listing.unfiltered >= LONG_TABLE_ROWS) {
        if (!state->next_listing)
            state->next_listing = listing_thread_start(context, order, *news);
    } else if (rows != ROWS_CURRENT) {
        discard_next_listing(state);
        listing_update(&state->listing, context, order);
        find_cursor_row(state);
        if (view->window)
            shift_window(state, view->window(context));
    }
    /* While the details are open the cursor stays, so they never switch to another object. */
    if (state->cursor_row_gone && !state->in_detail)
        put_cursor(state, (long)state->cursor);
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
    state->seeking = false;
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
