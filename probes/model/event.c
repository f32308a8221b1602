#include "probes/model/event.h"

static const struct {
    const char *name;
    Tone tone;
} KINDS[EVENT_KINDS] = {
    [EVENT_BOOT] = {"boot", TONE_PLAIN},
    [EVENT_WAITING] = {"waiting", TONE_PLAIN},
    [EVENT_OPENING] = {"opening", TONE_PLAIN},
    [EVENT_REPLAY_BEGAN] = {"replay-began", TONE_PLAIN},
    [EVENT_REPLAY_PROGRESS] = {"replay-progress", TONE_PLAIN},
    [EVENT_REPLAY_ENDED] = {"replay-ended", TONE_PLAIN},
    [EVENT_STARTED] = {"started", TONE_GOOD},
    [EVENT_LOCK_LOST] = {"lock-lost", TONE_CRITICAL},
    [EVENT_STOPPING] = {"stopping", TONE_PLAIN},
    [EVENT_STOPPED] = {"stopped", TONE_PLAIN},
    [EVENT_START_FAILED] = {"start-failed", TONE_CRITICAL},
    [EVENT_UNCLEAN_INDEX] = {"unclean-index", TONE_WARNING},
    [EVENT_INDEX_DAMAGED] = {"index-damaged", TONE_CRITICAL},
    [EVENT_JOURNAL_DAMAGED] = {"journal-damaged", TONE_CRITICAL},
    [EVENT_JOURNAL_MISSING] = {"journal-missing", TONE_CRITICAL},
    [EVENT_STORE_DAMAGED] = {"store-damaged", TONE_CRITICAL},
    [EVENT_STORE_IO_ERROR] = {"store-io-error", TONE_CRITICAL},
    [EVENT_STORE_FULL] = {"store-full", TONE_CRITICAL},
    [EVENT_STORE_SLOW] = {"store-slow", TONE_WARNING},
    [EVENT_DISK_FULL] = {"disk-full", TONE_CRITICAL},
    [EVENT_JAVA_OUT_OF_MEMORY] = {"java-out-of-memory", TONE_CRITICAL},
    [EVENT_PORT_IN_USE] = {"port-in-use", TONE_CRITICAL},
    [EVENT_BAD_XML] = {"bad-xml", TONE_CRITICAL},
    [EVENT_PERMISSION_DENIED] = {"permission-denied", TONE_CRITICAL},
    [EVENT_MBEAN_COLLISION] = {"mbean-collision", TONE_WARNING},
    [EVENT_DEPTH_DOUBT] = {"depth-doubt", TONE_WARNING},
    [EVENT_OOM_KILL] = {"oom-kill", TONE_CRITICAL},
    [EVENT_CGROUP_OOM_KILL] = {"cgroup-oom-kill", TONE_CRITICAL},
    [EVENT_NFS_TROUBLE] = {"nfs-trouble", TONE_WARNING},
    [EVENT_KERNEL_IO_ERROR] = {"kernel-io-error", TONE_CRITICAL},
    [EVENT_UNCLEAN_STOP] = {"unclean-stop", TONE_WARNING},
    [EVENT_TAKEOVER] = {"takeover", TONE_PLAIN},
    [EVENT_UNCLEAN_TAKEOVER] = {"unclean-takeover", TONE_WARNING},
    [EVENT_BOTH_ACTIVE] = {"both-active", TONE_CRITICAL},
    [EVENT_ROLE] = {"role", TONE_PLAIN},
    [EVENT_VERDICT] = {"verdict", TONE_PLAIN},
    [EVENT_FINDING] = {"finding", TONE_PLAIN},
};

const char *event_kind_name(EventKind kind)
{
    return KINDS[kind].name;
}

Tone event_kind_tone(EventKind kind)
{
    return KINDS[kind].tone;
}

Event event_new(EventKind kind, EventSource source, size_t broker, WallTime at, const char *text)
{
    return (Event){at, kind, source, broker, text, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}
