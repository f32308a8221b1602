#include "probes/watch/worker.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/role.h"
#include "probes/host/host.h"
#include "probes/host/log/log.h"
#include "probes/host/store_listing.h"
#include "probes/host/store_sample.h"
#include "probes/jolokia/broker_stats.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/services.h"

enum {
    ROLE_INTERVAL = SECOND,
    /* So a split-brain shows within 2 s, and a stuck request is seen to be alone in that. */
    CALM_HOST_INTERVAL = ANSWER_LIMIT / 2 - SECOND / 10,
    /* A reading outlasts the wait for the next, even if that one is never answered. */
    CALM_INTERVAL = EVIDENCE_MAX_AGE - ANSWER_LIMIT - SECOND / 10,
    LIST_INTERVAL = 5 * SECOND,
    LIST_SHARE = 10, /* a slow list is read so seldom that it takes one part in this many */
    LIST_LIMIT = 60 * SECOND,
    LOGIN_LIMIT = 10 * SECOND,
    CLOSED_PORT_INTERVAL = MINUTE,
    SHORTEST_GAP = 30, /* between two runs, however often a worker is woken */
    UNTIL_WOKEN = DAY,
};

struct Worker {
    Probe probe;
    BrokerLinks *links;
    ObservationStore *board;
    const Wakeup *stop;
    bool once;
    pthread_t thread;

    /* Each probe makes the one that it needs. */
    Host *host;
    Remote *remote;
    Jolokia *jolokia;
};

static Deadline within(const Worker *worker, Millis limit)
{
    return deadline_in(limit, worker->stop);
}

static Deadline login_deadline(const Worker *worker)
{
    return within(worker, ssh_limit(worker->links->ssh, LOGIN_LIMIT));
}

static Observations *begin(const Worker *worker)
{
    return board_begin(worker->board, worker->links->index);
}

static void wake(const Worker *worker, Probe probe)
{
    wakeup_signal(worker->board->wake[worker->links->index][probe]);
}

static bool is_good(const ProcessTable *table)
{
    return table && !table->reading.error.kind;
}

/* For the probes that the host probe wakes when a process, a lock or a port comes or goes. */
static Millis follower_interval(const Worker *worker)
{
    return worker->board->healthy ? CALM_INTERVAL : ROLE_INTERVAL;
}

static void log_in(const Worker *worker)
{
    Error seen_by_the_host_probe;
    ssh_connect(worker->links->ssh, login_deadline(worker), &seen_by_the_host_probe);
}

static void open_host(Worker *worker)
{
    BrokerLinks *links = worker->links;
    worker->host = host_new(worker->board->pair->name, links->config, links->ssh);
    if (links->may_prompt && ssh_expects_prompt(links->ssh, within(worker, LOGIN_LIMIT)))
        log_in(worker);
    links->may_prompt = false;
    wakeup_signal(worker->board->news);
}

static Millis probe_host(Worker *worker, const Observations *observed)
{
    if (!worker->host)
        open_host(worker);
    host_set_waiting(worker->host, observed->waits);
    host_set_mount_point(worker->host, observed->store ? observed->store->filesystem.point : NULL);
    const ProcessTable *table = host_read(worker->host, worker->stop);
    bool opens = table->opening_since == table->reading.answered;
    bool changed = !observed->table || observed->table->changed_at != table->changed_at ||
                   !str_equal(observed->table->store, table->store);
    Observations *board = begin(worker);
    /* A poll that lasted through a suspend says nothing about the host. */
    if (table->reading.asked < board->resumed_at)
        ssh_set_delay(worker->links->ssh, board->delay);
    else if (is_good(table))
        board->delay = ssh_delay(worker->links->ssh);
    BOARD_PUT(board->table, table);
    if (is_good(table))
        board->waits = TRI_UNKNOWN;
    board_end(worker->board);
    if (changed) {
        wake(worker, PROBE_STORE);
        wake(worker, PROBE_LOG);
        wake(worker, PROBE_STATS);
    }
    if (opens)
        wake(worker, PROBE_LISTING);
    return worker->board->healthy ? CALM_HOST_INTERVAL : ROLE_INTERVAL;
}

static Remote *remote_of(Worker *worker)
{
    if (!worker->remote)
        worker->remote = remote_new(worker->links->ssh);
    return worker->remote;
}

/* Dates a request, unless an earlier one is still stuck, and gives its deadline. A slow login or
 * sudo is not the fault of what is asked, so it is waited for first. */
static Deadline note_asked(Worker *worker, const Observations *observed, Probe probe)
{
    Error met_again_by_the_request;
    if (!remote_start_shell(remote_of(worker), observed->table->sudo_user, login_deadline(worker),
                            &met_again_by_the_request))
        return within(worker, 0);
    Observations *board = begin(worker);
    Millis *asked = probe == PROBE_LOG ? &board->log_asked : &board->store_asked;
    if (!*asked)
        *asked = clock_now();
    board_end(worker->board);
    return within(worker, LIST_LIMIT);
}

