#include "probes/checks/roles/holding.h"

#include "probes/base/str.h"
#include "probes/checks/roles/role.h"

static void hold_since(const BrokerFacts *c, ProcessFacts *holding, Millis since)
{
    if (!holding->since || since < holding->since)
        holding->since = since;
    holding->until = c->table->reading.asked;
}

static bool is_present_lock(const BrokerFacts *c, const FileLock *lock)
{
    return c->store && str_equal(lock->inode, c->store->lock_inode);
}

/* Any of its kind will do for plain ActiveMQ, which takes no other before the store's. */
static const FileLock *find_lock(const BrokerFacts *c, const Process *process)
{
    const FileLock *found = NULL;
    bool any_will_do = !process->id->installation->karaf || process->store_lock;
    FOR_EACH (const FileLock, lock, c->table->locks) {
        if (lock->pid != process->pid || lock->whole_file)
            continue;
        if (is_present_lock(c, lock))
            return lock;
        if (any_will_do && !found)
            found = lock;
    }
    return found;
}

/* Deleting a file on one NFS client does not show in the links of another. */
static bool is_lock_replaced(const BrokerFacts *c, const Process *process, const FileLock *lock)
{
    const StoreSample *store = c->store;
    if (!store || store->lock_exists == TRI_UNKNOWN || store->reading.asked < lock->since ||
        !str_equal(process_store(process), store->path))
        return false;
    /* Some local filesystems show two inode numbers for one file. */
    bool comparable = !process->files_visible ||
                      (store->filesystem.type && str_starts(store->filesystem.type, "nfs"));
    return store->lock_exists == NO || (comparable && !is_present_lock(c, lock));
}

static void add_lock(const BrokerFacts *c, ProcessFacts *holding)
{
    const Process *process = holding->process;
    if (process->id->installation->xml.locker != LOCKER_FILE)
        return;
    const FileLock *lock = find_lock(c, process);
    holding->has_lock = process->files_visible ? process->store_lock != NULL : lock != NULL;
    if (!holding->has_lock)
        return;
    holding->lock_deleted = (process->store_lock && process->store_lock->name != LOCK_IN_PLACE) ||
                            (lock && is_lock_replaced(c, process, lock));
    if (lock)
        hold_since(c, holding, lock->since);
}

/* The running broker's word counts beside the file's, which may have been edited since. */
static Ports transport_ports(const BrokerFacts *c, const Process *process)
{
    Ports ports = {0};
    FOR_EACH (const int, port, process->id->installation->xml.ports)
        ports_add(c->arena, &ports, *port);
    if (process->own && c->stats)
        FOR_EACH (const char *, uri, c->stats->transports)
            ports_add_uri(c->arena, &ports, *uri);
    if (process->own && c->log)
        FOR_EACH (const int, port, c->log->ports)
            ports_add(c->arena, &ports, *port);
    return ports;
}

static bool has_rival_for(const BrokerFacts *c, const Process *process, int port)
{
    FOR_EACH (const Process, other, c->table->processes)
        if (other != process && process_is_broker(other) &&
            ports_contain(transport_ports(c, other), port))
            return true;
    return false;
}

/* Without its open files, a port is a process's if nothing else could have opened it. */
static bool owns(const BrokerFacts *c, const ProcessFacts *holding, const Listener *listener)
{
    const Process *process = holding->process;
    if (process->files_visible)
        return listener->owned;
    return listener->uid == process->id->uid &&
           (holding->has_lock || !has_rival_for(c, process, listener->port));
}

static void add_ports(const BrokerFacts *c, ProcessFacts *holding)
{
    holding->ports = transport_ports(c, holding->process);
    FOR_EACH (const Listener, listener, holding->process->listeners) {
        if (!ports_contain(holding->ports, listener->port) || !owns(c, holding, listener) ||
            ports_contain(holding->listening, listener->port))
            continue;
        holding->clients =
            number_add(holding->listening.count ? holding->clients : 0, listener->clients);
        ports_add(c->arena, &holding->listening, listener->port);
        hold_since(c, holding, listener->since);
    }
}

/* A killed JVM keeps its lock and its port while one of its threads waits in the kernel for a hung
 * mount, but it runs no more code. */
static bool is_dead_but_stuck(const BrokerFacts *c, const Process *process)
{
    return (process->exiting || process->threads == 1) && store_is_silent(c);
}

ProcessFacts holding_of(const BrokerFacts *c, const Process *process)
{
    ProcessFacts holding = {.process = process, .clients = UNKNOWN};
    if (process->id->installation->product != PRODUCT_CLASSIC || is_dead_but_stuck(c, process))
        return holding;
    add_lock(c, &holding);
    if (process->store_file)
        hold_since(c, &holding, process->store_file_since);
    add_ports(c, &holding);
    return holding;
}

void holding_add_hearsay(const BrokerFacts *c, ProcessFacts *holding)
{
    if (!c->stats || !c->stats->active_since || holding->since || holding->ports.count)
        return;
    holding->since = c->stats->active_since;
    holding->until = c->stats->reading.asked;
    holding->clients = c->stats->connections;
}
