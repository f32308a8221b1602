#include "actions/contain/contain_sides.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "actions/brokers/control.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/timeline/overlap.h"

enum { LOG_TIMEOUT = 3 * SECOND };

static const char *traffic_of(Arena *arena, const StoreWriter *writer)
{
    TrafficTotals totals = traffic_totals(writer->inventory);
    if (!known(totals.enqueued))
        return "traffic unknown without Jolokia";
    double in = trend_mean(writer->inventory->in), out = trend_mean(writer->inventory->out);
    return arena_printf(arena, "%s messages in and %s out since its start%s",
                        format_count(arena, figure_of(totals.enqueued)),
                        format_count(arena, figure_of(totals.dequeued)),
                        isnan(in) ? ""
                                  : arena_printf(arena, ", now %s and %s", format_rate(arena, in),
                                                 format_rate(arena, out)));
}

static const char *errors_of(Arena *arena, const StoreWriter *writer)
{
    if (!known(writer->errors))
        return "store errors unknown, because it has no log of its own";
    if (!writer->errors)
        return "no store errors in its log";
    return arena_printf(arena, "%s, the last: %.200s",
                        format_plural(arena, writer->errors, "store error"), writer->last_error);
}

static void plan_writer(Task *task, const StoreWriter *writer)
{
    Arena *arena = task->arena;
    plan_note(
        task, writer->store_problem ? TONE_WARNING : TONE_PLAIN, writer->name,
        "pid %s, opened the store %s%s%s\n%s; %s\n%s",
        known(writer->pid) ? arena_printf(arena, "%" PRId64, writer->pid) : "unknown",
        known(writer->opened_at) ? format_date(arena, writer->opened_at) : "at an unknown time",
        writer->store_problem ? "; it " : "", writer->store_problem ? writer->store_problem : "",
        known(writer->clients) ? format_plural(arena, writer->clients, "client")
                               : "clients unknown",
        traffic_of(arena, writer), errors_of(arena, writer));
}

static void put_writer(JsonOut *out, const StoreWriter *writer)
{
    TrafficTotals totals = traffic_totals(writer->inventory);
    json_begin_object(out, NULL);
    json_put_text(out, "name", writer->name);
    json_put_number(out, "pid", writer->pid);
    json_put_time(out, "opened_at", writer->opened_at);
    json_put_number(out, "clients", writer->clients);
    json_put_number(out, "enqueued", totals.enqueued);
    json_put_number(out, "dequeued", totals.dequeued);
    json_put_number(out, "errors", writer->errors);
    json_put_text(out, "handicap", writer->store_problem);
    json_end_object(out);
}

static void put_writers(Task *task, StoreWriters writers, const StoreWriter *recommended)
{
    json_begin_array(&task->json, "rivals");
    FOR_EACH (const StoreWriter, writer, writers)
        put_writer(&task->json, writer);
    json_end_array(&task->json);
    json_put_text(&task->json, "recommended", recommended->name);
}

static const StoreWriter *writer_named(StoreWriters writers, const char *name)
{
    FOR_EACH (const StoreWriter, writer, writers)
        if (str_equal(writer->name, name))
            return writer;
    return NULL;
}

static const StoreWriter *choose_survivor(Task *task, StoreWriters writers,
                                          const StoreWriter *choice)
{
    const StoreWriter *earlier = writer_named(writers, procedure_get(task, "survivor_name"));
    const StoreWriter *default_choice = earlier ? earlier : choice;
    if (str_equal(request_value(task->request, "--keep"),
                  task_broker_name(task, default_choice->broker)))
        return default_choice;
    Strings names = {0};
    FOR_EACH (const StoreWriter, writer, writers)
        if (!control_is_fenced(task, writer->broker))
            *ARRAY_PUSH(task->arena, names) = writer->name;
    if (!strings_contain(names, default_choice->name) && names.count)
        default_choice = writer_named(writers, names.items[0]);
    return writer_named(writers,
                        task_choose(task, "--keep", "Which broker survives? The other is stopped.",
                                    names, default_choice->name));
}

/* The confirmation text never chooses the survivor, since a typo could stop the wrong broker. */
static bool matches_confirmation(Task *task, const StoreWriter *survivor, const StoreWriter *loser)
{
    const char *confirmation = task->request->confirm;
    if (survivor->broker == loser->broker ||
        !str_equal(confirmation, task_broker_name(task, survivor->broker)))
        return true;
    return TASK_FAIL(task,
                     "%s would survive, and the confirmation text is the loser's name. To stop %s, "
                     "give --confirm %s; to stop %s instead, --keep %s --confirm %s",
                     survivor->name, loser->name, task_broker_name(task, loser->broker),
                     survivor->name, loser->name, confirmation);
}

