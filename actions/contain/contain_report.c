#include "actions/contain/contain_report.h"

#include <sys/param.h>

#include "actions/common/procedure.h"
#include "probes/base/format.h"

static const char *cause_text(Task *task)
{
    const ContainState *state = task->state;
    return arena_printf(
        task->arena, "%s%s", split_brain_cause_named(state->record.cause)->description,
        state->keep_alive ? "" : "\nkeep-alive is off, so no broker checks its lock");
}

static void report_cause(Task *task)
{
    const ContainState *state = task->state;
    report_note(task, TONE_PLAIN, "likely cause", "%s", cause_text(task));
    report_note(task, TONE_PLAIN, "mend", "%s%s", split_brain_cause_named(state->record.cause)->fix,
                state->keep_alive ? "" : "\nSet lockKeepAlivePeriod on the persistence adapter.");
}

void contain_plan_cause(Task *task)
{
    const ContainState *state = task->state;
    plan_note(task, TONE_PLAIN, "likely cause", "%s", cause_text(task));
    if (state->lockless == YES)
        plan_note(task, TONE_WARNING, "lock",
                  "%s holds no lock that keeps another broker out, so it will serve without a lock",
                  state->survivor.name);
    json_put_text(&task->json, "cause", split_brain_cause_named(state->record.cause)->word);
    json_put_time(&task->json, "both_active_from", state->record.overlap_began_at);
}

static bool survivor_restarted(const Task *task)
{
    const ContainState *state = task->state;
    const ContainSide *survivor = &state->survivor;
    WallTime opened_at = survivor->contender->opened_at;
    return !state->by_pid && !state->none_serves &&
           store_opening_time(task->now.snapshot, survivor->broker,
                              contain_process_of(task, survivor)) >
               (known(opened_at) ? MIN(opened_at + EVENT_TIME_TOLERANCE, state->record.began_at)
                                 : state->record.began_at);
}

static const char *hold_of(Task *task, const ContainSide *side)
{
    const ContainState *state = task->state;
    const HoldMarker *hold =
        markers_find_hold(&task->now.snapshot->markers, side->contender->broker);
    if (state->by_pid || !hold)
        return ", and amqtop shows no hold on it";
    return hold->method ? " and held down" : " and marked as held, which binds only amqtop";
}

static void report_state(Task *task)
{
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    bool loser_seen = task_host(task, state->loser.broker);
    if (!state->verified)
        report_note(task, TONE_CRITICAL, "not contained", "%s", task->now.snapshot->reason);
    else if (state->none_serves)
        report_note(task, TONE_WARNING, "contained",
                    "no broker serves; %s is stopped%s, and %s is stopped%s", survivor,
                    hold_of(task, &state->survivor), loser,
                    loser_seen ? hold_of(task, &state->loser) : " on your word");
    else if (!loser_seen)
        report_note(task, TONE_WARNING, "not verified",
                    "%s serves. %s was not seen: that it is fenced rests on your word", survivor,
                    loser);
    else
        report_note(task, TONE_GOOD, "contained", "only %s serves; %s is stopped%s", survivor,
                    loser, hold_of(task, &state->loser));
    if (state->cut_off)
        report_note(task, TONE_WARNING, "cut off",
                    "what the host of %s has yet to write reaches the journals when its mount "
                    "answers again, over what %s has written. A reset of that host discards it",
                    loser, survivor);
    report_note(task, TONE_CRITICAL, "contested",
                "%s. Start or restart no broker before amqtop repair",
                state->marked ? "the store is marked so"
                              : "the store could not be marked, so tell your colleagues");
    json_put_flag(&task->json, "verified", tristate(state->verified && loser_seen));
    json_put_flag(&task->json, "contested_marked", tristate(state->marked));
}

