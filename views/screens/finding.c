#include "views/screens/finding.h"

#include <string.h>

Style finding_style(const Finding *finding)
{
    return finding->muted_because ? STYLE_FAINT : style_of_tone(severity_tone(finding->severity));
}

const char *finding_severity_label(Arena *arena, const Finding *finding)
{
    return finding->muted_because ? "muted" : format_upper(arena, severity_name(finding->severity));
}

void finding_add_facts(Panel *panel, const Finding *finding)
{
    Line summary = line_of(panel->arena, STYLE_TITLE, finding->summary);
    if (finding->change == CHANGE_NEW || finding->change == CHANGE_WORSE)
        line_printf(panel->arena, &summary, STYLE_WARNING, " (%s)", change_name(finding->change));
    panel_add(panel, "finding", summary);
    panel_list(panel, "evidence", STYLE_TEXT, finding->evidence);
    if (finding->muted_because)
        panel_printf(panel, "muted", STYLE_TEXT, "until %s: %s",
                     format_date(panel->arena, finding->muted_until - SECOND),
                     finding->muted_because);
}

void finding_add_advice(Panel *panel, const Finding *finding)
{
    panel_optional(panel, "likely cause", STYLE_TEXT, finding->cause);
    const char *advice = finding_advice(panel->arena, finding);
    if (!advice)
        return;
    /* Any text after the first line is XML or a command, which the operator will copy. */
    size_t sentence = strcspn(advice, "\n");
    panel_text(panel, "next step", STYLE_TEXT, arena_strndup(panel->arena, advice, sentence));
    if (advice[sentence])
        panel_paragraphs(panel, STYLE_ACCENT, advice + sentence + 1);
}

static void add_part(Arena *arena, Line *line, Style style, const char *text)
{
    line_add(arena, line, STYLE_TEXT, line->count ? ", " : "");
    line_add(arena, line, style, text);
}

Line review_summary_line(Arena *arena, const Review *review)
{
    Number counts[SEVERITY_CRITICAL + 1] = {0}, muted = 0, gaps = 0;
    bool lacks_access = false;
    FOR_EACH (const Finding, finding, review->findings)
        ++*(finding->muted_because ? &muted : &counts[finding->severity]);
    FOR_EACH (const CheckResult, check, review->checks) {
        gaps += check->gap != NULL;
        lacks_access = lacks_access || check->lacks_access;
    }
    Line line = {0};
    if (counts[SEVERITY_CRITICAL])
        add_part(arena, &line, STYLE_CRITICAL,
                 format_plural(arena, counts[SEVERITY_CRITICAL], "critical finding"));
    if (counts[SEVERITY_WARNING])
        add_part(arena, &line, STYLE_WARNING,
                 format_plural(arena, counts[SEVERITY_WARNING], "warning"));
    if (!line.count)
        add_part(arena, &line, lacks_access ? STYLE_UNKNOWN : STYLE_GOOD,
                 lacks_access ? "no warnings in what could be checked" : "no warnings");
    if (counts[SEVERITY_INFO])
        add_part(
            arena, &line, STYLE_TEXT,
            arena_printf(arena, "%s info", format_count(arena, (double)counts[SEVERITY_INFO])));
    if (muted)
        add_part(arena, &line, STYLE_FAINT,
                 arena_printf(arena, "%s muted", format_count(arena, (double)muted)));
    if (gaps)
        add_part(arena, &line, lacks_access ? STYLE_UNKNOWN : STYLE_FAINT,
                 arena_printf(arena, "%s not run in full", format_plural(arena, gaps, "check")));
    return line;
}
