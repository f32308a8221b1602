/* The bookmarks of procedures, which are kept in `.amqtop/` so that anybody can carry one on.
 *
 * The same action with the same operands resumes. Its `plan` runs again, on a pair that is halfway:
 * it must give the same step ids, so it takes its choices from the notes. Steps that were done are
 * skipped, and one that was begun is run again. The steps of control.h that hold, stop and check
 * the lock are all run again, until one that starts a broker has been begun.
 *
 * An action that has the option --rollback plans other steps for it. Their ids are kept apart from
 * the first ones, and once one has been begun only --rollback carries on.
 *
 * The mark goes when the last step is done, or if the first fails with `changed_nothing`. */
#ifndef AMQTOP_ACTIONS_PROCEDURE_H
#define AMQTOP_ACTIONS_PROCEDURE_H

#include "actions/engine/task.h"

/* List GUARD_SHARED_STATE and GUARD_NO_PROCEDURE with it. A step fails if its mark cannot be saved.
 */
extern const ResumeOps PROCEDURE;

/* For `contain`, with neither guard: it goes on, and says so, if nothing can be saved. Then the
 * calls below that save give true. It is refused only while somebody else runs the same action. */
extern const ResumeOps PROCEDURE_URGENT;

/* For `stop` and `start`: shown like the others, but every step is run again, and a mark that was
 * left behind is in nobody's way. It too goes on if nothing can be saved. */
extern const ResumeOps PROCEDURE_BRIEF;

/* "procedure": no other is unfinished. Overriding it discards those that nobody runs. */
extern const Guard GUARD_NO_PROCEDURE;

/* The id of a first step that frees a full disk, and so runs before any mark is written. */
#define STEP_FREE_SPACE "make-room"

/* These are for the guards, `plan`, the steps and `report`. */

bool procedure_is_urgent(const Task *task);
bool procedure_is_resumed(const Task *task);
bool procedure_rolls_back(const Task *task);         /* --rollback is given */
bool procedure_has_begun_rollback(const Task *task); /* then only --rollback carries on */

/* Of the steps on the way forward, in this run or an earlier one. */
bool procedure_has_begun(const Task *task, const char *step_id);
bool procedure_has_done(const Task *task, const char *step_id);

/* From `plan`: has a step that was done run again. */
void procedure_repeat(Task *task, const char *step_id);

/* From `plan`: once that step has begun, the mark no longer offers --rollback. */
void procedure_no_rollback_from(Task *task, const char *step_id);

/* Small facts, a few kilobytes in all. They are copied, and saved when a step next begins,
 * so `plan` may set them too. Results last as long as the task; NULL or UNKNOWN if unset. */
void procedure_set(Task *task, const char *key, const char *value);
void procedure_set_number(Task *task, const char *key, Number value);
const char *procedure_get(const Task *task, const char *key);
Number procedure_get_number(const Task *task, const char *key);

/* Those that give false set the task's error. */

bool procedure_save(Task *task); /* from a step: saves the notes now */

/* As shared_state_save_record(), from a step, but these go when the procedure ends. That is before
 * `report`, so load them in `plan` or a step. */
bool procedure_save_record(Task *task, const char *name, const char *text);
bool procedure_load_record(Task *task, const char *name, char **text);

/* From a step that is about to fail: nothing is left to carry on, so the mark goes. */
void procedure_end(Task *task);

#endif
