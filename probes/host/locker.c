/* How a standby is proved to wait without its log. A standby logs only once that it waits. From
 * then on, its start thread sleeps for lockAcquireSleepInterval, tries the lock, and sleeps again.
 * The kernel counts each time that a thread goes to sleep, so two readings of that count and of the
 * thread's CPU time show whether the thread is in that loop. With the default interval of 10 s:
 *
 *     elapsed  wakeups  CPU     conclusion
 *     10 s     +1       +0 ms   it retries the lock
 *     10 s     +40      +3 s    it is still starting the broker
 *     25 s     +0       +0 ms   it is stuck, or done: a retry is overdue
 *
 * The earlier reading is saved, so a later run of amqtop need not wait for a whole interval. */
#include "probes/host/locker.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/hint_file.h"

static const char LOCKER_TEXT[] = {
#include "probes/host/scripts/locker.sh.inc"
};
static const Script LOCKER = {"locker", LOCKER_TEXT, 1 << 20};

enum {
    /* The limits for a thread that only retries. One attempt may be a whole login to a database. */
    MAX_WAKEUPS_PER_TRY = 100,
    MAX_CPU = 100,
    MAX_CPU_PERCENT = 5,
    SLOWEST_TRY = 3 * SECOND,
    CONFIRM_AFTER = 900, /* a wakeup counts once a poll this much later agrees */

    RECHECK_EVERY = 30 * SECOND, /* for a standby that is already proved */

    /* Some drivers end an exchange with a message that gets no reply, such as MySQL's for closing a
     * statement. So only data that is sent after a pause counts as a request. */
    PAUSE_BEFORE_REQUEST = 100,
    MAX_RETRANSMISSIONS = 16,
    TCP_OPEN = 1, /* the states in /proc/net/tcp */
    TCP_CONNECTING = 2,
    TCP_CLOSED_BY_PEER = 8,
};

/* Of SQL Server, Oracle, Derby, MySQL, PostgreSQL, PgBouncer and Db2. */
#define USUAL_DATABASE_PORTS "1433 1521 2484 1527 3306 5432 6432 50000"

/* One reading of the start thread. A `tid` of 0 is none. */
typedef struct {
    Number tid, wakeups;
    Millis cpu;
    Millis uptime; /* the host's, which no change of its date moves */
} ThreadReading;

struct LockerWatch {
    const char *pair;
    const BrokerConfig *broker;
    const ProcessTable *last; /* the last table that had the broker's process, or NULL */

    /* The state of that process. The first three members are saved. */
    bool proved;
    ThreadReading base;   /* the first reading that showed the present count */
    Millis regular_since; /* the uptime since which its wakeups fit the interval; else 0 */
    bool past_lock;
    Number keep_alive_wakeups;
};

LockerWatch *locker_watch_new(const char *pair, const BrokerConfig *broker)
{
    LockerWatch *watch = xcalloc(1, sizeof *watch);
    *watch = (LockerWatch){.pair = pair, .broker = broker};
    return watch;
}

void locker_watch_free(LockerWatch *watch)
{
    if (watch)
        shared_release(watch->last);
    free(watch);
}

/* Without the file, a later run needs one more interval for its proof. */
static void save(const LockerWatch *watch)
{
    const ThreadReading *base = &watch->base;
    Number saved[] = {watch->proved, base->tid,    base->wakeups,
                      base->cpu,     base->uptime, watch->regular_since};
    hint_file_save((HintFile){watch->pair, watch->broker, "standby", watch->last}, saved,
                   COUNT_OF(saved));
}

static bool is_complete(ThreadReading reading)
{
    return reading.tid > 0 && reading.wakeups >= 0 && reading.cpu >= 0 && reading.uptime > 0;
}

static void load(LockerWatch *watch, const ProcessTable *table)
{
    Number saved[6];
    hint_file_load((HintFile){watch->pair, watch->broker, "standby", table}, saved,
                   COUNT_OF(saved));
    watch->proved = saved[0] == 1;
    ThreadReading base = {saved[1], saved[2], saved[3], saved[4]};
    if (is_complete(base) && saved[5] >= 0) {
        watch->base = base;
        watch->regular_since = saved[5];
    }
}

/* /proc prints an address as one or four 32-bit words, each in the host's byte order. That is taken
 * to be little-endian. NULL if it is no address. */
