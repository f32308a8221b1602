#include "probes/watch/backups.h"

#include <dirent.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/checks/backup_use.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/history/action_records.h"
#include "probes/host/backup_list.h"
#include "probes/openwire/message_file.h"

enum { LIST_LIMIT = MINUTE, BLOCK_BYTES = 512, PROGRESS_LIMIT = 4096 };

/* This machine */

static bool stop_at_header(void *context, const JmsMessage *message, Number number, Error *error)
{
    (void)context, (void)message, (void)number;
    return FAIL(error, ERROR_CANCELLED, "only the header is wanted");
}

static void note_restore(Arena *arena, const char *path, ListedBackup *backup)
{
    const cJSON *progress = versioned_load(arena, path, PROGRESS_LIMIT, 1).root;
    bool finished = json_get_flag(progress, "finished") == YES;
    /* A run with --from also leaves files that never get any further than this. */
    if (!finished && json_get_number(progress, "through") == 0)
        backup->caution = "a restore of it has only begun, or was of only some queues";
    else if (!finished)
        backup->kept_because =
            arena_printf(arena, "a restore of it is unfinished; finish that, or delete %s", path);
    else if (json_get_flag(progress, "unverified") == YES)
        backup->caution = "a restore of it was not verified";
    else
        backup->note =
            arena_printf(arena, "A restore sent %s at %s.",
                         format_plural(arena, json_get_number(progress, "sent"), "message"),
                         format_date(arena, json_get_number(progress, "at")));
}

static Strings names_in(Arena *arena, DIR *listing)
{
    Strings names = {0};
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        *ARRAY_PUSH(arena, names) = arena_strdup(arena, entry->d_name);
    if (listing)
        closedir(listing);
    return names;
}

/* A restore keeps its progress in the directory of the pair that it sends to, which may be any. */
static Strings find_restores(Arena *arena, const char *own_directory)
{
    const char *above = path_parent(arena, own_directory);
    Strings pairs = names_in(arena, opendir(above)), paths = {0};
    FOR_EACH (const char *, pair, pairs) {
        const char *directory = arena_printf(arena, "%s/%s", above, *pair);
        Strings names = names_in(arena, str_equal(*pair, "..") ? NULL : opendir(directory));
        FOR_EACH (const char *, name, names)
            if (str_starts(*name, "restore-") && str_ends(*name, ".json"))
                *ARRAY_PUSH(arena, paths) = path_resolve(arena, directory, *name);
    }
    return paths;
}

