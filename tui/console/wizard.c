#include "tui/console/wizard.h"

#include <stdio.h>
#include <sys/param.h>

#include "actions/engine/audit_log.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "tui/console/box.h"
#include "views/screens/action_status.h"
#include "views/screens/tabs.h"

enum { TITLE_WIDTH = 26, MAX_REASON_LINES = 3, MAX_PROMPT_LINES = 6 };

bool wizard_is_running(const Wizard *wizard)
{
    return wizard->status && wizard->status->stage == STAGE_RUNNING;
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
    *wizard = (Wizard){page, page ? arena_new() : NULL, .engine = wizard->engine};
}

static MenuTargets targets_in(const ViewState *state, Arena *arena)
{
    MenuTargets targets = {0};
    FOR_EACH (const OwnedRowId, entry, state->selected)
        *ARRAY_PUSH(arena, targets.rows) = entry->row_id;
    if (!state->selected.count && view_state_row(state))
        *ARRAY_PUSH(arena, targets.rows) = state->cursor_row.row_id;
    for (; state; state = state->parent)
        if (state->view == &VIEW_CAUSES)
            targets.dlq = state->subject.row_id.name;
    return targets;
}

/* Returns the index of the action that the banner recommends, or 0. */
static size_t most_urgent(ActionMenu menu, const Snapshot *live)
{
    const char *name = snapshot_needs_containment(live) ? "contain"
                       : live->contested == YES         ? "repair"
                                                        : NULL;
    for (size_t i = 0; i < menu.count; i++)
        if (str_equal(menu.items[i].request.action->name, name))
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
    ViewContext menu_context = *context;
    menu_context.arena = wizard->arena;
    wizard->menu = action_menu_build(&menu_context, targets_in(state, wizard->arena));
    if (!state->selected.count)
        wizard->cursor = most_urgent(wizard->menu, context->live);
}

static void ask_for_plan(Wizard *wizard)
{
    wizard->page = WIZARD_TASK;
    wizard->wants_task = true;
    wizard->options_error = NULL;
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
    size_t count = wizard->menu.count;
    const MenuItem *item = &wizard->menu.items[wizard->cursor];
    if (key == 'j' || key == PRESS_DOWN) {
        wizard->cursor = (wizard->cursor + 1) % count;
    } else if (key == 'k' || key == PRESS_UP) {
        wizard->cursor = (wizard->cursor + count - 1) % count;
    } else if (key == PRESS_ESCAPE || key == 'a' || key == 'q') {
        reset(wizard, WIZARD_CLOSED);
    } else if (key == PRESS_ENTER && !item->why_not) {
        wizard->form = form_of(wizard->arena, item->request);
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
    } else if (key == PRESS_TAB && wizard->form.fields.count) {
        abandon_task(wizard);
        wizard->page = WIZARD_OPTIONS;
    } else if (key == PRESS_ESCAPE || (ended && (key == 'q' || is_for_views(key)))) {
        reset(wizard, WIZARD_CLOSED);
    } else if (asked) {
        press_at_prompt(wizard, key);
    }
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

/* Suggests the latest backup as the file, because most restores undo a purge. */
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

static Line item_line(Arena *arena, const MenuItem *item, bool current, int width)
{
    Style style = item->why_not ? STYLE_FAINT : item->on_rows ? STYLE_TITLE : STYLE_TEXT;
    Line line = line_of(arena, STYLE_ACCENT, current ? "> " : "  ");
    line_append(arena, &line,
                line_clip_middle(arena, line_of(arena, style, item->title), width * 2 / 3));
    line_pad(arena, &line, MAX(TITLE_WIDTH, line_width(line) + 2));
    line_printf(arena, &line, item->why_not ? STYLE_FAINT : STYLE_LABEL, "%s%s",
                item->why_not ? "off: " : "",
                item->why_not ? item->why_not : item->request.action->help);
    line = line_fit(arena, line, width);
    FOR_EACH (TextSpan, span, line)
        span->under_cursor = current;
    return line;
}

static Lines menu_page(Wizard *wizard, Arena *arena, int width, int height)
{
    const MenuItem *current = &wizard->menu.items[wizard->cursor];
    Line reason = current->why_not
                      ? line_of(arena, STYLE_WARNING, current->why_not)
                      : line_of(arena, STYLE_LABEL,
                                "Enter shows the plan. Nothing is changed until you confirm it.");
    Lines below = panel_sentence(arena, reason, width, MAX_REASON_LINES);
    Box box = {line_of(arena, STYLE_TITLE, "Actions"), .border = STYLE_ACCENT};
    FOR_EACH (const MenuItem, item, wizard->menu)
        lines_add(arena, &box.content,
                  item_line(arena, item, item == current, width - BOX_MARGIN_WIDTH));
    height = MAX(height - MAX_REASON_LINES + 1, BOX_MARGIN_HEIGHT + 1);
    size_t shown = (size_t)(height - BOX_MARGIN_HEIGHT);
    size_t scroll = wizard->cursor < shown ? 0 : wizard->cursor - shown + 1;
    Lines lines = box_draw_scrolled(arena, box, width, height, &scroll);
    lines_append(arena, &lines, below);
    return lines;
}

static Lines options_page(Wizard *wizard, Arena *arena, int width, int height)
{
    int inner = width - BOX_MARGIN_WIDTH;
    Box box = {line_of(arena, STYLE_TITLE, request_command(arena, &wizard->form.fixed)),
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
    size_t live_end = 0;
    Box box = {line_of(arena, STYLE_TITLE, action_status_title(arena, status)),
               action_status_stage_line(arena, status), .border = STYLE_ACCENT,
               .content = action_status_lines(arena, status, width - BOX_MARGIN_WIDTH, &live_end)};
    size_t shown = (size_t)(height - BOX_MARGIN_HEIGHT);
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
    line_add_key_hint(arena, &bar, wizard->page == WIZARD_MENU ? "j k" : "Tab", "move");
    if (wizard->page == WIZARD_OPTIONS)
        line_add_key_hint(arena, &bar, "Space", "toggle");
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
