/* The Durables view: durable topic subscriptions. */
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

static const Subscription *subscription_of(ViewRow row)
{
    return ((const SubscriptionRow *)row.item)->subscription;
}

static Cell client(ViewRow row)
{
    return cell_text(subscription_of(row)->client_id, STYLE_TEXT);
}

static Cell name(ViewRow row)
{
    return cell_text(subscription_of(row)->name, STYLE_TEXT);
}

static Cell topic(ViewRow row)
{
    return cell_text(subscription_of(row)->topic, STYLE_LABEL);
}

/* Returns what the last review found if the subscription was offline and still is, or NULL. */
static const Idleness *offline_info(ViewRow row)
{
    const Subscription *subscription = subscription_of(row);
    const Idleness *idleness =
        review_idleness(row.context->snapshot->review, subscription->client_id, subscription->name);
    bool offline = subscription->online == NO && idleness && known(idleness->offline_since);
    return offline ? idleness : NULL;
}

static Cell offline_for(ViewRow row)
{
    const Idleness *offline = offline_info(row);
    if (subscription_of(row)->online == YES)
        return cell_none();
    return cell_figure(figures_age(row.context, offline ? offline->offline_since : UNKNOWN),
                       STYLE_TEXT);
}

static Cell state(ViewRow row)
{
    const Idleness *offline = offline_info(row);
    if (offline && offline->orphaned == YES)
        return cell_text("orphaned", STYLE_CRITICAL);
    Tristate online = subscription_of(row)->online;
    return online == YES ? cell_text("online", STYLE_GOOD)
                         : cell_text(online == NO ? "offline" : NULL, STYLE_WARNING);
}

static Cell pending(ViewRow row)
{
    return cell_count(subscription_of(row)->pending);
}

static Cell growth(ViewRow row)
{
    return cell_growth(subscription_of(row)->growth);
}

static Cell level(ViewRow row)
{
    return cell_level(subscription_of(row)->growth);
}

static Cell in_flight(ViewRow row)
{
    return cell_count(subscription_of(row)->in_flight);
}

static const Column COLUMNS[] = {
    {"CLIENT", COLUMN_NAME, 16, 0, client, NULL, "The subscriber's client id"},
    {"NAME", COLUMN_NAME, 16, 0, name, NULL, "The subscription's name"},
    {"TOPIC", COLUMN_NAME, 14, 2, topic, NULL, "The subscribed topic"},
    {"STATE", COLUMN_TEXT, 8, 0, state, NULL,
     "Online, offline, or orphaned: offline with messages for longer than orphan_after"},
    {"OFFLINE", COLUMN_FIGURE, 8, 1, offline_for, format_duration,
     "The least time that the subscriber has been offline; the broker does not record it"},
    {"PENDING", COLUMN_FIGURE, 9, 0, pending, format_count,
     "Messages that wait for the subscriber"},
    {"GROWTH", COLUMN_FIGURE, 9, 1, growth, format_growth,
     "The change in PENDING over the last 24 polls, with a chart of PENDING"},
    {NULL, COLUMN_SPARKLINE, 10, 3, level, NULL, NULL},
    {"INFLIGHT", COLUMN_FIGURE, 7, 4, in_flight, format_count,
     "Messages dispatched to the subscriber and not yet acknowledged"},
};

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const SubscriptionRow, row, context->snapshot->catalog->subscriptions)
        *ARRAY_PUSH(context->arena, found) = row;
    return found;
}

static RowId row_id(const void *row)
{
    const SubscriptionRow *self = row;
    return (RowId){self->subscription->client_id, self->subscription->name, .broker = self->broker};
}

static Target target(const ViewContext *context, RowId row)
{
    (void)context;
    return (Target){OPERAND_SUBSCRIPTION, row.name, .qualifier = row.qualifier};
}

static void detail(ViewRow row, Panel *panel)
{
    const Subscription *subscription = subscription_of(row);
    line_printf(row.context->arena, &panel->title, STYLE_TITLE, ":%s", subscription->name);
    panel_text(panel, "client", STYLE_TEXT, subscription->client_id);
    panel_text(panel, "name", STYLE_TEXT, subscription->name);
    panel_text(panel, "topic", STYLE_TEXT, subscription->topic);
    panel_optional(panel, "selector", STYLE_TEXT, subscription->selector);
    figures_add_tristate(panel, "state", subscription->online, cell_text("online", STYLE_GOOD),
                         cell_text("offline: the store keeps its messages", STYLE_WARNING));
    const Idleness *offline = offline_info(row);
    if (offline) {
        panel_printf(panel, "since", STYLE_TEXT, "%s or earlier",
                     format_date(row.context->arena, offline->offline_since));
        figures_add_tristate(panel, "orphaned", offline->orphaned,
                             cell_text("yes: see Findings", STYLE_CRITICAL),
                             cell_text("no", STYLE_TEXT));
    }
    panel_count(panel, "pending", subscription->pending);
    figures_add_growth(panel, subscription->growth, format_growth);
    figures_plot_level(panel, "pending", format_count, subscription->pending, subscription->growth);
    panel_count(panel, "in flight", subscription->in_flight);
    panel_count(panel, "enqueued", subscription->enqueued);
    panel_count(panel, "dequeued", subscription->dequeued);
}

static void page(const ViewContext *context, Page *page)
{
    page_list_state(context, page, &context->snapshot->catalog->subscriptions_state,
                    "There are no durable subscriptions.");
}

const View VIEW_DURABLES = {
    .name = "Durables",
    .help = "Durable topic subscriptions, the most pending first.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 5,
    .per_broker = true,
    .rows = rows,
    .row_id = row_id,
    .target = target,
    .detail = detail,
    .children = DESTINATION_VIEWS,
};
