/* KahaDB, the stores of mKahaDB, and the scheduler's. */
#include <math.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "views/figures.h"
#include "views/journal.h"
#include "views/tabs.h"

enum { MOST_DESTINATIONS = 200 };

static const struct {
    const char *words;
    bool has_destinations;
} KINDS[] = {
    [STORE_KAHADB] = {"a plain KahaDB", true},
    [STORE_FILTERED] = {"an mKahaDB store, for the destinations that match its filter", true},
    [STORE_CATCH_ALL] = {"the mKahaDB store for what matches no filter", true},
    [STORE_PER_DESTINATION] = {"an mKahaDB store made for one destination", true},
    [STORE_TRANSACTIONS] = {"mKahaDB's journal of transactions that span stores", false},
    [STORE_SCHEDULER] = {"the scheduler's store of delayed messages", false},
};

static const Store *store_of(const void *row)
{
    return row;
}

static Value label(const Scene *scene, const void *row)
{
    (void)scene;
    return value_text(store_of(row)->label,
                      KINDS[store_of(row)->kind].has_destinations ? STYLE_TEXT : STYLE_LABEL);
}

static Value journals(const Scene *scene, const void *row)
{
    (void)scene;
    return value_count(store_of(row)->journal_files);
}

static Value used(const Scene *scene, const void *row)
{
    (void)scene;
    return value_count(store_of(row)->used_bytes);
}

static Value apparent(const Scene *scene, const void *row)
{
    (void)scene;
    return value_figure(figure_of(store_of(row)->apparent_bytes), STYLE_LABEL);
}

static Value index_size(const Scene *scene, const void *row)
{
    (void)scene;
    return store_of(row)->kind == STORE_TRANSACTIONS ? value_none()
                                                     : value_count(store_of(row)->index_bytes);
}

static Value growth(const Scene *scene, const void *row)
{
    (void)scene;
    return value_figure(trend_mean(store_of(row)->growth), STYLE_TEXT);
}

/* What the stores may still take: the less of the disk's free space and the broker's limit. */
static double room_for(const Broker *broker)
{
    const Pulse *pulse = broker->pulse;
    double allowed = pulse && pulse->store_limit > 0
                         ? (double)pulse->store_limit * (1 - figure_of(pulse->store_percent) / 100)
                         : NAN;
    return fmin(allowed, figure_of(broker->filesystem.free_bytes));
}

static Value full_in(const Scene *scene, const void *row)
{
    const Store *store = row;
    double room = room_for(&scene->snapshot->brokers[store->broker]);
    double time = (room < 0 ? 0 : room) / trend_mean(store->growth) * SECOND;
    if (trend_mean(store->growth) <= 0 || time > 365.0 * DAY)
        return value_none();
    return value_figure(time, STYLE_TEXT);
}

static Value level(const Scene *scene, const void *row)
{
    (void)scene;
    return value_level(store_of(row)->growth);
}

static Value destinations(const Scene *scene, const void *row)
{
    (void)scene;
    const Store *store = row;
    return KINDS[store->kind].has_destinations ? value_count(store->destinations) : value_none();
}

static Value messages(const Scene *scene, const void *row)
{
    (void)scene;
    const Store *store = row;
    return KINDS[store->kind].has_destinations ? value_count(store->messages) : value_none();
}

static Value directory(const Scene *scene, const void *row)
{
    (void)scene;
    return value_text(store_of(row)->directory, STYLE_LABEL);
}

/* A scan is made only on request, so what it found is shown with its age. */
static Value held_by(const Scene *scene, const void *row)
{
    const ScanNote *scan = store_of(row)->scan;
    if (store_of(row)->kind == STORE_SCHEDULER)
        return value_none();
    if (!scan)
        return value_text(scene->pair ? "not scanned" : NULL, STYLE_FAINT);
    const char *holder = scan->holder ? scan->holder : "nothing",
               *queue = str_after(holder, "queue://");
    const char *age = format_duration(scene->arena, fmax(figures_age(scene, scan->scanned_at), 0));
    return value_text(arena_printf(scene->arena, "%s (%s)", queue ? queue : holder, age),
                      STYLE_TEXT);
}

