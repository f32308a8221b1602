/* Ready steps that hold, stop and start brokers, and the guards of the procedures that use them. */
#ifndef AMQTOP_ACTIONS_CONTROL_H
#define AMQTOP_ACTIONS_CONTROL_H

#include "actions/engine/guards.h"

/* Rows for an action's options: the first for any that stops a broker. */
#define KILL_OPTION                                                                       \
    {                                                                                     \
        "--kill", NULL, "Allow SIGKILL if a broker does not stop", .answers_prompt = true \
    }
#define FENCED_OPTION                                                                              \
    {                                                                                              \
        "--fenced", "BROKER",                                                                      \
            .help = "Confirm that this broker's unreachable host is powered off, or cut off from " \
                    "the store"                                                                    \
    }

extern const Guard GUARD_SSH;         /* "ssh": at least one host is seen over SSH */
extern const Guard GUARD_CONTROL;     /* "control": each seen broker can be stopped and started */
extern const Guard GUARD_FENCED;      /* "fenced": each host is seen, or named by --fenced */
extern const Guard GUARD_DELETES_ALL; /* "deletes-all": no start would empty the store */
extern const Guard GUARD_SAME_PROCESSES; /* "same-processes": who runs and holds is as planned */

/* Whether --fenced names it and its host is unseen. The calls below add no step for such a one. */
bool control_is_fenced(const Task *task, size_t broker);

/* Each adds steps to the plan, at most once for a broker, and checks every permission that they
 * need: false sets the task's error. A step that finds its work done says so and succeeds. */

/* "hold:NAME" applies the hold, if there is any to apply, and marks it. */
bool plan_broker_hold(Task *task, size_t broker);

/* "stop:NAME" stops every process of the broker, waits for the lock's release, and watches that it
 * stays down. It asks, with --kill, before any SIGKILL. */
bool plan_broker_stop(Task *task, size_t broker);
enum { STAYS_DOWN_WATCH = 3 * SECOND };
bool plan_broker_stop_watched(Task *task, size_t broker, Millis watch); /* 0 does not watch */

/* "stop:NAME" for a broker whose store does not answer: SIGKILL at once, for which the plan asks.
 * It succeeds even if the killed process still waits in the kernel, where it runs no more code. */
bool plan_broker_kill(Task *task, size_t broker);

/* "stop:NAME:PID" does so for one process on that host, by signals, and leaves the others. */
bool plan_process_stop(Task *task, size_t broker, Number pid);

/* "vacant": neither broker runs, and nothing holds the lock or the store's files. */
void plan_store_unused_check(Task *task);

/* "release:NAME" undoes the hold, and removes its mark. */
bool plan_broker_release(Task *task, size_t broker);

/* "release:NAME", then "start:NAME", which waits for ROLE_ACTIVE or ROLE_STANDBY, or with
 * ROLE_UNKNOWN for either. It shows a replay's progress, and waits for as long as that advances. It
 * fails on a failed start, a crash loop or a stall. */
bool plan_broker_start(Task *task, size_t broker, Role wanted);

/* The same steps, for an action that also runs them outside its plan. */
bool make_release_step(Task *task, size_t broker, Step *step);
bool make_start_step(Task *task, size_t broker, Role wanted, Step *step);

/* The rest is for steps. Unless it says otherwise, false sets the task's error. */

/* `usual`, or more if that broker's host is slow. */
Millis task_host_limit(const Task *task, size_t broker, Millis usual);

/* As task_wait_until(), but running out of time is no failure. */
bool task_wait_at_most(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                       Millis limit);

/* When the stop step last told a running process of the broker to stop; or UNKNOWN. */
WallTime control_stopped_at(Task *task, size_t broker);

/* Whether that process ended by SIGKILL, rather than by its own shutdown. */
Tristate control_was_killed(Task *task, size_t broker);

bool check_stays_down(Task *task, size_t index, Millis watch);

/* Shows what it is doing under the running step. True if that is a recovery which advances. */
bool control_show_progress(Task *task, const Broker *broker);

/* For `report`: the verdict, and the broker's hold; in the JSON, `verdict`, `role`, `held` and
 * `killed`. */
void control_report(Task *task, size_t index);
void control_report_verdict(Task *task); /* only that line, and no JSON */

/* What "vacant" does, with a fresh look: call it right before touching the store's files. */
bool check_store_unused(Task *task);

#endif
