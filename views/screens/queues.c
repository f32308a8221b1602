/* The Queues view: queues and topics. */
#include "views/screens/destination.h"
#include "views/screens/tabs.h"

static const Destination *destination_of(const void *row)
{
    return ((const DestinationRow *)row)->destination;
}

static Cell rate_in(const ViewContext *context, const void *row)
{
    (void)context;
    Cell cell = cell_figure(trend_latest(destination_of(row)->in), STYLE_TEXT);
    cell.chart = (Chart){.trend = destination_of(row)->in, .style = STYLE_INFLOW};
    return cell;
}

static Cell rate_out(const ViewContext *context, const void *row)
{
    (void)context;
    Cell cell = cell_figure(trend_latest(destination_of(row)->out), STYLE_TEXT);
    cell.chart = (Chart){.trend = destination_of(row)->out, .style = STYLE_OUTFLOW};
    return cell;
}

static Cell producers(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_count(destination_of(row)->producers);
}

static Cell in_flight(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_count(destination_of(row)->in_flight);
}

static Cell expired(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_count(destination_of(row)->expired);
}

static Cell memory(const ViewContext *context, const void *row)
{
    (void)context;
    double percent = figure_of(destination_of(row)->memory_percent);
    Style style = chart_style_of_usage(percent);
    return cell_figure(percent, style == STYLE_GOOD ? STYLE_TEXT : style);
}

static const Column COLUMNS[] = {
    {"NAME", COLUMN_NAME, 24, 0, destination_name, NULL, "The destination"},
    {"KIND", COLUMN_TEXT, 7, 0, destination_kind, NULL,
     "Queue, topic or DLQ; or paused, for a queue that dispatches nothing"},
    {"DEPTH", COLUMN_FIGURE, 7, 0, destination_depth, format_count,
     "Messages not yet acknowledged; a topic has no depth of its own"},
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

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (context->toggled || !row->destination->advisory)
            *ARRAY_PUSH(context->arena, found) = row;
    return found;
}

static void page(const ViewContext *context, Page *page)
{
    const Catalog *catalog = context->snapshot->catalog;
    page_list_state(context, page, &catalog->destinations_state, "There are no queues or topics.");
    if (context->toggled)
        page->summary = line_of(context->arena, STYLE_LABEL, "with advisories");
}

const View VIEW_QUEUES = {
    .name = "Queues",
    .help = "Every queue and topic, the deepest first.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = rows,
    .row_id = destination_row_id,
    .detail = destination_detail,
    .needs = DETAIL_COLUMNS,
    .toggle = "advisories",
};