/* A request that timed out is still stuck on the host, and stays on the board as unanswered. */
static bool is_answered(const Reading *reading, const void *value)
{
    if (reading->error.kind != ERROR_TIMEOUT)
        return true;
    shared_release(value);
    return false;
}

static Millis probe_store(Worker *worker, const Observations *observed)
{
    if (!is_good(observed->table))
        return ROLE_INTERVAL;
    const char *path = observed_store(observed);
    const StoreSample *sample = NULL;
    if (path) {
        Deadline deadline = note_asked(worker, observed, PROBE_STORE);
        sample = store_sample(worker->remote, observed->table, path, observed->store, deadline);
        if (!is_answered(&sample->reading, sample))
            return ROLE_INTERVAL;
    }
    Observations *board = begin(worker);
    BOARD_PUT(board->store, sample);
    board->store_asked = 0;
    board_end(worker->board);
    if (sample && !observed->listing_attempt.tried_at)
        wake(worker, PROBE_LISTING);
    return follower_interval(worker);
}

static Millis probe_log(Worker *worker, const Observations *observed)
{
    if (!is_good(observed->table))
        return ROLE_INTERVAL;
    const LogTail *log = NULL;
    if (observed->table->log) {
        Deadline deadline = note_asked(worker, observed, PROBE_LOG);
        log = log_read(worker->remote, observed->table, observed->log, deadline);
        if (!is_answered(&log->reading, log))
            return ROLE_INTERVAL;
    }
    bool names_store = log && log->lock_dir && !observed_store(observed);
    Observations *board = begin(worker);
    BOARD_PUT(board->log, log);
    board->log_asked = 0;
    board_end(worker->board);
    if (names_store)
        wake(worker, PROBE_STORE);
    return follower_interval(worker);
}

/* A broken link or a suspend says nothing about how costly a list is. */
static Millis cost_of(const Worker *worker, const Reading *reading)
{
    bool interrupted = reading->error.kind == ERROR_UNREACHABLE ||
                       reading->asked < worker->board->observed[worker->links->index].resumed_at;
    return interrupted ? 0 : reading->answered - reading->asked;
}

/* With the board locked. Gives the time from this reading's start to the next. */
static Millis note_attempt(const Worker *worker, ListAttempt *attempt, const Reading *reading)
{
    Millis took = cost_of(worker, reading);
    Millis interval = took * LIST_SHARE > LIST_INTERVAL ? took * LIST_SHARE : LIST_INTERVAL;
    interval = interval < LIST_LIMIT + took ? interval : LIST_LIMIT + took;
    interval = worker->once ? UNTIL_WOKEN : interval;
    *attempt = (ListAttempt){clock_now(), clock_now() + interval + LIST_INTERVAL, reading->error};
    return interval;
}

static void list_journals(Worker *worker, const Observations *observed, const char *path)
{
    const Journals *journals =
        journals_read(remote_of(worker), observed->table, path, within(worker, LIST_LIMIT));
    Observations *board = begin(worker);
    BOARD_PUT(board->journals, journals);
    board_end(worker->board);
}

/* The scheduler's folder, once it has enough journal files to be the subject of a finding. */
static const StoreDirectory *find_large_scheduler(const Observations *observed)
{
    if (!observed->listing || !is_good(observed->table) || !observed->table->installation)
        return NULL;
    FOR_EACH (const StoreDirectory, directory, observed->listing->directories)
        if (str_equal(directory->path, observed->table->installation->xml.scheduler))
            return directory->journal_files > 2 ? directory : NULL;
    return NULL;
}

/* With the board locked. A single look reads its two lists side by side, so the broker's may have
 * been read before the store's showed a reason to ask for the scheduler's jobs. */
static void ask_for_jobs(const Worker *worker, Observations *board)
{
    if (!worker->once || !board->inventory || board->inventory->jobs_at ||
        board->inventory_attempt.error.kind || !find_large_scheduler(board))
        return;
    board->inventory_attempt.tried_at = 0;
    wake(worker, PROBE_INVENTORY);
}

static Millis probe_listing(Worker *worker, const Observations *observed)
{
    const char *path = observed_store(observed);
    const Journals *journals = observed_journals(observed);
    if (path && observed->table->opening_since && !(journals && journals->stores.count))
        list_journals(worker, observed, path);
    if (!path || !observed->store || (worker->once && observed->listing_attempt.tried_at))
        return LIST_INTERVAL;
    const StoreListing *listing =
        store_list(remote_of(worker), observed->table, path, within(worker, LIST_LIMIT));

    Observations *board = begin(worker);
    Millis interval = note_attempt(worker, &board->listing_attempt, &listing->reading);
    if (!listing->reading.error.kind)
        BOARD_PUT(board->listing, shared_retain(listing));
    ask_for_jobs(worker, board);
    board_end(worker->board);
    shared_release(listing);
    return interval;
}

