/* The Pair view: both brokers side by side, above the queues and subscriptions with a backlog. */
#include "views/screens/banner.h"
#include "views/screens/broker.h"
#include "views/screens/destination.h"
#include "views/screens/finding.h"
#include "views/screens/tabs.h"

/* A row of the Queues view or of the Durables view. */
typedef struct {
    const DestinationRow *queue; /* exactly one of `queue` and `durable` is set */
    const SubscriptionRow *durable;
} Backlog;

static Number messages_of(const Backlog *backlog)
{
    return backlog->queue ? backlog->queue->destination->depth
                          : backlog->durable->subscription->pending;
}

static Trend growth_of(const Backlog *backlog)
{
    return backlog->queue ? backlog->queue->destination->growth
                          : backlog->durable->subscription->growth;
}

static Cell name(ViewRow row)
{
    const Backlog *backlog = row.item;
    if (backlog->queue)
        return destination_name((ViewRow){row.context, backlog->queue});
    const Subscription *subscription = backlog->durable->subscription;
    return cell_text(
        arena_printf(row.context->arena, "%s:%s", subscription->client_id, subscription->name),
        STYLE_TEXT);
}

static Cell kind(ViewRow row)
{
    const Backlog *backlog = row.item;
    return backlog->queue ? destination_kind((ViewRow){row.context, backlog->queue})
                          : cell_text("durable", STYLE_LABEL);
}

static Cell messages(ViewRow row)
{
    return cell_count(messages_of(row.item));
}

static Cell growth(ViewRow row)
{
    return cell_growth(growth_of(row.item));
}

static Cell level(ViewRow row)
{
    return cell_level(growth_of(row.item));
}

static Cell readers(ViewRow row)
{
    const Backlog *backlog = row.item;
    if (backlog->durable) {
        Tristate online = backlog->durable->subscription->online;
        return online == YES ? cell_text("online", STYLE_LABEL)
                             : cell_text(online == NO ? "offline" : NULL, STYLE_WARNING);
    }
    Number consumers = backlog->queue->destination->consumers;
    if (consumers == 0)
        return cell_text("no consumer", backlog->queue->dlq ? STYLE_FAINT : STYLE_WARNING);
    return cell_text(known(consumers) ? format_plural(row.context->arena, consumers, "consumer")
                                      : NULL,
                     STYLE_LABEL);
}

static Cell store(ViewRow row)
{
    const Backlog *backlog = row.item;
    return backlog->queue ? destination_store((ViewRow){row.context, backlog->queue}) : cell_none();
}

static const Column COLUMNS[] = {
    {"NAME", COLUMN_NAME, 24, 0, name, NULL, "A queue, or a durable subscription as client:name"},
    {"KIND", COLUMN_TEXT, 8, 2, kind, NULL, "Queue, paused queue, DLQ or durable subscription"},
    {"MESSAGES", COLUMN_FIGURE, 9, 0, messages, format_count, "Messages that wait to be consumed"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, growth, format_growth,
     "The change in MESSAGES over the last 24 polls, with a chart of MESSAGES"},
    {NULL, COLUMN_SPARKLINE, 8, 4, level, NULL, NULL},
    {"READ BY", COLUMN_TEXT, 12, 3, readers, NULL,
     "The queue's consumers, or whether the subscriber is online"},
    {"STORE", COLUMN_NAME, 16, 5, store, NULL, "The store that contains the queue"},
};

/* A backlog of unknown size is listed too, since it may be the largest. */
static void add_backlog(const ViewContext *context, TableRows *rows, Backlog backlog)
{
    if (messages_of(&backlog) != 0)
        ROWS_ADD_COPY(context->arena, *rows, backlog);
}

static TableRows rows(const ViewContext *context)
{
    const Catalog *catalog = context->snapshot->catalog;
    TableRows found = {0};
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->destination->kind == DESTINATION_QUEUE)
            add_backlog(context, &found, (Backlog){.queue = row});
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions)
        add_backlog(context, &found, (Backlog){.durable = row});
    return found;
}

static RowId row_id(const void *row)
{
    const Backlog *backlog = row;
    return backlog->queue ? destination_row_id(backlog->queue)
                          : VIEW_DURABLES.row_id(backlog->durable);
}

/* This view is about the brokers first, so a broker that is down outranks the row. */
static Target target(const ViewContext *context, RowId row)
{
    Target found = (row.qualifier ? VIEW_DURABLES.target : destination_target)(context, row);
    if (snapshot_count_role(context->live, ROLE_DOWN))
        found.likely = "start";
    return found;
}

static void detail(ViewRow row, Panel *panel)
{
    const Backlog *backlog = row.item;
    if (backlog->queue)
        destination_detail((ViewRow){row.context, backlog->queue}, panel);
    else
        VIEW_DURABLES.detail((ViewRow){row.context, backlog->durable}, panel);
}

static void note_worst_findings(const ViewContext *context, Page *page)
{
    enum { TALL_SCREEN = 40, FINDINGS_IF_TALL = 3 };
    Arena *arena = context->arena;
    const Review *review = context->live->review;
    size_t limit = context->height >= TALL_SCREEN ? FINDINGS_IF_TALL : 1;
    for (size_t i = 0; review && i < review->findings.count && i < limit; i++) {
        const Finding *finding = &review->findings.items[i];
        if (finding->muted_because || finding->severity < SEVERITY_WARNING)
            return;
        Line line = line_of(arena, finding_style(finding), finding_severity_label(arena, finding));
        line_printf(arena, &line, STYLE_TEXT, " %s", finding->summary);
        line_add(arena, &line, STYLE_LABEL, i ? "" : " (see Findings)");
        lines_add(arena, &page->notes, line);
    }
}

/* The banner names every procedure. One that was interrupted also needs advice. */
static void note_procedures(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    FOR_EACH (const ProcedureMarker, marker, context->live->markers.procedures) {
        if (marker->running)
            continue;
        Line line = line_of(arena, STYLE_WARNING, procedure_marker_describe(arena, marker));
        line_printf(arena, &line, STYLE_TEXT, "; %s", procedure_marker_advice(arena, marker));
        lines_add(arena, &page->notes, line);
    }
}

static void page(const ViewContext *context, Page *page)
{
    const Catalog *catalog = context->snapshot->catalog;
    Tone tone = verdict_tone(context->live->verdict);
    if (banner_clips_reason(context))
        page->lead = line_of(context->arena, tone == TONE_GOOD ? STYLE_TEXT : style_of_tone(tone),
                             context->live->reason);
    for (size_t i = 0; i < BROKER_COUNT(context->live); i++) {
        *ARRAY_PUSH(context->arena, page->panels) = broker_overview(context, i);
        broker_plot_traffic(context, &page->plots, i);
    }
    note_procedures(context, page);
    note_worst_findings(context, page);
    page_list_state(context, page, &catalog->destinations_state, NULL);
    page_list_state(context, page, &catalog->subscriptions_state,
                    catalog->destinations_state.known ? "No messages are waiting." : NULL);
}

const View VIEW_PAIR = {
    .name = "Pair",
    .help = "Each broker, with the evidence for its role, and below them the backlogs. The store, "
            "temp and memory gauges show the broker's own limits, and disk shows the filesystem.",
    .page = page,
    .title = "Backlog",
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = rows,
    .row_id = row_id,
    .target = target,
    .detail = detail,
    .children = DESTINATION_VIEWS,
};
