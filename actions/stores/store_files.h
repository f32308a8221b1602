/* Which folders and files make up the pair's store, as one host sees them. Nothing here changes
 * anything. Results last as long as the task; those that give false or NULL set its error. */
#ifndef AMQTOP_ACTIONS_STORE_FILES_H
#define AMQTOP_ACTIONS_STORE_FILES_H

#include "actions/engine/task.h"
#include "probes/kahadb/scan/store_scanner.h"

enum { PARTS_IN_A_CALL = 50 }; /* of a script, whose arguments have a limit */

typedef struct {
    Number id;
    Number length, bytes; /* as `ls` shows it, and as it fills the disk */
    WallTime written_at;  /* by the storage's clock */
} JournalEntry;

/* One KahaDB: a plain store, a child of mKahaDB, or its txStore. */
typedef struct {
    StoreKind kind;
    const char *directory, *filter, *label; /* as in a Store */
    const char *path, *index_path;          /* the same, unless there is an indexDirectory */
    const char *archive_path; /* where archiveDataLogs puts journals, whether or not that is on */
    bool archives;            /* it is on, or may be */
    bool disused;             /* no filter of activemq.xml leads to it any more */
    ARRAY(JournalEntry) journals;  /* by id */
    Number journal_bytes;          /* on disk, as are the next two */
    Number index_files_bytes;      /* db.data, db.redo and db.free */
    Number temp_bytes, temp_files; /* `*.tmp` */
    Number index_bytes;            /* the length of db.data; UNKNOWN if there is none */
} StorePart;

typedef struct {
    size_t broker;          /* on whose host the paths are */
    const char *root;       /* the folder that holds `lock` */
    bool through_process;   /* the paths lead through /proc into a container, and end with it */
    WallTime locked_at;     /* the mtime of `lock`, or UNKNOWN */
    ARRAY(StorePart) parts; /* by directory; also those whose folder is empty */
} StoreFiles;

/* "kahadb": the store is a KahaDB or an mKahaDB, and a seen host says where it is. */
extern const Guard GUARD_KAHADB;

/* A host to work on, or NO_BROKER: that of a broker that holds the store, else one that sees it. */
size_t store_files_host(Task *task);

/* Lists the store now, whether or not a broker runs. `name` is a directory or a filter; with NULL
 * it is every part, txStore included. The scheduler's store is never a part. */
bool store_files_find(Task *task, size_t broker, const char *name, StoreFiles *files);

/* The parts of `files` as the other host sees them, if it has an indexDirectory or a
 * directoryArchive outside the store's folder. Such a folder may be on that host's own disk. There
 * are none otherwise, or if that host is fenced. */
bool store_files_of_other_host(Task *task, const StoreFiles *files, StoreFiles *other);

/* "other-index": if there is an indexDirectory, the other host's can be moved too. It can be
 * overridden, for a fenced host. */
extern const Guard GUARD_OTHER_INDEX;

/* Where a backup in `directory` has the part's journals and index, side by side: `directory` itself
 * for a plain KahaDB. So a backup looks like a store, and can be read as one. */
const char *store_part_path_in(Arena *arena, const StorePart *part, const char *directory);

/* Both scan the part's journals. NULL sets `error`, and not the task's. The caller passes the
 * ledger, which is large, to store_scanner_free(); its result lasts as long as the task. With
 * `distrust_index`, or on a contested store, what the index has as deleted and the journals do not
 * is still pending. */
StoreScanner *store_open_scanner(Task *task, const StoreFiles *files, const StorePart *part,
                                 bool distrust_index, Error *error);
const StoreScan *store_scan(Task *task, const StoreFiles *files, const StorePart *part,
                            Error *error);

#endif
