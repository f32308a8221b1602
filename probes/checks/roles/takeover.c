#include "probes/checks/roles/takeover.h"

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/roles/role.h"

static StoreMatch databases_match(const BrokerFacts *a, const BrokerFacts *b)
{
    if (case_adapter(a) != case_adapter(b))
        return case_adapter(a) && case_adapter(b) ? STORES_DIFFER : STORES_UNSEEN;
    uint32_t one = a->table->installation->xml.database,
             other = b->table->installation->xml.database;
    return !one || !other ? STORES_UNSEEN : one == other ? STORES_SAME : STORES_DIFFER;
}

static bool has_no_stamp(const StoreSample *store)
{
    return store->directory_exists == NO || store->lock_exists == NO;
}

static Tristate locks_equal(const StoreSample *locking, const StoreSample *ignoring)
{
    return locking->content_stamp && ignoring->unused_lock
               ? tristate(str_equal(locking->content_stamp, ignoring->unused_lock))
               : TRI_UNKNOWN;
}

/* Device numbers differ from host to host, and inode numbers recur on other filesystems, so the
 * lock's content is the best witness: the instant at which it was last taken. */
static Tristate stamps_equal(const StoreSample *a, const StoreSample *b)
{
    if (a->ignores_lock != b->ignores_lock && a->directory_exists == YES &&
        b->directory_exists == YES)
        return a->ignores_lock ? locks_equal(b, a) : locks_equal(a, b);
    if (a->content_stamp && b->content_stamp)
        return tristate(str_equal(a->content_stamp, b->content_stamp));
    if (a->inode_stamp && b->inode_stamp)
        return tristate(str_equal(a->inode_stamp, b->inode_stamp));
    bool a_has = a->content_stamp || a->inode_stamp, b_has = b->content_stamp || b->inode_stamp;
    return (a_has && has_no_stamp(b)) || (b_has && has_no_stamp(a)) ? NO : TRI_UNKNOWN;
}

/* The mount option "addr=ADDRESS", unless it leads to a tunnel on the host itself; else NULL. */
static const char *server_address(const BrokerFacts *c)
{
    if (!c->table || !c->table->mount.type || !str_starts(c->table->mount.type, "nfs"))
        return NULL;
    Strings options = str_split(c->arena, c->table->mount.options, ",");
    FOR_EACH (const char *, option, options)
        if (str_starts(*option, "addr=") && !str_starts(*option, "addr=127.") &&
            !str_equal(*option, "addr=::1"))
            return *option;
    return NULL;
}

/* For when a mount hangs, and so gives no `lock` to compare: one path in one export of one server.
 */
static bool have_one_export(const BrokerFacts *a, const BrokerFacts *b)
{
    if (!server_address(a) || !str_equal(server_address(a), server_address(b)))
        return false;
    const ProcessTable *one = a->table, *other = b->table;
    const char *below = one->store ? path_below(one->store, one->mount.point) : NULL;
    return below && other->store && str_equal(one->mount.source, other->mount.source) &&
           str_equal(below, path_below(other->store, other->mount.point));
}

/* The way to the store leads through the broker's /proc/PID/root, which goes as it exits. */
static bool has_just_lost_stamps(const StoreSample *store)
{
    return !store->content_stamp && !store->inode_stamp &&
           store->stamp_since > store->reading.asked;
}

StoreMatch stores_match(const BrokerFacts *a, const BrokerFacts *b)
{
    if (case_adapter(a) == ADAPTER_JDBC || case_adapter(b) == ADAPTER_JDBC)
        return databases_match(a, b);
    if (!a->store || !b->store)
        return (store_is_silent(a) || store_is_silent(b)) && have_one_export(a, b) ? STORES_SAME
                                                                                   : STORES_UNSEEN;
    Tristate equal = stamps_equal(a->store, b->store);
    if (equal == YES)
        return STORES_SAME;
    if (has_just_lost_stamps(a->store) || has_just_lost_stamps(b->store))
        return STORES_IN_DOUBT;
    if (equal == TRI_UNKNOWN)
        return STORES_UNSEEN;
    bool overlap = a->store->stamp_since <= b->store->reading.asked &&
                   b->store->stamp_since <= a->store->reading.asked;
    return overlap ? STORES_DIFFER : STORES_IN_DOUBT;
}
