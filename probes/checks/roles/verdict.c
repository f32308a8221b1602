/* Each by_*() function is one rule. A rule sets the verdict and returns true, or returns false to
 * leave the decision to the next rule. */
#include "probes/checks/roles/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/peer_signs.h"
#include "probes/checks/roles/store_access.h"

static StoreMatch databases_match(const BrokerFacts *a, const BrokerFacts *b)
{
    if (facts_adapter(a) != facts_adapter(b))
        return facts_adapter(a) && facts_adapter(b) ? STORES_DIFFER : STORES_UNKNOWN;
    uint32_t one = facts_xml(a)->database, other = facts_xml(b)->database;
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

static const char *why_unlocked(const BrokerFacts *facts)
{
    return facts->main.lock_deleted ? "its lock file was deleted" : "it holds no lock";
}

static Proof lock_protects(const BrokerFacts *active, const BrokerFacts *standby)
{
    if (!store_is_unlocked(active))
        return PROVED;
    const char *name = standby->config->name;
    const char *text = arena_printf(active->arena, "%s, so %s could become active too; stop %s now",
                                    why_unlocked(active), name, name);
    return (Proof){NO, .text = text};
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
    return locking_interval(&facts_xml(facts)->locking) +
           observed_limit(facts->observed, ANSWER_LIMIT);
}

static const char *how_to_prove_waiting(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    Millis interval = locking_interval(&facts_xml(facts)->locking);
    if (state && state->has_start_thread && locker_watched_for(facts) <= max_retry_interval(facts))
        return arena_printf(facts->arena, "its next try for the lock, within %s, would prove it",
                            format_duration(facts->arena, (double)interval));
    if (facts->log && facts->log->coverage == LOG_COMPLETE)
        return "it logs its wait only once, so a restart would prove it";
    return arena_printf(facts->arena, "its log would prove it after a restart, if you %s",
                        facts->log && facts->log->fix ? facts->log->fix : "set `log`");
}

static Proof waits(const BrokerFacts *standby)
{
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
        return arena_printf(facts->arena, "that needs %s to %s, but %s",
                            link_name(facts->config->link), name,
                            facts->observed->table->reading.error.text);
    if (!facts->table)
        return arena_printf(facts->arena, "that needs %s to %s", link_name(facts->config->link),
                            name);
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
                 (jdbc && facts_xml(active)->locking.lease != facts_xml(standby)->locking.lease)))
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

/* YES only if the active broker is proved able to store messages, and the standby to take over. For
 * NO, the text names the obstacle and its fix. For TRI_UNKNOWN, the text names what is not proved
 * and what would prove it. */
static Proof takeover_readiness(const BrokerFacts *active, const BrokerFacts *standby)
{
    const Proof proofs[] = {
        lock_protects(active, standby),
        with_broker_name(active, database_answers_active(active)),
        with_broker_name(standby, database_answers_standby(standby, active)),
        shares_store(active, standby),
        can_take_lock(active, standby),
        waits(standby),
    };
    Proof worst = PROVED;
    bool pending = false;
    for (size_t i = 0; i < COUNT_OF(proofs); i++) {
        Proof proof = proofs[i];
        if (proof.result == NO)
            return proof;
        pending = pending || proof.pending;
        if (worst.result == YES)
            worst = proof;
    }
    worst.pending = pending;
    return worst;
}

/* A JVM that has a store open. */
typedef struct {
    const BrokerFacts *facts;
    const ProcessFacts *jvm;
} StoreUser;

typedef ARRAY(StoreUser) StoreUsers;

static bool set_verdict(Snapshot *snapshot, Verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);
static bool set_verdict(Snapshot *snapshot, Verdict verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    snapshot->verdict = verdict;
    snapshot->reason = arena_vprintf(shared_arena(snapshot), format, args);
    va_end(args);
    return true;
}

static void add_store_user(StoreUsers *users, const BrokerFacts *facts, const ProcessFacts *jvm)
{
    if (!jvm->open_since)
        return;
    FOR_EACH (const StoreUser, other, *users)
        if (other->facts != facts && processes_coincide(facts, jvm, other->facts, other->jvm))
            return;
    *ARRAY_PUSH(facts->arena, *users) = (StoreUser){facts, jvm};
}

static StoreUsers find_store_users(const Snapshot *snapshot, const BrokerFacts *both)
{
    StoreUsers users = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        add_store_user(&users, &both[i], &both[i].main);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        FOR_EACH (const ProcessFacts, other, both[i].others)
            add_store_user(&users, &both[i], other);
    return users;
}

/* In a failover, one sample may show the old broker with the store open and a later sample the new
 * broker. Only an instant that lies within both intervals proves a split-brain. */
