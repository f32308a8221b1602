#include "views/output/review_report.h"

#include <assert.h>
#include <string.h>

#include "probes/base/str.h"
#include "views/output/print.h"
#include "views/screens/finding.h"

enum { MAX_IN_GROUP = 5, MAX_LISTED = 20 };

typedef struct {
    Arena *arena;
    ARRAY(Panel) panels;
} Report;

static Panel *add_panel(Report *report, const char *title)
{
    Panel *panel = ARRAY_PUSH(report->arena, report->panels);
    *panel = panel_new(report->arena, title);
    return panel;
}

static const char *log_coverage(Arena *arena, const Snapshot *snapshot)
{
    Strings hosts = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        WallTime since = snapshot->timeline ? snapshot->timeline->hosts[i].covered_since : UNKNOWN;
        *ARRAY_PUSH(arena, hosts) = arena_printf(arena, "%s %s%s", snapshot->brokers[i].name,
                                                 known(since) ? "back to " : "not read",
                                                 known(since) ? format_date(arena, since) : "");
    }
    return str_join(arena, hosts, ", ");
}

static void add_overview(Report *report, const Snapshot *snapshot)
{
    Arena *arena = report->arena;
    const Review *review = snapshot->review;
    Panel *panel = add_panel(report, arena_printf(arena, "Review of %s, %s", snapshot->pair,
                                                  format_date(arena, snapshot->wall_at)));
    panel_add(panel, "result", review_summary_line(arena, review));
    Line verdict = line_of(arena, style_of_tone(verdict_tone(snapshot->verdict)),
                           verdict_name(snapshot->verdict));
    line_printf(arena, &verdict, STYLE_TEXT, ": %s", snapshot->reason);
    panel_add(panel, "verdict", verdict);
    panel_text(panel, "last review", STYLE_TEXT,
               known(review->compared_with) ? format_date(arena, review->compared_with) : "none");
    panel_text(panel, "logs", STYLE_TEXT, log_coverage(arena, snapshot));
    panel_optional(panel, "history", STYLE_WARNING, snapshot->history_problem);
}

static bool in_same_group(const Finding *a, const Finding *b)
{
    return str_equal(a->id, b->id) && a->severity == b->severity &&
           !a->muted_because == !b->muted_because;
}

static bool has_same_advice(Arena *arena, const Finding *a, const Finding *b)
{
    return str_equal(a->cause, b->cause) &&
           str_equal(finding_advice(arena, a), finding_advice(arena, b));
}

static void add_more(Panel *panel, size_t more)
{
    panel_printf(panel, "more", STYLE_TEXT, "%s others; --json lists them all",
                 format_count(panel->arena, (double)more));
}

/* Findings with the same id and severity share one panel, so that a thousand queues do not repeat
 * the same advice. */
static void add_group(Report *report, const Finding *first, size_t count)
{
    Panel *panel = add_panel(report, "");
    panel->title =
        line_of(report->arena, finding_style(first), finding_severity_label(report->arena, first));
    line_printf(report->arena, &panel->title, STYLE_TITLE, " %s", first->id);
    size_t shown = count < MAX_IN_GROUP ? count : MAX_IN_GROUP;
    for (size_t i = 0; i < shown; i++) {
        finding_add_facts(panel, &first[i]);
        if (i + 1 == shown && count > shown)
            add_more(panel, count - shown);
        if (!first->muted_because &&
            (i + 1 == shown || !has_same_advice(report->arena, &first[i], &first[i + 1])))
            finding_add_advice(panel, &first[i]);
    }
}

static void add_findings(Report *report, Findings findings)
{
    for (size_t first = 0, end = 0; first < findings.count; first = end) {
        while (end < findings.count && in_same_group(&findings.items[first], &findings.items[end]))
            end++;
        add_group(report, &findings.items[first], end - first);
    }
}

static void add_list(Report *report, const char *title, Findings findings)
{
    if (!findings.count)
        return;
    Panel *panel = add_panel(report, title);
    for (size_t i = 0; i < findings.count && i < MAX_LISTED; i++)
        panel_text(panel, findings.items[i].id, STYLE_TEXT, findings.items[i].summary);
    if (findings.count > MAX_LISTED)
        add_more(panel, findings.count - MAX_LISTED);
}

static Strings checks_with_gap(Arena *arena, const Review *review, const char *gap)
{
    Strings ids = {0};
    FOR_EACH (const CheckResult, check, review->checks)
        if (str_equal(check->gap, gap) && (gap || check->outcome == OUTCOME_PASSED))
            *ARRAY_PUSH(arena, ids) = check->id;
    return ids;
}

