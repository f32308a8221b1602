/* Neither source is enough alone. A store's MBean lists its open and its prepared transactions
 * alike, and a transaction has an MBean of its own only if the broker found it prepared at its
 * start. The journals tell the two kinds apart, and have the exact ids and the messages' times. */
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/kahadb/scan/prepared.h"
#include "probes/messages/pair_stores.h"
#include "probes/watch/job_run.h"
#include "probes/watch/observation_store.h"

static PreparedTransaction *entry_for(PreparedTransactions *list, const char *xid,
                                      const char *broker_xid)
{
    Arena *arena = shared_arena(list);
    FOR_EACH (PreparedTransaction, each, list->transactions)
        if (str_equal(each->xid, xid))
            return each;
    PreparedTransaction *entry = ARRAY_PUSH(arena, list->transactions);
    *entry = (PreparedTransaction){arena_strdup(arena, xid), arena_strdup(arena, broker_xid),
                                   .first_sent_at = UNKNOWN, .not_before = UNKNOWN};
    return entry;
}

static const XaTransaction *listed_by_broker(const Inventory *inventory, const char *broker_xid)
{
    return inventory ? FIND(&broker_xid, inventory->transactions, name_compare) : NULL;
}

/* mKahaDB prepares every local transaction that spans stores, for the moment of its commit. Such a
 * transaction awaits a decision only if the broker has recovered it. */
static void add_scanned(PreparedTransactions *list, const StoreScanner *scanner,
                        const Inventory *inventory)
{
    Arena *arena = shared_arena(list);
    FOR_EACH (ReplayTransaction *const, each, scanner->replay.open_transactions) {
        Xid xid;
        if (!(*each)->prepared || !xid_parse(arena, (*each)->name, &xid))
            continue;
        const char *broker_xid = xid_broker_text(arena, &xid);
        const XaTransaction *listed = listed_by_broker(inventory, broker_xid);
        bool recovered = listed && listed->recovered;
        if (xid.format == XID_LOCAL_FORMAT && !recovered)
            continue;
        PreparedTransaction *entry = entry_for(list, (*each)->name, broker_xid);
        entry->prepared = YES;
        entry->recovered = recovered;
        prepared_summarize(scanner, *each, arena, entry);
    }
    if (store_scanner_result(scanner)->damage.count)
        list->caveat =
            "The journals are damaged, so the list may be incomplete; see amqtop journal.";
}

static bool read_journals(Job *job, const PairAccess *access, PreparedTransactions *list,
                          const Inventory *inventory, Error *error)
{
    StoreList stores;
    if (!stores_holding(shared_arena(list), access->snapshot->catalog, NULL, &stores, error))
        return false;
    size_t broker = stores.items[0]->broker;
    const Observations *observed = access->observed;
    KahaSourceOptions options = {&job->cancel,
                                 .rate = job->list->observations->pair->thresholds.journal_rate};
    KahaSource *source = scan_source(&job->list->links[broker], &observed[broker], options, error);
    bool read = source != NULL;
    for (size_t i = 0; read && i < stores.count; i++) {
        StoreScanner *scanner =
            scan_store(source, access->snapshot, &observed[broker], stores.items[i], error);
        if ((read = scanner != NULL))
            add_scanned(list, scanner, inventory);
        store_scanner_free(scanner);
    }
    kaha_source_free(source);
    return read;
}

static bool has_entry(const PreparedTransactions *list, const char *broker_xid)
{
    FOR_EACH (const PreparedTransaction, each, list->transactions)
        if (str_equal(each->broker_xid, broker_xid))
            return true;
    return false;
}

/* Adds what only the broker knows of. One that the journals do not show as prepared is open. */
static void add_listed(PreparedTransactions *list, const Inventory *inventory)
{
    FOR_EACH (const XaTransaction, listed, inventory->transactions) {
        if (has_entry(list, listed->xid) || (list->journals_read && !listed->recovered))
            continue;
        PreparedTransaction *entry = entry_for(list, listed->xid, listed->xid);
        entry->prepared = listed->recovered ? YES : TRI_UNKNOWN;
        entry->recovered = listed->recovered;
        entry->works = listed->works;
    }
}

static const Inventory *inventory_with_transactions(const Catalog *catalog)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (catalog->inventories[i] && catalog->inventories[i]->has_transactions)
            return catalog->inventories[i];
    return NULL;
}

static void explain_gap(PreparedTransactions *list, const Inventory *inventory, const Error *why)
{
    if (!inventory)
        error_set(&list->error, why->kind,
                  "the prepared transactions are unknown, because no active broker's Jolokia lists "
                  "them and the journals were not read: %s",
                  why->text);
    else
        list->caveat = arena_printf(
            shared_arena(list), "%s The journals were not read: %s.",
            inventory->stores.count
                ? "Ages are unknown, and a transaction that began since the broker's start may be "
                  "open and not prepared."
                : "Only transactions from before the broker's start are shown.",
            why->text);
}

static void list_transactions(Job *job)
{
    JobAccess access;
    job_access_open(job, &access, NULL, NULL);
    const Catalog *catalog = access.pair.snapshot->catalog;
    const Inventory *inventory = inventory_with_transactions(catalog);
    PreparedTransactions *list = SHARED_NEW(PreparedTransactions);
    shared_keep(list, catalog);
    bool has_none = inventory && inventory->stores.count && !inventory->transactions.count &&
                    !catalog->both_brokers;
    Error error = {0};
    if (!has_none &&
        !(list->journals_read = read_journals(job, &access.pair, list, inventory, &error))) {
        list->transactions.count = 0; /* those of the other stores may lack a part */
        explain_gap(list, inventory, &error);
    }
    if (inventory)
        add_listed(list, inventory);
    job_access_close(&access);
    job_publish(job, list);
}

const JobKind JOB_TRANSACTIONS = {list_transactions};