static void set_side(Task *task, ContainSide *side, const StoreWriter *writer)
{
    WallTime latest =
        number_add(((ContainState *)task->state)->record.overlap_began_at, EVENT_TIME_TOLERANCE);
    bool restarted = known(latest) && writer->opened_at > latest;
    side->broker = writer->broker;
    side->name = writer->name;
    side->recorded->broker = task_broker_name(task, writer->broker);
    side->recorded->pid = writer->pid;
    side->recorded->opened_at =
        restarted ? store_opening_time_in_log(task->now.snapshot, writer->broker, latest)
                  : writer->opened_at;
    side->recorded->started_at = writer->process ? writer->process->id->started_at : UNKNOWN;
}

/* Finds when both brokers became active. The later of the two store openings is too late if a
 * broker has restarted itself since the split-brain began. */
static void date_overlap(Task *task, const StoreWriter *survivor, const StoreWriter *loser)
{
    ContainState *state = task->state;
    Overlap overlap = overlap_find(task->pair, task->now.snapshot);
    WallTime from = overlap.from;
    if (!state->had_ended && known(survivor->opened_at) && known(loser->opened_at)) {
        WallTime second = MAX(survivor->opened_at, loser->opened_at);
        from = known(from) ? MIN(from, second) : second;
    }
    state->record.overlap_began_at = from;
    if (state->had_ended && overlap.end_is_logged)
        state->record.loser_stopped_at = overlap.until;
    procedure_set_number(task, "overlap_gaps", overlap.gaps);
}

static void set_sides(Task *task, const StoreWriter *survivor, const StoreWriter *loser)
{
    ContainState *state = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    state->record = contain_record_new(task, split_brain_cause(snapshot, survivor, loser)->word);
    date_overlap(task, survivor, loser);
    set_side(task, &state->survivor, survivor);
    set_side(task, &state->loser, loser);
    state->is_new = true;
    state->by_pid = loser->process && (survivor->broker == loser->broker || !loser->process->own);
    state->cut_off = loser->store_unresponsive;
    state->lockless = split_brain_is_lockless(survivor, loser);
    state->keep_alive = store_writer_keep_alive(survivor);
}

/* Returns what distinguishes the side's process from others that have had its pid, or NULL. */
static const char *process_identity(Task *task, const ContainSide *side)
{
    const ProcessTable *table = task_host(task, side->broker);
    const Process *process = find_broker_process(table, side->recorded->pid);
    return process ? arena_printf(task->arena, "%" PRId64 " %s", process->start_ticks,
                                  table->boot_id ? table->boot_id : "")
                   : NULL;
}

static void save_side(Task *task, const char *role, const ContainSide *side)
{
    procedure_set(task, role, side->recorded->broker);
    procedure_set(task, arena_printf(task->arena, "%s_name", role), side->name);
    procedure_set_number(task, arena_printf(task->arena, "%s_pid", role), side->recorded->pid);
    procedure_set(task, arena_printf(task->arena, "%s_birth", role), process_identity(task, side));
}

static bool load_side(Task *task, const char *role, ContainSide *side)
{
    const char *broker = procedure_get(task, role);
    side->name = procedure_get(task, arena_printf(task->arena, "%s_name", role));
    if (!broker || !side->name)
        return TASK_FAIL(task,
                         "the marker file of the interrupted contain does not name the %s, and no "
                         "split-brain is detected now; run amqtop repair",
                         role);
    side->recorded->broker = broker;
    side->recorded->pid = procedure_get_number(task, arena_printf(task->arena, "%s_pid", role));
    side->broker = task_broker_named(task, broker);
    if (side->broker == NO_BROKER)
        return false;
    const char *noted = procedure_get(task, arena_printf(task->arena, "%s_birth", role));
    const char *identity = process_identity(task, side);
    side->replaced = noted && identity && !str_equal(noted, identity);
    if (side->replaced)
        side->export_timeout = 0;
    return true;
}

static void save_sides(Task *task)
{
    const ContainState *state = task->state;
    procedure_set(task, "id", state->record.id);
    save_side(task, "survivor", &state->survivor);
    save_side(task, "loser", &state->loser);
    procedure_set_number(task, "had_ended", state->had_ended);
    procedure_set_number(task, "none_serves", state->none_active);
    procedure_set_number(task, "by_pid", state->by_pid);
    procedure_set_number(task, "cut_off", state->cut_off);
    procedure_set_number(task, "lockless", state->lockless);
    procedure_set_number(task, "keep_alive", state->keep_alive);
}

