#include "actions/contain/contain_report.h"

#include <sys/param.h>

#include "actions/brokers/control.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"

static const char *cause_text(Task *task)
{
    const ContainState *state = task->state;
    return arena_printf(
        task->arena, "%s%s", split_brain_cause_named(state->record.cause)->description,
        state->keep_alive ? "" : "\nkeep-alive is off, so no broker checks its lock");
}

void contain_plan_cause(Task *task)
{
    const ContainState *state = task->state;
    plan_note(task, TONE_PLAIN, "likely cause", "%s", cause_text(task));
    json_put_text(&task->json, "cause", split_brain_cause_named(state->record.cause)->word);
    json_put_time(&task->json, "both_active_from", state->record.overlap_began_at);
}

/* When the survivor opened the store again; UNKNOWN unless it has restarted. */
static WallTime survivor_restarted_at(const Task *task)
{
    const ContainState *state = task->state;
    const ContainSide *survivor = &state->survivor;
    if (state->by_pid || state->none_active)
        return UNKNOWN;
    WallTime first = survivor->recorded->opened_at, began_at = state->record.began_at;
    WallTime last = store_opening_time(task->now.snapshot, survivor->broker,
                                       contain_process_of(task, survivor));
    WallTime limit = known(first) ? MIN(first + EVENT_TIME_TOLERANCE, began_at) : began_at;
    return last > limit ? last : UNKNOWN;
}

static const char *describe_hold(Task *task, const ContainSide *side)
{
    const ContainState *state = task->state;
    const HoldMarker *hold =
        markers_find_hold(&task->now.snapshot->markers, side->recorded->broker);
    if (state->by_pid || !hold)
        return ", but amqtop knows of no hold that prevents a restart";
    return hold->method ? " and held down" : ", though a supervisor or a reboot can still start it";
}

static void report_state(Task *task)
{
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    bool loser_reachable = task_host_is_known(task, state->loser.broker);
    if (!state->verified)
        report_note(task, TONE_CRITICAL, "not contained", "%s", task->now.snapshot->reason);
    else if (state->none_active)
        report_note(task, TONE_WARNING, "contained",
                    "no broker is active; %s is stopped%s, and %s is stopped%s", survivor,
                    describe_hold(task, &state->survivor), loser,
                    loser_reachable ? describe_hold(task, &state->loser) : ", as you confirmed");
    else if (!loser_reachable)
        report_note(task, TONE_WARNING, "not verified",
                    "%s is active. %s is unreachable, so amqtop relies on your confirmation that "
                    "it is fenced",
                    survivor, loser);
    else
        report_note(task, TONE_GOOD, "contained", "only %s is active; %s is stopped%s", survivor,
                    loser, describe_hold(task, &state->loser));
    if (state->cut_off)
        report_note(
            task, TONE_WARNING, "cut off",
            "the host of %s still has unwritten data. When its mount answers again, that data will "
            "overwrite what %s has written to the journals. A reset of that host discards the data",
            loser, survivor);
    report_note(task, TONE_CRITICAL, "contested",
                "%s. Do not start or restart a broker before amqtop repair",
                state->marked ? "the store is marked as contested"
                              : "the store could not be marked, so tell your colleagues");
    json_put_flag(&task->json, "verified", tristate(state->verified && loser_reachable));
    json_put_flag(&task->json, "contested_marked", tristate(state->marked));
}

static Tristate survivor_is_lockless(const Task *task)
{
    const ContainState *state = task->state;
    return survivor_restarted_at(task) > state->record.began_at
               ? tristate(!task_broker(task, state->survivor.broker)->owns_lock)
               : state->lockless;
}

static void report_survivor(Task *task)
{
    const ContainState *state = task->state;
    bool restarted = known(survivor_restarted_at(task));
    Tristate lockless = survivor_is_lockless(task);
    if (restarted)
        report_note(task, TONE_CRITICAL, "restarted",
                    "%s closed the store and opened it again. Its in-memory messages are gone, "
                    "except those that were exported, and it may stop on an overwritten record",
                    state->survivor.name);
    if (lockless == YES)
        report_note(task, TONE_CRITICAL, "no lock",
                    "%s is active without a lock, whatever /proc/locks says. Any broker that "
                    "starts now causes another split-brain",
                    state->survivor.name);
    json_put_flag(&task->json, "survivor_lockless", lockless);
    json_put_flag(&task->json, "survivor_restarted", tristate(restarted));
}

static void report_overlap(Task *task)
{
    Arena *arena = task->arena;
    const ContainRecord *record = &((ContainState *)task->state)->record;
    WallTime from = record->overlap_began_at, until = record->loser_stopped_at;
    const char *start = known(from) ? format_date(arena, from) : "an unknown time";
    const char *end = known(until) ? format_date(arena, until) : "an unknown time";
    Millis gaps = MAX(procedure_get_number(task, "overlap_gaps"), 0);
    if (known(from) && known(until))
        report_note(task, TONE_PLAIN, "both active", "from %s to %s, for %s%s", start, end,
                    format_duration(arena, (double)(until - from - gaps)), gaps ? " in all" : "");
    else
        report_note(task, TONE_PLAIN, "both active", "from %s to %s", start, end);
    json_put_time(&task->json, "both_active_until", until);
}

