#include "tui/cli/commands.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "tui/console/prompt.h"
#include "views/widgets/text.h"

/* Milliseconds between checks. A snapshot can settle through a timeout, which signals no wakeup. */
enum { RECHECK_ONE = 100, RECHECK_MANY = 50 };

enum { TASKS_PER_CORE = 2, MAX_START_DELAY = 500 };

enum { FILES_PER_PAIR = 128 };

static Watch *start_poll(const PairConfig *pair, WatchOptions options)
{
    options.once = true;
    options.ask_ssh = options.ask_jolokia = prompt_possible();
    return watch_start(pair, options);
}

/* Returns NULL until the snapshot has settled. */
static const Snapshot *settled_snapshot(Watch *watch)
{
    wakeup_clear(watch_wakeup(watch));
    prompt_answer_on_terminal(watch);
    const Snapshot *snapshot = watch_snapshot(watch);
    if (snapshot->settled)
        return snapshot;
    shared_release(snapshot);
    return NULL;
}

Watch *command_poll_pair(const PairConfig *pair, WatchOptions options, const Snapshot **settled)
{
    Watch *watch = start_poll(pair, options);
    while (!(*settled = settled_snapshot(watch)))
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(RECHECK_ONE, NULL));
    return watch;
}

size_t command_max_pairs(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, (rlim_t)MAX_PAIRS * FILES_PER_PAIR));
    setrlimit(RLIMIT_NOFILE, &files);
    return MAX(MIN(files.rlim_cur / FILES_PER_PAIR, MAX_PAIRS), 1);
}

/* Moves each settled snapshot into the fleet and stops its watch. Returns the number of watches
 * left. Several watches are checked on a timer, because checking all of them at every wakeup would
 * take quadratic time. */
static size_t collect_settled(Watch **watches, size_t count, bool alone, Fleet *fleet)
{
    wait_for(alone ? watch_wakeup(watches[0]).fd : -1, POLLIN,
             deadline_in(alone ? RECHECK_ONE : RECHECK_MANY, NULL));
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const Snapshot *snapshot = settled_snapshot(watches[i]);
        if (snapshot) {
            fleet_add(fleet, snapshot);
            watch_stop(watches[i]);
        } else {
            watches[left++] = watches[i];
        }
    }
    return left;
}

/* Uses the number of runnable tasks, which is the 3 in "0.52 0.58 0.59 3/412". */
static bool has_idle_core(void)
{
    FILE *file = fopen("/proc/loadavg", "re");
    if (!file)
        return true;
    char runnable[16];
    bool read = fscanf(file, "%*s %*s %*s %15[0-9]", runnable) == 1;
    fclose(file);
    return !read || number_parse(runnable, 10) <= TASKS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN);
}

/* Starts the next pair only while a CPU is idle, or after MAX_START_DELAY milliseconds. Too many
 * SSH logins at once would time out, and healthy hosts would be reported as unreachable. A pair
 * that really is unreachable uses no CPU, so it does not delay the others. */
const Fleet *command_poll_pairs(PairConfigs pairs, WatchOptions options)
{
    Fleet *fleet = SHARED_NEW(Fleet);
    Watch *watches[MAX_PAIRS];
    size_t max_busy = command_max_pairs(), next = 0, busy = 0;
    for (Millis started_at = 0; fleet->pairs.count < pairs.count;) {
        if (busy < max_busy && next < pairs.count &&
            (!busy || has_idle_core() || clock_now() - started_at >= MAX_START_DELAY)) {
            watches[busy++] = start_poll(&pairs.items[next++], options);
            started_at = clock_now();
        }
        busy = collect_settled(watches, busy, busy == 1 && next == pairs.count, fleet);
    }
    fleet_sort(fleet);
    return fleet;
}

const void *command_wait_for_job(Watch *watch, Job *job,
                                 void (*on_value)(void *context, const void *value), void *context)
{
    Wakeup wakeup = watch_wakeup(watch);
    for (wakeup_clear(wakeup); !job_is_done(job); wakeup_clear(wakeup)) {
        const void *value = job_value(job);
        if (value && on_value)
            on_value(context, value);
        shared_release(value);
        prompt_answer_on_terminal(watch);
        wait_for(wakeup.fd, POLLIN, deadline_in(SECOND, NULL));
    }
    const void *last = job_value(job);
    job_release(job);
    return last;
}

int command_fail(const char *message)
{
    fputs("amqtop: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    return EXIT_USAGE;
}
