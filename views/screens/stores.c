/* The Stores view: a plain KahaDB or the stores of mKahaDB, and the scheduler's store. */
#include <math.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "views/screens/journal.h"
#include "views/screens/scheduled.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

enum { MAX_DESTINATIONS = 200 };

static const struct {
    const char *description;
    bool has_destinations;
} KINDS[] = {
    [STORE_KAHADB] = {"a plain KahaDB", true},
    [STORE_FILTERED] = {"an mKahaDB store, for the destinations that match its filter", true},
    [STORE_CATCH_ALL] = {"the mKahaDB store for what matches no filter", true},
    [STORE_PER_DESTINATION] = {"an mKahaDB store made for one destination", true},
    [STORE_TRANSACTIONS] = {"mKahaDB's journal of transactions that span stores", false},
    [STORE_SCHEDULER] = {"the scheduler's store of delayed messages", false},
};

static const Store *store_of(ViewRow row)
{
    return row.item;
}

static Cell label(ViewRow row)
{
    return cell_text(store_of(row)->label,
                     KINDS[store_of(row)->kind].has_destinations ? STYLE_TEXT : STYLE_LABEL);
}

static Cell journals(ViewRow row)
{
    return cell_count(store_of(row)->journal_files);
}

static Cell used(ViewRow row)
{
    return cell_count(store_of(row)->used_bytes);
}

static Cell apparent(ViewRow row)
{
    return cell_figure(figure_of(store_of(row)->apparent_bytes), STYLE_LABEL);
}

static Cell index_size(ViewRow row)
{
    return store_of(row)->kind == STORE_TRANSACTIONS ? cell_none()
                                                     : cell_count(store_of(row)->index_bytes);
}

static Cell growth(ViewRow row)
{
    return cell_figure(trend_mean(store_of(row)->growth), STYLE_TEXT);
}

/* Returns how much the stores can still grow: the smaller of the disk's free space and what the
 * broker's store limit allows. */
static double bytes_available(const Broker *broker)
{
    const BrokerStats *stats = broker->stats;
    double allowed = stats && stats->store_limit > 0
                         ? (double)stats->store_limit * (1 - figure_of(stats->store_percent) / 100)
                         : NAN;
    return fmin(allowed, figure_of(broker->filesystem.free_bytes));
}

static Cell full_in(ViewRow row)
{
    const Store *store = row.item;
    double available = bytes_available(&row.context->snapshot->brokers[store->broker]);
    double time = (available < 0 ? 0 : available) / trend_mean(store->growth) * SECOND;
    if (trend_mean(store->growth) <= 0 || time > 365.0 * DAY)
        return cell_none();
    return cell_figure(time, STYLE_TEXT);
}

static Cell level(ViewRow row)
{
    return cell_level(store_of(row)->growth);
}

static Cell destinations(ViewRow row)
{
    const Store *store = row.item;
    return KINDS[store->kind].has_destinations ? cell_count(store->destinations) : cell_none();
}

static Cell messages(ViewRow row)
{
    const Store *store = row.item;
    return KINDS[store->kind].has_destinations ? cell_count(store->messages) : cell_none();
}

static Cell directory(ViewRow row)
{
    return cell_text(store_of(row)->directory, STYLE_LABEL);
}

/* Journals are scanned only on request, so the result is shown with its age. */
static Cell pinned_by(ViewRow row)
{
    const ScanSummary *scan = store_of(row)->scan;
    if (store_of(row)->kind == STORE_SCHEDULER)
        return cell_none();
    if (!scan)
        return cell_text(row.context->pair ? "not scanned" : NULL, STYLE_FAINT);
    Arena *arena = row.context->arena;
    const char *name = scan->holder ? scan->holder : "nothing",
               *queue = str_after(name, "queue://");
    const char *age = format_duration(arena, fmax(figures_age(row.context, scan->scanned_at), 0));
    return cell_text(arena_printf(arena, "%s (%s)", queue ? queue : name, age), STYLE_TEXT);
}

static const Column COLUMNS[] = {
    {"STORE", COLUMN_NAME, 22, 0, label, NULL, "The store, named after its mKahaDB filter"},
    {"JOURNALS", COLUMN_FIGURE, 6, 1, journals, format_count, "Journal files"},
    {"USED", COLUMN_FIGURE, 8, 0, used, format_bytes, "Bytes written to the journal files"},
    {"FILES", COLUMN_FIGURE, 8, 7, apparent, format_bytes,
     "The size of the journal files as ls shows it, which includes preallocated space"},
    {"INDEX", COLUMN_FIGURE, 8, 2, index_size, format_bytes, "The size of db.data"},
    {"GROWTH", COLUMN_FIGURE, 13, 3, growth, format_byte_growth,
     "The change in USED over the last 24 polls, with a chart of USED"},
    {NULL, COLUMN_SPARKLINE, 10, 6, level, NULL, NULL},
    {"FULL IN", COLUMN_FIGURE, 8, 6, full_in, format_duration,
     "When this growth alone would fill the disk or the storeUsage limit, if within a year"},
    {"DESTS", COLUMN_FIGURE, 6, 4, destinations, format_count, "Queues and topics in the store"},
    {"MESSAGES", COLUMN_FIGURE, 9, 5, messages, format_count, "Messages in the store's queues"},
    {"PINNED BY", COLUMN_TEXT, 16, 2, pinned_by, NULL,
     "What pinned the most journal files at the latest scan, and the age of that scan"},
    {"DIRECTORY", COLUMN_NAME, 20, 8, directory, NULL,
     "The store's subdirectory of the store directory"},
};

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    FOR_EACH (const Store, store, context->snapshot->catalog->stores)
        *ARRAY_PUSH(context->arena, found) = store;
    return found;
}

