/* The main thread of `amqtop watch`; see tui/daemon/notifier.h. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/notify/receiver.h"
#include "tui/cli/commands.h"
#include "tui/daemon/notifier.h"
#include "tui/daemon/server.h"
#include "tui/daemon/service_log.h"
#include "tui/version.h"
#include "views/widgets/text.h"

enum {
    START_GAP = 50,
    /* A request just after a start waits this long for the first poll, rather than get `unknown`.
     */
    FIRST_POLL_WAIT = 5 * SECOND,
    DETAIL_INTERVAL = 5 * SECOND,
    MAX_CLIENTS =
        500, /* connections and consumers; reading more at each poll would load a broker */
    NO_LOCK = -1,
};

typedef struct {
    const PairConfig *pair;
    int lock;     /* a descriptor of watch.lock, or NO_LOCK */
    Watch *watch; /* NULL until it is started */
    Notifier *notifier;
    Job *oldest; /* gives OldestMessages; NULL without --listen */
} WatchedPair;

typedef ARRAY(WatchedPair) WatchedPairs; /* on the heap */

typedef struct {
    const Args *args;
    Arena *config; /* owns the pairs' configuration after a reload; else NULL */
    WatchedPairs pairs;
    Server *server; /* NULL without --listen */
    int signals;
} Daemon;

static WatchedPair *find_pair(WatchedPairs pairs, const char *name)
{
    FOR_EACH (WatchedPair, watched, pairs)
        if (str_equal(watched->pair->name, name))
            return watched;
    return NULL;
}

/* Two watchers would send each notice twice, and overwrite each other's notices.json. A state
 * directory that cannot be written is no reason to leave the pair unwatched. */
static bool lock_pair(WatchedPair *watched, Error *error)
{
    Arena *arena = arena_new();
    const char *name = watched->pair->name, *path = state_path(arena, name, "watch.lock", error);
    watched->lock = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : NO_LOCK;
    bool locked = watched->lock >= 0 && flock(watched->lock, LOCK_EX | LOCK_NB) == 0;
    bool is_taken = !locked && watched->lock >= 0 && errno == EWOULDBLOCK;
    if (is_taken) {
        Number pid = number_parse(state_read(arena, path, 32), 10);
        error_set(error, ERROR_FAILED, "another amqtop watch%s already watches %s; stop it first",
                  known(pid) ? arena_printf(arena, " (pid %" PRId64 ")", pid) : "", name);
    } else if (!locked) {
        service_log(SEVERITY_WARNING, name, "a second watcher would go unnoticed: %s",
                    path ? arena_printf(arena, "cannot lock %s: %s", path, strerror(errno))
                         : error->text);
    } else if (ftruncate(watched->lock, 0) == 0) {
        dprintf(watched->lock, "%d", getpid());
    }
    arena_free(arena);
    return !is_taken;
}

static void stop_watching(WatchedPair *watched)
{
    if (!watched->watch)
        return;
    notifier_stop(watched->notifier);
    notifier_join(watched->notifier);
    watch_stop(watched->watch);
    watched->watch = NULL;
}

static void free_pairs(WatchedPairs pairs)
{
    FOR_EACH (WatchedPair, watched, pairs)
        if (watched->watch)
            notifier_stop(watched->notifier);
    FOR_EACH (WatchedPair, watched, pairs) {
        stop_watching(watched);
        if (watched->lock != NO_LOCK)
            close(watched->lock);
    }
    free(pairs.items);
}

/* Locks those of the pairs that are not watched yet. */
static bool lock_pairs(const Daemon *daemon, PairConfigs configs, WatchedPairs *pairs, Error *error)
{
    *pairs = (WatchedPairs){0};
    bool locked = command_can_watch("amqtop watch", configs, error);
    for (size_t i = 0; locked && i < configs.count; i++) {
        const WatchedPair *old = find_pair(daemon->pairs, configs.items[i].name);
        WatchedPair *watched = HEAP_PUSH(*pairs);
        *watched = (WatchedPair){&configs.items[i], .lock = NO_LOCK};
        if (old && old->lock != NO_LOCK)
            watched->lock = fcntl(old->lock, F_DUPFD_CLOEXEC, 0);
        else
            locked = lock_pair(watched, error);
    }
    if (!locked)
        free_pairs(*pairs);
    return locked;
}

