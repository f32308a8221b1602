#include "tui/console/wizard.h"

#include <stdio.h>

#include "actions/engine/audit_log.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "views/screens/action_status.h"
#include "views/screens/browse.h"

bool wizard_is_running(const Wizard *wizard)
{
    return wizard->status && wizard->status->stage == STAGE_RUNNING;
}

static void give_up_task(Wizard *wizard)
{
    if (wizard->engine)
        engine_cancel(wizard->engine);
    shared_release(wizard->status);
    wizard->status = NULL;
    wizard->wants_task = false;
}

static void reset(Wizard *wizard, WizardPage page)
{
    give_up_task(wizard);
    arena_free(wizard->arena);
    *wizard = (Wizard){page, page ? arena_new() : NULL, .engine = wizard->engine};
}

static MenuTargets chosen_in(const ViewState *state, Arena *arena)
{
    MenuTargets chosen = {0};
    for (size_t i = 0; i < state->selected_count; i++)
        *ARRAY_PUSH(arena, chosen.rows) = state->marks[i].row_id;
    if (!state->selected_count && view_state_row(state))
        *ARRAY_PUSH(arena, chosen.rows) = state->cursor_row.row_id;
    for (; state; state = state->parent)
        if (state->view == &VIEW_CAUSES)
            chosen.dlq = state->subject.row_id.name;
    return chosen;
}

/* The offer that the banner asks for, or else the first. */
static size_t most_urgent(ActionMenu offers, const Snapshot *live)
{
    const char *name = snapshot_needs_containment(live) ? "contain"
                       : live->contested == YES         ? "repair"
                                                        : NULL;
    for (size_t i = 0; i < offers.count; i++)
        if (str_equal(offers.items[i].request.action->name, name))
            return i;
    return 0;
}

void wizard_open(Wizard *wizard, const ViewState *state, const ViewContext *context)
{
    if (wizard->status) {
        wizard->page = WIZARD_TASK;
        return;
    }
    reset(wizard, WIZARD_MENU);
    ViewContext lasting = *context;
    lasting.arena = wizard->arena;
    wizard->offers = action_menu_build(&lasting, chosen_in(state, wizard->arena));
    if (!state->selected_count)
        wizard->cursor = most_urgent(wizard->offers, context->live);
}

static void ask_for_plan(Wizard *wizard)
{
    wizard->page = WIZARD_TASK;
    wizard->wants_task = true;
    wizard->complaint = NULL;
    wizard->scroll = 0;
}

void wizard_begin(Wizard *wizard, const Action *action)
{
    if (wizard_is_running(wizard)) {
        wizard->page = WIZARD_TASK;
        return;
    }
    reset(wizard, WIZARD_TASK);
    wizard->form = form_of(wizard->arena, (Request){.action = action});
    ask_for_plan(wizard);
}

static void press_in_menu(Wizard *wizard, Key key)
{
    size_t count = wizard->offers.count;
    const MenuItem *offer = &wizard->offers.items[wizard->cursor];
    if (key == 'j' || key == PRESS_DOWN) {
        wizard->cursor = (wizard->cursor + 1) % count;
    } else if (key == 'k' || key == PRESS_UP) {
        wizard->cursor = (wizard->cursor + count - 1) % count;
    } else if (key == PRESS_ESCAPE || key == 'a' || key == 'q') {
        reset(wizard, WIZARD_CLOSED);
    } else if (key == PRESS_ENTER && !offer->why_not) {
        wizard->form = form_of(wizard->arena, offer->request);
        ask_for_plan(wizard);
    }
}

static void press_in_options(Wizard *wizard, Key key)
{
    if (key == PRESS_ESCAPE)
        reset(wizard, WIZARD_CLOSED);
    else if (key == PRESS_ENTER)
        ask_for_plan(wizard);
    else
        form_press(&wizard->form, key);
}

static bool scroll(Wizard *wizard, Key key, int page_size, bool with_letters)
{
    int lines = (key == PRESS_DOWN || (with_letters && key == 'j')) -
                (key == PRESS_UP || (with_letters && key == 'k')) +
                page_size * ((key == PRESS_PAGE_DOWN) - (key == PRESS_PAGE_UP));
    long wanted = (long)wizard->scroll + lines; /* the next frame knows where the text ends */
    wizard->scroll = wanted < 0 ? 0 : (size_t)wanted;
    wizard->follows &= !lines;
    return lines;
}

static void press_at_prompt(Wizard *wizard, Key key)
{
    const Prompt *prompt = &wizard->status->prompt;
    if (key != PRESS_ENTER && key != PRESS_ESCAPE) {
        input_edit(&wizard->answer, key);
        return;
    }
    const char *answer = prompt_normalize_answer(wizard->arena, prompt, wizard->answer.text);
    engine_answer(wizard->engine, prompt, key == PRESS_ENTER ? answer : NULL);
    wizard->prompt_shown = false;
}

