/* The state of one `rebuild-index`, and the survey that predicts what the rebuild will do: what it
 * would lose, bring back or have to correct, and how much time and disk space it takes. The survey
 * runs twice: for the plan, and again with both brokers stopped, when its counts are exact. */
#ifndef AMQTOP_ACTIONS_STORES_REBUILD_PLAN_H
#define AMQTOP_ACTIONS_STORES_REBUILD_PLAN_H

#include "actions/common/depth_check.h"
#include "actions/stores/store_work.h"
#include "probes/kahadb/scan/corrections.h"

/* The state of a broker when the procedure began. A rollback restores it. */
typedef enum {
    WAS_RUNNING, /* active, or waiting for the lock */
    WAS_FAILING, /* down or failing while no broker was active, perhaps because of the index */
    WAS_STOPPED, /* down while the other broker was active */
    WAS_HELD,
} InitialState;

/* The reasons against a rebuild, one for each of its guards. Each is a sentence, or NULL. */
typedef struct {
    const char *unscanned, *journal, *loss, *space;
} Objections;

/* A store whose journal files could be read. */
typedef struct {
    const StorePart *part;
    Corrections corrections; /* found, and not yet written */
} SurveyedStore;

/* `task->state`. Everything in it lasts as long as the task. */
typedef struct {
    StoreWork work;
    size_t first; /* the broker that is stopped last and started first, and so runs the replay */
    InitialState initial[PAIR_SIZE];
    bool moved_before;   /* An earlier run began to move the index. */
    bool started_before; /* A broker may already have run on the new index. */
    bool clears_temp;    /* The disk is so full that stale files must be moved before any write. */
    DepthRecord record;
    ARRAY(SurveyedStore) stores; /* from the latest survey */
    Objections objections;
    Strings corrected; /* what this run has corrected in the replay, as sentences */
    Strings unstored;  /* the destinations that had more messages than the store, as sentences */
    DepthCheck check;
    size_t queues_created; /* empty queues that were created again after the replay */
    bool put_back;         /* --rollback has put the old index back. */
} Rebuild;

#define DISTRUST_INDEX "--distrust-index"

enum { REBUILD_MOVES = FILES_INDEX | FILES_TEMP }; /* what a rebuild moves out of the store */

/* Scans the journal files into a new `record`, compares that with the depths that the broker
 * `counted`, and sets the objections. With `for_plan`, it adds its results to the plan. Without
 * that, both brokers must be stopped. Returns false only if cancelled. */
bool rebuild_survey(Task *task, const DepthRecord *counted, bool for_plan);

/* Adds the outage to the plan. Its estimate is better after the survey. */
void rebuild_plan_outage(Task *task);

/* Call this after the survey. Adds the time, the backlog and the free space to the plan, and may
 * set `objections.space`. False sets the task's error. */
bool rebuild_plan_costs(Task *task);

/* Adds the steps that hold and stop both brokers, the standby first. `between` may be NULL. */
bool rebuild_plan_stops(Task *task, const Step *between);

/* Each guard fails if there is the matching objection. */
extern const Guard GUARD_REBUILD_UNSCANNED, GUARD_REBUILD_JOURNAL, GUARD_REBUILD_LOSS,
    GUARD_REBUILD_SPACE;

/* The first objection from the survey that the operator has not overridden, or NULL. */
const char *rebuild_objection(const Task *task);

BackupSpec rebuild_backup_spec(const Task *task);
Number rebuild_index_bytes(const StoreFiles *files); /* UNKNOWN if no part has an index */

/* Adds the first few of `lines` through `note`. */
void rebuild_note_list(Task *task, NoteFunction *note, Tone tone, const char *label, Strings lines);

#endif
