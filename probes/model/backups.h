/* The backups that amqtop's actions have left, on this machine and on the brokers' hosts. */
#ifndef AMQTOP_MODEL_BACKUPS_H
#define AMQTOP_MODEL_BACKUPS_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/config/pair.h"

/* A directory has this suffix while it is removed, so that the rest is never taken for a backup. */
#define REMOVING_SUFFIX ".removing"

enum { THIS_MACHINE = PAIR_SIZE };

typedef enum {
    BACKUP_MESSAGES, /* a file of the messages that an action removed */
    BACKUP_ROTATION, /* a file of the messages that a rotation sent again */
    BACKUP_MEMORY,   /* a file of the messages in a broker's memory, for `repair` */
    BACKUP_STORE,    /* a directory of journal files and indexes */
} BackupKind;

typedef struct {
    const char *name, *path;
    size_t host; /* the broker whose host has the path, or THIS_MACHINE */
    BackupKind kind;
    const char *action;     /* that made it */
    WallTime made_at;       /* by its name */
    WallTime changed_at;    /* the later of `made_at` and its last write */
    Number bytes;           /* on disk */
    Number own_bytes;       /* without the files that are hard links to the store's or another's */
    Number messages;        /* UNKNOWN except for a file on this machine */
    bool in_store;          /* the path is within the store's `.amqtop/` */
    bool in_backup_dir;     /* otherwise, outside the store, it is in an indexDirectory */
    const char *filesystem; /* its mount point; NULL on this machine */
    Number free_bytes, total_bytes; /* of that filesystem, or UNKNOWN */
    bool has_journals;              /* a backup of a store has that store's journal files */
    const char *kept_because;       /* a clause that says why it must stay; or NULL */
    const char *caution;            /* a clause that says why it is removed only by name; or NULL */
    Strings undo;                   /* commands that run as they are */
    const char *note;               /* what else to know before using it, as a sentence; or NULL */
    const char *export;  /* the command that reads the messages of a store, with QUEUE; or NULL */
    const char *restore; /* the command that sends those messages again, with FILE; or NULL */
} ListedBackup;

/* A shared value. */
typedef struct BackupList {
    ARRAY(ListedBackup) backups;
    Strings missing; /* each place that could not be listed, with the cause and the fix */
    /* The names of the files in the store's `.amqtop/` that show unfinished or unverified work. */
    Strings markers;
    bool markers_known;
} BackupList;

/* Sets the name, the kind, the action and `made_at`, and makes every number UNKNOWN. Returns false
 * unless `name`, which is borrowed, is exactly such a name as amqtop gives to a backup. */
bool backup_from_name(const char *name, ListedBackup *backup);

const char *backup_kind_name(BackupKind kind); /* as in the JSON */

#endif
