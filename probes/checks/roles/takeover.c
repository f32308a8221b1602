#include "probes/checks/roles/takeover.h"

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/store_access.h"

static StoreMatch databases_match(const BrokerFacts *a, const BrokerFacts *b)
{
    if (facts_adapter(a) != facts_adapter(b))
        return facts_adapter(a) && facts_adapter(b) ? STORES_DIFFER : STORES_UNKNOWN;
    uint32_t one = a->table->installation->xml.database,
             other = b->table->installation->xml.database;
    return !one || !other ? STORES_UNKNOWN : one == other ? STORES_SAME : STORES_DIFFER;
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

/* Device numbers differ from host to host, and inode numbers recur on other filesystems. The best
 * evidence is the content of the lock file, which is the time at which the lock was last taken. */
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

/* Returns the NFS mount option "addr=ADDRESS". NULL if there is none, or if the address is
 * loopback, since a tunnel there could lead to any server. */
static const char *server_address(const BrokerFacts *facts)
{
    if (!facts->table || !facts->table->mount.type || !str_starts(facts->table->mount.type, "nfs"))
        return NULL;
    Strings options = str_split(facts->arena, facts->table->mount.options, ",");
    FOR_EACH (const char *, option, options)
        if (str_starts(*option, "addr=") && !str_starts(*option, "addr=127.") &&
            !str_equal(*option, "addr=::1"))
            return *option;
    return NULL;
}

/* A hung mount gives no `lock` file to compare. The stores are still the same if they have the same
 * path in the same export of the same server. */
static bool have_same_export(const BrokerFacts *a, const BrokerFacts *b)
{
    if (!server_address(a) || !str_equal(server_address(a), server_address(b)))
        return false;
    const ProcessTable *one = a->table, *other = b->table;
    const char *below = one->store ? path_below(one->store, one->mount.point) : NULL;
    return below && other->store && str_equal(one->mount.source, other->mount.source) &&
           str_equal(below, path_below(other->store, other->mount.point));
}

/* The store is read through the broker's /proc/PID/root, which disappears when the broker exits. */
static bool has_just_lost_stamps(const StoreSample *store)
{
    return !store->content_stamp && !store->inode_stamp &&
           store->stamp_since > store->reading.asked;
}

StoreMatch stores_match(const BrokerFacts *a, const BrokerFacts *b)
{
    if (facts_adapter(a) == ADAPTER_JDBC || facts_adapter(b) == ADAPTER_JDBC)
        return databases_match(a, b);
    if (!a->store || !b->store)
        return (store_is_unresponsive(a) || store_is_unresponsive(b)) && have_same_export(a, b)
                   ? STORES_SAME
                   : STORES_UNKNOWN;
    Tristate equal = stamps_equal(a->store, b->store);
    if (equal == YES)
        return STORES_SAME;
    if (has_just_lost_stamps(a->store) || has_just_lost_stamps(b->store))
        return STORES_INCONCLUSIVE;
    if (equal == TRI_UNKNOWN)
        return STORES_UNKNOWN;
    bool overlap = a->store->stamp_since <= b->store->reading.asked &&
                   b->store->stamp_since <= a->store->reading.asked;
    return overlap ? STORES_DIFFER : STORES_INCONCLUSIVE;
}

static const Proof PROVED = {.result = YES};

/* The format is the clause that follows the broker's name. */
static Proof proof_about(const BrokerFacts *facts, Tristate result, const char *format, ...)
    PRINTF_LIKE(3, 4);
static Proof proof_about(const BrokerFacts *facts, Tristate result, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *clause = arena_vprintf(facts->arena, format, args);
    va_end(args);
    return (Proof){result,
                   .text = arena_printf(facts->arena, "%s %s", facts->config->name, clause)};
}

static Proof with_broker_name(const BrokerFacts *facts, Proof proof)
{
    if (proof.text)
        proof.text = proof_about(facts, proof.result, "%s", proof.text).text;
    return proof;
}

static Proof lock_protects(const BrokerFacts *active, const BrokerFacts *standby)
{
    const char *name = standby->config->name;
    if (!store_is_unlocked(active))
        return PROVED;
    return (Proof){NO, .text = arena_printf(active->arena,
                                            "%s, so %s could become active too; stop %s now",
                                            active->main.lock_deleted ? "its lock file was deleted"
                                                                      : "it holds no lock",
                                            name, name)};
}

static Proof can_take_lock(const BrokerFacts *active, const BrokerFacts *standby)
{
    StoreFailure failure = store_failure_while_waiting(standby, active);
    if (failure.what)
        return proof_about(standby, NO, "%s: %s", failure.what, failure.fix);
    if (standby->locker != LOCKER_FILE || (standby->store && standby->store->lock_writable == YES))
        return PROVED;
    if (standby->store && standby->store->lock_writable == NO)
        return proof_about(standby, NO, "cannot write the lock file: %s",
                           standby->store->why_not_writable);
    return proof_about(standby, TRI_UNKNOWN, "is not known to be able to write the lock file; %s",
                       "set `sudo = yes`, or log in as the broker's user");
}

static Millis max_retry_interval(const BrokerFacts *facts)
{
    return locking_interval(&facts->table->installation->xml.locking) +
           observed_limit(facts->observed, ANSWER_LIMIT);
}

static const char *how_to_prove_waiting(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    Millis interval = locking_interval(&facts->table->installation->xml.locking);
    if (state && state->has_start_thread && locker_watched_for(facts) <= max_retry_interval(facts))
        return arena_printf(facts->arena, "its next try for the lock, within %s, would prove it",
                            format_duration(facts->arena, (double)interval));
    if (facts->log && facts->log->coverage == LOG_COMPLETE)
        return "it logs its wait only once, so a restart would prove it";
    return arena_printf(facts->arena, "its log would prove it after a restart, if you %s",
                        facts->log && facts->log->fix ? facts->log->fix : "set `log`");
}

static Proof waits(const BrokerFacts *active, const BrokerFacts *standby)
{
    (void)active;
    if (standby->proved_waiting)
        return PROVED;
    Proof proof = proof_about(standby, TRI_UNKNOWN, "is not proved to wait for the lock; %s",
                              how_to_prove_waiting(standby));
    const LockerState *state = facts_locker_state(standby);
    proof.pending = state && state->has_start_thread &&
                    can_wait_for_proof(standby, max_retry_interval(standby));
    return proof;
}

static const char *why_store_is_unknown(const BrokerFacts *facts)
{
    const char *name = facts->config->name;
    const StoreSample *store = facts->observed->store;
    if (facts->observed->table && facts->observed->table->reading.error.kind)
        return arena_printf(facts->arena, "that needs SSH to %s, but %s", name,
                            facts->observed->table->reading.error.text);
    if (!facts->table)
        return arena_printf(facts->arena, "that needs SSH to %s", name);
    if (facts_adapter(facts) == ADAPTER_JDBC)
        return NULL;
    if (!observed_store(facts->observed))
        return arena_printf(facts->arena, "the store of %s was not found; set `store`", name);
    if (store && store->reading.error.kind)
        return store->reading.error.text;
    if (facts->store && (facts->store->content_stamp || facts->store->inode_stamp))
        return NULL;
    return arena_printf(facts->arena, "%s cannot be read on %s; set `store`, or `sudo = yes`",
                        observed_store(facts->observed), name);
}

static Proof shares_store(const BrokerFacts *active, const BrokerFacts *standby)
{
    StoreMatch match = stores_match(active, standby);
    bool jdbc = facts_adapter(active) == ADAPTER_JDBC && facts_adapter(standby) == ADAPTER_JDBC;
    bool same = match == STORES_SAME || (jdbc && database_is_shared(active, standby));
    if (same && (active->locker != standby->locker ||
                 (jdbc && active->table->installation->xml.locking.lease !=
                              standby->table->installation->xml.locking.lease)))
        return proof_about(standby, NO, "has a different locker; compare their activemq.xml");
    if (same)
        return PROVED;
    if (jdbc && match == STORES_DIFFER)
        return proof_about(standby, NO, "has a different database URL; compare their activemq.xml");
    if (jdbc)
        return proof_about(
            standby, TRI_UNKNOWN, "is not known to use the same database; %s",
            "put its URL in activemq.xml, or in a properties file that this user may read");
    if (match == STORES_INCONCLUSIVE)
        return (Proof){TRI_UNKNOWN, .text = "the two stores are being compared"};
    if (match == STORES_DIFFER && active->store && active->store->directory_exists == NO)
        return proof_about(active, TRI_UNKNOWN, "does not appear to have its store at %s; %s",
                           active->store->path, "check its mount, or set `store`");
    if (match == STORES_DIFFER)
        return proof_about(standby, NO, "does not see the same store; check its mount");
    const char *why = why_store_is_unknown(standby);
    why = why ? why : why_store_is_unknown(active);
    return proof_about(standby, TRI_UNKNOWN, "is not known to see the same store: %s",
                       why ? why : "their lockers differ; compare their activemq.xml");
}

static Proof active_reaches_database(const BrokerFacts *active, const BrokerFacts *standby)
{
    (void)standby;
    return with_broker_name(active, database_answers_active(active));
}

static Proof standby_reaches_database(const BrokerFacts *active, const BrokerFacts *standby)
{
    return with_broker_name(standby, database_answers_standby(standby, active));
}

Proof takeover_readiness(const BrokerFacts *active, const BrokerFacts *standby)
{
    static Proof (*const CONDITIONS[])(const BrokerFacts *, const BrokerFacts *) = {
        lock_protects, active_reaches_database, standby_reaches_database,
        shares_store,  can_take_lock,           waits,
    };
    Proof worst = PROVED;
    bool pending = false;
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++) {
        Proof proof = CONDITIONS[i](active, standby);
        if (proof.result == NO)
            return proof;
        pending = pending || proof.pending;
        if (worst.result == YES)
            worst = proof;
    }
    worst.pending = pending;
    return worst;
}