static bool is_asked_to_exit(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

static void start_watching(const Daemon *daemon, WatchedPair *watched)
{
    const PairConfig *pair = watched->pair;
    if (!receiver_any_is_set(pair))
        service_log(SEVERITY_INFO, pair->name,
                    "notices go only to this log; set notify_command or notify_url");
    watched->watch = watch_start(pair, (WatchOptions){.unattended = true});
    if (daemon->server)
        watched->oldest = watch_start_job(watched->watch, (JobRequest){.kind = &JOB_OLDEST});
    watched->notifier = notifier_start(pair, watched->watch);
}

static void await_first_polls(WatchedPairs pairs)
{
    Deadline deadline = deadline_in(FIRST_POLL_WAIT, NULL);
    for (size_t i = 0; i < pairs.count && deadline_left(deadline) && !is_asked_to_exit();) {
        const Snapshot *snapshot = watch_snapshot(pairs.items[i].watch);
        if (snapshot->settled && snapshot->review)
            i++;
        else
            wait_for(-1, 0, deadline_in(START_GAP, NULL));
        shared_release(snapshot);
    }
}

/* Takes over `pairs`. They start one at a time, so each old watch goes on until its turn. If amqtop
 * is asked to exit meanwhile, the rest are not started. */
static void replace_pairs(Daemon *daemon, WatchedPairs pairs)
{
    FOR_EACH (WatchedPair, watched, pairs) {
        Millis previous_at = clock_now();
        while (watched != pairs.items &&
               wait_for(-1, 0, deadline_in(START_GAP, NULL)) == WAIT_TIMEOUT &&
               !command_may_start_pair(previous_at))
            continue;
        if (is_asked_to_exit())
            break;
        WatchedPair *old = find_pair(daemon->pairs, watched->pair->name);
        if (old)
            stop_watching(old);
        start_watching(daemon, watched);
    }
    free_pairs(daemon->pairs);
    daemon->pairs = pairs;
    if (daemon->server)
        await_first_polls(pairs);
}

static void reload(Daemon *daemon)
{
    Arena *config = arena_new();
    PairConfigs configs = {0};
    WatchedPairs pairs;
    Error error = {0};
    if (!command_load_pairs(config, daemon->args, &configs, &error) ||
        !lock_pairs(daemon, configs, &pairs, &error)) {
        service_log(SEVERITY_WARNING, NULL, "the old configuration stays in force: %s", error.text);
        arena_free(config);
        return;
    }
    replace_pairs(daemon, pairs);
    arena_free(daemon->config);
    daemon->config = config;
    service_log(SEVERITY_INFO, NULL, "reloaded the configuration, and watches %s",
                format_plural(config, (Number)pairs.count, "pair"));
}

static const Fleet *latest_snapshots(void *context)
{
    const Daemon *daemon = context;
    Fleet *fleet = SHARED_NEW(Fleet);
    FOR_EACH (const WatchedPair, watched, daemon->pairs) {
        Snapshot *snapshot = SHARED_NEW(Snapshot);
        *snapshot = *(const Snapshot *)shared_adopt(snapshot, watch_snapshot(watched->watch));
        snapshot->oldest = shared_adopt(snapshot, job_value(watched->oldest));
        fleet_add(fleet, snapshot);
    }
    return fleet;
}

static bool has_few_clients(const Snapshot *snapshot)
{
    Number count = 0;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (snapshot->brokers[i].stats)
            count = number_add(count, MAX(snapshot->brokers[i].stats->connections, 0));
    FOR_EACH (const DestinationRow, row, snapshot->catalog->destinations)
        count = number_add(count, MAX(row->destination->consumers, 0));
    return snapshot->catalog->destinations_state.known && known(count) && count <= MAX_CLIENTS;
}

/* With less detail, some of the figures that are served would be carried over from earlier
 * polls. */
static void request_detail(WatchedPairs pairs)
{
    FOR_EACH (const WatchedPair, watched, pairs) {
        const Snapshot *snapshot = watch_snapshot(watched->watch);
        watch_set_detail(watched->watch, DETAIL_COLUMNS, has_few_clients(snapshot));
        shared_release(snapshot);
    }
}

/* Returns when amqtop is asked to exit. */
static void serve(Daemon *daemon)
{
    Server *server = daemon->server;
    for (Deadline detail = deadline_in(0, NULL); !is_asked_to_exit();) {
        if (server && !deadline_left(detail)) {
            request_detail(daemon->pairs);
            detail = deadline_in(DETAIL_INTERVAL, NULL);
        }
        struct pollfd fds[] = {{daemon->signals, POLLIN, 0},
                               {server ? server_fd(server) : -1, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), server ? (int)MIN(server_timeout(server), DETAIL_INTERVAL) : -1);
        struct signalfd_siginfo received;
        if (read(daemon->signals, &received, sizeof received) <= 0) {
            if (server)
                server_run(server);
        } else if (received.ssi_signo == SIGHUP) {
            reload(daemon);
        } else {
            return;
        }
    }
}

/* The signals stay blocked until amqtop exits, so a second SIGTERM does not change the exit code.
 */
static int open_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        fatal("cannot create a signalfd: %s; raise `ulimit -n`", strerror(errno));
    return fd;
}

static bool start(Daemon *daemon, Error *error)
{
    const Args *args = daemon->args;
    WatchedPairs pairs;
    if (!lock_pairs(daemon, args->pairs, &pairs, error))
        return false;
    ServerSource source = {latest_snapshots, daemon, args->all};
    if (args->listen && !(daemon->server = server_open(args->listen, source, error))) {
        free_pairs(pairs);
        return false;
    }
    service_log(SEVERITY_INFO, NULL, "amqtop %s watches %zu %s", VERSION, pairs.count,
                pairs.count == 1 ? "pair" : "pairs");
    if (daemon->server)
        service_log(SEVERITY_INFO, NULL, "serves /metrics and /status at %s",
                    server_url(daemon->server));
    replace_pairs(daemon, pairs);
    return true;
}

int command_watch(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json)
        return command_fail("watch prints no JSON; use --listen, or set notify_command");
    /* A service often has no locale, and names in a chat would then be escaped byte by byte. */
    if (!text_is_utf8())
        setlocale(LC_CTYPE, "C.UTF-8");
    Daemon daemon = {args, .signals = open_signals()};
    Error error = {0};
    bool started = start(&daemon, &error);
    if (started)
        serve(&daemon);
    server_close(daemon.server);
    free_pairs(daemon.pairs);
    arena_free(daemon.config);
    close(daemon.signals);
    if (!started)
        return command_fail(error.text);
    service_log(SEVERITY_INFO, NULL, "stopped");
    return 0;
}
