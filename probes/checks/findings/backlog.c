#include "probes/checks/findings/backlog.h"

#include <sys/param.h>

#include "probes/checks/findings/check_util.h"
#include "probes/checks/stores.h"
#include "probes/model/names.h"

static const struct {
    const char *cause, *advice;
} DRIVERS[] = {
    [DRIVER_UNSEEN] = {"Not known: only a broker that serves, with Jolokia, tells what is pending.",
                       "`amqtop journal` reads from the journals what is pending."},
    [DRIVER_NOTHING] = {"Nothing is pending: it is left over from an earlier backlog.", NULL},
    [DRIVER_DLQ] = {"A dead letter queue: nobody consumes it, so its messages stay.",
                    "Empty that queue. " DEAD_LETTER_COMMANDS},
    [DRIVER_SUBSCRIPTION] = {"A durable subscription whose subscriber is offline.",
                             "Bring its subscriber back. " SUBSCRIPTION_COMMAND},
    [DRIVER_SUBSCRIBER] = {"A durable subscriber that is online, and does not keep up.",
                           "See whether that subscriber is hung, and else speed it up."},
    [DRIVER_LAG] = {"Consumer lag: a queue's messages are not taken as fast as they come.",
                    "Start or add consumers for that queue. If nobody needs its messages, `amqtop "
                    "purge NAME` saves and removes them."},
    [DRIVER_TRANSACTION] = {"An unfinished XA transaction keeps the files that it spans.",
                            "See prepared-transaction."},
    [DRIVER_OUTCOMES] = {"Transactions over several stores whose outcome is not yet known.",
                         "See prepared-transaction."},
    [DRIVER_JOBS] =
        {"Scheduled messages. Each keeps its journal file until it is due, and one that "
         "repeats keeps it until it is removed.",
         "Wait until they are due, or remove those that are not wanted with removeJob "
         "on the JobScheduler MBean. See whether the redeliveryPlugin is making them."},
    [DRIVER_UNSCANNED] = {"Not known. One old message keeps a whole file, so the deepest queue "
                          "need not be the one that holds the files.",
                          "`amqtop journal` says what holds each file. This finding then follows "
                          "that scan."},
    [DRIVER_SEVERAL] = {"Several destinations hold the same files, so emptying one frees none.",
                        "`amqtop journal` names all that hold each file."},
};

const DestinationRow *subscription_topic_row(const Catalog *catalog, const SubscriptionRow *row)
{
    const char *topic = row->subscription->topic;
    return topic ? catalog_destination(catalog, row->broker, DESTINATION_TOPIC, topic) : NULL;
}

static Backlog begin(const Catalog *catalog, const Store *store)
{
    const Inventory *inventory = catalog->inventories[store->broker];
    if (!store_has_destinations(store))
        return (Backlog){UNKNOWN, UNKNOWN,
                         .holder.driver =
                             store->kind == STORE_SCHEDULER ? DRIVER_JOBS : DRIVER_OUTCOMES};
    if (!inventory || !inventory->has_subscriptions || !known(store->messages))
        return (Backlog){UNKNOWN, UNKNOWN, .holder.driver = DRIVER_UNSEEN};
    if (inventory->transactions.count)
        return (Backlog){.holder.driver = DRIVER_TRANSACTION};
    return (Backlog){.holder.driver = inventory->caveat ? DRIVER_UNSEEN : DRIVER_NOTHING};
}

static BacklogHolder queue_holder(const DestinationRow *row)
{
    const Destination *it = row->destination;
    return (BacklogHolder){row->dlq ? DRIVER_DLQ : DRIVER_LAG, NULL, it->name, it->depth,
                           it->stored_bytes};
}

static BacklogHolder subscription_holder(const Catalog *catalog, const SubscriptionRow *row)
{
    const Subscription *it = row->subscription;
    const DestinationRow *topic = subscription_topic_row(catalog, row);
    return (BacklogHolder){it->online == NO ? DRIVER_SUBSCRIPTION : DRIVER_SUBSCRIBER,
                           it->client_id, it->name, number_add(it->pending, it->in_flight),
                           topic ? topic->destination->stored_bytes : UNKNOWN};
}

static void add_holder(Backlog *backlog, BacklogHolder holder)
{
    if (holder.messages > 0)
        backlog->messages = number_add(backlog->messages, holder.messages);
    if (holder.messages > backlog->holder.messages)
        backlog->holder = holder;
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
        add_holder(backlog, queue_holder(row));
        if (it->kind == DESTINATION_QUEUE && !row->dlq)
            add_traffic(backlog, it, it->dequeued);
    }
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        const Subscription *it = row->subscription;
        const DestinationRow *topic = subscription_topic_row(catalog, row);
        /* One with a wildcard has no topic's row, and a plain KahaDB is then the only place. */
        const Store *store = topic ? topic->store : catalog_store(catalog, row->broker, ".");
        if (store)
            add_holder(&backlogs[store - stores], subscription_holder(catalog, row));
        if (store && topic)
            add_traffic(&backlogs[store - stores], topic->destination, it->dequeued);
    }
    return backlogs;
}

static void advise(CheckRun *run, Finding *finding, const Store *store, BacklogHolder holder,
                   const char *if_nothing)
{
    const char *names[] = {holder.client_id, holder.name, store->directory};
    finding->cause = DRIVERS[holder.driver].cause;
    if (holder.driver == DRIVER_NOTHING)
        finding_advise(run, finding, if_nothing,
                       (Strings){&names[2], .count = store->kind != STORE_KAHADB});
    else
        finding_advise(run, finding, DRIVERS[holder.driver].advice,
                       holder.client_id ? (Strings){names, .count = 2}
                                        : (Strings){&names[1], .count = !!holder.name});
}

