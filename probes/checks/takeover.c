#include "probes/checks/takeover.h"

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/role.h"

/* A database that is down is complained of at every try, and its return is not logged. */
enum { COMPLAINT_LASTS = MINUTE };

static Adapter adapter_of(const Case *c)
{
    return c->table && c->table->installation ? c->table->installation->xml.adapter
                                              : ADAPTER_UNKNOWN;
}

static StoreMatch databases_match(const Case *a, const Case *b)
{
    if (adapter_of(a) != adapter_of(b))
        return adapter_of(a) && adapter_of(b) ? STORES_DIFFER : STORES_UNSEEN;
    uint32_t one = a->table->installation->xml.database,
             other = b->table->installation->xml.database;
    return !one || !other ? STORES_UNSEEN : one == other ? STORES_SAME : STORES_DIFFER;
}

static bool has_no_stamp(const StoreSample *store)
{
    return store->folder_exists == NO || store->lock_exists == NO;
}

static Seen locks_equal(const StoreSample *locking, const StoreSample *ignoring)
{
    return locking->content_stamp && ignoring->unused_lock
               ? seen(str_equal(locking->content_stamp, ignoring->unused_lock))
               : UNSEEN;
}

/* Device numbers differ from host to host, and inode numbers recur on other filesystems, so the
 * lock's content is the best witness: the instant at which it was last taken. */
static Seen stamps_equal(const StoreSample *a, const StoreSample *b)
{
    if (a->ignores_lock != b->ignores_lock && a->folder_exists == YES && b->folder_exists == YES)
        return a->ignores_lock ? locks_equal(b, a) : locks_equal(a, b);
    if (a->content_stamp && b->content_stamp)
        return seen(str_equal(a->content_stamp, b->content_stamp));
    if (a->inode_stamp && b->inode_stamp)
        return seen(str_equal(a->inode_stamp, b->inode_stamp));
    bool a_has = a->content_stamp || a->inode_stamp, b_has = b->content_stamp || b->inode_stamp;
    return (a_has && has_no_stamp(b)) || (b_has && has_no_stamp(a)) ? NO : UNSEEN;
}

/* The mount option "addr=ADDRESS", unless it leads to a tunnel on the host itself; else NULL. */
static const char *server_address(const Case *c)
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
static bool have_one_export(const Case *a, const Case *b)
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

StoreMatch stores_match(const Case *a, const Case *b)
{
    if (adapter_of(a) == ADAPTER_JDBC || adapter_of(b) == ADAPTER_JDBC)
        return databases_match(a, b);
    if (!a->store || !b->store)
        return (store_is_silent(a) || store_is_silent(b)) && have_one_export(a, b) ? STORES_SAME
                                                                                   : STORES_UNSEEN;
    Seen equal = stamps_equal(a->store, b->store);
    if (equal == YES)
        return STORES_SAME;
    if (has_just_lost_stamps(a->store) || has_just_lost_stamps(b->store))
        return STORES_IN_DOUBT;
    if (equal == UNSEEN)
        return STORES_UNSEEN;
    bool overlap = a->store->stamp_since <= b->store->reading.asked &&
                   b->store->stamp_since <= a->store->reading.asked;
    return overlap ? STORES_DIFFER : STORES_IN_DOUBT;
}

static const char *why_store_is_unseen(const Case *c)
{
    const char *name = c->config->name;
    const StoreSample *store = c->seen->store;
    if (c->seen->table && c->seen->table->reading.error.kind)
        return arena_printf(c->arena, "SSH to %s would settle it, but %s", name,
                            c->seen->table->reading.error.text);
    if (!c->table)
        return arena_printf(c->arena, "SSH to %s would settle it", name);
    if (!observed_store(c->seen))
        return arena_printf(c->arena, "the store of %s was not found; set `store`", name);
    if (store && store->reading.error.kind)
        return store->reading.error.text;
    if (c->store && (c->store->content_stamp || c->store->inode_stamp))
        return NULL;
    return arena_printf(c->arena, "%s cannot be read on %s; set `store`, or `sudo = yes`",
                        observed_store(c->seen), name);
}

static const char *store_obstacle(const Case *active, const Case *standby)
{
    Arena *arena = standby->arena;
    const char *name = standby->config->name;
    StoreMatch match = stores_match(active, standby);
    bool jdbc = adapter_of(active) == ADAPTER_JDBC && adapter_of(standby) == ADAPTER_JDBC;
    if (match == STORES_SAME && active->locker != standby->locker)
        return arena_printf(arena, "%s has another locker; compare their activemq.xml", name);
    /* It waits on a database, so somebody has the lock there: the active is taken to be that one.
     */
    if (match == STORES_SAME || (jdbc && match == STORES_UNSEEN))
        return NULL;
    if (jdbc)
        return arena_printf(arena, "%s has another database URL; compare their activemq.xml", name);
    if (match != STORES_UNSEEN)
        return arena_printf(arena, "%s does not see the same store; check its mount", name);
    const char *why = why_store_is_unseen(standby);
    why = why ? why : why_store_is_unseen(active);
    return arena_printf(arena, "%s is not known to see the same store: %s", name,
                        why ? why : "their lockers differ; compare their activemq.xml");
}

static const char *lock_obstacle(const Case *active, const Case *standby)
{
    const char *name = standby->config->name;
    if (active->main.lock_deleted)
        return arena_printf(active->arena,
                            "its lock file was deleted, so %s will lock a new one %s", name,
                            "and both will serve; stop one of them now");
    if (active->main.process && active->locker != LOCKER_DATABASE && !active->main.has_lock)
        return arena_printf(active->arena,
                            "it does not hold the lock, so %s may start beside it; %s", name,
                            "stop one of them now");
    return NULL;
}

static const char *write_obstacle(const Case *standby)
{
    const char *name = standby->config->name;
    const StoreSample *store = standby->store;
    if (standby->locker != LOCKER_FILE || (store && store->lock_writable == YES))
        return NULL;
    if (store && store->lock_writable == NO)
        return arena_printf(standby->arena, "%s cannot write the lock file: %s", name,
                            store->why_not_writable);
    return arena_printf(standby->arena, "%s is not known to be able to write the lock file; %s",
                        name, "set `sudo = yes`, or log in as the broker's user");
}

static const char *waiting_obstacle(const Case *standby)
{
    const char *name = standby->config->name;
    if (!standby->waiting_seen && standby->log)
        return arena_printf(standby->arena, "the log of %s does not show it waiting; %s", name,
                            "if that line was rotated away, restart it to have it written again");
    if (!standby->waiting_seen)
        return arena_printf(standby->arena, "neither a log nor Jolokia shows %s waiting; %s", name,
                            "set `log`, or turn its logging on");
    if (standby->phase == LOG_DATABASE_FAILING &&
        standby->table->clock - standby->log->at < COMPLAINT_LASTS)
        return arena_printf(standby->arena, "%s cannot reach the lock's database; see its log",
                            name);
    return NULL;
}

const char *takeover_obstacle(const Case *active, const Case *standby)
{
    const char *obstacle = lock_obstacle(active, standby);
    obstacle = obstacle ? obstacle : waiting_obstacle(standby);
    obstacle = obstacle ? obstacle : store_obstacle(active, standby);
    return obstacle ? obstacle : write_obstacle(standby);
}
