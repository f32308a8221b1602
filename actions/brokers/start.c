/* `amqtop start BROKER` */
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_start.h"
#include "actions/common/broker_config.h"
#include "actions/common/canary.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"

static size_t named_broker(Task *task)
{
    return task_broker_named(task, task->request->operands.items[0].name);
}

static bool has_only_containers_that_are_down(const Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (!task_host_is_gone(task, i))
            return false;
    return true;
}

/* A single broker's container is always down before a start, and has no peer to contest it. */
static bool can_read_markers_through_a_container(Task *task)
{
    return task->pair->single || !has_only_containers_that_are_down(task) ||
           TASK_FAIL(task, "both containers are down, so amqtop cannot see whether the store is "
                           "contested or a procedure is unfinished. Check .amqtop/ in the store");
}

/* A pair that has never run has no store directory for marker files, and nor has a JDBC pair. */
static bool can_write_markers_if_there_is_a_store(Task *task)
{
    if (has_only_containers_that_are_down(task))
        return true;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        const StoreSample *store = task->now.observed[i].store;
        Adapter adapter = task_installation(task, i)->xml.adapter;
        bool keeps_files = adapter != ADAPTER_JDBC && adapter != ADAPTER_MEMORY;
        if (keeps_files && (!store || store->directory_exists != NO))
            return GUARD_SHARED_STATE.passes(task);
    }
    return true;
}

/* A broker that finds no store creates an empty one, locks it, and becomes active. */
static bool would_join_the_store(Task *task)
{
    size_t index = named_broker(task);
    if (index == NO_BROKER || task->pair->single)
        return true;
    size_t other = PEER_OF(task->pair, index);
    const StoreSample *store = task->now.observed[index].store;
    const Broker *broker = task_broker(task, index),
                 *peer = snapshot_peer(task->now.snapshot, index);
    if (broker->role != ROLE_DOWN || !store ||
        (store->directory_exists != NO && store->lock_exists != NO))
        return true;
    const ProcessTable *host = task_host(task, other);
    bool peer_locks = peer->has_store_open && host && host->installation &&
                      host->installation->xml.locker == LOCKER_FILE;
    const StoreSample *peer_store = task->now.observed[other].store;
    return !(peer_locks || (peer_store && peer_store->lock_exists == YES)) ||
           TASK_FAIL(task,
                     "%s sees no lock file in %s, although %s has one, so it would become active "
                     "with a separate store or lock. Check its mount",
                     broker->name, store->path, peer->name);
}

/* Only the lock keeps a second broker out of the store. */
static bool would_wait_for_the_lock(Task *task)
{
    size_t index = named_broker(task);
    if (index == NO_BROKER || task->pair->single || task_broker(task, index)->role != ROLE_DOWN)
        return true;
    const Broker *broker = task_broker(task, index),
                 *peer = snapshot_peer(task->now.snapshot, index);
    if (peer->lockless)
        return TASK_FAIL(task,
                         "%s has the store open, and no lock keeps %s out, so both would write to "
                         "the store. Restart %s first, with a working lock",
                         peer->name, broker->name, peer->name);
    if (peer->has_store_open && peer->role == ROLE_HUNG &&
        pair_state_store_lags(&task->now, PEER_OF(task->pair, index)))
        return TASK_FAIL(task,
                         "%s. Its lock may have expired, and it will write again when its mount is "
                         "back. Stop it or fence its host before you start %s",
                         peer->why, broker->name);
    const BrokerXml *xml = &task_installation(task, index)->xml;
    if (!peer->has_store_open || (xml->locker != LOCKER_NONE && xml->locking.fail_if_locked != YES))
        return true;
    return TASK_FAIL(
        task, "%s has the store open, and %s would %s; remove %s from its activemq.xml", peer->name,
        broker->name,
        xml->locker == LOCKER_NONE ? "become active as well" : "fail instead of waiting",
        xml->locker == LOCKER_NONE ? "the setting that disables the lock" : "failIfLocked");
}

static const Guard GUARD_A_CONTAINER_RUNS = {"container", GUARD_STATE,
                                             can_read_markers_through_a_container, true};
