/* The Findings view: what the checks found, what has gone since the last review, and what could not
 * be checked. */
#include "actions/engine/action.h"
#include "probes/base/str.h"
#include "probes/model/names.h"
#include "views/screens/destination.h"
#include "views/screens/finding.h"
#include "views/screens/tabs.h"

typedef enum { ROW_PASSED, ROW_GONE, ROW_GAP, ROW_FINDING } RowKind;

typedef struct {
    RowKind kind;
    const Finding *finding; /* for ROW_FINDING and ROW_GONE */
    const CheckResult *check;
    double urgency; /* the sort key of SEVERITY, which keeps the order in which rows are added */
} Row;

static Cell severity_cell(ViewRow row)
{
    const Row *self = row.item;
    Cell cell = cell_text("passed", STYLE_GOOD);
    if (self->kind == ROW_FINDING)
        cell = cell_text(finding_severity_label(row.context->arena, self->finding),
                         finding_style(self->finding));
    else if (self->kind == ROW_GONE)
        cell = cell_text("gone", STYLE_GOOD);
    else if (self->kind == ROW_GAP)
        cell = cell_text("unchecked", self->check->lacks_access ? STYLE_UNKNOWN : STYLE_FAINT);
    cell.figure = self->urgency;
    return cell;
}

static const char *id_of(const Row *row)
{
    return row->finding ? row->finding->id : row->check->id;
}

static Cell id(ViewRow row)
{
    return cell_text(id_of(row.item), STYLE_LABEL);
}

static Cell change(ViewRow row)
{
    const Row *self = row.item;
    FindingChange since = self->finding ? self->finding->change : CHANGE_UNKNOWN;
    bool is_notable = since == CHANGE_NEW || since == CHANGE_WORSE;
    return is_notable ? cell_text(change_name(since), STYLE_WARNING) : cell_none();
}

static Cell summary(ViewRow row)
{
    const Row *self = row.item;
    bool is_active = self->kind == ROW_FINDING && !self->finding->muted_because;
    if (self->kind == ROW_PASSED)
        return cell_none();
    return cell_text(self->finding ? self->finding->summary : self->check->gap,
                     is_active ? STYLE_TEXT : STYLE_FAINT);
}

static const Column COLUMNS[] = {
    {"SEVERITY", COLUMN_FIGURE, 9, 0, severity_cell, format_count,
     "Critical, warning or info; or muted, unchecked, or gone since the last `amqtop review`"},
    {"FINDING", COLUMN_NAME, 20, 0, id, NULL, "The finding's id, as the `mute` key takes it"},
    {"CHANGE", COLUMN_TEXT, 6, 1, change, NULL, "New or worse since the last `amqtop review`"},
    {"WHAT", COLUMN_TEXT, 42, 0, summary, NULL, "What was found, or why the check could not run"},
};

static void add_row(const ViewContext *context, TableRows *rows, Row row)
{
    row.urgency = -(double)(rows->count + 1);
    ROWS_ADD_COPY(context->arena, *rows, row);
}

/* The rows are added in order of urgency. */
static TableRows rows(const ViewContext *context)
{
    const Review *review = context->snapshot->review;
    TableRows found = {0};
    if (!review)
        return found;
    FOR_EACH (const Finding, finding, review->findings)
        add_row(context, &found, (Row){ROW_FINDING, .finding = finding});
    FOR_EACH (const Finding, finding, review->gone)
        add_row(context, &found, (Row){ROW_GONE, .finding = finding});
    FOR_EACH (const CheckResult, check, review->checks)
        if (check->gap && (check->lacks_access || context->toggled))
            add_row(context, &found, (Row){ROW_GAP, .check = check});
    FOR_EACH (const CheckResult, check, review->checks)
        if (check->outcome == OUTCOME_PASSED && context->toggled)
            add_row(context, &found, (Row){ROW_PASSED, .check = check});
    return found;
}

static RowId row_id(const void *row)
{
    const Row *self = row;
    return (RowId){id_of(self), self->finding ? self->finding->subject : NULL,
                   .kind = !self->finding};
}

/* The first action that the finding's next step has a command for, or NULL. */
static const Action *advised_action(Arena *arena, const Finding *finding)
{
    static const char COMMAND[] = "`amqtop ";
    const Action *action = NULL;
    for (const char *at = finding_advice(arena, finding);
         !action && at && (at = strstr(at, COMMAND));) {
        at += strlen(COMMAND);
        action = action_find(arena_strndup(arena, at, strcspn(at, " `")));
    }
    return action;
}

/* A subject is only a name, so the advised action says what kind of thing it names. */
static Target target_of(const ViewContext *context, const Finding *finding, OperandKind kind)
{
    const Catalog *catalog = context->snapshot->catalog;
    if (finding->client)
        return (Target){OPERAND_CLIENT, .name = finding->client};
    bool takes_queue = kind == OPERAND_QUEUE || kind == OPERAND_DLQ;
    for (size_t i = 0; takes_queue && i < BROKER_COUNT(context->snapshot); i++) {
        const DestinationRow *queue =
            catalog_destination(catalog, i, DESTINATION_QUEUE, finding->subject);
        if (queue)
            return destination_target(context, destination_row_id(queue));
    }
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions)
        if (kind == OPERAND_SUBSCRIPTION &&
            subscription_has_key(row->subscription, finding->subject))
            return VIEW_DURABLES.target(context, VIEW_DURABLES.row_id(row));
    return (Target){0};
}

static Target target(const ViewContext *context, RowId row)
{
    const Review *review = context->snapshot->review;
    for (size_t i = 0; review && i < review->findings.count; i++) {
        const Finding *finding = &review->findings.items[i];
        if (!str_equal(finding->id, row.name) || !str_equal(finding->subject, row.qualifier))
            continue;
        const Action *action = advised_action(context->arena, finding);
        Target found = target_of(context, finding, action ? action->operand : OPERAND_NONE);
        found.likely = action ? action->name : NULL;
        return found;
    }
    return (Target){0};
}

static void detail(ViewRow row, Panel *panel)
{
    const Row *self = row.item;
    Cell cell = severity_cell(row);
    panel_text(panel, "severity", cell.style, cell.text);
    if (self->kind == ROW_GAP)
        panel_text(panel, "because", STYLE_TEXT, self->check->gap);
    if (!self->finding)
        return;
    finding_add_facts(panel, self->finding);
    if (self->kind == ROW_GONE)
        return;
    finding_add_advice(panel, self->finding);
    if (!self->finding->muted_because)
        panel_printf(panel, "to mute it", STYLE_FAINT, "mute = %s %s until YYYY-MM-DD: REASON",
                     self->finding->id, self->finding->subject);
}

static void page(const ViewContext *context, Page *page)
{
    const Review *review = context->snapshot->review;
    if (context->snapshot->history_problem)
        page_note(context, page, STYLE_WARNING, context->snapshot->history_problem);
    if (!review) {
        page_note(context, page, STYLE_UNKNOWN, "The checks run once every host has answered.");
        return;
    }
    page->lead = review_summary_line(context->arena, review);
    page->empty = "Nothing was found.";
}

static const void *source(const Snapshot *snapshot)
{
    return snapshot->review;
}

const View VIEW_FINDINGS = {
    .name = "Findings",
    .help = "Problems and risks that the checks found, worst first. Enter shows the evidence, the "
            "cause and the next step, and a opens on the action that the next step advises.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .target = target,
    .source = source,
    .wraps = true,
    .newest_first = true,
    .toggle = "all checks",
};
