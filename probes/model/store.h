/* What a host shows of the store's folder. StoreSample and StoreListing are shared values. */
#ifndef AMQTOP_MODEL_STORE_H
#define AMQTOP_MODEL_STORE_H

#include "probes/model/host.h"

/* Each second, the one small request to the store's mount. */
typedef struct {
    Reading reading;
    const char *path;
    WallTime clock;                         /* the host's, a moment before */
    Number pid;                             /* whose view of the mounts this is, or UNKNOWN */
    Tristate directory_exists, lock_exists; /* UNSEEN: this user may not look */
    const char *device, *lock_inode; /* as in a FileLock; they mean nothing on another host */
    WallTime lock_taken_at;          /* the file's content, else its mtime; or UNKNOWN */
    Tristate lock_writable;          /* by the broker's user */
    const char *why_not_writable;
    Tristate contested_marker;
    Markers markers;
    const char *owner;     /* of the lock, else of the folder: a name, or #UID */
    const char *host_name; /* as the host calls itself */
    Filesystem filesystem;
    const char
        *nearest_directory; /* if the store's folder was not found: the nearest above it that was */
    const char *nearest_permissions; /* of that one, such as "root:root 755" */

    /* Two hosts see one store if they read the same here at the same time. Either may be NULL. */
    const char *content_stamp; /* the lock's content; with no file locker, the index's header */
    const char *inode_stamp;   /* the lock's inode and mtime */
    bool ignores_lock;         /* it has no file locker */
    const char *unused_lock;   /* then the lock's content, or "none" with no such file; or NULL */
    Millis stamp_since;
} StoreSample;

typedef struct {
    const char *path;
    Number journal_files;
    Number allocated_bytes, apparent_bytes; /* of the journals */
    Number index_bytes;                     /* UNKNOWN if it has no index */
} StoreDirectory;

/* A `*.tmp` file: the spill of a large index transaction. */
typedef struct {
    const char *path;
    Number bytes;
    WallTime written_at; /* its mtime */
} TempFile;

/* The file by which two hosts can tell whether they share a folder: the scheduler's `lock`, or an
 * index's db.data. */
typedef struct {
    bool listed;          /* false if this user may not look, or no such folder is configured */
    const char *inode;    /* NULL if the file does not exist */
    const char *checksum; /* of its first 4 KiB */
} DirectoryStamp;

/* Every few seconds: each folder with a journal or an index in it. */
typedef struct {
    Reading reading;
    const char *path;
    ARRAY(StoreDirectory) directories; /* sorted by path */
    ARRAY(TempFile) temp_files;
    DirectoryStamp scheduler;
    ARRAY(DirectoryStamp) indexes; /* one for each indexDirectory, in the order of activemq.xml */
    WallTime config_edited_at;     /* as an Installation's `edited_at`, but now; or UNKNOWN */
} StoreListing;

#endif
