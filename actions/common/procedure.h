/* actions/common/ has what several actions share:
 *
 * - Access to a broker: script.h (SSH), mbeans.h (Jolokia), connector.h (OpenWire), journals.h.
 * - What is safe to do: broker_config.h, browse_limits.h, queue_guards.h.
 * - Selecting and reading messages: selector.h, selector_match.h, browse_all.h.
 * - Verifying a result: canary.h, depth_check.h, depth_record.h, read_back.h.
 * - State that all operators share: shared_state.h, heartbeat.h, and this module.
 *
 * A procedure is an action that can be resumed, also by another operator on another machine. Before
 * each step it saves a marker file, `.amqtop/procedure.NAME`, which lists the steps that have begun
 * and the steps that are done. While it runs, its heartbeat keeps other procedures out.
 *
 * Running the same action with the same operands resumes it. Its `plan` function then runs again on
 * a pair that is halfway through, and must produce the same step ids. So `plan` saves its choices
 * with procedure_set(). Steps that are done are skipped, and a step that had begun runs again, so
 * every step must be idempotent. The steps that hold a broker, stop it and check the lock all run
 * again until a step that starts a broker has begun, because a broker may have come back meanwhile.
 *
 * For example, a failover is killed during the step "takeover". Its marker has "ready", "hold:mq-a"
 * and "stop:mq-a" as done, and the note old-active=mq-a. By the next run mq-b is active, but the
 * note keeps the plan from stopping mq-b. That run skips "ready", repeats the hold and the stop of
 * mq-a, and goes on from "takeover".
 *
 * An action with the option --rollback plans other steps for it. Their ids are stored with a
 * prefix. Once one of them has begun, only --rollback resumes the procedure.
 *
 * The marker is removed after the last step, or if the first run fails with `changed_nothing`. */
#ifndef AMQTOP_ACTIONS_PROCEDURE_H
#define AMQTOP_ACTIONS_PROCEDURE_H

#include "actions/engine/task.h"

/* A step fails if the marker cannot be saved. List GUARD_SHARED_STATE and GUARD_NO_PROCEDURE. */
extern const ResumeOps PROCEDURE;

/* For `contain`, which lists neither guard. If nothing can be saved, it warns and goes on, and the
 * functions below that save return true. Only another run of the same action refuses it. */
extern const ResumeOps PROCEDURE_URGENT;

/* For `stop` and `start`. Other operators see the marker, but nothing is resumed, and a marker that
 * was left behind blocks nobody. These too go on if nothing can be saved. */
extern const ResumeOps PROCEDURE_BRIEF;

/* "procedure": no other procedure is unfinished. Overriding discards those that are not running. */
extern const Guard GUARD_NO_PROCEDURE;

/* The id of a first step that frees a full disk, and so runs before any marker is written. */
#define STEP_FREE_SPACE "make-room"

/* The functions below are for guards, `plan`, steps and `report`. */

bool procedure_is_urgent(const Task *task); /* Two brokers are writing, so never refuse a stop. */
bool procedure_is_resumed(const Task *task);
bool procedure_rolls_back(const Task *task); /* whether --rollback is given */
bool procedure_has_begun_rollback(const Task *task);

/* Both cover this run and earlier runs, and ignore the steps of a rollback. */
bool procedure_has_begun(const Task *task, const char *step_id);
bool procedure_has_done(const Task *task, const char *step_id);

/* For `plan`. Makes the step run again, even if an earlier run completed it. */
void procedure_repeat(Task *task, const char *step_id);

/* For `plan`. Once the step has begun, the marker no longer suggests --rollback. */
void procedure_no_rollback_from(Task *task, const char *step_id);

/* Notes are small facts, a few kilobytes in all. They are copied, and saved when the next step
 * begins, so `plan` may set them too. Later releases read the keys, so never change one. Results
 * last as long as the task, and are NULL or UNKNOWN if the note is not set. */
void procedure_set(Task *task, const char *key, const char *value);
void procedure_set_number(Task *task, const char *key, Number value);
const char *procedure_get(const Task *task, const char *key);
Number procedure_get_number(const Task *task, const char *key);

/* For a step. Saves the notes now. Sets the task's error on failure, as do the next two. */
bool procedure_save(Task *task);

/* Like shared_state_save_record(), but these records are removed with the marker. That happens
 * before `report`, so load them in `plan` or in a step. */
bool procedure_save_record(Task *task, const char *name, const char *text);
bool procedure_load_record(Task *task, const char *name, char **text);

/* For a step that is about to fail. Nothing is left to resume, so the marker will be removed. */
void procedure_end(Task *task);

/* For the plan of a brief action whose marker file could not be written, or not be removed. */
void procedure_skip_marker(Task *task);

#endif
