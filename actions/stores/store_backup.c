#include "actions/stores/store_backup.h"

#include <string.h>
#include <unistd.h>

#include "actions/brokers/control.h"
#include "actions/common/script.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/kahadb/format/index.h"

static const char BACKUP_TEXT[] = {
#include "actions/stores/store_backup.sh.inc"
};
static const char FREE_SPACE_TEXT[] = {
#include "actions/stores/store_free_space.sh.inc"
};
static const char UPLOAD_TEXT[] = {
#include "actions/stores/store_upload.sh.inc"
};
static const Script UPLOAD = {"store_upload", UPLOAD_TEXT, 4096};
static const Script BACKUP = {"store_backup", BACKUP_TEXT, 4096};
static const Script FREE_SPACE = {"store_free_space", FREE_SPACE_TEXT, 4096};

enum {
    WORK_LIMIT = 12 * HOUR, /* for a large store on NFS; the operator can cancel */
    UPLOAD_LIMIT = 30 * MINUTE,
    PARTS_SHOWN = 4,
};

const char *store_backup_name(Task *task, const StoreFiles *files)
{
    const char *above = task->pair->brokers[files->broker].backup_dir;
    /* The name includes the pid, because several pairs may share a `backup_dir`. */
    return path_resolve(task->arena, files->root,
                        arena_printf(task->arena, "%s/%s-%s-%d", above ? above : ".amqtop/backups",
                                     task->request->action->name,
                                     output_timestamp(task->arena, clock_wall()), getpid()));
}

static bool includes_part(const StorePart *part, unsigned kinds)
{
    return part->kind != STORE_TRANSACTIONS || kinds & FILES_OF_TX_STORE;
}

/* The length to which journal files are preallocated: the length that more than half of them have
 * (found by a Boyer-Moore majority vote), or else the longest. */
static Number preallocated_length(const StorePart *part)
{
    Number candidate = 0, longest = 0;
    size_t lead = 0, count = 0;
    FOR_EACH (const JournalEntry, journal, part->journals) {
        candidate = lead ? candidate : journal->length;
        lead = journal->length == candidate ? lead + 1 : lead - 1;
        longest = journal->length > longest ? journal->length : longest;
    }
    FOR_EACH (const JournalEntry, journal, part->journals)
        count += journal->length == candidate;
    return 2 * count > part->journals.count && 8 * candidate > longest ? candidate : longest;
}

/* A hard link is no backup of a file that a broker still writes to. The broker's write file need
 * not be the newest: above it there may be one preallocated file of full length, and any number of
 * small files from ack compaction. So going down from the newest file, the write file is at or
 * above the second idle file of full length. A file written since `shared_since` restarts that
 * count, because a second broker has a write file of its own.
 *
 * For example, files 1 to 7 are full, 8 and 9 are from ack compaction, and 10 is preallocated. None
 * was written lately. The idle full files are 10 and then 7, so 1 to 6 are linked and the rest
 * copied. */
Number store_first_writable(const StorePart *part, WallTime shared_since)
{
    Number full_length = preallocated_length(part), first = 0;
    size_t idle_full_files = 0;
    for (size_t i = part->journals.count; i-- > 0;) {
        const JournalEntry *journal = &part->journals.items[i];
        bool written = !known(journal->written_at) || journal->written_at + SECOND > shared_since;
        if (written || idle_full_files < 2)
            first = journal->id;
        if (written)
            idle_full_files = 0;
        else if (journal->length >= full_length - full_length / 8)
            idle_full_files++;
    }
    return first;
}

static Number first_copied(const StoreFiles *files, const StorePart *part, WallTime since)
{
    /* UNKNOWN is earlier than any time, so with neither time known, every file is copied. */
    if (!known(since) ||
        (since != NEVER_SHARED && known(files->locked_at) && files->locked_at < since))
        since = files->locked_at;
    return store_first_writable(part, since);
}

static Number bytes_to_back_up(const StoreFiles *files, BackupSpec spec, bool links)
{
    Number bytes = 0;
    FOR_EACH (const StorePart, part, files->parts) {
        if (!includes_part(part, spec.kinds))
            continue;
        Number first = links ? first_copied(files, part, spec.shared_since) : 0;
        FOR_EACH (const JournalEntry, journal, part->journals)
            if (spec.kinds & FILES_JOURNAL && journal->id >= first)
                bytes = number_add(bytes, journal->bytes);
        bytes = number_add(bytes, spec.kinds & FILES_INDEX ? part->index_files_bytes : 0);
        bytes = number_add(bytes, spec.kinds & FILES_TEMP ? part->temp_bytes : 0);
    }
    return bytes;
}

