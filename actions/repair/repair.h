/* What the files of `repair` share. Those calls that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_REPAIR_H
#define AMQTOP_ACTIONS_REPAIR_H

#include "actions/common/read_back.h"
#include "actions/contain/contain_record.h"
#include "actions/repair/merge.h"
#include "actions/stores/store_backup.h"
#include "probes/kahadb/scan/store_scanner.h"

/* The cause of the Containment in which a repair keeps its own browse and copy. */
#define REPAIR_CAUSE "repair"

/* The note of how many containments there were when the new store was built. */
#define NOTE_RECORDS_USED "records_used"

/* The note of when the logs show two brokers active, for a split-brain that was not contained. */
#define NOTE_SPLIT_AT "split_at"

/* The note of the OpenWire version in which the new store was written. */
#define NOTE_VERSION "openwire_version"

/* The scan of a store that has no damage, and that no broker is writing to. */
typedef struct {
    const RepairStore *store;
    StoreScanner *scanner;
} IntactStore;

typedef struct {
    size_t survivor; /* the broker that is stopped last, and started */
    StoreFiles files;
    const char *directory; /* has before-stop/, new/ and old/ */
    bool contested;
    Strings disused; /* the stores that no filter leads to, which `files` leaves out */

    /* The latest gathering. */
    RecordIndex *index; /* NULL before the first */
    MergeResult merge;
    Strings sources;    /* a sentence for each */
    Strings unreadable; /* those that could not be read, with the cause */
    Strings kept;       /* the folders of the copies */
    KahaSource *readers[PAIR_SIZE];
    ARRAY(IntactStore) intact_stores; /* until they have been compared with the ruling */
    Strings witnesses;                /* those that the ruling was compared with, as phrases */
    Strings shortfalls;               /* what they have and it lacks, as sentences */

    bool built; /* `merge` is what the new store was made from */
    ReadBack read_back;
    const char *unverified; /* why not, or NULL once it is verified */
} Repair;

/* Within the repair's folder. */
const char *repair_path(Task *task, const char *name);

/* Lists the store's files again, after anything that may have changed them. */
bool repair_list_files(Task *task);

/* guards.c */

bool repair_has_cause(const RecordIndex *index); /* the store is contested or damaged */

extern const Guard GUARD_REPAIR_CAUSE, GUARD_REPAIR_SOURCES, GUARD_REPAIR_ROOM,
    GUARD_REPAIR_SHORTFALL;

/* swap.c */

bool repair_plan_swap(Task *task);
bool repair_plan_rollback(Task *task);
BackupSpec repair_last_copy(Task *task); /* of the journals, just before the survivor's stop */

/* repair_read_and_merge.c */

typedef enum {
    READ_FOR_PLAN,   /* with a browse of its own, which is not kept */
    READ_FOR_BUILD,  /* both brokers are down */
    READ_AFTER_SWAP, /* the same again, from where the old files have gone */
} ReadPhase;

/* Reads every source, and makes the ruling. */
bool repair_read_and_merge(Task *task, ReadPhase phase);

/* Saves the survivor's memory into a new record, if it serves. */
bool repair_browse(Task *task, ContainRecord *fresh);

/* Adds a second reading of the survivor's counters to that record. */
bool repair_count_again(Task *task, ContainRecord *fresh);

void repair_disconnect_readers(Task *task);

/* Takes the task's error as a source that is missing. A guard decides whether that matters. */
void repair_add_unreadable(Task *task, const char *what);

/* scans.c */

KahaStore repair_store_of(Task *task, const StorePart *part, ReadPhase phase);

/* Scans a store that is not contested, and tells the docket what only its index knows. */
bool repair_scan_old(Task *task, const KahaStore *store, KahaSource *reader, bool live);
void repair_free_scans(Repair *repair);

/* Once there is a ruling: sets `witnesses` and `shortfalls`. It may make the ruling again. */
bool repair_cross_check(Task *task);

/* Fails unless a scan of the new journals in `directory` finds just what the ruling has for them.
 */
bool repair_scan_new(Task *task, const RepairStore *store, const char *directory);

/* Fails if there is a shortfall, unless --unverified is given. */
bool repair_check_shortfalls(Task *task);

/* sources_memory.c */

/* False if not all that was saved could be read. */
bool repair_read_memory(Task *task, const ContainRecord *record, const ContainedProcess *process,
                        unsigned found_in);

/* What the broker's own figures say of each queue. It takes every lane to be in the docket. */
void repair_note_figures(RecordIndex *index, const MemoryExport *memory, unsigned found_in,
                         bool is_loser);

/* build.c */

bool repair_build(Task *task, void *unused);
const char *repair_build_command(Task *task);

/* Whether, by the latest listing, a broker has finished opening a store since the build. */
bool repair_was_opened(const Task *task);

/* verify.c */

/* Compares the broker's queues and subscriptions with the ruling, reads a message back from each
 * store, and sets `unverified`. */
bool repair_compare(Task *task);

/* summary.c */

void repair_summarize_plan(Task *task);
bool repair_save_report(Task *task);
void repair_summarize_result(Task *task);

#endif
