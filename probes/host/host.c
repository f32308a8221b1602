#include "probes/host/host.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/activity.h"
#include "probes/host/choose_broker.h"
#include "probes/host/identity.h"
#include "probes/host/installation_cache.h"
#include "probes/host/installation_search.h"
#include "probes/host/locker.h"
#include "probes/host/log/log_search.h"
#include "probes/host/pid_history.h"
#include "probes/host/processes.h"
#include "probes/host/unit.h"
#include "probes/link/command.h"
#include "probes/model/observations.h"

enum {
    CONNECT_LIMIT = 10 * SECOND,
    POLL_LIMIT = 4 * SECOND,
    QUERY_LIMIT = 3 * SECOND,
    QUERY_ROUND_TRIPS = 7,              /* two scripts, two imports, and the start of a shell */
    RETRY_AFTER = 30 * SECOND,          /* for what could not be found or read */
    STEADY_UNIT_INTERVAL = 10 * SECOND, /* while the broker runs and nothing changes */
    UNIT_INTERVAL = 2 * SECOND,         /* otherwise */
    /* With fewer, the process is a shell or a sudo that quotes the command line. */
    MIN_JVM_THREADS = 5,
};

struct Host {
    const char *pair;
    const BrokerConfig *config;
    Ssh *ssh;
    Remote *proc, *files;
    /* The last table, or NULL if that poll failed. It includes the JVMs that are not brokers. */
    const ProcessTable *last;

    const Installation *installation; /* used while the broker does not run */
    Error not_found;
    Millis searched_at;
    Millis saved_at; /* the `changed_at` of the table that was last cached */

    PidHistory pid_history;
    LockerWatch *locker;
    LogSearch log;
    char *mount_point; /* of the store's filesystem, once that is known */

    char *sudo_user;
    Error sudo_refusal;
};

Host *host_new(const char *pair, const BrokerConfig *config, Ssh *ssh)
{
    Host *host = xcalloc(1, sizeof *host);
    *host = (Host){pair, config, ssh, .proc = remote_new(ssh), .files = remote_new(ssh)};
    host->pid_history = pid_history_load(pair, config);
    host->locker = locker_watch_new(pair, config);
    return host;
}

void host_free(Host *host)
{
    if (!host)
        return;
    remote_free(host->proc);
    remote_free(host->files);
    locker_watch_free(host->locker);
    shared_release(host->last);
    shared_release(host->installation);
    free(host->log.found);
    free(host->mount_point);
    free(host->sudo_user);
    free(host);
}

void host_set_mount_point(Host *host, const char *point)
{
    free(host->mount_point);
    host->mount_point = point ? xstrdup(point) : NULL;
}

void host_set_waiting(Host *host, Tristate waits)
{
    locker_watch_set_waiting(host->locker, waits);
}

/* Another user sees other processes and files, so nothing that was read carries over. */
static void switch_user(Host *host, const char *user)
{
    free(host->sudo_user);
    host->sudo_user = user ? xstrdup(user) : NULL;
    remote_set_user(host->proc, user);
    remote_set_user(host->files, user);
    shared_release(host->last);
    host->last = NULL;
    host->searched_at = host->log.next_at = 0;
}

static bool needs_rereading(const ProcessIdentity *id)
{
    return id->installation &&
           (id->installation->xml.error.kind ||
            id->installation->launcher.kind == LAUNCHER_UNKNOWN) &&
           clock_now() - id->read_at > RETRY_AFTER;
}

/* The time that the poll of /proc took is the measure of one round trip. */
static Millis end_of_query(const Host *host, const ProcessTable *table)
{
    Millis round_trip = table->reading.answered - table->reading.asked;
    return clock_now() + ssh_limit(host->ssh, QUERY_LIMIT) + QUERY_ROUND_TRIPS * round_trip;
}

static bool identify(Host *host, const HostQuery *query, ProcessTable *table, Process *process)
{
    const Process *before = processes_find(host->last, process);
    const ProcessIdentity *id = before ? before->id : NULL;
    if (process->threads >= MIN_JVM_THREADS && (!id || needs_rereading(id))) {
        HostQuery limited = *query;
        limited.deadline.at = end_of_query(host, table);
        const ProcessIdentity *fresh =
            identity_read(host->proc, &limited, process,
                          pid_history_start_of(&host->pid_history, process), &table->reading.error);
        process->id = shared_keep(table, fresh ? fresh : id);
        shared_release(fresh);
    } else if (!process->exiting || process->threads > 1) {
        process->id = shared_keep(table, id);
    }
    return !table->reading.error.kind;
}

