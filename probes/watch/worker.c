#include "probes/watch/worker.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/role.h"
#include "probes/host/backup_list.h"
#include "probes/host/host.h"
#include "probes/host/log/log.h"
#include "probes/host/store_listing.h"
#include "probes/host/store_sample.h"
#include "probes/jolokia/broker_stats.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/services.h"
#include "probes/watch/client_probe.h"

enum {
    ROLE_INTERVAL = SECOND,
    /* A split-brain must show within 2 s. Two host polls also fit in ANSWER_LIMIT, which proves
     * that the host still answers while another request is stuck. */
    HEALTHY_HOST_INTERVAL = ANSWER_LIMIT / 2 - SECOND / 10,
    /* A reading must stay valid until the next request has either been answered or counts as
     * hung. */
    HEALTHY_INTERVAL = EVIDENCE_MAX_AGE - ANSWER_LIMIT - SECOND / 10,
    LIST_INTERVAL = 5 * SECOND,
    LIST_INTERVAL_FACTOR = 10, /* the interval of a slow list, as a multiple of its duration */
    /* Unattended, a healthy pair's lists need only keep up with a usual scrape. The destinations
     * reach that interval at 500, since a short list costs the broker little. */
    UNATTENDED_LIST_INTERVAL = 15 * SECOND,
    UNATTENDED_INTERVAL_PER_DESTINATION = 30,
    LIST_LIMIT = 60 * SECOND,
    BACKUP_INTERVAL = MINUTE,
    BACKUP_INTERVAL_FACTOR = 100,
    LOGIN_LIMIT = 10 * SECOND,
    CLOSED_PORT_INTERVAL = MINUTE,
    MIN_GAP = 30, /* between two runs, however often a worker is woken */
    UNTIL_WOKEN = DAY,
};

struct Worker {
    Probe probe;
    BrokerLinks *links;
    ObservationStore *observations;
    const Wakeup *stop;
    bool once;
    pthread_t thread;

    /* Each probe creates the one that it needs, on first use. */
    Host *host;
    Remote *remote;
    Jolokia *jolokia;

    const BackupList *backups; /* as last measured, or NULL */
    Millis backups_due_at;     /* 0 until the store has been listed */
};

static Deadline within(const Worker *worker, Millis limit)
{
    return deadline_in(limit, worker->stop);
}

static Deadline login_deadline(const Worker *worker)
{
    return within(worker, ssh_limit(worker->links->ssh, LOGIN_LIMIT));
}

static Observations *begin_update(const Worker *worker)
{
    return observations_begin_update(worker->observations, worker->links->index);
}

static void wake(const Worker *worker, Probe probe)
{
    wakeup_signal(worker->observations->wake[worker->links->index][probe]);
}

static bool is_table_ok(const ProcessTable *table)
{
    return table && !table->reading.error.kind;
}

/* The interval of the store, log and stats probes. They can run less often than the host probe,
 * which wakes them when a process, a lock or a port comes or goes. */
static Millis follower_interval(const Worker *worker)
{
    return worker->observations->healthy ? HEALTHY_INTERVAL : ROLE_INTERVAL;
}

/* The host probe reports a failed login. */
static void log_in(const Worker *worker)
{
    Error ignored;
    ssh_connect(worker->links->ssh, login_deadline(worker), &ignored);
}

static void open_host(Worker *worker)
{
    BrokerLinks *links = worker->links;
    worker->host = host_new(worker->observations->pair->name, links->config, links->ssh);
    if (links->may_prompt && ssh_expects_prompt(links->ssh, within(worker, LOGIN_LIMIT)))
        log_in(worker);
    links->may_prompt = false;
    wakeup_signal(worker->observations->news);
}

static Millis probe_host(Worker *worker, const Observations *observed)
{
    if (!worker->host)
        open_host(worker);
    host_set_waiting(worker->host, observed->waits);
    host_set_mount_point(worker->host, observed->store ? observed->store->filesystem.point : NULL);
    const ProcessTable *table = host_read(worker->host, worker->stop);
    bool began_opening = table->opening_since == table->reading.answered;
    bool changed = !observed->table || observed->table->changed_at != table->changed_at ||
                   !str_equal(observed->table->store, table->store);
    Observations *latest = begin_update(worker);
    /* A poll that spanned a suspend says nothing about the host's delay. */
    if (table->reading.asked < latest->resumed_at)
        ssh_set_delay(worker->links->ssh, latest->delay);
    else if (is_table_ok(table))
        latest->delay = ssh_delay(worker->links->ssh);
    REPLACE_SHARED(latest->table, table);
    if (is_table_ok(table))
        latest->waits = TRI_UNKNOWN;
    observations_end_update(worker->observations);
    if (changed) {
        wake(worker, PROBE_STORE);
        wake(worker, PROBE_LOG);
        wake(worker, PROBE_STATS);
    }
    if (began_opening)
        wake(worker, PROBE_LISTING);
    return worker->observations->healthy ? HEALTHY_HOST_INTERVAL : ROLE_INTERVAL;
}

