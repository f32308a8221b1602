/* Keeping a store's files, moving them aside and putting them back, as the store's owner.
 *
 * Each call can be cut off anywhere and made again. None overwrites a file, or touches `lock` or
 * moves a folder. Owners, modes and times are kept, and all is synced before it returns. Those that
 * give false or NULL set the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_BACKUP_H
#define AMQTOP_ACTIONS_STORE_BACKUP_H

#include "actions/stores/store_files.h"

/* Kinds of file, to be joined with `|`. */
enum {
    FILES_JOURNAL = 1,
    FILES_INDEX = 2,
    FILES_TEMP = 4,
    FILES_ALL = FILES_JOURNAL | FILES_INDEX | FILES_TEMP,
    FILES_OF_TX_STORE = 8, /* without it, a txStore among the parts is left out */
};

/* A new name for a backup of this action, in `backup_dir` or else in the store's
 * `.amqtop/backups/`. It makes nothing. A procedure keeps it, and the host, in its notes. */
const char *store_backup_name(Task *task, const StoreFiles *files);

/* For `shared_since`: no two brokers have written at once, and none writes now. */
#define NEVER_SHARED INT64_MAX

typedef struct {
    const char *directory;
    unsigned kinds;
    /* No later than when a second broker opened the store, or UNKNOWN to go by the lock's last
     * taking. The journals written since, and those that were being written then, are copied. */
    WallTime shared_since;
} BackupSpec;

typedef struct {
    Number store_free, backup_free; /* bytes */
    bool same_filesystem;           /* so links and moves take no room */
    Number backup_bytes;            /* what store_back_up() would take of `backup_free`, at most */
} FreeSpace;

/* Changes nothing. False if the folder could not be made. */
bool store_free_space(Task *task, const StoreFiles *files, BackupSpec backup_spec, FreeSpace *room);

/* Keeps the files as they stand, also while brokers write: hard links for the journals that none
 * can write again, reflinks or sparse copies for the rest. What was kept before stays as it is. */
bool store_back_up(Task *task, const StoreFiles *files, BackupSpec backup_spec);

/* Uploads a file to that host, with the mode of the part's journals, unless it is there. */
bool store_upload(Task *task, size_t broker, const StorePart *part, const char *path,
                  const Buf *bytes);

/* The next five need both brokers down, and check that first.
 *
 * With FILES_INDEX, the first two do the same with the index that the other host may have in an
 * indexDirectory of its own. That one stays on its disk, in a folder `amqtop-NAME` beside where it
 * was, since the other host may not reach `directory`. List GUARD_OTHER_INDEX with them. */

/* Moves the files into `directory`. Once that is complete for a part, it does nothing more there,
 * so it never takes what has come in their place. */
bool store_move_aside(Task *task, const StoreFiles *files, const char *directory, unsigned kinds);

/* Undoes all or part of that. What has come in their place goes to `directory`/displaced. With a
 * folder that nothing was moved aside to, it moves that folder's files into the store. */
bool store_put_back(Task *task, const StoreFiles *files, const char *directory, unsigned kinds);

/* Copies in the kept journals that the store no longer has. */
bool store_restore_journals(Task *task, const StoreFiles *files, const char *directory);

/* Takes those journals out of the store again, but for the last, which a broker may have appended
 * to. */
bool store_withdraw_journals(Task *task, const StoreFiles *files, const char *directory);

/* For a part whose index has been moved aside: puts an empty one in its place on each host, so that
 * the broker that replays the journals reads them with this OpenWire version, whatever its
 * storeOpenWireVersion. An index that is there stays. store_put_back() displaces it. */
bool store_write_empty_index(Task *task, const StoreFiles *files, const StorePart *part,
                             Number openwire_version);

/* A broker archives a journal under its own name, over any file that has it. So once the store has
 * the journals that the next broker is to open, the archived ones whose numbers it has or has yet
 * to reach move to a folder `amqtop-NAME` within the archive, on each host. The second undoes that.
 * The third is for `plan`, and says so if the broker archives. */
bool store_protect_archive(Task *task, const StoreFiles *files, const char *directory);
bool store_restore_archive(Task *task, const StoreFiles *files, const char *directory);
void store_plan_archive(Task *task, const StoreFiles *files, const char *directory);

/* From `plan`: says where the other host's index goes, if it may have one. */
bool store_plan_other_index(Task *task, const StoreFiles *files, const char *directory);

/* Moves the `*.tmp` that were last written before `lock` was last taken, while a broker may run. */
bool store_move_stale(Task *task, const StoreFiles *files, const char *directory);

/* For Step.command: what those calls come to. */
const char *store_back_up_command(Arena *arena, const StoreFiles *files, BackupSpec backup_spec);
const char *store_move_command(Arena *arena, const StoreFiles *files, const char *directory,
                               unsigned kinds);
const char *store_put_back_command(Arena *arena, const StoreFiles *files, const char *directory,
                                   unsigned kinds);

/* The lowest id of a journal that a broker may still write to. */
Number store_first_writable(const StorePart *part, WallTime shared_since);

#endif
