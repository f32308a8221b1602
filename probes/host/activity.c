#include "probes/host/activity.h"

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/hint_file.h"
#include "probes/host/journal_list.h"

static const char ACTIVITY_TEXT[] = {
#include "probes/host/scripts/activity.sh.inc"
};
static const Script ACTIVITY = {"activity", ACTIVITY_TEXT, 16 << 20};

enum {
    FIELDS_BEFORE_CPU = 11, /* in /proc/PID/stat, from the state on */

    /* An idle JVM still uses this much, for timers, garbage collection and an agent's replies. */
    IDLE_CPU = SECOND / 2,
    IDLE_CPU_PERCENT = 3,
    IDLE_BYTES = 64 << 10,
    IDLE_BYTES_PER_SECOND = 8 << 10,
};

static Millis cpu_time_of(char *stat)
{
    skip_words(&stat, FIELDS_BEFORE_CPU);
    Number user = take_number(&stat), system = take_number(&stat);
    return number_multiply(number_add(user, system), TICK_MS);
}

static OpenStore *store_at(ActivitySample *sample, const char *path)
{
    Arena *arena = shared_arena(sample);
    const char *directory = path_parent(arena, path);
    /* A store's files are mostly listed together, so the search starts from the last. */
    for (size_t i = sample->stores.count; i--;)
        if (str_equal(sample->stores.items[i].directory, directory))
            return &sample->stores.items[i];
    OpenStore *store = ARRAY_PUSH(arena, sample->stores);
    *store = (OpenStore){directory, .index_fd = UNKNOWN};
    return store;
}

static void add_location(OpenStore *store, Location at)
{
    bool first = !store->journals;
    store->journals += first || (at.file != store->lowest.file && at.file != store->highest.file);
    if (first || location_precedes(at, store->lowest))
        store->lowest = at;
    if (first || location_precedes(store->highest, at))
        store->highest = at;
}

static void read_open_file(ActivitySample *sample, char *rest)
{
    Number fd = take_number(&rest), offset = take_number(&rest);
    if (fd < 0 || offset < 0 || *rest != '/')
        return;
    OpenStore *store = store_at(sample, rest);
    Number file = journal_file_id(rest);
    if (known(file))
        add_location(store, (Location){file, offset});
    else if (fd > store->index_fd)
        store->index_fd = fd;
    sample->counters.positions =
        number_add(sample->counters.positions, number_add(offset, known(file) ? file : 0));
}

static bool is_complete(ProcessCounters counters)
{
    return counters.uptime >= 0 && counters.cpu >= 0 && counters.bytes_read >= 0;
}

const ActivitySample *activity_parse(char *output)
{
    ActivitySample *sample = SHARED_NEW(ActivitySample);
    sample->counters = (ProcessCounters){UNKNOWN, UNKNOWN, UNKNOWN, 0};
    for (OutputWalk walk = output_walk(shared_arena(sample), output); output_next(&walk);)
        if (output_is(&walk, "uptime"))
            sample->counters.uptime = take_time(&walk.rest);
        else if (output_is(&walk, "stat"))
            sample->counters.cpu = cpu_time_of(walk.rest);
        else if (output_is(&walk, "read"))
            sample->counters.bytes_read = take_number(&walk.rest);
        else if (output_is(&walk, "open"))
            read_open_file(sample, walk.rest);
    if (known(sample->counters.uptime))
        return sample;
    shared_release(sample);
    return NULL;
}

const ActivitySample *activity_sample(Remote *remote, const Process *process, Deadline deadline)
{
    Arena *scratch = arena_new();
    const char *pid = number_argument(scratch, process->pid);
    Buf *output = remote_run(remote, &ACTIVITY, ARGUMENTS(pid), deadline, &(Reading){0});
    arena_free(scratch);
    return output ? activity_parse(output->data) : NULL;
}

static bool was_idle(ProcessCounters from, ProcessCounters to)
{
    if (!is_complete(from) || !is_complete(to) || to.uptime < from.uptime)
        return false;
    Millis elapsed = to.uptime - from.uptime;
    return to.positions == from.positions &&
           to.cpu - from.cpu <= IDLE_CPU + elapsed * IDLE_CPU_PERCENT / 100 &&
           to.bytes_read - from.bytes_read <= IDLE_BYTES + elapsed * IDLE_BYTES_PER_SECOND / SECOND;
}

static void add_sample(ProcessTable *table, const ActivitySample *sample)
{
    *ARRAY_PUSH(shared_arena(table), table->activity.samples) = shared_keep(table, sample);
}

void activity_continue(ProcessTable *table, const ActivitySample *sample, const Activity *before)
{
    size_t count = before->samples.count;
    for (size_t i = count > TREND_SAMPLES; i < count; i++)
        add_sample(table, before->samples.items[i]);
    add_sample(table, sample);
    /* The allowance grows with the idle time, and could hide the end of a long one. So the last
     * interval has to be idle too. */
    bool idle = was_idle(before->idle_since, sample->counters) &&
                was_idle(before->samples.items[count - 1]->counters, sample->counters);
    table->activity.idle_since = idle ? before->idle_since : sample->counters;
}

void activity_resume(ProcessTable *table, const ActivitySample *sample, const char *pair,
                     const BrokerConfig *broker)
{
    add_sample(table, sample);
    HintFile file = {pair, broker, "activity", table};
    Number saved[4];
    hint_file_load(file, saved, COUNT_OF(saved));
    ProcessCounters earlier = {saved[0], saved[1], saved[2], saved[3]}, now = sample->counters;
    bool idle = was_idle(earlier, now);
    table->activity.idle_since = idle ? earlier : now;
    if (!idle)
        hint_file_save(file, (Number[]){now.uptime, now.cpu, now.bytes_read, now.positions},
                       COUNT_OF(saved));
}
