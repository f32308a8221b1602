#include "probes/checks/doctor/doctor.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/recovery/runs.h"

/* One item under examination. */
typedef struct {
    Arena *arena; /* the checkup's */
    const BrokerFacts *c;
    const Broker *broker;
    DoctorItem *item;
} DoctorCheck;

typedef void Examiner(const DoctorCheck *exam);

static void exam_report(const DoctorCheck *exam, Condition condition, const char *format, ...)
    PRINTF_LIKE(3, 4);
static void exam_report(const DoctorCheck *exam, Condition condition, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    exam->item->condition = condition;
    exam->item->detail = arena_vprintf(exam->arena, format, args);
    va_end(args);
}

static void exam_mend(const DoctorCheck *exam, const char *format, ...) PRINTF_LIKE(2, 3);
static void exam_mend(const DoctorCheck *exam, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    exam->item->fix = arena_vprintf(exam->arena, format, args);
    va_end(args);
}

static void exam_mend_config(const DoctorCheck *exam, const char *line)
{
    exam_mend(exam, "set `%s` under [broker %s]", line, exam->broker->name);
}

/* A directory's names may be DOMAIN\user, or have spaces. */
static const char *sudoers_word(Arena *arena, const char *name)
{
    Buf word = {0};
    for (const char *at = name; *at; at++)
        buf_printf(&word, "%s%c", strchr("!=:,()\\ ", *at) ? "\\" : "", *at);
    return buf_finish(&word, arena);
}

static void exam_mend_by_sudo(const DoctorCheck *exam)
{
    const BrokerConfig *config = exam->c->config;
    const ProcessTable *table = exam->c->table;
    const char *found = table->installation ? table->installation->account : NULL;
    const char *account = config->sudo_user ? config->sudo_user : found;
    if (table->sudo_user && found && strcmp(found, table->sudo_user) != 0) {
        exam_mend_config(exam, arena_printf(exam->arena, "sudo_user = %s", found));
        return;
    }
    if (table->sudo_user || (table->own && table->own->id->uid == table->uid)) {
        exam_mend(exam, "give %s the permission on %s", table->user, config->name);
        return;
    }
    exam->item->sudoers = arena_printf(exam->arena, "%s ALL=(%s) NOPASSWD: /bin/sh",
                                       sudoers_word(exam->arena, table->user),
                                       account ? sudoers_word(exam->arena, account) : "ACCOUNT");
    const char *keys = !account && config->sudo ? "`sudo_user = ACCOUNT` (the broker's user)"
                       : !account     ? "`sudo = yes` and `sudo_user = ACCOUNT` (the broker's user)"
                       : config->sudo ? NULL
                                      : "`sudo = yes`";
    exam_mend(exam, "add the sudoers line on %s with `visudo -f /etc/sudoers.d/amqtop`%s",
              config->name,
              keys ? arena_printf(exam->arena, ", and set %s under [broker %s]", keys, config->name)
                   : "");
}

static const char *ssh_mend(ErrorKind kind)
{
    if (kind == ERROR_LOGIN)
        return "add your key to that user's authorized_keys, or correct `ssh` or `ssh_key`";
    if (kind == ERROR_UNTRUSTED)
        return "verify the host's key and record it, by logging in once with ssh; or correct "
               "`known_hosts`";
    return "see that plain ssh reaches that host and runs a command, or correct `ssh`";
}

static void exam_ssh(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (c->table) {
        exam_report(exam, CONDITION_WORKS, "logged in to %s", c->config->ssh);
    } else if (!c->config->ssh) {
        exam_report(exam, c->stats ? CONDITION_WARNING : CONDITION_UNREACHABLE, "not configured");
        exam_mend_config(exam, "ssh = USER@HOST");
    } else {
        const Error *error = c->observed->table ? &c->observed->table->reading.error : NULL;
        exam_report(exam, c->stats ? CONDITION_CRITICAL : CONDITION_UNREACHABLE, "%s",
                    error && error->kind ? error->text : "no answer");
        exam_mend(exam, "%s under [broker %s]", ssh_mend(error ? error->kind : ERROR_TIMEOUT),
                  c->config->name);
    }
}