static void report_survivor(Task *task)
{
    const ContainState *state = task->state;
    bool restarted = survivor_restarted(task);
    bool restarted_meanwhile =
        restarted &&
        store_opening_time(task->now.snapshot, state->survivor.broker,
                           contain_process_of(task, &state->survivor)) > state->record.began_at;
    Tristate lockless = restarted_meanwhile
                            ? tristate(!task_broker(task, state->survivor.broker)->owns_lock)
                            : state->lockless;
    if (restarted)
        report_note(
            task, TONE_CRITICAL, "restarted",
            "%s gave up the store and opened it again, so its memory is gone but for what was "
            "saved, and it may stop on an overwritten record",
            state->survivor.name);
    if (lockless == YES)
        report_note(task, TONE_CRITICAL, "no lock",
                    "%s is serving without a lock, whatever /proc/locks says. "
                    "Any broker that starts now makes another split-brain",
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
    Millis gaps = MAX(procedure_get_number(task, "overlap_gaps"), 0);
    if (known(from) && known(until))
        report_note(task, TONE_PLAIN, "both active", "from %s to %s, for %s%s", start,
                    format_date(arena, until),
                    format_duration(arena, (double)(until - from - gaps)), gaps ? " in all" : "");
    else
        report_note(task, TONE_PLAIN, "both active", "from %s to %s", start,
                    known(until) ? format_date(arena, until) : "an end that was not seen");
    json_put_time(&task->json, "both_active_until", until);
}

static void report_duplicates(Task *task)
{
    Arena *arena = task->arena;
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    Number delivered = procedure_get_number(task, "loser_delivered");
    Number enqueued = procedure_get_number(task, "loser_accepted");
    if (state->none_serves) {
        json_put_number(&task->json, "duplicates_at_most", UNKNOWN);
        return;
    }
    if (delivered)
        report_note(
            task, TONE_WARNING, "duplicates",
            "expect %s: %s does not know what %s delivered, and gives again whatever of that "
            "was pending when both became active",
            known(delivered)
                ? arena_printf(arena, "up to %s", format_count(arena, (double)delivered))
                : "some, in a number unknown without its counters",
            survivor, loser);
    else
        report_note(task, TONE_PLAIN, "duplicates",
                    "none expected: %s had delivered nothing when last seen", loser);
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
    const ContainedProcess *contender = side->contender;
    const MemoryExport *memory = &contender->memory;
    if (!known(memory->began_at))
        return;
    bool complete = !memory->problem;
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        complete = complete && queue->complete;
    report_note(task, TONE_PLAIN, "memory", "%s of %s%s%s%s",
                format_plural(task->arena, memory->saved, "message"), side->name,
                complete ? ", all that its queues held" : ", perhaps not all that its queues held",
                contender->local ? ", in " : "", contender->local ? contender->local : "");
    json_begin_object(&task->json, NULL);
    json_put_text(&task->json, "broker", side->name);
    json_put_number(&task->json, "messages", memory->saved);
    json_put_flag(&task->json, "complete", tristate(complete));
    json_put_text(&task->json, "file", contender->local);
    json_put_text(&task->json, "in_store", contender->store_file);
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
    FOR_EACH (const ContainBackup, kept, state->record.kept) {
        size_t broker;
        const char *path = contain_find_backup(task, kept, &broker);
        report_note(task, TONE_PLAIN, "store kept", "%s", path ? path : kept->path);
        json_put_text(&task->json, NULL, path ? path : kept->path);
    }
    json_end_array(&task->json);
    json_begin_array(&task->json, "exports");
    report_memory(task, &state->survivor);
    report_memory(task, &state->loser);
    json_end_array(&task->json);
}

void contain_report(Task *task)
{
    const ContainState *state = task->state;
    report_state(task);
    report_survivor(task);
    report_overlap(task);
    report_cause(task);
    report_duplicates(task);
    report_saved(task);
    if (state->verified && !state->none_serves)
        report_note(task, TONE_WARNING, "soon",
                    "%s stops if it reads an overwritten record, which its own check for expired "
                    "messages can do: every 30 s, unless expireMessagesPeriod is set",
                    state->survivor.name);
    if (state->verified && contain_loser_lingers(task))
        report_note(
            task, TONE_WARNING, "next",
            "the killed process of %s waits in the kernel. Reset its host, or else mend its "
            "mount; then run amqtop repair",
            state->loser.name);
    else if (state->verified)
        report_note(task, TONE_PLAIN, "next",
                    "amqtop repair --dry-run shows what can be got back; amqtop repair does it");
}