static const Guard GUARD_LOCK = {"lock", GUARD_STATE, would_wait_for_the_lock, true};
static const Guard GUARD_SHARED_STATE_IF_STORE = {"marks", GUARD_ABILITY,
                                                  can_write_markers_if_there_is_a_store, false};
static const Guard GUARD_SAME_STORE = {"same-store", GUARD_STATE, would_join_the_store, true};

static bool canary_if_active(Task *task, void *unused)
{
    (void)unused;
    size_t index = *(const size_t *)task->state;
    if (task_broker(task, index)->role == ROLE_ACTIVE)
        return canary_run(task, index);
    step_note(task, TONE_PLAIN, "Not needed: a standby accepts no messages");
    return true;
}

static void plan_summary(Task *task, size_t index, bool runs)
{
    const Broker *broker = task_broker(task, index);
    bool waits = snapshot_peer_has_store(task->now.snapshot, index);
    if (runs)
        plan_effect(task, "%s is already running, so nothing will be started", broker->name);
    else
        plan_effect(task, "Starts %s, which %s", broker->name,
                    waits ? "will wait as the standby" : "will open the store and become active");
    plan_confirmation(task, runs ? "check %s and release any hold on it" : "start %s",
                      broker->name);
    if (runs || waits)
        outage_plan_unchanged(task);
    else
        outage_plan_restart(task, index, (Restart){0});
    if (runs || waits)
        plan_risk(task, TONE_PLAIN, "lost", "No message is touched, and no client is disconnected");
    else
        plan_risk(task, TONE_PLAIN, "lost",
                  "No message is removed. After an unclean stop, %s first recovers the store",
                  broker->name);
}

static bool plan(Task *task)
{
    size_t index = *(size_t *)task->state = named_broker(task);
    if (index == NO_BROKER)
        return false;
    const Broker *broker = task_broker(task, index),
                 *peer = snapshot_peer(task->now.snapshot, index);
    plan_note(task, TONE_PLAIN, "now", "%s%s%s", broker->why, peer ? ", " : "",
              peer ? peer->why : "");
    if (task_host(task, index) && broker->role == ROLE_UNKNOWN)
        return TASK_FAIL(task, "%s may be running already: %s", broker->name, broker->why);
    bool runs = task_host(task, index) && task_host(task, index)->own;
    plan_summary(task, index, runs);
    if (runs)
        plan_note(task, TONE_WARNING, "running", "%s", broker->why);
    broker_warn_of_start(task, index);
    if (has_only_containers_that_are_down(task))
        procedure_skip_marker(task);
    const HoldMarker *hold = task_hold(task, index);
    if (hold)
        plan_risk(task, TONE_WARNING, "hold", "This releases the hold: %s",
                  hold_marker_describe(task->arena, hold));
    if (!plan_broker_start(task, index, ROLE_UNKNOWN))
        return false;
    Step canary = canary_step(task, index);
    canary.title = "Run the canary, if the broker is active";
    canary.run = canary_if_active;
    plan_step(task, canary);
    return true;
}

static void report(Task *task)
{
    size_t index = *(const size_t *)task->state;
    if (task_succeeded(task))
        report_result(task, verdict_tone(task->now.snapshot->verdict), "%s, and the %s is %s",
                      task_broker(task, index)->why, task->pair->single ? "verdict" : "pair",
                      verdict_name(task->now.snapshot->verdict));
    control_report(task, index);
}

const Action ACTION_START = {
    .name = "start",
    .help = "Start a broker, and enable its automatic restart",
    .example = "start mq-b",
    .operand = OPERAND_BROKER,
    .guards = (const Guard *const[]){&GUARD_SSH, &GUARD_NO_SPLIT_BRAIN, &GUARD_UNCONTESTED,
                                     &GUARD_NO_PEER, &GUARD_A_CONTAINER_RUNS,
                                     &GUARD_SHARED_STATE_IF_STORE, &GUARD_NO_PROCEDURE,
                                     &GUARD_DELETES_ALL, &GUARD_LOCK, &GUARD_SAME_STORE, NULL},
    .resume = &PROCEDURE_BRIEF,
    .state_size = sizeof(size_t),
    .plan = plan,
    .report = report,
};
