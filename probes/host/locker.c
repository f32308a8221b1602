/* A standby logs once that it waits, and from then on its start thread sleeps for
 * lockAcquireSleepInterval, tries the lock, and sleeps again. The kernel counts each time that a
 * thread goes to sleep, so two readings of that count show whether it has been doing just that. A
 * thread that is still starting the broker burns CPU, and one that is stuck or done never wakes.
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
    TICK = 10, /* milliseconds */

    /* What a thread that only retries may do. An attempt may be a whole login to a database. */
    MOST_WAKEUPS_A_TRY = 100,
    MOST_CPU = 100,
    MOST_CPU_PERCENT = 5,
    SLOWEST_TRY = 3 * SECOND,
    CONFIRM_AFTER = 900, /* a wake counts once a later look has found nothing against it */

    RECHECK_EVERY = 30 * SECOND, /* a standby that is proved */

    /* Some drivers end an exchange with a message that has no answer, such as MySQL's for closing a
     * statement. So only what is sent after a pause is taken for a request. */
    PAUSE_BEFORE_REQUEST = 100,
    MOST_RETRANSMISSIONS = 16,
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
    const ProcessTable *last; /* that had a process of its own, or NULL */

    /* Of that process. The first three are saved. */
    bool proved;
    ThreadReading base;   /* the first reading that showed the present count */
    Millis regular_since; /* the uptime from which its wakes have fitted the interval; else 0 */
    bool past_lock;
    Number keep_alive_wakeups;
};

typedef struct {
    Arena *arena;
    LockerState *state;
    ThreadReading thread;
    bool sleeps;
    Number keep_alive_wakeups;
} Look;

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

static bool is_whole(ThreadReading reading)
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
    if (is_whole(base) && saved[5] >= 0) {
        watch->base = base;
        watch->regular_since = saved[5];
    }
}

static void on_uptime(void *target, char *rest)
{
    ((Look *)target)->thread.uptime = take_time(&rest);
}

static void on_starter(void *target, char *rest)
{
    Look *look = target;
    look->thread.tid = take_number(&rest);
    look->sleeps = str_equal(take_word(&rest), "S");
    look->thread.wakeups = take_number(&rest);
    look->thread.cpu = number_multiply(take_number(&rest), TICK);
}

