/* Each by_*() function is one rule. A rule sets the verdict and returns true, or returns false to
 * leave the decision to the next rule. */
#include "probes/checks/roles/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/roles/takeover.h"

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

static StoreUsers find_store_users(const BrokerFacts *both)
{
    StoreUsers users = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++)
        add_store_user(&users, &both[i], &both[i].main);
    for (size_t i = 0; i < PAIR_SIZE; i++)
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
    StoreUsers users = find_store_users(both);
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
        return set_verdict(
            snapshot, VERDICT_NO_STANDBY, "%s, but %s; %s, and must not be started", active->why,
            active->main.lock_deleted ? "its lock file was deleted" : "it holds no lock",
            other->why);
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

/* Another attempt in a crash loop is not expected to succeed, so it does not count as a
 * recovery. */
static bool is_recovering(const BrokerFacts *facts)
{
    return facts->role == ROLE_RECOVERING && facts->recovery->state == RECOVERY_ADVANCING &&
           !(facts->diagnosis && facts->diagnosis->crash_loop);
}

static bool by_both_roles(Snapshot *snapshot, const BrokerFacts *both)
{
    bool swap = precedence(&both[1]) > precedence(&both[0]);
    const BrokerFacts *first = &both[swap], *second = &both[pair_peer(swap)];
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

static Tristate contested_marker(const BrokerFacts *both)
{
    Tristate marker = TRI_UNKNOWN;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (both[i].store && both[i].store->contested_marker > marker)
            marker = both[i].store->contested_marker;
    return marker;
}

void verdict_judge(Snapshot *snapshot, const BrokerFacts both[PAIR_SIZE])
{
    snapshot->settled = true;
    snapshot->contested = contested_marker(both);
    snapshot->stores_differ = stores_match(&both[0], &both[1]) == STORES_DIFFER;
    if (!by_store_users(snapshot, both))
        by_both_roles(snapshot, both);
    snapshot->wants_resample |= both[0].log_is_ahead || both[1].log_is_ahead;
}
