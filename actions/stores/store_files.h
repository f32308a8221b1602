/* actions/stores/ works on a KahaDB store's files, over SSH. It has the actions `rebuild-index` and
 * `discard-store`, and two modules that `contain` and `repair` use too: this one lists a store, and
 * store_backup.h copies and moves its files. No store file is ever deleted without a copy.
 *
 * A store consists of parts. A plain KahaDB is one part. An mKahaDB has a part for each child store
 * and one for its txStore. The paths in a listing are those of one host.
 *
 * Nothing in this module changes anything. Results last as long as the task. A function that
 * returns false or NO_BROKER sets the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_FILES_H
#define AMQTOP_ACTIONS_STORE_FILES_H

#include "actions/engine/task.h"
#include "probes/kahadb/scan/store_scanner.h"

enum { PARTS_IN_A_CALL = 50 }; /* keeps a script's arguments within the host's limit */

typedef struct {
    Number id;
    Number length;       /* bytes, as `ls` shows it */
    Number bytes;        /* on disk, which is less for a sparse file */
    WallTime written_at; /* by the storage's clock */
} JournalEntry;

typedef struct {
    StoreKind kind;
    const char *directory, *filter, *label; /* as in a Store */
    const char *path, *index_path;          /* equal, unless there is an indexDirectory */
    const char *archive_path;      /* where archiveDataLogs puts journal files, even if it is off */
    bool archives;                 /* archiveDataLogs is on, or may be. */
    bool disused;                  /* No filter in activemq.xml leads to this part any more. */
    ARRAY(JournalEntry) journals;  /* sorted by id */
    Number journal_bytes;          /* on disk, as are the next two */
    Number index_files_bytes;      /* db.data, db.redo and db.free */
    Number temp_bytes, temp_files; /* `*.tmp` */
    Number index_bytes;            /* the length of db.data; UNKNOWN if there is none */
} StorePart;

typedef struct {
    size_t broker;    /* The paths are on this broker's host. */
    const char *root; /* the directory that contains `lock` */
    /* The paths lead through /proc/PID/root into a container, and vanish with the broker. */
    bool through_process;
    WallTime locked_at;     /* the mtime of `lock`, or UNKNOWN */
    ARRAY(StorePart) parts; /* sorted by directory, and including empty ones */
} StoreFiles;

/* "kahadb": the store is a KahaDB or an mKahaDB, and a reachable host knows where it is. */
extern const Guard GUARD_KAHADB;

/* "other-index": if there is an indexDirectory, the other host's index can be moved too. This can
 * be overridden for a fenced host. */
extern const Guard GUARD_OTHER_INDEX;

/* Prefers a host whose mount responds, and then one whose broker has the store open. */
size_t store_files_host(Task *task);

/* Lists the store now, whether or not a broker runs. `name` selects one part by its directory or
 * its filter. NULL selects every part, including txStore. The scheduler's store is never a part. */
bool store_files_find(Task *task, size_t broker, const char *name, StoreFiles *files);

/* Lists the parts of `files` as the other host sees them. That matters only if the other broker has
 * an indexDirectory or a directoryArchive, which may be on that host's own disk. Otherwise, or if
 * that host is fenced, `other` has no parts. */
bool store_files_of_other_host(Task *task, const StoreFiles *files, StoreFiles *other);

/* Where a backup in `directory` has the part's journal and index. For a plain KahaDB that is
 * `directory` itself. So a backup has the layout of a store, and can be read as one. */
const char *store_part_path_in(Arena *arena, const StorePart *part, const char *directory);

/* Both scan the part's journal files. NULL sets `error`, and not the task's error. The scanner is
 * large, so the caller passes it to store_scanner_free(); its result lasts as long as the task.
 * With `distrust_index`, or on a contested store, a message that only the index has as deleted
 * counts as pending. */
StoreScanner *store_open_scanner(Task *task, const StoreFiles *files, const StorePart *part,
                                 bool distrust_index, Error *error);
const StoreScan *store_scan(Task *task, const StoreFiles *files, const StorePart *part,
                            Error *error);

#endif
