#include "tui/console/wizard.h"

#include <stdio.h>
#include <sys/param.h>

#include "actions/engine/audit_log.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "tui/console/box.h"
#include "tui/console/editor.h"
#include "tui/console/terminal.h"
#include "views/screens/action_status.h"

enum { MAX_REASON_LINES = 3, MAX_PROMPT_LINES = 6 };

bool wizard_is_running(const Wizard *wizard)
{
    return wizard->status && wizard->status->stage == STAGE_RUNNING;
}

bool wizard_acts_on_brokers(const Wizard *wizard)
{
    const ActionStatus *status = wizard->status;
    return status && status->stage != STAGE_ENDED && status->request->action->resume;
}

static void abandon_task(Wizard *wizard)
{
    if (wizard->engine)
        engine_cancel(wizard->engine);
    shared_release(wizard->status);
    wizard->status = NULL;
    wizard->wants_task = false;
}

static void reset(Wizard *wizard, WizardPage page)
{
    abandon_task(wizard);
    arena_free(wizard->arena);
    *wizard = (Wizard){page, page ? arena_new() : NULL, .engine = wizard->engine,
                       .changed_pair = wizard->changed_pair};
}

static MenuRows rows_in(const ViewState *state, Arena *arena)
{
    MenuRows rows = {.marked = state->selected.count};
    FOR_EACH (const OwnedRowId, entry, state->selected)
        *ARRAY_PUSH(arena, rows.rows) = entry->row_id;
    if (!rows.marked && view_state_row(state))
        *ARRAY_PUSH(arena, rows.rows) = state->cursor_row.row_id;
    return rows;
}

void wizard_open(Wizard *wizard, const ViewState *state, const ViewContext *context)
{
    if (wizard->status) {
        wizard->page = WIZARD_TASK;
        return;
    }
    reset(wizard, WIZARD_MENU);
    ViewContext menu_context = *context;
    menu_context.arena = wizard->arena;
    wizard->menu = menu_open(action_menu_build(&menu_context, rows_in(state, wizard->arena)));
}

static void ask_for_plan(Wizard *wizard)
{
    wizard->page = WIZARD_TASK;
    wizard->wants_task = true;
    wizard->options_error = NULL;
    wizard->scroll = 0;
}

/* Copies `request`, which may belong to the status that this releases. */
static void begin(Wizard *wizard, const Request *request)
{
    const ActionStatus *owner = shared_retain(wizard->status);
    reset(wizard, WIZARD_TASK);
    wizard->form = form_of(wizard->arena, request_copy(wizard->arena, request));
    shared_release(owner);
    ask_for_plan(wizard);
}

void wizard_begin(Wizard *wizard, const Action *action)
{
    if (wizard_is_running(wizard))
        wizard->page = WIZARD_TASK;
    else
        begin(wizard, &(Request){.action = action});
}

