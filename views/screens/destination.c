#include "views/screens/destination.h"

#include <math.h>

#include "probes/model/oldest_messages.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

static const Destination *destination_of(ViewRow row)
{
    return ((const DestinationRow *)row.item)->destination;
}

static bool is_topic(ViewRow row)
{
    return destination_of(row)->kind == DESTINATION_TOPIC;
}

RowId destination_row_id(const void *row)
{
    const DestinationRow *self = row;
    return (RowId){self->destination->name, NULL, (int)self->destination->kind, self->broker};
}

Target destination_target(const ViewContext *context, RowId row)
{
    if (row.kind != DESTINATION_QUEUE)
        return (Target){0};
    const DestinationRow *queue =
        catalog_destination(context->live->catalog, row.broker, DESTINATION_QUEUE, row.name);
    return (Target){queue && queue->dlq ? OPERAND_DLQ : OPERAND_QUEUE, row.name,
                    .paused = queue ? queue->destination->paused : TRI_UNKNOWN};
}

Cell destination_name(ViewRow row)
{
    return cell_text(destination_of(row)->name,
                     destination_of(row)->advisory ? STYLE_FAINT : STYLE_TEXT);
}

Cell destination_kind(ViewRow row)
{
    const DestinationRow *self = row.item;
    if (self->destination->paused == YES)
        return cell_text("paused", STYLE_CRITICAL);
    if (self->dlq)
        return cell_text("DLQ", self->destination->depth > 0 ? STYLE_WARNING : STYLE_LABEL);
    return cell_text(is_topic(row) ? "topic" : "queue", STYLE_LABEL);
}

static Cell destination_depth(ViewRow row)
{
    return is_topic(row) ? cell_none() : cell_count(destination_of(row)->depth);
}

static Cell destination_growth(ViewRow row)
{
    return is_topic(row) ? cell_none() : cell_growth(destination_of(row)->growth);
}

static Cell destination_consumers(ViewRow row)
{
    const DestinationRow *self = row.item;
    Cell cell = cell_count(self->destination->consumers);
    if (self->destination->consumers == 0 && self->destination->depth > 0 && !self->dlq)
        cell.style = STYLE_WARNING;
    return cell;
}

Cell destination_store(ViewRow row)
{
    const DestinationRow *self = row.item;
    if (self->destination->advisory)
        return cell_none();
    if (self->store && self->store_ambiguous)
        return cell_text(arena_printf(row.context->arena, "%s?", self->store->label),
                         STYLE_WARNING);
    return cell_text(self->store ? self->store->label : NULL, STYLE_LABEL);
}

static const char *describe_kind(ViewRow row)
{
    if (((const DestinationRow *)row.item)->dlq)
        return destination_of(row)->dlq_flag ? "dead letter queue, by the broker's flag"
                                             : "dead letter queue, by its name";
    if (destination_of(row)->advisory)
        return "advisory topic";
    return is_topic(row) ? "topic; its backlog is in its subscriptions" : "queue";
}

/* Only in the Queues and DLQs views, whose job reads the oldest messages. */
static const OldestMessage *oldest_of(ViewRow row)
{
    const DestinationRow *self = row.item;
    const OldestMessage *found =
        oldest_message_of(row.context->job_value, self->broker, self->destination->name);
    return found && known(found->sent_at) ? found : NULL;
}

/* The message may have been consumed since it was read, so its age does not go on growing. */
static Cell oldest(ViewRow row)
{
    if (is_topic(row) || destination_of(row)->depth == 0)
        return cell_none();
    const OldestMessage *found = oldest_of(row);
    return cell_figure(found ? fmax((double)found->read_at - (double)found->sent_at, 0) : NAN,
                       STYLE_TEXT);
}

static void add_oldest(ViewRow row, Panel *panel)
{
    const OldestMessages *all = row.context->job_value;
    const OldestMessage *found = oldest_of(row);
    if (found)
        panel_printf(panel, "oldest", STYLE_TEXT, "%s, sent %s",
                     format_duration(panel->arena, oldest(row).figure),
                     format_date(panel->arena, found->sent_at));
    else
        panel_printf(panel, "oldest", STYLE_UNKNOWN, "? %s", all ? all->error.text : "");
}

