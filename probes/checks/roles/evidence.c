#include "probes/checks/roles/evidence.h"

#include <inttypes.h>
#include <time.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/checks/roles/database.h"
#include "probes/checks/roles/verdict.h"

static const Evidence NOTHING = {0};

static Evidence describe(const BrokerFacts *facts, Tone tone, const char *format, ...)
    PRINTF_LIKE(3, 4);
static Evidence describe(const BrokerFacts *facts, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Evidence evidence = {arena_vprintf(facts->arena, format, args), tone};
    va_end(args);
    return evidence;
}

/* Returns " since 09:12:40", with the date if that is not today; or "" if the time is unknown. */
static const char *time_phrase(const BrokerFacts *facts, const char *preposition, WallTime at)
{
    time_t then = at / SECOND, now = facts->wall_now / SECOND;
    struct tm date, today;
    if (!known(at) || !localtime_r(&then, &date) || !localtime_r(&now, &today))
        return "";
    char text[64];
    bool is_today = date.tm_year == today.tm_year && date.tm_yday == today.tm_yday;
    strftime(text, sizeof text, is_today ? "%T" : "%F %R", &date);
    return arena_printf(facts->arena, " %s %s", preposition, text);
}

static Evidence ssh_evidence(const BrokerFacts *facts)
{
    const ProcessTable *table = facts->observed->table;
    if (!facts->config->ssh)
        return describe(facts, TONE_UNKNOWN,
                        "not configured, so the process, lock, store and log are not checked");
    if (!table)
        return describe(facts, TONE_UNKNOWN, "connecting to %s", facts->config->ssh);
    if (table->reading.error.kind)
        return describe(facts, TONE_CRITICAL, "%s", table->reading.error.text);
    if (table->reading.asked < facts->observed->resumed_at)
        return describe(facts, TONE_UNKNOWN, "no answer yet since amqtop was suspended");
    if (!facts->table)
        return describe(facts, TONE_CRITICAL, "no answer for %" PRId64 " s",
                        (facts->now - table->reading.answered) / SECOND);
    return table->sudo_problem ? describe(facts, TONE_WARNING, "%s", table->sudo_problem) : NOTHING;
}

static Evidence absence_evidence(const BrokerFacts *facts)
{
    const ProcessTable *table = facts->table;
    if (table->ambiguity)
        return describe(facts, facts->role == ROLE_DOWN ? TONE_CRITICAL : TONE_UNKNOWN,
                        "none found: %s", table->ambiguity);
    if (facts->role != ROLE_DOWN)
        return describe(facts, TONE_UNKNOWN, "none that this user can see or recognise");
    const BrokerPaths *paths = &table->installation->paths;
    const char *problem = table->installation->launcher.problem;
    if (problem && !facts->config->start)
        return describe(facts, TONE_CRITICAL, "not running; %s; set `start`", problem);
    if (paths->start)
        return describe(facts, TONE_CRITICAL, "not running; it starts with: %s", paths->start);
    return describe(facts, TONE_CRITICAL, "not running; installed at %s",
                    paths->base ? paths->base : "?");
}

static Evidence process_evidence(const BrokerFacts *facts)
{
    const Process *process = facts->main.process;
    if (!facts->table)
        return NOTHING;
    if (!process)
        return absence_evidence(facts);
    Buf text = {0};
    buf_printf(&text, "pid %" PRId64 "%s", process->pid,
               process->stopped ? ", stopped by a signal"
                                : time_phrase(facts, "since", process->id->started_at));
    if (!process->files_visible)
        buf_add_text(&text, "; this user may not see its open files (set `sudo = yes`)");
    FOR_EACH (const ProcessFacts, other, facts->others)
        buf_printf(&text, "; a second broker process, pid %" PRId64 ", %s", other->process->pid,
                   other->open_since ? "has the same store open" : "is set to use the same store");
    Tone tone = process->stopped ? TONE_CRITICAL : facts->others.count ? TONE_WARNING : TONE_PLAIN;
    return (Evidence){buf_finish(&text, facts->arena), tone};
}

