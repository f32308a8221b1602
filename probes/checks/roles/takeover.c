#include "probes/checks/roles/takeover.h"

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/store_access.h"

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

static const Proof PROVED = {.holds = YES};

/* The format gives what follows the broker's name. */
static Proof about(const BrokerFacts *c, Tristate holds, const char *format, ...) PRINTF_LIKE(3, 4);
static Proof about(const BrokerFacts *c, Tristate holds, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *words = arena_vprintf(c->arena, format, args);
    va_end(args);
    return (Proof){holds, .text = arena_printf(c->arena, "%s %s", c->config->name, words)};
}

static Proof named(const BrokerFacts *c, Proof proof)
{
    if (proof.text)
        proof.text = about(c, proof.holds, "%s", proof.text).text;
    return proof;
}

static Proof lock_protects(const BrokerFacts *active, const BrokerFacts *standby)
{
    const char *name = standby->config->name;
    if (!store_is_unlocked(active))
        return PROVED;
    return (Proof){NO,
                   .text = arena_printf(active->arena, "%s, so %s may serve beside it; stop %s now",
                                        active->main.lock_deleted ? "its lock file was deleted"
                                                                  : "it holds no lock",
                                        name, name)};
}

static Proof may_lock(const BrokerFacts *active, const BrokerFacts *standby)
{
    StoreFailure failure = store_failure_of_waiter(standby, active);
    if (failure.what)
        return about(standby, NO, "%s: %s", failure.what, failure.fix);
    if (standby->locker != LOCKER_FILE || (standby->store && standby->store->lock_writable == YES))
        return PROVED;
    if (standby->store && standby->store->lock_writable == NO)
        return about(standby, NO, "cannot write the lock file: %s",
                     standby->store->why_not_writable);
    return about(standby, TRI_UNKNOWN, "is not known to be able to write the lock file; %s",
                 "set `sudo = yes`, or log in as the broker's user");
}

static Millis longest_between_tries(const BrokerFacts *c)
{
    return locking_interval(&c->table->installation->xml.locking) +
           observed_limit(c->observed, ANSWER_LIMIT);
}

static const char *what_would_show_waiting(const BrokerFacts *c)
{
    const LockerState *state = case_locker_state(c);
    Millis interval = locking_interval(&c->table->installation->xml.locking);
    if (state && state->has_start_thread && case_watched_for(c) <= longest_between_tries(c))
        return arena_printf(c->arena, "its next try for the lock, within %s, would prove it",
                            format_duration(c->arena, (double)interval));
    if (c->log && c->log->coverage == LOG_COMPLETE)
        return "it logs that only once, so a restart would prove it";
    return arena_printf(c->arena, "its log would prove it after a restart, if you %s",
                        c->log && c->log->fix ? c->log->fix : "set `log`");
}

static Proof waits(const BrokerFacts *active, const BrokerFacts *standby)
{
    (void)active;
    if (standby->waiting_seen)
        return PROVED;
    Proof proof = about(standby, TRI_UNKNOWN, "is not proved to wait for the lock; %s",
                        what_would_show_waiting(standby));
    const LockerState *state = case_locker_state(standby);
    proof.pending =
        state && state->has_start_thread && case_can_await(standby, longest_between_tries(standby));
    return proof;
}

static const char *why_store_is_unseen(const BrokerFacts *c)
{
    const char *name = c->config->name;
    const StoreSample *store = c->observed->store;
    if (c->observed->table && c->observed->table->reading.error.kind)
        return arena_printf(c->arena, "SSH to %s would settle it, but %s", name,
                            c->observed->table->reading.error.text);
    if (!c->table)
        return arena_printf(c->arena, "SSH to %s would settle it", name);
    if (case_adapter(c) == ADAPTER_JDBC)
        return NULL;
    if (!observed_store(c->observed))
        return arena_printf(c->arena, "the store of %s was not found; set `store`", name);
    if (store && store->reading.error.kind)
        return store->reading.error.text;
    if (c->store && (c->store->content_stamp || c->store->inode_stamp))
        return NULL;
    return arena_printf(c->arena, "%s cannot be read on %s; set `store`, or `sudo = yes`",
                        observed_store(c->observed), name);
}

static Proof shares_store(const BrokerFacts *active, const BrokerFacts *standby)
{
    StoreMatch match = stores_match(active, standby);
    bool jdbc = case_adapter(active) == ADAPTER_JDBC && case_adapter(standby) == ADAPTER_JDBC;
    bool same = match == STORES_SAME || (jdbc && database_is_shared(active, standby));
    if (same && (active->locker != standby->locker ||
                 (jdbc && active->table->installation->xml.locking.lease !=
                              standby->table->installation->xml.locking.lease)))
        return about(standby, NO, "has another locker; compare their activemq.xml");
    if (same)
        return PROVED;
    if (jdbc && match == STORES_DIFFER)
        return about(standby, NO, "has another database URL; compare their activemq.xml");
    if (jdbc)
        return about(
            standby, TRI_UNKNOWN, "is not known to use the same database; %s",
            "put its URL in activemq.xml, or in a properties file that this user may read");
    if (match == STORES_IN_DOUBT)
        return (Proof){TRI_UNKNOWN, .text = "the two stores are being compared"};
    if (match == STORES_DIFFER && active->store && active->store->directory_exists == NO)
        return about(active, TRI_UNKNOWN, "is not seen to have its store at %s; %s",
                     active->store->path, "check its mount, or set `store`");
    if (match == STORES_DIFFER)
        return about(standby, NO, "does not see the same store; check its mount");
    const char *why = why_store_is_unseen(standby);
    why = why ? why : why_store_is_unseen(active);
    return about(standby, TRI_UNKNOWN, "is not known to see the same store: %s",
                 why ? why : "their lockers differ; compare their activemq.xml");
}

static Proof holder_reaches_database(const BrokerFacts *active, const BrokerFacts *standby)
{
    (void)standby;
    return named(active, database_answers_holder(active));
}

static Proof standby_reaches_database(const BrokerFacts *active, const BrokerFacts *standby)
{
    return named(standby, database_answers_standby(standby, active));
}

Proof readiness_of(const BrokerFacts *active, const BrokerFacts *standby)
{
    static Proof (*const CONDITIONS[])(const BrokerFacts *, const BrokerFacts *) = {
        lock_protects, holder_reaches_database, standby_reaches_database, shares_store, may_lock,
        waits,
    };
    Proof worst = PROVED;
    bool pending = false;
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++) {
        Proof proof = CONDITIONS[i](active, standby);
        if (proof.holds == NO)
            return proof;
        pending = pending || proof.pending;
        if (worst.holds == YES)
            worst = proof;
    }
    worst.pending = pending;
    return worst;
}
