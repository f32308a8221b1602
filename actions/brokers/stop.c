/* `amqtop stop BROKER` */
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_stop.h"
#include "actions/common/broker_config.h"
#include "actions/common/procedure.h"
#include "probes/base/str.h"

enum { HOLD_WATCH = 5 * SECOND };

static const ActionOption OPTIONS[] = {
    {"--hold", NULL, .help = "Also disable the broker's automatic restart, until `amqtop start`"},
    KILL_OPTION,
    {"--force", NULL,
     "Stop the broker even during store recovery, or if it is the survivor of a split-brain",
     .answers_prompt = true},
    {0},
};

/* A broker whose store hangs still has its clients, and the messages in its memory. */
static bool has_clients(const Broker *broker)
{
    return broker->role == ROLE_ACTIVE || (broker->role == ROLE_HUNG && broker->has_store_open);
}

static void plan_outage_and_risk(Task *task, size_t index)
{
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = &snapshot->brokers[index], *peer = snapshot_peer(snapshot, index);
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN) {
        plan_outage(task, 0, "the clients of %s must reconnect to %s", broker->name,
                    peer ? peer->name : "the other process");
        plan_risk(task, TONE_CRITICAL, "split-brain",
                  "A stop loses the messages that exist only in this broker's memory, and may "
                  "delete journal files. `amqtop contain` saves both first");
        return;
    }
    if (!has_clients(broker))
        outage_plan_unchanged(task);
    else if (snapshot->verdict == VERDICT_HEALTHY)
        outage_plan_takeover(task, PEER_OF(snapshot, index));
    else if (!peer)
        plan_outage(task, UNKNOWN, "clients will have no broker until you start %s", broker->name);
    else
        plan_outage(task, UNKNOWN, "clients will have no broker, since no standby is ready: %s",
                    peer->why);
    if (has_clients(broker))
        plan_risk(task, snapshot->verdict == VERDICT_HEALTHY ? TONE_WARNING : TONE_CRITICAL, "lost",
                  "%s is the only active broker: its clients are disconnected, and its "
                  "non-persistent messages are lost",
                  broker->name);
    else if (broker->role == ROLE_STANDBY && peer)
        plan_risk(task, TONE_WARNING, "standby", "There will be no standby to take over from %s",
                  peer->name);
    else if (broker->role == ROLE_UNKNOWN)
        plan_risk(task, TONE_WARNING, "lost",
                  "The role of %s is unknown. If it is active, its clients are disconnected, and "
                  "its non-persistent messages are lost",
                  broker->name);
    else
        plan_risk(task, TONE_PLAIN, "lost", "No message is lost: %s has no clients", broker->name);
}

/* In a split-brain that has not been contained, neither broker is the survivor yet. */
static bool is_survivor(const Snapshot *snapshot, size_t index)
{
    const Broker *broker = &snapshot->brokers[index];
    const ContestedMarker *marker = snapshot->markers.contested;
    return snapshot->contested == YES && broker->has_store_open &&
           (!snapshot_peer_has_store(snapshot, index) ||
            (marker && str_equal(marker->survivor, broker->name)));
}

static const char *risk_to_confirm(Task *task, const Snapshot *snapshot, size_t index)
{
    const Broker *broker = &snapshot->brokers[index];
    if (is_survivor(snapshot, index))
        return arena_printf(task->arena,
                            "%s is the survivor on a contested store: some messages may exist only "
                            "in its memory, and it may not start again. `amqtop repair` is safer",
                            broker->name);
    if (broker->recovery && broker->recovery->state == RECOVERY_ADVANCING)
        return arena_printf(task->arena,
                            "This ends a recovery that is advancing, and the next start repeats it "
                            "from the beginning: %s",
                            broker->why);
    return NULL;
}

static bool plan(Task *task)
{
    size_t index = task_broker_named(task, task->request->operands.items[0].name);
    if (index == NO_BROKER)
        return false;
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = &snapshot->brokers[index];
    *(size_t *)task->state = index;
    plan_note(task, TONE_PLAIN, "now", "%s", broker->why);
    /* The marker file would stay, if the last way to the store ended with this container. */
    size_t peer = PEER_OF(task->pair, index);
    if (task->pair->brokers[index].link == LINK_COMMAND &&
        (peer == NO_BROKER || !task_host(task, peer)))
        procedure_skip_marker(task);
    bool wants_hold = request_has(task->request, "--hold");
    plan_effect(task, "Stops %s, which is %s%s", broker->name, role_name(broker->role),
                wants_hold ? ", and keeps it from restarting until you start it" : "");
    plan_confirmation(task, "stop %s%s", broker->name,
                      has_clients(broker) ? " and disconnect its clients" : "");
    plan_outage_and_risk(task, index);
    if (has_clients(broker))
        broker_warn_of_takeover(task);
    const char *problem = task_installation(task, index)->launcher.problem;
    if (problem && !task->pair->brokers[index].start)
        plan_risk(task, TONE_WARNING, "start",
                  "amqtop cannot start %s again until `start` is set: %s", broker->name, problem);
    FOR_EACH (const ProcedureMarker, marker, snapshot->markers.procedures)
        plan_note(task, TONE_WARNING, "procedure", "%s",
                  procedure_marker_describe(task->arena, marker));
    const char *risk = risk_to_confirm(task, snapshot, index);
    return (!risk ||
            task_confirm(task, "--force", "force",
                         arena_printf(task->arena, "stop %s all the same", broker->name), risk)) &&
           (!wants_hold || plan_broker_hold(task, index)) &&
           plan_broker_stop_watched(task, index, wants_hold ? HOLD_WATCH : STAYS_DOWN_WATCH);
}

/* With --confirm the operator has read no plan, so only a new risk is a reason to refuse. */
static bool is_as_confirmed(Task *task)
{
    const char *risk = risk_to_confirm(task, task->now.snapshot, *(const size_t *)task->state);
    if (risk && !request_has(task->request, "--force") &&
        !risk_to_confirm(task, task->planned.snapshot, *(const size_t *)task->state))
        return TASK_FAIL(task, "%s. This was not in the plan; run the command again", risk);
    return task->request->confirm || GUARD_SAME_PROCESSES.passes(task);
}

static const Guard GUARD_AS_CONFIRMED = {"same-processes", GUARD_PLAN, is_as_confirmed, false};

static void report(Task *task)
{
    size_t index = *(const size_t *)task->state;
    const Broker *peer = snapshot_peer(task->now.snapshot, index);
    if (task_succeeded(task))
        report_result(task, TONE_PLAIN, "%s is stopped%s%s", task_broker_name(task, index),
                      peer ? ", and " : "", peer ? peer->why : "");
    control_report(task, index);
}

const Action ACTION_STOP = {
    .name = "stop",
    .help = "Stop a broker cleanly",
    .example = "stop mq-b --hold",
    .operand = OPERAND_BROKER,
    .options = OPTIONS,
    .guards = (const Guard *const[]){&GUARD_SSH, &GUARD_AS_CONFIRMED, NULL},
    .resume = &PROCEDURE_BRIEF,
    .state_size = sizeof(size_t),
    .plan = plan,
    .report = report,
};