static void exam_sudo(const DoctorCheck *exam)
{
    const ProcessTable *table = exam->c->table;
    if (table->sudo_user) {
        exam_report(exam, CONDITION_WORKS, "looks as %s", table->sudo_user);
    } else if (!exam->c->config->sudo) {
        exam_report(exam, CONDITION_UNTRIED, "not configured; looks as %s", table->user);
    } else if (table->own && table->own->id->uid == table->uid && !table->sudo_problem) {
        exam_report(exam, CONDITION_UNTRIED, "not needed: %s runs the broker", table->user);
    } else {
        exam_report(exam, CONDITION_WARNING, "looks only as %s: %s", table->user,
                    table->sudo_problem ? table->sudo_problem : "the broker's user is not known");
        exam_mend_by_sudo(exam);
    }
}

static ErrorKind stats_error(const BrokerFacts *c)
{
    return c->observed->stats ? c->observed->stats->reading.error.kind : ERROR_NONE;
}

static const char *jolokia_mend(ErrorKind kind)
{
    if (kind == ERROR_UNTRUSTED)
        return "set `ca_file` to the certificate that signed Jolokia's";
    if (kind == ERROR_FORBIDDEN)
        return "allow this client in jolokia-access.xml on the broker, or correct `jolokia`";
    return "import jetty.xml in activemq.xml, or set `jolokia = http://HOST:PORT/api/jolokia`";
}

static void report_answer(const DoctorCheck *exam, const BrokerStats *stats)
{
    if (stats->product == PRODUCT_CLASSIC) {
        exam_report(exam, CONDITION_WORKS, "answers, for ActiveMQ %s",
                    stats->version ? stats->version : "Classic");
    } else if (stats->product == PRODUCT_NONE && exam->broker->role != ROLE_ACTIVE) {
        exam_report(exam, CONDITION_UNTRIED, "answers, but has no broker MBean just now");
    } else {
        exam_report(exam, CONDITION_CRITICAL, "answers, but shows no ActiveMQ Classic broker");
        exam_mend(exam, "set useJmx=\"true\" on <broker> in activemq.xml, or correct `jolokia`");
    }
}

static void report_silence(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    Role role = exam->broker->role;
    ErrorKind kind = stats_error(c);
    if (kind == ERROR_LOGIN) {
        exam_report(exam, CONDITION_WORKS, "answers, and wants a login");
    } else if (!c->table && c->config->jolokia_via == JOLOKIA_VIA_SSH) {
        exam_report(exam, CONDITION_UNTRIED, "it needs SSH");
    } else if (kind == ERROR_CLOSED && role != ROLE_ACTIVE && role != ROLE_UNKNOWN) {
        exam_report(exam, CONDITION_UNTRIED, "closed, as a stock one is while its broker is %s",
                    role_name(role));
    } else {
        /* With no role to go by, a closed port may be a standby's. */
        exam_report(exam, role == ROLE_UNKNOWN ? CONDITION_UNREACHABLE : CONDITION_CRITICAL, "%s",
                    kind ? c->observed->stats->reading.error.text : "no answer");
        bool may_wait = kind == ERROR_CLOSED && !c->config->ssh;
        exam_mend(exam, "%s%s under [broker %s]",
                  may_wait
                      ? "a stock standby has no Jolokia, and `ssh` would show it; if it serves, "
                      : "",
                  jolokia_mend(kind), c->config->name);
    }
}

static void exam_jolokia(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (!c->config->jolokia) {
        exam_report(exam, CONDITION_WARNING, "not configured");
        exam_mend_config(exam, "jolokia = http://127.0.0.1:8161/api/jolokia");
    } else if (c->foreign_stats) {
        exam_report(exam, CONDITION_CRITICAL, "answers for another JVM");
        exam_mend_config(exam, "jolokia = THIS-BROKER'S-URL");
    } else if (c->stats) {
        report_answer(exam, c->stats);
    } else {
        report_silence(exam);
    }
}

static void exam_login(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (c->stats) {
        exam_report(exam, CONDITION_WORKS, "accepted");
    } else if (stats_error(c) == ERROR_LOGIN) {
        exam_report(exam, CONDITION_CRITICAL, "%s", c->observed->stats->reading.error.text);
        exam_mend(exam, "set `user = NAME` and `password_env = VARIABLE` under [broker %s], %s",
                  c->config->name, "for a login in its jetty-realm.properties or users.properties");
    } else {
        exam_report(exam, CONDITION_UNTRIED, "it needs Jolokia");
    }
}