static const Column COLUMNS[] = {
    {"STORE", COLUMN_NAME, 22, 0, label, NULL, "The store, by the filter that fills it"},
    {"JOURNALS", COLUMN_FIGURE, 6, 1, journals, format_count, "Journal files"},
    {"USED", COLUMN_FIGURE, 8, 0, used, format_bytes, "Bytes written to the journal files"},
    {"FILES", COLUMN_FIGURE, 8, 7, apparent, format_bytes,
     "Their size as ls shows it: journal files are preallocated"},
    {"INDEX", COLUMN_FIGURE, 8, 2, index_size, format_bytes, "The size of db.data"},
    {"GROWTH", COLUMN_FIGURE, 13, 3, growth, format_byte_growth,
     "The change in bytes used, over the last 24 readings; beside it, the bytes used"},
    {NULL, COLUMN_SPARKLINE, 10, 6, level, NULL, NULL},
    {"FULL IN", COLUMN_FIGURE, 8, 6, full_in, format_duration,
     "When this growth alone would fill the disk or the storeUsage limit, if within a year"},
    {"DESTS", COLUMN_FIGURE, 6, 4, destinations, format_count, "Queues and topics that live in it"},
    {"MESSAGES", COLUMN_FIGURE, 9, 5, messages, format_count, "Messages in its queues"},
    {"HELD BY", COLUMN_TEXT, 16, 2, held_by, NULL,
     "What holds the most journal files, by the latest scan, and that scan's age"},
    {"FOLDER", COLUMN_NAME, 20, 8, directory, NULL, "Its folder, within the store's"},
};

static Rows rows(const Scene *scene)
{
    Rows found = {0};
    FOR_EACH (const Store, store, scene->snapshot->catalog->stores)
        *ARRAY_PUSH(scene->arena, found) = store;
    return found;
}

static Identity identity(const void *row)
{
    const Store *store = row;
    return (Identity){store->label, store->directory, .broker = store->broker};
}

typedef struct {
    const Destination *items[MOST_DESTINATIONS + 1]; /* the last is room to fall off into */
    size_t offered;
} Deepest;

/* This runs on every frame, so it does not sort what will not be shown. */
static void offer(Deepest *deepest, const Destination *destination)
{
    size_t at = MIN(deepest->offered, MOST_DESTINATIONS);
    for (; at > 0 && deepest->items[at - 1]->depth < destination->depth; at--)
        deepest->items[at] = deepest->items[at - 1];
    deepest->items[at] = destination;
    deepest->offered++;
}

static void add_destination(Panel *panel, const Destination *destination)
{
    bool topic = destination->kind == DESTINATION_TOPIC;
    Line line = {0};
    line_printf(panel->arena, &line, topic || !destination->depth ? STYLE_FAINT : STYLE_ACCENT,
                "%9s  ",
                topic ? "topic" : format_count(panel->arena, figure_of(destination->depth)));
    line_add(panel->arena, &line, STYLE_TEXT, destination->name);
    panel_add(panel, "", line)->full_width = true;
}

static void add_destinations(const Scene *scene, const Store *store, Panel *panel)
{
    Deepest inside = {0};
    FOR_EACH (const DestinationRow, row, scene->snapshot->catalog->destinations)
        if (row->store == store && !row->destination->advisory)
            offer(&inside, row->destination);
    panel_heading(panel, "Destinations, by depth");
    if (!inside.offered) {
        bool none = store->destinations == 0;
        panel_paragraphs(panel, none ? STYLE_FAINT : STYLE_UNKNOWN, none ? "None." : "Not known.");
        return;
    }
    for (size_t i = 0; i < inside.offered && i < MOST_DESTINATIONS; i++)
        add_destination(panel, inside.items[i]);
    if (inside.offered > MOST_DESTINATIONS)
        panel_paragraphs(panel, STYLE_LABEL,
                         arena_printf(scene->arena, "and %zu more: filter Queues by this store",
                                      inside.offered - MOST_DESTINATIONS));
}

static void detail(const Scene *scene, const void *row, Panel *panel)
{
    const Store *store = row;
    panel_text(panel, "store", STYLE_TEXT, store->label);
    panel_text(panel, "kind", STYLE_TEXT, KINDS[store->kind].words);
    if (store->filter)
        panel_text(panel, "filter", STYLE_TEXT, store->filter);
    panel_text(panel, "path", STYLE_TEXT, store->path);
    panel_count(panel, "journals", store->journal_files);
    panel_figure(panel, "used", format_bytes, figure_of(store->used_bytes));
    panel_figure(panel, "files", format_bytes, figure_of(store->apparent_bytes));
    if (store->kind != STORE_TRANSACTIONS)
        panel_figure(panel, "index", format_bytes, figure_of(store->index_bytes));
    figures_add_growth(panel, store->growth, format_byte_growth);
    if (store->scan)
        panel_text(panel, "held by", STYLE_TEXT, held_by(scene, row).text);
    if (KINDS[store->kind].has_destinations)
        add_destinations(scene, store, panel);
}

static void page(const Scene *scene, Page *page)
{
    page_list_state(scene, page, &scene->snapshot->catalog->stores_state,
                    "There is no KahaDB store.");
}

const View VIEW_STORES = {
    .name = "Stores",
    .help = "The message stores on the shared filesystem. Enter scans a store's journals and says "
            "what holds each; d lists its destinations.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .per_broker = true,
    .rows = rows,
    .identity = identity,
    .detail = detail,
    .child = &VIEW_JOURNAL,
};
