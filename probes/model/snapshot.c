#include "probes/model/snapshot.h"

static const struct {
    const char *name;
    Tone tone;
} ROLES[] = {
    [ROLE_UNKNOWN] = {"unknown", TONE_UNKNOWN},   [ROLE_ACTIVE] = {"active", TONE_GOOD},
    [ROLE_STANDBY] = {"standby", TONE_PLAIN},     [ROLE_RECOVERING] = {"recovering", TONE_WARNING},
    [ROLE_STARTING] = {"starting", TONE_WARNING}, [ROLE_STOPPING] = {"stopping", TONE_WARNING},
    [ROLE_HUNG] = {"hung", TONE_CRITICAL},        [ROLE_DOWN] = {"down", TONE_CRITICAL},
};

static const struct {
    const char *name;
    Tone tone;
    int exit_code;
} VERDICTS[] = {
    [VERDICT_UNKNOWN] = {"unknown", TONE_UNKNOWN, EXIT_UNKNOWN},
    [VERDICT_SPLIT_BRAIN] = {"split-brain", TONE_CRITICAL, EXIT_CRITICAL},
    [VERDICT_HEALTHY] = {"healthy", TONE_GOOD, EXIT_OK},
    [VERDICT_NO_STANDBY] = {"no-standby", TONE_WARNING, EXIT_WARNING},
    [VERDICT_RECOVERING] = {"recovering", TONE_WARNING, EXIT_WARNING},
    [VERDICT_NO_ACTIVE] = {"no-active", TONE_CRITICAL, EXIT_CRITICAL},
    [VERDICT_SINGLE] = {"single", TONE_GOOD, EXIT_OK},
};

static const char *const EVIDENCE_NAMES[EVIDENCE_SOURCES] = {
    [EVIDENCE_SSH] = "ssh",   [EVIDENCE_PROCESS] = "process", [EVIDENCE_LOCK] = "lock",
    [EVIDENCE_PORT] = "port", [EVIDENCE_JOLOKIA] = "jolokia", [EVIDENCE_STORE] = "store",
    [EVIDENCE_LOG] = "log",   [EVIDENCE_UNIT] = "unit",       [EVIDENCE_SHELL] = "shell",
};

const char *role_name(Role role)
{
    return ROLES[role].name;
}

Tone role_tone(Role role)
{
    return ROLES[role].tone;
}

const char *verdict_name(Verdict verdict)
{
    return VERDICTS[verdict].name;
}

Tone verdict_tone(Verdict verdict)
{
    return VERDICTS[verdict].tone;
}

const char *evidence_source_name(EvidenceSource source)
{
    return EVIDENCE_NAMES[source];
}

bool verdict_is_good(Verdict verdict)
{
    return VERDICTS[verdict].exit_code == EXIT_OK;
}

const Broker *snapshot_peer(const Snapshot *snapshot, size_t index)
{
    size_t peer = PEER_OF(snapshot, index);
    return peer == NO_BROKER ? NULL : &snapshot->brokers[peer];
}

bool snapshot_peer_has_store(const Snapshot *snapshot, size_t index)
{
    const Broker *peer = snapshot_peer(snapshot, index);
    return peer && peer->has_store_open;
}

size_t snapshot_count_role(const Snapshot *snapshot, Role role)
{
    size_t count = 0;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        count += snapshot->brokers[i].role == role;
    return count;
}

size_t snapshot_active(const Snapshot *snapshot)
{
    if (snapshot_count_role(snapshot, ROLE_ACTIVE) != 1)
        return NO_BROKER;
    return snapshot->brokers[0].role == ROLE_ACTIVE ? 0 : 1;
}

Events snapshot_events(const Snapshot *snapshot)
{
    return snapshot->timeline ? snapshot->timeline->events : (Events){0};
}

bool snapshot_needs_containment(const Snapshot *snapshot)
{
    return snapshot->verdict == VERDICT_SPLIT_BRAIN ||
           (snapshot->contested == YES && !snapshot->single && !snapshot->markers.contested &&
            !markers_find_procedure(&snapshot->markers, "repair"));
}

int snapshot_exit_code(const Snapshot *snapshot)
{
    return snapshot->contested == YES ? EXIT_CRITICAL : VERDICTS[snapshot->verdict].exit_code;
}