static Evidence unit_evidence(const BrokerFacts *facts)
{
    const SystemdUnit *unit = facts->table ? facts->table->unit : NULL;
    if (!unit)
        return NOTHING;
    const char *state = unit_describe(facts->arena, unit);
    const Process *process = facts->main.process;
    bool is_active = str_equal(unit->state, "active");
    if (process && process->id->installation->launcher.kind != LAUNCHER_UNIT)
        return describe(facts, TONE_WARNING, "%s; the broker was started outside the unit", state);
    if (facts->role == ROLE_DOWN && is_active)
        return describe(facts, TONE_WARNING, "%s, though no broker runs", state);
    if (str_equal(unit->state, "failed"))
        return describe(facts, TONE_CRITICAL, "%s", state);
    return describe(facts, str_equal(unit->sub_state, "auto-restart") ? TONE_WARNING : TONE_PLAIN,
                    "%s", state);
}

/* `contain` notes the time in the lock file if the loser was the last to take the lock. While the
 * file still has that time, the survivor has not taken the lock again. */
static bool has_lost_lock_to_loser(const Snapshot *snapshot, const BrokerFacts *facts,
                                   WallTime taken_at)
{
    const ContestedMarker *marker = snapshot->markers.contested;
    return marker && marker->loser && str_equal(marker->survivor, facts->config->name) &&
           known(taken_at) &&
           number_parse(notes_get(marker->notes, "lockless_since"), 10) == taken_at;
}

static Evidence held_lock_evidence(const Snapshot *snapshot, const BrokerFacts *facts)
{
    Number pid = facts->main.process->pid;
    WallTime taken_at = facts->store ? facts->store->lock_taken_at : UNKNOWN;
    if (facts->main.process->unmounted && !facts_store_lock(facts))
        return describe(facts, TONE_CRITICAL, "held by pid %" PRId64 " on a mount that is gone",
                        pid);
    if (facts->main.lock_deleted)
        return describe(facts, TONE_CRITICAL, "held by pid %" PRId64 " on a deleted file", pid);
    if (has_lost_lock_to_loser(snapshot, facts, taken_at))
        return describe(facts, TONE_CRITICAL,
                        "active without a lock: %s took it later, whatever /proc/locks says",
                        snapshot->markers.contested->loser);
    /* The lock file records when the lock was last taken, but not by which broker. */
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN)
        return describe(facts, TONE_CRITICAL, "held by pid %" PRId64 "%s%s", pid,
                        known(taken_at) ? "," : "", time_phrase(facts, "last taken", taken_at));
    return describe(facts, TONE_GOOD, "held%s", time_phrase(facts, "since", taken_at));
}

static Evidence waiting_evidence(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    if (facts->phase == LOG_WAITING || facts->phase == LOG_DATABASE_FAILING)
        return describe(facts, TONE_PLAIN, "waiting%s",
                        time_phrase(facts, "since", facts->log->waited_at));
    return describe(facts, TONE_PLAIN, "waiting%s",
                    !state                            ? ""
                    : state->retries                  ? ": its start thread wakes to try again"
                    : state->database.connected.count ? ": it is connected to its database"
                    : state->proved_earlier           ? ", as proved by an earlier poll"
                                                      : "");
}

static Evidence lock_evidence(const Snapshot *snapshot, const BrokerFacts *facts)
{
    const FileLock *lock = facts_store_lock(facts);
    bool past_lock = facts->main.open_since || facts->role == ROLE_RECOVERING;
    if (facts->main.has_lock)
        return held_lock_evidence(snapshot, facts);
    if (facts->role == ROLE_STANDBY && facts->proved_waiting)
        return waiting_evidence(facts);
    if (past_lock && (facts->locker == LOCKER_DATABASE || !facts->main.process))
        return describe(facts, TONE_GOOD, "inferred from its role: %s",
                        facts->main.process ? "the lock is in a database"
                                            : arena_printf(facts->arena, "only %s shows the lock",
                                                           link_name(facts->config->link)));
    if (!facts->table)
        return NOTHING;
    if (facts->main.process && facts->locker == LOCKER_NONE)
        return describe(facts, snapshot->single ? TONE_WARNING : TONE_CRITICAL,
                        "turned off in activemq.xml");
    if (past_lock)
        return describe(facts, TONE_CRITICAL, "not held, although the broker has opened the store");
    FOR_EACH (const ProcessFacts, other, facts->others)
        if (lock && lock->pid == other->process->pid)
            return describe(facts, TONE_WARNING, "held by another process, pid %" PRId64,
                            lock->pid);
    return facts->role == ROLE_UNKNOWN || facts->locker == LOCKER_DATABASE
               ? NOTHING
               : describe(facts, TONE_PLAIN, "not held");
}