static void describe(ViewRow row, Panel *panel, bool with_oldest)
{
    const Destination *destination = destination_of(row);
    panel_text(panel, "name", STYLE_TEXT, destination->name);
    panel_text(panel, "kind", STYLE_TEXT, describe_kind(row));
    if (!is_topic(row)) {
        panel_count(panel, "depth", destination->depth);
        if (with_oldest && destination->depth != 0)
            add_oldest(row, panel);
        figures_add_growth(panel, destination->growth, format_growth);
        figures_plot_level(panel, "depth", format_count, destination->depth, destination->growth);
        figures_add_tristate(panel, "paused", destination->paused,
                             cell_text("yes: consumers get nothing", STYLE_CRITICAL),
                             cell_text("no", STYLE_TEXT));
    }
    figures_add_rate(panel, "in", (Chart){.trend = destination->in, .style = STYLE_INFLOW});
    figures_add_rate(panel, "out", (Chart){.trend = destination->out, .style = STYLE_OUTFLOW});
    panel_count(panel, "consumers", destination->consumers);
    panel_count(panel, "producers", destination->producers);
    panel_count(panel, "in flight", destination->in_flight);
    panel_count(panel, "enqueued", destination->enqueued);
    panel_count(panel, "dequeued", destination->dequeued);
    panel_count(panel, "expired", destination->expired);
    panel_add(panel, "memory",
              figures_usage(panel->arena, figure_of(destination->memory_percent), TREND_SAMPLES));
    const DestinationRow *self = row.item;
    if (!destination->advisory) {
        Field *field =
            panel_text(panel, "store", STYLE_TEXT, self->store ? self->store->label : NULL);
        if (self->store_ambiguous)
            line_add(panel->arena, &field->value, STYLE_WARNING,
                     ", or another: two filters match it equally well");
    }
    panel_text(panel, "MBean", STYLE_FAINT, destination_mbean(panel->arena, destination));
}

void destination_detail(ViewRow row, Panel *panel)
{
    describe(row, panel, false);
}

static void detail_with_oldest(ViewRow row, Panel *panel)
{
    describe(row, panel, true);
}

static void summarize_oldest(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const OldestMessages *all = context->job_value;
    if (!all || (!all->queues.count && !all->error.kind))
        return;
    line_add(arena, &page->summary, STYLE_LABEL, page->summary.count ? "; " : "");
    if (all->queues.count)
        line_printf(arena, &page->summary, STYLE_LABEL, "oldest read %s ago",
                    format_duration(arena, fmax((double)(context->live->at - all->read_at), 0)));
    else
        line_add(arena, &page->summary, STYLE_UNKNOWN, "oldest not known; d says why");
}

/* The Queues view: queues and topics. */

static Cell rate_in(ViewRow row)
{
    Cell cell = cell_figure(trend_latest(destination_of(row)->in), STYLE_TEXT);
    cell.chart = (Chart){.trend = destination_of(row)->in, .style = STYLE_INFLOW};
    return cell;
}

static Cell rate_out(ViewRow row)
{
    Cell cell = cell_figure(trend_latest(destination_of(row)->out), STYLE_TEXT);
    cell.chart = (Chart){.trend = destination_of(row)->out, .style = STYLE_OUTFLOW};
    return cell;
}

static Cell producers(ViewRow row)
{
    return cell_count(destination_of(row)->producers);
}

static Cell in_flight(ViewRow row)
{
    return cell_count(destination_of(row)->in_flight);
}

static Cell expired(ViewRow row)
{
    return cell_count(destination_of(row)->expired);
}

static Cell memory(ViewRow row)
{
    double percent = figure_of(destination_of(row)->memory_percent);
    Style style = chart_style_of_usage(percent);
    return cell_figure(percent, style == STYLE_GOOD ? STYLE_TEXT : style);
}

static const Column QUEUE_COLUMNS[] = {
    {"NAME", COLUMN_NAME, 24, 0, destination_name, NULL, "The destination"},
    {"KIND", COLUMN_TEXT, 7, 0, destination_kind, NULL,
     "Queue, topic or DLQ; or paused, for a queue that dispatches nothing"},
    {"DEPTH", COLUMN_FIGURE, 7, 0, destination_depth, format_count,
     "Messages not yet acknowledged; a topic has no depth of its own"},
    {"OLDEST", COLUMN_FIGURE, 7, 3, oldest, format_duration,
     "The age of the oldest persistent message, when it was last read from the store"},
    {"GROWTH", COLUMN_FIGURE, 9, 9, destination_growth, format_growth,
     "The change in depth over the last 24 polls"},
    {"IN", COLUMN_FIGURE, 6, 1, rate_in, format_rate,
     "The enqueue rate between the last two polls, with a chart of earlier rates"},
    {NULL, COLUMN_SPARKLINE, 6, 4, rate_in, NULL, NULL},
    {"OUT", COLUMN_FIGURE, 6, 1, rate_out, format_rate,
     "The dequeue rate between the last two polls, with a chart of earlier rates"},
    {NULL, COLUMN_SPARKLINE, 6, 4, rate_out, NULL, NULL},
    {"CONS", COLUMN_FIGURE, 5, 2, destination_consumers, format_count, "Consumers"},
    {"PROD", COLUMN_FIGURE, 5, 6, producers, format_count,
     "Producers; anonymous and STOMP ones are not counted"},
    {"INFLIGHT", COLUMN_FIGURE, 7, 7, in_flight, format_count,
     "Messages dispatched to consumers and not yet acknowledged"},
    {"EXPIRED", COLUMN_FIGURE, 7, 10, expired, format_count,
     "Messages that expired since the broker started"},
    {"MEM", COLUMN_FIGURE, 4, 5, memory, format_percent,
     "The share of the destination's memory limit in use; at 100% producers may be blocked"},
    {"STORE", COLUMN_NAME, 16, 8, destination_store, NULL,
     "The store that contains the destination; followed by ? if two filters match equally"},
};

