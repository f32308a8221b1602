#include "views/screens/action_status.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "views/widgets/chart.h"
#include "views/widgets/text.h"

enum { GAUGE_WIDTH = 20, MIN_SUMMARY_LINES = 3 };

const char *request_title(Arena *arena, const Request *request)
{
    const char *action = request->action->name;
    if (request->operands.count > 1)
        return arena_printf(arena, "%s %zu targets", action, request->operands.count);
    if (!request->operands.count)
        return action;
    const char *name = operand_name(arena, request->operands.items);
    if (request->action->operand == OPERAND_FILE)
        name = path_name(name);
    return arena_printf(arena, "%s %s", action,
                        request->operand_title ? request->operand_title : name);
}

const char *action_status_title(Arena *arena, const ActionStatus *status)
{
    const char *title = request_title(arena, status->request);
    return status->pair ? arena_printf(arena, "%s on %s", title, status->pair) : title;
}

static void add_text(Panel *panel, const char *label, Style style, const char *text)
{
    if (text)
        panel_list(panel, label, style, str_split(panel->arena, text, "\n"));
}

static int severity_of(const ReportLine *note)
{
    return note->tone == TONE_CRITICAL ? 2
                                       : note->tone == TONE_WARNING || note->tone == TONE_UNKNOWN;
}

static void add_part(Panel *panel, ReportLines notes, size_t first, ReportPart part)
{
    const char *label = part == PART_RISK ? "risk" : NULL;
    for (int severity = 2; severity >= 0; severity--)
        for (const ReportLine *note = notes.items + first; note < notes.items + notes.count; note++)
            if (note->part == part && severity_of(note) == severity)
                add_text(panel, label ? label : note->label, style_of_tone(note->tone), note->text);
}

void action_status_add_summary(Panel *panel, ReportLines notes, size_t first)
{
    for (ReportPart part = PART_EFFECT; part <= PART_NEXT && first < notes.count; part++)
        add_part(panel, notes, first, part);
}

void action_status_add_details(Panel *panel, ReportLines notes, size_t first)
{
    for (const ReportLine *note = notes.items; first < notes.count; first++)
        if (note[first].part == PART_DETAIL)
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
    const char *does = prompt->does ? prompt->does : "go ahead";
    if (prompt->confirmation && !*prompt->confirmation)
        return line_format(arena, STYLE_TEXT, "Press Enter to %s", does);
    Line line = line_of(arena, STYLE_TEXT, "Type ");
    line_add(arena, &line, STYLE_ACCENT,
             prompt->confirmation ? prompt->confirmation
                                  : str_join(arena, prompt->choices, " or "));
    if (prompt->confirmation)
        line_printf(arena, &line, STYLE_TEXT, " to %s; anything else cancels", does);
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

static void add_section(Arena *arena, Lines *lines, const char *title, ReportLines notes,
                        bool with_summary, int width)
{
    Panel panel = panel_new(arena, title);
    if (with_summary)
        action_status_add_summary(&panel, notes, 0);
    action_status_add_details(&panel, notes, 0);
    if (panel.fields.count)
        lines_add_section(lines, &panel, width);
}

/* Adds the summary of `notes`, shortened if it would end below line `height`, and then the rest. A
 * summary that was shortened is repeated in full. */
static void add_opening(Arena *arena, Lines *lines, const ActionStatus *status, ReportLines notes,
                        int width, int height)
{
    Panel summary = panel_new(arena, "");
    action_status_add_summary(&summary, notes, 0);
    if (status->stage == STAGE_ENDED && status->next) {
        Line key = line_of(arena, STYLE_ACCENT, "Press n");
        line_printf(arena, &key, STYLE_TEXT, " to see the plan of: %s",
                    request_title(arena, status->next));
        panel_add(&summary, "", key);
    }
    bool cut = false;
    int room = MAX(height - (int)lines->count, MIN_SUMMARY_LINES);
    lines_append(arena, lines, panel_lines_within(&summary, width, room, &cut));
    add_section(arena, lines, "Details", notes, cut, width);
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
    StepState shown =
        listed->state == STEP_DONE && listed->fell_short ? STEP_FAILED : listed->state;
    Panel panel = panel_new(arena, "");
    panel_paragraphs(&panel, STATES[shown].style,
                     arena_printf(arena, "%s %s%s", STATES[shown].box, listed->step.title,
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
    if (lines->count && status->steps.count) {
        lines_add(arena, lines, (Line){0});
        lines_add(arena, lines, line_of(arena, STYLE_TITLE, "Steps"));
    }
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

Lines action_status_lines(Arena *arena, const ActionStatus *status, int width, int height,
                          size_t *live_end)
{
    Lines lines = {0};
    bool ended = status->stage == STAGE_ENDED,
         ran = has_run(status) || status->result == RESULT_DONE;
    if (ended)
        lines = line_wrap(arena, action_status_result_line(arena, status), width);
    if (ended || !ran)
        add_opening(arena, &lines, status, ran ? status->report : status->plan, width, height);
    *live_end = add_steps(arena, &lines, status, width);
    if (ran)
        add_section(arena, &lines, "Plan", status->plan, true, width);
    return lines;
}
