#include "probes/checks/roles/evidence.h"

#include <inttypes.h>
#include <time.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/takeover.h"

typedef struct {
    const Snapshot *snapshot;
    const BrokerFacts *c, *peer;
} EvidenceContext;

static const Evidence NOTHING = {0};

static Evidence say(const EvidenceContext *w, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
static Evidence say(const EvidenceContext *w, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Evidence evidence = {arena_vprintf(w->c->arena, format, args), tone};
    va_end(args);
    return evidence;
}

/* " since 09:12:40", with the date if it was not today; "" if unknown. */
static const char *when(const EvidenceContext *w, const char *word, WallTime at)
{
    time_t then = at / SECOND, now = w->c->wall_now / SECOND;
    struct tm date, today;
    if (!known(at) || !localtime_r(&then, &date) || !localtime_r(&now, &today))
        return "";
    char text[64];
    if (date.tm_year == today.tm_year && date.tm_yday == today.tm_yday)
        strftime(text, sizeof text, "%T", &date);
    else
        strftime(text, sizeof text, "%F %R", &date);
    return arena_printf(w->c->arena, " %s %s", word, text);
}

static Evidence ssh_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const ProcessTable *table = c->observed->table;
    if (!c->config->ssh)
        return say(w, TONE_UNKNOWN, "not configured, so process, lock, store and log are unseen");
    if (!table)
        return say(w, TONE_UNKNOWN, "connecting to %s", c->config->ssh);
    if (table->reading.error.kind)
        return say(w, TONE_CRITICAL, "%s", table->reading.error.text);
    if (table->reading.asked < c->observed->resumed_at)
        return say(w, TONE_UNKNOWN, "no answer yet since amqtop was suspended");
    if (!c->table)
        return say(w, TONE_CRITICAL, "no answer for %" PRId64 " s",
                   (c->now - table->reading.answered) / SECOND);
    return table->sudo_problem ? say(w, TONE_WARNING, "%s", table->sudo_problem) : NOTHING;
}

static Evidence absence_evidence(const EvidenceContext *w)
{
    const ProcessTable *table = w->c->table;
    if (table->ambiguity)
        return say(w, w->c->role == ROLE_DOWN ? TONE_CRITICAL : TONE_UNKNOWN, "none found: %s",
                   table->ambiguity);
    if (w->c->role != ROLE_DOWN)
        return say(w, TONE_UNKNOWN, "none that this user can see or recognise");
    const BrokerPaths *paths = &table->installation->paths;
    const char *problem = table->installation->launcher.problem;
    if (problem && !w->c->config->start)
        return say(w, TONE_CRITICAL, "not running; %s; set `start`", problem);
    if (paths->start)
        return say(w, TONE_CRITICAL, "not running; it starts with: %s", paths->start);
    return say(w, TONE_CRITICAL, "not running; installed at %s", paths->base ? paths->base : "?");
}

static Evidence process_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const Process *process = c->main.process;
    if (!c->table)
        return NOTHING;
    if (!process)
        return absence_evidence(w);
    Buf text = {0};
    buf_printf(&text, "pid %" PRId64 "%s", process->pid,
               process->stopped ? ", stopped by a signal"
                                : when(w, "since", process->id->started_at));
    if (!process->files_visible)
        buf_add_text(&text, "; this user may not see its open files (`sudo = yes` would)");
    FOR_EACH (const ProcessFacts, other, c->others)
        buf_printf(&text, "; a second broker process, pid %" PRId64 ", %s", other->process->pid,
                   other->since ? "holds the same store" : "is set to use the same store");
    Tone tone = process->stopped ? TONE_CRITICAL : c->others.count ? TONE_WARNING : TONE_PLAIN;
    return (Evidence){buf_finish(&text, c->arena), tone};
}

static Evidence unit_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const SystemdUnit *unit = c->table ? c->table->unit : NULL;
    if (!unit)
        return NOTHING;
    const char *state = unit_describe(c->arena, unit);
    const Process *process = c->main.process;
    bool is_active = str_equal(unit->state, "active");
    if (process && process->id->installation->launcher.kind != LAUNCHER_UNIT)
        return say(w, TONE_WARNING, "%s; the broker was started outside it", state);
    if (c->role == ROLE_DOWN && is_active)
        return say(w, TONE_WARNING, "%s, though no broker runs", state);
    if (str_equal(unit->state, "failed"))
        return say(w, TONE_CRITICAL, "%s", state);
    return say(w, str_equal(unit->sub_state, "auto-restart") ? TONE_WARNING : TONE_PLAIN, "%s",
               state);
}