/* A name is no proof, since an operator may give it to an export. So the header has to agree. */
static bool examine_file(Arena *arena, Strings restores, ListedBackup *backup)
{
    struct stat status;
    if (backup->kind == BACKUP_STORE || lstat(backup->path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    backup->bytes = (Number)status.st_blocks * BLOCK_BYTES;
    backup->own_bytes = status.st_nlink > 1 ? 0 : backup->bytes;
    backup->changed_at = MAX(backup->made_at, (WallTime)status.st_mtime * SECOND);
    MessageFile file;
    message_file_read(arena, backup->path, &file, stop_at_header, NULL, &(Error){0});
    if (!file.id) {
        backup->kept_because = "it does not begin with the header of a backup that amqtop can read";
        return true;
    }
    if (str_equal(file.origin.made_by, "export") ||
        (backup->kind == BACKUP_MESSAGES && !str_equal(file.origin.made_by, backup->action)))
        return false;
    backup->action = backup->action ? backup->action : file.origin.made_by;
    backup->messages = file.count;
    if (!file.finished && !file.busy)
        backup->caution = "the action that wrote it was interrupted";
    const char *prefix = arena_printf(arena, "restore-%.12s-", file.id);
    FOR_EACH (const char *, path, restores)
        if (str_starts(path_name(*path), prefix))
            note_restore(arena, *path, backup);
    if (file.busy)
        backup->kept_because = "an amqtop is writing it";
    return true;
}

const BackupList *backups_read_local(const char *pair)
{
    BackupList *list = SHARED_NEW(BackupList);
    Arena *arena = shared_arena(list);
    Error error = {0};
    const char *directory = path_parent(arena, state_path(arena, pair, AUDIT_LOG_NAME, &error));
    DIR *listing = directory ? opendir(directory) : NULL;
    if (!listing) {
        *ARRAY_PUSH(arena, list->missing) =
            directory ? arena_printf(arena, "cannot list %s: %s", directory, strerror(errno))
                      : arena_strdup(arena, error.text);
        return list;
    }
    Strings names = names_in(arena, listing), restores = {0};
    bool has_restores = false;
    struct statvfs disk;
    bool has_disk = statvfs(directory, &disk) == 0;
    FOR_EACH (const char *, name, names) {
        ListedBackup backup;
        /* Release 0.2.0 kept the marker of a rotation here. */
        if (str_starts(*name, "turn-") && str_ends(*name, ".json"))
            *ARRAY_PUSH(arena, list->markers) =
                arena_printf(arena, "rotation.%.8s", str_after(*name, "turn-"));
        if (!backup_from_name(*name, &backup))
            continue;
        backup.path = path_resolve(arena, directory, *name);
        backup.host = THIS_MACHINE;
        backup.free_bytes = has_disk ? (Number)(disk.f_bavail * disk.f_frsize) : UNKNOWN;
        backup.total_bytes = has_disk ? (Number)(disk.f_blocks * disk.f_frsize) : UNKNOWN;
        if (!has_restores)
            restores = find_restores(arena, directory);
        has_restores = true;
        if (examine_file(arena, restores, &backup))
            *ARRAY_PUSH(arena, list->backups) = backup;
    }
    return list;
}

/* The hosts */

static void add_parent(Arena *arena, Strings *directories, const char *path)
{
    ListedBackup backup;
    if (path && *path == '/' && backup_from_name(path_name(path), &backup) &&
        backup.kind == BACKUP_STORE && !strstr(path, "/.amqtop/backups/"))
        *ARRAY_PUSH(arena, *directories) = path_parent(arena, path);
}

/* `backup_dir` is often set for one run only, when the store's disk is full. */
static Strings audited_directories(Arena *arena, const ActionRecords *records)
{
    Strings directories = {0};
    FOR_EACH (const AuditedAction, action, records->actions) {
        const char *old_store = json_get_text(action->entry, "old_store");
        Strings kept = json_get_texts(arena, action->entry, "kept");
        add_parent(arena, &directories, json_get_text(action->entry, "backup"));
        if (old_store && *old_store == '/')
            add_parent(arena, &directories, path_parent(arena, old_store));
        FOR_EACH (const char *, path, kept)
            add_parent(arena, &directories, *path);
    }
    return directories;
}

static const BackupList *read_host(const PairAccess *access, size_t broker, Strings directories)
{
    const Observations *observed = &access->observed[broker];
    const BrokerConfig *config = &access->pair->brokers[broker];
    const ProcessTable *table = observed->table;
    const char *store = observed_store(observed);
    bool hangs = observed->store_asked &&
                 clock_now() - observed->store_asked >= observed_limit(observed, ANSWER_LIMIT);
    const char *problem = !table                      ? "its backups are read over SSH; set `ssh`"
                          : table->reading.error.kind ? table->reading.error.text
                          : hangs                     ? "the store does not answer; check the mount"
                                                      : NULL;
    const Installation *installation = problem ? NULL : table->installation;
    bool has_no_files = installation && (installation->xml.adapter == ADAPTER_JDBC ||
                                         installation->xml.adapter == ADAPTER_MEMORY);
    if (problem || !store || has_no_files) {
        BackupList *list = SHARED_NEW(BackupList);
        Arena *arena = shared_arena(list);
        if (!has_no_files)
            *ARRAY_PUSH(arena, list->missing) =
                arena_printf(arena, "%s: %s", config->name,
                             problem ? problem : "its store was not found; set `store`");
        return list;
    }
    Remote *remote = remote_new(access->links[broker].ssh);
    const BackupList *list =
        backup_list_read(remote, (BackupHost){broker, config, table, store, directories},
                         access_timeout(access, broker, LIST_LIMIT));
    remote_free(remote);
    return list;
}

/* The hosts share the store, and perhaps more, so the second one adds only what the first lacks. */
static bool is_on_other_host(const BackupList *all, const ListedBackup *backup)
{
    FOR_EACH (const ListedBackup, other, all->backups)
        if (other->host != THIS_MACHINE && other->host != backup->host &&
            str_equal(other->name, backup->name))
            return true;
    return false;
}

static void add_part(BackupList *all, const BackupList *part)
{
    Arena *arena = shared_arena(all);
    shared_adopt(all, part);
    FOR_EACH (const ListedBackup, backup, part->backups)
        if (!is_on_other_host(all, backup))
            *ARRAY_PUSH(arena, all->backups) = *backup;
    all->missing = arguments_join(arena, all->missing, part->missing);
    all->markers = arguments_join(arena, all->markers, part->markers);
    all->markers_known |= part->markers_known;
}

static int by_age(const void *one, const void *other)
{
    const ListedBackup *a = one, *b = other;
    return a->made_at != b->made_at ? ORDER(a->made_at, b->made_at) : strcmp(a->path, b->path);
}

const BackupList *backups_read(const PairAccess *access)
{
    BackupList *all = SHARED_NEW(BackupList);
    Arena *scratch = arena_new();
    const char *pair = access->pair->name;
    ActionRecords records = action_records_parse(scratch, action_texts_read(scratch, pair));
    add_part(all, backups_read_local(pair));
    for (size_t i = 0; i < BROKER_COUNT(access->pair); i++)
        add_part(all, read_host(access, i, audited_directories(scratch, &records)));
    SORT(all->backups, by_age);
    backups_add_uses(all, access->pair, access->snapshot, &records);
    arena_free(scratch);
    return all;
}