static bool load_sides(Task *task)
{
    ContainState *state = task->state;
    ContainRecords all;
    if (!contain_records_load(task, &all))
        return false;
    const ContainRecord *saved = contain_records_find(all, procedure_get(task, "id"));
    state->record = saved ? *saved : contain_record_new(task, NULL);
    Number lockless = procedure_get_number(task, "lockless");
    state->had_ended = procedure_get_number(task, "had_ended") == true;
    state->none_active = procedure_get_number(task, "none_serves") == true;
    state->by_pid = procedure_get_number(task, "by_pid") == true;
    state->cut_off = procedure_get_number(task, "cut_off") == true;
    state->lockless = lockless == YES ? YES : lockless == NO ? NO : TRI_UNKNOWN;
    state->keep_alive = procedure_get_number(task, "keep_alive");
    if (!load_side(task, "survivor", &state->survivor) || !load_side(task, "loser", &state->loser))
        return false;
    const char *keep = request_value(task->request, "--keep");
    return !keep || str_equal(keep, state->survivor.name) ||
           str_equal(keep, state->record.survivor.broker) ||
           TASK_FAIL(task, "the interrupted contain keeps %s; resume it without --keep",
                     state->survivor.name);
}

static bool has_timeline(Task *task, void *unused)
{
    (void)unused;
    return task->now.snapshot->timeline;
}

static StoreWriters find_writers(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    StoreWriters writers =
        store_writers_find(task->arena, task->pair, snapshot, task->now.observed);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (control_is_fenced(task, i) && !snapshot->brokers[i].has_store_open)
            *ARRAY_PUSH(task->arena, writers) = store_writer_unknown(snapshot, i);
    return writers;
}

static StoreWriter former_writer(const Snapshot *snapshot, size_t broker)
{
    StoreWriter writer = store_writer_unknown(snapshot, broker);
    writer.opened_at = store_opening_time_in_log(snapshot, broker, INT64_MAX);
    return writer;
}

/* If no broker has the store open, the choice only decides which broker `repair` starts. */
static size_t choose_among_stopped(Task *task)
{
    Strings names = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (task_host(task, i))
            *ARRAY_PUSH(task->arena, names) = task_broker_name(task, i);
    if (!names.count) {
        task_require_host(task, 0);
        return NO_BROKER;
    }
    /* The confirmation text is the loser's name, whichever broker a script expected to survive. */
    bool is_loser = names.count > 1 && str_equal(task->request->confirm, names.items[0]);
    const char *name = task_choose(task, "--keep", "Which broker should amqtop repair start?",
                                   names, names.items[is_loser]);
    return name ? task_broker_named(task, name) : NO_BROKER;
}

/* Chooses the sides of a split-brain that has ended by itself. `remaining` is the process that
 * still has the store open, or NULL. */
static bool decide_after_the_end(Task *task, const StoreWriter *remaining)
{
    ContainState *state = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    const char *keep = request_value(task->request, "--keep");
    if (remaining && keep && !str_equal(keep, remaining->name))
        return TASK_FAIL(task,
                         "only %s still has the store open, so %s cannot be kept. Run amqtop "
                         "contain without --keep",
                         remaining->name, keep);
    size_t broker = remaining ? remaining->broker : choose_among_stopped(task);
    if (broker == NO_BROKER)
        return false;
    StoreWriter two[] = {remaining ? *remaining : former_writer(snapshot, broker),
                         former_writer(snapshot, PEER_OF(snapshot, broker))};
    if (remaining && str_equal(task->request->confirm, remaining->name))
        return TASK_FAIL(task,
                         "only %s still has the store open, so it survives, and the confirmation "
                         "text is the loser's name. Give --confirm %s",
                         remaining->name, two[1].name);
    plan_note(task, TONE_CRITICAL, "split-brain", "it has ended by itself: %s", snapshot->reason);
    if (remaining)
        plan_writer(task, remaining);
    put_writers(task, (StoreWriters){two, .count = COUNT_OF(two)}, &two[0]);
    state->had_ended = true;
    state->none_active = !remaining;
    set_sides(task, &two[0], &two[1]);
    /* That is only the default guess for two running brokers of which nothing else is known. */
    if (str_equal(state->record.cause, "keep-alive-off"))
        state->record.cause = "unknown";
    save_sides(task);
    return true;
}

