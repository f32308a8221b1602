#include "views/screens/action_status.h"

#include <string.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "views/widgets/chart.h"
#include "views/widgets/text.h"

enum { GAUGE_WIDTH = 20 };

const char *action_status_title(Arena *arena, const ActionStatus *status)
{
    const Request *request = status->request;
    Buf title = {0};
    buf_add_text(&title, request->action->name);
    if (request->operands.count == 1)
        buf_printf(&title, " %s", operand_name(arena, request->operands.items));
    else if (request->operands.count)
        buf_printf(&title, " %zu targets", request->operands.count);
    if (status->pair)
        buf_printf(&title, " on %s", status->pair);
    return buf_finish(&title, arena);
}

static void add_text(Panel *panel, const char *label, Style style, const char *text)
{
    if (text)
        panel_list(panel, label, style, str_split(panel->arena, text, "\n"));
}

void action_status_add_notes(Panel *panel, ReportLines notes, size_t first)
{
    for (const ReportLine *note = notes.items; first < notes.count; first++)
        add_text(panel, note[first].label, style_of_tone(note[first].tone), note[first].text);
}

void action_status_add_step_details(Panel *panel, const Step *step)
{
    add_text(panel, "   why", STYLE_TEXT, step->why);
    add_text(panel, "   runs", STYLE_ACCENT, step->command);
    add_text(panel, "   check", STYLE_TEXT, step->check);
}

Line action_status_progress_line(Arena *arena, const StepProgress *progress)
{
    Line line = {0};
    bool in_bytes = str_equal(progress->unit, "bytes");
    Formatter *format = in_bytes ? format_bytes : format_count;
    if (progress->unit && progress->total > 0) {
        line = chart_progress_bar(arena, (double)progress->done / (double)progress->total,
                                  STYLE_ACCENT, GAUGE_WIDTH);
        line_printf(arena, &line, STYLE_TEXT, " %s of %s", format(arena, figure_of(progress->done)),
                    format(arena, figure_of(progress->total)));
    } else if (progress->unit) {
        line_add(arena, &line, STYLE_TEXT, format(arena, figure_of(progress->done)));
    }
    if (progress->unit && !in_bytes)
        line_printf(arena, &line, STYLE_TEXT, " %s", progress->unit);
    if (*progress->status)
        line_printf(arena, &line, STYLE_LABEL, "%s%s", line.count ? "  " : "", progress->status);
    return line;
}

Line prompt_instruction(Arena *arena, const Prompt *prompt)
{
    if (prompt->confirmation && !*prompt->confirmation)
        return line_of(arena, STYLE_TEXT, "Press Enter to go ahead");
    Line line = line_of(arena, STYLE_TEXT, "Type ");
    line_add(arena, &line, STYLE_ACCENT,
             prompt->confirmation ? prompt->confirmation
                                  : str_join(arena, prompt->choices, " or "));
    if (prompt->confirmation)
        line_add(arena, &line, STYLE_TEXT, " to go ahead; anything else cancels");
    else if (prompt->default_choice)
        line_printf(arena, &line, STYLE_TEXT, "; Enter alone takes %s", prompt->default_choice);
    return line;
}

const char *prompt_normalize_answer(Arena *arena, const Prompt *prompt, const char *typed)
{
    static const char SPACES[] = " \t\r\n";
    const char *start = typed + strspn(typed, SPACES), *end = start + strlen(start);
    while (end > start && strchr(SPACES, end[-1]))
        end--;
    const char *trimmed = arena_strndup(arena, start, (size_t)(end - start));
    const char *shown = prompt->confirmation ? text_clean(arena, prompt->confirmation) : NULL;
    return str_equal(typed, shown) || str_equal(trimmed, shown) ? prompt->confirmation : trimmed;
}

