/* actions/brokers/ stops and starts brokers. It has the actions `stop`, `start` and `failover`, and
 * the steps that every procedure uses for the same purpose: step_hold.h, step_stop.h and
 * step_start.h. Below the steps, service.h finds the command for each job on a broker's host. This
 * module has the guards, checks and report lines that the steps and their users share.
 *
 * All plan_*() functions of this directory follow the same rules:
 *
 * - Call each at most once for a broker. No step is added for a fenced broker.
 * - Each checks on the host that its commands are permitted, so that a missing permission refuses
 *   the plan instead of interrupting an outage.
 * - A step that finds its work already done notes that, and succeeds.
 *
 * Here and in those headers, a function that fails returns false and sets the task's error. */
#ifndef AMQTOP_ACTIONS_BROKERS_CONTROL_H
#define AMQTOP_ACTIONS_BROKERS_CONTROL_H

#include "actions/engine/guards.h"

/* Rows for `Action.options`. Every action that stops a broker needs KILL_OPTION. */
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

/* For an action that calls plan_store_unused_check(). */
#define NO_PEER_OPTION                                                                       \
    {                                                                                        \
        "--no-peer", NULL, "Confirm that no other broker uses the store of a single broker", \
            .answers_prompt = true                                                           \
    }

/* "peer": nothing shows that another broker uses the store of a single broker. */
extern const Guard GUARD_NO_PEER;
/* "ssh": at least one host is reachable. */
extern const Guard GUARD_SSH;

#define USE_CONTAINERS_HOST                                                                      \
    "work from the container's host instead. In the config, replace `shell_command` with `ssh` " \
    "(`ssh = local` for this machine), remove `tunnel_command` and `down_test`, and set `base` " \
    "and `store`. "                                                                              \
    "The host must have the store at the same path as the container"

/* Both are "container": no running broker is reached through a `shell_command`. That can be
 * overridden, unless the broker is process 1 there. */
extern const Guard GUARD_NOT_PROCESS_1, GUARD_CONTAINER;
/* "control": every broker on a reachable host can be stopped and started. */
extern const Guard GUARD_CONTROL;
/* "fenced": every host is reachable, or is named by --fenced. */
extern const Guard GUARD_FENCED;
/* "deletes-all": no broker would empty the store when it starts. */
extern const Guard GUARD_DELETES_ALL;
/* "same-processes": the same processes have the store open as when the plan was made. */
extern const Guard GUARD_SAME_PROCESSES;

/* Whether --fenced names the broker, and its host really is unreachable. */
bool control_is_fenced(const Task *task, size_t broker);

/* Polls for `watch`, and fails if the stopped broker comes back or still holds the lock. */
bool check_stays_down(Task *task, size_t index, Millis watch);

/* Polls, and fails unless neither broker runs and no process has the lock or the store's files
 * open. Call this right before changing those files. */
bool check_store_unused(Task *task);

/* The same check, as step "vacant". If a single broker's store may have other users, this also
 * requires the operator's confirmation that it has none. */
void plan_store_unused_check(Task *task);

/* For messages: "both brokers", or the name of a single broker. */
const char *control_all_brokers(const Task *task);

/* The stop step keeps two notes with the procedure: when it last told a running process of the
 * broker to stop (or UNKNOWN), and whether SIGKILL ended that process. */
void control_set_stopped(Task *task, size_t broker);
void control_set_killed(Task *task, size_t broker, Tristate killed);
WallTime control_stopped_at(Task *task, size_t broker);
Tristate control_was_killed(Task *task, size_t broker);

/* For `report`. Notes the verdict and the broker's hold, and adds `verdict`, `role`, `held` and
 * `killed` to the JSON. */
void control_report(Task *task, size_t index);
void control_report_verdict(Task *task); /* only the verdict's line, and no JSON */

/* Recommends what brings the pair nearer to healthy, unless the report has a next step already. */
void control_report_next(Task *task);

#endif
