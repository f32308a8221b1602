/* The broker finds a job by its id and the time at which it is due. Two jobs may share an id: the
 * redeliveryPlugin can schedule a message again before its first job has been removed.
 *
 * The clean-up keeps a job's add, its latest reschedule, and its remove for as long as the add
 * exists. Other reschedules may be gone, so the time that a record names may be one that the replay
 * has never seen. Such a record can only be meant for a job that repeats. */
#include "probes/kahadb/scan/scheduler_replay.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "probes/base/format.h"
#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/openwire/codec.h"

/* One allocation, so that the memory of the jobs that have run is used again. */
typedef struct Entry {
    ScheduledJob job; /* starts with the id, for the NameTree; its strings are in `texts` */
    Number first_repeats;
    struct Entry *same_id;
    LIST_ENTRY(Entry) link;
    char texts[];
} Entry;

typedef struct {
    LIST_HEAD(, Entry) entries;
    NameTree by_id; /* has the first entry of each `same_id` chain */
    size_t count;
    Number flaws;
    bool in_last_file;
} SchedulerReplay;

static const char *text_of(Arena *arena, ByteSpan bytes)
{
    return (const char *)bytes_copy(arena, bytes).data;
}

static const char *place_text(char **free_space, const char *text)
{
    if (!text || !*text)
        return NULL;
    char *placed = *free_space;
    *free_space = stpcpy(placed, text) + 1;
    return placed;
}

static void add(SchedulerReplay *replay, Arena *scratch, const char *id, const KahaJob *record)
{
    JmsMessage message;
    const char *destination = codec_read_message(scratch, record->message, &message)
                                  ? jms_destination_text(scratch, message.destination)
                                  : NULL;
    const char *cron = record->cron.length ? text_of(scratch, record->cron) : "";
    Entry *entry = xcalloc(1, sizeof *entry + strlen(id) + strlen(cron) +
                                  (destination ? strlen(destination) : 0) + 3);
    char *free_space = entry->texts;
    entry->job = (ScheduledJob){.due_at = record->next_time,
                                .scheduled_at = record->start_time,
                                .delay = record->delay,
                                .period = record->period,
                                .repeats = record->repeat,
                                .size = (Number)record->message.length};
    entry->job.id = place_text(&free_space, id);
    entry->job.destination = place_text(&free_space, destination);
    entry->job.cron = place_text(&free_space, cron);
    entry->first_repeats = record->repeat;
    entry->same_id = name_tree_find(&replay->by_id, id);
    if (entry->same_id)
        name_tree_remove(&replay->by_id, entry->same_id);
    name_tree_add(&replay->by_id, entry);
    LIST_INSERT_HEAD(&replay->entries, entry, link);
    replay->count++;
}

static void drop(SchedulerReplay *replay, Entry *entry)
{
    Entry *before = name_tree_find(&replay->by_id, entry->job.id);
    if (before == entry) {
        name_tree_remove(&replay->by_id, entry);
        if (entry->same_id)
            name_tree_add(&replay->by_id, entry->same_id);
    } else {
        while (before->same_id != entry)
            before = before->same_id;
        before->same_id = entry->same_id;
    }
    LIST_REMOVE(entry, link);
    replay->count--;
    free(entry);
}

static void drop_range(SchedulerReplay *replay, WallTime from, WallTime to)
{
    for (Entry *entry = LIST_FIRST(&replay->entries), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        if (entry->job.due_at >= from && entry->job.due_at <= to)
            drop(replay, entry);
    }
}

static Entry *find_due_at(const SchedulerReplay *replay, const char *id, WallTime time)
{
    Entry *entry = name_tree_find(&replay->by_id, id);
    while (entry && entry->job.due_at != time)
        entry = entry->same_id;
    return entry;
}

/* Finds the job that a reschedule or a remove is meant for. */
static Entry *find(const SchedulerReplay *replay, const char *id, WallTime time)
{
    Entry *found = find_due_at(replay, id, time);
    for (Entry *entry = name_tree_find(&replay->by_id, id); entry && !found; entry = entry->same_id)
        if (time == KAHA_ANY_TIME || entry->first_repeats || entry->job.cron)
            found = entry;
    return found;
}

