/* Each rule gives a verdict and true, or false to leave the pair to the next. */
#include "probes/checks/roles/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/roles/takeover.h"

typedef struct {
    const BrokerFacts *c;
    const ProcessFacts *holding;
} Holder;

typedef ARRAY(Holder) Holders;

static bool rule(Snapshot *snapshot, Verdict verdict, const char *format, ...) PRINTF_LIKE(3, 4);
static bool rule(Snapshot *snapshot, Verdict verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    snapshot->verdict = verdict;
    snapshot->reason = arena_vprintf(shared_arena(snapshot), format, args);
    va_end(args);
    return true;
}

static void add_holder(Holders *holders, const BrokerFacts *c, const ProcessFacts *holding)
{
    if (!holding->since)
        return;
    FOR_EACH (const Holder, other, *holders)
        if (other->c != c && holdings_coincide(c, holding, other->c, other->holding))
            return;
    *ARRAY_PUSH(c->arena, *holders) = (Holder){c, holding};
}

static Holders find_holders(const BrokerFacts *cases)
{
    Holders holders = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++)
        add_holder(&holders, &cases[i], &cases[i].main);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        FOR_EACH (const ProcessFacts, other, cases[i].others)
            add_holder(&holders, &cases[i], other);
    return holders;
}

/* In a failover one sample may show the old holder and a later one the new. Only an instant that
 * lies within both runs proves two. */
static bool overlap(const ProcessFacts *a, const ProcessFacts *b)
{
    return a->since <= b->until && b->since <= a->until;
}

static const char *holder_name(const Holder *holder)
{
    const BrokerFacts *c = holder->c;
    if (holder->holding == &c->main)
        return c->config->name;
    return arena_printf(c->arena, "a second process on %s (pid %" PRId64 ")", c->config->name,
                        holder->holding->process->pid);
}

static bool serves(const Holder *holder)
{
    return holder->holding->listening.count || !holder->holding->process;
}

static bool split_brain(Snapshot *snapshot, const Holder *a, const Holder *b)
{
    static const struct {
        const char *remark;
        Tristate contested;
    } OUTCOMES[] = {
        [STORES_SAME] = {" the same store", YES},
        [STORES_DIFFER] = {", but their stores differ: they do not share one", NO},
        [STORES_UNSEEN] = {"; whether their stores differ cannot be seen", TRI_UNKNOWN},
        [STORES_IN_DOUBT] = {"; their stores are being compared", TRI_UNKNOWN},
    };
    StoreMatch match = a->c == b->c ? STORES_SAME : stores_match(a->c, b->c);
    snapshot->wants_resample = match == STORES_IN_DOUBT;
    if (snapshot->contested != YES &&
        (match != STORES_DIFFER || snapshot->contested == TRI_UNKNOWN))
        snapshot->contested = OUTCOMES[match].contested;
    const char *verb = serves(a) && serves(b) ? (match == STORES_SAME ? "serve from" : "serve")
                                              : (match == STORES_SAME ? "hold" : "hold a store");
    return rule(snapshot, VERDICT_SPLIT_BRAIN, "%s and %s both %s%s", holder_name(a),
                holder_name(b), verb, OUTCOMES[match].remark);
}

static bool by_holders(Snapshot *snapshot, const BrokerFacts *cases)
{
    Holders holders = find_holders(cases);
    for (size_t i = 0; i < holders.count; i++)
        for (size_t j = i + 1; j < holders.count; j++)
            if (overlap(holders.items[i].holding, holders.items[j].holding))
                return split_brain(snapshot, &holders.items[i], &holders.items[j]);
    if (holders.count < 2)
        return false;
    snapshot->wants_resample = true;
    return rule(snapshot, VERDICT_UNKNOWN, "%s and %s each held a store just now; looking again",
                holder_name(&holders.items[0]), holder_name(&holders.items[1]));
}

