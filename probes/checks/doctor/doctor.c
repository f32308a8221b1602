#include "probes/checks/doctor/doctor.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/recovery/runs.h"

/* The context in which one line of the report is checked. */
typedef struct {
    Arena *arena; /* the report's */
    const BrokerFacts *facts;
    const Broker *broker;
    DoctorItem *item;
    bool single;
} DoctorCheck;

typedef void ItemCheck(const DoctorCheck *check);

static void set_result(const DoctorCheck *check, Condition condition, const char *format, ...)
    PRINTF_LIKE(3, 4);
static void set_result(const DoctorCheck *check, Condition condition, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    check->item->condition = condition;
    check->item->detail = arena_vprintf(check->arena, format, args);
    va_end(args);
}

static void set_fix(const DoctorCheck *check, const char *format, ...) PRINTF_LIKE(2, 3);
static void set_fix(const DoctorCheck *check, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    check->item->fix = arena_vprintf(check->arena, format, args);
    va_end(args);
}

static void set_config_fix(const DoctorCheck *check, const char *line)
{
    set_fix(check, "set `%s` under [broker %s]", line, check->broker->name);
}

/* Escapes a user name for sudoers. It may be DOMAIN\user, or contain spaces. */
static const char *sudoers_word(Arena *arena, const char *name)
{
    Buf word = {0};
    for (const char *at = name; *at; at++)
        buf_printf(&word, "%s%c", strchr("!=:,()\\ ", *at) ? "\\" : "", *at);
    return buf_finish(&word, arena);
}

/* The fix for anything that only the broker's own user may read. */
static void set_sudo_fix(const DoctorCheck *check)
{
    const BrokerConfig *config = check->facts->config;
    const ProcessTable *table = check->facts->table;
    const char *found = table->installation ? table->installation->account : NULL;
    const char *account = config->sudo_user ? config->sudo_user : found;
    if (table->sudo_user && found && strcmp(found, table->sudo_user) != 0) {
        set_config_fix(check, arena_printf(check->arena, "sudo_user = %s", found));
        return;
    }
    if (table->sudo_user || (table->own && table->own->id->uid == table->uid)) {
        set_fix(check, "give %s the permission on %s", table->user, config->name);
        return;
    }
    check->item->sudoers = arena_printf(check->arena, "%s ALL=(%s) NOPASSWD: /bin/sh",
                                        sudoers_word(check->arena, table->user),
                                        account ? sudoers_word(check->arena, account) : "ACCOUNT");
    const char *keys = !account && config->sudo ? "`sudo_user = ACCOUNT` (the broker's user)"
                       : !account     ? "`sudo = yes` and `sudo_user = ACCOUNT` (the broker's user)"
                       : config->sudo ? NULL
                                      : "`sudo = yes`";
    set_fix(check, "add the sudoers line on %s with `visudo -f /etc/sudoers.d/amqtop`%s",
            config->name,
            keys ? arena_printf(check->arena, ", and set %s under [broker %s]", keys, config->name)
                 : "");
}

static const char *ssh_fix(const BrokerConfig *config, ErrorKind kind)
{
    if (config->link == LINK_COMMAND)
        return "start the container, or correct `shell_command`";
    if (config->link == LINK_LOCAL)
        return "check that `sh` runs on this machine, or correct `ssh`";
    if (kind == ERROR_UNREACHABLE && str_equal(config->ssh, "localhost"))
        return "start sshd, or set `ssh = local`";
    if (kind == ERROR_LOGIN)
        return "add your key to that user's authorized_keys, or correct `ssh` or `ssh_key`";
    if (kind == ERROR_UNTRUSTED)
        return "verify the host's key and record it, by logging in once with ssh; or correct "
               "`known_hosts`";
    return "check that plain ssh can run a command on that host, or correct `ssh`";
}

static void check_ssh(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    if (facts->config->link != LINK_SSH)
        check->item->id = "shell";
    if (facts->table) {
        set_result(check, CONDITION_WORKS, "%s",
                   facts->table->link ? facts->table->link : "answers");
    } else if (!facts->config->ssh) {
        set_result(check, facts->stats ? CONDITION_WARNING : CONDITION_UNREACHABLE,
                   "not configured");
        set_config_fix(check, "ssh = USER@HOST");
    } else {
        const Error *error = facts->observed->table ? &facts->observed->table->reading.error : NULL;
        set_result(check, facts->stats ? CONDITION_CRITICAL : CONDITION_UNREACHABLE, "%s",
                   error && error->kind ? error->text : "no answer");
        set_fix(check, "%s under [broker %s]",
                ssh_fix(facts->config, error ? error->kind : ERROR_TIMEOUT), facts->config->name);
    }
}

