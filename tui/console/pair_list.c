#include "tui/console/pair_list.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "tui/console/prompt.h"
#include "views/screens/pairs.h"

static void answer_first_prompts(Watch *watch)
{
    for (;;) {
        wakeup_clear(watch_wakeup(watch));
        if (watch_prompts_done(watch))
            return;
        prompt_answer_on_terminal(watch);
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(SECOND, NULL));
    }
}

void pair_list_open(PairList *pair_list, PairConfigs pairs)
{
    *pair_list = (PairList){pairs, .watches = xcalloc(pairs.count, sizeof(Watch *))};
    session_init_on(&pair_list->session, &VIEW_PAIRS);
    for (size_t i = 0; i < pairs.count; i++)
        pair_list->watches[i] =
            watch_start(&pairs.items[i], (WatchOptions){.ask_ssh = true, .ask_jolokia = true});
    for (size_t i = 0; i < pairs.count; i++)
        answer_first_prompts(pair_list->watches[i]);
}

void pair_list_close(PairList *pair_list)
{
    session_free(&pair_list->session);
    for (size_t i = 0; i < pair_list->pairs.count; i++)
        watch_stop(pair_list->watches[i]);
    free(pair_list->watches);
}

bool pair_list_update(PairList *pair_list)
{
    if (pair_list->pairs.count < 2 || clock_now() - pair_list->polled_at < PAIR_LIST_INTERVAL)
        return false;
    pair_list->polled_at = clock_now();
    Fleet *fleet = SHARED_NEW(Fleet);
    for (size_t i = 0; i < pair_list->pairs.count; i++)
        fleet_add(fleet, watch_snapshot(pair_list->watches[i]));
    fleet_sort(fleet);

    Session *session = &pair_list->session;
    ViewState *list = session->tabs[0];
    shared_release(list->job_value);
    list->job_value = session->fleet = fleet;
    session_set_snapshot(session, shared_retain(fleet->pairs.items[0]));
    return true;
}

void pair_list_refresh(PairList *pair_list)
{
    for (size_t i = 0; i < pair_list->pairs.count; i++)
        watch_poll_now(pair_list->watches[i]);
}

Watch *pair_list_watch_with_question(const PairList *pair_list)
{
    for (size_t i = 0; i < pair_list->pairs.count; i++) {
        const Question *question = watch_question(pair_list->watches[i]);
        shared_release(question);
        if (question)
            return pair_list->watches[i];
    }
    return pair_list->watches[0];
}

size_t pair_list_cursor_index(const PairList *pair_list)
{
    const char *name = pair_list->session.tabs[0]->cursor_row.row_id.name;
    size_t index = 0;
    while (index < pair_list->pairs.count && !str_equal(pair_list->pairs.items[index].name, name))
        index++;
    assert(index < pair_list->pairs.count);
    return index;
}