static Jolokia *jolokia_of(Worker *worker)
{
    const BrokerLinks *links = worker->links;
    if (!worker->jolokia)
        worker->jolokia = jolokia_new(links->config, links->login, links->ssh);
    return worker->jolokia;
}

static Millis probe_stats(Worker *worker, const Observations *observed)
{
    /* The login must not use up the time that the broker has to answer. */
    if (worker->links->config->jolokia_via == JOLOKIA_VIA_SSH)
        log_in(worker);
    begin(worker)->stats_asked = clock_now();
    board_end(worker->board);
    const BrokerStats *stats = jolokia_read_stats(jolokia_of(worker), observed->stats,
                                                  within(worker, jolokia_timeout(observed)));

    if (observed->stats && observed->stats->active_since && !stats->active_since) {
        wake(worker, PROBE_HOST);
        wake(worker, PROBE_LOG);
    }
    Observations *board = begin(worker);
    BOARD_PUT(board->stats, stats);
    board->stats_asked = 0;
    if (stats->active_since)
        board->active_at = stats->reading.asked;
    /* sshd logs each refused forward, and the host probe sees the port open. */
    bool watched = stats->reading.error.kind == ERROR_CLOSED && is_good(board->table);
    board_end(worker->board);
    return watched ? CLOSED_PORT_INTERVAL : follower_interval(worker);
}

static Millis probe_inventory(Worker *worker, const Observations *observed)
{
    const BrokerStats *stats = observed->stats;
    if (!stats || !stats->active_since || (worker->once && observed->inventory_attempt.tried_at))
        return ROLE_INTERVAL;
    Inventory *inventory =
        jolokia_read_inventory(jolokia_of(worker), stats, board_detail(worker->board),
                               observed->inventory, within(worker, LIST_LIMIT));
    const StoreDirectory *scheduler = find_large_scheduler(observed);
    if (scheduler && !inventory->reading.error.kind)
        jolokia_read_jobs(jolokia_of(worker), stats, scheduler->allocated_bytes,
                          observed->inventory, inventory, within(worker, LIST_LIMIT));
    Observations *board = begin(worker);
    Millis interval = note_attempt(worker, &board->inventory_attempt, &inventory->reading);
    if (!inventory->reading.error.kind)
        BOARD_PUT(board->inventory, shared_retain(inventory));
    /* It was asked for all the while that it was being read. */
    wakeup_clear(worker->board->wake[worker->links->index][PROBE_INVENTORY]);
    ask_for_jobs(worker, board);
    board_end(worker->board);
    shared_release(inventory);
    return interval;
}

/* Each takes what is known of its broker, and gives the time from its start to its next. */
static const struct {
    Millis (*run)(Worker *worker, const Observations *observed);
    bool over_ssh;
} PROBE_TABLE[PROBES] = {
    [PROBE_HOST] = {probe_host, true},    [PROBE_STORE] = {probe_store, true},
    [PROBE_LOG] = {probe_log, true},      [PROBE_LISTING] = {probe_listing, true},
    [PROBE_STATS] = {probe_stats, false}, [PROBE_INVENTORY] = {probe_inventory, false},
};

static void *work(void *argument)
{
    Worker *worker = argument;
    Wakeup wakeup = worker->board->wake[worker->links->index][worker->probe];
    for (Deadline next = within(worker, 0); wait_for(wakeup.fd, POLLIN, next) != WAIT_CANCELLED;) {
        wakeup_clear(wakeup);
        Deadline gap = within(worker, SHORTEST_GAP);
        Observations observed[PAIR_SIZE];
        board_copy(worker->board, observed);
        next.at = clock_now();
        const Observations *own = &observed[worker->links->index];
        Millis interval = PROBE_TABLE[worker->probe].run(worker, own);
        /* A slow host is spared, and its evidence lasts that much longer. Lists pace themselves. */
        next.at += interval < LIST_INTERVAL ? observed_limit(own, interval) : interval;
        observations_release(observed);
        wait_for(-1, 0, gap);
    }
    return NULL;
}

Worker *worker_start(Probe probe, BrokerLinks *links, ObservationStore *board, const Wakeup *stop,
                     bool once)
{
    if (PROBE_TABLE[probe].over_ssh ? !links->ssh : !links->login)
        return NULL;
    Worker *worker = xcalloc(1, sizeof *worker);
    *worker = (Worker){probe, links, board, stop, .once = once};
    worker->thread = thread_start(work, worker);
    return worker;
}

void worker_join(Worker *worker)
{
    if (!worker)
        return;
    pthread_join(worker->thread, NULL);
    if (worker->host) {
        /* A command that looks once has no next poll to hand this over. */
        Observations observed[PAIR_SIZE];
        board_copy(worker->board, observed);
        host_set_waiting(worker->host, observed[worker->links->index].waits);
        observations_release(observed);
    }
    host_free(worker->host);
    remote_free(worker->remote);
    jolokia_free(worker->jolokia);
    free(worker);
}
