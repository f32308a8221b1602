#include "probes/history/db_fallback.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"

enum { RETRY_AFTER = MINUTE, MIN_BUDGET = 4 << 20 };

/* Even in an unchanged database, time decides which records the trends begin at. */
enum { RELOAD_AFTER = 5 * SECOND };

static const char DAMAGED_SUFFIX[] = ".damaged";

/* `line` is from /proc/self/mountinfo, which shows both `nolock` and `local_lock` as
 * `local_lock`. */
static bool is_nfs_with_local_locks(const char *line)
{
    const char *type = strstr(line, " - ");
    return type && str_starts(type, " - nfs") &&
           (strstr(type, ",local_lock=all") || strstr(type, ",local_lock=posix"));
}

static bool has_local_locks(Arena *arena, const char *directory, const char *mounts)
{
    struct stat status;
    FILE *file = stat(directory, &status) == 0 ? fopen(mounts, "re") : NULL;
    if (!file)
        return false;
    const char *device = arena_printf(arena, " %u:%u ", major(status.st_dev), minor(status.st_dev));
    char *line = NULL;
    size_t size = 0;
    bool local = false;
    while (!local && getline(&line, &size, file) > 0)
        local = strstr(line, device) && is_nfs_with_local_locks(line);
    free(line);
    fclose(file);
    return local;
}

char *history_path_by_mounts(Arena *arena, const char *pair, const char *mounts, Error *error)
{
    char *shared = state_path(arena, pair, "history.db", error);
    if (!shared || !has_local_locks(arena, path_parent(arena, shared), mounts))
        return shared;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *own = state_path(arena, pair, arena_printf(arena, "history.%s.db", host), error);
    if (own && access(own, F_OK) != 0 && access(shared, F_OK) == 0)
        db_copy(shared, own);
    return own;
}

char *history_path(Arena *arena, const char *pair, Error *error)
{
    return history_path_by_mounts(arena, pair, "/proc/self/mountinfo", error);
}

static struct stat stat_with_suffix(const char *path, const char *suffix)
{
    char *name = xasprintf("%s%s", path, suffix);
    struct stat status;
    if (stat(name, &status) != 0)
        status = (struct stat){0};
    free(name);
    return status;
}

/* Rises with each change, whether another connection has made it or this one. */
static Number version_of(Database *db)
{
    Number by_others = db_run(db, "PRAGMA data_version");
    return known(by_others) ? by_others + sqlite3_total_changes(db->handle) : UNKNOWN;
}

/* If the database fails, this returns false and leaves in `loaded` what was last read. */
static bool reload(DbFallback *fallback, Database *db, WallTime now)
{
    Number version = fallback->problem.kind ? UNKNOWN : version_of(db);
    if (db == &fallback->db && known(version) && version == fallback->loaded_version &&
        llabs(now - fallback->loaded_at) < RELOAD_AFTER)
        return true;
    do {
        LoadedHistory *fresh =
            load_recent(db, fallback->pair, now, db == &fallback->db ? fallback->loaded : NULL);
        if (db->error.kind) {
            shared_release(fresh);
            return false;
        }
        if (fallback->problem.kind)
            fresh->recent.problem = arena_strdup(shared_arena(fresh), fallback->problem.text);
        shared_release(fallback->loaded);
        fallback->loaded = fresh;
    } while (fallback->loaded->incomplete);
    fallback->loaded_version = version;
    fallback->loaded_at = now;
    return true;
}

static void copy_reviews(Database *db, const LoadedHistory *from)
{
    for (StoredReview i = 0; i < STORED_REVIEWS; i++) {
        const Review *there = reviews_read(db, i, NULL), *ours = from->reviews[i];
        if (ours && (!there || there->at < ours->at))
            reviews_put(db, i, ours);
        shared_release(there);
    }
    const OpenFindings *there = open_findings_read(db, NULL), *ours = from->open_findings;
    if (ours && (!there || there->at < ours->at))
        open_findings_put(db, ours);
    shared_release(there);
}

/* Switches to `db`, after copying into it the history that is loaded. */
static bool move_to(DbFallback *fallback, Database *db, WallTime now)
{
    if (fallback->loaded) {
        Arena *scratch = arena_new();
        BrokerNames names = broker_names_of(fallback->pair);
        db_begin(db);
        events_merge(db, names, fallback->loaded->recent.events,
                     events_read(db, scratch, names, INT64_MAX));
        copy_reviews(db, fallback->loaded);
        /* These records lack the details that a replay shows, so they go only into memory. */
        if (!db->path)
            FOR_EACH (const Snapshot *, earlier, fallback->loaded->recent.earlier)
                records_add(db, *earlier, snapshot_encode(scratch, *earlier, NULL));
        db_commit(db);
        arena_free(scratch);
    }
    if (!reload(fallback, db, now))
        return false;
    db_close(&fallback->db);
    fallback->db = *db;
    return true;
}

