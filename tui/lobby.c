#include "tui/lobby.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "tui/prompt.h"
#include "views/screens/pairs.h"

static void answer_first_prompts(Watch *watch)
{
    for (;;) {
        bell_clear(watch_bell(watch));
        if (watch_prompts_done(watch))
            return;
        prompt_answer_on_terminal(watch);
        wait_for(watch_bell(watch).fd, POLLIN, deadline_in(SECOND, NULL));
    }
}

void lobby_open(Lobby *lobby, PairConfigs pairs)
{
    *lobby = (Lobby){pairs, .watches = xcalloc(pairs.count, sizeof(Watch *))};
    session_init_on(&lobby->session, &VIEW_PAIRS);
    for (size_t i = 0; i < pairs.count; i++)
        lobby->watches[i] =
            watch_start(&pairs.items[i], (WatchOptions){.ask_ssh = true, .ask_jolokia = true});
    for (size_t i = 0; i < pairs.count; i++)
        answer_first_prompts(lobby->watches[i]);
}

void lobby_close(Lobby *lobby)
{
    session_free(&lobby->session);
    for (size_t i = 0; i < lobby->pairs.count; i++)
        watch_stop(lobby->watches[i]);
    free(lobby->watches);
}

bool lobby_look(Lobby *lobby)
{
    if (lobby->pairs.count < 2 || clock_now() - lobby->looked_at < LOBBY_INTERVAL)
        return false;
    lobby->looked_at = clock_now();
    Fleet *fleet = SHARED_NEW(Fleet);
    for (size_t i = 0; i < lobby->pairs.count; i++)
        fleet_add(fleet, watch_snapshot(lobby->watches[i]));
    fleet_sort(fleet);

    Session *session = &lobby->session;
    Place *list = session->tabs[0];
    shared_release(list->job_value);
    list->job_value = session->fleet = fleet;
    session_set_snapshot(session, shared_retain(fleet->pairs.items[0]));
    return true;
}

void lobby_refresh(Lobby *lobby)
{
    for (size_t i = 0; i < lobby->pairs.count; i++)
        watch_refresh(lobby->watches[i]);
}

Watch *lobby_asker(const Lobby *lobby)
{
    for (size_t i = 0; i < lobby->pairs.count; i++) {
        const Question *question = watch_question(lobby->watches[i]);
        shared_release(question);
        if (question)
            return lobby->watches[i];
    }
    return lobby->watches[0];
}

size_t lobby_chosen(const Lobby *lobby)
{
    size_t index = 0;
    while (!str_equal(lobby->pairs.items[index].name, lobby->session.tabs[0]->selected.row_id.name))
        index++;
    return index;
}