static void add_checks(Report *report, const Review *review)
{
    Arena *arena = report->arena;
    Panel *panel = add_panel(report, "Checks");
    Strings listed_gaps = {0};
    FOR_EACH (const CheckResult, check, review->checks) {
        if (!check->gap || strings_contain(listed_gaps, check->gap))
            continue;
        *ARRAY_PUSH(arena, listed_gaps) = check->gap;
        panel_text(panel, check->lacks_access ? "could not check" : "not checked",
                   check->lacks_access ? STYLE_UNKNOWN : STYLE_TEXT,
                   str_join(arena, checks_with_gap(arena, review, check->gap), ", "));
        panel_text(panel, "", STYLE_FAINT, check->gap);
    }
    Strings passed = checks_with_gap(arena, review, NULL);
    panel_text(panel, "passed", STYLE_FAINT, passed.count ? str_join(arena, passed, ", ") : "none");
}

/* Without an earlier review, every finding is news. */
static bool is_news(const Finding *finding)
{
    return !finding->muted_because && finding->change != CHANGE_SAME;
}

static bool lacks_access(const Review *review)
{
    FOR_EACH (const CheckResult, check, review->checks)
        if (check->lacks_access)
            return true;
    return false;
}

bool review_has_news(const Snapshot *snapshot)
{
    FOR_EACH (const Finding, finding, snapshot->review->findings)
        if (is_news(finding))
            return true;
    return lacks_access(snapshot->review) || snapshot->verdict == VERDICT_UNKNOWN ||
           snapshot->history_problem;
}

static void add_news(Report *report, const Review *review)
{
    Findings news = {0}, same = {0};
    FOR_EACH (const Finding, finding, review->findings)
        if (is_news(finding))
            *ARRAY_PUSH(report->arena, news) = *finding;
        else if (!finding->muted_because && finding->severity > SEVERITY_INFO)
            *ARRAY_PUSH(report->arena, same) = *finding;
    add_findings(report, news);
    add_list(report, "As before", same);
}

static Report report_of(const Snapshot *snapshot, bool quiet)
{
    const Review *review = snapshot->review;
    assert(review);
    Report report = {.arena = arena_new()};
    add_overview(&report, snapshot);
    if (quiet)
        add_news(&report, review);
    else
        add_findings(&report, review->findings);
    add_list(&report, "Gone since the last review", review->gone);
    add_list(&report, "Raised by an earlier review, and not checked now", review->unchecked);
    if (!quiet || lacks_access(review))
        add_checks(&report, review);
    return report;
}

void review_print_text(FILE *out, const Snapshot *snapshot, bool quiet)
{
    Report report = report_of(snapshot, quiet);
    Printer printer = printer_for(out);
    FOR_EACH (const Panel, panel, report.panels)
        print_panel(&printer, panel);
    arena_free(report.arena);
}

/* The code block is indented, not fenced, because the text inside could close a fence. */
static void print_code(FILE *out, Line line, bool first)
{
    fputs(first ? "\n      " : "      ", out);
    FOR_EACH (const TextSpan, span, line)
        fputs(span->text, out);
}

static void print_item(FILE *out, const Field *field)
{
    bool labelled = line_width(field->label) > 0;
    fputs(labelled ? "- **" : "  - ", out);
    print_markdown(out, field->label);
    fputs(labelled ? ":** " : "", out);
    print_markdown(out, field->value);
}

/* The title becomes a heading of `level`, the fields a list, and the paragraphs a code block. */
static void print_markdown_panel(FILE *out, const Panel *panel, int level)
{
    fprintf(out, "%.*s ", level, "######");
    print_markdown(out, panel->title);
    fputs("\n\n", out);
    bool in_code = false;
    FOR_EACH (const Field, field, panel->fields) {
        if (field->full_width)
            print_code(out, field->value, !in_code);
        else
            print_item(out, field);
        fputc('\n', out);
        in_code = field->full_width;
    }
    fputc('\n', out);
}

void review_print_markdown(FILE *out, const Snapshot *snapshot, bool quiet)
{
    Report report = report_of(snapshot, quiet);
    for (size_t i = 0; i < report.panels.count; i++)
        print_markdown_panel(out, &report.panels.items[i], i ? 2 : 1);
    arena_free(report.arena);
}
