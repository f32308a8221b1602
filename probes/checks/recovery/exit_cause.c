#include "probes/checks/recovery/exit_cause.h"

enum {
    STOP_FOLLOWS_WITHIN = 10 * SECOND, /* an error that stops the broker does so at once */
    DEATH_FOLLOWS_WITHIN = 2 * MINUTE,
    BOOT_LOGGED_WITHIN = 2 * MINUTE, /* of its JVM's start */
    CLOCK_SLACK = 2 * SECOND,
};

static bool is_automatic_rebuild(const Event *event)
{
    return event->kind == EVENT_INDEX_DAMAGED &&
           event_contains(event, "Recovering the index through journal replay");
}

const Event *exit_announcement(BrokerRun run)
{
    FOR_EACH (const Event, event, run)
        if (event->kind == EVENT_STOPPING || event->kind == EVENT_STOPPED ||
            event->kind == EVENT_START_FAILED)
            return event;
    return NULL;
}

const Event *automatic_index_rebuild(BrokerRun run)
{
    FOR_EACH (const Event, event, run)
        if (is_automatic_rebuild(event))
            return event;
    return NULL;
}

static bool has_rebuilt(BrokerRun run)
{
    const Event *began = run_unfinished_replay(run);
    return began && replay_is_rebuild(began);
}

/* Returns CAUSES if the event is no reason for a broker to stop. */
static ExitCause cause_in(BrokerRun run, const Event *event)
{
    static const struct {
        EventKind kind;
        ExitCause cause;
    } SIGNS[] = {
        {EVENT_DISK_FULL, CAUSE_DISK_FULL},
        {EVENT_PERMISSION_DENIED, CAUSE_PERMISSIONS},
        {EVENT_PORT_IN_USE, CAUSE_PORT_IN_USE},
        {EVENT_BAD_XML, CAUSE_BAD_XML},
        {EVENT_JOURNAL_MISSING, CAUSE_JOURNAL_MISSING},
        {EVENT_JOURNAL_DAMAGED, CAUSE_JOURNAL_DAMAGED},
        {EVENT_JAVA_OUT_OF_MEMORY, CAUSE_JAVA_OUT_OF_MEMORY},
        {EVENT_INDEX_DAMAGED, CAUSE_INDEX_DAMAGED},
        {EVENT_STORE_DAMAGED, CAUSE_STORE_DAMAGED},
        {EVENT_DATABASE_ERROR, CAUSE_DATABASE_ERROR},
        {EVENT_ALREADY_LOCKED, CAUSE_FAIL_IF_LOCKED},
        {EVENT_START_TIMED_OUT, CAUSE_START_ASYNC},
        {EVENT_LOCK_LOST, CAUSE_LOCK_LOST},
        {EVENT_STORE_IO_ERROR, CAUSE_STORE_IO_ERROR},
        {EVENT_START_FAILED, CAUSE_START_FAILED},
    };
    if (is_automatic_rebuild(event))
        return CAUSES;
    /* A rebuild has no old index that could be at fault. */
    if (event->kind == EVENT_STORE_DAMAGED && has_rebuilt(run))
        return CAUSE_JOURNAL_DAMAGED;
    /* If the file had been missing, an earlier line would have said so. */
    if (event->kind == EVENT_STORE_DAMAGED && event_contains(event, "missing/corrupt"))
        return CAUSE_JOURNAL_DAMAGED;
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (SIGNS[i].kind == event->kind)
            return SIGNS[i].cause;
    return CAUSES;
}

static bool is_within(WallTime from, WallTime to, Millis limit)
{
    return known(from) && known(to) && to - from <= limit;
}

/* An error that the broker survived is not the cause of its exit. */
static bool could_have_ended(BrokerRun run, const Event *event, const Event *end, WallTime over_by)
{
    const Event *started = run_last(run, EVENT_STARTED);
    if (started && event < started)
        return false;
    if (!end)
        return is_within(event->at, over_by, DEATH_FOLLOWS_WITHIN) ||
               (!started && event == run_last_line(run));
    if (end->kind == EVENT_START_FAILED)
        return true;
    return event < end && is_within(event->at, end->at, STOP_FOLLOWS_WITHIN);
}

static BrokerExit by_broker_log(BrokerRun run, const Event *end, WallTime over_by)
{
    const Event *stopped = run_last(run, EVENT_STOPPED);
    BrokerExit result = {stopped ? CAUSE_STOPPED_CLEANLY : CAUSE_KILLED, .shown_by = stopped};
    if (run_last_line(run)->kind == EVENT_WAITING)
        result.cause = CAUSE_ENDED_WAITING;
    FOR_EACH (const Event, event, run) {
        ExitCause cause = event->source == FROM_LOG ? cause_in(run, event) : CAUSES;
        if (cause < result.cause && could_have_ended(run, event, end, over_by))
            result = (BrokerExit){cause, .shown_by = event};
    }
    return result;
}

/* Whether `process` is known to be the run's JVM. If the broker restarted inside its JVM, the
 * process is older than the run, and its pid is not relied on. */
static bool is_process_of(BrokerRun run, ProcessRef process)
{
    WallTime booted = run.items[0].at;
    return process.pid && known(process.started_at) && known(booted) &&
           process.started_at <= booted + CLOCK_SLACK &&
           (run.items[0].kind != EVENT_BOOT || booted - process.started_at <= BOOT_LOGGED_WITHIN);
}

static BrokerExit by_kernel(BrokerRun run, ProcessRef process)
{
    bool pid_known = is_process_of(run, process);
    WallTime last_alive = run_last_line(run)->at;
    BrokerExit result = {.cause = CAUSES};
    FOR_EACH (const Event, event, run) {
        if (event->kind != EVENT_OOM_KILL && event->kind != EVENT_CGROUP_OOM_KILL)
            continue;
        ExitCause cause = event->kind == EVENT_OOM_KILL ? CAUSE_OOM_KILLER : CAUSE_CGROUP_LIMIT;
        bool is_after = known(event->at) && event->at + CLOCK_SLACK >= last_alive;
        bool by_pid = process.pid && event->count == process.pid;
        if (is_after && (by_pid || (!pid_known && event_contains(event, "java"))) &&
            cause < result.cause)
            result = (BrokerExit){cause, event, !by_pid};
    }
    return result;
}

BrokerExit exit_of(BrokerRun run, WallTime over_by, ProcessRef process)
{
    /* If a later bean fails, such as Jetty, the broker first stops cleanly and then says why. */
    const Event *failure = run_first(run, EVENT_START_FAILED);
    BrokerExit result = by_broker_log(run, failure ? failure : exit_announcement(run), over_by);
    if (run_last(run, EVENT_STOPPED))
        return result;
    BrokerExit kill = by_kernel(run, process);
    return kill.shown_by && (!kill.by_time_alone || !result.shown_by) ? kill : result;
}
