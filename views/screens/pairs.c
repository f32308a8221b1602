#include "views/screens/pairs.h"

#include "probes/base/str.h"
#include "views/screens/banner.h"
#include "views/screens/finding.h"

static const char *state_name(const Snapshot *snapshot)
{
    return snapshot->contested == YES && snapshot->verdict != VERDICT_SPLIT_BRAIN
               ? "contested"
               : verdict_name(snapshot->verdict);
}

static bool has_critical_finding(const Snapshot *snapshot)
{
    return review_count(snapshot->review, SEVERITY_CRITICAL) > 0;
}

static Cell name(ViewRow row)
{
    return cell_text(((const Snapshot *)row.item)->pair, STYLE_TITLE);
}

static Cell verdict(ViewRow row)
{
    return (Cell){format_upper(row.context->arena, state_name(row.item)), fleet_urgency(row.item),
                  .style = style_of_tone(banner_tone(row.item))};
}

static Cell findings_of(const Snapshot *snapshot, Severity severity)
{
    return cell_figure(figure_of(review_count(snapshot->review, severity)),
                       style_of_tone(severity_tone(severity)));
}

static Cell critical(ViewRow row)
{
    return findings_of(row.item, SEVERITY_CRITICAL);
}

static Cell warnings(ViewRow row)
{
    return findings_of(row.item, SEVERITY_WARNING);
}

static Cell messages_in(const Catalog *catalog, bool dlqs)
{
    Number sum = catalog->destinations_state.known && !catalog->both_brokers ? 0 : UNKNOWN;
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->destination->kind == DESTINATION_QUEUE && row->dlq == dlqs)
            sum = number_add(sum, row->destination->depth);
    return cell_count(sum);
}

static Cell queued(ViewRow row)
{
    return messages_in(((const Snapshot *)row.item)->catalog, false);
}

static Cell dead(ViewRow row)
{
    return messages_in(((const Snapshot *)row.item)->catalog, true);
}

static Cell reason(ViewRow row)
{
    const Snapshot *snapshot = row.item;
    if (snapshot_exit_code(snapshot) == EXIT_OK && has_critical_finding(snapshot))
        return cell_text(snapshot->review->findings.items[0].summary, STYLE_CRITICAL);
    return cell_text(snapshot->reason, STYLE_TEXT);
}

static const Column COLUMNS[] = {
    {"PAIR", COLUMN_NAME, 12, 0, name, NULL, "The pair's name in the config file"},
    {"VERDICT", COLUMN_FIGURE, 11, 0, verdict, NULL,
     "The verdict, or CONTESTED after a split-brain; sorts the worst first"},
    {"CRIT", COLUMN_FIGURE, 4, 0, critical, format_count, "Critical findings that are not muted"},
    {"WARN", COLUMN_FIGURE, 4, 2, warnings, format_count, "Warnings that are not muted"},
    {"QUEUED", COLUMN_FIGURE, 9, 3, queued, format_count,
     "Messages in the pair's queues, other than DLQs"},
    {"DEAD", COLUMN_FIGURE, 7, 4, dead, format_count, "Messages in the pair's DLQs"},
    {"REASON", COLUMN_TEXT, 32, 0, reason, NULL,
     "The reason for the verdict, or the worst critical finding of a healthy pair"},
};

static TableRows rows(const ViewContext *context)
{
    const Fleet *fleet = context->job_value;
    TableRows found = {0};
    for (size_t i = 0; i < fleet->pairs.count; i++)
        *ARRAY_PUSH(context->arena, found) = fleet->pairs.items[i];
    return found;
}

static RowId row_id(const void *row)
{
    return (RowId){.name = ((const Snapshot *)row)->pair};
}

static void detail(ViewRow row, Panel *panel)
{
    const Snapshot *snapshot = row.item;
    panel_text(panel, state_name(snapshot), style_of_tone(banner_tone(snapshot)), snapshot->reason);
    FOR_EACH (const ProcedureMarker, marker, snapshot->markers.procedures)
        panel_text(panel, "procedure", STYLE_WARNING,
                   procedure_marker_describe(row.context->arena, marker));
    if (!snapshot->review)
        return;
    panel_add(panel, "findings", review_summary_line(row.context->arena, snapshot->review));
    const Finding *worst = snapshot->review->findings.items;
    if (snapshot->review->findings.count && !worst->muted_because)
        panel_text(panel, "worst", finding_style(worst), worst->summary);
}

const View VIEW_PAIRS = {
    .name = "Pairs",
    .help = "Every pair in the config file, the worst first. Enter opens a pair, and 0 returns to "
            "this list.",
    VIEW_COLUMNS(COLUMNS),
    .sort = 1,
    .newest_first = true, /* keeps the cursor on the worst pair */
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
};

/* Counts the pairs in the same state as the pair at `index`, or gives 0 unless it is the first. */
static size_t count_with_state(const Fleet *fleet, size_t index)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->pairs.count; i++)
        if (str_equal(state_name(fleet->pairs.items[i]), state_name(fleet->pairs.items[index]))) {
            if (i < index)
                return 0;
            count++;
        }
    return count;
}

Line pairs_summary_line(Arena *arena, const Fleet *fleet)
{
    Line line =
        line_of(arena, STYLE_TITLE, format_plural(arena, (Number)fleet->pairs.count, "pair"));
    Number critical = 0;
    for (size_t i = 0; i < fleet->pairs.count; i++) {
        const Snapshot *snapshot = fleet->pairs.items[i];
        if (has_critical_finding(snapshot))
            critical += review_count(snapshot->review, SEVERITY_CRITICAL);
        size_t count = count_with_state(fleet, i);
        if (!count)
            continue;
        line_add(arena, &line, STYLE_TEXT, i ? ", " : ": ");
        line_printf(arena, &line, style_of_tone(banner_tone(snapshot)), "%zu %s", count,
                    state_name(snapshot));
    }
    if (critical)
        line_printf(arena, &line, STYLE_CRITICAL, "; %s",
                    format_plural(arena, critical, "critical finding"));
    return line;
}