/* The note is the time in the lock, as `contain` found it when the loser was its latest taker. */
static bool has_lost_lock_to_loser(const EvidenceContext *w, WallTime taken_at)
{
    const ContestedMarker *marker = w->snapshot->markers.contested;
    return marker && marker->loser && str_equal(marker->survivor, w->c->config->name) &&
           known(taken_at) &&
           number_parse(notes_get(marker->notes, "lockless_since"), 10) == taken_at;
}

static Evidence held_lock_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    Number pid = c->main.process->pid;
    WallTime taken_at = c->store ? c->store->lock_taken_at : UNKNOWN;
    if (c->main.process->unmounted && !case_store_lock(c))
        return say(w, TONE_CRITICAL, "held by pid %" PRId64 " on a mount that is gone", pid);
    if (c->main.lock_deleted)
        return say(w, TONE_CRITICAL, "held by pid %" PRId64 " on a deleted file", pid);
    if (has_lost_lock_to_loser(w, taken_at))
        return say(w, TONE_CRITICAL,
                   "serves without a lock: %s took it later, whatever /proc/locks says",
                   w->snapshot->markers.contested->loser);
    /* The file records only the latest taker, without saying which that was. */
    if (w->snapshot->verdict == VERDICT_SPLIT_BRAIN)
        return say(w, TONE_CRITICAL, "held by pid %" PRId64 "%s%s", pid, known(taken_at) ? "," : "",
                   when(w, "last taken", taken_at));
    return say(w, TONE_GOOD, "held%s", when(w, "since", taken_at));
}

static Evidence waiting_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const LockerState *state = case_locker_state(c);
    if (c->phase == LOG_WAITING || c->phase == LOG_DATABASE_FAILING)
        return say(w, TONE_PLAIN, "waiting%s", when(w, "since", c->log->waited_at));
    return say(w, TONE_PLAIN, "waiting%s",
               !state                            ? ""
               : state->retries                  ? ": its start thread wakes to try again"
               : state->database.connected.count ? ": it is connected to its database"
               : state->proved_earlier           ? ", as this process was proved to earlier"
                                                 : "");
}

static Evidence lock_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const FileLock *lock = case_store_lock(c);
    bool past_it = c->main.since || c->role == ROLE_RECOVERING;
    if (c->main.has_lock)
        return held_lock_evidence(w);
    if (c->role == ROLE_STANDBY && c->waiting_seen)
        return waiting_evidence(w);
    if (past_it && (c->locker == LOCKER_DATABASE || !c->main.process))
        return say(w, TONE_GOOD, "inferred from its role: %s",
                   c->main.process ? "the lock is in a database" : "only SSH shows the lock");
    if (!c->table)
        return NOTHING;
    if (c->main.process && c->locker == LOCKER_NONE)
        return say(w, TONE_CRITICAL, "turned off in activemq.xml");
    if (past_it)
        return say(w, TONE_CRITICAL, "not held, though the broker is past it");
    FOR_EACH (const ProcessFacts, other, c->others)
        if (lock && lock->pid == other->process->pid)
            return say(w, TONE_WARNING, "held by another process, pid %" PRId64, lock->pid);
    return c->role == ROLE_UNKNOWN || c->locker == LOCKER_DATABASE ? NOTHING
                                                                   : say(w, TONE_PLAIN, "not held");
}

static const char *port_list(Arena *arena, Ports ports)
{
    Strings words = {0};
    FOR_EACH (const int, port, ports)
        *ARRAY_PUSH(arena, words) = arena_printf(arena, ":%d", *port);
    return str_join(arena, words, " ");
}