static const char *address_of(Arena *arena, const char *hex, Number port)
{
    struct in6_addr address = {0};
    size_t bytes = strlen(hex) / 2;
    if (bytes != sizeof(struct in_addr) && bytes != sizeof address)
        return NULL;
    for (size_t i = 0; i < bytes; i++)
        address.s6_addr[i ^ 3] = (uint8_t)number_parse((char[]){hex[2 * i], hex[2 * i + 1], 0}, 16);
    bool mapped = bytes == sizeof address && IN6_IS_ADDR_V4MAPPED(&address);
    bool v6 = bytes == sizeof address && !mapped;
    char text[INET6_ADDRSTRLEN];
    inet_ntop(v6 ? AF_INET6 : AF_INET, &address.s6_addr[mapped ? 12 : 0], text, sizeof text);
    return arena_printf(arena, "%s%s%s:%" PRId64, v6 ? "[" : "", text, v6 ? "]" : "", port);
}

/* `times` is empty if the host has no ss. It says how long ago data was last sent and received, and
 * whether any was received at all. Until some is, both times count from the connect. */
static void add_open_connection(Arena *arena, DatabaseConnections *database, char *times)
{
    Millis sent = take_number(&times), received = take_number(&times);
    bool timed = sent >= 0 && received >= 0, answered = take_number(&times) == 1;
    if (!timed || answered)
        *ARRAY_PUSH(arena, database->connected) = database->address;
    if (!timed)
        return;
    if (answered && (!known(database->answered_ago) || received < database->answered_ago))
        database->answered_ago = received;
    if (!answered || received - sent >= PAUSE_BEFORE_REQUEST)
        database->unanswered = MAX(database->unanswered, sent);
}

static void read_connection(Arena *arena, DatabaseConnections *database, char *rest)
{
    Number state = number_parse(take_word(&rest), 16);
    const char *hex = take_word(&rest), *address = address_of(arena, hex, take_number(&rest));
    Number retransmissions = take_number(&rest);
    if (!address)
        return;
    database->address = address;
    database->sockets++;
    database->closed_by_peer = database->closed_by_peer || state == TCP_CLOSED_BY_PEER;
    if (state == TCP_OPEN)
        add_open_connection(arena, database, rest);
    /* The kernel repeats a SYN after a second or more each time. */
    if (state == TCP_CONNECTING && retransmissions > 0)
        database->connecting =
            MAX(database->connecting, MIN(retransmissions, MAX_RETRANSMISSIONS) * SECOND);
}

/* Compares a reading of the sleeping thread with the last different reading. */
static void update_retry_pattern(LockerWatch *watch, ThreadReading now, Millis interval)
{
    ThreadReading base = watch->base;
    Millis elapsed = now.uptime - base.uptime;
    Number wakeups = now.wakeups - base.wakeups;
    bool comparable = base.tid == now.tid && elapsed >= 0 && wakeups >= 0;
    bool overdue = comparable && wakeups < elapsed / (2 * interval + SLOWEST_TRY);
    if (comparable && !wakeups && !overdue)
        return;
    bool fits = comparable && !overdue && wakeups / MAX_WAKEUPS_PER_TRY <= elapsed / interval &&
                now.cpu - base.cpu <= MAX_CPU + elapsed / 100 * MAX_CPU_PERCENT &&
                (!watch->regular_since || elapsed >= interval / 2);
    /* The thread used to retry and has stopped. It may have won the lock between two polls. */
    if (watch->regular_since && (overdue || !comparable))
        watch->proved = false;
    watch->regular_since = !fits ? 0 : watch->regular_since ? watch->regular_since : now.uptime;
    watch->base = now;
}

