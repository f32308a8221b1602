#include "probes/checks/doctor/doctor.h"

#include "probes/base/shared.h"
#include "probes/checks/doctor/doctor_check.h"
#include "probes/checks/findings/setup.h"

static const struct {
    const char *id;
    Examiner *examine;
    bool needs_host;
    const char *impact;
} ITEMS[] = {
    {"ssh", exam_ssh, false,
     "the process, lock, store and log; a stock standby cannot be seen at all"},
    {"sudo", exam_sudo, true, "whatever only the broker's user may see"},
    {"jolokia", exam_jolokia, false, "queues, subscriptions, traffic and their findings"},
    {"jolokia-login", exam_login, false, "queues, subscriptions, traffic and their findings"},
    {"proc-fd", exam_open_files, true, "a recovery's progress, and a lock held on a deleted file"},
    {"proc-io", exam_io, true, "telling a stalled recovery from a slow one"},
    {"base", exam_base, true, "the broker's settings, store and log"},
    {"config", exam_config, true, "the ports, the locker and the findings on settings"},
    {"store", exam_store, true,
     "journal and index sizes, free space, and whether both hosts share the store"},
    {"lock", exam_lock, true, "knowing that the standby could take over"},
    {"log", exam_log, true, "the timeline, proof that a standby waits, and why a broker is down"},
    {"kernel-log", exam_kernel_log, true, "out-of-memory kills, and NFS and disk errors"},
    {"start", exam_start, true, "the command that starts it when it is down"},
};

static DoctorItem *add_item(DoctorReport *report, const char *id, const char *broker)
{
    Arena *arena = shared_arena(report);
    DoctorItem *item = ARRAY_PUSH(arena, report->items);
    *item = (DoctorItem){.id = id, .broker = arena_strdup(arena, broker)};
    return item;
}

static void examine_broker(DoctorReport *report, const BrokerFacts *c, const Broker *broker)
{
    for (size_t i = 0; i < COUNT_OF(ITEMS); i++) {
        DoctorCheck exam = {shared_arena(report), c, broker,
                            add_item(report, ITEMS[i].id, broker->name)};
        if (ITEMS[i].needs_host && !c->table)
            exam_report(&exam, CONDITION_UNTRIED, "it needs SSH");
        else
            ITEMS[i].examine(&exam);
        if (condition_works(exam.item->condition) == NO)
            exam.item->impact = ITEMS[i].impact;
    }
}

static void examine_state(DoctorReport *report, const Snapshot *snapshot)
{
    DoctorCheck exam = {shared_arena(report), .item = add_item(report, "state", NULL)};
    if (!snapshot->history_problem) {
        exam_report(&exam, CONDITION_WORKS, "history is being kept");
        return;
    }
    exam_report(&exam, CONDITION_WARNING, "%s", snapshot->history_problem);
    exam_mend(&exam, "mend that, or export XDG_STATE_HOME as a folder that you may write");
    exam.item->impact = "trends, replay, and what is new since the last review";
}

const DoctorReport *doctor_run(const PairConfig *pair, const Snapshot *snapshot,
                               const Observations observed[PAIR_SIZE])
{
    DoctorReport *report = SHARED_NEW(DoctorReport);
    Arena *arena = shared_arena(report);
    report->pair = arena_strdup(arena, pair->name);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = setup_sift(arena, snapshot, &pair->brokers[i], &observed[i]);
        examine_broker(report, &c, &snapshot->brokers[i]);
    }
    examine_state(report, snapshot);
    return report;
}
