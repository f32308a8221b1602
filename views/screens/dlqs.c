/* The DLQs view: dead letter queues, with the age of the first message in each. */
#include <math.h>

#include "probes/base/str.h"
#include "views/screens/browse.h"
#include "views/screens/destination.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

static const DlqHead *head_of(const ViewContext *context, const DestinationRow *row)
{
    const DlqHeads *heads = context->job_value;
    if (!heads)
        return NULL;
    FOR_EACH (const DlqHead, head, heads->heads)
        if (head->broker == row->broker && str_equal(head->queue, row->destination->name))
            return head;
    return NULL;
}

static Cell oldest(const ViewContext *context, const void *row)
{
    if (((const DestinationRow *)row)->destination->depth == 0)
        return cell_none();
    const DlqHead *head = head_of(context, row);
    return cell_figure(head ? figures_age(context, head->sent_at) : NAN, STYLE_TEXT);
}

static Cell level(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_level(((const DestinationRow *)row)->destination->growth);
}

static Cell found_by(const ViewContext *context, const void *row)
{
    (void)context;
    const Destination *queue = ((const DestinationRow *)row)->destination;
    return cell_text(!queue->dlq_flag  ? "name"
                     : queue->dlq_name ? "flag, name"
                                       : "flag",
                     STYLE_LABEL);
}

static const Column COLUMNS[] = {
    {"NAME", COLUMN_NAME, 28, 0, destination_name, NULL, "The dead letter queue"},
    {"DEPTH", COLUMN_FIGURE, 9, 0, destination_depth, format_count, "Messages in the queue"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, destination_growth, format_growth,
     "The change in depth over the last 24 polls, with a chart of the depth"},
    {NULL, COLUMN_SPARKLINE, 10, 3, level, NULL, NULL},
    {"OLDEST", COLUMN_FIGURE, 8, 2, oldest, format_duration,
     "The age of the first message; read when the view opens, and when you press r"},
    {"CONS", COLUMN_FIGURE, 5, 5, destination_consumers, format_count, "Consumers"},
    {"FOUND BY", COLUMN_TEXT, 11, 4, found_by, NULL,
     "How the DLQ was recognised: by the broker's flag, which a restart clears, or by name"},
    {"STORE", COLUMN_NAME, 16, 6, destination_store, NULL, "The store that contains the queue"},
};

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (row->dlq)
            *ARRAY_PUSH(context->arena, found) = row;
    return found;
}

static void detail(const ViewContext *context, const void *row, Panel *panel)
{
    destination_detail(context, row, panel);
    const DlqHead *head = head_of(context, row);
    if (head && known(head->sent_at))
        panel_text(panel, "oldest", STYLE_TEXT, format_date(context->arena, head->sent_at));
}

static void page(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    page_list_state(context, page, &context->snapshot->catalog->destinations_state,
                    "There are no dead letter queues.");
    const DlqHeads *heads = context->job_value;
    if (heads && heads->reading.error.kind)
        page_note(context, page, STYLE_WARNING,
                  arena_printf(arena, "Oldest messages: %s", heads->reading.error.text));
    else if (heads && context->job_done)
        line_printf(arena, &page->summary, STYLE_LABEL, "oldest read %s ago",
                    format_duration(arena, (double)(context->live->at - heads->reading.answered)));
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){.kind = context->live->catalog->destinations_state.known ? &JOB_DLQ_HEADS
                                                                                 : NULL};
}

const View VIEW_DLQS = {
    .name = "DLQs",
    .help = "Dead letter queues. Enter groups a queue's messages by origin and cause.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 1,
    .per_broker = true,
    .rows = rows,
    .row_id = destination_row_id,
    .detail = detail,
    .job = job,
    .child = &VIEW_CAUSES,
};
