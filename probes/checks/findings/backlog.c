#include "probes/checks/findings/backlog.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/model/names.h"

static const struct {
    const char *cause, *advice;
} GROWTH_CAUSES[] = {
    [GROWTH_UNKNOWN] = {"Unknown: only an active broker with Jolokia reports what is pending.",
                        "`amqtop journal` reads the pending messages from the journals."},
    [GROWTH_LEFTOVER] = {"Nothing is pending. The size is left over from an earlier backlog.",
                         NULL},
    [GROWTH_DLQ] = {"A dead letter queue: nobody consumes it, so its messages stay.",
                    "Empty that queue. " DEAD_LETTER_COMMANDS},
    [GROWTH_OFFLINE_SUBSCRIBER] = {"A durable subscription whose subscriber is offline.",
                                   "Bring its subscriber back. " SUBSCRIPTION_COMMAND},
    [GROWTH_SLOW_SUBSCRIBER] =
        {"A durable subscriber that is online, and does not keep up.",
         "Check whether that subscriber is hung. If it is only slow, speed it up."},
    [GROWTH_CONSUMER_LAG] =
        {"Consumer lag: a queue's messages are not consumed as fast as they arrive.",
         "Start or add consumers for that queue. If nobody needs its messages, `amqtop purge NAME` "
         "saves and removes them."},
    [GROWTH_PAUSED] = {PAUSED_CAUSE, RESUME_COMMAND},
    [GROWTH_TRANSACTION] = {"An unfinished XA transaction pins the files that it spans.",
                            "`amqtop transactions` lists the prepared ones, and the finding "
                            "prepared-transaction says how to resolve one."},
    [GROWTH_TX_STORE] = {"Transactions over several stores whose outcome is not yet known.",
                         "See the finding prepared-transaction."},
    [GROWTH_SCHEDULER] =
        {"Scheduled messages. Each job pins its journal file until it is due, and a repeating job "
         "until it is removed.",
         "Wait until they are due, or remove those that are not wanted with removeJob on the "
         "JobScheduler MBean. Check whether the redeliveryPlugin creates them."},
    [GROWTH_UNSCANNED] =
        {"Unknown. One old message pins a whole file, so the deepest queue need not be the cause.",
         "`amqtop journal` shows what pins each file, and this finding then uses that scan. See "
         "docs/runbooks/store-is-growing.md."},
    [GROWTH_SEVERAL] = {"Several destinations pin the same files, so emptying one frees none.",
                        "`amqtop journal` lists everything that pins each file."},
};

const DestinationRow *subscription_topic_row(const Catalog *catalog, const SubscriptionRow *row)
{
    const char *topic = row->subscription->topic;
    return topic ? catalog_destination(catalog, row->broker, DESTINATION_TOPIC, topic) : NULL;
}

static Backlog empty_backlog(const Catalog *catalog, const Store *store)
{
    const Inventory *inventory = catalog->inventories[store->broker];
    if (store->kind == STORE_SCHEDULER)
        return (Backlog){UNKNOWN, UNKNOWN, .source.cause = GROWTH_SCHEDULER};
    if (store->kind == STORE_TRANSACTIONS)
        return (Backlog){UNKNOWN, UNKNOWN, .source.cause = GROWTH_TX_STORE};
    if (!inventory || !inventory->has_subscriptions || !known(store->messages))
        return (Backlog){UNKNOWN, UNKNOWN, .source.cause = GROWTH_UNKNOWN};
    if (inventory->transactions.count)
        return (Backlog){.source.cause = GROWTH_TRANSACTION};
    return (Backlog){.source.cause = inventory->caveat ? GROWTH_UNKNOWN : GROWTH_LEFTOVER};
}

static BacklogSource queue_source(const DestinationRow *row)
{
    const Destination *it = row->destination;
    GrowthCause cause = row->dlq            ? GROWTH_DLQ
                        : it->paused == YES ? GROWTH_PAUSED
                                            : GROWTH_CONSUMER_LAG;
    return (BacklogSource){cause, NULL, it->name, it->depth, it->stored_bytes};
}

