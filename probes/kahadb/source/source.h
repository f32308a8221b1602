/* Read access to a store's files.
 *
 * probes/kahadb/source hides whether a store is on this machine (source_local.c) or on a broker's
 * host (source_ssh.c). A KahaSource finds stores, lists their journal files and reads ranges of
 * them, with a rate limit, progress reports and cancellation. It never writes. Only one thread may
 * use a source. Paths are absolute, and as the broker sees them. */
#ifndef AMQTOP_KAHADB_SOURCE_SOURCE_H
#define AMQTOP_KAHADB_SOURCE_SOURCE_H

#include <time.h>

#include "probes/base/buf.h"
#include "probes/base/number.h"
#include "probes/link/ssh.h"

typedef struct KahaSource KahaSource;

/* Every member may be zero. The pointers are borrowed for the life of the source. */
typedef struct {
    const Wakeup *cancel;
    Number rate; /* the most bytes per second; 0 for no limit */
    /* Called after each read. Both figures are bytes of the store that is being scanned. */
    void (*progress)(void *context, Number done, Number total);
    void *context;
} KahaSourceOptions;

/* Neither constructor does I/O. `pid` is the broker process whose view of the mounts is used, or
 * UNKNOWN. `sudo_user` may be NULL. The source borrows `ssh`, and opens a session of its own. */
KahaSource *kaha_source_local(KahaSourceOptions options);
KahaSource *kaha_source_ssh(Ssh *ssh, Number pid, const char *sudo_user, KahaSourceOptions options);
void kaha_source_free(KahaSource *source); /* takes NULL */

/* Closes the source's SSH session, of which sshd allows few. The next read opens another. */
void kaha_source_disconnect(KahaSource *source);

/* Makes a local path absolute. A path that does not exist is returned as it was typed. */
const char *kaha_local_path(Arena *arena, const char *typed);

/* A directory with journal files in it. */
typedef struct {
    /* "." for a plain KahaDB. With mKahaDB it is the name of the subdirectory, such as txStore. */
    const char *directory;
    const char *path;
    const char *index_directory; /* where db.data is; NULL means `path` */
    const char *tx_store;        /* the path of mKahaDB's txStore, or NULL */
} KahaStore;

typedef ARRAY(KahaStore) KahaStores;

/* Finds `directory` itself if it is a store, and then the stores directly below it, sorted by name.
 * A scheduler's store is left out. Finding no store is an error. */
bool kaha_find_stores(KahaSource *source, Arena *arena, const char *directory, KahaStores *stores,
                      Error *error);

typedef struct {
    Number id;
    const char *path;
    Number bytes, allocated_bytes;
    WallTime written_at;    /* the mtime */
    const char *stamp;      /* the inode, size and times, as text to compare */
    bool stamp_is_reliable; /* any later write is sure to change the stamp */
} KahaFile;

typedef ARRAY(KahaFile) KahaFiles;

/* Lists the db-N.log files in `directory`, sorted by id, into the arena. */
bool kaha_list_files(KahaSource *source, Arena *arena, const char *directory, KahaFiles *files,
                     Error *error);

typedef struct {
    KahaFiles listed;  /* every file that exists now, by id */
    KahaFiles written; /* the listed files that are new or may have grown */
    bool deleted;      /* the clean-up has deleted a file that may have had new records */
} JournalChanges;

/* Finds what a running broker has written since the listing `before`. `current` is the id of the
 * file that the broker was writing to at that time. The results are in the arena. */
bool journal_changes_since(KahaSource *source, Arena *arena, const char *directory,
                           KahaFiles before, Number current, JournalChanges *changes, Error *error);

/* Appends `length` bytes from `offset` to `bytes`, or fewer at the end of the file. A file that
 * does not exist is ERROR_NOT_FOUND. */
bool kaha_read(KahaSource *source, const char *path, Number offset, size_t length, Buf *bytes,
               Error *error);

typedef struct {
    const char *path;
    Number offset;
    size_t length;
} FileRange;

/* Starts the kaha_read() that is to come next, so that the host reads while amqtop parses. */
void kaha_prefetch(KahaSource *source, FileRange range);

/* Appends the next chunk of a file that is read from start to end, and prefetches the one after. At
 * the end of the file it sets `*ended`, and prefetches the start of `next`, which may be NULL. */
bool kaha_read_next(KahaSource *source, const KahaFile *file, const KahaFile *next, Number offset,
                    Buf *bytes, bool *ended, Error *error);

Number kaha_bytes_read(const KahaSource *source); /* since the source was made */

/* Sets the progress to `done` of `total` bytes. Each later read adds to `done`. */
void kaha_set_progress(KahaSource *source, Number done, Number total);

/* The rest of this file is for source_local.c and source_ssh.c. */

typedef struct {
    const char *name;
    const char *inode;
    Number bytes, allocated_bytes;
    struct timespec written, changed; /* the mtime and the ctime */
} DirectoryEntry;

typedef struct {
    ARRAY(DirectoryEntry) journals; /* regular files named db-*.log */
    Strings others;                 /* which of db.data and scheduleDB.data exist */
    Strings directories;            /* the subdirectories that are not hidden */
    time_t now;                     /* by that machine's clock, just before the files were listed */
    bool on_network;                /* the files are read past that machine's page cache */
} DirectoryContents;

/* The operations that a KahaSource needs from the machine that has the files. */
typedef struct {
    size_t chunk; /* the most bytes that are worth reading at once */
    bool (*list)(void *self, Arena *arena, const char *directory, DirectoryContents *contents,
                 Error *error);
    bool (*read)(void *self, FileRange range, Buf *bytes, Error *error);
    void (*prefetch)(void *self, FileRange range); /* starts the next read; may be NULL */
    void (*disconnect)(void *self);                /* may be NULL */
    void (*free)(void *self);
} SourceOps;

/* The source passes `self` to each operation. */
KahaSource *kaha_source_new(const SourceOps *ops, void *self, KahaSourceOptions options);

/* Sets the error for an errno value, and returns false. */
bool source_fail(const char *path, int cause, Error *error);

#endif