/* How a path came to be known, given what the config says of it. */
static const char *origin(const DoctorCheck *exam, const char *configured)
{
    const char *found = exam->broker->paths.origin;
    return configured ? "from the config"
                      : arena_printf(exam->arena, "found through %s", found ? found : "its log");
}

static const Process *running(const DoctorCheck *exam)
{
    const ProcessTable *table = exam->c->table;
    if (!table->own && table->others_hidden && exam->broker->role != ROLE_DOWN) {
        exam_report(exam, CONDITION_WARNING, "hidepid keeps other users' processes from %s",
                    table->user);
        exam_mend_by_sudo(exam);
    } else if (!table->own) {
        exam_report(exam, CONDITION_UNTRIED, "no broker process was found");
    }
    return table->own;
}

static void report_proc(const DoctorCheck *exam, const Process *process, const char *name,
                        bool readable)
{
    exam_report(exam, readable ? CONDITION_WORKS : CONDITION_WARNING,
                "%s %s read /proc/%" PRId64 "/%s", exam->c->table->user,
                readable ? "may" : "may not", process->pid, name);
    if (!readable)
        exam_mend_by_sudo(exam);
}

static void exam_open_files(const DoctorCheck *exam)
{
    const Process *process = running(exam);
    if (process)
        report_proc(exam, process, "fd", process->files_visible);
}

static void exam_io(const DoctorCheck *exam)
{
    const Process *process = running(exam);
    if (!process)
        return;
    Tristate readable = process->id->installation->io_readable;
    if (readable == TRI_UNKNOWN)
        exam_report(exam, CONDITION_UNTRIED,
                    "the host did not say, or its kernel keeps no such count");
    else
        report_proc(exam, process, "io", readable == YES);
}

static void exam_base(const DoctorCheck *exam)
{
    const ProcessTable *table = exam->c->table;
    const char *base = exam->broker->paths.base;
    if (base) {
        exam_report(exam, CONDITION_WORKS, "%s, %s", base, origin(exam, exam->c->config->base));
        return;
    }
    exam_report(exam, CONDITION_WARNING, "%s", table->ambiguity ? table->ambiguity : "not found");
    exam_mend_config(exam, "base = /FOLDER/OF/THE/BROKER");
}

static void exam_config(const DoctorCheck *exam)
{
    const Installation *installation = exam->c->table->installation;
    if (!installation) {
        exam_report(exam, CONDITION_UNTRIED, "it needs the base");
        return;
    }
    const Error *error = &installation->xml.error;
    if (!error->kind) {
        exam_report(exam, CONDITION_WORKS, "%s, %s", installation->paths.config,
                    origin(exam, NULL));
        return;
    }
    exam_report(exam, error->kind == ERROR_MALFORMED ? CONDITION_CRITICAL : CONDITION_WARNING, "%s",
                error->text);
    if (error->kind == ERROR_MALFORMED)
        exam_mend(exam, "correct that file: the broker cannot start with it either");
    else if (error->kind == ERROR_FORBIDDEN || error->kind == ERROR_NOT_FOUND)
        exam_mend_by_sudo(exam);
    else
        exam_mend(exam, "check the mount that holds the installation, and run this again");
}

static void report_store(const DoctorCheck *exam, const StoreSample *store)
{
    const Error *unlisted = &exam->c->observed->listing_attempt.error;
    if (store->directory_exists == NO) {
        exam_report(exam, CONDITION_CRITICAL, "%s does not exist", store->path);
        exam_mend(exam, "mount it, or set `store = /FOLDER` under [broker %s]", exam->broker->name);
    } else if (store->directory_exists == TRI_UNKNOWN || unlisted->kind == ERROR_FORBIDDEN) {
        exam_report(exam, CONDITION_WARNING, "%s may not list %s", exam->c->table->user,
                    store->path);
        exam_mend_by_sudo(exam);
    } else if (unlisted->kind) {
        exam_report(exam, CONDITION_WARNING, "%s", unlisted->text);
        exam_mend(exam, "see that `ls -lR` of the store works on %s", exam->broker->name);
    } else {
        exam_report(exam, CONDITION_WORKS, "%s, %s", store->path,
                    origin(exam, exam->c->config->store));
    }
}