static BacklogSource subscription_source(const Catalog *catalog, const SubscriptionRow *row)
{
    const Subscription *it = row->subscription;
    const DestinationRow *topic = subscription_topic_row(catalog, row);
    return (BacklogSource){it->online == NO ? GROWTH_OFFLINE_SUBSCRIBER : GROWTH_SLOW_SUBSCRIBER,
                           it->client_id, it->name, number_add(it->pending, it->in_flight),
                           topic ? topic->destination->stored_bytes : UNKNOWN};
}

static void add_source(Backlog *backlog, BacklogSource source)
{
    if (source.messages > 0)
        backlog->messages = number_add(backlog->messages, source.messages);
    if (source.messages > backlog->source.messages)
        backlog->source = source;
}

static void add_traffic(Backlog *backlog, const Destination *destination, Number dequeued)
{
    if (dequeued <= backlog->busiest_dequeued)
        return;
    backlog->busiest = destination;
    backlog->busiest_dequeued = dequeued;
}

Backlog *backlog_of_stores(const Catalog *catalog)
{
    const Store *stores = catalog->stores.items;
    Backlog *backlogs = xcalloc(catalog->stores.count + 1, sizeof *backlogs);
    FOR_EACH (const Store, store, catalog->stores)
        backlogs[store - stores] = empty_backlog(catalog, store);
    FOR_EACH (const DestinationRow, row, catalog->destinations) {
        const Destination *it = row->destination;
        if (!row->store)
            continue;
        Backlog *backlog = &backlogs[row->store - stores];
        backlog->bytes = number_add(backlog->bytes, it->stored_bytes);
        add_source(backlog, queue_source(row));
        if (it->kind == DESTINATION_QUEUE && !row->dlq)
            add_traffic(backlog, it, it->dequeued);
    }
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        const Subscription *it = row->subscription;
        const DestinationRow *topic = subscription_topic_row(catalog, row);
        /* A wildcard subscription has no topic row, so its store is known only without mKahaDB. */
        const Store *store = topic ? topic->store : catalog_store(catalog, row->broker, ".");
        if (store)
            add_source(&backlogs[store - stores], subscription_source(catalog, row));
        if (store && topic)
            add_traffic(&backlogs[store - stores], topic->destination, it->dequeued);
    }
    return backlogs;
}

void for_each_store(CheckRun *run, void (*visit)(CheckRun *, const Store *, const Backlog *))
{
    const Catalog *catalog = run->snapshot->catalog;
    if (!require_list(run, &catalog->stores_state))
        return;
    Backlog *backlogs = backlog_of_stores(catalog);
    FOR_EACH (const Store, store, catalog->stores) {
        if (store->broker && catalog_store(catalog, 0, store->directory))
            continue; /* in a split-brain both brokers show the one store */
        if (known(store->journal_files) && known(store->used_bytes))
            visit(run, store, &backlogs[store - catalog->stores.items]);
        else
            check_unavailable(run, "the journals of store %s could not be listed", store->label);
    }
    free(backlogs);
}

static void advise(CheckRun *run, const Store *store, BacklogSource source, const char *if_nothing)
{
    const char *names[] = {source.client_id, source.name, store->directory};
    run->finding->cause = GROWTH_CAUSES[source.cause].cause;
    Strings operands = source.client_id ? (Strings){names, .count = 2}
                                        : (Strings){&names[1], .count = !!source.name};
    if (source.cause == GROWTH_LEFTOVER)
        operands = (Strings){&names[2], .count = store->kind != STORE_KAHADB};
    const char *advice = GROWTH_CAUSES[source.cause].advice;
    set_advice(run,
               advice_with(run, source.cause == GROWTH_LEFTOVER ? if_nothing : advice, operands));
}

static void describe_jobs(CheckRun *run, const Store *store)
{
    const Inventory *inventory = run->snapshot->catalog->inventories[store->broker];
    if (!inventory || inventory->has_jobs == TRI_UNKNOWN) {
        add_evidence(run, "the broker did not say whether any job is pending");
    } else if (inventory->has_jobs == NO) {
        add_evidence(run, "no job is pending");
        run->finding->cause = "The jobs have run, and their files await the scheduler's clean-up.";
        set_advice(run, "Check again in a minute; the clean-up runs every 30 seconds.");
    } else {
        add_evidence(run, "the next job is due at %.40s, by the broker's clock",
                     inventory->next_job);
        if (known(inventory->jobs))
            add_evidence(run, "scheduled jobs: %s", count_text(run, inventory->jobs));
        else
            add_evidence(run,
                         "the jobs were not counted, since the broker loads them all for that");
    }
}

