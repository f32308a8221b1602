#include "tui/cli/commands.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/checks/findings/review.h"
#include "probes/config/values.h"
#include "tui/console/console.h"
#include "tui/console/prompt.h"
#include "views/output/clients_print.h"
#include "views/output/prometheus.h"
#include "views/output/review_report.h"
#include "views/output/status_json.h"
#include "views/output/status_text.h"
#include "views/widgets/text.h"

/* Milliseconds between checks. A snapshot can settle through a timeout, which signals no wakeup. */
enum { RECHECK_ONE = 100, RECHECK_MANY = 50 };

enum { TASKS_PER_CORE = 2, MAX_START_DELAY = 500 };

enum { MAX_PAIRS = 200, FILES_PER_PAIR = 128 }; /* for pairs that are polled at the same time */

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

Watch *command_poll_pair(const PairConfig *pair, const Snapshot **settled)
{
    Watch *watch = start_poll(pair, (WatchOptions){0});
    while (!(*settled = settled_snapshot(watch)))
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(RECHECK_ONE, NULL));
    return watch;
}

/* Raises the limit on open files as far as needed and allowed, and returns how many pairs can be
 * polled at once within that limit. */
static size_t max_pairs_at_once(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, (rlim_t)MAX_PAIRS * FILES_PER_PAIR));
    setrlimit(RLIMIT_NOFILE, &files);
    return MAX(MIN(files.rlim_cur / FILES_PER_PAIR, MAX_PAIRS), 1);
}

/* Returns a copy of the snapshot that has the oldest messages, and takes over the reference. */
static const Snapshot *add_oldest(Watch *watch, const Snapshot *snapshot)
{
    Snapshot *copy = SHARED_NEW(Snapshot);
    *copy = *(const Snapshot *)shared_adopt(copy, snapshot);
    Job *job = watch_start_job(watch, (JobRequest){.kind = &JOB_OLDEST_ONCE});
    copy->oldest = shared_adopt(copy, command_wait_for_job(watch, job, NULL, NULL));
    return copy;
}

/* Moves each settled snapshot into the fleet and stops its watch. Returns the number of watches
 * left. Several watches are checked on a timer, because checking all of them at every wakeup would
 * take quadratic time. */