static Remote *remote_of(Worker *worker)
{
    if (!worker->remote)
        worker->remote = remote_new(worker->links->ssh);
    return worker->remote;
}

/* Records when a request is sent, unless an earlier request is still stuck, and gives its
 * deadline. The shell is started first, so that a slow login or sudo does not look like a hung
 * mount. If the shell does not start, the request itself meets the error again and reports it. */
static Deadline begin_request(Worker *worker, const Observations *observed, Probe probe)
{
    Error ignored;
    if (!remote_start_shell(remote_of(worker), observed->table->sudo_user, login_deadline(worker),
                            &ignored))
        return within(worker, 0);
    Observations *latest = begin_update(worker);
    Millis *asked = probe == PROBE_LOG ? &latest->log_asked : &latest->store_asked;
    if (!*asked)
        *asked = clock_now();
    observations_end_update(worker->observations);
    return within(worker, LIST_LIMIT);
}

/* A request that timed out is still stuck on the host, and stays recorded as unanswered. In that
 * case this releases `value`. */
static bool is_answered(const Reading *reading, const void *value)
{
    if (reading->error.kind != ERROR_TIMEOUT)
        return true;
    shared_release(value);
    return false;
}

static Millis probe_store(Worker *worker, const Observations *observed)
{
    if (!is_table_ok(observed->table))
        return ROLE_INTERVAL;
    const char *path = observed_store(observed);
    const StoreSample *sample = NULL;
    if (path) {
        Deadline deadline = begin_request(worker, observed, PROBE_STORE);
        sample = store_sample(worker->remote, observed->table, path, observed->store, deadline);
        if (!is_answered(&sample->reading, sample))
            return ROLE_INTERVAL;
    }
    Observations *latest = begin_update(worker);
    REPLACE_SHARED(latest->store, sample);
    latest->store_asked = 0;
    observations_end_update(worker->observations);
    if (sample && !observed->listing_attempt.tried_at)
        wake(worker, PROBE_LISTING);
    return follower_interval(worker);
}

static Millis probe_log(Worker *worker, const Observations *observed)
{
    if (!is_table_ok(observed->table))
        return ROLE_INTERVAL;
    const LogTail *log = NULL;
    if (observed->table->log) {
        Deadline deadline = begin_request(worker, observed, PROBE_LOG);
        log = log_read(worker->remote, observed->table, observed->log, deadline);
        if (!is_answered(&log->reading, log))
            return ROLE_INTERVAL;
    }
    bool names_store = log && log->lock_dir && !observed_store(observed);
    Observations *latest = begin_update(worker);
    REPLACE_SHARED(latest->log, log);
    latest->log_asked = 0;
    observations_end_update(worker->observations);
    if (names_store)
        wake(worker, PROBE_STORE);
    return follower_interval(worker);
}

/* How long a list took to read. A broken connection or a suspend says nothing about that. */
static Millis cost_of(const Worker *worker, const Reading *reading)
{
    bool interrupted =
        reading->error.kind == ERROR_UNREACHABLE ||
        reading->asked < worker->observations->observed[worker->links->index].resumed_at;
    return interrupted ? 0 : reading->answered - reading->asked;
}

/* Call this during an update. */
static Millis shortest_list_interval(const ObservationStore *observations)
{
    Millis interval = 0;
    for (size_t i = 0; i < PAIR_SIZE && observations->unattended && observations->healthy; i++) {
        const Inventory *inventory = observations->observed[i].inventory;
        if (inventory)
            interval += (Millis)inventory->destinations.count * UNATTENDED_INTERVAL_PER_DESTINATION;
    }
    return MIN(MAX(interval, LIST_INTERVAL), UNATTENDED_LIST_INTERVAL);
}

