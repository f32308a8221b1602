/* What a host shows of the store directory. StoreSample and StoreListing are shared values. */
#ifndef AMQTOP_MODEL_STORE_H
#define AMQTOP_MODEL_STORE_H

#include "probes/model/host.h"

/* The one small request that goes to the store's mount every second. */
typedef struct {
    Reading reading;
    const char *path;
    WallTime clock; /* the host's clock, just before the request */
    Number pid;     /* the process through whose mounts the store was read, or UNKNOWN */
    Tristate directory_exists, lock_exists; /* TRI_UNKNOWN if access is denied */
    const char *device, *lock_inode; /* as in a FileLock; they mean nothing on another host */
    WallTime lock_taken_at;          /* the lock file's content, or else its mtime; or UNKNOWN */
    WallTime lock_created_at;        /* to the second; not positive if unknown */
    Tristate lock_writable;          /* by the broker's user */
    const char *why_not_writable;
    Tristate contested_marker;
    Markers markers;
    const char *owner;     /* of the lock file, or else of the directory: a name, or #UID */
    const char *host_name; /* as the host calls itself */
    Filesystem filesystem;
    /* If the store directory was not found, the nearest directory above it that was. */
    const char *nearest_directory;
    const char *nearest_permissions; /* of `nearest_directory`, such as "root:root 755" */

    /* Two hosts see the same store if they read the same stamps at the same time. Either stamp may
     * be NULL. */
    /* The lock file's content; without a file locker, the index's header. */
    const char *content_stamp;
    const char *inode_stamp; /* the lock file's inode and mtime */
    bool ignores_lock;       /* the broker has no file locker */
    /* In that case the lock file's content, or "none" if it is missing; or NULL. */
    const char *unused_lock;
    Millis stamp_since;
} StoreSample;

typedef struct {
    const char *path;
    Number journal_files;
    Number allocated_bytes, apparent_bytes; /* of the journals */
    Number index_bytes;                     /* UNKNOWN if it has no index */
} StoreDirectory;

/* A `*.tmp` file, to which KahaDB spills a large index transaction. */
typedef struct {
    const char *path;
    Number bytes;
    WallTime written_at; /* its mtime */
} TempFile;

/* Identifies the file by which two hosts can tell whether they share a directory: the scheduler's
 * `lock`, or an index's db.data. */
typedef struct {
    bool listed;          /* false if access is denied, or if no such directory is configured */
    const char *inode;    /* NULL if the file does not exist */
    const char *checksum; /* of the file's first 4 KiB */
} DirectoryStamp;

/* Each directory that contains a journal or an index. It is read every few seconds. */
typedef struct {
    Reading reading;
    const char *path;
    ARRAY(StoreDirectory) directories; /* sorted by path */
    ARRAY(TempFile) temp_files;
    DirectoryStamp scheduler;
    ARRAY(DirectoryStamp) indexes; /* one for each indexDirectory, in the order of activemq.xml */
    WallTime config_edited_at; /* the current value of an Installation's `edited_at`; or UNKNOWN */
    const struct BackupList *backups; /* on this host, as last measured; or NULL */
} StoreListing;

#endif