static size_t collect_settled(Watch **watches, size_t count, bool alone, bool with_oldest,
                              Fleet *fleet)
{
    wait_for(alone ? watch_wakeup(watches[0]).fd : -1, POLLIN,
             deadline_in(alone ? RECHECK_ONE : RECHECK_MANY, NULL));
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const Snapshot *snapshot = settled_snapshot(watches[i]);
        if (snapshot) {
            fleet_add(fleet, with_oldest ? add_oldest(watches[i], snapshot) : snapshot);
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

/* The next pair starts only while a CPU is idle, or after MAX_START_DELAY milliseconds. Too many
 * SSH logins at once would time out, and healthy hosts would be reported as unreachable. A pair
 * that really is unreachable uses no CPU, so it does not delay the others. */
bool command_may_start_pair(Millis previous_at)
{
    return has_idle_core() || clock_now() - previous_at >= MAX_START_DELAY;
}

/* Polls each pair once, in parallel, and returns a sorted fleet, which the caller releases. */
static const Fleet *poll_pairs(const Args *args, WatchOptions options)
{
    PairConfigs pairs = args->pairs;
    Fleet *fleet = SHARED_NEW(Fleet);
    Watch *watches[MAX_PAIRS];
    size_t max_busy = max_pairs_at_once(), next = 0, busy = 0;
    for (Millis started_at = 0; fleet->pairs.count < pairs.count;) {
        if (busy < max_busy && next < pairs.count &&
            (!busy || command_may_start_pair(started_at))) {
            watches[busy++] = start_poll(&pairs.items[next++], options);
            started_at = clock_now();
        }
        busy =
            collect_settled(watches, busy, busy == 1 && next == pairs.count, args->oldest, fleet);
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

bool command_load_pairs(Arena *arena, const Args *args, PairConfigs *pairs, Error *error)
{
    if (args->all && (args->config.pair || args->config.hosts))
        return FAIL(error, ERROR_MALFORMED, "give --all or one pair, not both");
    if (args->all || args->run == command_console
            ? !config_load_all(arena, &args->config, pairs, error)
            : !config_load(arena, &args->config, ARRAY_PUSH(arena, *pairs), error))
        return false;
    FOR_EACH (const PairConfig, pair, *pairs)
        if (!review_validate_mutes(pair, error))
            return false;
    /* Until the hosts were a pair of the config file, their state was kept under their names. */
    if (args->config.hosts &&
        value_items(arena, args->config.hosts).count == BROKER_COUNT(pairs->items))
        state_rename(config_name_of_hosts(arena, args->config.hosts), pairs->items[0].name);
    return true;
}

bool command_can_watch(const char *who, PairConfigs pairs, Error *error)
{
    size_t max_pairs = max_pairs_at_once();
    return pairs.count <= max_pairs ||
           FAIL(error, ERROR_TOO_LARGE, "%s can watch %zu pairs here, not %zu; %s", who, max_pairs,
                pairs.count,
                max_pairs < MAX_PAIRS ? "raise ulimit -Hn, or use --pair" : "use --pair");
}

int command_fail(const char *message)
{
    fputs("amqtop: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

int command_console(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json)
        return command_fail("the console has no JSON; use amqtop status --json");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_fail("the console needs a terminal; without one, use amqtop status");
    Error error = {0};
    int exit_code = 0;
    if (command_can_watch("the console", args->pairs, &error) &&
        console_run(args->pairs, &exit_code, &error))
        return exit_code;
    return command_fail(error.text);
}

int command_status(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json && args->prometheus)
        return command_fail("give --json or --prometheus, not both");
    if (args->oldest && args->all && !args->json && !args->prometheus)
        return command_fail("--oldest goes with --json, --prometheus, or the text of one pair");
    const Fleet *fleet = poll_pairs(args, (WatchOptions){0});
    if (args->prometheus)
        prometheus_print(stdout, fleet);
    else if (args->all)
        (args->json ? pairs_print_json : pairs_print_text)(stdout, fleet);
    else
        (args->json ? status_print_json : status_print_text)(stdout, fleet->pairs.items[0]);
    int code = fleet_exit_code(fleet, snapshot_exit_code);
    shared_release(fleet);
    return code;
}

static int exit_code_of_review(const Snapshot *snapshot)
{
    return review_exit_code(snapshot->review);
}

static void print_reports(const Args *args, const Fleet *fleet)
{
    bool with_list = args->all && !args->markdown;
    if (with_list)
        pairs_print_text(stdout, fleet);
    for (size_t i = 0; i < fleet->pairs.count; i++) {
        fputs(i || with_list ? "\n" : "", stdout);
        (args->markdown ? review_print_markdown : review_print_text)(stdout, fleet->pairs.items[i],
                                                                     args->quiet);
    }
}

int command_review(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json && args->markdown)
        return command_fail("give --json or --markdown, not both");
    const Fleet *fleet = poll_pairs(args, (WatchOptions){.reviewing = true});
    Fleet *shown = SHARED_NEW(Fleet);
    FOR_EACH (const Snapshot *const, snapshot, fleet->pairs)
        if (!args->quiet || review_has_news(*snapshot))
            fleet_add(shown, shared_retain(*snapshot));
    if (shown->pairs.count && !args->json)
        print_reports(args, shown);
    else if (shown->pairs.count && args->all)
        pairs_print_json(stdout, shown);
    else if (shown->pairs.count)
        status_print_json(stdout, shown->pairs.items[0]);
    shared_release(shown);
    int code = fleet_exit_code(fleet, exit_code_of_review);
    shared_release(fleet);
    return code;
}

int command_clients(const Args *args, const PairConfig *pair)
{
    const Fleet *fleet = poll_pairs(args, (WatchOptions){.clients = true});
    const Snapshot *snapshot = fleet->pairs.items[0];
    if (args->json)
        clients_print_json(stdout, snapshot);
    else
        clients_print_text(stdout, pair, snapshot);
    int code = clients_exit_code(snapshot);
    shared_release(fleet);
    return code;
}
