#include "probes/checks/filesystem.h"

#include <fnmatch.h>

#include "probes/base/str.h"

static const char USE_NFS4[] =
    "Move the store to NFSv4.1 or later, or to GFS2, with both brokers stopped.";
static const char USE_SERVER_LOCKS[] =
    "Stop the standby now. Mount the store with `vers=4.1,local_lock=none` and without `nolock`.";
static const char STAYS_LOCAL[] =
    "The lock never reaches the file server, so both brokers can hold it at once.";

/* The first row that fits a mount applies. */
static const struct {
    const char *type, *option; /* fnmatch() patterns; a NULL option fits any mount */
    Severity severity;
    const char *what, *cause, *advice;
} HAZARDS[] = {
    {"nfs*", "nolock", SEVERITY_CRITICAL, "NFS with nolock", STAYS_LOCAL, USE_SERVER_LOCKS},
    {"nfs*", "local_lock=all", SEVERITY_CRITICAL, "NFS with local_lock", STAYS_LOCAL,
     USE_SERVER_LOCKS},
    {"nfs*", "local_lock=posix", SEVERITY_CRITICAL, "NFS with local_lock", STAYS_LOCAL,
     USE_SERVER_LOCKS},
    {"nfs*", "vers=[23]", SEVERITY_WARNING, "NFSv3 or older",
     "NFSv3 locks have no lease: when the active broker's host dies, the lock stays, and the "
     "standby waits for ever.",
     USE_NFS4},
    {"nfs*", "soft*", SEVERITY_INFO, "NFS, mounted soft",
     "A trade-off: while the server is unreachable, a soft mount fails the broker's writes. The "
     "broker stops instead of hanging, but a write that timed out may be half done.",
     "Keep `soft` only if a quick failover matters more than that risk, and keep checksums on."},
    {"nfs*", NULL, SEVERITY_INFO, "NFS, mounted hard",
     "While the server is unreachable, the broker hangs. The standby takes over from a dead host "
     "only after the server's lease time, often 90 s.",
     "Nothing to fix. Keep lockKeepAlivePeriod on, and try a failover now and then."},
    {"cifs", "nobrl", SEVERITY_CRITICAL, "CIFS with nobrl", STAYS_LOCAL, USE_NFS4},
    {"smb3", "nobrl", SEVERITY_CRITICAL, "CIFS with nobrl", STAYS_LOCAL, USE_NFS4},
    {"cifs", NULL, SEVERITY_WARNING, "CIFS", "A reconnect can drop the lock unnoticed.", USE_NFS4},
    {"smb3", NULL, SEVERITY_WARNING, "CIFS", "A reconnect can drop the lock unnoticed.", USE_NFS4},
    {"ocfs2", NULL, SEVERITY_WARNING, "OCFS2",
     "With its own cluster stack, OCFS2 keeps the kind of lock that Java takes within one host.",
     USE_NFS4},
    {"fuse*", NULL, SEVERITY_INFO, "a FUSE filesystem",
     "Whether its locks reach the other host depends on the program behind it.",
     "Check in its manual that POSIX (fcntl) locks hold across hosts."},
};

static const char *const LOCAL_TYPES[] = {"ext[234]", "xfs", "btrfs", "zfs", "f2fs", "jfs"};

bool filesystem_has_option(Arena *arena, const Filesystem *mount, const char *pattern)
{
    Strings options = str_split(arena, mount->options ? mount->options : "", ",");
    FOR_EACH (const char *, option, options)
        if (fnmatch(pattern, *option, 0) == 0)
            return true;
    return false;
}

static bool fits(Arena *arena, size_t hazard, const Filesystem *mount)
{
    return mount->type && fnmatch(HAZARDS[hazard].type, mount->type, 0) == 0 &&
           (!HAZARDS[hazard].option || filesystem_has_option(arena, mount, HAZARDS[hazard].option));
}

