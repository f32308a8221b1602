/* How the pair stands after a broker has been stopped or started. */
#include "actions/brokers/control.h"

void control_report_verdict(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    report_note(task, verdict_tone(snapshot->verdict), "pair", "%s: %s",
                verdict_name(snapshot->verdict), snapshot->reason);
}

void control_report(Task *task, size_t index)
{
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = &snapshot->brokers[index];
    const HoldMarker *hold = task_hold(task, index);
    control_report_verdict(task);
    if (hold)
        report_note(task, TONE_WARNING, "hold", "%s is %s %s. `amqtop start %s` releases it",
                    broker->name,
                    hold->method || hold->survives_reboot == YES ? "held, and the hold"
                                                                 : "only marked as held, which",
                    hold_reboot_clause(hold->survives_reboot), broker->name);
    json_put_text(&task->json, "verdict", verdict_name(snapshot->verdict));
    json_put_text(&task->json, "role", role_name(broker->role));
    json_put_flag(&task->json, "held", snapshot->markers.known ? tristate(hold) : TRI_UNKNOWN);
    json_put_flag(&task->json, "killed", control_was_killed(task, index));
}