/* Call this during an update. Gives the time from this reading's start to the next. */
static Millis record_attempt(const Worker *worker, ListAttempt *attempt, const Reading *reading)
{
    Millis took = cost_of(worker, reading);
    Millis shortest =
        reading->error.kind ? LIST_INTERVAL : shortest_list_interval(worker->observations);
    Millis paced = MIN(MAX(took * LIST_INTERVAL_FACTOR, shortest), LIST_LIMIT + took);
    Millis interval = worker->once ? UNTIL_WOKEN : paced;
    *attempt = (ListAttempt){clock_now(), clock_now() + interval + LIST_INTERVAL, reading->error};
    return interval;
}

static void list_journals(Worker *worker, const Observations *observed, const char *path)
{
    const Journals *journals =
        journals_read(remote_of(worker), observed->table, path, within(worker, LIST_LIMIT));
    Observations *latest = begin_update(worker);
    REPLACE_SHARED(latest->journals, journals);
    observations_end_update(worker->observations);
}

/* Gives the scheduler's directory if it has enough journal files to cause a finding; else NULL. */
static const StoreDirectory *find_large_scheduler(const Observations *observed)
{
    if (!observed->listing || !is_table_ok(observed->table) || !observed->table->installation)
        return NULL;
    FOR_EACH (const StoreDirectory, directory, observed->listing->directories)
        if (str_equal(directory->path, observed->table->installation->xml.scheduler))
            return directory->journal_files > 2 ? directory : NULL;
    return NULL;
}

/* Call this during an update. With `once`, the listing and the inventory are read concurrently.
 * If the listing shows a large scheduler store only after the inventory was read, the inventory
 * is read again, with the scheduler's jobs. */
static void request_scheduler_jobs(const Worker *worker, Observations *latest)
{
    if (!worker->once || !latest->inventory || latest->inventory->jobs_at ||
        latest->inventory_attempt.error.kind || !find_large_scheduler(latest))
        return;
    latest->inventory_attempt.tried_at = 0;
    wake(worker, PROBE_INVENTORY);
}

/* This reads the size of every file in every backup. So `status` leaves it out, and an amqtop that
 * starts during an incident puts it off. */
static void measure_backups(Worker *worker, const Observations *observed, const char *path)
{
    Millis began = clock_now();
    if (!worker->backups_due_at)
        worker->backups_due_at = began + BACKUP_INTERVAL;
    bool is_due =
        began >= worker->backups_due_at || (!worker->backups && worker->observations->healthy);
    if (worker->once ? !worker->observations->reviewing : !is_due)
        return;
    BackupHost host = {worker->links->index, worker->links->config, observed->table, .store = path};
    shared_release(worker->backups);
    worker->backups = backup_list_read(remote_of(worker), host, within(worker, LIST_LIMIT));
    worker->backups_due_at =
        began + MAX(BACKUP_INTERVAL, (clock_now() - began) * BACKUP_INTERVAL_FACTOR);
}

static Millis probe_listing(Worker *worker, const Observations *observed)
{
    const char *path = observed_store(observed);
    const Journals *journals = observed_journals(observed);
    if (path && observed->table->opening_since && !(journals && journals->stores.count))
        list_journals(worker, observed, path);
    if (!path || !observed->store || (worker->once && observed->listing_attempt.tried_at))
        return LIST_INTERVAL;
    StoreListing *listing =
        store_list(remote_of(worker), observed->table, path, within(worker, LIST_LIMIT));
    if (!listing->reading.error.kind)
        measure_backups(worker, observed, path);
    listing->backups = shared_keep(listing, worker->backups);

    Observations *latest = begin_update(worker);
    Millis interval = record_attempt(worker, &latest->listing_attempt, &listing->reading);
    if (!listing->reading.error.kind)
        REPLACE_SHARED(latest->listing, shared_retain(listing));
    request_scheduler_jobs(worker, latest);
    observations_end_update(worker->observations);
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
    begin_update(worker)->stats_asked = clock_now();
    observations_end_update(worker->observations);
    const BrokerStats *stats = jolokia_read_stats(jolokia_of(worker), observed->stats,
                                                  within(worker, jolokia_timeout(observed)));

    if (observed->stats && observed->stats->active_since && !stats->active_since) {
        wake(worker, PROBE_HOST);
        wake(worker, PROBE_LOG);
    }
    Observations *latest = begin_update(worker);
    REPLACE_SHARED(latest->stats, stats);
    latest->stats_asked = 0;
    if (stats->active_since)
        latest->active_at = stats->reading.asked;
    /* sshd logs each refused forward, so leave it to the host probe to notice the port opening. */
    bool host_will_notice = stats->reading.error.kind == ERROR_CLOSED && is_table_ok(latest->table);
    observations_end_update(worker->observations);
    return host_will_notice ? CLOSED_PORT_INTERVAL : follower_interval(worker);
}

