#include "probes/jolokia/xa_and_gc.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

UpkeepAnswers upkeep_ask(Bulk *bulk, Arena *arena, const char *broker)
{
    const char *recovered =
        arena_printf(arena, "%s,transactionType=RecoveredXaTransaction,*", broker);
    UpkeepAnswers answers;
    answers.recovered = bulk_read(bulk, recovered, "FormatId GlobalTransactionId");
    answers.collectors =
        bulk_read(bulk, "java.lang:type=GarbageCollector,*", "Name CollectionTime");
    return answers;
}

/* Each reads XID:[7,globalId=676c,branchId=6272], among local ones and their destinations. */
void upkeep_add_open(Inventory *inventory, const char *transactions)
{
    Arena *arena = shared_arena(inventory);
    for (const char *at = transactions; at && (at = strstr(at, ";XID:["));) {
        size_t length = strcspn(++at, ";");
        *ARRAY_PUSH(arena, inventory->transactions) =
            (XaTransaction){.xid = arena_strndup(arena, at, length)};
        at += length;
    }
}

/* An MBean's name has it as XID_[7_globalId&amp;676c_branchId&amp;6272]. */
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

static bool take_recovered(void *context, const char *mbean, const cJSON *attributes)
{
    Inventory *inventory = context;
    Arena *arena = shared_arena(inventory);
    const char *xid = jmx_name_part(arena, mbean, "xid");
    if (!xid || !known(json_get_number(attributes, "FormatId")))
        return false;
    *ARRAY_PUSH(arena, inventory->transactions) = (XaTransaction){decode_xid(arena, xid), true};
    return true;
}

static int by_xid(const void *a, const void *b)
{
    return strcmp(((const XaTransaction *)a)->xid, ((const XaTransaction *)b)->xid);
}

/* A recovered one is in its stores' lists too. */
static void merge_transactions(Inventory *inventory)
{
    XaTransaction *all = inventory->transactions.items;
    size_t count = inventory->transactions.count, kept = 0;
    if (count)
        qsort(all, count, sizeof *all, by_xid);
    for (size_t i = 0; i < count; i++)
        if (kept && by_xid(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].recovered |= all[i].recovered;
        else
            all[kept++] = all[i];
    inventory->transactions.count = kept;
}

/* The cycles of ZGC and Shenandoah run beside the program, and their pauses are counted apart. */
static bool take_collector(void *context, const char *mbean, const cJSON *attributes)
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

void upkeep_take(Inventory *inventory, UpkeepAnswers answers)
{
    JmxTally tally;
    Error error = {0};
    inventory->has_transactions =
        jmx_each(answers.recovered, "the transactions", take_recovered, inventory, &tally, &error);
    merge_transactions(inventory);
    Number total = 0;
    bool read =
        jmx_each(answers.collectors, "the collectors", take_collector, &total, &tally, &error);
    inventory->gc_ms = read && tally.taken && !tally.unreadable ? total : UNKNOWN;
}