static Evidence port_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const ProcessFacts *main = &c->main;
    if (main->listening.count)
        return say(w, TONE_PLAIN, "%" PRId64 " client%s on %s", main->clients,
                   main->clients == 1 ? "" : "s", port_list(c->arena, main->listening));
    if (!main->process && known(main->clients))
        return say(w, TONE_PLAIN, "%" PRId64 " connected, by the broker's count", main->clients);
    if (!main->process || main->process->id->installation->product != PRODUCT_CLASSIC)
        return NOTHING;
    const Error *unread = &main->process->id->installation->xml.error;
    if (!main->ports.count)
        return say(w, TONE_UNKNOWN, "not known: %s",
                   unread->kind ? unread->text : "activemq.xml names none that is fixed");
    return say(w, TONE_PLAIN, "%s closed", port_list(c->arena, main->ports));
}

static Evidence answer_evidence(const EvidenceContext *w, const BrokerStats *stats)
{
    if (stats->product == PRODUCT_ARTEMIS)
        return say(w, TONE_UNKNOWN, "shows ActiveMQ Artemis");
    if (stats->product == PRODUCT_NONE)
        return say(w, w->c->role == ROLE_ACTIVE ? TONE_WARNING : TONE_PLAIN,
                   "up, with no broker MBean%s",
                   w->c->role == ROLE_ACTIVE ? "; set useJmx=\"true\" in activemq.xml" : "");
    return say(w, TONE_PLAIN, "Slave=%s, version %s",
               stats->slave == TRI_UNKNOWN ? "?"
               : stats->slave == YES       ? "true"
                                           : "false",
               stats->version ? stats->version : "?");
}

static Evidence jolokia_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const BrokerStats *stats = c->observed->stats;
    if (!c->config->jolokia)
        return say(w, TONE_UNKNOWN, "not configured, so queues and traffic are unseen");
    if (c->stats)
        return answer_evidence(w, c->stats);
    if (c->foreign_stats)
        return say(w, TONE_WARNING, "answers for another JVM (pid %" PRId64 "); correct `jolokia`",
                   c->foreign_stats->jvm_pid);
    if (!stats || !stats->reading.error.kind)
        return say(w, TONE_UNKNOWN,
                   c->observed->login_asked ? "waits for a login" : "no answer yet");
    const Error *error = &stats->reading.error;
    if (error->kind == ERROR_UNREACHABLE && !c->table && c->config->jolokia_via == JOLOKIA_VIA_SSH)
        return say(w, TONE_UNKNOWN, "unseen: it is reached through SSH");
    if (error->kind == ERROR_CLOSED && c->role != ROLE_ACTIVE && c->role != ROLE_UNKNOWN)
        return say(w, TONE_PLAIN, "down%s", c->role == ROLE_HUNG ? "" : ", as expected");
    return say(w, jolokia_is_silent(c) ? TONE_CRITICAL : TONE_WARNING, "%s", error->text);
}

static Evidence mount_evidence(const EvidenceContext *w)
{
    const StoreSample *store = w->c->store;
    const char *type = store->filesystem.type ? store->filesystem.type : "unknown filesystem";
    const char *peer = w->peer->config->name;
    if (store->directory_exists == NO && store->nearest_directory && store->nearest_permissions)
        return say(w, TONE_CRITICAL, "%s does not exist; %s does (%s)", store->path,
                   store->nearest_directory, store->nearest_permissions);
    if (store->directory_exists != YES)
        return store->directory_exists == NO
                   ? say(w, TONE_CRITICAL, "%s does not exist; check the mount", store->path)
                   : say(w, TONE_UNKNOWN, "this user may not enter %s; set `sudo = yes`",
                         store->path);
    if (store->lock_writable == NO)
        return say(w, TONE_CRITICAL, "cannot write the lock file: %s", store->why_not_writable);
    StoreMatch match = stores_match(w->c, w->peer);
    if (match == STORES_DIFFER)
        return say(w, TONE_CRITICAL, "%s, not the same store as %s", type, peer);
    return match == STORES_SAME ? say(w, TONE_PLAIN, "%s, same store as %s", type, peer)
                                : say(w, TONE_PLAIN, "%s at %s", type, store->path);
}