static bool try_file(DbFallback *fallback, WallTime now, Error *error)
{
    if (!fallback->path &&
        !(fallback->path = history_path(fallback->arena, fallback->pair->name, error)))
        return false;
    Database db;
    fallback->inode = stat_with_suffix(fallback->path, "").st_ino;
    if (db_open_to_write(&db, fallback->path) && move_to(fallback, &db, now)) {
        fallback->inode = stat_with_suffix(fallback->path, "").st_ino;
        fallback->budget = MAX(
            RECORDS_BUDGET - stat_with_suffix(fallback->path, DAMAGED_SUFFIX).st_size, MIN_BUDGET);
        return true;
    }
    *error = db.error;
    db_close(&db);
    return false;
}

/* Renames the damaged file, unless another amqtop has done so already. The rollback journal and the
 * write-ahead log of amqtop 0.2 go with it, or the new file would inherit them. */
static void set_aside(const DbFallback *fallback)
{
    if (stat_with_suffix(fallback->path, "").st_ino != fallback->inode)
        return;
    Arena *scratch = arena_new();
    const char *path = fallback->path;
    remove(arena_printf(scratch, "%s-shm", path));
    const char *const suffixes[] = {"-journal", "-wal"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *aside = arena_printf(scratch, "%s%s%s", path, DAMAGED_SUFFIX, suffixes[i]);
        remove(aside);
        rename(arena_printf(scratch, "%s%s", path, suffixes[i]), aside);
    }
    rename(path, arena_printf(scratch, "%s%s", path, DAMAGED_SUFFIX));
    arena_free(scratch);
}

static bool start_new_file(DbFallback *fallback, WallTime now, Error *error)
{
    error_set(&fallback->problem, error->kind,
              "the history was damaged, so a new one was started; the old file is %s%s",
              fallback->path, DAMAGED_SUFFIX);
    set_aside(fallback);
    return try_file(fallback, now, error);
}

static void fall_back(DbFallback *fallback, WallTime now, Error error)
{
    if (fallback->db.path)
        db_close(&fallback->db);
    if (error.kind == ERROR_MALFORMED && fallback->path && start_new_file(fallback, now, &error))
        return;
    fallback->failed_at = now;
    error_set(&fallback->problem, error.kind, "history is not being saved: %s%s%s%s", error.text,
              fallback->path ? " (" : "", fallback->path ? fallback->path : "",
              fallback->path ? ")" : "");
    if (fallback->db.handle && !fallback->db.error.kind)
        return;
    Database memory;
    fallback->budget = MIN_BUDGET;
    if (!db_open_to_write(&memory, NULL) || !move_to(fallback, &memory, now))
        fatal("cannot keep history in memory: %s", memory.error.text);
}

static void use_file(DbFallback *fallback, WallTime now)
{
    Error error = {0};
    fallback->problem = error;
    if (fallback->db.path)
        db_close(&fallback->db);
    if (!try_file(fallback, now, &error))
        fall_back(fallback, now, error);
}

void db_fallback_open(DbFallback *fallback, const PairConfig *pair, WallTime now)
{
    *fallback = (DbFallback){.pair = pair, .arena = arena_new()};
    use_file(fallback, now);
}

void db_fallback_close(DbFallback *fallback)
{
    db_close(&fallback->db);
    shared_release(fallback->loaded);
    arena_free(fallback->arena);
}

void db_fallback_refresh(DbFallback *fallback, WallTime now)
{
    if (fallback->db.path ? stat_with_suffix(fallback->path, "").st_ino != fallback->inode
                          : llabs(now - fallback->failed_at) >= RETRY_AFTER)
        use_file(fallback, now);
    if (!reload(fallback, &fallback->db, now))
        fall_back(fallback, now, fallback->db.error);
}

void db_fallback_write(DbFallback *fallback, WallTime now, HistoryWriter *write,
                       const void *argument)
{
    /* The three attempts are the file, a new file if the first is damaged, and memory. */
    for (int attempt = 0; attempt < 3; attempt++) {
        db_begin(&fallback->db);
        if (reload(fallback, &fallback->db, now))
            write(fallback, argument);
        if (db_commit(&fallback->db))
            return;
        fall_back(fallback, now, fallback->db.error);
    }
}
