#include "actions/engine/guards.h"

#include "probes/base/str.h"

/* With no active broker this passes, because another guard has the better message. */
static bool jolokia_answers(Task *task)
{
    size_t active = active_broker(&task->now);
    if (active == NO_BROKER || task_broker(task, active)->stats)
        return true;
    const BrokerConfig *config = &task->pair->brokers[active];
    const BrokerStats *stats = task->now.observed[active].stats;
    if (!config->jolokia)
        return TASK_FAIL(task, "this needs Jolokia, which is off for %s; set `jolokia` to its URL",
                         config->name);
    return TASK_FAIL(task, "this needs Jolokia on %s: %s", config->name,
                     stats && stats->reading.error.kind ? stats->reading.error.text
                                                        : "it did not answer; see amqtop doctor");
}

static bool roles_are_known(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    return snapshot->verdict != VERDICT_UNKNOWN || snapshot->unproved ||
           TASK_FAIL(task, "the verdict is unknown, so a split-brain cannot be ruled out: %s",
                     snapshot->reason);
}

static bool is_not_split(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    return snapshot->verdict != VERDICT_SPLIT_BRAIN ||
           TASK_FAIL(task, "this is a split-brain: %s. %s", snapshot->reason,
                     snapshot->single ? "Name both brokers in `brokers`, and run amqtop contain"
                                      : "Run amqtop contain first");
}

static bool has_one_active(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    size_t active = active_broker(&task->now);
    if (!is_not_split(task))
        return false;
    if (active != NO_BROKER && !snapshot_peer_has_store(snapshot, active) &&
        !snapshot->wants_resample)
        return true;
    return TASK_FAIL(task, "this needs exactly one active broker, but the verdict is %s: %s",
                     verdict_name(snapshot->verdict), snapshot->reason);
}

/* Whether some host has access to the store directory, so that an unknown marker is suspicious. */
static bool should_see_marker(const Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task->now.observed[i].store && task->now.observed[i].store->lock_exists != TRI_UNKNOWN)
            return true;
    return task->planned.snapshot->contested != TRI_UNKNOWN;
}

static bool is_uncontested(Task *task)
{
    Tristate contested = task->now.snapshot->contested;
    if (contested == TRI_UNKNOWN && should_see_marker(task))
        return TASK_FAIL(
            task, "the store may be contested, because .amqtop/ in the store directory cannot be "
                  "read; check its permissions and the mount, or set `sudo = yes`");
    if (contested == TRI_UNKNOWN && !task->confirmed_at &&
        !task->now.snapshot->catalog->stores_state.absent)
        plan_note(
            task, TONE_WARNING, "unseen",
            "whether the store is contested was not checked, because its directory was not read");
    return contested != YES ||
           TASK_FAIL(task,
                     "the store is contested: two brokers wrote to it, and each further "
                     "write may destroy messages. Run amqtop %s first",
                     snapshot_needs_containment(task->now.snapshot) ? "contain" : "repair");
}

/* A broker that loses its lock restarts within the same process, with a new broker id. */
static bool is_same_start(const Broker *before, const Broker *now)
{
    return before->pid == now->pid && (!before->stats || !now->stats ||
                                       str_equal(before->stats->broker_id, now->stats->broker_id));
}

static bool is_same_broker(Task *task)
{
    size_t before = active_broker(&task->planned), now = active_broker(&task->now);
    if (before == now && (now == NO_BROKER || is_same_start(&task->planned.snapshot->brokers[now],
                                                            task_broker(task, now))))
        return true;
    return TASK_FAIL(task, "there has been a %s since the plan was made: %s. Run the command again",
                     before == now || task->pair->single ? "restart" : "failover",
                     task->now.snapshot->reason);
}

const Guard GUARD_JOLOKIA = {"jolokia", GUARD_ABILITY, jolokia_answers, false};
const Guard GUARD_ROLES_KNOWN = {"unknown", GUARD_STATE, roles_are_known, true};
const Guard GUARD_NO_SPLIT_BRAIN = {"split-brain", GUARD_STATE, is_not_split, true};
const Guard GUARD_ONE_ACTIVE = {"verdict", GUARD_STATE, has_one_active, false};
const Guard GUARD_UNCONTESTED = {"contested", GUARD_STATE, is_uncontested, true};
const Guard GUARD_SAME_BROKER = {"same-broker", GUARD_PLAN, is_same_broker, false};
