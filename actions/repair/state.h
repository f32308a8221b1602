/* The state of a repair, which all its steps share.
 *
 * `amqtop repair` builds a new store from all that is left of a contested or corrupt one, and never
 * writes to the old files. It is a procedure, so any step can be interrupted and resumed:
 *
 *   repair.c    plans the steps; the plan already reads and merges every source
 *   swap.c      stops the loser, saves the survivor's memory and journals, and stops it too
 *   build.c     reads and merges again (sources.c), cross-checks the result (scans.c), and
 *               writes the new journal files next to the old ones (write_journal.c)
 *   swap.c      moves the old files aside and the new ones in; the survivor then replays them
 *   verify.c    compares what the survivor found with the merge
 *   summary.c   prints the result, and saves the report
 *
 * Which messages are kept is decided without any I/O, by merge.c and the modules that it includes.
 * Start there. A function that takes a Task and returns false has set the task's error. */
#ifndef AMQTOP_ACTIONS_REPAIR_STATE_H
#define AMQTOP_ACTIONS_REPAIR_STATE_H

#include "actions/common/read_back.h"
#include "actions/repair/merge_result.h"
#include "actions/stores/store_backup.h"
#include "probes/kahadb/scan/store_scanner.h"

/* The `cause` of the ContainRecord in which a repair saves its own browse and copy. */
#define REPAIR_CAUSE "repair"

/* Procedure note: how many ContainRecords there were when the new store was built. */
#define NOTE_RECORDS_USED "records_used"

/* Procedure note: when the logs show two active brokers, for a split-brain with no containment. */
#define NOTE_SPLIT_AT "split_at"

/* Procedure note: the OpenWire version in which the new store was written. */
#define NOTE_VERSION "openwire_version"

/* The scan of a store that has no damage, and that no broker is writing to. */
typedef struct {
    const RepairStore *store;
    StoreScanner *scanner;
} IntactStore;

typedef struct {
    size_t survivor; /* the broker that is stopped last, and started on the new store */
    StoreFiles files;
    const char *directory; /* the repair's own, with before-stop/, new/ and old/ */
    bool contested;
    Strings disused; /* the stores that no mKahaDB filter leads to; `files` leaves them out */

    /* Set by the latest repair_read_and_merge(). */
    RecordIndex *index; /* NULL before the first call */
    MergeResult merge;
    Strings sources;    /* a sentence for each source */
    Strings unreadable; /* a sentence for each source that could not be read */
    Strings backups;    /* the directories of the copies */
    KahaSource *readers[PAIR_SIZE];
    ARRAY(IntactStore) intact_stores; /* until they have been compared with the merge */
    Strings cross_checks;             /* a phrase for each check that was made */
    Strings shortfalls;               /* a sentence for each check that found more */

    bool built; /* `merge` is what the new store was built from */
    ReadBack read_back;
    const char *unverified; /* why the repair is not verified; NULL once it is */
} Repair;

/* A path within the repair's directory, in the task's arena. */
const char *repair_path(Task *task, const char *name);

/* Lists the store's files again. Call it after anything that may have changed them. */
bool repair_list_files(Task *task);

typedef enum {
    READ_FOR_PLAN,   /* with a browse of its own, which is not saved */
    READ_FOR_BUILD,  /* both brokers are stopped */
    READ_AFTER_SWAP, /* the same sources again, from where the old files were moved */
} ReadPhase;

/* Where the old files of one store are in `phase`. */
KahaStore repair_store_of(Task *task, const StorePart *part, ReadPhase phase);

/* The reader for that broker's host, which the task owns; NULL on failure. */
KahaSource *repair_reader(Task *task, size_t broker);

/* Closes the readers' SSH sessions, of which sshd allows few. The next read reconnects. */
void repair_disconnect_readers(Task *task);

#endif