static const Installation *read_cached_installation(Host *host, const HostQuery *query)
{
    Launch launch;
    if (!installation_cache_load(query->scratch, host->pair, host->config, &launch))
        return NULL;
    const Installation *installation = installation_read(query, &launch);
    if (installation->xml.error.kind != ERROR_NOT_FOUND &&
        (installation->chosen || !host->config->base))
        return installation;
    shared_release(installation);
    return NULL;
}

static void set_installation(Host *host, const Installation *installation)
{
    shared_release(host->installation);
    host->installation = installation;
    host->searched_at = clock_now();
}

/* For a broker that is not running: its cached installation, or else a search of the host. */
static void find_installation(Host *host, HostQuery *query, ProcessTable *table)
{
    bool found = host->installation && !host->installation->xml.error.kind;
    if (!found && (!host->searched_at || clock_now() - host->searched_at > RETRY_AFTER)) {
        query->deadline.at = end_of_query(host, table);
        const Installation *installation = read_cached_installation(host, query);
        Launch *launch = installation ? NULL : installation_search(query, &host->not_found);
        set_installation(host, launch ? installation_read(query, launch) : installation);
    }
    table->installation = shared_keep(table, host->installation);
    if (!table->installation)
        table->ambiguity = arena_strdup(shared_arena(table), host->not_found.text);
}

static void cache_installation(Host *host, const ProcessTable *table)
{
    if (host->saved_at == table->changed_at)
        return;
    host->saved_at = table->changed_at;
    installation_cache_save(host->pair, host->config, table);
    /* If the broker stops, this installation still describes it. */
    set_installation(host, shared_retain(table->installation));
}

static void track_process(Host *host, const HostQuery *query, ProcessTable *table)
{
    pid_history_update(&host->pid_history, host->pair, host->config, table);
    locker_watch_poll(host->locker, host->proc, table,
                      (Deadline){end_of_query(host, table), query->deadline.cancel});
    if (!table->opening_since || !table->own->files_visible)
        return;
    const ActivitySample *sample = activity_sample(
        host->proc, table->own, remote_deadline(host->proc, QUERY_LIMIT, query->deadline.cancel));
    if (!sample)
        return;
    bool continues = host->last && host->last->opening_since == table->opening_since &&
                     host->last->activity.samples.count;
    if (continues)
        activity_continue(table, sample, &host->last->activity);
    else
        activity_resume(table, sample, host->pair, host->config);
    shared_release(sample);
}

/* Asking systemd costs more than the rest of a poll, and a running broker's unit seldom changes. */
static void read_unit(Host *host, const HostQuery *query, ProcessTable *table)
{
    const char *name = table->installation ? table->installation->unit : NULL;
    const SystemdUnit *before = host->last ? host->last->unit : NULL;
    if (!name)
        return;
    if (before && str_equal(before->name, name) && before->read_at >= table->changed_at) {
        bool is_steady = table->own && before->read_at - table->changed_at > STEADY_UNIT_INTERVAL;
        if (clock_now() - before->read_at < (is_steady ? STEADY_UNIT_INTERVAL : UNIT_INTERVAL)) {
            table->unit = shared_keep(table, before);
            return;
        }
    }
    Deadline deadline = {end_of_query(host, table), query->deadline.cancel};
    table->unit = shared_adopt(table, unit_read(host->proc, name, deadline));
}

static void complete_table(Host *host, ProcessTable *table, const Wakeup *cancel)
{
    HostQuery query = {host->files, host->config, arena_new(), {.cancel = cancel}};
    bool identified = true;
    FOR_EACH (Process, process, table->processes)
        identified = identified && identify(host, &query, table, process);
    if (identified) {
        choose_broker(table, host->config, host->last);
        if (!table->own && !table->ambiguity)
            find_installation(host, &query, table);
        choose_paths(table, host->config);
        if (!host->config->log && log_search(&host->log, host->files, table, cancel))
            host->saved_at = 0;
        if (table->own)
            cache_installation(host, table);
        track_process(host, &query, table);
        read_unit(host, &query, table);
    } else {
        *table = (ProcessTable){.reading = table->reading};
    }
    arena_free(query.scratch);
}

static ProcessTable *failed_table(Reading reading)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->reading = reading;
    table->reading.answered = clock_now();
    return table;
}

