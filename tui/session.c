#include "tui/session.h"

#include "probes/base/shared.h"
#include "views/screens/tabs.h"

void session_init(Session *session)
{
    *session = (Session){0};
    for (size_t i = 0; i < TAB_COUNT; i++)
        session->tabs[i] = place_open(TABS[i], NULL, (RowId){0});
}

void session_init_on(Session *session, const View *view)
{
    *session = (Session){.tabs = {place_open(view, NULL, (RowId){0})}};
}

bool session_lists_pairs(const Session *session)
{
    return session->fleet && !session->pair;
}

void session_free(Session *session)
{
    for (size_t i = 0; i < TAB_COUNT; i++)
        while (session->tabs[i])
            session->tabs[i] = place_close(session->tabs[i]);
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

Place *session_place(const Session *session)
{
    return session->tabs[session->tab];
}

Detail session_detail(const Session *session)
{
    const Place *place = session_place(session);
    return place->in_detail ? DETAIL_WHOLE : place->view->needs;
}

ViewContext session_view_context(Session *session, Arena *arena)
{
    Place *place = session_place(session);
    ViewContext context =
        place_context(place, (ViewContext){
                                 .arena = arena,
                                 .pair = session->pair,
                                 .snapshot = session->paused ? session->paused : session->live,
                                 .live = session->live,
                                 .width = session->width,
                                 .height = session->height,
                             });
    place_sync(place, &context);
    return context;
}
