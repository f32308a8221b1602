#include "views/account.h"

#include <string.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "views/chart.h"
#include "views/text.h"

enum { GAUGE_WIDTH = 20 };

const char *account_title(Arena *arena, const Account *account)
{
    const Request *request = account->request;
    Buf title = {0};
    buf_add_text(&title, request->action->name);
    if (request->operands.count == 1)
        buf_printf(&title, " %s", operand_name(arena, request->operands.items));
    else if (request->operands.count)
        buf_printf(&title, " %zu targets", request->operands.count);
    if (account->pair)
        buf_printf(&title, " on %s", account->pair);
    return buf_finish(&title, arena);
}

static void add_text(Panel *panel, const char *label, Style style, const char *text)
{
    Strings lines = text ? str_split(panel->arena, text, "\n") : (Strings){0};
    for (size_t i = 0; i < lines.count; i++)
        panel_text(panel, i ? "" : label, style, lines.items[i]);
}

void account_add_remarks(Panel *panel, Remarks remarks, size_t first)
{
    for (const Remark *remark = remarks.items; first < remarks.count; first++)
        add_text(panel, remark[first].label, style_of_tone(remark[first].tone), remark[first].text);
}

void account_add_step_details(Panel *panel, const Step *step)
{
    add_text(panel, "   why", STYLE_TEXT, step->why);
    add_text(panel, "   runs", STYLE_ACCENT, step->command);
    add_text(panel, "   check", STYLE_TEXT, step->check);
}

static const char *amount(Arena *arena, const Headway *headway, Number figure)
{
    return (str_equal(headway->unit, "bytes") ? format_bytes : format_count)(arena,
                                                                             figure_of(figure));
}

Line account_headway(Arena *arena, const Headway *headway)
{
    Line line = {0};
    if (headway->unit && headway->total > 0) {
        line =
            chart_gauge(arena, 100 * (double)headway->done / (double)headway->total, GAUGE_WIDTH);
        FOR_EACH (Span, span, line) /* a full gauge is no warning here */
            span->style = span->style == STYLE_FAINT ? STYLE_FAINT : STYLE_ACCENT;
        line_printf(arena, &line, STYLE_TEXT, " %s of %s", amount(arena, headway, headway->done),
                    amount(arena, headway, headway->total));
    } else if (headway->unit) {
        line_add(arena, &line, STYLE_TEXT, amount(arena, headway, headway->done));
    }
    if (headway->unit && !str_equal(headway->unit, "bytes"))
        line_printf(arena, &line, STYLE_TEXT, " %s", headway->unit);
    if (*headway->status)
        line_printf(arena, &line, STYLE_LABEL, "%s%s", line.count ? "  " : "", headway->status);
    return line;
}

Line account_demand(Arena *arena, const Prompt *prompt)
{
    if (prompt->word && !*prompt->word)
        return line_of(arena, STYLE_TEXT, "Press Enter to go ahead");
    Line line = line_of(arena, STYLE_TEXT, "Type ");
    line_add(arena, &line, STYLE_ACCENT,
             prompt->word ? prompt->word : str_join(arena, prompt->choices, " or "));
    if (prompt->word)
        line_add(arena, &line, STYLE_TEXT, " to go ahead; anything else cancels");
    else if (prompt->usual)
        line_printf(arena, &line, STYLE_TEXT, "; Enter alone takes %s", prompt->usual);
    return line;
}

const char *account_answer(Arena *arena, const Prompt *prompt, const char *typed)
{
    static const char BLANKS[] = " \t\r\n";
    const char *start = typed + strspn(typed, BLANKS), *end = start + strlen(start);
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    const char *trimmed = arena_strndup(arena, start, (size_t)(end - start));
    const char *shown = prompt->word ? text_clean(arena, prompt->word) : NULL;
    return str_equal(typed, shown) || str_equal(trimmed, shown) ? prompt->word : trimmed;
}

Line account_ending(Arena *arena, const Account *account)
{
    static const char *const WORDS[] = {
        [RESULT_PLANNED] = "Dry run: nothing was changed",
        [RESULT_DONE] = "Done",
        [RESULT_FAILED] = "Failed",
        [RESULT_REFUSED] = "Refused, and nothing was changed",
        [RESULT_USAGE] = "Not understood",
        [RESULT_UNKNOWN] = "Outcome unknown",
    };
    bool hypothetical = account->result == RESULT_REFUSED && account->request->dry_run;
    Line line = line_of(arena, style_of_tone(result_tone(account->result)),
                        hypothetical ? "It would be refused" : WORDS[account->result]);
    if (account->error)
        line_printf(arena, &line, STYLE_TEXT, ": %s", account->error);
    return line;
}
