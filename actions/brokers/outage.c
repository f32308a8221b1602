#include "actions/brokers/outage.h"

#include <math.h>
#include <sys/param.h>

#include "probes/base/format.h"

enum {
    /* A broker replays 350,000 messages of 1 KB in 23 s from a local disk. */
    REPLAY_BYTES_A_SECOND = 20 << 20,
    REPLAY_MESSAGES_A_SECOND = 15000,
    /* Stopping, checking that the brokers stay down, and starting a JVM. */
    RESTART_TIME = 15 * SECOND,
};

/* The latest time from one of the events `from` and `or_from` to `to`, within one start of the
 * broker; or UNKNOWN. */
static Millis logged_time(const Task *task, size_t broker, EventKind from, EventKind or_from,
                          EventKind to)
{
    const LogTail *log = task->now.observed[broker].log;
    if (!log || !log->events)
        return UNKNOWN;
    WallTime began = UNKNOWN;
    Millis took = UNKNOWN;
    FOR_EACH (const Event, event, log->events->events) {
        if (event->kind == EVENT_BOOT || event->kind == EVENT_WAITING)
            began = UNKNOWN;
        else if (!known(began) && (event->kind == from || event->kind == or_from))
            began = event->at;
        else if (event->kind == to)
            took = known(began) && event->at >= began ? event->at - began : UNKNOWN;
    }
    return took;
}

Millis outage_opening_time(const Task *task, size_t broker)
{
    return logged_time(task, broker, EVENT_OPENING, EVENT_REPLAY_BEGAN, EVENT_STARTED);
}

/* 0 unless a log shows a stop. UNKNOWN is less than any time. */
static Millis stopping_time(const Task *task)
{
    Millis longest = 0;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        longest = MAX(longest, logged_time(task, i, EVENT_STOPPING, EVENT_STOPPING, EVENT_STOPPED));
    return longest;
}

/* Rounds up, so that a short time is not "0s". */
static const char *seconds_text(Arena *arena, Millis time)
{
    return format_duration(arena, (double)(time + SECOND - 1));
}

/* A standby tries the lock at intervals, and with the lock waits for one keep-alive period. */
void outage_plan_takeover(Task *task, size_t standby)
{
    Arena *arena = task->arena;
    const char *name = task_broker_name(task, standby);
    const Locking *locking = &task_installation(task, standby)->xml.locking;
    Millis opening = MAX(outage_opening_time(task, standby),
                         outage_opening_time(task, PEER_OF(task->pair, standby)));
    if (locking->acquire_interval <= 0) {
        plan_outage(task, UNKNOWN, "until %s has taken over; its locker's settings were not read",
                    name);
        return;
    }
    Millis wait = locking->acquire_interval + MAX(locking->keep_alive, 0);
    plan_outage(task, number_add(opening, wait + stopping_time(task)),
                "until %s has taken over. It waits up to %s for the lock, and %s", name,
                seconds_text(arena, wait),
                known(opening) ? arena_printf(arena, "the store last took %s to open",
                                              seconds_text(arena, opening))
                               : "no log shows how long the store takes to open");
}

void outage_plan_restart(Task *task, size_t broker, Restart restart)
{
    double replay = SECOND * fmax(figure_of(restart.bytes) / REPLAY_BYTES_A_SECOND,
                                  figure_of(restart.messages) / REPLAY_MESSAGES_A_SECOND);
    Millis opening = MAX((Millis)fmax(replay, 0), outage_opening_time(task, broker));
    const char *replays =
        restart.bytes ? arena_printf(task->arena, " and replayed %s; slow storage takes longer",
                                     format_bytes(task->arena, figure_of(restart.bytes)))
                      : "";
    plan_outage(task,
                known(restart.bytes) ? RESTART_TIME + stopping_time(task) + restart.work + opening
                                     : UNKNOWN,
                "no broker serves%s until %s has started%s",
                broker_with_clients(&task->now) == NO_BROKER ? " now, nor" : "",
                task_broker_name(task, broker), replays);
}

void outage_plan_unchanged(Task *task)
{
    size_t serving = broker_with_clients(&task->now);
    if (serving != NO_BROKER)
        plan_outage(task, 0, "%s goes on serving its clients", task_broker_name(task, serving));
    else
        plan_outage(task, UNKNOWN, "no broker is known to serve, and this does not change that");
}