static const char *port_list(Arena *arena, Ports ports)
{
    Strings words = {0};
    FOR_EACH (const int, port, ports)
        *ARRAY_PUSH(arena, words) = arena_printf(arena, ":%d", *port);
    return str_join(arena, words, " ");
}

static Evidence port_evidence(const BrokerFacts *facts)
{
    const ProcessFacts *main = &facts->main;
    if (main->listening.count)
        return describe(facts, TONE_PLAIN, "%" PRId64 " client%s on %s", main->clients,
                        main->clients == 1 ? "" : "s", port_list(facts->arena, main->listening));
    if (!main->process && known(main->clients))
        return describe(facts, TONE_PLAIN, "%" PRId64 " connected, by the broker's count",
                        main->clients);
    if (!main->process || main->process->id->installation->product != PRODUCT_CLASSIC)
        return NOTHING;
    const Error *xml_error = &main->process->id->installation->xml.error;
    if (!main->ports.count)
        return describe(facts, TONE_UNKNOWN, "not known: %s",
                        xml_error->kind ? xml_error->text : "activemq.xml names no fixed port");
    return describe(facts, TONE_PLAIN, "%s closed", port_list(facts->arena, main->ports));
}

static Evidence answer_evidence(const BrokerFacts *facts, const BrokerStats *stats)
{
    bool active = facts->role == ROLE_ACTIVE;
    if (stats->product == PRODUCT_ARTEMIS)
        return describe(facts, TONE_UNKNOWN, "shows ActiveMQ Artemis");
    if (stats->product == PRODUCT_NONE)
        return describe(facts, active ? TONE_WARNING : TONE_PLAIN, "up, with no broker MBean%s",
                        active ? "; set useJmx=\"true\" in activemq.xml" : "");
    const char *slave = stats->slave == TRI_UNKNOWN ? "?" : stats->slave == YES ? "true" : "false";
    return describe(facts, TONE_PLAIN, "Slave=%s, version %s", slave,
                    stats->version ? stats->version : "?");
}

static Evidence jolokia_evidence(const BrokerFacts *facts)
{
    const BrokerStats *stats = facts->observed->stats;
    if (!facts->config->jolokia)
        return describe(facts, TONE_UNKNOWN,
                        "not configured, so queues and traffic are not checked");
    if (facts->stats)
        return answer_evidence(facts, facts->stats);
    if (facts->foreign_stats)
        return describe(facts, TONE_WARNING,
                        "answers for another JVM (pid %" PRId64 "); correct `jolokia`",
                        facts->foreign_stats->jvm_pid);
    if (!stats || !stats->reading.error.kind)
        return describe(facts, TONE_UNKNOWN,
                        facts->observed->login_asked ? "waits for a login" : "no answer yet");
    const Error *error = &stats->reading.error;
    if (error->kind == ERROR_UNREACHABLE && !facts->table &&
        facts->config->jolokia_via == JOLOKIA_VIA_SSH)
        return describe(facts, TONE_UNKNOWN, "not checked: it is reached through %s",
                        facts->config->link == LINK_SSH ? "SSH" : "`tunnel_command`");
    if (error->kind == ERROR_CLOSED && facts->role != ROLE_ACTIVE && facts->role != ROLE_UNKNOWN)
        return describe(facts, TONE_PLAIN, "down%s",
                        facts->role == ROLE_HUNG ? "" : ", as expected");
    return describe(facts, jolokia_is_unresponsive(facts) ? TONE_CRITICAL : TONE_WARNING, "%s",
                    error->text);
}

static Evidence mount_evidence(const BrokerFacts *facts, const BrokerFacts *peer)
{
    const StoreSample *store = facts->store;
    const char *type = store->filesystem.type ? store->filesystem.type : "unknown filesystem";
    const char *other = peer ? peer->config->name : NULL;
    if (store->directory_exists == NO && store->nearest_directory && store->nearest_permissions)
        return describe(facts, TONE_CRITICAL, "%s does not exist; %s does (%s)", store->path,
                        store->nearest_directory, store->nearest_permissions);
    if (store->directory_exists == NO)
        return describe(facts, TONE_CRITICAL, "%s does not exist; check the mount", store->path);
    if (store->directory_exists != YES)
        return describe(facts, TONE_UNKNOWN, "this user may not enter %s; set `sudo = yes`",
                        store->path);
    if (store->lock_writable == NO)
        return describe(facts, TONE_CRITICAL, "cannot write the lock file: %s",
                        store->why_not_writable);
    StoreMatch match = peer ? stores_match(facts, peer) : STORES_UNKNOWN;
    if (match == STORES_DIFFER)
        return describe(facts, TONE_CRITICAL, "%s, not the same store as %s", type, other);
    return match == STORES_SAME ? describe(facts, TONE_PLAIN, "%s, same store as %s", type, other)
                                : describe(facts, TONE_PLAIN, "%s at %s", type, store->path);
}