static void press_in_menu(Wizard *wizard, Key key)
{
    const MenuItem *item = menu_current(&wizard->menu);
    if (key == PRESS_ENTER && item && !item->why_not) {
        wizard->form = form_of(wizard->arena, item->request);
        ask_for_plan(wizard);
    } else if (key != PRESS_ENTER && !menu_press(&wizard->menu, key)) {
        reset(wizard, WIZARD_CLOSED);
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

static bool scroll(Wizard *wizard, Key key, bool with_letters)
{
    int lines = (key == PRESS_DOWN || (with_letters && key == 'j')) -
                (key == PRESS_UP || (with_letters && key == 'k')) +
                wizard->page_size * ((key == PRESS_PAGE_DOWN) - (key == PRESS_PAGE_UP));
    long wanted = (long)wizard->scroll + lines; /* drawing limits this to the end of the text */
    wizard->scroll = wanted < 0 ? 0 : (size_t)wanted;
    wizard->follows_step &= !lines;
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

/* Cancelling a procedure may leave both brokers down, so it takes two keys. */
static void press_while_running(Wizard *wizard, Key key)
{
    if (wizard->asked_to_cancel && key == 'y')
        engine_cancel(wizard->engine);
    wizard->asked_to_cancel = !wizard->asked_to_cancel && (key == PRESS_ESCAPE || key == 'q');
    if (is_for_views(key))
        wizard->page = WIZARD_CLOSED;
}

static void press_in_task(Wizard *wizard, Key key)
{
    const ActionStatus *status = wizard->status;
    bool asked = status && status->prompt.text && wizard->prompt_shown;
    bool ended = status && status->stage == STAGE_ENDED;
    if (scroll(wizard, key, !asked))
        return;
    if (wizard_is_running(wizard)) {
        (asked ? press_at_prompt : press_while_running)(wizard, key);
    } else if (ended && key == 'n' && status->next) {
        begin(wizard, status->next);
    } else if (key == PRESS_TAB && wizard->form.fields.count) {
        abandon_task(wizard);
        wizard->page = WIZARD_OPTIONS;
    } else if (key == PRESS_ESCAPE || (ended && (key == 'q' || is_for_views(key)))) {
        reset(wizard, WIZARD_CLOSED);
    } else if (asked) {
        press_at_prompt(wizard, key);
    }
}

static bool may_have_changed_pair(const ActionStatus *status)
{
    return !status->request->action->read_only &&
           (status->result == RESULT_DONE || status->result == RESULT_FAILED ||
            status->result == RESULT_UNKNOWN);
}

static void take_status(Wizard *wizard, const ActionStatus *status)
{
    const ActionStatus *before = wizard->status;
    if (!before || before->prompt.text != status->prompt.text) {
        input_clear(&wizard->answer);
        wizard->prompt_shown = false;
    }
    if (!before || before->stage != status->stage) {
        wizard->scroll = 0;
        wizard->follows_step = status->stage == STAGE_RUNNING;
        wizard->asked_to_cancel = false;
        wizard->changed_pair |= status->stage == STAGE_ENDED && may_have_changed_pair(status);
    }
    shared_release(before);
    wizard->status = status;
}

bool wizard_press(Wizard *wizard, Key key)
{
    if (wizard->page == WIZARD_CLOSED || key == CONTROL('L'))
        return false;
    /* Get the latest status first. If the task has started running since the last frame, Esc must
     * not abandon it as if it were still a plan. */
    if (wizard->status)
        take_status(wizard, engine_status(wizard->engine));
    if (wizard->page == WIZARD_MENU)
        press_in_menu(wizard, key);
    else if (wizard->page == WIZARD_OPTIONS)
        press_in_options(wizard, key);
    else
        press_in_task(wizard, key);
    return wizard->page != WIZARD_CLOSED || !is_for_views(key);
}

/* Suggests the latest backup as a FILE operand, because most restores undo a purge. */
static void ask_for_missing(Wizard *wizard, const PairConfig *pair)
{
    FormField *field = &wizard->form.fields.items[wizard->form.cursor];
    const char *backup =
        field->kind == SETS_OPERAND ? audit_log_last_backup(wizard->arena, pair->name) : NULL;
    snprintf(field->input.text, sizeof field->input.text, "%s", backup ? backup : "");
    wizard->page = WIZARD_OPTIONS;
}

static void start_task(Wizard *wizard, const PairConfig *pair, Watch *watch)
{
    wizard->wants_task = false;
    if (form_go_to_missing(&wizard->form)) {
        ask_for_missing(wizard, pair);
        return;
    }
    Request request = form_request(&wizard->form, wizard->arena);
    request.interactive = request.waits_at_plan = true;
    wizard->engine = engine_new(pair, &request);
    engine_start(wizard->engine, watch, watch_wakeup(watch));
    take_status(wizard, engine_status(wizard->engine));
    if (wizard->status->result == RESULT_USAGE && wizard->form.fields.count) {
        wizard->options_error = arena_strdup(wizard->arena, wizard->status->error);
        wizard->page = WIZARD_OPTIONS;
        abandon_task(wizard);
    }
}

static void reap_engine(Wizard *wizard)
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
        reap_engine(wizard);
    if (wizard->wants_task && !wizard->engine) {
        start_task(wizard, pair, watch);
        return true;
    }
    if (!wizard->status)
        return false;
    const ActionStatus *status = engine_status(wizard->engine);
    if (status->prompt.file) {
        terminal_leave();
        editor_answer(wizard->engine, &status->prompt);
        shared_release(status);
        status = engine_status(wizard->engine);
    }
    bool changed = status != wizard->status;
    take_status(wizard, status);
    return changed;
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

static Lines menu_page(Wizard *wizard, Arena *arena, int width, int height)
{
    return menu_lines(&wizard->menu, arena, width, height);
}

static Lines options_page(Wizard *wizard, Arena *arena, int width, int height)
{
    int inner = width - BOX_MARGIN_WIDTH;
    Box box = {line_of(arena, STYLE_TITLE, request_title(arena, &wizard->form.fixed)),
               line_of(arena, STYLE_LABEL, "options"), .border = STYLE_ACCENT,
               .content = form_lines(&wizard->form, arena, inner)};
    if (wizard->options_error)
        lines_append(arena, &box.content,
                     line_wrap(arena, line_of(arena, STYLE_WARNING, wizard->options_error), inner));
    return box_draw(arena, box, width, height);
}

/* Returns the prompt and its input field, or else the task's progress. */
static Lines footer(Wizard *wizard, Arena *arena, int width)
{
    const ActionStatus *status = wizard->status;
    const Prompt *prompt = &status->prompt;
    if (!prompt->text) {
        Line progress = action_status_progress_line(arena, &status->progress);
        return progress.count ? panel_sentence(arena, progress, width, 2) : (Lines){0};
    }
    Lines lines = {0};
    if (*prompt->text)
        lines = panel_sentence(arena, line_of(arena, STYLE_WARNING, prompt->text), width,
                               MAX_PROMPT_LINES);
    lines_append(arena, &lines,
                 panel_sentence(arena, prompt_instruction(arena, prompt), width, MAX_REASON_LINES));
    Line field = line_of(arena, STYLE_ACCENT, " > ");
    line_append(arena, &field, input_line(arena, &wizard->answer, false, width - 4));
    lines_add(arena, &lines, field);
    wizard->prompt_shown = true;
    return lines;
}

static Lines task_page(Wizard *wizard, Arena *arena, int width, int height)
{
    const ActionStatus *status = wizard->status;
    if (!status)
        return (Lines){0};
    Lines below = footer(wizard, arena, width);
    height = MAX(height - (int)below.count, BOX_MARGIN_HEIGHT + 1);
    size_t live_end = 0, shown = (size_t)(height - BOX_MARGIN_HEIGHT);
    Box box = {line_of(arena, STYLE_TITLE, action_status_title(arena, status)),
               action_status_stage_line(arena, status), .border = STYLE_ACCENT,
               .content = action_status_lines(arena, status, width - BOX_MARGIN_WIDTH, (int)shown,
                                              &live_end)};
    if (wizard->follows_step)
        wizard->scroll = live_end > shown ? live_end - shown : 0;
    wizard->page_size = (int)shown;
    Lines lines = box_draw_scrolled(arena, box, width, height, &wizard->scroll);
    lines_append(arena, &lines, below);
    return lines;
}

Lines wizard_lines(Wizard *wizard, Arena *arena, int width, int height)
{
    static Lines (*const PAGES[])(Wizard *, Arena *, int, int) = {
        [WIZARD_MENU] = menu_page, [WIZARD_OPTIONS] = options_page, [WIZARD_TASK] = task_page};
    return lines_slice(PAGES[wizard->page](wizard, arena, width, height), 0, height);
}

static void add_task_keys(const Wizard *wizard, Arena *arena, Line *bar)
{
    const ActionStatus *status = wizard->status;
    bool asked = status && status->prompt.text, running = wizard_is_running(wizard);
    line_add_key_hint(arena, bar, "Esc",
                      status && status->stage == STAGE_ENDED ? "close"
                      : asked && running                     ? "decline"
                                                             : "cancel");
    if (status && status->stage == STAGE_ENDED && status->next)
        line_add_key_hint(arena, bar, "n", "next step");
    if (!running && wizard->form.fields.count)
        line_add_key_hint(arena, bar, "Tab", "options");
    line_add_key_hint(arena, bar, "Up Down PgDn", "scroll");
    if (running && !asked)
        line_add_key_hint(arena, bar, "1-9", "watch a view meanwhile");
}

Line wizard_keys(const Wizard *wizard, Arena *arena)
{
    Line bar = {0};
    if (wizard->asked_to_cancel)
        return line_of(arena, STYLE_WARNING,
                       " Cancel the running action? y cancels; any other key lets it continue");
    if (wizard->page == WIZARD_TASK) {
        add_task_keys(wizard, arena, &bar);
        return bar;
    }
    line_add_key_hint(arena, &bar, "Esc", "close");
    line_add_key_hint(arena, &bar, "Enter", "plan");
    bool in_menu = wizard->page == WIZARD_MENU;
    line_add_key_hint(arena, &bar, in_menu ? "Up Down" : "Tab", "move");
    line_add_key_hint(arena, &bar, in_menu ? "Type" : "Space",
                      in_menu ? "a name to find it" : "toggle");
    return bar;
}

const char *wizard_reminder(const Wizard *wizard, Arena *arena)
{
    const ActionStatus *status = wizard->status;
    if (!status || wizard->page != WIZARD_CLOSED)
        return NULL;
    return arena_printf(arena, "%s: %s. Press a to see it", action_status_title(arena, status),
                        status->stage == STAGE_ENDED ? result_name(status->result)
                        : status->prompt.text        ? "WAITING FOR YOUR ANSWER"
                                                     : "running");
}
