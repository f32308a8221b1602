/* What the files of `repair` share. Those calls that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_REPAIR_STATE_H
#define AMQTOP_ACTIONS_REPAIR_STATE_H

#include "actions/common/read_back.h"
#include "actions/repair/merge_result.h"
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
    Strings backups;    /* the folders of the copies */
    KahaSource *readers[PAIR_SIZE];
    ARRAY(IntactStore) intact_stores; /* until they have been compared with the ruling */
    Strings cross_checks;             /* those that the ruling was compared with, as phrases */
    Strings shortfalls;               /* what they have and it lacks, as sentences */

    bool built; /* `merge` is what the new store was made from */
    ReadBack read_back;
    const char *unverified; /* why not, or NULL once it is verified */
} Repair;

/* Within the repair's folder. */
const char *repair_path(Task *task, const char *name);

/* Lists the store's files again, after anything that may have changed them. */
bool repair_list_files(Task *task);

typedef enum {
    READ_FOR_PLAN,   /* with a browse of its own, which is not kept */
    READ_FOR_BUILD,  /* both brokers are down */
    READ_AFTER_SWAP, /* the same again, from where the old files have gone */
} ReadPhase;

/* Where the old files of one store are in `phase`. */
KahaStore repair_store_of(Task *task, const StorePart *part, ReadPhase phase);

/* The reader for that broker's host, which the task owns; NULL on failure. */
KahaSource *repair_reader(Task *task, size_t broker);

/* Closes the readers' SSH sessions, of which sshd allows few. The next read reconnects. */
void repair_disconnect_readers(Task *task);

#endif