static void apply(SchedulerReplay *replay, KahaCommand command, const KahaJob *record)
{
    if (command == KAHA_REMOVE_JOBS || command == KAHA_DESTROY_SCHEDULER) {
        drop_range(replay, record->time, record->next_time);
        return;
    }
    Arena *scratch = arena_new();
    const char *id = text_of(scratch, record->id);
    Entry *entry = command == KAHA_ADD_JOB ? find_due_at(replay, id, record->next_time)
                                           : find(replay, id, record->time);
    if (command == KAHA_ADD_JOB && !entry) {
        add(replay, scratch, id, record);
    } else if (command == KAHA_REMOVE_JOB && entry) {
        drop(replay, entry);
    } else if (command == KAHA_RESCHEDULE_JOB && entry) {
        entry->job.due_at = record->next_time;
        if (!entry->job.cron && entry->first_repeats > 0)
            entry->job.repeats = MAX(entry->first_repeats - record->runs, 0);
    }
    arena_free(scratch);
}

static bool replay_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    SchedulerReplay *replay = context;
    for (ByteSpan rest = batch->records; rest.length;) {
        KahaRecord record;
        KahaJob job;
        bool parsed = kaha_next_record(&rest, &record);
        if (parsed && (record.command < KAHA_ADD_JOB || record.command > KAHA_DESTROY_SCHEDULER))
            continue;
        if (parsed && kaha_read_job(&record, &job))
            apply(replay, record.command, &job);
        else
            replay->flaws++;
    }
    return true;
}

static void count_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    (void)offset, (void)length;
    SchedulerReplay *replay = context;
    replay->flaws += kind != FLAW_TAIL || !replay->in_last_file;
}

static bool replay_files(SchedulerReplay *replay, KahaSource *source, KahaFiles files, Error *error)
{
    Number done = 0, total = 0;
    FOR_EACH (const KahaFile, file, files)
        total += file->bytes;
    FOR_EACH (const KahaFile, file, files) {
        kaha_set_progress(source, done, total);
        done += file->bytes;
        replay->in_last_file = file == &files.items[files.count - 1];
        JournalVisitor visitor = {replay_batch, count_flaw, replay,
                                  .next = replay->in_last_file ? NULL : file + 1};
        /* A file that the clean-up has just deleted had no job that is still to run. */
        if (!kaha_read_journal(source, file, visitor, &(bool){0}, error) &&
            error->kind != ERROR_NOT_FOUND)
            return false;
    }
    *error = (Error){0};
    return true;
}

static int compare_jobs(const void *a, const void *b)
{
    const ScheduledJob *left = a, *right = b;
    return left->due_at == right->due_at ? strverscmp(left->id, right->id)
                                         : ORDER(left->due_at, right->due_at);
}

/* Empties the replay. */
static void take_jobs(SchedulerReplay *replay, Arena *arena, ScheduledJobs *scheduled)
{
    name_tree_clear(&replay->by_id);
    scheduled->jobs.items = arena_alloc(arena, replay->count, sizeof(ScheduledJob));
    for (Entry *entry = LIST_FIRST(&replay->entries), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        ScheduledJob *job = &scheduled->jobs.items[scheduled->jobs.count++];
        *job = entry->job;
        job->id = arena_strdup(arena, job->id);
        job->destination = arena_strdup(arena, job->destination);
        job->cron = arena_strdup(arena, job->cron);
        free(entry);
    }
    SORT(scheduled->jobs, compare_jobs);
}

bool scheduler_replay(KahaSource *source, const char *directory, Arena *arena,
                      ScheduledJobs *scheduled, Error *error)
{
    KahaFiles files = {0};
    if (!kaha_list_files(source, arena, directory, &files, error))
        return false;
    if (!files.count)
        return FAIL(error, ERROR_NOT_FOUND, "%s has no journal files", directory);
    SchedulerReplay replay = {0};
    bool read = replay_files(&replay, source, files, error);
    take_jobs(&replay, arena, scheduled);
    if (!read)
        scheduled->jobs.count = 0;
    else if (replay.flaws)
        scheduled->caveat = arena_printf(
            arena, "The journals are damaged in %s, so jobs may be missing, or may have run",
            format_plural(arena, replay.flaws, "place"));
    return read;
}