const char *filesystem_local_lock_option(Arena *arena, const Filesystem *mount)
{
    for (size_t i = 0; i < COUNT_OF(HAZARDS); i++)
        if (HAZARDS[i].cause == STAYS_LOCAL && fits(arena, i, mount))
            return HAZARDS[i].option;
    return NULL;
}

bool filesystem_locks_on_server(Arena *arena, const Filesystem *mount)
{
    const char *type = mount->type;
    return type &&
           (str_starts(type, "nfs") || str_equal(type, "cifs") || str_equal(type, "smb3")) &&
           !filesystem_local_lock_option(arena, mount);
}

static void add_mount(CheckRun *run, const BrokerFacts *facts)
{
    const Filesystem *mount = &facts->store->filesystem;
    add_evidence(run, "%s mounts %s at %s as %s (%s)", facts->config->name, mount->source,
                 mount->point, mount->type, mount->options);
}

/* With one broker, the lock only has to keep out a broker that is started by mistake. */
static void check_single_mount(CheckRun *run, const BrokerFacts *facts)
{
    const char *option = filesystem_local_lock_option(run->arena, &facts->store->filesystem);
    if (!option || facts->locker == LOCKER_DATABASE)
        return;
    finding_raise(run, SEVERITY_WARNING, facts->config->name, "The store of %s is mounted with %s",
                  facts->config->name, option);
    run->finding->cause = "The lock never reaches the file server, so a broker on another host "
                          "could open the store at the same time.";
    set_advice(run, arena_printf(run->arena, "Stop the broker, and mount the store without `%s`.",
                                 option));
    add_mount(run, facts);
}

static void check_mount(CheckRun *run, const BrokerFacts *facts)
{
    for (size_t i = 0; i < COUNT_OF(HAZARDS); i++) {
        if (!fits(run->arena, i, &facts->store->filesystem))
            continue;
        /* If the lock is in a database, the filesystem's locks do not matter. */
        Severity severity = facts->locker == LOCKER_DATABASE ? SEVERITY_INFO : HAZARDS[i].severity;
        finding_raise(run, severity, facts->config->name, "The store of %s is on %s",
                      facts->config->name, HAZARDS[i].what);
        run->finding->cause = HAZARDS[i].cause;
        set_advice(run, severity == HAZARDS[i].severity
                            ? HAZARDS[i].advice
                            : "Nothing to fix while the lock is kept in a database.");
        add_mount(run, facts);
        return;
    }
}

static bool is_local(const Filesystem *mount)
{
    for (size_t i = 0; i < COUNT_OF(LOCAL_TYPES); i++)
        if (fnmatch(LOCAL_TYPES[i], mount->type, 0) == 0)
            return true;
    return false;
}

bool filesystem_is_private(const Filesystem *mount)
{
    return mount->type && (is_local(mount) || str_equal(mount->type, "overlay") ||
                           str_equal(mount->type, "tmpfs"));
}

/* Two brokers under one kernel may well share a local filesystem. */
static void check_both_local(CheckRun *run, const BrokerFacts *a, const BrokerFacts *b)
{
    if (!is_local(&a->store->filesystem) || !is_local(&b->store->filesystem) ||
        str_equal(a->table->boot_id, b->table->boot_id))
        return;
    finding_raise(run, SEVERITY_CRITICAL, NULL,
                  "Both hosts have the store on a local filesystem (%s)",
                  a->store->filesystem.type);
    add_mount(run, a);
    add_mount(run, b);
}

void filesystem_check(CheckRun *run)
{
    BrokerFacts both[PAIR_SIZE];
    size_t checked = 0;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        const BrokerFacts *facts = &both[i];
        both[i] = broker_facts_for(run, i);
        if (!require_store(run, facts))
            continue;
        if (!facts->store->filesystem.type) {
            check_unavailable(run, "%s: the mount of %s was not found", facts->config->name,
                              facts->store->path);
            continue;
        }
        (run->pair->single ? check_single_mount : check_mount)(run, facts);
        checked++;
    }
    if (checked == PAIR_SIZE)
        check_both_local(run, &both[0], &both[1]);
}
