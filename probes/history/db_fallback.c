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

enum { RETRY_AFTER = MINUTE, LEAST_BUDGET = 4 << 20 };

static const char ASIDE[] = ".damaged";

/* `line` is of /proc/self/mountinfo. NFS shows both `nolock` and `local_lock` as the latter. */
static bool keeps_locks_local(const char *line)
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
        local = strstr(line, device) && keeps_locks_local(line);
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

static struct stat status_of(const char *path, const char *suffix)
{
    char *name = xasprintf("%s%s", path, suffix);
    struct stat status;
    if (stat(name, &status) != 0)
        status = (struct stat){0};
    free(name);
    return status;
}

/* False if the database failed, which leaves `recall` as it was. */
static bool recall(Keeper *keeper, Database *db, WallTime now)
{
    Recall *fresh = recall_read(db, keeper->pair, now, db == &keeper->db ? keeper->recall : NULL);
    if (db->error.kind) {
        shared_release(fresh);
        return false;
    }
    if (keeper->problem.kind)
        fresh->recent.problem = arena_strdup(shared_arena(fresh), keeper->problem.text);
    shared_release(keeper->recall);
    keeper->recall = fresh;
    return true;
}

static void carry_reviews(Database *db, const Recall *from)
{
    for (KeptReview i = 0; i < KEPT_REVIEWS; i++) {
        const Review *there = reviews_read(db, i, NULL), *ours = from->reviews[i];
        if (ours && (!there || there->at < ours->at))
            reviews_put(db, i, ours);
        shared_release(there);
    }
}

/* Only into memory: these records lack the details that a replay shows. */
static void carry_records(Database *db, Arena *scratch, const RecentHistory *from)
{
    FOR_EACH (const Snapshot *, earlier, from->earlier)
        records_add(db, *earlier, record_of_snapshot(scratch, *earlier, NULL));
}

/* Goes on in `db`, with what the run knows so far. */
static bool move_to(Keeper *keeper, Database *db, WallTime now)
{
    if (keeper->recall) {
        Arena *scratch = arena_new();
        BrokerNames names = recall_names(keeper->pair);
        db_begin(db);
        events_merge(db, names, keeper->recall->recent.events,
                     events_read(db, scratch, names, INT64_MAX));
        carry_reviews(db, keeper->recall);
        if (!db->path)
            carry_records(db, scratch, &keeper->recall->recent);
        db_commit(db);
        arena_free(scratch);
    }
    if (!recall(keeper, db, now))
        return false;
    db_close(&keeper->db);
    keeper->db = *db;
    return true;
}

static bool try_file(Keeper *keeper, WallTime now, Error *error)
{
    if (!keeper->path && !(keeper->path = history_path(keeper->arena, keeper->pair->name, error)))
        return false;
    Database db;
    keeper->inode = status_of(keeper->path, "").st_ino;
    if (db_open_to_write(&db, keeper->path) && move_to(keeper, &db, now)) {
        keeper->inode = status_of(keeper->path, "").st_ino;
        keeper->budget = MAX(RECORDS_BUDGET - status_of(keeper->path, ASIDE).st_size, LEAST_BUDGET);
        return true;
    }
    *error = db.error;
    db_close(&db);
    return false;
}

/* Unless another run has done so already. Its journal must go too, or the new file would inherit
 * it; so must the write-ahead log of amqtop 0.2. */
static void set_aside(const Keeper *keeper)
{
    if (status_of(keeper->path, "").st_ino != keeper->inode)
        return;
    Arena *scratch = arena_new();
    const char *path = keeper->path;
    remove(arena_printf(scratch, "%s-shm", path));
    const char *const endings[] = {"-journal", "-wal"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *aside = arena_printf(scratch, "%s%s%s", path, ASIDE, endings[i]);
        remove(aside);
        rename(arena_printf(scratch, "%s%s", path, endings[i]), aside);
    }
    rename(path, arena_printf(scratch, "%s%s", path, ASIDE));
    arena_free(scratch);
}

static bool begin_anew(Keeper *keeper, WallTime now, Error *error)
{
    error_set(&keeper->problem, error->kind,
              "the history was damaged and has begun anew; the old file is %s%s", keeper->path,
              ASIDE);
    set_aside(keeper);
    return try_file(keeper, now, error);
}

static void fall_back(Keeper *keeper, WallTime now, Error error)
{
    if (keeper->db.path)
        db_close(&keeper->db);
    if (error.kind == ERROR_MALFORMED && keeper->path && begin_anew(keeper, now, &error))
        return;
    keeper->failed_at = now;
    error_set(&keeper->problem, error.kind, "history is not being saved: %s%s%s%s", error.text,
              keeper->path ? " (" : "", keeper->path ? keeper->path : "", keeper->path ? ")" : "");
    if (keeper->db.handle && !keeper->db.error.kind)
        return;
    Database memory;
    keeper->budget = LEAST_BUDGET;
    if (!db_open_to_write(&memory, NULL) || !move_to(keeper, &memory, now))
        fatal("cannot keep history in memory: %s", memory.error.text);
}

static void use_file(Keeper *keeper, WallTime now)
{
    Error error = {0};
    keeper->problem = error;
    if (keeper->db.path)
        db_close(&keeper->db);
    if (!try_file(keeper, now, &error))
        fall_back(keeper, now, error);
}

void keeper_open(Keeper *keeper, const PairConfig *pair, WallTime now)
{
    *keeper = (Keeper){.pair = pair, .arena = arena_new()};
    use_file(keeper, now);
}

void keeper_close(Keeper *keeper)
{
    db_close(&keeper->db);
    shared_release(keeper->recall);
    arena_free(keeper->arena);
}

void keeper_refresh(Keeper *keeper, WallTime now)
{
    if (keeper->db.path ? status_of(keeper->path, "").st_ino != keeper->inode
                        : llabs(now - keeper->failed_at) >= RETRY_AFTER)
        use_file(keeper, now);
    if (!recall(keeper, &keeper->db, now))
        fall_back(keeper, now, keeper->db.error);
}

void keeper_write(Keeper *keeper, WallTime now, KeeperWrite *write, const void *argument)
{
    /* The file, perhaps a new one, and memory. */
    for (int attempt = 0; attempt < 3; attempt++) {
        db_begin(&keeper->db);
        if (recall(keeper, &keeper->db, now))
            write(keeper, argument);
        if (db_commit(&keeper->db))
            return;
        fall_back(keeper, now, keeper->db.error);
    }
}
