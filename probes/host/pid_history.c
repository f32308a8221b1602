#include "probes/host/pid_history.h"

#include "probes/host/hint_file.h"

static ProcessRef process_ref(Number pid, WallTime started_at)
{
    return pid > 0 && started_at > 0 ? (ProcessRef){pid, started_at} : (ProcessRef){0};
}

PidHistory pid_history_load(const char *pair, const BrokerConfig *broker)
{
    Number saved[5];
    hint_file_load((HintFile){pair, broker, .suffix = "pids"}, saved, COUNT_OF(saved));
    return (PidHistory){saved[0], process_ref(saved[1], saved[2]), process_ref(saved[3], saved[4]),
                        .started_monotonic = UNKNOWN};
}

static bool is_latest(const PidHistory *history, const Process *process)
{
    return process->pid == history->latest.pid && process->start_ticks == history->start_ticks;
}

ProcessStart pid_history_start_of(const PidHistory *history, const Process *process)
{
    return is_latest(history, process)
               ? (ProcessStart){history->latest.started_at, history->started_monotonic}
               : (ProcessStart){UNKNOWN, UNKNOWN};
}

void pid_history_update(PidHistory *history, const char *pair, const BrokerConfig *broker,
                        ProcessTable *table)
{
    const Process *own = table->own;
    if (own && !is_latest(history, own)) {
        *history = (PidHistory){
            own->start_ticks, {own->pid, own->id->started_at}, .before = history->latest};
        /* Without the file, a later run matches an OOM kill by its time alone. */
        Number saved[] = {history->start_ticks, history->latest.pid, history->latest.started_at,
                          history->before.pid, history->before.started_at};
        hint_file_save((HintFile){pair, broker, .suffix = "pids"}, saved, COUNT_OF(saved));
    }
    if (own)
        history->started_monotonic = own->id->started_monotonic;
    table->last_process = own ? history->before : history->latest;
}