static void check_sudo(const DoctorCheck *check)
{
    const ProcessTable *table = check->facts->table;
    if (table->sudo_user) {
        set_result(check, CONDITION_WORKS, "runs as %s", table->sudo_user);
    } else if (!check->facts->config->sudo) {
        set_result(check, CONDITION_UNTRIED, "not configured; runs as %s", table->user);
    } else if (table->own && table->own->id->uid == table->uid && !table->sudo_problem) {
        set_result(check, CONDITION_UNTRIED, "not needed: %s runs the broker", table->user);
    } else {
        set_result(check, CONDITION_WARNING, "runs only as %s: %s", table->user,
                   table->sudo_problem ? table->sudo_problem : "the broker's user is not known");
        set_sudo_fix(check);
    }
}

static ErrorKind stats_error(const BrokerFacts *facts)
{
    return facts->observed->stats ? facts->observed->stats->reading.error.kind : ERROR_NONE;
}

static const char *jolokia_fix(ErrorKind kind)
{
    if (kind == ERROR_UNTRUSTED)
        return "set `ca_file` to the certificate that signed Jolokia's, or correct "
               "`client_cert`";
    if (kind == ERROR_FORBIDDEN)
        return "allow this client in jolokia-access.xml on the broker, or correct `jolokia`";
    return "import jetty.xml in activemq.xml, or set `jolokia = http://HOST:PORT/api/jolokia`";
}

static void report_no_answer(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    Role role = check->broker->role;
    ErrorKind kind = stats_error(facts);
    if (kind == ERROR_LOGIN) {
        set_result(check, CONDITION_WORKS, "answers, and requires a login");
    } else if (!facts->table && facts->config->jolokia_via == JOLOKIA_VIA_SSH) {
        set_result(check, CONDITION_UNTRIED, "it needs %s", link_name(facts->config->link));
    } else if (kind == ERROR_CLOSED && role != ROLE_ACTIVE && role != ROLE_UNKNOWN) {
        set_result(check, CONDITION_UNTRIED, "closed, which is normal while the broker is %s",
                   role_name(role));
    } else {
        /* If the role is unknown, the closed port may belong to a standby. */
        set_result(check, role == ROLE_UNKNOWN ? CONDITION_UNREACHABLE : CONDITION_CRITICAL, "%s",
                   kind ? facts->observed->stats->reading.error.text : "no answer");
        bool may_wait = kind == ERROR_CLOSED && !facts->config->ssh && !check->single;
        set_fix(check, "%s%s under [broker %s]",
                may_wait ? "by default a standby has no Jolokia, so set `ssh` to see it; if the "
                           "broker is active, "
                         : "",
                jolokia_fix(kind), facts->config->name);
    }
}

static void check_jolokia(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    const BrokerStats *stats = facts->stats;
    if (!facts->config->jolokia) {
        set_result(check, CONDITION_WARNING, "not configured");
        set_config_fix(check, "jolokia = http://127.0.0.1:8161/api/jolokia");
    } else if (facts->foreign_stats) {
        set_result(check, CONDITION_CRITICAL, "answers for another JVM");
        set_config_fix(check, "jolokia = THIS-BROKER'S-URL");
    } else if (!stats) {
        report_no_answer(check);
    } else if (stats->product == PRODUCT_CLASSIC) {
        set_result(check, CONDITION_WORKS, "answers, for ActiveMQ %s",
                   stats->version ? stats->version : "Classic");
    } else if (stats->product == PRODUCT_NONE && check->broker->role != ROLE_ACTIVE) {
        set_result(check, CONDITION_UNTRIED, "answers, but has no broker MBean just now");
    } else {
        set_result(check, CONDITION_CRITICAL, "answers, but shows no ActiveMQ Classic broker");
        set_fix(check, "set useJmx=\"true\" on <broker> in activemq.xml, or correct `jolokia`");
    }
}

static void check_login(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    if (facts->stats) {
        set_result(check, CONDITION_WORKS, "accepted");
    } else if (stats_error(facts) == ERROR_LOGIN) {
        set_result(check, CONDITION_CRITICAL, "%s", facts->observed->stats->reading.error.text);
        set_fix(check, "set `user = NAME` and `password_env = VARIABLE` under [broker %s], %s",
                facts->config->name,
                "for a login in its jetty-realm.properties or users.properties");
    } else {
        set_result(check, CONDITION_UNTRIED, "it needs Jolokia");
    }
}