static RowId row_id(const void *row)
{
    const Store *store = row;
    return (RowId){store->label, store->directory, .broker = store->broker};
}

static Target target(const ViewContext *context, RowId row)
{
    const Store *store = catalog_store(context->live->catalog, row.broker, row.qualifier);
    if (!store || !KINDS[store->kind].has_destinations)
        return (Target){0};
    return (Target){OPERAND_STORE, row.qualifier, .title = row.name};
}

typedef struct {
    /* the extra slot takes the item that drops out */
    const Destination *items[MAX_DESTINATIONS + 1];
    size_t total;
} Deepest;

/* Keeps the deepest destinations in order. This runs on every frame, so it avoids sorting the
 * destinations that will not be shown. */
static void insert_by_depth(Deepest *deepest, const Destination *destination)
{
    size_t at = MIN(deepest->total, MAX_DESTINATIONS);
    for (; at > 0 && deepest->items[at - 1]->depth < destination->depth; at--)
        deepest->items[at] = deepest->items[at - 1];
    deepest->items[at] = destination;
    deepest->total++;
}

static void add_destination(Panel *panel, const Destination *destination)
{
    bool topic = destination->kind == DESTINATION_TOPIC;
    Style style = topic || !destination->depth ? STYLE_FAINT : STYLE_ACCENT;
    const char *depth = format_count(panel->arena, figure_of(destination->depth));
    Line line = line_format(panel->arena, style, "%9s  ", topic ? "topic" : depth);
    line_add(panel->arena, &line, STYLE_TEXT, destination->name);
    panel_add(panel, "", line)->full_width = true;
}

static void add_destinations(const ViewContext *context, const Store *store, Panel *panel)
{
    Deepest inside = {0};
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (row->store == store && !row->destination->advisory)
            insert_by_depth(&inside, row->destination);
    panel_heading(panel, "Destinations, by depth");
    if (!inside.total) {
        bool none = store->destinations == 0;
        panel_paragraphs(panel, none ? STYLE_FAINT : STYLE_UNKNOWN, none ? "None." : "Not known.");
        return;
    }
    for (size_t i = 0; i < inside.total && i < MAX_DESTINATIONS; i++)
        add_destination(panel, inside.items[i]);
    if (inside.total > MAX_DESTINATIONS)
        panel_paragraphs(panel, STYLE_LABEL,
                         arena_printf(context->arena, "and %zu more: filter Queues by this store",
                                      inside.total - MAX_DESTINATIONS));
}

static void detail(ViewRow row, Panel *panel)
{
    const Store *store = row.item;
    panel_text(panel, "store", STYLE_TEXT, store->label);
    panel_text(panel, "kind", STYLE_TEXT, KINDS[store->kind].description);
    panel_optional(panel, "filter", STYLE_TEXT, store->filter);
    panel_text(panel, "path", STYLE_TEXT, store->path);
    panel_count(panel, "journals", store->journal_files);
    panel_figure(panel, "used", format_bytes, figure_of(store->used_bytes));
    panel_figure(panel, "files", format_bytes, figure_of(store->apparent_bytes));
    if (store->kind != STORE_TRANSACTIONS)
        panel_figure(panel, "index", format_bytes, figure_of(store->index_bytes));
    figures_add_growth(panel, store->growth, format_byte_growth);
    figures_plot_level(panel, "used", format_bytes, store->used_bytes, store->growth);
    if (store->scan)
        panel_text(panel, "pinned by", STYLE_TEXT, pinned_by(row).text);
    if (KINDS[store->kind].has_destinations)
        add_destinations(row.context, store, panel);
}

static void page(const ViewContext *context, Page *page)
{
    page_list_state(context, page, &context->snapshot->catalog->stores_state,
                    "There is no KahaDB store.");
}

const View VIEW_STORES = {
    .name = "Stores",
    .help = "The message stores on the shared filesystem. Enter scans a store's journals and shows "
            "what pins each file; d lists its destinations.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = rows,
    .row_id = row_id,
    .target = target,
    .detail = detail,
    .children = VIEWS(&VIEW_JOURNAL, &VIEW_SCHEDULED),
};
