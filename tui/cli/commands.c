#include "tui/cli/commands.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "tui/console/prompt.h"
#include "views/widgets/text.h"

/* A snapshot can settle by time alone, which rings no bell. */
enum { LOOK_AGAIN_AFTER = 100, LOOK_AT_EACH_AFTER = 50 };

enum { TASKS_PER_CORE = 2, LONGEST_HOLD_BACK = 500 };

enum { FILES_PER_PAIR = 128 };

static Watch *start_look(const PairConfig *pair, WatchOptions options)
{
    options.once = true;
    options.ask_ssh = options.ask_jolokia = prompt_possible();
    return watch_start(pair, options);
}

/* NULL until it has settled. */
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
    Watch *watch = start_look(pair, options);
    while (!(*settled = settled_snapshot(watch)))
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(LOOK_AGAIN_AFTER, NULL));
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

/* Ends each look that has settled, and gives how many are left. Many go by the clock, since the
 * work at each one's bell would grow with the square of their number. */
static size_t collect(Watch **watches, size_t count, bool alone, Fleet *fleet)
{
    wait_for(alone ? watch_wakeup(watches[0]).fd : -1, POLLIN,
             deadline_in(alone ? LOOK_AGAIN_AFTER : LOOK_AT_EACH_AFTER, NULL));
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

/* By the tasks that can run at this instant: the fourth field, as in "0.52 0.58 0.59 3/412". */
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

/* Logins that all began at once would starve each other past their deadlines, and read as hosts
 * that do not answer. A pair that really is silent uses no core, and holds nothing back. */
const Fleet *command_poll_pairs(PairConfigs pairs, WatchOptions options)
{
    Fleet *fleet = SHARED_NEW(Fleet);
    Watch *watches[MAX_PAIRS];
    size_t room = command_max_pairs(), next = 0, busy = 0;
    for (Millis started_at = 0; fleet->pairs.count < pairs.count;) {
        if (busy < room && next < pairs.count &&
            (!busy || has_idle_core() || clock_now() - started_at >= LONGEST_HOLD_BACK)) {
            watches[busy++] = start_look(&pairs.items[next++], options);
            started_at = clock_now();
        }
        busy = collect(watches, busy, busy == 1 && next == pairs.count, fleet);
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
