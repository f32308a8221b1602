/* Reads a store's files, on this machine or on a host. It never writes. One thread uses a source.
 * Paths are absolute, and as the broker sees them. */
#ifndef AMQTOP_KAHADB_SOURCE_SOURCE_H
#define AMQTOP_KAHADB_SOURCE_SOURCE_H

#include "probes/base/buf.h"
#include "probes/base/number.h"
#include "probes/link/ssh.h"

typedef struct KahaSource KahaSource;

/* May be all zero. The pointers are borrowed for as long as the source lasts. */
typedef struct {
    const Wakeup *cancel;
    Number rate; /* bytes a second at most; 0 for no limit */
    /* Called often, with bytes of the store being scanned. */
    void (*progress)(void *context, Number done, Number total);
    void *context;
} KahaSourceOptions;

/* Neither does I/O. `pid` is the broker whose view of the mounts to take, or UNKNOWN; `sudo_user`
 * may be NULL. It borrows `ssh`, and opens a stream of its own. */
KahaSource *kaha_source_local(KahaSourceOptions options);
KahaSource *kaha_source_ssh(Ssh *ssh, Number pid, const char *sudo_user, KahaSourceOptions options);
void kaha_source_free(KahaSource *source); /* takes NULL */

/* Gives up its stream, of which sshd allows few. The next read opens another. */
void kaha_source_disconnect(KahaSource *source);

/* A folder on this machine as the operator typed it, made absolute if it exists. */
const char *kaha_local_path(Arena *arena, const char *typed);

/* A folder with journal files in it. */
typedef struct {
    const char *directory; /* "." for a plain KahaDB, else the folder's name; txStore is one */
    const char *path;
    const char *index_directory; /* where db.data is; NULL for `path` */
    const char *tx_store;        /* the path of mKahaDB's txStore, or NULL */
} KahaStore;

typedef ARRAY(KahaStore) KahaStores;

/* `directory` itself if it is a store, and the stores right below it, by name. It is an error if
 * there is none. A scheduler's store is left out. */
bool kaha_find_stores(KahaSource *source, Arena *arena, const char *directory, KahaStores *stores,
                      Error *error);

typedef struct {
    Number id;
    const char *path;
    Number bytes, allocated_bytes;
    WallTime written_at;    /* its mtime */
    const char *stamp;      /* its inode, size and times */
    bool stamp_is_reliable; /* any later write is sure to change the stamp */
} KahaFile;

typedef ARRAY(KahaFile) KahaFiles;

/* The db-N.log files in `directory`, by id. */
bool kaha_list_files(KahaSource *source, Arena *arena, const char *directory, KahaFiles *files,
                     Error *error);

/* Appends to `bytes` up to `length` bytes from `offset`; fewer only at the file's end. A file that
 * does not exist is ERROR_NOT_FOUND. */
bool kaha_read(KahaSource *source, const char *path, Number offset, size_t length, Buf *bytes,
               Error *error);

/* Appends the next piece of a file that is read from end to end, and fetches ahead: at its end, the
 * start of `next`, unless that is NULL. `*ended` is set at the end. */
bool kaha_read_next(KahaSource *source, const KahaFile *file, const KahaFile *next, Number offset,
                    Buf *bytes, bool *ended, Error *error);

Number kaha_bytes_read(const KahaSource *source); /* so far */

/* Progress counts from here: `done` of `total`, and then what is read. */
void kaha_set_progress(KahaSource *source, Number done, Number total);

#endif