static Millis probe_inventory(Worker *worker, const Observations *observed)
{
    const BrokerStats *stats = observed->stats;
    if (!stats || !stats->active_since || (worker->once && observed->inventory_attempt.tried_at))
        return ROLE_INTERVAL;
    Inventory *inventory =
        jolokia_read_inventory(jolokia_of(worker), stats, observations_detail(worker->observations),
                               observed->inventory, within(worker, LIST_LIMIT));
    const StoreDirectory *scheduler = find_large_scheduler(observed);
    if (scheduler && !inventory->reading.error.kind)
        jolokia_read_jobs(jolokia_of(worker), stats, scheduler->allocated_bytes,
                          observed->inventory, inventory, within(worker, LIST_LIMIT));
    Reading whole = inventory->reading;
    if (!whole.error.kind)
        whole.answered += client_probe_run(jolokia_of(worker), worker->observations, observed,
                                           inventory, worker->once, worker->stop);
    Observations *latest = begin_update(worker);
    Millis interval = record_attempt(worker, &latest->inventory_attempt, &whole);
    if (!inventory->reading.error.kind)
        REPLACE_SHARED(latest->inventory, shared_retain(inventory));
    /* Every update during the read has requested another read, which is no longer needed. */
    wakeup_clear(worker->observations->wake[worker->links->index][PROBE_INVENTORY]);
    request_scheduler_jobs(worker, latest);
    observations_end_update(worker->observations);
    shared_release(inventory);
    return interval;
}

/* Each probe gets its broker's observations, and gives the time from its start to its next
 * start. */
static const struct {
    Millis (*run)(Worker *worker, const Observations *observed);
    bool over_ssh;
} PROBE_TABLE[PROBE_COUNT] = {
    [PROBE_HOST] = {probe_host, true},    [PROBE_STORE] = {probe_store, true},
    [PROBE_LOG] = {probe_log, true},      [PROBE_LISTING] = {probe_listing, true},
    [PROBE_STATS] = {probe_stats, false}, [PROBE_INVENTORY] = {probe_inventory, false},
};

static void *work(void *argument)
{
    Worker *worker = argument;
    Wakeup wakeup = worker->observations->wake[worker->links->index][worker->probe];
    Deadline next = within(worker, 0), gap = next;
    Millis took_before = 0;
    while (wait_for(wakeup.fd, POLLIN, next) != WAIT_CANCELLED &&
           wait_for(-1, 0, gap) != WAIT_CANCELLED) {
        wakeup_clear(wakeup);
        gap = within(worker, MIN_GAP);
        Observations observed[PAIR_SIZE];
        observations_copy(worker->observations, observed);
        next.at = clock_now();
        const Observations *own = &observed[worker->links->index];
        Millis interval = PROBE_TABLE[worker->probe].run(worker, own);
        /* A host is polled less often only while it stays slow, because a split-brain often follows
         * a short stall. Lists set their own pace. */
        Millis took = clock_now() - next.at, delay = MIN(own->delay, MIN(took, took_before));
        took_before = took;
        next.at += interval < LIST_INTERVAL ? limit_for_delay(interval, delay) : interval;
        observations_release(observed);
    }
    return NULL;
}

Worker *worker_start(Probe probe, BrokerLinks *links, ObservationStore *observations,
                     const Wakeup *stop, bool once)
{
    if (PROBE_TABLE[probe].over_ssh ? !links->ssh : !links->login)
        return NULL;
    Worker *worker = xcalloc(1, sizeof *worker);
    *worker = (Worker){probe, links, observations, stop, .once = once};
    worker->thread = thread_start(work, worker);
    return worker;
}

void worker_join(Worker *worker)
{
    if (!worker)
        return;
    pthread_join(worker->thread, NULL);
    if (worker->host) {
        /* A one-shot command has no next poll that would pass this on to be saved. */
        Observations observed[PAIR_SIZE];
        observations_copy(worker->observations, observed);
        host_set_waiting(worker->host, observed[worker->links->index].waits);
        observations_release(observed);
    }
    shared_release(worker->backups);
    host_free(worker->host);
    remote_free(worker->remote);
    jolokia_free(worker->jolokia);
    free(worker);
}
