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
#include "probes/model/observations.h"

enum {
    CONNECT_LIMIT = 10 * SECOND,
    POLL_LIMIT = 4 * SECOND,
    INQUIRY_LIMIT = 3 * SECOND,
    INQUIRY_ROUND_TRIPS = 7,        /* two scripts, two imports, and the start of a shell */
    LOOK_AGAIN_AFTER = 30 * SECOND, /* for what could not be found or read */
    UNIT_LASTS = 10 * SECOND,       /* while its broker runs, and nothing changes */
    UNIT_SETTLES = 2 * SECOND,      /* otherwise */
    FEWEST_JVM_THREADS = 5,         /* fewer is a shell or a sudo that quotes the command line */
};

struct Host {
    const char *pair;
    const BrokerConfig *config;
    Ssh *ssh;
    Remote *proc, *files;
    const ProcessTable *last; /* the last that could be read, with the JVMs that are no brokers */

    const Installation *installation; /* while the broker does not run */
    Error not_found;
    Millis searched_at;
    Millis saved_at; /* the `changed_at` of the table last remembered */

    PidHistory pid_history;
    LockerWatch *locker;
    LogSearch log;
    char *mount_point; /* under the store, once that has answered */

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

/* Another user sees other things, so nothing carries over. */
static void become(Host *host, const char *user)
{
    free(host->sudo_user);
    host->sudo_user = user ? xstrdup(user) : NULL;
    remote_set_user(host->proc, user);
    remote_set_user(host->files, user);
    shared_release(host->last);
    host->last = NULL;
    host->searched_at = host->log.next_at = 0;
}

static bool is_worth_another_look(const ProcessIdentity *id)
{
    return id->installation &&
           (id->installation->xml.error.kind ||
            id->installation->launcher.kind == LAUNCHER_UNKNOWN) &&
           clock_now() - id->read_at > LOOK_AGAIN_AFTER;
}

/* The poll was one round trip. */
static Millis end_of_inquiry(const Host *host, const ProcessTable *table)
{
    Millis round_trip = table->reading.answered - table->reading.asked;
    return clock_now() + ssh_limit(host->ssh, INQUIRY_LIMIT) + INQUIRY_ROUND_TRIPS * round_trip;
}

static bool identify(Host *host, const HostQuery *query, ProcessTable *table, Process *process)
{
    const Process *before = processes_find(host->last, process);
    const ProcessIdentity *id = before ? before->id : NULL;
    if (process->threads >= FEWEST_JVM_THREADS && (!id || is_worth_another_look(id))) {
        HostQuery in_time = *query;
        in_time.deadline.at = end_of_inquiry(host, table);
        const ProcessIdentity *fresh =
            identity_read(host->proc, &in_time, process,
                          pid_history_start_of(&host->pid_history, process), &table->reading.error);
        process->id = shared_keep(table, fresh ? fresh : id);
        shared_release(fresh);
    } else if (!process->exiting || process->threads > 1) {
        process->id = shared_keep(table, id);
    }
    return !table->reading.error.kind;
}

static const Installation *recall(Host *host, const HostQuery *query)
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

/* With no process to go by: what was remembered, else what is installed. */
static void locate(Host *host, HostQuery *query, ProcessTable *table)
{
    bool found = host->installation && !host->installation->xml.error.kind;
    if (!found && (!host->searched_at || clock_now() - host->searched_at > LOOK_AGAIN_AFTER)) {
        query->deadline.at = end_of_inquiry(host, table);
        const Installation *installation = recall(host, query);
        Launch *launch = installation ? NULL : installation_search(query, &host->not_found);
        set_installation(host, launch ? installation_read(query, launch) : installation);
    }
    table->installation = shared_keep(table, host->installation);
    if (!table->installation)
        table->ambiguity = arena_strdup(shared_arena(table), host->not_found.text);
}

static void remember(Host *host, const ProcessTable *table)
{
    if (host->saved_at == table->changed_at)
        return;
    host->saved_at = table->changed_at;
    installation_cache_save(host->pair, host->config, table);
    /* If it stops, it is found again from what was just saved, or still from this. */
    set_installation(host, shared_retain(table->installation));
}

static void follow(Host *host, const HostQuery *query, ProcessTable *table)
{
    pid_history_update(&host->pid_history, host->pair, host->config, table);
    locker_watch_poll(host->locker, host->proc, table,
                      (Deadline){end_of_inquiry(host, table), query->deadline.cancel});
    if (!table->opening_since || !table->own->files_visible)
        return;
    const ActivitySample *sample = activity_sample(
        host->proc, table->own, remote_deadline(host->proc, INQUIRY_LIMIT, query->deadline.cancel));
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

/* Asking systemd costs more than the rest of a poll, and a unit whose broker runs seldom changes.
 */
static void read_unit(Host *host, const HostQuery *query, ProcessTable *table)
{
    const char *name = table->installation ? table->installation->unit : NULL;
    const SystemdUnit *before = host->last ? host->last->unit : NULL;
    if (!name)
        return;
    if (before && str_equal(before->name, name) && before->read_at >= table->changed_at) {
        bool is_steady = table->own && before->read_at - table->changed_at > UNIT_LASTS;
        if (clock_now() - before->read_at < (is_steady ? UNIT_LASTS : UNIT_SETTLES)) {
            table->unit = shared_keep(table, before);
            return;
        }
    }
    Deadline deadline = {end_of_inquiry(host, table), query->deadline.cancel};
    table->unit = shared_adopt(table, unit_read(host->proc, name, deadline));
}

static void interpret(Host *host, ProcessTable *table, const Wakeup *cancel)
{
    HostQuery query = {host->files, host->config, arena_new(), {.cancel = cancel}};
    bool whole = true;
    FOR_EACH (Process, process, table->processes)
        whole = whole && identify(host, &query, table, process);
    if (whole) {
        choose_broker(table, host->config, host->last);
        if (!table->own && !table->ambiguity)
            locate(host, &query, table);
        choose_paths(table, host->config);
        if (!host->config->log && log_search(&host->log, host->files, table, cancel))
            host->saved_at = 0;
        if (table->own)
            remember(host, table);
        follow(host, &query, table);
        read_unit(host, &query, table);
    } else {
        *table = (ProcessTable){.reading = table->reading};
    }
    arena_free(query.scratch);
}

static ProcessTable *failed(Reading reading)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->reading = reading;
    table->reading.answered = clock_now();
    return table;
}

/* The delay follows a slow answer at once and a quick one by degrees, since a busy host has both.
 */
static void note_delay(Host *host, const Reading *reading)
{
    ssh_set_delay(host->ssh, MAX(reading->answered - reading->asked, ssh_delay(host->ssh) * 3 / 4));
}

static ProcessTable *try_poll(Host *host, const Wakeup *cancel)
{
    const char *place = host->mount_point ? host->mount_point
                        : host->last      ? host->last->store
                                          : NULL;
    /* Starting the shell takes several round trips, which are not the poll's. */
    Reading start = {.asked = clock_now()};
    if (!remote_start_shell(host->proc, host->sudo_user,
                            remote_deadline(host->proc, CONNECT_LIMIT, cancel), &start.error))
        return failed(start);
    ProcessTable *table = processes_read(host->proc, host->last, place,
                                         remote_deadline(host->proc, POLL_LIMIT, cancel));
    if (!table->reading.error.kind) {
        note_delay(host, &table->reading);
        interpret(host, table, cancel);
    }
    return table;
}

/* A host that has sent something since it was asked is slow, and not gone. Dropping its session
 * would end every script that runs there, and add a login to its load. */
static bool deserves_more_time(const Host *host, const ProcessTable *table, Millis asked)
{
    return table->reading.error.kind == ERROR_TIMEOUT && ssh_last_heard(host->ssh) > asked &&
           ssh_delay(host->ssh) < MAX_DELAY;
}

static ProcessTable *poll_host(Host *host, const Wakeup *cancel)
{
    Millis asked = clock_now();
    ProcessTable *table = try_poll(host, cancel);
    while (deserves_more_time(host, table, asked)) {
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
    /* After a gap, nothing is known to have held all along. */
    shared_release(host->last);
    host->last = table->reading.error.kind ? NULL : shared_retain(table);
    return table;
}

/* The user that sudo should become, if that changes with what `table` shows. */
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

const ProcessTable *host_read(Host *host, const Wakeup *cancel)
{
    Reading login = {.asked = clock_now()};
    if (!ssh_connect(host->ssh, remote_deadline(host->proc, CONNECT_LIMIT, cancel), &login.error))
        return failed(login);

    const BrokerConfig *config = host->config;
    if (config->sudo && config->sudo_user && !host->sudo_user && !host->sudo_refusal.kind)
        become(host, config->sudo_user);
    ProcessTable *table = poll_host(host, cancel);
    for (const char *user; sudo_changes(host, table, &user);) {
        become(host, user);
        shared_release(table);
        table = poll_host(host, cancel);
    }
    table->sudo_user = arena_strdup(shared_arena(table), host->sudo_user);
    if (host->sudo_refusal.kind)
        table->sudo_problem = arena_strdup(shared_arena(table), host->sudo_refusal.text);
    return table;
}
