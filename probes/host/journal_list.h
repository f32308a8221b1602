/* The one listing of a store's files on a host: its script, and the parser of the output. The poll,
 * the journal scan and the actions each run the script through their own kind of session.
 *
 * A listing that failed is never an empty one: check `status` before anything else. */
#ifndef AMQTOP_HOST_JOURNAL_LIST_H
#define AMQTOP_HOST_JOURNAL_LIST_H

#include <time.h>

#include "probes/link/shell.h"
#include "probes/model/store.h"

typedef enum {
    /* These two are cheap. They cover each directory and its immediate subdirectories, trust the
     * host's NFS cache, and skip a file that cannot be examined. */
    LISTING_SUMMARY, /* `totals` for the journals and indexes; `files` has only the `*.tmp` */
    LISTING_FILES,
    /* Covers only the directory itself, and names its subdirectories. Each file is opened first,
     * so that NFS asks its server. A journal file that cannot be examined fails the listing. */
    LISTING_EXACT,
} ListingMode;

typedef enum {
    LISTING_FAILED, /* an I/O error, or a tool that the host lacks */
    LISTING_OK,
    LISTING_MISSING,
    LISTING_FORBIDDEN,    /* the directory exists, and this user may not read it */
    LISTING_INACCESSIBLE, /* it is below one that this user may not enter, or is no directory */
} ListingStatus;

/* A regular file or a link to one: db-*.log, db.data and the like, db.redo, db.free or *.tmp. */
typedef struct {
    const char *name; /* relative to the directory; a newline in it is a `?` */
    const char *inode;
    Number length, allocated;         /* bytes */
    struct timespec written, changed; /* its mtime and ctime */
} ListedFile;

typedef struct {
    const char *path; /* as it was given */
    ListingStatus status;
    ARRAY(ListedFile) files;

    /* Only from the cheap modes. */
    ARRAY(StoreDirectory) totals; /* for the directory and each subdirectory with a store's files */
    Strings forbidden_subdirectories;

    /* Only from LISTING_EXACT. */
    Strings subdirectories; /* but for hidden ones */
    const char *unexamined; /* the name of a journal file that failed the listing, or NULL */
    bool on_network;
    time_t now; /* by the host's clock, before any file was examined; 0 if unknown */
} ListedDirectory;

typedef ARRAY(ListedDirectory) ListedDirectories;

extern const Script JOURNAL_LIST_SCRIPT;

/* `pid` is the broker's, whose view of the mounts is wanted, or "". The paths are absolute. */
Strings journal_list_arguments(Arena *arena, const char *pid, ListingMode mode, Strings paths);

/* Gives one entry for each of `paths`, in their order. The result is in `arena`, and borrows
 * `paths`. `output` is changed, and may be NULL. */
ListedDirectories journal_list_parse(Arena *arena, Strings paths, char *output);

/* The bytes in use. KahaDB creates a journal file at its full length, with a hole at the end. */
Number listed_file_used(const ListedFile *file);
WallTime listed_file_written_at(const ListedFile *file); /* in whole seconds; or UNKNOWN */

/* The N of a path that ends in db-N.log; else UNKNOWN. */
Number journal_file_id(const char *path);

#endif