static bool were_open_at_once(const ProcessFacts *a, const ProcessFacts *b)
{
    return a->open_since <= b->open_until && b->open_since <= a->open_until;
}

static const char *store_user_name(const StoreUser *user)
{
    const BrokerFacts *facts = user->facts;
    if (user->jvm == &facts->main)
        return facts->config->name;
    return arena_printf(facts->arena, "a second process on %s (pid %" PRId64 ")",
                        facts->config->name, user->jvm->process->pid);
}

static bool accepts_clients(const StoreUser *user)
{
    return user->jvm->listening.count || !user->jvm->process;
}

static bool split_brain(Snapshot *snapshot, const StoreUser *a, const StoreUser *b)
{
    static const struct {
        const char *suffix;
        Tristate contested;
    } OUTCOMES[] = {
        [STORES_SAME] = {"", YES},
        [STORES_DIFFER] = {", but their stores differ: they do not share one", NO},
        [STORES_UNKNOWN] = {"; whether they share one store is unknown", TRI_UNKNOWN},
        [STORES_INCONCLUSIVE] = {"; their stores are being compared", TRI_UNKNOWN},
    };
    StoreMatch match = a->facts == b->facts ? STORES_SAME : stores_match(a->facts, b->facts);
    snapshot->wants_resample = match == STORES_INCONCLUSIVE;
    if (snapshot->contested != YES &&
        (match != STORES_DIFFER || snapshot->contested == TRI_UNKNOWN))
        snapshot->contested = OUTCOMES[match].contested;
    bool same = match == STORES_SAME;
    const char *state = same ? "both have the same store open" : "both have a store open";
    if (accepts_clients(a) && accepts_clients(b))
        state = same ? "are both active on the same store" : "are both active";
    return set_verdict(snapshot, VERDICT_SPLIT_BRAIN, "%s and %s %s%s", store_user_name(a),
                       store_user_name(b), state, OUTCOMES[match].suffix);
}

static bool by_store_users(Snapshot *snapshot, const BrokerFacts *both)
{
    StoreUsers users = find_store_users(snapshot, both);
    for (size_t i = 0; i < users.count; i++)
        for (size_t j = i + 1; j < users.count; j++)
            if (were_open_at_once(users.items[i].jvm, users.items[j].jvm))
                return split_brain(snapshot, &users.items[i], &users.items[j]);
    if (users.count < 2)
        return false;
    snapshot->wants_resample = true;
    return set_verdict(snapshot, VERDICT_UNKNOWN,
                       "%s and %s each had a store open just now; polling again",
                       store_user_name(&users.items[0]), store_user_name(&users.items[1]));
}

static bool by_roles(Snapshot *snapshot, Verdict verdict, const BrokerFacts *first,
                     const BrokerFacts *second)
{
    return set_verdict(snapshot, verdict, "%s%s %s", first->why,
                       strchr(first->why, ';') ? ";" : ",", second->why);
}

static bool by_takeover(Snapshot *snapshot, const BrokerFacts *active, const BrokerFacts *standby)
{
    Proof ready = takeover_readiness(active, standby);
    snapshot->settled = !ready.pending && !store_may_have_gone(active);
    snapshot->wants_resample = stores_match(active, standby) == STORES_INCONCLUSIVE;
    if (ready.result == YES)
        return by_roles(snapshot, VERDICT_HEALTHY, active, standby);
    if (ready.result == NO)
        return set_verdict(snapshot, VERDICT_NO_STANDBY, "%s, but %s", active->why, ready.text);
    snapshot->unproved = !snapshot->wants_resample;
    return set_verdict(snapshot, VERDICT_UNKNOWN, "%s, but %s", active->why, ready.text);
}

/* A young process may already be waiting for the lock, if its log would not show the wait. */
static bool may_wait_without_logging(const BrokerFacts *facts)
{
    return facts->role == ROLE_STARTING && facts->main.process && !facts->main.open_since &&
           facts->phase == LOG_SILENT && (!facts->log || facts->log->coverage != LOG_COMPLETE);
}

static bool without_standby(Snapshot *snapshot, const BrokerFacts *active, const BrokerFacts *other)
{
    snapshot->settled = !database_answers_active(active).pending && !store_may_have_gone(active);
    if (store_is_unlocked(active))
        return set_verdict(snapshot, VERDICT_NO_STANDBY, "%s, but %s; %s, and must not be started",
                           active->why, why_unlocked(active), other->why);
    if (!may_wait_without_logging(other))
        return by_roles(snapshot, VERDICT_NO_STANDBY, active, other);
    snapshot->unproved = true;
    return set_verdict(snapshot, VERDICT_UNKNOWN,
                       "%s, %s, and no log would show when it begins to wait", active->why,
                       other->why);
}

/* Orders the two clauses of the reason. The broker that has the store comes first, and a clause
 * that contains a fix comes last. */
