#include "probes/messages/message_list.h"

#include <stdarg.h>

#include "probes/base/format.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/unstored.h"
#include "probes/model/names.h"

enum {
    /* Past maxBrowsePageSize, the broker's work for a browse grows with the square of the depth. */
    SHORT_QUEUE_MESSAGES = 5000,
    SHORT_QUEUE_BYTES = 16 * 1024 * 1024,
    SMALL_STORE_BYTES = 256 * 1024 * 1024, /* a first scan takes a few seconds */
};

static void add_caveat(MessageList *list, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_caveat(MessageList *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_PUSH(list->arena, list->source.caveats) = arena_vprintf(list->arena, format, arguments);
    va_end(arguments);
}

static const Broker *broker_of(const MessageList *list)
{
    return &list->live.access->snapshot->brokers[list->live.broker];
}

static const Catalog *catalog_of(const MessageList *list)
{
    return list->live.access->snapshot->catalog;
}

/* What the broker lists */

static const SubscriptionRow *find_subscription(const MessageList *list)
{
    FOR_EACH (const SubscriptionRow, row, catalog_of(list)->subscriptions)
        if (row->broker == list->live.broker &&
            subscription_has_key(row->subscription, list->target))
            return row;
    return NULL;
}

static bool broker_lists_all(const MessageList *list)
{
    const Inventory *inventory = catalog_of(list)->inventories[list->live.broker];
    return inventory && inventory->has_destinations && inventory->has_subscriptions &&
           !inventory->caveat;
}

static bool fail_not_found(MessageList *list, Error *error)
{
    Arena *arena = list->arena;
    const char *queue = queue_in_address(list->target), *name = queue ? queue : list->target;
    const char *otherwise = "amqtop status --json lists them";
    Strings names = {0};
    FOR_EACH (const DestinationRow, row, catalog_of(list)->destinations)
        if (row->destination->kind == DESTINATION_QUEUE)
            *ARRAY_PUSH(arena, names) = row->destination->name;
        else if (str_equal(row->destination->name, name))
            otherwise = "that is a topic; name one of its durable subscriptions, as CLIENT:NAME";
    FOR_EACH (const SubscriptionRow, row, catalog_of(list)->subscriptions)
        *ARRAY_PUSH(arena, names) =
            subscription_key(arena, row->subscription->client_id, row->subscription->name);
    return FAIL(error, ERROR_NOT_FOUND, "%s no queue or durable subscription named %.200s; %s",
                list->stored.source ? "the journals have" : "the broker shows", name,
                spelling_suggestion(arena, name, names, otherwise));
}

/* Describing the source */

static void describe_browse(MessageList *list)
{
    const BrowsedMessages *browsed = &list->browsed;
    MessageSource *source = &list->source;
    source->method = browsed->is_preview ? "jmx" : "browse";
    source->text = arena_printf(list->arena, "a %sbrowse of %s", browsed->is_preview ? "JMX " : "",
                                broker_of(list)->name);
    source->total = (Number)browsed->frames.count;
    source->is_preview = browsed->is_preview;
    source->lacks_newest = browsed->shortfall && known(source->depth);
    source->complete = !browsed->shortfall ? YES : source->lacks_newest ? NO : TRI_UNKNOWN;
    if (source->lacks_newest)
        add_caveat(list, "These are only the first %s of %s: %s.",
                   format_count(list->arena, (double)source->total),
                   format_plural(list->arena, source->depth, "message"),
                   browsed->is_preview ? "JMX shows one page" : browsed->shortfall);
    else if (browsed->shortfall)
        add_caveat(list, "The queue's depth is unknown, so it may have more messages.");
    if (browsed->lacks_bodies)
        add_caveat(list, "The bodies are too large for JMX, so only the headers were fetched.");
    else if (browsed->is_preview)
        add_caveat(list, "JMX shows only the first 255 bytes of a bytes message, and no body of an "
                         "object or a stream.");
}

/* Only a broker that may be active can have messages that the journals lack. */
static bool may_be_active(const MessageList *list)
{
    for (size_t i = 0; i < BROKER_COUNT(list->live.access->snapshot); i++) {
        Role role = list->live.access->snapshot->brokers[i].role;
        if (role != ROLE_DOWN && role != ROLE_STANDBY && role != ROLE_RECOVERING)
            return true;
    }
    return false;
}

/* A queue's depth has the messages that a prepared transaction has consumed, until a restart. */
static Number count_held_in_depth(const MessageList *list)
{
    const Inventory *inventory = catalog_of(list)->inventories[list->live.broker];
    Number held = list->stored.held;
    FOR_EACH (const XaTransaction, transaction, inventory->transactions)
        if (transaction->recovered)
            held -= transaction_works_sum(transaction->works, list->target).acks;
    return held > 0 ? held : 0;
}

static UnstoredCount estimate_unstored(const MessageList *list, const QueueReadings *readings)
{
    const StoredBacklog *stored = &list->stored;
    if (list->live.row && stored->parts.count)
        return unstored_count(stored->parts.items[0].scanner, list->target, readings,
                              stored->total + count_held_in_depth(list));
    /* An offline subscription is given no non-persistent messages. */
    const SubscriptionRow *durable = find_subscription(list);
    bool none = durable ? durable->subscription->online == NO : !may_be_active(list);
    return (UnstoredCount){0, none ? 0 : INT64_MAX};
}

/* mKahaDB's directory names are not for people. */
static const char *store_title(const MessageList *list, const char *path)
{
    FOR_EACH (const Store, store, catalog_of(list)->stores)
        if (store->kind != STORE_KAHADB && str_equal(store->path, path))
            return arena_printf(list->arena, "the store for %s", store->label);
    return path;
}

static void describe_stores(MessageList *list)
{
    Strings paths = {0};
    FOR_EACH (const StoredPart, part, list->stored.parts) {
        const StoreScan *scan = store_scanner_result(part->scanner);
        *ARRAY_PUSH(list->arena, paths) = store_title(list, scan->path);
        if (!scan->damage.count)
            continue;
        list->source.complete = NO;
        add_caveat(list,
                   "The journals are damaged in %s, so messages may be missing, and consumed ones "
                   "may be listed. See amqtop journal.",
                   format_plural(list->arena, (Number)scan->damage.count, "place"));
    }
    list->source.text =
        arena_printf(list->arena, "the journals in %s", str_join(list->arena, paths, " and "));
    if (paths.count > 1)
        add_caveat(list, "The messages are in %zu stores, and are listed store by store.",
                   paths.count);
    if (list->live.access->snapshot->contested == YES) {
        list->source.complete = NO;
        add_caveat(list, "Two brokers wrote to this store, so the list mixes their messages, and "
                         "lacks any that were overwritten.");
    }
}

static void describe_journals(MessageList *list, UnstoredCount unstored)
{
    MessageSource *source = &list->source;
    source->method = "journals";
    source->total = list->stored.total;
    source->complete = unstored.min > 0 ? NO : unstored.max > 0 ? TRI_UNKNOWN : YES;
    if (unstored.min > 0)
        add_caveat(list, "The journals lack %s%s of the queue, such as non-persistent ones.",
                   unstored.min < unstored.max ? "at least " : "",
                   format_plural(list->arena, unstored.min, "message"));
    else if (unstored.max > 0)
        add_caveat(list, "The journals have no non-persistent messages, and there may be some.");
    if (list->stored.held)
        add_caveat(list, "A prepared transaction holds %s more; see amqtop transactions.",
                   format_plural(list->arena, list->stored.held, "message"));
    describe_stores(list);
}

/* Choosing the source */

static bool is_short(const QueueStats *stats)
{
    return stats->depth <= SHORT_QUEUE_MESSAGES && stats->stored_bytes <= SHORT_QUEUE_BYTES &&
           stats->memory_bytes <= SHORT_QUEUE_BYTES;
}

/* A browse that the broker would barely notice is better than the first scan of a large store. */
static bool prefers_browse(const MessageList *list)
{
    const LiveQueue *live = &list->live;
    const ProcessTable *table = live->access->observed[live->broker].table;
    const Store *store =
        catalog_destination(catalog_of(list), live->broker, DESTINATION_QUEUE, live->row->name)
            ->store;
    bool slow_scan = store && !store->scan && store->used_bytes > SMALL_STORE_BYTES;
    if (table && table->installation && browse_may_mark_redelivered(&table->installation->xml))
        return false;
    /* Only a browse can tell the messages of one broker of a split-brain from the other's. */
    return live->access->snapshot->contested == YES ||
           (is_short(&live->stats) &&
            (!live->stats.depth || browse_stays_in_memory(&live->stats) || slow_scan));
}

/* Each try_*() leaves in `why_not` why its source cannot be used. */
static void try_browse(MessageList *list, bool preview, Error *why_not)
{
    LiveQueue *live = &list->live;
    const char *harm =
        (preview ? live_queue_why_not_preview : live_queue_why_not_browse)(list->arena, live);
    if (harm)
        error_set(why_not, ERROR_FORBIDDEN, "%s", harm);
    else
        live_queue_browse(live, preview, NULL, &list->browsed, why_not);
}

static bool has_whole_browse(const MessageList *list)
{
    return list->browsed.arena && !list->browsed.shortfall;
}

/* If the broker stops answering, the journals are still of use. */
static void take_readings(MessageList *list, QueueReadings *readings)
{
    LiveQueue *live = &list->live;
    for (int i = 0; live->row && i < UNSTORED_READINGS; i++)
        if (live_queue_refresh(live, &(Error){0}))
            *ARRAY_PUSH(list->arena, *readings) = live->stats;
        else
            live->row = NULL;
}

static UnstoredCount try_journals(MessageList *list, Error *why_not)
{
    const LiveQueue *live = &list->live;
    QueueReadings readings = {0};
    if (!live->access->links[live->broker].ssh) {
        error_set(why_not, ERROR_FAILED, "the journals are read over SSH; set `ssh` for %s",
                  broker_of(list)->name);
    } else {
        take_readings(list, &readings);
        if (stored_backlog_open(&list->stored, live->access, live->broker, list->target, why_not))
            take_readings(list, &readings);
    }
    return estimate_unstored(list, &readings);
}

/* Keeps the source with more messages, and describes it. */
static bool settle(MessageList *list, UnstoredCount unstored, const Error *no_browse,
                   const Error *no_journals, Error *error)
{
    if (list->browsed.arena && (has_whole_browse(list) || !list->stored.source ||
                                (Number)list->browsed.frames.count > list->stored.total)) {
        stored_backlog_close(&list->stored);
        describe_browse(list);
    } else if (list->stored.source) {
        arena_free(list->browsed.arena);
        list->browsed = (BrowsedMessages){0};
        describe_journals(list, unstored);
    } else if (no_browse->kind) {
        return FAIL(error, no_browse->kind, "%.200s cannot be browsed: %s. Nor can %s: %s",
                    list->target, no_browse->text, "its journals be read", no_journals->text);
    } else {
        return FAIL(error, no_journals->kind, "%.200s can be read only from the journals, but %s",
                    list->target, no_journals->text);
    }
    bool lacking = list->source.complete == NO;
    if (no_browse->kind && (list->source.is_preview || (lacking && unstored.min > 0)))
        add_caveat(list, "The queue was not browsed in full, because %s.", no_browse->text);
    if (no_journals->kind && lacking)
        add_caveat(list, "The journals were not read: %s.", no_journals->text);
    if (list->live.row && list->live.stats.prioritized == YES)
        add_caveat(list,
                   "The list is in the order of arrival, and the broker delivers by priority.");
    return true;
}

static bool choose_source(MessageList *list, Error *no_browse, Error *error)
{
    const LiveQueue *live = &list->live;
    Error no_journals = {0};
    UnstoredCount unstored = {0};
    if (live->row && prefers_browse(list))
        try_browse(list, false, no_browse);
    if (!has_whole_browse(list) && !access_is_cancelled(live->access, error))
        unstored = try_journals(list, &no_journals);

    /* The broker is asked for what the journals lack, if it can give more than they have. */
    bool wants_more =
        live->row && !list->browsed.arena && (!list->stored.source || unstored.min > 0);
    if (wants_more && !no_browse->kind && list->stored.total < LIVE_QUEUE_MESSAGES &&
        !access_is_cancelled(live->access, error))
        try_browse(list, false, no_browse);
    if (wants_more && !list->browsed.arena && !list->stored.total &&
        !access_is_cancelled(live->access, error))
        try_browse(list, true, no_browse);

    if (access_is_cancelled(live->access, error))
        return false;
    if (list->stored.source && !list->stored.exists && !known(list->source.depth) && !live->row)
        return fail_not_found(list, error);
    return settle(list, unstored, no_browse, &no_journals, error);
}

bool message_list_open(MessageList *list, const PairAccess *access, size_t broker,
                       const char *target, Error *error)
{
    Arena *arena = arena_new();
    *list = (MessageList){arena, arena_strdup(arena, target), .source.depth = UNKNOWN,
                          .live = {access, broker, .row = NULL}};
    LiveQueue *live = &list->live;
    const char *queue = queue_in_address(target);
    const DestinationRow *row =
        queue ? catalog_destination(catalog_of(list), broker, DESTINATION_QUEUE, queue) : NULL;
    const SubscriptionRow *durable = queue ? NULL : find_subscription(list);
    if (!row && !durable && broker_lists_all(list))
        return fail_not_found(list, error);

    Error no_browse = {0};
    const BrokerStats *stats = broker_of(list)->stats;
    if (row && stats && stats->mbean) {
        const BrokerLinks *links = &access->links[broker];
        live->jolokia = jolokia_new(links->config, links->login, links->ssh);
        live->row = row->destination;
        if (live_queue_refresh(live, &no_browse))
            list->source.depth = live->stats.depth;
        else
            live->row = NULL;
    } else if (queue) {
        const char *note = catalog_of(list)->destinations_state.note;
        error_set(&no_browse, ERROR_FAILED, "%s", note ? note : "no broker lists it");
    } else if (durable) {
        const Subscription *subscription = durable->subscription;
        list->source.depth = number_add(subscription->pending, subscription->in_flight);
    }
    return choose_source(list, &no_browse, error);
}

void message_list_close(MessageList *list)
{
    stored_backlog_close(&list->stored);
    arena_free(list->browsed.arena);
    jolokia_free(list->live.jolokia);
    arena_free(list->arena);
}
