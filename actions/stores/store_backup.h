/* Backs up a store's files, moves them aside and puts them back, as the store's owner.
 *
 * Every function can be interrupted at any point and called again. None overwrites a file, touches
 * `lock` or moves a directory. Owners, modes and times are preserved, and everything is synced
 * before the function returns. A function that returns false sets the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_BACKUP_H
#define AMQTOP_ACTIONS_STORE_BACKUP_H

#include "actions/stores/store_files.h"

/* Kinds of file, to be combined with `|`. */
enum {
    FILES_JOURNAL = 1,
    FILES_INDEX = 2,
    FILES_TEMP = 4,
    FILES_ALL = FILES_JOURNAL | FILES_INDEX | FILES_TEMP,
    FILES_OF_TX_STORE = 8, /* Without this, mKahaDB's txStore is left out. */
};

/* A new path for a backup of this action, in `backup_dir` or else in the store's
 * `.amqtop/backups/`. Nothing is created. A procedure saves the path and the host in its notes. */
const char *store_backup_name(Task *task, const StoreFiles *files);

/* For `shared_since`: two brokers have never written at once, and no broker is writing now. */
#define NEVER_SHARED INT64_MAX

typedef struct {
    const char *directory;
    unsigned kinds;
    /* A time no later than when a second broker opened the store. UNKNOWN stands for the last time
     * that the lock was taken. Journal files that were written at or after that time are copied. */
    WallTime shared_since;
} BackupSpec;

typedef struct {
    Number store_free, backup_free; /* bytes, or UNKNOWN */
    bool same_filesystem;           /* If so, links and moves need no space. */
    Number backup_bytes;            /* the most that store_back_up() would use */
} FreeSpace;

/* Changes nothing. Fails if the backup directory could not be created. */
bool store_free_space(Task *task, const StoreFiles *files, BackupSpec spec, FreeSpace *space);

/* Backs the files up as they are, even while brokers write. Journal files that no broker can write
 * to again are hard-linked, and the rest cloned or copied. Files already in the backup stay. */
bool store_back_up(Task *task, const StoreFiles *files, BackupSpec spec);

/* Creates a file on the broker's host, with the mode of the part's journals, unless it exists. */
bool store_upload(Task *task, size_t broker, const StorePart *part, const char *path,
                  const Buf *bytes);

/* The next five functions need both brokers to be down, and check that first.
 *
 * The other host may have an index in an indexDirectory on its own disk. With FILES_INDEX, the
 * first two functions move that index too. It goes to a subdirectory `amqtop-NAME` on the same
 * disk, because the other host may not reach `directory`. List GUARD_OTHER_INDEX with them. */

/* Moves the files into `directory`. Once that is complete for a part, another call leaves that part
 * alone, and so never moves files that a broker has created since. */
bool store_move_aside(Task *task, const StoreFiles *files, const char *directory, unsigned kinds);

/* Undoes a complete or partial store_move_aside(). Files that have been created in the meantime go
 * to `directory`/displaced. Given any other directory, it moves that directory's files into the
 * store. */
bool store_put_back(Task *task, const StoreFiles *files, const char *directory, unsigned kinds);

/* Copies into the store those journal files of `directory` that the store lacks. */
bool store_restore_journals(Task *task, const StoreFiles *files, const char *directory);

/* Takes those files out again, except the last, which a broker may have appended to. */
bool store_withdraw_journals(Task *task, const StoreFiles *files, const char *directory);

/* For a part whose index has been moved aside. Writes an empty index on each host, so that the
 * broker replays the journal with this OpenWire version whatever its storeOpenWireVersion is. An
 * existing index is left alone. store_put_back() displaces the empty index. */
bool store_write_empty_index(Task *task, const StoreFiles *files, const StorePart *part,
                             Number openwire_version);

/* With archiveDataLogs, a broker archives a journal file over any archived file of the same name. A
 * changed store may reuse old file numbers. So call store_protect_archive() once the store has the
 * files that the next broker will open. On each host, it moves the archived files that could be
 * overwritten to a subdirectory `amqtop-NAME`. store_restore_archive() undoes that, and
 * store_plan_archive() announces it in the plan. */
bool store_protect_archive(Task *task, const StoreFiles *files, const char *directory);
bool store_restore_archive(Task *task, const StoreFiles *files, const char *directory);
void store_plan_archive(Task *task, const StoreFiles *files, const char *directory);

/* For `plan`. Notes where the other host's index will go, if that host may have its own. */
bool store_plan_other_index(Task *task, const StoreFiles *files, const char *directory);

/* Moves the `*.tmp` files older than `lock`, or than ten minutes. A broker may be running. */
bool store_move_stale(Task *task, const StoreFiles *files, const char *directory);

/* For Step.command: the shell commands that the functions above amount to. */
const char *store_back_up_command(Arena *arena, const StoreFiles *files, BackupSpec spec);
const char *store_move_command(Arena *arena, const StoreFiles *files, const char *directory,
                               unsigned kinds);
const char *store_put_back_command(Arena *arena, const StoreFiles *files, const char *directory,
                                   unsigned kinds);

/* The lowest id of a journal file that a broker may still write to. */
Number store_first_writable(const StorePart *part, WallTime shared_since);

#endif