static void exam_store(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    const Installation *installation = c->table->installation;
    const char *path = observed_store(c->observed);
    if (!path && installation &&
        (installation->xml.adapter == ADAPTER_JDBC ||
         installation->xml.adapter == ADAPTER_MEMORY)) {
        exam_report(exam, CONDITION_UNTRIED, "not needed: its messages are not kept in files");
    } else if (!path) {
        exam_report(exam, CONDITION_WARNING, "not found");
        exam_mend_config(exam, "store = /FOLDER/THAT/HOLDS/THE/LOCK");
    } else if (store_is_silent(c) || !c->store) {
        exam_report(exam, CONDITION_CRITICAL, "%s does not answer", path);
        exam_mend(exam, "check its mount and its file server; `dmesg` on %s may say why",
                  c->config->name);
    } else {
        report_store(exam, c->store);
    }
}

static void report_lock(const DoctorCheck *exam, const StoreSample *store)
{
    bool runs = exam->c->table->own;
    if (store->lock_exists == NO && !runs) {
        exam_report(exam, CONDITION_UNTRIED, "no broker has made it yet");
    } else if (store->lock_exists == NO) {
        exam_report(exam, CONDITION_CRITICAL, "%s/lock does not exist", store->path);
        exam_mend(
            exam,
            "correct `store`; if the file was deleted, stop one broker now, or both will serve");
    } else if (store->lock_writable == NO) {
        exam_report(exam, CONDITION_CRITICAL, "the broker cannot write %s/lock", store->path);
        exam_mend(exam, "%s", store->why_not_writable);
    } else if (store->lock_exists == TRI_UNKNOWN || (runs && store->lock_writable == TRI_UNKNOWN)) {
        exam_report(exam, CONDITION_WARNING, "%s cannot tell whether the broker may write %s/lock",
                    exam->c->table->user, store->path);
        exam_mend_by_sudo(exam);
    } else {
        exam_report(exam, CONDITION_WORKS, "%s/lock%s", store->path,
                    runs ? ", which the broker may write" : "");
    }
}

static void exam_lock(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (c->locker != LOCKER_FILE)
        exam_report(exam, CONDITION_UNTRIED, "not needed: the broker uses no lock file");
    else if (!c->store || c->store->directory_exists != YES || store_is_silent(c))
        exam_report(exam, CONDITION_UNTRIED, "it needs the store");
    else
        report_lock(exam, c->store);
}

static void report_log(const DoctorCheck *exam, const LogTail *log)
{
    const BrokerFacts *c = exam->c;
    const Event *gap = run_last(runs_all(c), EVENT_LOG_GAP);
    if (gap && (!c->main.process || case_is_since_start(c, gap->at))) {
        exam_report(exam, CONDITION_WARNING, "%s has lost lines: %s", log->path, gap->text);
        exam_mend(exam, "set LogRateLimitIntervalSec=0 in the broker's unit, or log to a file");
    } else {
        exam_report(exam, CONDITION_WORKS, "%s, %s", log->path, origin(exam, c->config->log));
    }
}

static void exam_log(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    const LogTail *log = c->observed->log;
    if (!c->table->log) {
        exam_report(exam, CONDITION_WARNING, "not found");
        exam_mend_config(exam, "log = /PATH/OF/activemq.log");
    } else if (!log || store_is_silent(c)) {
        exam_report(exam, CONDITION_UNTRIED, "it is read after the store, which does not answer");
    } else if (log->reading.error.kind == ERROR_FORBIDDEN && log->problem &&
               !str_starts(log->path, "journald:")) {
        exam_report(exam, CONDITION_WARNING, "%s", log->problem);
        exam_mend_by_sudo(exam);
    } else if (log->reading.error.kind) {
        exam_report(exam, CONDITION_WARNING, "%s",
                    log->problem ? log->problem : log->reading.error.text);
        exam_mend(exam, "%s", log->fix ? log->fix : "check the mount that holds the log");
    } else if (log->coverage == LOG_EMPTY && !c->table->own) {
        exam_report(exam, CONDITION_UNTRIED, "%s is empty, and no broker runs", log->path);
    } else if (log->coverage != LOG_COMPLETE) {
        exam_report(exam, CONDITION_WARNING, "%s: %s", log->path, log->problem);
        exam_mend(exam, "%s", log->fix);
    } else {
        report_log(exam, log);
    }
}