typedef struct {
    Number free_bytes;
    const char *identity;
} MountSpace;

static void read_mount(MountSpace *mount, char *rest)
{
    Number block = take_number(&rest);
    mount->free_bytes = number_multiply(block, take_number(&rest));
    mount->identity = rest;
}

/* mKahaDB deletes a child store's whole directory when its last destination is removed. */
static bool is_safe_backup_directory(Task *task, const StoreFiles *files, const char *directory)
{
    FOR_EACH (const StorePart, part, files->parts)
        if (part->kind != STORE_KAHADB && path_below(directory, part->path))
            return TASK_FAIL(task,
                             "`backup_dir` is inside %s, which the broker may delete; set it to "
                             "another directory",
                             part->path);
    return true;
}

bool store_free_space(Task *task, const StoreFiles *files, BackupSpec spec, FreeSpace *space)
{
    if (!is_safe_backup_directory(task, files, spec.directory))
        return false;
    int status;
    char *output = script_run(task, (ScriptCall){files->broker, &FREE_SPACE,
                                                 ARGUMENTS(files->root, spec.directory),
                                                 .read_only = true, .status = &status});
    if (!output)
        return status > 0 && error_wrap(&task->error,
                                        "no backup can be made %s; set `backup_dir` to a directory "
                                        "that this user can write to",
                                        task->error.text);
    MountSpace mounts[2] = {{UNKNOWN, NULL}, {UNKNOWN, NULL}};
    for (OutputWalk walk = output_walk(task->arena, output); output_next(&walk);)
        if (output_is(&walk, "store"))
            read_mount(&mounts[0], walk.rest);
        else if (output_is(&walk, "backup"))
            read_mount(&mounts[1], walk.rest);
    bool same = mounts[0].identity && str_equal(mounts[0].identity, mounts[1].identity);
    *space = (FreeSpace){mounts[0].free_bytes, mounts[1].free_bytes, same,
                         bytes_to_back_up(files, spec, same)};
    return true;
}

static const char *kind_words(Arena *arena, unsigned kinds)
{
    return arena_printf(arena, "%s %s %s", kinds & FILES_JOURNAL ? "journal" : "",
                        kinds & FILES_INDEX ? "index" : "", kinds & FILES_TEMP ? "temp" : "");
}

/* Returns "amqtop-NAME", where NAME is the unique part of a path from store_backup_name(). */
static const char *run_name(Task *task, const char *directory)
{
    const char *name = directory;
    while (strlen(name) > 1 && !str_starts(path_name(name), task->request->action->name))
        name = path_parent(task->arena, name);
    return arena_printf(task->arena, "amqtop-%s", path_name(strlen(name) > 1 ? name : directory));
}

/* A relative `directory` is a name within the part's indexDirectory. */
static const char *directory_of_part(Arena *arena, const StorePart *part, const char *directory)
{
    return *directory == '/' ? store_part_path_in(arena, part, directory)
                             : path_resolve(arena, part->index_path, directory);
}

static bool run_job_on_batch(Task *task, const StoreFiles *files, const char *job, BackupSpec spec,
                             size_t first)
{
    Arena *arena = task->arena;
    Strings arguments =
        ARGUMENTS(job, kind_words(arena, spec.kinds), path_resolve(arena, files->root, "lock"));
    for (size_t i = first; i < files->parts.count && i < first + PARTS_IN_A_CALL; i++) {
        const StorePart *part = &files->parts.items[i];
        if (!includes_part(part, spec.kinds))
            continue;
        *ARRAY_PUSH(arena, arguments) = part->path;
        *ARRAY_PUSH(arena, arguments) = part->index_path;
        *ARRAY_PUSH(arena, arguments) = directory_of_part(arena, part, spec.directory);
        *ARRAY_PUSH(arena, arguments) =
            number_argument(arena, first_copied(files, part, spec.shared_since));
    }
    return script_run(task, (ScriptCall){files->broker, &BACKUP, arguments, .limit = WORK_LIMIT});
}

static bool run_job(Task *task, const StoreFiles *files, const char *job, BackupSpec spec)
{
    for (size_t done = 0; done < files->parts.count; done += PARTS_IN_A_CALL) {
        if (done)
            step_progress(task, (Number)done, (Number)files->parts.count, "stores");
        if (!run_job_on_batch(task, files, job, spec, done))
            return false;
    }
    return true;
}

bool store_back_up(Task *task, const StoreFiles *files, BackupSpec spec)
{
    return run_job(task, files, "keep", spec);
}

