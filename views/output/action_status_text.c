#include "views/output/action_status_text.h"

#include "views/screens/action_status.h"

enum { PROGRESS_EVERY = 10 * SECOND }; /* where each takes a line of its own */

static void tell_plan(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    bool worth_telling = status->stage > STAGE_PLANNING || status->prompt.text;
    if (!worth_telling || teller->plan_told == status->plan.count)
        return;
    Panel panel =
        panel_new(arena, arena_printf(arena, "Plan: %s", action_status_title(arena, status)));
    action_status_add_notes(&panel, status->plan, teller->plan_told);
    if (teller->plan_told && !teller->steps_listed)
        print_fields(&teller->printer, &panel);
    else
        print_panel(&teller->printer, &panel);
    teller->plan_told = status->plan.count;
}

static void list_steps(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    if (teller->steps_listed || status->stage == STAGE_PLANNING || !status->steps.count)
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
    print_panel(&teller->printer, &panel);
    teller->steps_listed = true;
}

static void announce_step(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    const char *title = arena_printf(arena, "[%zu/%zu] %s", teller->step + 1, status->steps.count,
                                     status->steps.items[teller->step].step.title);
    if (!teller->progress_told_at && !teller->terse)
        print_sentence(&teller->printer, (Line){0});
    teller->printer.begun = !teller->terse;
    print_sentence(&teller->printer, line_of(arena, STYLE_TITLE, title));
    teller->step_announced = true;
    teller->progress_told_at = clock_now();
}

static void tell_steps(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    for (; teller->step < status->steps.count; teller->step++) {
        const ListedStep *listed = &status->steps.items[teller->step];
        if (listed->state == STEP_NOT_RUN)
            return;
        if (!teller->step_announced && listed->state != STEP_DONE_BEFORE)
            announce_step(teller, arena, status);
        Panel news = panel_new(arena, "");
        action_status_add_notes(&news, listed->notes, teller->step_remarks_told);
        if (!teller->terse)
            print_fields(&teller->printer, &news);
        teller->step_remarks_told = listed->notes.count;
        if (listed->state == STEP_RUNNING)
            return;
        teller->step_announced = false;
        teller->step_remarks_told = 0;
    }
}

static void tell_progress(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    Line line = line_of(arena, STYLE_TEXT, "  "),
         progress = action_status_progress_line(arena, &status->progress);
    if (!progress.count || status->prompt.text)
        return;
    line_append(arena, &line, progress);
    if (teller->printer.width) {
        Line clipped = line_clip(arena, line, teller->printer.width - 1);
        FOR_EACH (const TextSpan, span, clipped)
            fputs(span->text, teller->printer.out);
        teller->progress_shown = true;
    } else if (teller->step_announced && clock_now() - teller->progress_told_at >= PROGRESS_EVERY) {
        print_sentence(&teller->printer, line);
        teller->progress_told_at = clock_now();
    }
}

static void tell_report(StatusPrinter *teller, Arena *arena, const ActionStatus *status)
{
    Panel panel = panel_new(arena, "Report");
    action_status_add_notes(&panel, status->report, 0);
    if (status->stage == STAGE_ENDED && status->report.count)
        print_panel(&teller->printer, &panel);
}

void status_printer_update(StatusPrinter *teller, const ActionStatus *status)
{
    Arena *arena = arena_new();
    if (teller->progress_shown)
        fprintf(teller->printer.out, "\r%*s\r", teller->printer.width - 1, "");
    teller->progress_shown = false;
    if (!teller->terse) {
        tell_plan(teller, arena, status);
        list_steps(teller, arena, status);
    }
    tell_steps(teller, arena, status);
    if (!teller->terse) {
        tell_progress(teller, arena, status);
        tell_report(teller, arena, status);
    }
    fflush(teller->printer.out);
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