static Evidence database_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    const LockerState *state = case_locker_state(c);
    Proof proof = c->main.listening.count   ? database_answers_holder(c)
                  : c->role == ROLE_STANDBY ? database_answers_standby(c, w->peer)
                                            : (Proof){.holds = YES};
    if (proof.holds != YES)
        return say(w, proof.holds == NO ? TONE_CRITICAL : TONE_UNKNOWN, "it %s", proof.text);
    const char *address = state ? state->database.address : NULL;
    return say(w, TONE_PLAIN, "in a database (JDBC)%s%s", address ? " at " : "",
               address ? address : "");
}

static Evidence store_evidence(const EvidenceContext *w)
{
    const BrokerFacts *c = w->c;
    if (!c->table || !c->table->installation || c->table->installation->product != PRODUCT_CLASSIC)
        return c->store ? mount_evidence(w) : NOTHING;
    const BrokerXml *xml = &c->table->installation->xml;
    if (store_is_silent(c))
        return say(w, TONE_CRITICAL, "no answer for %" PRId64 " s; check the mount",
                   (c->now - c->observed->store_asked) / SECOND);
    if (xml->adapter == ADAPTER_JDBC)
        return database_evidence(w);
    if (xml->adapter == ADAPTER_MEMORY)
        return say(w, TONE_CRITICAL, "none: the broker is not persistent");
    if (!observed_store(c->observed))
        return say(w, TONE_UNKNOWN, "not found%s%s; set `store` or `base`",
                   xml->error.kind ? ": " : "", xml->error.text);
    if (c->observed->store && c->observed->store->reading.error.kind)
        return say(w, TONE_UNKNOWN, "%s", c->observed->store->reading.error.text);
    return c->store ? mount_evidence(w) : say(w, TONE_UNKNOWN, "no answer yet");
}

static Evidence log_evidence(const EvidenceContext *w)
{
    static const struct {
        const char *words;
        Tone tone;
    } PHASES[] = {
        [LOG_BOOTING] = {"began to start", TONE_PLAIN},
        [LOG_WAITING] = {"began to wait", TONE_PLAIN},
        [LOG_DATABASE_FAILING] = {"failed to reach the database", TONE_WARNING},
        [LOG_OPENING] = {"began to open the store", TONE_PLAIN},
        [LOG_STARTING] = {"opened the store", TONE_PLAIN},
        [LOG_AWAITING_STORE] = {"closed its ports to wait for its store", TONE_CRITICAL},
        [LOG_STARTED] = {"started", TONE_PLAIN},
        [LOG_STOPPING] = {"began to shut down", TONE_WARNING},
        [LOG_STOPPED] = {"shut down", TONE_WARNING},
        [LOG_FAILED] = {"failed to start", TONE_CRITICAL},
    };
    const BrokerFacts *c = w->c;
    if (!c->table || !c->table->log)
        return NOTHING;
    const Error *error = c->observed->log ? &c->observed->log->reading.error : NULL;
    if (!c->log)
        return say(w, TONE_UNKNOWN, "%s", error && error->kind ? error->text : "no answer yet");
    LogPhase phase = c->main.process ? c->phase : c->log->phase;
    if (phase == LOG_SILENT)
        return say(w, TONE_PLAIN, "no start, wait or stop%s",
                   c->main.process ? " of this process" : "");
    return say(w, PHASES[phase].tone, "%s%s%s",
               c->main.process ? "" : "last: ", PHASES[phase].words,
               when(w, "at", phase == LOG_WAITING ? c->log->waited_at : c->log->at));
}

void evidence_describe(Evidence evidence[EVIDENCE_SOURCES], const Snapshot *snapshot,
                       const BrokerFacts *c, const BrokerFacts *peer)
{
    static Evidence (*const SOURCES[EVIDENCE_SOURCES])(const EvidenceContext *) = {
        [EVIDENCE_SSH] = ssh_evidence,         [EVIDENCE_PROCESS] = process_evidence,
        [EVIDENCE_LOCK] = lock_evidence,       [EVIDENCE_PORT] = port_evidence,
        [EVIDENCE_JOLOKIA] = jolokia_evidence, [EVIDENCE_STORE] = store_evidence,
        [EVIDENCE_LOG] = log_evidence,         [EVIDENCE_UNIT] = unit_evidence,
    };
    for (size_t i = 0; i < EVIDENCE_SOURCES; i++)
        evidence[i] = SOURCES[i](&(EvidenceContext){snapshot, c, peer});
}