static void describe_jobs(CheckRun *run, Finding *finding, const Store *store)
{
    const Inventory *inventory = run->input->snapshot->catalog->inventories[store->broker];
    if (!inventory || inventory->has_jobs == TRI_UNKNOWN) {
        finding_add_evidence(run, finding, "the broker did not say whether any job is pending");
    } else if (inventory->has_jobs == NO) {
        finding_add_evidence(run, finding, "no job is pending");
        finding->cause = "The jobs have run, and their files await the scheduler's clean-up.";
        finding->advice = "Look again in a minute; the clean-up runs every 30 seconds.";
    } else {
        finding_add_evidence(run, finding, "the next job is due at %.40s, by the broker's clock",
                             inventory->next_job);
        if (known(inventory->jobs))
            finding_add_evidence(run, finding, "scheduled jobs: %s",
                                 audit_count(run, inventory->jobs));
        else
            finding_add_evidence(
                run, finding,
                "the jobs were not counted, since the broker loads them all for that");
    }
}

void backlog_explain(CheckRun *run, Finding *finding, const Store *store, const Backlog *backlog,
                     const char *if_nothing)
{
    const BacklogHolder *holder = &backlog->holder;
    advise(run, finding, store, *holder, if_nothing);
    if (known(backlog->messages))
        finding_add_evidence(run, finding, "pending in it: %s, %s",
                             survey_messages(run, backlog->messages),
                             audit_bytes(run, backlog->bytes));
    if (holder->client_id)
        finding_add_evidence(run, finding, "subscription %s:%s has the most: %s", holder->client_id,
                             holder->name, survey_messages(run, holder->messages));
    else if (holder->name)
        finding_add_evidence(run, finding, "queue %s has the most: %s", holder->name,
                             survey_messages(run, holder->messages));
    if (holder->driver == DRIVER_JOBS)
        describe_jobs(run, finding, store);
}

static const char *age_of(CheckRun *run, const ScanSummary *scan)
{
    return audit_duration(run, MAX(run->input->snapshot->wall_at - scan->scanned_at, 0));
}

static void cite_scan(CheckRun *run, Finding *finding, const ScanSummary *scan)
{
    if (!scan->holder) {
        finding_add_evidence(run, finding, "a scan %s ago found no message that holds a file",
                             age_of(run, scan));
        return;
    }
    finding_add_evidence(run, finding, "held by %s%s: %s of %s files, by a scan %s ago",
                         known(scan->frees_files) ? "" : "transaction ", scan->holder,
                         audit_count(run, scan->files_pinned), audit_count(run, scan->files),
                         age_of(run, scan));
    if (known(scan->frees_files))
        finding_add_evidence(run, finding, "it had %s; without them, %s of the files would go",
                             survey_messages(run, scan->pending),
                             audit_count(run, scan->frees_files));
}

/* What the scan found to hold the most files, as it is now. A scan that saw under half of the
 * present files, or whose holder has been emptied since, is out of date. */
static BacklogHolder scanned_holder(const Catalog *catalog, const Store *store)
{
    const ScanSummary *scan = store->scan;
    BacklogHolder holder = {.driver = DRIVER_UNSCANNED};
    if (!scan || !scan->holder || scan->files < store->journal_files / 2)
        return holder;
    const Inventory *inventory = catalog->inventories[store->broker];
    if (!known(scan->frees_files))
        return inventory->transactions.count ? (BacklogHolder){.driver = DRIVER_TRANSACTION}
                                             : holder;
    const char *queue = queue_in_address(scan->holder);
    const DestinationRow *row =
        queue ? catalog_destination(catalog, store->broker, DESTINATION_QUEUE, queue) : NULL;
    if (row)
        holder = queue_holder(row);
    FOR_EACH (const SubscriptionRow, each, catalog->subscriptions)
        if (each->broker == store->broker && subscription_has_key(each->subscription, scan->holder))
            holder = subscription_holder(catalog, each);
    return holder.messages <= 0 ? (BacklogHolder){.driver = DRIVER_UNSCANNED}
           : scan->frees_files  ? holder
                                : (BacklogHolder){.driver = DRIVER_SEVERAL};
}

void backlog_explain_files(CheckRun *run, Finding *finding, const Store *store,
                           const Backlog *backlog, const char *if_nothing)
{
    const Catalog *catalog = run->input->snapshot->catalog;
    backlog_explain(run, finding, store, backlog, if_nothing);
    if (store->scan)
        cite_scan(run, finding, store->scan);
    if (!backlog->holder.name || !catalog->inventories[store->broker])
        return;
    BacklogHolder scanned = scanned_holder(catalog, store);
    bool is_alone = backlog->holder.messages == backlog->messages &&
                    !catalog->inventories[store->broker]->transactions.count;
    if (scanned.driver != DRIVER_UNSCANNED ||
        !(is_alone || backlog->holder.bytes > store->used_bytes / 2))
        advise(run, finding, store, scanned, if_nothing);
}

void backlog_name_index_holder(CheckRun *run, Finding *finding, const Store *store)
{
    const ScanSummary *scan = store->scan;
    if (scan && scan->deepest)
        finding_add_evidence(run, finding, "%s has the most in the index: %s, by a scan %s ago",
                             scan->deepest, survey_messages(run, scan->deepest_pending),
                             age_of(run, scan));
}