bool store_upload(Task *task, size_t broker, const StorePart *part, const char *path,
                  const Buf *bytes)
{
    Strings arguments =
        ARGUMENTS(path, number_argument(task->arena, (Number)bytes->length), part->path);
    RemoteExec *exec = script_start(task, (ScriptCall){broker, &UPLOAD, .arguments = arguments});
    Deadline deadline = task_timeout(task, UPLOAD_LIMIT);
    bool put = exec && remote_exec_feed(exec, bytes->data, bytes->length, deadline, &task->error) &&
               remote_exec_finish(exec, deadline, &task->error);
    remote_exec_free(exec);
    return put || error_wrap(&task->error, "cannot write %s on %s: %s", path,
                             task_broker_name(task, broker), task->error.text);
}

static bool find_other_indexes(Task *task, const StoreFiles *files, StoreFiles *other)
{
    if (!store_files_of_other_host(task, files, other))
        return false;
    size_t kept = 0;
    FOR_EACH (const StorePart, part, other->parts)
        if (!path_below(part->index_path, other->root))
            other->parts.items[kept++] = *part;
    other->parts.count = kept;
    return true;
}

static bool run_job_on_other_index(Task *task, const StoreFiles *files, const char *job,
                                   const char *directory, unsigned kinds)
{
    StoreFiles other;
    return !(kinds & FILES_INDEX) ||
           (find_other_indexes(task, files, &other) &&
            run_job(task, &other, job,
                    (BackupSpec){run_name(task, directory), FILES_INDEX, NEVER_SHARED}));
}

/* If the indexDirectory is in fact shared, the other host finds it empty here. In store_put_back()
 * the other host goes first, and displaces the new index before the old one returns. */
bool store_move_aside(Task *task, const StoreFiles *files, const char *directory, unsigned kinds)
{
    return check_store_unused(task) &&
           run_job(task, files, "aside", (BackupSpec){directory, kinds, NEVER_SHARED}) &&
           run_job_on_other_index(task, files, "aside", directory, kinds);
}

bool store_put_back(Task *task, const StoreFiles *files, const char *directory, unsigned kinds)
{
    return check_store_unused(task) &&
           run_job_on_other_index(task, files, "back", directory, kinds) &&
           run_job(task, files, "back", (BackupSpec){directory, kinds, NEVER_SHARED});
}

bool store_restore_journals(Task *task, const StoreFiles *files, const char *directory)
{
    return check_store_unused(task) &&
           run_job(task, files, "return", (BackupSpec){directory, FILES_JOURNAL, NEVER_SHARED});
}

bool store_withdraw_journals(Task *task, const StoreFiles *files, const char *directory)
{
    return check_store_unused(task) &&
           run_job(task, files, "withdraw", (BackupSpec){directory, FILES_JOURNAL, NEVER_SHARED});
}

/* The script gets each archive directory in place of the index directory. */
static bool run_job_on_archives(Task *task, const StoreFiles *files, const char *job,
                                const char *directory)
{
    StoreFiles hosts[PAIR_SIZE] = {*files};
    if (!store_files_of_other_host(task, files, &hosts[1]))
        return false;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        StoreFiles archives = {.broker = hosts[i].broker, .root = hosts[i].root};
        FOR_EACH (const StorePart, part, hosts[i].parts) {
            StorePart *archive = ARRAY_PUSH(task->arena, archives.parts);
            *archive = *part;
            archive->index_path = part->archive_path;
        }
        if (!run_job(task, &archives, job,
                     (BackupSpec){run_name(task, directory), FILES_JOURNAL, NEVER_SHARED}))
            return false;
    }
    return true;
}

bool store_protect_archive(Task *task, const StoreFiles *files, const char *directory)
{
    return run_job_on_archives(task, files, "protect", directory);
}

bool store_restore_archive(Task *task, const StoreFiles *files, const char *directory)
{
    return run_job_on_archives(task, files, "unprotect", directory);
}

void store_plan_archive(Task *task, const StoreFiles *files, const char *directory)
{
    FOR_EACH (const StorePart, part, files->parts)
        if (part->archives) {
            plan_note(task, TONE_PLAIN, "archive",
                      "archived journal files whose numbers the broker would reuse move to %s/%s%s",
                      part->archive_path, run_name(task, directory),
                      files->parts.count > 1 ? ", and likewise for each store" : "");
            return;
        }
}

static bool upload_index(Task *task, size_t broker, const StorePart *part, const Buf *index)
{
    return store_upload(task, broker, part, path_resolve(task->arena, part->index_path, "db.data"),
                        index);
}