static bool by_roles(Snapshot *snapshot, Verdict verdict, const BrokerFacts *first,
                     const BrokerFacts *second)
{
    return rule(snapshot, verdict, "%s%s %s", first->why, strchr(first->why, ';') ? ";" : ",",
                second->why);
}

static bool by_takeover(Snapshot *snapshot, const BrokerFacts *active, const BrokerFacts *standby)
{
    Proof ready = readiness_of(active, standby);
    snapshot->settled = !ready.pending && !store_may_have_gone(active);
    snapshot->wants_resample = stores_match(active, standby) == STORES_IN_DOUBT;
    if (ready.holds == YES)
        return by_roles(snapshot, VERDICT_HEALTHY, active, standby);
    if (ready.holds == NO)
        return rule(snapshot, VERDICT_NO_STANDBY, "%s, but %s", active->why, ready.text);
    snapshot->unproved = !snapshot->wants_resample;
    return rule(snapshot, VERDICT_UNKNOWN, "%s, but %s", active->why, ready.text);
}

/* A young process whose log would not show it may well be waiting already. */
static bool may_wait_unseen(const BrokerFacts *c)
{
    return c->role == ROLE_STARTING && c->main.process && !c->main.since &&
           c->phase == LOG_SILENT && (!c->log || c->log->coverage != LOG_COMPLETE);
}

static bool without_standby(Snapshot *snapshot, const BrokerFacts *active, const BrokerFacts *other)
{
    snapshot->settled = !database_answers_holder(active).pending && !store_may_have_gone(active);
    if (store_is_unlocked(active))
        return rule(snapshot, VERDICT_NO_STANDBY, "%s, but %s; %s, and must not start beside it",
                    active->why,
                    active->main.lock_deleted ? "its lock file was deleted" : "it holds no lock",
                    other->why);
    if (!may_wait_unseen(other))
        return by_roles(snapshot, VERDICT_NO_STANDBY, active, other);
    snapshot->unproved = true;
    return rule(snapshot, VERDICT_UNKNOWN, "%s, %s, and no log would show when it begins to wait",
                active->why, other->why);
}

/* The reason leads with the broker that has the store, and else ends with the one that has a fix.
 */
static int precedence(const BrokerFacts *c)
{
    if (c->role == ROLE_HUNG)
        return c->main.since ? 2 : 0;
    return c->role == ROLE_ACTIVE ? 3 : c->role == ROLE_RECOVERING ? 2 : c->role != ROLE_UNKNOWN;
}

/* One more try in a crash loop is no reason to expect a broker. */
static bool is_recovering(const BrokerFacts *c)
{
    return c->role == ROLE_RECOVERING && c->recovery->state == RECOVERY_ADVANCING &&
           !(c->diagnosis && c->diagnosis->crash_loop);
}

static bool by_both_roles(Snapshot *snapshot, const BrokerFacts *cases)
{
    bool swap = precedence(&cases[1]) > precedence(&cases[0]);
    const BrokerFacts *first = &cases[swap], *second = &cases[pair_peer(swap)];
    if (holdings_coincide(first, &first->main, second, &second->main))
        return rule(snapshot, VERDICT_UNKNOWN, "%s and %s lead to the same process; %s",
                    cases[0].config->name, cases[1].config->name,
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

static Tristate contested_marker(const BrokerFacts *cases)
{
    Tristate marker = TRI_UNKNOWN;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (cases[i].store && cases[i].store->contested_marker > marker)
            marker = cases[i].store->contested_marker;
    return marker;
}

void verdict_judge(Snapshot *snapshot, const BrokerFacts cases[PAIR_SIZE])
{
    snapshot->settled = true;
    snapshot->contested = contested_marker(cases);
    snapshot->stores_differ = stores_match(&cases[0], &cases[1]) == STORES_DIFFER;
    if (!by_holders(snapshot, cases))
        by_both_roles(snapshot, cases);
    snapshot->wants_resample |= cases[0].overtaken || cases[1].overtaken;
}