static void on_keep_alive(void *target, char *rest)
{
    Look *look = target;
    look->state->has_keep_alive = true;
    look->keep_alive_wakeups = number_add(look->keep_alive_wakeups, take_number(&rest));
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

/* `times` is empty without ss. It tells how long ago data last left and came, and whether any has
 * come at all: until it has, both count from the connect. */
static void note_open_connection(Look *look, char *times)
{
    DatabaseConnections *link = &look->state->database;
    Millis sent = take_number(&times), received = take_number(&times);
    bool timed = sent >= 0 && received >= 0, answered = take_number(&times) == 1;
    if (!timed || answered)
        *ARRAY_PUSH(look->arena, link->connected) = link->address;
    if (!timed)
        return;
    if (answered && (!known(link->answered_ago) || received < link->answered_ago))
        link->answered_ago = received;
    if (!answered || received - sent >= PAUSE_BEFORE_REQUEST)
        link->unanswered = MAX(link->unanswered, sent);
}

static void on_connection(void *target, char *rest)
{
    Look *look = target;
    DatabaseConnections *link = &look->state->database;
    Number state = number_parse(take_word(&rest), 16);
    const char *hex = take_word(&rest), *address = address_of(look->arena, hex, take_number(&rest));
    Number retransmissions = take_number(&rest);
    if (!address)
        return;
    link->address = address;
    link->sockets++;
    link->closed_by_peer = link->closed_by_peer || state == TCP_CLOSED_BY_PEER;
    if (state == TCP_OPEN)
        note_open_connection(look, rest);
    /* The kernel repeats a SYN after a second or more each time. */
    if (state == TCP_CONNECTING && retransmissions > 0)
        link->connecting =
            MAX(link->connecting, MIN(retransmissions, MOST_RETRANSMISSIONS) * SECOND);
}

static const OutputHandler HANDLERS[] = {
    {"uptime", on_uptime},
    {"starter", on_starter},
    {"keep-alive", on_keep_alive},
    {"connection", on_connection},
    {0},
};

/* Compares a reading of the sleeping thread with the last that differed from it. */
static void follow_thread(LockerWatch *watch, ThreadReading now, Millis interval)
{
    ThreadReading base = watch->base;
    Millis elapsed = now.uptime - base.uptime;
    Number wakeups = now.wakeups - base.wakeups;
    bool comparable = base.tid == now.tid && elapsed >= 0 && wakeups >= 0;
    bool overdue = comparable && wakeups < elapsed / (2 * interval + SLOWEST_TRY);
    if (comparable && !wakeups && !overdue)
        return;
    bool fits = comparable && !overdue && wakeups / MOST_WAKEUPS_A_TRY <= elapsed / interval &&
                now.cpu - base.cpu <= MOST_CPU + elapsed / 100 * MOST_CPU_PERCENT &&
                (!watch->regular_since || elapsed >= interval / 2);
    /* It used to retry and has stopped: it may have won the lock while nobody looked. */
    if (watch->regular_since && (overdue || !comparable))
        watch->proved = false;
    watch->regular_since = !fits ? 0 : watch->regular_since ? watch->regular_since : now.uptime;
    watch->base = now;
}

static void take_look(LockerWatch *watch, ProcessTable *table, char *output)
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
    Look look = {shared_arena(table), .state = &state};
    if (!output_has_flag(output_parse(look.arena, output, HANDLERS, &look), "end"))
        return;

    DatabaseConnections *link = &state.database;
    if (link->connected.count)
        link->connected_at = state.polled_at;
    if (known(link->answered_ago))
        link->unanswered = MIN(link->unanswered, link->answered_ago);
    /* Those threads start when the lock is won, so their appearance counts too. */
    if (before.watched_since && state.has_keep_alive &&
        look.keep_alive_wakeups != watch->keep_alive_wakeups)
        state.keep_alive_woke = state.polled_at;
    watch->keep_alive_wakeups = look.keep_alive_wakeups;

    /* The default database locker waits inside a statement, and so does not wake. */
    const Locking *locking = &table->installation->xml.locking;
    state.has_start_thread = is_whole(look.thread) && !locking->row_lock;
    if (state.has_start_thread && look.sleeps)
        follow_thread(watch, look.thread, locking_interval(locking));
    state.retries = state.has_start_thread && look.sleeps && watch->regular_since &&
                    look.thread.uptime - watch->regular_since >= CONFIRM_AFTER;
    table->locker = state;
}

static bool is_same_process(const ProcessTable *a, const ProcessTable *b)
{
    return a && str_equal(a->boot_id, b->boot_id) && a->own->pid == b->own->pid &&
           a->own->start_ticks == b->own->start_ticks;
}

/* What a look has found of the connections holds for that instant only. */
static LockerState carried_on(const LockerState *last, Arena *arena)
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
        table->locker = carried_on(&watch->last->locker, shared_arena(table));
    } else {
        *watch = (LockerWatch){watch->pair, watch->broker, .last = watch->last};
        load(watch, table);
    }
    LockerWatch before = *watch;
    if (output)
        take_look(watch, table, output);
    table->locker.proved_earlier = watch->proved;
    watch->last = shared_retain(table);
    shared_release(before.last);
    if (watch->proved != before.proved || watch->regular_since != before.regular_since ||
        (watch->base.uptime != before.base.uptime && (!continues || !before.base.tid)))
        save(watch);
}

static bool is_look_due(const LockerWatch *watch, const ProcessTable *table)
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
    Reading reading;
    Buf *output = !is_look_due(watch, table)
                      ? NULL
                      : remote_run(remote, &LOCKER,
                                   ARGUMENTS(number_argument(arena, table->own->pid),
                                             database_ports(arena, &table->installation->xml)),
                                   deadline, &reading);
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
