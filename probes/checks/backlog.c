#include "probes/checks/backlog.h"

#include <sys/param.h>

#include "probes/checks/stores.h"
#include "probes/checks/survey.h"

static const struct {
    const char *cause, *advice;
} DRIVERS[] = {
    [DRIVER_UNSEEN] = {"Not known: only a broker that serves, with Jolokia, tells what is pending.",
                       "Look at the queues and subscriptions once the broker can be asked."},
    [DRIVER_NOTHING] = {"Nothing is pending: it is left over from an earlier backlog.", NULL},
    [DRIVER_DLQ] = {"A dead letter queue: nobody consumes it, so its messages stay.",
                    "Retry or purge the dead letters, and give them an expiration."},
    [DRIVER_SUBSCRIPTION] = {"A durable subscription that does not take its messages.",
                             "Bring its subscriber back, or delete the subscription."},
    [DRIVER_LAG] = {"Consumer lag: a queue's messages are not taken as fast as they come.",
                    "Start or add consumers for that queue, or purge it."},
    [DRIVER_TRANSACTION] = {"An unfinished XA transaction keeps the files that it spans.",
                            "See prepared-transaction."},
    [DRIVER_OWN_RECORDS] = {"Scheduled messages or transactions that are not yet finished.",
                            "Look at the scheduler's jobs, and at prepared-transaction."},
};

const DestinationRow *backlog_topic(const Catalog *catalog, const SubscriptionRow *row)
{
    const char *topic = row->subscription->topic;
    return topic ? catalog_destination(catalog, row->broker, DESTINATION_TOPIC, topic) : NULL;
}

static Backlog begin(const Catalog *catalog, const Store *store)
{
    const Inventory *inventory = catalog->inventories[store->broker];
    if (!store_holds_destinations(store))
        return (Backlog){UNKNOWN, UNKNOWN, .driver = DRIVER_OWN_RECORDS};
    if (!inventory || !inventory->has_subscriptions || !known(store->messages))
        return (Backlog){UNKNOWN, UNKNOWN, .driver = DRIVER_UNSEEN};
    if (inventory->transactions.count)
        return (Backlog){.driver = DRIVER_TRANSACTION};
    return (Backlog){.driver = inventory->caveat ? DRIVER_UNSEEN : DRIVER_NOTHING};
}

static void add_holder(Backlog *backlog, Driver driver, const char *client_id, const char *name,
                       Number held)
{
    if (held > 0)
        backlog->messages = number_add(backlog->messages, held);
    if (held <= backlog->held)
        return;
    backlog->driver = driver;
    backlog->client_id = client_id;
    backlog->holder = name;
    backlog->held = held;
}

static void add_traffic(Backlog *backlog, const Destination *destination, Number taken)
{
    if (taken <= backlog->busiest_taken)
        return;
    backlog->busiest = destination;
    backlog->busiest_taken = taken;
}

Backlog *backlog_of_stores(const Catalog *catalog)
{
    const Store *stores = catalog->stores.items;
    Backlog *backlogs = xcalloc(catalog->stores.count + 1, sizeof *backlogs);
    FOR_EACH (const Store, store, catalog->stores)
        backlogs[store - stores] = begin(catalog, store);
    FOR_EACH (const DestinationRow, row, catalog->destinations) {
        const Destination *it = row->destination;
        if (!row->store)
            continue;
        Backlog *backlog = &backlogs[row->store - stores];
        backlog->bytes = number_add(backlog->bytes, it->stored_bytes);
        add_holder(backlog, row->dlq ? DRIVER_DLQ : DRIVER_LAG, NULL, it->name, it->depth);
        if (it->kind == DESTINATION_QUEUE && !row->dlq)
            add_traffic(backlog, it, it->dequeued);
    }
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        const Subscription *it = row->subscription;
        const DestinationRow *topic = backlog_topic(catalog, row);
        /* One with a wildcard has no topic's row, and a plain KahaDB is then the only place. */
        const Store *store = topic ? topic->store : catalog_store(catalog, row->broker, ".");
        if (store)
            add_holder(&backlogs[store - stores], DRIVER_SUBSCRIPTION, it->client_id, it->name,
                       number_add(it->pending, it->in_flight));
        if (store && topic)
            add_traffic(&backlogs[store - stores], topic->destination, it->dequeued);
    }
    return backlogs;
}

void backlog_explain(Audit *audit, Finding *finding, const Backlog *backlog, const char *if_nothing)
{
    finding->cause = DRIVERS[backlog->driver].cause;
    finding->advice =
        backlog->driver == DRIVER_NOTHING ? if_nothing : DRIVERS[backlog->driver].advice;
    if (known(backlog->messages))
        audit_evidence(audit, finding, "pending in it: %s, %s",
                       survey_messages(audit, backlog->messages),
                       audit_bytes(audit, backlog->bytes));
    if (backlog->client_id)
        audit_evidence(audit, finding, "subscription %s:%s holds the most: %s", backlog->client_id,
                       backlog->holder, survey_messages(audit, backlog->held));
    else if (backlog->holder)
        audit_evidence(audit, finding, "queue %s holds the most: %s", backlog->holder,
                       survey_messages(audit, backlog->held));
}

static const char *age_of(Audit *audit, const ScanNote *scan)
{
    return audit_duration(audit, MAX(audit->facts->snapshot->wall_at - scan->scanned_at, 0));
}

void backlog_name_file_holder(Audit *audit, Finding *finding, const Store *store)
{
    const ScanNote *scan = store->scan;
    if (!scan) {
        audit_evidence(audit, finding,
                       "one old message keeps its whole file, and may keep later ones");
        audit_evidence(audit, finding, "amqtop journal, or Enter in Stores, says what holds each");
    } else if (!scan->holder) {
        audit_evidence(audit, finding, "a scan %s ago found no message that holds a file",
                       age_of(audit, scan));
    } else if (!known(scan->frees_files)) {
        audit_evidence(audit, finding, "held by transaction %s: %s of %s files, by a scan %s ago",
                       scan->holder, audit_count(audit, scan->files_held),
                       audit_count(audit, scan->files), age_of(audit, scan));
    } else {
        audit_evidence(audit, finding, "held by %s: %s of %s files, by a scan %s ago", scan->holder,
                       audit_count(audit, scan->files_held), audit_count(audit, scan->files),
                       age_of(audit, scan));
        audit_evidence(audit, finding, "it had %s; without them, %s of the files would go",
                       survey_messages(audit, scan->pending),
                       audit_count(audit, scan->frees_files));
    }
}

void backlog_name_index_holder(Audit *audit, Finding *finding, const Store *store)
{
    const ScanNote *scan = store->scan;
    if (scan && scan->deepest)
        audit_evidence(audit, finding, "%s has the most in the index: %s, by a scan %s ago",
                       scan->deepest, survey_messages(audit, scan->deepest_pending),
                       age_of(audit, scan));
}