static void report_duplicates(Task *task)
{
    Arena *arena = task->arena;
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    Number delivered = procedure_get_number(task, "loser_delivered");
    Number enqueued = procedure_get_number(task, "loser_accepted");
    if (state->none_active) {
        json_put_number(&task->json, "duplicates_at_most", UNKNOWN);
        return;
    }
    if (delivered)
        report_note(task, TONE_WARNING, "duplicates",
                    "expect %s: %s does not know what %s delivered, and delivers again any of "
                    "those messages that were pending when both became active",
                    known(delivered)
                        ? arena_printf(arena, "up to %s", format_count(arena, (double)delivered))
                        : "an unknown number",
                    survivor, loser);
    else
        report_note(task, TONE_PLAIN, "duplicates",
                    "none expected: %s had delivered nothing when its counters were last read",
                    loser);
    if (enqueued)
        report_note(task, TONE_WARNING, "stranded",
                    "%s does not deliver what %s accepted meanwhile%s", survivor, loser,
                    known(enqueued) ? arena_printf(arena, ": up to %s",
                                                   format_plural(arena, enqueued, "message"))
                                    : "");
    json_put_number(&task->json, "duplicates_at_most", delivered);
}

static void report_memory(Task *task, const ContainSide *side)
{
    const ContainedProcess *recorded = side->recorded;
    const MemoryExport *memory = &recorded->memory;
    if (!known(memory->began_at))
        return;
    bool complete = !memory->problem;
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        complete = complete && queue->complete;
    report_note(task, TONE_PLAIN, "memory", "%s of %s%s%s%s",
                format_plural(task->arena, memory->saved, "message"), side->name,
                complete ? ", all that its queues contained"
                         : ", perhaps not all that its queues contained",
                recorded->local ? ", in " : "", recorded->local ? recorded->local : "");
    json_begin_object(&task->json, NULL);
    json_put_text(&task->json, "broker", side->name);
    json_put_number(&task->json, "messages", memory->saved);
    json_put_flag(&task->json, "complete", tristate(complete));
    json_put_text(&task->json, "file", recorded->local);
    json_put_text(&task->json, "in_store", recorded->store_file);
    json_end_object(&task->json);
}

static void report_saved(Task *task)
{
    const ContainState *state = task->state;
    const char *bundle = procedure_get(task, "bundle");
    if (bundle)
        report_note(task, TONE_PLAIN, "bundle", "%s", bundle);
    json_put_text(&task->json, "bundle", bundle);
    json_begin_array(&task->json, "kept");
    FOR_EACH (const ContainBackup, backup, state->record.kept) {
        size_t broker;
        const char *path = contain_find_backup(task, backup, &broker);
        report_note(task, TONE_PLAIN, "backup", "%s", path ? path : backup->path);
        json_put_text(&task->json, NULL, path ? path : backup->path);
    }
    json_end_array(&task->json);
    json_begin_array(&task->json, "exports");
    report_memory(task, &state->survivor);
    report_memory(task, &state->loser);
    json_end_array(&task->json);
}

static void report_result_and_next(Task *task)
{
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    if (state->none_active)
        report_result(task, TONE_WARNING,
                      "Both brokers are down, and the store is still contested");
    else
        report_result(
            task, TONE_WARNING, "Only %s is active%s, and %s is %s. The store is still contested",
            survivor, survivor_is_lockless(task) == YES ? ", without a lock" : "", loser,
            task_host_is_known(task, state->loser.broker) ? "stopped" : "fenced, by your word");
    Request *repair =
        contain_loser_is_stuck(task)
            ? report_next(task, action_find("repair"),
                          "The killed process of %s waits in the kernel. Reset its host, or else "
                          "fix its mount, and then repair the store",
                          loser)
            : report_next(task, action_find("repair"),
                          "Repair the store, and start no broker before that. The plan shows what "
                          "can be recovered");
    if (control_is_fenced(task, state->loser.broker))
        request_add_option(task->arena, repair, "--fenced", state->record.loser.broker);
}

void contain_report(Task *task)
{
    const ContainState *state = task->state;
    if (state->verified)
        report_result_and_next(task);
    else
        control_report_next(task);
    report_state(task);
    report_survivor(task);
    report_overlap(task);
    report_note(task, TONE_PLAIN, "likely cause", "%s", cause_text(task));
    report_note(task, TONE_PLAIN, "fix", "%s%s", split_brain_cause_named(state->record.cause)->fix,
                state->keep_alive ? "" : "\nSet lockKeepAlivePeriod on the persistence adapter.");
    report_duplicates(task);
    report_saved(task);
    if (state->verified && !state->none_active)
        report_note(
            task, TONE_WARNING, "soon",
            "%s stops if it reads an overwritten record. Its own check for expired messages can "
            "cause that, and runs every 30 s unless expireMessagesPeriod is set",
            state->survivor.name);
}