static Evidence database_evidence(const BrokerFacts *facts, const BrokerFacts *peer)
{
    const LockerState *state = facts_locker_state(facts);
    Proof proof = facts->main.listening.count   ? database_answers_active(facts)
                  : facts->role == ROLE_STANDBY ? database_answers_standby(facts, peer)
                                                : (Proof){.result = YES};
    if (proof.result != YES)
        return describe(facts, proof.result == NO ? TONE_CRITICAL : TONE_UNKNOWN, "it %s",
                        proof.text);
    const char *address = state ? state->database.address : NULL;
    return describe(facts, TONE_PLAIN, "in a database (JDBC)%s%s", address ? " at " : "",
                    address ? address : "");
}

static Evidence store_evidence(const BrokerFacts *facts, const BrokerFacts *peer)
{
    if (!facts->table || !facts->table->installation ||
        facts->table->installation->product != PRODUCT_CLASSIC)
        return facts->store ? mount_evidence(facts, peer) : NOTHING;
    const BrokerXml *xml = &facts->table->installation->xml;
    if (store_is_unresponsive(facts))
        return describe(facts, TONE_CRITICAL, "no answer for %" PRId64 " s; check the mount",
                        (facts->now - facts->observed->store_asked) / SECOND);
    if (xml->adapter == ADAPTER_JDBC)
        return database_evidence(facts, peer);
    if (xml->adapter == ADAPTER_MEMORY)
        return describe(facts, peer ? TONE_CRITICAL : TONE_WARNING,
                        "none: the broker is not persistent");
    if (!observed_store(facts->observed))
        return describe(facts, TONE_UNKNOWN, "not found%s%s; set `store` or `base`",
                        xml->error.kind ? ": " : "", xml->error.text);
    if (facts->observed->store && facts->observed->store->reading.error.kind)
        return describe(facts, TONE_UNKNOWN, "%s", facts->observed->store->reading.error.text);
    return facts->store ? mount_evidence(facts, peer)
                        : describe(facts, TONE_UNKNOWN, "no answer yet");
}

static Evidence log_evidence(const BrokerFacts *facts)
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
    if (!facts->table || !facts->table->log)
        return NOTHING;
    const Error *error = facts->observed->log ? &facts->observed->log->reading.error : NULL;
    if (!facts->log)
        return describe(facts, TONE_UNKNOWN, "%s",
                        error && error->kind ? error->text : "no answer yet");
    LogPhase phase = facts->main.process ? facts->phase : facts->log->phase;
    if (phase == LOG_SILENT)
        return describe(facts, TONE_PLAIN, "no start, wait or stop%s",
                        facts->main.process ? " of this process" : "");
    return describe(
        facts, PHASES[phase].tone, "%s%s%s",
        facts->main.process ? "" : "last: ", PHASES[phase].words,
        time_phrase(facts, "at", phase == LOG_WAITING ? facts->log->waited_at : facts->log->at));
}

void evidence_describe(Evidence evidence[EVIDENCE_SOURCES], const Snapshot *snapshot,
                       const BrokerFacts *facts, const BrokerFacts *peer)
{
    evidence[facts->config->link == LINK_SSH ? EVIDENCE_SSH : EVIDENCE_SHELL] = ssh_evidence(facts);
    evidence[EVIDENCE_PROCESS] = process_evidence(facts);
    evidence[EVIDENCE_UNIT] = unit_evidence(facts);
    evidence[EVIDENCE_LOCK] = lock_evidence(snapshot, facts);
    evidence[EVIDENCE_PORT] = port_evidence(facts);
    evidence[EVIDENCE_JOLOKIA] = jolokia_evidence(facts);
    evidence[EVIDENCE_STORE] = store_evidence(facts, peer);
    evidence[EVIDENCE_LOG] = log_evidence(facts);
}