static void exam_kernel_log(const DoctorCheck *exam)
{
    const LogTail *log = exam->c->observed->log;
    if (!log || !log->system) {
        exam_report(exam, CONDITION_UNTRIED, "it is read together with the broker's log");
    } else if (log->events && log->events->kernel_problem &&
               str_starts(log->events->kernel_problem, "journalctl")) {
        exam_report(exam, CONDITION_NOTE, "%s", log->events->kernel_problem);
        exam_mend(
            exam,
            "run this again, and if it lasts, shrink the journal with `journalctl --vacuum-time`");
    } else if (log->events && log->events->kernel_problem) {
        exam_report(exam, CONDITION_NOTE, "the user %s may not read it", exam->c->table->user);
        exam_mend(exam, "as root on %s, run `usermod -aG systemd-journal %s`", exam->broker->name,
                  exam->c->table->user);
    } else {
        exam_report(exam, CONDITION_WORKS, "the user %s may read it", exam->c->table->user);
    }
}

static void exam_start(const DoctorCheck *exam)
{
    const char *start = exam->broker->paths.start;
    if (start) {
        exam_report(exam, CONDITION_WORKS, "%s, %s (not run)", start,
                    origin(exam, exam->c->config->start));
        return;
    }
    exam_report(exam, CONDITION_NOTE, "no unit or script was found");
    exam_mend_config(exam, "start = COMMAND");
}

static const struct {
    const char *id;
    Examiner *examine;
    bool needs_host;
    const char *impact;
} ITEMS[] = {
    {"ssh", exam_ssh, false,
     "the process, lock, store and log; a stock standby cannot be seen at all"},
    {"sudo", exam_sudo, true, "whatever only the broker's user may see"},
    {"jolokia", exam_jolokia, false, "queues, subscriptions, traffic and their findings"},
    {"jolokia-login", exam_login, false, "queues, subscriptions, traffic and their findings"},
    {"proc-fd", exam_open_files, true, "a recovery's progress, and a lock held on a deleted file"},
    {"proc-io", exam_io, true, "telling a stalled recovery from a slow one"},
    {"base", exam_base, true, "the broker's settings, store and log"},
    {"config", exam_config, true, "the ports, the locker and the findings on settings"},
    {"store", exam_store, true,
     "journal and index sizes, free space, and whether both hosts share the store"},
    {"lock", exam_lock, true, "knowing that the standby could take over"},
    {"log", exam_log, true, "the timeline, proof that a standby waits, and why a broker is down"},
    {"kernel-log", exam_kernel_log, true, "out-of-memory kills, and NFS and disk errors"},
    {"start", exam_start, true, "the command that starts it when it is down"},
};

static DoctorItem *add_item(DoctorReport *report, const char *id, const char *broker)
{
    Arena *arena = shared_arena(report);
    DoctorItem *item = ARRAY_PUSH(arena, report->items);
    *item = (DoctorItem){.id = id, .broker = arena_strdup(arena, broker)};
    return item;
}

static void examine_broker(DoctorReport *report, const BrokerFacts *c, const Broker *broker)
{
    for (size_t i = 0; i < COUNT_OF(ITEMS); i++) {
        DoctorCheck exam = {shared_arena(report), c, broker,
                            add_item(report, ITEMS[i].id, broker->name)};
        if (ITEMS[i].needs_host && !c->table)
            exam_report(&exam, CONDITION_UNTRIED, "it needs SSH");
        else
            ITEMS[i].examine(&exam);
        if (condition_works(exam.item->condition) == NO)
            exam.item->impact = ITEMS[i].impact;
    }
}

static void examine_state(DoctorReport *report, const Snapshot *snapshot)
{
    DoctorCheck exam = {shared_arena(report), .item = add_item(report, "state", NULL)};
    if (!snapshot->history_problem) {
        exam_report(&exam, CONDITION_WORKS, "history is being kept");
        return;
    }
    exam_report(&exam, CONDITION_WARNING, "%s", snapshot->history_problem);
    exam_mend(&exam, "mend that, or export XDG_STATE_HOME as a folder that you may write");
    exam.item->impact = "trends, replay, and what is new since the last review";
}

const DoctorReport *doctor_run(const PairConfig *pair, const Snapshot *snapshot,
                               const Observations observed[PAIR_SIZE])
{
    DoctorReport *report = SHARED_NEW(DoctorReport);
    Arena *arena = shared_arena(report);
    report->pair = arena_strdup(arena, pair->name);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = broker_facts_new(arena, snapshot, &pair->brokers[i], &observed[i]);
        examine_broker(report, &c, &snapshot->brokers[i]);
    }
    examine_state(report, snapshot);
    return report;
}
