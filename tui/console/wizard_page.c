#include "tui/console/wizard_page.h"

#include <sys/param.h>

#include "tui/console/body.h"
#include "tui/console/keys.h"
#include "views/screens/action_status.h"

enum { TITLE_WIDTH = 26, MAX_REASON_LINES = 3, MAX_PROMPT_LINES = 6 };

static Line offer_line(Arena *arena, const MenuItem *offer, bool current, int width)
{
    Style style = offer->why_not ? STYLE_FAINT : offer->on_rows ? STYLE_TITLE : STYLE_TEXT;
    Line line = line_of(arena, STYLE_ACCENT, current ? "> " : "  ");
    line_append(arena, &line,
                line_clip_middle(arena, line_of(arena, style, offer->title), width * 2 / 3));
    line_pad(arena, &line, MAX(TITLE_WIDTH, line_width(line) + 2));
    line_printf(arena, &line, offer->why_not ? STYLE_FAINT : STYLE_LABEL, "%s%s",
                offer->why_not ? "off: " : "",
                offer->why_not ? offer->why_not : offer->request.action->help);
    line = line_fit(arena, line, width);
    FOR_EACH (TextSpan, span, line)
        span->under_cursor = current;
    return line;
}

static Lines menu(Session *session, Arena *arena, int height)
{
    Wizard *wizard = &session->wizard;
    const MenuItem *current = &wizard->offers.items[wizard->cursor];
    Line reason = current->why_not
                      ? line_of(arena, STYLE_WARNING, current->why_not)
                      : line_of(arena, STYLE_LABEL,
                                "Enter shows the plan. Nothing is changed until you confirm it.");
    Lines below = panel_sentence(arena, reason, session->width, MAX_REASON_LINES);
    Box box = {line_of(arena, STYLE_TITLE, "Actions"), .border = STYLE_ACCENT};
    FOR_EACH (const MenuItem, offer, wizard->offers)
        lines_add(arena, &box.content,
                  offer_line(arena, offer, offer == current, session->width - BOX_MARGIN_WIDTH));
    height = MAX(height - MAX_REASON_LINES + 1, BOX_MARGIN_HEIGHT + 1);
    size_t shown = (size_t)(height - BOX_MARGIN_HEIGHT);
    size_t scroll = wizard->cursor < shown ? 0 : wizard->cursor - shown + 1;
    Lines lines = body_scrolled(session, arena, box, &scroll, height);
    lines_append(arena, &lines, below);
    return lines;
}

static Lines options(Session *session, Arena *arena, int height)
{
    const Wizard *wizard = &session->wizard;
    int width = session->width - BOX_MARGIN_WIDTH;
    Box box = {line_of(arena, STYLE_TITLE, request_command(arena, &wizard->form.fixed)),
               line_of(arena, STYLE_LABEL, "options"), .border = STYLE_ACCENT,
               .content = form_lines(&wizard->form, arena, width)};
    if (wizard->complaint)
        lines_append(arena, &box.content,
                     line_wrap(arena, line_of(arena, STYLE_WARNING, wizard->complaint), width));
    return box_draw(arena, box, session->width, height);
}

/* The question and its field, or else what the task is busy with. */
static Lines foot(Session *session, Arena *arena)
{
    Wizard *wizard = &session->wizard;
    const ActionStatus *status = wizard->status;
    const Prompt *prompt = &status->prompt;
    if (!prompt->text) {
        Line progress = action_status_progress_line(arena, &status->progress);
        return progress.count ? panel_sentence(arena, progress, session->width, 2) : (Lines){0};
    }
    Lines lines = {0};
    if (*prompt->text)
        lines = panel_sentence(arena, line_of(arena, STYLE_WARNING, prompt->text), session->width,
                               MAX_PROMPT_LINES);
    lines_append(
        arena, &lines,
        panel_sentence(arena, prompt_instruction(arena, prompt), session->width, MAX_REASON_LINES));
    Line field = line_of(arena, STYLE_ACCENT, " > ");
    line_append(arena, &field, input_line(arena, &wizard->answer, false, session->width - 4));
    lines_add(arena, &lines, field);
    wizard->prompt_shown = true;
    return lines;
}

static Lines task(Session *session, Arena *arena, int height)
{
    Wizard *wizard = &session->wizard;
    const ActionStatus *status = wizard->status;
    if (!status)
        return (Lines){0};
    Lines below = foot(session, arena);
    height = MAX(height - (int)below.count, BOX_MARGIN_HEIGHT + 1);
    size_t live_end = 0;
    Box box = {line_of(arena, STYLE_TITLE, action_status_title(arena, status)),
               action_status_stage_line(arena, status), .border = STYLE_ACCENT,
               .content = action_status_lines(arena, status, session->width - BOX_MARGIN_WIDTH,
                                              &live_end)};
    size_t shown = (size_t)(height - BOX_MARGIN_HEIGHT);
    if (wizard->follows)
        wizard->scroll = live_end > shown ? live_end - shown : 0;
    Lines lines = body_scrolled(session, arena, box, &wizard->scroll, height);
    lines_append(arena, &lines, below);
    return lines;
}

Lines wizard_lines(Session *session, Arena *arena, int height)
{
    static Lines (*const PAGES[])(Session *, Arena *, int) = {
        [WIZARD_MENU] = menu, [WIZARD_OPTIONS] = options, [WIZARD_TASK] = task};
    return lines_slice(PAGES[session->wizard.page](session, arena, height), 0, height);
}

static void add_task_keys(const Wizard *wizard, Arena *arena, Line *bar)
{
    const ActionStatus *status = wizard->status;
    bool asked = status && status->prompt.text, running = wizard_is_running(wizard);
    keys_add_hint(arena, bar, "Esc",
                  status && status->stage == STAGE_ENDED ? "close"
                  : asked && running                     ? "decline"
                                                         : "cancel");
    if (!running && wizard->form.fields.count)
        keys_add_hint(arena, bar, "Tab", "options");
    keys_add_hint(arena, bar, "Up Down PgDn", "scroll");
    if (running && !asked)
        keys_add_hint(arena, bar, "1-9", "watch a view meanwhile");
}

Line wizard_keys(const Wizard *wizard, Arena *arena)
{
    Line bar = {0};
    if (wizard->asked_to_cancel)
        return line_of(arena, STYLE_WARNING,
                       " Cancel it part-way? y cancels; any other key lets it run");
    if (wizard->page == WIZARD_TASK) {
        add_task_keys(wizard, arena, &bar);
        return bar;
    }
    keys_add_hint(arena, &bar, "Esc", "close");
    keys_add_hint(arena, &bar, "Enter", "plan");
    keys_add_hint(arena, &bar, wizard->page == WIZARD_MENU ? "j k" : "Tab", "move");
    if (wizard->page == WIZARD_OPTIONS)
        keys_add_hint(arena, &bar, "Space", "tick");
    return bar;
}

const char *wizard_reminder(const Wizard *wizard, Arena *arena)
{
    const ActionStatus *status = wizard->status;
    if (!status || wizard->page != WIZARD_CLOSED)
        return NULL;
    return arena_printf(arena, "%s: %s. a shows it", action_status_title(arena, status),
                        status->stage == STAGE_ENDED ? result_name(status->result)
                        : status->prompt.text        ? "IT WAITS FOR YOUR ANSWER"
                                                     : "running");
}
