/* What `contain` saves for `repair`: a record in JSON, backups of the store, and exports of the
 * brokers' memory. The record and the exports are in the store's .amqtop/ directory, where any
 * operator can find them. Only the store's owner can read the exports. Unless noted, a string here
 * may be NULL, and a number UNKNOWN. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_RECORD_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_RECORD_H

#include "actions/contain/memory_export.h"

enum { CONTAIN_RECORD_VERSION = 1 };

/* A backup of the store at one instant, with the store's own layout. */
typedef struct {
    const char *path;   /* relative to the store's directory, or absolute on the host of `broker` */
    const char *broker; /* the broker on whose host the backup was made */
    WallTime at;
} ContainBackup;

/* One of the two processes that wrote to the store. */
typedef struct {
    const char *broker;
    Number pid;
    WallTime started_at;    /* of the process, on its host's clock */
    WallTime opened_at;     /* when it opened the store for the split-brain, before any restart */
    MemoryExport memory;    /* `began_at` is UNKNOWN if the export was skipped */
    const char *store_file; /* the export, relative to the store's directory */
    const char *local;      /* the export on the machine that ran `contain` */
    /* The last reading of each start of the broker, oldest first. If a reading's `opened_at` is
     * later than this process's, an earlier start has ended, perhaps without being read. */
    ARRAY(BrokerCounters) counters;
} ContainedProcess;

/* The record of one run of `contain`. */
typedef struct {
    const char *id;            /* such as 20260302T091240Z-4211; never NULL */
    const char *by;            /* the operator, as USER@HOST */
    const char *cause;         /* a word such as "lock-deleted" */
    WallTime overlap_began_at; /* when both brokers became active */
    WallTime began_at;         /* when `contain` began */
    WallTime loser_stopped_at; /* UNKNOWN if `contain` did not see the loser stop */
    ContainedProcess survivor, loser;
    ARRAY(ContainBackup) kept; /* oldest first: from before the loser's stop, and from after it */
} ContainRecord;

typedef ARRAY(ContainRecord) ContainRecords;

/* Returns a record that begins now, in which everything else is unknown. */
ContainRecord contain_record_new(Task *task, const char *cause);

/* Returns NULL if there is no such record. */
ContainRecord *contain_records_find(ContainRecords all, const char *id);

/* Adds a reading, or replaces an earlier reading of the same start. Ignores a failed reading. */
void contained_process_add_counters(Arena *arena, ContainedProcess *process,
                                    BrokerCounters counters);

/* Convert to and from the stored form. */
char *contain_records_to_text(Arena *arena, ContainRecords all);
bool contain_records_from_text(Arena *arena, const char *text, ContainRecords *all, Error *error);

/* Loads every record since the store was last repaired, oldest first. There may be none. */
bool contain_records_load(Task *task, ContainRecords *all);

/* Adds the record to the stored ones, or replaces the stored record with the same id. */
bool contain_record_save(Task *task, const ContainRecord *record);

/* Exports the memory of `process`, which points into `record`, to a new file `process->local`. */
bool contain_export_memory(Task *task, const ContainRecord *record, ContainedProcess *process,
                           MemoryExportOptions options);

/* Copies `local`, if there is one to copy, into the store's directory, and sets `store_file`. */
bool contain_upload_export(Task *task, ContainedProcess *process, Millis limit);

/* Returns the path of the process's export on this machine, and fetches the file from the store if
 * necessary. `process->memory.saved` must not be 0. */
const char *contain_fetch_export(Task *task, const ContainRecord *record,
                                 const ContainedProcess *process);

/* Adds to the record a directory that store_back_up() has filled on the host of `broker`. */
void contain_add_backup(Task *task, ContainRecord *record, size_t broker, const char *directory);

/* Returns the absolute path of a backup, and sets `*broker` to one whose host can read it. */
const char *contain_find_backup(Task *task, const ContainBackup *backup, size_t *broker);

#endif
