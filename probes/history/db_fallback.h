/* Keeps one history database usable at all times. Normally that is the pair's file. A damaged file
 * is renamed to history.db.damaged and replaced by a new one. After any other failure the history
 * continues in memory, and the file is tried again every minute. */
#ifndef AMQTOP_HISTORY_DB_FALLBACK_H
#define AMQTOP_HISTORY_DB_FALLBACK_H

#include <sys/types.h>

#include "probes/history/load_recent.h"

/* Returns the path of the pair's history file, in the arena; or NULL. On an NFS mount whose locks
 * are local, each machine has a file of its own, which begins as a copy of the shared file. */
char *history_path(Arena *arena, const char *pair, Error *error);

/* For tests: the same, with `mounts` in place of /proc/self/mountinfo. */
char *history_path_by_mounts(Arena *arena, const char *pair, const char *mounts, Error *error);

typedef struct {
    const PairConfig *pair;
    Database db;
    const LoadedHistory *loaded; /* never NULL */
    Number budget;               /* for the records, in bytes */

    Arena *arena;
    const char *path;      /* NULL while the state directory cannot be created */
    ino_t inode;           /* of the file that was opened */
    Number loaded_version; /* see version_of(); UNKNOWN if `loaded` must be read again */
    WallTime loaded_at;
    WallTime failed_at;
    Error problem;
} DbFallback;

void db_fallback_open(DbFallback *fallback, const PairConfig *pair, WallTime now);
void db_fallback_close(DbFallback *fallback);

/* Updates `loaded`, and returns from memory to the file if a retry is due. */
void db_fallback_refresh(DbFallback *fallback, WallTime now);

/* Calls `write` in a transaction in which `loaded` is up to date. If the transaction fails, the
 * call is repeated on the database that replaces the failed one. */
typedef void HistoryWriter(DbFallback *fallback, const void *argument);
void db_fallback_write(DbFallback *fallback, WallTime now, HistoryWriter *write,
                       const void *argument);

#endif
