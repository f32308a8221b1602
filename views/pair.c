/* Both brokers side by side, and under them where the backlog is. */
#include "views/banner.h"
#include "views/broker.h"
#include "views/destination.h"
#include "views/finding.h"
#include "views/tabs.h"

enum { FRAME_WIDTH = 4 }; /* of the border and padding around the table */

/* A row of Queues or of Durables. */
typedef struct {
    const DestinationRow *queue; /* one of these two is set */
    const SubscriptionRow *durable;
    Number messages;
    Trend growth;
} Backlog;

static Value name(const Scene *scene, const void *row)
{
    const Backlog *backlog = row;
    if (backlog->queue)
        return destination_name(scene, backlog->queue);
    const Subscription *subscription = backlog->durable->subscription;
    return value_text(
        arena_printf(scene->arena, "%s:%s", subscription->client_id, subscription->name),
        STYLE_TEXT);
}

static Value kind(const Scene *scene, const void *row)
{
    const Backlog *backlog = row;
    return backlog->queue ? destination_kind(scene, backlog->queue)
                          : value_text("durable", STYLE_LABEL);
}

static Value messages(const Scene *scene, const void *row)
{
    (void)scene;
    return value_count(((const Backlog *)row)->messages);
}

static Value growth(const Scene *scene, const void *row)
{
    (void)scene;
    return value_growth(((const Backlog *)row)->growth);
}

static Value level(const Scene *scene, const void *row)
{
    (void)scene;
    return value_level(((const Backlog *)row)->growth);
}

static Value readers(const Scene *scene, const void *row)
{
    const Backlog *backlog = row;
    if (backlog->durable) {
        Seen online = backlog->durable->subscription->online;
        return online == YES ? value_text("online", STYLE_LABEL)
                             : value_text(online == NO ? "offline" : NULL, STYLE_WARNING);
    }
    Number consumers = backlog->queue->destination->consumers;
    if (consumers == 0)
        return value_text("no consumer", backlog->queue->dlq ? STYLE_FAINT : STYLE_WARNING);
    return value_text(known(consumers) ? format_plural(scene->arena, consumers, "consumer") : NULL,
                      STYLE_LABEL);
}

static Value store(const Scene *scene, const void *row)
{
    const Backlog *backlog = row;
    return backlog->queue ? destination_store(scene, backlog->queue) : value_none();
}

static const Column COLUMNS[] = {
    {"NAME", COLUMN_NAME, 24, 0, name, NULL, "A queue, or a durable subscription as client:name"},
    {"KIND", COLUMN_TEXT, 8, 2, kind, NULL, "Queue, paused queue, DLQ or durable subscription"},
    {"MESSAGES", COLUMN_FIGURE, 9, 0, messages, format_count, "Messages that wait in it"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, growth, format_growth,
     "The change in messages, over the last 24 readings; beside it, their number"},
    {NULL, COLUMN_SPARKLINE, 8, 4, level, NULL, NULL},
    {"READ BY", COLUMN_TEXT, 12, 3, readers, NULL, "Who is taking them away"},
    {"STORE", COLUMN_NAME, 16, 5, store, NULL, "The store that a queue lives in"},
};

/* An unknown number is listed too, since it may be the largest. */
static void add_backlog(const Scene *scene, Rows *rows, Backlog backlog)
{
    if (backlog.messages == 0)
        return;
    Backlog *row = ARENA_NEW(scene->arena, Backlog);
    *row = backlog;
    *ARRAY_PUSH(scene->arena, *rows) = row;
}

static Rows rows(const Scene *scene)
{
    const Catalog *catalog = scene->snapshot->catalog;
    Rows found = {0};
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->destination->kind == DESTINATION_QUEUE)
            add_backlog(scene, &found,
                        (Backlog){row, NULL, row->destination->depth, row->destination->growth});
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions)
        add_backlog(scene, &found,
                    (Backlog){NULL, row, row->subscription->pending, row->subscription->growth});
    return found;
}

static Identity identity(const void *row)
{
    const Backlog *backlog = row;
    return backlog->queue ? destination_identity(backlog->queue)
                          : VIEW_DURABLES.identity(backlog->durable);
}

static void detail(const Scene *scene, const void *row, Panel *panel)
{
    const Backlog *backlog = row;
    if (backlog->queue)
        destination_detail(scene, backlog->queue, panel);
    else
        VIEW_DURABLES.detail(scene, backlog->durable, panel);
}

static void note_worst_finding(const Scene *scene, Page *page)
{
    const Review *review = scene->live->review;
    const Finding *worst = review && review->findings.count ? review->findings.items : NULL;
    if (!worst || worst->muted_because || worst->severity < SEVERITY_WARNING)
        return;
    Arena *arena = scene->arena;
    Line line = line_of(arena, finding_style(worst), finding_grade(arena, worst));
    line_printf(arena, &line, STYLE_TEXT, " %s", worst->summary);
    Line hint = line_of(arena, STYLE_LABEL, " (see Findings)");
    line = line_clip(arena, line, scene->width - FRAME_WIDTH - line_width(hint));
    line_append(arena, &line, hint);
    lines_add(arena, &page->notes, line);
}

static void note_procedures(const Scene *scene, Page *page)
{
    Arena *arena = scene->arena;
    FOR_EACH (const ProcedureMark, mark, scene->live->marks.procedures) {
        Line line = line_of(arena, STYLE_WARNING, procedure_mark_describe(arena, mark));
        if (!mark->running)
            line_printf(arena, &line, STYLE_TEXT, "; %s", procedure_mark_advice(arena, mark));
        lines_add(arena, &page->notes, line);
    }
}

static void page(const Scene *scene, Page *page)
{
    const Catalog *catalog = scene->snapshot->catalog;
    if (banner_clips_reason(scene))
        page->lead = line_of(scene->arena, style_of_tone(verdict_tone(scene->live->verdict)),
                             scene->live->reason);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        *ARRAY_PUSH(scene->arena, page->panels) = broker_overview(scene, i);
    note_procedures(scene, page);
    note_worst_finding(scene, page);
    page_list_state(scene, page, &catalog->destinations_state, NULL);
    page_list_state(scene, page, &catalog->subscriptions_state,
                    catalog->destinations_state.known ? "No messages are waiting." : NULL);
}

const View VIEW_PAIR = {
    .name = "Pair",
    .help = "Both brokers, with the evidence for each role; under them, where messages wait. The "
            "gauges store, temp and memory are the broker's own limits; disk is the filesystem.",
    .page = page,
    .title = "Backlog",
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = rows,
    .identity = identity,
    .detail = detail,
};
