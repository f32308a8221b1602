#include "views/account_text.h"

#include "views/account.h"

enum { HEADWAY_EVERY = 10 * SECOND }; /* where each takes a line of its own */

static void tell_plan(Teller *teller, Arena *arena, const Account *account)
{
    bool worth_telling = account->stage > STAGE_PLANNING || account->prompt.text;
    if (!worth_telling || teller->plan_told == account->plan.count)
        return;
    Panel panel = panel_new(arena, arena_printf(arena, "Plan: %s", account_title(arena, account)));
    account_add_remarks(&panel, account->plan, teller->plan_told);
    if (teller->plan_told && !teller->steps_listed)
        print_fields(&teller->printer, &panel);
    else
        print_panel(&teller->printer, &panel);
    teller->plan_told = account->plan.count;
}

static void list_steps(Teller *teller, Arena *arena, const Account *account)
{
    if (teller->steps_listed || account->stage == STAGE_PLANNING || !account->steps.count)
        return;
    Panel panel = panel_new(arena, "Steps");
    for (size_t i = 0; i < account->steps.count; i++) {
        const ListedStep *listed = &account->steps.items[i];
        bool done = listed->state == STEP_DONE_BEFORE;
        panel_paragraphs(&panel, done ? STYLE_FAINT : STYLE_HEADING,
                         arena_printf(arena, "%zu. %s%s", i + 1, listed->step.title,
                                      done ? " (done before)" : ""));
        if (!done)
            account_add_step_details(&panel, &listed->step);
    }
    print_panel(&teller->printer, &panel);
    teller->steps_listed = true;
}

static void announce_step(Teller *teller, Arena *arena, const Account *account)
{
    const char *title = arena_printf(arena, "[%zu/%zu] %s", teller->step + 1, account->steps.count,
                                     account->steps.items[teller->step].step.title);
    if (!teller->headway_told_at && !teller->terse)
        print_sentence(&teller->printer, (Line){0});
    teller->printer.begun = !teller->terse;
    print_sentence(&teller->printer, line_of(arena, STYLE_TITLE, title));
    teller->step_announced = true;
    teller->headway_told_at = clock_now();
}

static void tell_steps(Teller *teller, Arena *arena, const Account *account)
{
    for (; teller->step < account->steps.count; teller->step++) {
        const ListedStep *listed = &account->steps.items[teller->step];
        if (listed->state == STEP_TO_DO)
            return;
        if (!teller->step_announced && listed->state != STEP_DONE_BEFORE)
            announce_step(teller, arena, account);
        Panel news = panel_new(arena, "");
        account_add_remarks(&news, listed->remarks, teller->step_remarks_told);
        if (!teller->terse)
            print_fields(&teller->printer, &news);
        teller->step_remarks_told = listed->remarks.count;
        if (listed->state == STEP_RUNNING)
            return;
        teller->step_announced = false;
        teller->step_remarks_told = 0;
    }
}

static void tell_headway(Teller *teller, Arena *arena, const Account *account)
{
    Line line = line_of(arena, STYLE_TEXT, "  "),
         headway = account_headway(arena, &account->headway);
    if (!headway.count || account->prompt.text)
        return;
    line_append(arena, &line, headway);
    if (teller->printer.width) {
        Line clipped = line_clip(arena, line, teller->printer.width - 1);
        FOR_EACH (const Span, span, clipped)
            fputs(span->text, teller->printer.out);
        teller->headway_shown = true;
    } else if (teller->step_announced && clock_now() - teller->headway_told_at >= HEADWAY_EVERY) {
        print_sentence(&teller->printer, line);
        teller->headway_told_at = clock_now();
    }
}

static void tell_report(Teller *teller, Arena *arena, const Account *account)
{
    Panel panel = panel_new(arena, "Report");
    account_add_remarks(&panel, account->report, 0);
    if (account->stage == STAGE_ENDED && account->report.count)
        print_panel(&teller->printer, &panel);
}

void teller_tell(Teller *teller, const Account *account)
{
    Arena *arena = arena_new();
    if (teller->headway_shown)
        fprintf(teller->printer.out, "\r%*s\r", teller->printer.width - 1, "");
    teller->headway_shown = false;
    if (!teller->terse) {
        tell_plan(teller, arena, account);
        list_steps(teller, arena, account);
    }
    tell_steps(teller, arena, account);
    if (!teller->terse) {
        tell_headway(teller, arena, account);
        tell_report(teller, arena, account);
    }
    fflush(teller->printer.out);
    arena_free(arena);
}

void account_print_json(FILE *out, const Account *account)
{
    JsonOut json = {.lined_depth = 2};
    json_begin_object(&json, NULL);
    json_put_number(&json, "schema", 1);
    json_put_flag(&json, "dry_run", seen(account->request->dry_run));
    account_put_intent(&json, account);
    account_put_outcome(&json, account);
    json_end_object(&json);
    fprintf(out, "%s\n", buf_text(&json.text));
    buf_free(&json.text);
}
