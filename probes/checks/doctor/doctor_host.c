/* The permissions and paths of a checkup. */
#include "probes/checks/doctor/doctor_check.h"

#include <inttypes.h>

#include "probes/base/str.h"
#include "probes/checks/recovery/runs.h"
#include "probes/checks/roles/role.h"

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

void exam_open_files(const DoctorCheck *exam)
{
    const Process *process = running(exam);
    if (process)
        report_proc(exam, process, "fd", process->files_visible);
}

void exam_io(const DoctorCheck *exam)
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

void exam_base(const DoctorCheck *exam)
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

void exam_config(const DoctorCheck *exam)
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

void exam_store(const DoctorCheck *exam)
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

void exam_lock(const DoctorCheck *exam)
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

void exam_log(const DoctorCheck *exam)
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

void exam_kernel_log(const DoctorCheck *exam)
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

void exam_start(const DoctorCheck *exam)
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