Line action_status_result_line(Arena *arena, const ActionStatus *status)
{
    static const char *const WORDS[] = {
        [RESULT_PLANNED] = "Dry run: nothing was changed",
        [RESULT_DONE] = "Done",
        [RESULT_FAILED] = "Failed",
        [RESULT_REFUSED] = "Refused, and nothing was changed",
        [RESULT_USAGE] = "Invalid request",
        [RESULT_UNKNOWN] = "Outcome unknown",
    };
    bool hypothetical = status->result == RESULT_REFUSED && status->request->dry_run;
    Line line = line_of(arena, style_of_tone(result_tone(status->result)),
                        hypothetical ? "It would be refused" : WORDS[status->result]);
    if (status->error)
        line_printf(arena, &line, STYLE_TEXT, ": %s", status->error);
    return line;
}

Line action_status_stage_line(Arena *arena, const ActionStatus *status)
{
    static const char *const WORDS[] = {[STAGE_PLANNING] = "planning",
                                        [STAGE_PLANNED] = "plan: nothing is changed yet",
                                        [STAGE_RUNNING] = "running"};
    if (status->stage == STAGE_ENDED)
        return line_of(arena, style_of_tone(result_tone(status->result)),
                       result_name(status->result));
    return line_of(arena, STYLE_LABEL, status->cancelling ? "cancelling" : WORDS[status->stage]);
}

static void add_notes_section(Arena *arena, Lines *lines, const char *title, ReportLines notes,
                              int width)
{
    Panel panel = panel_new(arena, title);
    action_status_add_notes(&panel, notes, 0);
    if (panel.fields.count)
        lines_add_section(lines, &panel, width);
}

static Lines step_lines(Arena *arena, const ActionStatus *status, const ListedStep *listed,
                        int width)
{
    static const struct {
        const char *box;
        Style style;
    } STATES[] = {
        [STEP_NOT_RUN] = {"[ ]", STYLE_TITLE},   [STEP_RUNNING] = {"[>]", STYLE_ACCENT},
        [STEP_DONE] = {"[x]", STYLE_GOOD},       [STEP_DONE_BEFORE] = {"[x]", STYLE_FAINT},
        [STEP_FAILED] = {"[!]", STYLE_CRITICAL},
    };
    Panel panel = panel_new(arena, "");
    panel_paragraphs(&panel, STATES[listed->state].style,
                     arena_printf(arena, "%s %s%s", STATES[listed->state].box, listed->step.title,
                                  listed->state == STEP_DONE_BEFORE ? " (done before)" : ""));
    if (listed->state == STEP_RUNNING || listed->state == STEP_FAILED ||
        (listed->state == STEP_NOT_RUN && status->stage != STAGE_RUNNING))
        action_status_add_step_details(&panel, &listed->step);
    FOR_EACH (const ReportLine, note, listed->notes)
        add_text(&panel, "   ", style_of_tone(note->tone), note->text);
    return panel_lines(&panel, width);
}

static size_t add_steps(Arena *arena, Lines *lines, const ActionStatus *status, int width)
{
    size_t live_end = 0;
    if (lines->count && status->steps.count)
        lines_add(arena, lines, (Line){0});
    FOR_EACH (const ListedStep, listed, status->steps) {
        lines_append(arena, lines, step_lines(arena, status, listed, width));
        live_end = listed->state == STEP_NOT_RUN ? live_end : lines->count;
    }
    return live_end;
}

static bool has_run(const ActionStatus *status)
{
    FOR_EACH (const ListedStep, listed, status->steps)
        if (listed->state != STEP_NOT_RUN && listed->state != STEP_DONE_BEFORE)
            return true;
    return false;
}

Lines action_status_lines(Arena *arena, const ActionStatus *status, int width, size_t *live_end)
{
    Lines lines = {0};
    if (status->stage == STAGE_ENDED)
        lines = line_wrap(arena, action_status_result_line(arena, status), width);
    add_notes_section(arena, &lines, "Report", status->report, width);
    if (!has_run(status))
        add_notes_section(arena, &lines, "Plan", status->plan, width);
    *live_end = add_steps(arena, &lines, status, width);
    if (has_run(status))
        add_notes_section(arena, &lines, "Plan", status->plan, width);
    return lines;
}
