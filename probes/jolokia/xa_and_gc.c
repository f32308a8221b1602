#include "probes/jolokia/xa_and_gc.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

XaAndGcResponses xa_and_gc_request(Bulk *bulk, Arena *arena, const char *broker)
{
    const char *recovered =
        arena_printf(arena, "%s,transactionType=RecoveredXaTransaction,*", broker);
    XaAndGcResponses responses;
    responses.recovered = bulk_read(bulk, recovered, "FormatId GlobalTransactionId");
    responses.collectors =
        bulk_read(bulk, "java.lang:type=GarbageCollector,*", "Name CollectionTime");
    return responses;
}

/* The attribute lists local transactions and destinations too. An XA transaction looks like
 * XID:[7,globalId=676c,branchId=6272]. */
void xa_add_open_transactions(Inventory *inventory, const char *transactions)
{
    Arena *arena = shared_arena(inventory);
    for (const char *at = transactions; at && (at = strstr(at, ";XID:["));) {
        size_t length = strcspn(++at, ";");
        *ARRAY_PUSH(arena, inventory->transactions) =
            (XaTransaction){.xid = arena_strndup(arena, at, length)};
        at += length;
    }
}

/* In an MBean name the same id is XID_[7_globalId&amp;676c_branchId&amp;6272]. */
static const char *decode_xid(Arena *arena, const char *encoded)
{
    Buf xid = {0};
    for (const char *at = encoded; *at;) {
        const char *rest = str_after(at, "&amp;");
        buf_add(&xid, rest ? "=" : *at != '_' ? at : at[1] == '[' ? ":" : ",", 1);
        at = rest ? rest : at + 1;
    }
    return buf_finish(&xid, arena);
}

static bool add_recovered(void *context, const char *mbean, const cJSON *attributes)
{
    Inventory *inventory = context;
    Arena *arena = shared_arena(inventory);
    const char *xid = jmx_name_part(arena, mbean, "xid");
    if (!xid || !known(json_get_number(attributes, "FormatId")))
        return false;
    *ARRAY_PUSH(arena, inventory->transactions) = (XaTransaction){decode_xid(arena, xid), true};
    return true;
}

static int compare_xids(const void *a, const void *b)
{
    return strcmp(((const XaTransaction *)a)->xid, ((const XaTransaction *)b)->xid);
}

/* A recovered transaction is also in the list of each store that it touches. */
static void merge_transactions(Inventory *inventory)
{
    XaTransaction *all = inventory->transactions.items;
    size_t count = inventory->transactions.count, kept = 0;
    if (count)
        qsort(all, count, sizeof *all, compare_xids);
    for (size_t i = 0; i < count; i++)
        if (kept && compare_xids(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].recovered |= all[i].recovered;
        else
            all[kept++] = all[i];
    inventory->transactions.count = kept;
}

/* The cycles of ZGC and Shenandoah run concurrently with the broker. Their pauses have separate
 * MBeans, which are counted. */
static bool add_collector_time(void *context, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Number *total = context, time = json_get_number(attributes, "CollectionTime");
    const char *name = jmx_text(attributes, "Name");
    if (!name || time < 0)
        return false;
    if (!str_ends(name, "Cycles"))
        *total = number_add(*total, time);
    return true;
}

void xa_and_gc_parse(Inventory *inventory, XaAndGcResponses responses)
{
    JmxCounts counts;
    Error error = {0};
    inventory->has_transactions = jmx_each(responses.recovered, "the transactions", add_recovered,
                                           inventory, &counts, &error);
    merge_transactions(inventory);
    Number total = 0;
    bool read = jmx_each(responses.collectors, "the collectors", add_collector_time, &total,
                         &counts, &error);
    inventory->gc_ms = read && counts.parsed && !counts.unreadable ? total : UNKNOWN;
}
