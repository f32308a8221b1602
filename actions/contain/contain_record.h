/* What `contain` saved, for `repair`. The record and the files are in the store's `.amqtop/`, where
 * any operator finds them, and only the store's owner can read the messages. A string may be NULL
 * and a number UNKNOWN. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_RECORD_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_RECORD_H

#include "actions/contain/memory_export.h"

enum { CONTAIN_RECORD_VERSION = 1 };

/* The store at one instant, with the store's own layout. */
typedef struct {
    const char *path;   /* within the store's folder; or absolute, on the host of `broker` */
    const char *broker; /* through whose host it was made */
    WallTime at;
} ContainBackup;

/* One of the two processes that wrote to the store. */
typedef struct {
    const char *broker;
    Number pid;
    WallTime started_at;    /* of the process, by its host's clock */
    WallTime opened_at;     /* when it opened the store for the split-brain, before any restart */
    MemoryExport memory;    /* `began_at` is UNKNOWN if it was skipped */
    const char *store_file; /* its messages, within the store's folder */
    const char *local;      /* the same on the machine that ran `contain` */
    /* The last reading of each start of the broker, oldest first. A start whose `opened_at` is
     * later than the contender's follows one that ended meanwhile, and which may not have been
     * read. */
    ARRAY(BrokerCounters) counters;
} ContainedProcess;

typedef struct {
    const char *id; /* such as 20260302T091240Z-4211; never NULL */
    const char *by;
    const char *cause; /* a word, such as "lock-deleted" */
    WallTime overlap_began_at, began_at;
    WallTime
        loser_stopped_at; /* UNKNOWN if `contain` did not get so far, or it was killed before */
    ContainedProcess survivor, loser;
    ARRAY(ContainBackup) kept; /* oldest first: before the loser's stop, and again after it */
} ContainRecord;

typedef ARRAY(ContainRecord) ContainRecords;

ContainRecord *contain_records_find(ContainRecords all, const char *id); /* or NULL */

/* Adds a reading, in place of an earlier one of the same start. One that failed is ignored. */
void contained_process_add_counters(Arena *arena, ContainedProcess *contender,
                                    BrokerCounters counters);

/* The stored form. */
char *contain_records_to_text(Arena *arena, ContainRecords all);
bool contain_records_from_text(Arena *arena, const char *text, ContainRecords *all, Error *error);

/* Results are in the task's arena. Those that give false or NULL set the task's error. */

/* Each one since the store was last repaired, oldest first; there may be none. */
bool contain_records_load(Task *task, ContainRecords *all);

/* Adds it, or replaces the one with its id. */
bool contain_record_save(Task *task, const ContainRecord *record);

/* One that begins now, of which nothing else is known yet. */
ContainRecord contain_record_new(Task *task, const char *cause);

/* Saves the memory of a contender, which is one of the containment's two, into a new `local`. */
bool contain_export_memory(Task *task, const ContainRecord *record, ContainedProcess *contender,
                           MemoryExportOptions order);

/* Copies `local` into the store's folder and sets `store_file`, unless there is nothing to copy. */
bool contain_upload_export(Task *task, ContainedProcess *contender, Millis limit);

/* A message file on this machine with the contender's `memory.saved` messages, which must not be 0.
 * It is fetched from the store unless it is here. */
const char *contain_fetch_export(Task *task, const ContainRecord *record,
                                 const ContainedProcess *contender);

/* Adds a folder that store_back_up() has filled, on that broker's host, to `kept`. */
void contain_add_backup(Task *task, ContainRecord *record, size_t broker, const char *directory);

/* The absolute path of a kept store, and in `*broker` a host on which it can be read. */
const char *contain_find_backup(Task *task, const ContainBackup *kept, size_t *broker);

#endif