static ProcessTable *try_poll(Host *host, const Wakeup *cancel)
{
    const char *store_path = host->mount_point ? host->mount_point
                             : host->last      ? host->last->store
                                               : NULL;
    /* Starting the shell takes several round trips, which must not count as the poll's time. */
    Reading start = {.asked = clock_now()};
    if (!remote_start_shell(host->proc, host->sudo_user,
                            remote_deadline(host->proc, CONNECT_LIMIT, cancel), &start.error))
        return failed_table(start);
    ProcessTable *table = processes_read(host->proc, host->last, store_path,
                                         remote_deadline(host->proc, POLL_LIMIT, cancel));
    if (!table->reading.error.kind) {
        /* The estimate rises at once and falls gradually, since a busy host gives both slow and
         * quick replies. */
        Millis took = table->reading.answered - table->reading.asked;
        ssh_set_delay(host->ssh, MAX(took, ssh_delay(host->ssh) * 3 / 4));
        complete_table(host, table, cancel);
    }
    return table;
}

/* A host that has sent something since it was asked is slow, not gone. Dropping its session would
 * end every script that runs there, and add a login to its load. */
static bool is_only_slow(const Host *host, const ProcessTable *table, Millis asked)
{
    return table->reading.error.kind == ERROR_TIMEOUT && ssh_last_heard(host->ssh) > asked &&
           ssh_delay(host->ssh) < MAX_DELAY;
}

static ProcessTable *poll_host(Host *host, const Wakeup *cancel)
{
    Millis asked = clock_now();
    ProcessTable *table = try_poll(host, cancel);
    while (is_only_slow(host, table, asked)) {
        shared_release(table);
        ssh_set_delay(host->ssh, 2 * MAX(ssh_delay(host->ssh), NORMAL_DELAY));
        asked = clock_now();
        table = try_poll(host, cancel);
    }
    if (table->reading.error.kind == ERROR_TIMEOUT) {
        error_set(&table->reading.error, ERROR_UNREACHABLE,
                  "%s has stopped answering; connecting again", host->config->ssh);
        remote_reset(host->proc);
        ssh_drop(host->ssh);
    }
    /* After a failed poll, no fact is known to have been true without a break. */
    shared_release(host->last);
    host->last = table->reading.error.kind ? NULL : shared_retain(table);
    return table;
}

/* Whether the scripts should run as another user, given what `table` shows. `user` gets the
 * broker's account, or NULL for the login user after sudo has refused. */
static bool sudo_changes(Host *host, const ProcessTable *table, const char **user)
{
    if (host->sudo_user && table->reading.error.kind == ERROR_FORBIDDEN) {
        host->sudo_refusal = table->reading.error;
        *user = NULL;
        return true;
    }
    if (!host->config->sudo || host->sudo_user || host->sudo_refusal.kind || !table->installation)
        return false;
    *user = table->installation->account;
    return *user && !(table->own && table->own->id->uid == table->uid);
}

static ProcessTable *connect_and_poll(Host *host, const Wakeup *cancel)
{
    Reading login = {.asked = clock_now()};
    if (!ssh_connect(host->ssh, remote_deadline(host->proc, CONNECT_LIMIT, cancel), &login.error))
        return failed_table(login);

    const BrokerConfig *config = host->config;
    if (config->sudo && config->sudo_user && !host->sudo_user && !host->sudo_refusal.kind)
        switch_user(host, config->sudo_user);
    ProcessTable *table = poll_host(host, cancel);
    for (const char *user; sudo_changes(host, table, &user);) {
        switch_user(host, user);
        shared_release(table);
        table = poll_host(host, cancel);
    }
    table->link = ssh_describe(host->ssh, shared_arena(table));
    table->sudo_user = arena_strdup(shared_arena(table), host->sudo_user);
    if (host->sudo_refusal.kind)
        table->sudo_problem = arena_strdup(shared_arena(table), host->sudo_refusal.text);
    return table;
}

const ProcessTable *host_read(Host *host, const Wakeup *cancel)
{
    ProcessTable *table = connect_and_poll(host, cancel);
    if (!table->reading.error.kind || !host->config->down_test)
        return table;
    /* The test is run at every poll, because the container may be back before the link is. */
    Millis asked = clock_now();
    table->is_gone =
        command_proves_down(host->config, remote_deadline(host->proc, QUERY_LIMIT, cancel));
    if (table->is_gone) {
        table->reading = (Reading){.asked = asked, .answered = clock_now()};
        error_set(&table->reading.error, ERROR_UNREACHABLE,
                  "the container is not running, as `down_test` shows");
    }
    return table;
}
