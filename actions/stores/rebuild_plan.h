/* X */
#ifndef AMQTOP_ACTIONS_STORES_REBUILD_PLAN_H
#define AMQTOP_ACTIONS_STORES_REBUILD_PLAN_H

#include "actions/common/depth_check.h"
#include "actions/stores/store_work.h"
#include "probes/kahadb/scan/corrections.h"

/* How a broker was when the procedure began. */
typedef enum {
    FOUND_WELL,    /* it served, or waited for the lock */
    FOUND_AILING,  /* down or failing, while no broker served: the index may be to blame */
    FOUND_RESTING, /* down, while the other served */
    FOUND_HELD,
} Found;

/* What stands against a rebuild. Each is a sentence, or NULL. */
typedef struct {
    const char *unscanned, *journal, *loss, *room;
} Objections;

/* A store whose journals could be read. */
typedef struct {
    const StorePart *part;
    Corrections corrections; /* found, and not yet written */
} SurveyedStore;

typedef struct {
    StoreWork work;
    size_t first; /* the broker that is stopped last, and replays */
    Found found[PAIR_SIZE];
    bool moved_before;   /* an earlier run began to move the index */
    bool started_before; /* and to start a broker on the new one */
    bool clears_temp; /* the disk is so full that stale files must go before anything is written */
    DepthRecord record;
    ARRAY(SurveyedStore) stores; /* by the latest survey */
    Objections objections;
    Strings corrected; /* what this run has put right in the replay, as sentences */
    Strings unstored;  /* the queues and subscriptions that had more than the store, as sentences */
    DepthCheck check;
    size_t queues_made; /* again, after the replay */
    bool put_back;      /* by --rollback */
} Rebuild;

#define DISTRUST_INDEX "--distrust-index"

enum { REBUILD_MOVES = FILES_INDEX | FILES_TEMP };

/* rebuild_plan.c */

/* Scans the journals into a new record, compares that with what the broker `counted` before, and
 * sets the objections. With `saying`, the plan gets what a replay will lose, bring back or have
 * corrected; without, both brokers are stopped. False only if cancelled. */
bool rebuild_survey(Task *task, const DepthRecord *counted, bool saying);

/* rebuild_costs.c */

BackupSpec rebuild_backup_spec(const Task *task);
Number rebuild_index_bytes(const StoreFiles *files); /* UNKNOWN if no part has an index */

/* After the survey: says the time, the backlog and the room, and may set that objection. */
bool rebuild_say_costs(Task *task);

/* How long that broker's latest start took from the lock on, by its log; or UNKNOWN. */
Millis rebuild_opening_time(const Task *task, size_t broker);

/* rebuild_guards.c */

extern const Guard GUARD_REBUILD_UNSCANNED, GUARD_REBUILD_JOURNAL, GUARD_REBUILD_LOSS,
    GUARD_REBUILD_ROOM; /* there is no such objection */

/* The first of the survey's that the operator has not overridden, or NULL. */
const char *rebuild_objection(const Task *task);

/* The first few lines, by plan_note() or report_note(). */
typedef void Say(Task *task, Tone tone, const char *label, const char *format, ...)
    PRINTF_LIKE(4, 5);
void rebuild_say_list(Task *task, Say *say, Tone tone, const char *label, Strings lines);

#endif
