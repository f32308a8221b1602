/* Dead letter queues. */
#include <math.h>

#include "probes/base/str.h"
#include "views/browse.h"
#include "views/destination.h"
#include "views/figures.h"
#include "views/tabs.h"

static const DlqHead *head_of(const Scene *scene, const DestinationRow *row)
{
    const DlqHeads *heads = scene->job_value;
    if (!heads)
        return NULL;
    FOR_EACH (const DlqHead, head, heads->heads)
        if (head->broker == row->broker && str_equal(head->queue, row->destination->name))
            return head;
    return NULL;
}

static Value oldest(const Scene *scene, const void *row)
{
    if (((const DestinationRow *)row)->destination->depth == 0)
        return value_none();
    const DlqHead *head = head_of(scene, row);
    return value_figure(head ? figures_age(scene, head->sent_at) : NAN, STYLE_TEXT);
}

static Value level(const Scene *scene, const void *row)
{
    (void)scene;
    return value_level(((const DestinationRow *)row)->destination->growth);
}

static Value found_by(const Scene *scene, const void *row)
{
    (void)scene;
    const Destination *queue = ((const DestinationRow *)row)->destination;
    return value_text(!queue->dlq_flag  ? "name"
                      : queue->dlq_name ? "flag, name"
                                        : "flag",
                      STYLE_LABEL);
}

static const Column COLUMNS[] = {
    {"NAME", COLUMN_NAME, 28, 0, destination_name, NULL, "The dead letter queue"},
    {"DEPTH", COLUMN_FIGURE, 9, 0, destination_depth, format_count, "Messages in it"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, destination_growth, format_growth,
     "The change in depth, over the last 24 readings; beside it, the depth"},
    {NULL, COLUMN_SPARKLINE, 10, 3, level, NULL, NULL},
    {"OLDEST", COLUMN_FIGURE, 8, 2, oldest, format_duration,
     "How long ago its first message was sent; read when the view opens, and on r"},
    {"CONS", COLUMN_FIGURE, 5, 5, destination_consumers, format_count, "Consumers"},
    {"FOUND BY", COLUMN_TEXT, 11, 4, found_by, NULL,
     "The broker's DLQ flag, which a restart clears, or the queue's name"},
    {"STORE", COLUMN_NAME, 16, 6, destination_store, NULL, "The store that it lives in"},
};

static Rows rows(const Scene *scene)
{
    Rows found = {0};
    FOR_EACH (const DestinationRow, row, scene->snapshot->catalog->destinations)
        if (row->dlq)
            *ARRAY_PUSH(scene->arena, found) = row;
    return found;
}

static void detail(const Scene *scene, const void *row, Panel *panel)
{
    destination_detail(scene, row, panel);
    const DlqHead *head = head_of(scene, row);
    if (head && known(head->sent_at))
        panel_text(panel, "oldest", STYLE_TEXT, format_date(scene->arena, head->sent_at));
}

static void page(const Scene *scene, Page *page)
{
    Arena *arena = scene->arena;
    page_list_state(scene, page, &scene->snapshot->catalog->destinations_state,
                    "There are no dead letter queues.");
    const DlqHeads *heads = scene->job_value;
    if (heads && heads->reading.error.kind)
        page_note(scene, page, STYLE_WARNING,
                  arena_printf(arena, "Oldest messages: %s", heads->reading.error.text));
    else if (heads && scene->job_done)
        line_printf(arena, &page->summary, STYLE_LABEL, "oldest read %s ago",
                    format_duration(arena, (double)(scene->live->at - heads->reading.answered)));
}

static JobRequest job(const Scene *scene)
{
    return (JobRequest){.kind =
                            scene->live->catalog->destinations_state.known ? &JOB_DLQ_HEADS : NULL};
}

const View VIEW_DLQS = {
    .name = "DLQs",
    .help = "Dead letter queues. Enter groups a queue's messages by origin and cause.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 1,
    .per_broker = true,
    .rows = rows,
    .identity = destination_identity,
    .detail = detail,
    .job = job,
    .child = &VIEW_CAUSES,
};