void backlog_explain(CheckRun *run, const Store *store, const Backlog *backlog,
                     const char *if_nothing)
{
    const BacklogSource *source = &backlog->source;
    advise(run, store, *source, if_nothing);
    if (known(backlog->messages))
        add_evidence(run, "pending in it: %s, %s", messages_text(run, backlog->messages),
                     bytes_text(run, backlog->bytes));
    if (source->client_id)
        add_evidence(run, "subscription %s:%s has the most: %s", source->client_id, source->name,
                     messages_text(run, source->messages));
    else if (source->name)
        add_evidence(run, "queue %s has the most: %s", source->name,
                     messages_text(run, source->messages));
    if (source->cause == GROWTH_SCHEDULER)
        describe_jobs(run, store);
}

static const char *age_of(CheckRun *run, const ScanSummary *scan)
{
    return duration_text(run, MAX(run->snapshot->wall_at - scan->scanned_at, 0));
}

static void cite_scan(CheckRun *run, const ScanSummary *scan)
{
    if (!scan->holder) {
        add_evidence(run, "a scan %s ago found no message that pins a file", age_of(run, scan));
        return;
    }
    add_evidence(run, "pinned by %s%s: %s of %s files, by a scan %s ago",
                 known(scan->frees_files) ? "" : "transaction ", scan->holder,
                 count_text(run, scan->files_pinned), count_text(run, scan->files),
                 age_of(run, scan));
    if (known(scan->frees_files))
        add_evidence(run, "it had %s; without them, %s of the files would be deleted",
                     messages_text(run, scan->pending), count_text(run, scan->frees_files));
}

/* Returns the current state of the queue or subscription that pinned the most files in the scan.
 * The scan is out of date if it covered less than half of the current files, or if that backlog has
 * been emptied since. */
static BacklogSource scanned_source(const Catalog *catalog, const Store *store)
{
    const ScanSummary *scan = store->scan;
    BacklogSource source = {.cause = GROWTH_UNSCANNED};
    if (!scan || !scan->holder || scan->files < store->journal_files / 2)
        return source;
    const Inventory *inventory = catalog->inventories[store->broker];
    if (!known(scan->frees_files))
        return inventory->transactions.count ? (BacklogSource){.cause = GROWTH_TRANSACTION}
                                             : source;
    const char *queue = queue_in_address(scan->holder);
    const DestinationRow *row =
        queue ? catalog_destination(catalog, store->broker, DESTINATION_QUEUE, queue) : NULL;
    if (row)
        source = queue_source(row);
    FOR_EACH (const SubscriptionRow, each, catalog->subscriptions)
        if (each->broker == store->broker && subscription_has_key(each->subscription, scan->holder))
            source = subscription_source(catalog, each);
    return source.messages <= 0 ? (BacklogSource){.cause = GROWTH_UNSCANNED}
           : scan->frees_files  ? source
                                : (BacklogSource){.cause = GROWTH_SEVERAL};
}

void backlog_explain_files(CheckRun *run, const Store *store, const Backlog *backlog,
                           const char *if_nothing)
{
    const Catalog *catalog = run->snapshot->catalog;
    backlog_explain(run, store, backlog, if_nothing);
    if (store->scan)
        cite_scan(run, store->scan);
    if (!backlog->source.name || !catalog->inventories[store->broker])
        return;
    BacklogSource scanned = scanned_source(catalog, store);
    bool is_alone = backlog->source.messages == backlog->messages &&
                    !catalog->inventories[store->broker]->transactions.count;
    if (scanned.cause != GROWTH_UNSCANNED ||
        !(is_alone || backlog->source.bytes > store->used_bytes / 2))
        advise(run, store, scanned, if_nothing);
}

void backlog_cite_deepest(CheckRun *run, const Store *store)
{
    const ScanSummary *scan = store->scan;
    if (scan && scan->deepest)
        add_evidence(run, "%s has the most in the index: %s, by a scan %s ago", scan->deepest,
                     messages_text(run, scan->deepest_pending), age_of(run, scan));
}