/* Says how a path was found. `configured` is the config's value for the path, or NULL. */
static const char *path_origin(const DoctorCheck *check, const char *configured)
{
    const char *found = check->broker->paths.origin;
    return configured ? "from the config"
                      : arena_printf(check->arena, "found through %s", found ? found : "its log");
}

static const Process *require_process(const DoctorCheck *check)
{
    const ProcessTable *table = check->facts->table;
    if (!table->own && table->others_hidden && check->broker->role != ROLE_DOWN) {
        set_result(check, CONDITION_WARNING, "hidepid hides other users' processes from %s",
                   table->user);
        set_sudo_fix(check);
    } else if (!table->own) {
        set_result(check, CONDITION_UNTRIED, "no broker process was found");
    }
    return table->own;
}

static void report_proc(const DoctorCheck *check, const Process *process, const char *name,
                        bool readable)
{
    set_result(check, readable ? CONDITION_WORKS : CONDITION_WARNING,
               "%s %s read /proc/%" PRId64 "/%s", check->facts->table->user,
               readable ? "may" : "may not", process->pid, name);
    if (!readable)
        set_sudo_fix(check);
}

static void check_open_files(const DoctorCheck *check)
{
    const Process *process = require_process(check);
    if (process)
        report_proc(check, process, "fd", process->files_visible);
}

static void check_io(const DoctorCheck *check)
{
    const Process *process = require_process(check);
    if (!process)
        return;
    Tristate readable = process->id->installation->io_readable;
    if (readable == TRI_UNKNOWN)
        set_result(check, CONDITION_UNTRIED,
                   "the host did not report it, or its kernel keeps no I/O counters");
    else
        report_proc(check, process, "io", readable == YES);
}

static void check_base(const DoctorCheck *check)
{
    const ProcessTable *table = check->facts->table;
    const char *base = check->broker->paths.base;
    if (base) {
        set_result(check, CONDITION_WORKS, "%s, %s", base,
                   path_origin(check, check->facts->config->base));
        return;
    }
    set_result(check, CONDITION_WARNING, "%s", table->ambiguity ? table->ambiguity : "not found");
    set_config_fix(check, "base = /DIRECTORY/OF/THE/BROKER");
}

static void check_config(const DoctorCheck *check)
{
    const Installation *installation = check->facts->table->installation;
    if (!installation) {
        set_result(check, CONDITION_UNTRIED, "it needs the base");
        return;
    }
    const Error *error = &installation->xml.error;
    if (!error->kind) {
        set_result(check, CONDITION_WORKS, "%s, %s", installation->paths.config,
                   path_origin(check, NULL));
        return;
    }
    set_result(check, error->kind == ERROR_MALFORMED ? CONDITION_CRITICAL : CONDITION_WARNING, "%s",
               error->text);
    if (error->kind == ERROR_MALFORMED)
        set_fix(check, "correct that file: the broker cannot start with it either");
    else if (error->kind == ERROR_FORBIDDEN || error->kind == ERROR_NOT_FOUND)
        set_sudo_fix(check);
    else
        set_fix(check, "check the mount that holds the installation, and run this again");
}

static void check_store(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    const StoreSample *store = facts->store;
    const Error *unlisted = &facts->observed->listing_attempt.error;
    const char *path = observed_store(facts->observed);
    if (!path && (facts_adapter(facts) == ADAPTER_JDBC || facts_adapter(facts) == ADAPTER_MEMORY)) {
        set_result(check, CONDITION_UNTRIED, "not needed: its messages are not kept in files");
    } else if (!path) {
        set_result(check, CONDITION_WARNING, "not found");
        set_config_fix(check, "store = /DIRECTORY/OF/THE/LOCK/FILE");
    } else if (store_is_unresponsive(facts) || !facts->store) {
        set_result(check, CONDITION_CRITICAL, "%s does not answer", path);
        set_fix(check, "check its mount and its file server; `dmesg` on %s may say why",
                facts->config->name);
    } else if (store->directory_exists == NO) {
        set_result(check, CONDITION_CRITICAL, "%s does not exist", store->path);
        set_fix(check, "mount it, or set `store = /DIRECTORY` under [broker %s]",
                check->broker->name);
    } else if (store->directory_exists == TRI_UNKNOWN || unlisted->kind == ERROR_FORBIDDEN) {
        set_result(check, CONDITION_WARNING, "%s may not list %s", facts->table->user, store->path);
        set_sudo_fix(check);
    } else if (unlisted->kind) {
        set_result(check, CONDITION_WARNING, "%s", unlisted->text);
        set_fix(check, "check that `ls -lR` of the store works on %s", check->broker->name);
    } else {
        set_result(check, CONDITION_WORKS, "%s, %s", store->path,
                   path_origin(check, facts->config->store));
    }
}

