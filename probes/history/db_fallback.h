/* Keeps one database usable at all times: the pair's file, a new one if that is damaged, or one in
 * memory until the file works again. */
#ifndef AMQTOP_HISTORY_DB_FALLBACK_H
#define AMQTOP_HISTORY_DB_FALLBACK_H

#include <sys/types.h>

#include "probes/history/load_recent.h"

/* The file's path in the arena, or NULL. On an NFS mount whose locks no other machine sees, this
 * machine has a file of its own, which begins as a copy of the shared one. */
char *history_path(Arena *arena, const char *pair, Error *error);

/* The same, by another file than /proc/self/mountinfo. */
char *history_path_by_mounts(Arena *arena, const char *pair, const char *mounts, Error *error);

typedef struct {
    const PairConfig *pair;
    Database db;
    const LoadedHistory *loaded; /* never NULL */
    Number budget;               /* for the records, in bytes */

    Arena *arena;
    const char *path; /* NULL while there is no folder for it */
    ino_t inode;      /* of the file that was opened */
    WallTime failed_at;
    Error problem;
} DbFallback;

void db_fallback_open(DbFallback *fallback, const PairConfig *pair, WallTime now);
void db_fallback_close(DbFallback *fallback);

/* Brings `loaded` up to date, and returns to the file if it is time to try. */
void db_fallback_refresh(DbFallback *fallback, WallTime now);

/* Runs `write` in a transaction in which `loaded` is up to date; again elsewhere if that fails. */
typedef void HistoryWriter(DbFallback *fallback, const void *argument);
void db_fallback_write(DbFallback *fallback, WallTime now, HistoryWriter *write,
                       const void *argument);

#endif
