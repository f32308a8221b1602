#include "views/output/action_status_text.h"

#include "probes/base/str.h"
#include "views/screens/action_status.h"

/* In a pipe or a file each progress update takes a new line, so updates are rare. */
enum { PROGRESS_INTERVAL = 10 * SECOND };

static void print_plan(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    bool is_ready = status->stage > STAGE_PLANNING || status->prompt.text;
    if (!is_ready || output->plan_lines_printed == status->plan.count)
        return;
    Panel panel =
        panel_new(arena, arena_printf(arena, "Plan: %s", action_status_title(arena, status)));
    action_status_add_summary(&panel, status->plan, output->plan_lines_printed);
    action_status_add_details(&panel, status->plan, output->plan_lines_printed);
    print_panel(&output->printer, &panel);
    output->plan_lines_printed = status->plan.count;
}

static void list_steps(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    if (output->steps_listed || status->stage == STAGE_PLANNING || !status->steps.count)
        return;
    Panel panel = panel_new(arena, "Steps");
    for (size_t i = 0; i < status->steps.count; i++) {
        const ListedStep *listed = &status->steps.items[i];
        bool done = listed->state == STEP_DONE_BEFORE;
        panel_paragraphs(&panel, done ? STYLE_FAINT : STYLE_HEADING,
                         arena_printf(arena, "%zu. %s%s", i + 1, listed->step.title,
                                      done ? " (done before)" : ""));
        if (!done)
            action_status_add_step_details(&panel, &listed->step);
    }
    print_panel(&output->printer, &panel);
    output->steps_listed = true;
}

static void announce_step(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    Line title = line_format(arena, STYLE_TITLE, "[%zu/%zu] %s", output->step + 1,
                             status->steps.count, status->steps.items[output->step].step.title);
    if (!output->progress_printed_at && !output->terse)
        print_sentence(&output->printer, (Line){0});
    output->printer.begun = !output->terse;
    print_sentence(&output->printer, title);
    output->step_announced = true;
    output->progress_printed_at = clock_now();
}

static void print_steps(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    for (; output->step < status->steps.count; output->step++) {
        const ListedStep *listed = &status->steps.items[output->step];
        if (listed->state == STEP_NOT_RUN)
            return;
        if (!output->step_announced && listed->state != STEP_DONE_BEFORE)
            announce_step(output, arena, status);
        Panel notes = panel_new(arena, "");
        action_status_add_details(&notes, listed->notes, output->step_notes_printed);
        if (!output->terse)
            print_fields(&output->printer, &notes);
        output->step_notes_printed = listed->notes.count;
        if (listed->state == STEP_RUNNING)
            return;
        output->step_announced = false;
        output->step_notes_printed = 0;
    }
}

static void print_progress(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    Line line = line_of(arena, STYLE_TEXT, "  "),
         progress = action_status_progress_line(arena, &status->progress);
    if (!progress.count || status->prompt.text)
        return;
    line_append(arena, &line, progress);
    if (output->printer.width) {
        Line clipped = line_clip(arena, line, output->printer.width - 1);
        FOR_EACH (const TextSpan, span, clipped)
            fputs(span->text, output->printer.out);
        output->progress_shown = true;
    } else if (output->step_announced &&
               clock_now() - output->progress_printed_at >= PROGRESS_INTERVAL) {
        print_sentence(&output->printer, line);
        output->progress_printed_at = clock_now();
    }
}

static void print_report(StatusPrinter *output, Arena *arena, const ActionStatus *status)
{
    if (status->stage != STAGE_ENDED || !status->report.count)
        return;
    Panel report = panel_new(arena, "Report");
    action_status_add_summary(&report, status->report, 0);
    panel_optional(&report, "", STYLE_ACCENT, status->next_command);
    ReportLines others = {0};
    FOR_EACH (const ReportLine, line, status->report)
        if (!str_equal(line->text, status->next_command))
            *ARRAY_PUSH(arena, others) = *line;
    action_status_add_details(&report, others, 0);
    print_panel(&output->printer, &report);
}

void status_printer_update(StatusPrinter *output, const ActionStatus *status)
{
    Arena *arena = arena_new();
    if (output->progress_shown)
        fprintf(output->printer.out, "\r%*s\r", output->printer.width - 1, "");
    output->progress_shown = false;
    if (!output->terse) {
        print_plan(output, arena, status);
        list_steps(output, arena, status);
    }
    print_steps(output, arena, status);
    if (!output->terse) {
        print_progress(output, arena, status);
        print_report(output, arena, status);
    }
    fflush(output->printer.out);
    arena_free(arena);
}

void action_status_print_json(FILE *out, const ActionStatus *status)
{
    JsonOut json = json_document_begin(2);
    json_put_flag(&json, "dry_run", tristate(status->request->dry_run));
    action_status_put_intent(&json, status);
    action_status_put_outcome(&json, status);
    json_document_print(out, &json);
}