static void check_lock(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    const StoreSample *store = facts->store;
    bool runs = facts->table->own;
    if (facts->locker != LOCKER_FILE) {
        set_result(check, CONDITION_UNTRIED, "not needed: the broker uses no lock file");
    } else if (!store || store->directory_exists != YES || store_is_unresponsive(facts)) {
        set_result(check, CONDITION_UNTRIED, "it needs the store");
    } else if (store->lock_exists == NO && !runs) {
        set_result(check, CONDITION_UNTRIED, "no broker has created it yet");
    } else if (store->lock_exists == NO) {
        set_result(check, CONDITION_CRITICAL, "%s/lock does not exist", store->path);
        set_fix(check, "correct `store`; if the file was deleted, %s",
                check->single ? "restart the broker"
                              : "stop one broker now, or both will become active");
    } else if (store->lock_writable == NO) {
        set_result(check, CONDITION_CRITICAL, "the broker cannot write %s/lock", store->path);
        set_fix(check, "%s", store->why_not_writable);
    } else if (store->lock_exists == TRI_UNKNOWN || (runs && store->lock_writable == TRI_UNKNOWN)) {
        set_result(check, CONDITION_WARNING, "%s cannot tell whether the broker may write %s/lock",
                   facts->table->user, store->path);
        set_sudo_fix(check);
    } else {
        set_result(check, CONDITION_WORKS, "%s/lock%s", store->path,
                   runs ? ", which the broker may write" : "");
    }
}

static void check_log(const DoctorCheck *check)
{
    const BrokerFacts *facts = check->facts;
    const LogTail *log = facts->observed->log;
    const Event *gap = run_last(runs_all(facts), EVENT_LOG_GAP);
    if (!facts->table->log) {
        set_result(check, CONDITION_WARNING, "not found");
        set_config_fix(check, "log = /PATH/OF/activemq.log");
    } else if (!log || store_is_unresponsive(facts)) {
        set_result(check, CONDITION_UNTRIED, "it is read after the store, which does not answer");
    } else if (log->reading.error.kind == ERROR_FORBIDDEN && log->problem &&
               !str_starts(log->path, "journald:")) {
        set_result(check, CONDITION_WARNING, "%s", log->problem);
        set_sudo_fix(check);
    } else if (log->reading.error.kind) {
        set_result(check, CONDITION_WARNING, "%s",
                   log->problem ? log->problem : log->reading.error.text);
        set_fix(check, "%s", log->fix ? log->fix : "check the mount that holds the log");
    } else if (log->coverage == LOG_EMPTY && !facts->table->own) {
        set_result(check, CONDITION_UNTRIED, "%s is empty, and no broker runs", log->path);
    } else if (log->coverage != LOG_COMPLETE) {
        set_result(check, CONDITION_WARNING, "%s: %s", log->path, log->problem);
        set_fix(check, "%s", log->fix);
    } else if (gap && (!facts->main.process || logged_since_start(facts, gap->at))) {
        set_result(check, CONDITION_WARNING, "%s has lost lines: %s", log->path, gap->text);
        set_fix(check, "set LogRateLimitIntervalSec=0 in the broker's unit, or log to a file");
    } else {
        set_result(check, CONDITION_WORKS, "%s, %s", log->path,
                   path_origin(check, facts->config->log));
    }
}

static void check_kernel_log(const DoctorCheck *check)
{
    const LogTail *log = check->facts->observed->log;
    if (!log || !log->system) {
        set_result(check, CONDITION_UNTRIED, "it is read together with the broker's log");
    } else if (log->events && log->events->kernel_problem &&
               str_starts(log->events->kernel_problem, "journalctl")) {
        set_result(check, CONDITION_NOTE, "%s", log->events->kernel_problem);
        set_fix(check, "run this again, and if the problem persists, shrink the journal with "
                       "`journalctl --vacuum-time`");
    } else if (log->events && log->events->kernel_problem) {
        set_result(check, CONDITION_NOTE, "the user %s may not read it", check->facts->table->user);
        set_fix(check, "as root on %s, run `usermod -aG systemd-journal %s`", check->broker->name,
                check->facts->table->user);
    } else {
        set_result(check, CONDITION_WORKS, "the user %s may read it", check->facts->table->user);
    }
}