static TableRows queue_rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (context->toggled || !row->destination->advisory)
            *ARRAY_PUSH(context->arena, found) = row;
    return found;
}

static void queue_page(const ViewContext *context, Page *page)
{
    const Catalog *catalog = context->snapshot->catalog;
    page_list_state(context, page, &catalog->destinations_state, "There are no queues or topics.");
    if (context->toggled)
        page->summary = line_of(context->arena, STYLE_LABEL, "with advisories");
    summarize_oldest(context, page);
}

static JobRequest queue_job(const ViewContext *context)
{
    bool listed = context->live->catalog->destinations_state.known && context->live->settled;
    return (JobRequest){.kind = listed ? &JOB_OLDEST : NULL};
}

const View VIEW_QUEUES = {
    .name = "Queues",
    .help =
        "Every queue and topic, the deepest first. Enter opens a queue's messages, and Tab then "
        "its clients and its history.",
    .page = queue_page,
    VIEW_COLUMNS(QUEUE_COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = queue_rows,
    .row_id = destination_row_id,
    .target = destination_target,
    .detail = detail_with_oldest,
    .job = queue_job,
    .needs = DETAIL_COLUMNS,
    .children = DESTINATION_VIEWS,
    .toggle = "advisories",
};

/* The DLQs view: dead letter queues. */

static Cell level(ViewRow row)
{
    return cell_level(destination_of(row)->growth);
}

static Cell found_by(ViewRow row)
{
    return cell_text(destination_of(row)->dlq_flag ? "broker says so" : "of its name", STYLE_LABEL);
}

static const Column DLQ_COLUMNS[] = {
    {"NAME", COLUMN_NAME, 28, 0, destination_name, NULL, "The dead letter queue"},
    {"DEPTH", COLUMN_FIGURE, 9, 0, destination_depth, format_count, "Messages in the queue"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, destination_growth, format_growth,
     "The change in depth over the last 24 polls, with a chart of the depth"},
    {NULL, COLUMN_SPARKLINE, 10, 3, level, NULL, NULL},
    {"OLDEST", COLUMN_FIGURE, 8, 2, oldest, format_duration,
     "The age of the oldest message; read when the view opens, and when you press r"},
    {"CONS", COLUMN_FIGURE, 5, 5, destination_consumers, format_count, "Consumers"},
    {"DLQ BECAUSE", COLUMN_TEXT, 14, 4, found_by, NULL,
     "What says that this is a DLQ: the broker, once it has sent a dead letter there since its "
     "start, or else the queue's name"},
    {"STORE", COLUMN_NAME, 16, 6, destination_store, NULL, "The store that contains the queue"},
};

static TableRows dlq_rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (row->dlq)
            *ARRAY_PUSH(context->arena, found) = row;
    return found;
}

static void dlq_page(const ViewContext *context, Page *page)
{
    page_list_state(context, page, &context->snapshot->catalog->destinations_state,
                    "There are no dead letter queues.");
    summarize_oldest(context, page);
}

static JobRequest dlq_job(const ViewContext *context)
{
    bool listed = context->live->catalog->destinations_state.known && context->live->settled;
    return (JobRequest){.kind = listed ? &JOB_OLDEST_DEAD_LETTERS : NULL};
}

const View VIEW_DLQS = {
    .name = "DLQs",
    .help = "Dead letter queues. Enter groups a queue's messages by origin and cause.",
    .page = dlq_page,
    VIEW_COLUMNS(DLQ_COLUMNS),
    .sort = 1,
    .per_broker = true,
    .rows = dlq_rows,
    .row_id = destination_row_id,
    .target = destination_target,
    .detail = detail_with_oldest,
    .job = dlq_job,
    .children = DESTINATION_VIEWS,
};