bool store_write_empty_index(Task *task, const StoreFiles *files, const StorePart *part,
                             Number openwire_version)
{
    StorePart only = *part;
    StoreFiles other, one = {files->broker, files->root, .parts = {&only, .count = 1}};
    Buf index = {0};
    index_put_empty(&index, (int)openwire_version);
    bool put = check_store_unused(task) && find_other_indexes(task, &one, &other) &&
               upload_index(task, files->broker, part, &index) &&
               (!other.parts.count || upload_index(task, other.broker, other.parts.items, &index));
    buf_free(&index);
    return put;
}

bool store_plan_other_index(Task *task, const StoreFiles *files, const char *directory)
{
    StoreFiles other;
    if (!find_other_indexes(task, files, &other))
        return false;
    if (other.parts.count)
        plan_note(task, TONE_PLAIN, "other index",
                  "if %s has an index of its own in its indexDirectory, that moves too, to %s%s",
                  task_broker_name(task, other.broker),
                  directory_of_part(task->arena, other.parts.items, run_name(task, directory)),
                  other.parts.count > 1 ? " and likewise for each store" : "");
    return true;
}

bool store_move_stale(Task *task, const StoreFiles *files, const char *directory)
{
    return run_job(task, files, "stale", (BackupSpec){directory, FILES_TEMP, NEVER_SHARED});
}

/* Adds the line `cd FROM && VERB NAMES TO`, unless there are no names. */
static void add_command(Buf *lines, const char *from, const char *verb, const char *names,
                        const char *to)
{
    if (!*names)
        return;
    buf_add_text(lines, lines->length ? "\ncd " : "cd ");
    buf_add_readable_word(lines, from);
    buf_printf(lines, " && %s%s ", verb, names);
    buf_add_readable_word(lines, to);
}

static const char *index_names(Arena *arena, unsigned kinds)
{
    return arena_printf(arena, "%s%s", kinds & FILES_INDEX ? " db.data db.redo db.free" : "",
                        kinds & FILES_TEMP ? " *.tmp" : "");
}

static const char *journal_names(unsigned kinds)
{
    return kinds & FILES_JOURNAL ? " db-*.log" : "";
}

typedef void Describe(Buf *lines, Arena *arena, const StorePart *part, BackupSpec spec);

static void describe_back_up(Buf *lines, Arena *arena, const StorePart *part, BackupSpec spec)
{
    static const char copy[] = "cp -p --reflink=auto";
    add_command(lines, part->path, "ln", journal_names(spec.kinds), spec.directory);
    if (spec.kinds & FILES_JOURNAL)
        buf_printf(lines, "  # but %s the files that can still be written", copy);
    add_command(lines, part->index_path, copy, index_names(arena, spec.kinds), spec.directory);
}

static void describe_move(Buf *lines, Arena *arena, const StorePart *part, BackupSpec spec)
{
    add_command(lines, part->index_path, "mv", index_names(arena, spec.kinds), spec.directory);
    add_command(lines, part->path, "mv", journal_names(spec.kinds), spec.directory);
}

static void describe_put_back(Buf *lines, Arena *arena, const StorePart *part, BackupSpec spec)
{
    add_command(lines, spec.directory, "mv", journal_names(spec.kinds), part->path);
    add_command(lines, spec.directory, "mv", index_names(arena, spec.kinds), part->index_path);
}

static const char *describe(Arena *arena, const StoreFiles *files, BackupSpec spec, Describe *one)
{
    Buf lines = {0};
    size_t count = 0;
    FOR_EACH (const StorePart, part, files->parts) {
        BackupSpec own = spec;
        own.directory = store_part_path_in(arena, part, spec.directory);
        if (includes_part(part, spec.kinds) && ++count <= PARTS_SHOWN)
            one(&lines, arena, part, own);
    }
    if (count > PARTS_SHOWN)
        buf_printf(&lines, "\n# and the same for %zu more", count - PARTS_SHOWN);
    return buf_finish(&lines, arena);
}

const char *store_back_up_command(Arena *arena, const StoreFiles *files, BackupSpec spec)
{
    return describe(arena, files, spec, describe_back_up);
}

const char *store_move_command(Arena *arena, const StoreFiles *files, const char *directory,
                               unsigned kinds)
{
    return describe(arena, files, (BackupSpec){directory, kinds, NEVER_SHARED}, describe_move);
}

const char *store_put_back_command(Arena *arena, const StoreFiles *files, const char *directory,
                                   unsigned kinds)
{
    return describe(arena, files, (BackupSpec){directory, kinds, NEVER_SHARED}, describe_put_back);
}