static void check_start(const DoctorCheck *check)
{
    const char *start = check->broker->paths.start;
    if (start) {
        set_result(check, CONDITION_WORKS, "%s, %s (not run)", start,
                   path_origin(check, check->facts->config->start));
        return;
    }
    set_result(check, CONDITION_NOTE, "no unit or script was found");
    set_config_fix(check, "start = COMMAND");
}

static const struct {
    const char *id;
    ItemCheck *run;
    bool needs_host;
    const char *impact;
    const char *impact_if_single; /* NULL if it is the same */
} ITEMS[] = {
    {"ssh", check_ssh, false,
     .impact = "the process, lock, store and log; by default a standby cannot be seen at all",
     "the process, lock, store and log"},
    {"sudo", check_sudo, true, .impact = "whatever only the broker's user may see"},
    {"jolokia", check_jolokia, false,
     .impact = "queues, subscriptions, traffic and their findings"},
    {"jolokia-login", check_login, false,
     .impact = "queues, subscriptions, traffic and their findings"},
    {"proc-fd", check_open_files, true,
     .impact = "a recovery's progress, and a lock held on a deleted file"},
    {"proc-io", check_io, true, .impact = "telling a stalled recovery from a slow one"},
    {"base", check_base, true, .impact = "the broker's settings, store and log"},
    {"config", check_config, true, .impact = "the ports, the locker and the findings on settings"},
    {"store", check_store, true,
     .impact = "journal and index sizes, free space, and whether both hosts share the store",
     "journal and index sizes, and free space"},
    {"lock", check_lock, true, .impact = "knowing that the standby could take over",
     "knowing that no other broker has taken the lock"},
    {"log", check_log, true,
     .impact = "the timeline, proof that a standby waits, and why a broker is down",
     "the timeline, and why the broker is down"},
    {"kernel-log", check_kernel_log, true,
     .impact = "the kernel's reports of out-of-memory kills, and of NFS and disk errors"},
    {"start", check_start, true, .impact = "the command that starts it when it is down"},
};

static DoctorItem *add_item(DoctorReport *report, const char *id, const char *broker)
{
    Arena *arena = shared_arena(report);
    DoctorItem *item = ARRAY_PUSH(arena, report->items);
    *item = (DoctorItem){.id = id, .broker = arena_strdup(arena, broker)};
    return item;
}

static void check_broker(DoctorReport *report, const BrokerFacts *facts, const Broker *broker,
                         bool single)
{
    for (size_t i = 0; i < COUNT_OF(ITEMS); i++) {
        DoctorCheck check = {shared_arena(report), facts, broker,
                             add_item(report, ITEMS[i].id, broker->name), single};
        if (ITEMS[i].needs_host && !facts->table)
            set_result(&check, CONDITION_UNTRIED, "it needs %s", link_name(facts->config->link));
        else
            ITEMS[i].run(&check);
        if (condition_works(check.item->condition) == NO)
            check.item->impact =
                single && ITEMS[i].impact_if_single ? ITEMS[i].impact_if_single : ITEMS[i].impact;
    }
}

static void check_state_directory(DoctorReport *report, const Snapshot *snapshot)
{
    DoctorCheck check = {shared_arena(report), .item = add_item(report, "state", NULL)};
    if (!snapshot->history_problem) {
        set_result(&check, CONDITION_WORKS, "history is being kept");
        return;
    }
    set_result(&check, CONDITION_WARNING, "%s", snapshot->history_problem);
    set_fix(&check, "fix that, or set XDG_STATE_HOME to a directory that you may write to");
    check.item->impact = "trends, replay, and what is new since the last review";
}

const DoctorReport *doctor_run(const PairConfig *pair, const Snapshot *snapshot,
                               const Observations observed[PAIR_SIZE])
{
    DoctorReport *report = SHARED_NEW(DoctorReport);
    Arena *arena = shared_arena(report);
    report->pair = arena_strdup(arena, pair->name);
    for (size_t i = 0; i < BROKER_COUNT(pair); i++) {
        BrokerFacts facts = broker_facts_new(arena, snapshot, &pair->brokers[i], &observed[i]);
        check_broker(report, &facts, &snapshot->brokers[i], pair->single);
    }
    check_state_directory(report, snapshot);
    return report;
}