static bool is_for_views(Key key)
{
    return key >= '1' && key <= '9';
}

/* A procedure that is cancelled may leave both brokers down, so one stray key does not do it. */
static void press_while_running(Wizard *wizard, Key key)
{
    if (wizard->asked_to_cancel && key == 'y')
        engine_cancel(wizard->engine);
    wizard->asked_to_cancel = !wizard->asked_to_cancel && (key == PRESS_ESCAPE || key == 'q');
    if (is_for_views(key))
        wizard->page = WIZARD_CLOSED;
}

static void press_in_task(Wizard *wizard, Key key, int page_size)
{
    const ActionStatus *status = wizard->status;
    bool asked = status && status->prompt.text && wizard->prompt_shown;
    bool ended = status && status->stage == STAGE_ENDED;
    if (scroll(wizard, key, page_size, !asked))
        return;
    if (wizard_is_running(wizard)) {
        (asked ? press_at_prompt : press_while_running)(wizard, key);
    } else if (key == PRESS_TAB && wizard->form.fields.count) {
        give_up_task(wizard);
        wizard->page = WIZARD_OPTIONS;
    } else if (key == PRESS_ESCAPE || (ended && (key == 'q' || is_for_views(key)))) {
        reset(wizard, WIZARD_CLOSED);
    } else if (asked) {
        press_at_prompt(wizard, key);
    }
}

static void take_account(Wizard *wizard, const ActionStatus *status)
{
    const ActionStatus *before = wizard->status;
    if (!before || before->prompt.text != status->prompt.text) {
        input_clear(&wizard->answer);
        wizard->prompt_shown = false;
    }
    if (!before || before->stage != status->stage) {
        wizard->scroll = 0;
        wizard->follows = status->stage == STAGE_RUNNING;
        wizard->asked_to_cancel = false;
    }
    shared_release(before);
    wizard->status = status;
}

bool wizard_press(Wizard *wizard, Key key, int page_size)
{
    if (wizard->page == WIZARD_CLOSED || key == CONTROL('L'))
        return false;
    /* A task that has begun since the last frame must not be given up as a mere plan. */
    if (wizard->status)
        take_account(wizard, engine_status(wizard->engine));
    if (wizard->page == WIZARD_MENU)
        press_in_menu(wizard, key);
    else if (wizard->page == WIZARD_OPTIONS)
        press_in_options(wizard, key);
    else
        press_in_task(wizard, key, page_size);
    return wizard->page != WIZARD_CLOSED || !is_for_views(key);
}

/* Taking a purge back is the usual reason to restore. */
static void suggest_file(Wizard *wizard, const PairConfig *pair)
{
    Input *input = &wizard->form.fields.items[0].input;
    const char *backup = audit_log_last_backup(wizard->arena, pair->name);
    snprintf(input->text, sizeof input->text, "%s", backup ? backup : "");
    wizard->page = WIZARD_OPTIONS;
}

static void start_task(Wizard *wizard, const PairConfig *pair, Watch *watch)
{
    Request request;
    wizard->wants_task = false;
    if (!form_request(&wizard->form, wizard->arena, &request)) {
        suggest_file(wizard, pair);
        return;
    }
    request.interactive = request.waits_at_plan = true;
    wizard->engine = engine_new(pair, &request);
    engine_start(wizard->engine, watch, watch_wakeup(watch));
    take_account(wizard, engine_status(wizard->engine));
    if (wizard->status->result == RESULT_USAGE && wizard->form.fields.count) {
        wizard->complaint = arena_strdup(wizard->arena, wizard->status->error);
        wizard->page = WIZARD_OPTIONS;
        give_up_task(wizard);
    }
}

static void reap(Wizard *wizard)
{
    const ActionStatus *status = engine_status(wizard->engine);
    if (status->stage == STAGE_ENDED) {
        engine_free(wizard->engine);
        wizard->engine = NULL;
    }
    shared_release(status);
}

bool wizard_update(Wizard *wizard, const PairConfig *pair, Watch *watch)
{
    if (wizard->engine && !wizard->status)
        reap(wizard);
    if (wizard->wants_task && !wizard->engine) {
        start_task(wizard, pair, watch);
        return true;
    }
    if (!wizard->status)
        return false;
    const ActionStatus *status = engine_status(wizard->engine);
    bool news = status != wizard->status;
    take_account(wizard, status);
    return news;
}

const ActionStatus *wizard_free(Wizard *wizard)
{
    bool was_running = wizard_is_running(wizard);
    reset(wizard, WIZARD_CLOSED);
    if (!wizard->engine)
        return NULL;
    engine_wait(wizard->engine);
    const ActionStatus *status = was_running ? engine_status(wizard->engine) : NULL;
    engine_free(wizard->engine);
    wizard->engine = NULL;
    return status;
}