static bool decide(Task *task)
{
    if (!task->now.snapshot->timeline && !task_wait_until(task, has_timeline, NULL, LOG_TIMEOUT) &&
        task_is_cancelled(task))
        return false;
    const Snapshot *snapshot = task->now.snapshot;
    StoreWriters writers = find_writers(task);
    bool has_writer = writers.count && !control_is_fenced(task, writers.items[0].broker);
    if (writers.count < 2 && snapshot->verdict != VERDICT_SPLIT_BRAIN && snapshot->contested == YES)
        return decide_after_the_end(task, has_writer ? writers.items : NULL);
    if (writers.count < 2)
        return TASK_FAIL(task, "the roles are changing: %s. Run it again", snapshot->reason);
    SurvivorChoice choice = split_brain_choose_survivor(task->arena, writers);
    put_writers(task, writers, choice.writer);
    plan_note(task, TONE_PLAIN, "recommended",
              "keep %s: %s. This is a judgement, not a proof: each broker has overwritten records "
              "of the other.",
              choice.writer->name, choice.reason);
    FOR_EACH (const StoreWriter, writer, writers)
        plan_writer(task, writer);
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN)
        plan_note(task, TONE_CRITICAL, "split-brain", "%s", snapshot->reason);
    const StoreWriter *survivor = choose_survivor(task, writers, choice.writer);
    const StoreWriter *loser = survivor ? split_brain_choose_loser(writers, survivor) : NULL;
    if (!loser || !matches_confirmation(task, survivor, loser))
        return false;
    set_sides(task, survivor, loser);
    save_sides(task);
    return true;
}

static void plan_for_no_survivor(Task *task, const char *survivor)
{
    plan_effect(task, "Keeps both brokers from starting, and backs up the store for amqtop repair");
    plan_confirmation(task, "hold both brokers down until amqtop repair starts %s", survivor);
    plan_outage(task, UNKNOWN, "no broker serves now, nor until amqtop repair has started %s",
                survivor);
    plan_risk(task, TONE_CRITICAL, "no survivor",
              "Neither broker has the store open, so there is no memory to save");
}

static void plan_outcome(Task *task)
{
    const ContainState *state = task->state;
    const char *survivor = state->survivor.name, *loser = state->loser.name;
    if (state->none_active) {
        plan_for_no_survivor(task, survivor);
        return;
    }
    if (state->had_ended || control_is_fenced(task, state->loser.broker)) {
        plan_effect(task, "Keeps %s active, saves what it can, and leaves %s down", survivor,
                    loser);
        plan_confirmation(task, "leave %s down and keep %s", loser, survivor);
        plan_outage(task, 0, "%s goes on serving its clients", survivor);
    } else {
        bool reachable = task_host(task, state->loser.broker);
        plan_effect(task, "Keeps %s active, saves what it can, and %s %s", survivor,
                    reachable ? "stops" : "asks you to fence", loser);
        plan_confirmation(task, "%s %s and keep %s", reachable ? "stop" : "give up", loser,
                          survivor);
        plan_outage(task, 0, "the clients of %s must reconnect to %s", loser, survivor);
    }
    if (state->lockless != NO)
        plan_risk(task, state->lockless == YES ? TONE_CRITICAL : TONE_WARNING, "lock",
                  "%s %s serve without a lock, so any broker that starts before amqtop repair "
                  "causes another split-brain",
                  survivor, state->lockless == YES ? "will" : "may");
    plan_risk(task, TONE_CRITICAL, "loser",
              "Messages that only %s accepted are not delivered until amqtop repair", loser);
    plan_note(task, TONE_GOOD, "survivor", "%s stays active", survivor);
}

bool contain_plan_sides(Task *task)
{
    ContainState *state = task->state;
    state->survivor.recorded = &state->record.survivor;
    state->loser.recorded = &state->record.loser;
    bool is_over = procedure_is_resumed(task) && task->now.snapshot->verdict != VERDICT_SPLIT_BRAIN;
    if (!(is_over ? load_sides(task) : decide(task)))
        return false;
    task->confirmation = task_broker_name(task, state->loser.broker);
    plan_outcome(task);
    json_put_flag(&task->json, "ended_by_itself", tristate(state->had_ended));
    json_put_text(&task->json, "survivor", state->survivor.name);
    json_put_text(&task->json, "loser", state->loser.name);
    return true;
}
