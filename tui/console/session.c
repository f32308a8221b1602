#include "tui/console/session.h"

#include <assert.h>

#include "probes/base/shared.h"
#include "views/screens/tabs.h"

void session_init(Session *session)
{
    *session = (Session){0};
    assert(TAB_COUNT <= MAX_TABS);
    for (size_t i = 0; i < TAB_COUNT; i++)
        session->tabs[i] = view_state_open(TABS[i], NULL, (RowId){0});
}

bool session_lists_pairs(const Session *session)
{
    return session->fleet && !session->pair;
}

void session_free(Session *session)
{
    for (size_t i = 0; i < TAB_COUNT; i++)
        while (session->tabs[i])
            session->tabs[i] = view_state_close(session->tabs[i]);
    shared_release(session->live);
    shared_release(session->paused);
    shared_release(session->question);
    input_clear(&session->answer);
}

void session_set_snapshot(Session *session, const Snapshot *snapshot)
{
    shared_release(session->live);
    session->live = snapshot;
}

void session_forget_lists(Session *session)
{
    shared_release(session->paused);
    session->paused = NULL;
    for (size_t i = 0; i < TAB_COUNT; i++)
        for (ViewState *state = session->tabs[i]; state; state = state->parent)
            view_state_forget(state);
}

ViewState *session_view_state(const Session *session)
{
    return session->tabs[session->tab];
}

static ViewContext sync_view(const Session *session, ViewState *state, Arena *arena)
{
    ViewContext context = {arena,
                           .pair = session->pair,
                           .snapshot = session->paused ? session->paused : session->live,
                           .live = session->live,
                           .span = session->span,
                           .acting = wizard_acts_on_brokers(&session->wizard),
                           .width = session->width,
                           .height = session->height};
    context = view_state_context(state, context);
    view_state_sync(state, &context, session->news);
    return context;
}

ViewContext session_view_context(Session *session, Arena *arena)
{
    return sync_view(session, session_view_state(session), arena);
}

bool session_update_listings(Session *session, Arena *arena)
{
    bool changed = false;
    for (size_t i = 0; i < TAB_COUNT; i++)
        for (ViewState *state = session->tabs[i]; state; state = state->parent) {
            changed |= view_state_take_listing(state) && state == session_view_state(session);
            if (state->listing.arena)
                sync_view(session, state, arena);
        }
    return changed;
}