static int precedence(const BrokerFacts *facts)
{
    if (facts->role == ROLE_HUNG)
        return facts->main.open_since ? 2 : 0;
    return facts->role == ROLE_ACTIVE       ? 3
           : facts->role == ROLE_RECOVERING ? 2
                                            : facts->role != ROLE_UNKNOWN;
}

/* Another attempt in a crash loop is not expected to succeed, so it is not a recovery. */
static bool is_recovering(const BrokerFacts *facts)
{
    return facts->role == ROLE_RECOVERING && facts->recovery->state == RECOVERY_ADVANCING &&
           !(facts->diagnosis && facts->diagnosis->crash_loop);
}

static bool by_both_roles(Snapshot *snapshot, const BrokerFacts *both)
{
    bool swap = precedence(&both[1]) > precedence(&both[0]);
    const BrokerFacts *first = &both[swap], *second = facts_peer(snapshot, both, swap);
    if (processes_coincide(first, &first->main, second, &second->main))
        return set_verdict(snapshot, VERDICT_UNKNOWN, "%s and %s lead to the same process; %s",
                           both[0].config->name, both[1].config->name,
                           "give each its own `ssh` or `base`, and its own `jolokia`");
    if (first->role == ROLE_UNKNOWN || second->role == ROLE_UNKNOWN)
        return by_roles(snapshot, VERDICT_UNKNOWN, first, second);
    if (first->role == ROLE_ACTIVE && second->role == ROLE_STANDBY)
        return by_takeover(snapshot, first, second);
    if (first->role == ROLE_ACTIVE)
        return without_standby(snapshot, first, second);
    return by_roles(snapshot, is_recovering(first) ? VERDICT_RECOVERING : VERDICT_NO_ACTIVE, first,
                    second);
}

static bool with_peer_sign(Snapshot *snapshot, Verdict verdict, const BrokerFacts *facts,
                           const char *sign)
{
    /* That the broker waits is both its role and the sign. */
    if (facts->role == ROLE_STANDBY)
        return set_verdict(snapshot, verdict, "%s, so it %s", facts->why, ASK_FOR_PEER);
    return set_verdict(snapshot, verdict, "%s, but %s, so it %s", facts->why, sign, ASK_FOR_PEER);
}

static bool by_single_active(Snapshot *snapshot, const BrokerFacts *facts)
{
    Proof database = with_broker_name(facts, database_answers_active(facts));
    const char *doubt = database.result == YES ? why_peer_may_write(facts) : database.text;
    snapshot->settled = !database.pending && !store_may_have_gone(facts);
    snapshot->unproved = (doubt || snapshot->peer_sign) && !peer_sign_of_writer(facts);
    if (snapshot->peer_sign)
        return with_peer_sign(snapshot, VERDICT_UNKNOWN, facts, snapshot->peer_sign);
    if (doubt)
        return set_verdict(snapshot, VERDICT_UNKNOWN, "%s, but %s", facts->why, doubt);
    const char *earlier = peer_sign_earlier(facts, &snapshot->markers);
    return earlier ? with_peer_sign(snapshot, VERDICT_SINGLE, facts, earlier)
                   : set_verdict(snapshot, VERDICT_SINGLE, "%s", facts->why);
}

/* While the broker waits, its peer may be serving. In any other role its own clients have no
 * service, and a sign of a peer must not turn that alarm into `unknown`. */
static bool by_single_role(Snapshot *snapshot, const BrokerFacts *facts)
{
    if (facts->role == ROLE_ACTIVE)
        return by_single_active(snapshot, facts);
    bool unknown =
        facts->role == ROLE_UNKNOWN || (facts->role == ROLE_STANDBY && snapshot->peer_sign);
    Verdict verdict = unknown                ? VERDICT_UNKNOWN
                      : is_recovering(facts) ? VERDICT_RECOVERING
                                             : VERDICT_NO_ACTIVE;
    return snapshot->peer_sign ? with_peer_sign(snapshot, verdict, facts, snapshot->peer_sign)
                               : set_verdict(snapshot, verdict, "%s", facts->why);
}

void verdict_judge(Snapshot *snapshot, const BrokerFacts both[PAIR_SIZE])
{
    snapshot->settled = true;
    snapshot->contested = TRI_UNKNOWN;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (both[i].store && both[i].store->contested_marker > snapshot->contested)
            snapshot->contested = both[i].store->contested_marker;
    if (snapshot->single)
        snapshot->peer_sign = peer_sign_now(both);
    else
        snapshot->stores_differ = stores_match(&both[0], &both[1]) == STORES_DIFFER;
    if (!by_store_users(snapshot, both))
        (snapshot->single ? by_single_role : by_both_roles)(snapshot, both);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        snapshot->wants_resample |= both[i].log_is_ahead;
}