static void parse_poll(LockerWatch *watch, ProcessTable *table, char *output)
{
    LockerState before = table->locker;
    LockerState state = {
        .watched_since = before.watched_since ? before.watched_since : table->reading.asked,
        .polled_at = table->reading.asked,
        .keep_alive_woke = before.keep_alive_woke,
        .database = {.address = before.database.address,
                     .connected_at = before.database.connected_at,
                     .answered_ago = UNKNOWN},
    };
    DatabaseConnections *database = &state.database;
    ThreadReading thread = {0};
    bool sleeps = false;
    Number keep_alive_wakeups = 0;
    OutputWalk walk = output_walk(shared_arena(table), output);
    while (output_next(&walk))
        if (output_is(&walk, "uptime")) {
            thread.uptime = take_time(&walk.rest);
        } else if (output_is(&walk, "starter")) {
            thread.tid = take_number(&walk.rest);
            sleeps = str_equal(take_word(&walk.rest), "S");
            thread.wakeups = take_number(&walk.rest);
            thread.cpu = number_multiply(take_number(&walk.rest), TICK_MS);
        } else if (output_is(&walk, "keep-alive")) {
            state.has_keep_alive = true;
            keep_alive_wakeups = number_add(keep_alive_wakeups, take_number(&walk.rest));
        } else if (output_is(&walk, "connection")) {
            read_connection(walk.arena, database, walk.rest);
        }
    if (!output_has_flag(&walk, "end"))
        return;

    if (database->connected.count)
        database->connected_at = state.polled_at;
    if (known(database->answered_ago))
        database->unanswered = MIN(database->unanswered, database->answered_ago);
    /* The keep-alive threads start when the lock is won, so their appearance counts as a wakeup. */
    if (before.watched_since && state.has_keep_alive &&
        keep_alive_wakeups != watch->keep_alive_wakeups)
        state.keep_alive_woke = state.polled_at;
    watch->keep_alive_wakeups = keep_alive_wakeups;

    /* The default database locker waits inside a statement, and so does not wake. */
    const Locking *locking = &table->installation->xml.locking;
    state.has_start_thread = is_complete(thread) && !locking->row_lock;
    if (state.has_start_thread && sleeps)
        update_retry_pattern(watch, thread, locking_interval(locking));
    state.retries = state.has_start_thread && sleeps && watch->regular_since &&
                    thread.uptime - watch->regular_since >= CONFIRM_AFTER;
    table->locker = state;
}

static bool is_same_process(const ProcessTable *a, const ProcessTable *b)
{
    return a && str_equal(a->boot_id, b->boot_id) && a->own->pid == b->own->pid &&
           a->own->start_ticks == b->own->start_ticks;
}

/* The state of the connections is valid only at the moment of its poll, and so is dropped. */
static LockerState carry_over(const LockerState *last, Arena *arena)
{
    LockerState state = *last;
    state.database = (DatabaseConnections){.address = arena_strdup(arena, last->database.address),
                                           .connected_at = last->database.connected_at,
                                           .answered_ago = UNKNOWN};
    return state;
}

void locker_watch_parse(LockerWatch *watch, ProcessTable *table, char *output)
{
    bool continues = is_same_process(watch->last, table);
    if (continues) {
        table->locker = carry_over(&watch->last->locker, shared_arena(table));
    } else {
        *watch = (LockerWatch){watch->pair, watch->broker, .last = watch->last};
        load(watch, table);
    }
    LockerWatch before = *watch;
    if (output)
        parse_poll(watch, table, output);
    table->locker.proved_earlier = watch->proved;
    watch->last = shared_retain(table);
    shared_release(before.last);
    if (watch->proved != before.proved || watch->regular_since != before.regular_since ||
        (watch->base.uptime != before.base.uptime && (!continues || !before.base.tid)))
        save(watch);
}

static bool is_poll_due(const LockerWatch *watch, const ProcessTable *table)
{
    if (table->installation->xml.locker == LOCKER_DATABASE)
        return true;
    if (table->own->store_lock || table->own->store_file)
        return false;
    if (!is_same_process(watch->last, table))
        return true;
    return !watch->past_lock &&
           (!watch->proved || table->reading.asked - watch->last->locker.polled_at > RECHECK_EVERY);
}

static const char *database_ports(Arena *arena, const BrokerXml *xml)
{
    if (xml->locker != LOCKER_DATABASE)
        return NULL;
    Strings ports = {0};
    FOR_EACH (const int, port, xml->database_ports)
        *ARRAY_PUSH(arena, ports) = number_argument(arena, *port);
    return ports.count ? str_join(arena, ports, " ") : USUAL_DATABASE_PORTS;
}

void locker_watch_poll(LockerWatch *watch, Remote *remote, ProcessTable *table, Deadline deadline)
{
    if (!table->own || table->installation->product != PRODUCT_CLASSIC) {
        shared_release(watch->last);
        watch->last = NULL;
        return;
    }
    Arena *arena = shared_arena(table);
    Buf *output = NULL;
    if (is_poll_due(watch, table)) {
        const char *ports = database_ports(arena, &table->installation->xml);
        output = remote_run(remote, &LOCKER, ARGUMENTS(pid_argument(arena, table), ports), deadline,
                            &(Reading){0});
    }
    locker_watch_parse(watch, table, output ? output->data : NULL);
}

void locker_watch_set_waiting(LockerWatch *watch, Tristate waits)
{
    watch->past_lock = waits == NO;
    if (!watch->last || waits == TRI_UNKNOWN)
        return;
    bool changes = watch->proved != (waits == YES) || (waits == NO && watch->regular_since);
    watch->proved = waits == YES;
    if (waits == NO)
        watch->regular_since = 0;
    if (changes)
        save(watch);
}
