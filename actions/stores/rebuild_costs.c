/* What a rebuild takes, in time and in room. */
#include "actions/stores/rebuild_index.h"

#include "probes/base/format.h"

enum {
    /* A broker replays 350,000 messages of 1 KB in 23 s from a local disk. */
    REPLAY_BYTES_A_SECOND = 20 << 20,
    REPLAY_MESSAGES_A_SECOND = 15000,
    RESTART_TIME = 15 * SECOND,

    INDEX_BYTES_A_MESSAGE = 400,
    SPARE_BYTES = 8 << 20, /* for db.redo, and for the first writes to the journal */
};

typedef struct {
    Number journal_bytes, index_bytes, temp_bytes, temp_files;
    Number journals, messages;
    Number correction_bytes;
} Totals;

static Totals totals_of(const Rebuild *rebuild)
{
    Totals totals = {0};
    FOR_EACH_STORE(part, rebuild->work.files)
    {
        totals.journals += (Number)part->journals.count;
        totals.journal_bytes = number_add(totals.journal_bytes, part->journal_bytes);
        totals.index_bytes = number_add(totals.index_bytes, part->index_files_bytes);
        totals.temp_bytes = number_add(totals.temp_bytes, part->temp_bytes);
        totals.temp_files += part->temp_files;
    }
    FOR_EACH (const DepthEntry, entry, rebuild->record.entries)
        if (entry->expected > 0)
            totals.messages += entry->expected;
    FOR_EACH (const SurveyedStore, store, rebuild->stores)
        totals.correction_bytes += store->corrections.bytes;
    return totals;
}

Number rebuild_index_bytes(const StoreFiles *files)
{
    Number bytes = UNKNOWN;
    FOR_EACH_STORE(part, *files)
    if (known(part->index_bytes))
        bytes = part->index_bytes + (known(bytes) ? bytes : 0);
    return bytes;
}

/* The index is not kept, since it is moved in beside the journals. */
BackupSpec rebuild_backup_spec(const Task *task)
{
    const Rebuild *rebuild = task->state;
    unsigned kinds =
        request_has(task->request, "--index-only") ? 0 : FILES_JOURNAL | FILES_OF_TX_STORE;
    return (BackupSpec){rebuild->work.backup, kinds, NEVER_SHARED};
}

Millis rebuild_opening_time(const Task *task, size_t broker)
{
    const LogTail *log = task->now.observed[broker].log;
    if (!log || !log->events)
        return UNKNOWN;
    WallTime began = UNKNOWN;
    Millis took = UNKNOWN;
    FOR_EACH (const Event, event, log->events->events) {
        if (event->kind == EVENT_BOOT || event->kind == EVENT_WAITING)
            began = UNKNOWN;
        else if (!known(began) &&
                 (event->kind == EVENT_OPENING || event->kind == EVENT_REPLAY_BEGAN))
            began = event->at;
        else if (event->kind == EVENT_STARTED)
            took = known(began) && event->at >= began ? event->at - began : UNKNOWN;
    }
    return took;
}

static void say_time(Task *task, Totals totals)
{
    Arena *arena = task->arena;
    double by_bytes = figure_of(totals.journal_bytes) / REPLAY_BYTES_A_SECOND;
    double by_count = (double)totals.messages / REPLAY_MESSAGES_A_SECOND;
    double replay = SECOND * (by_count > by_bytes ? by_count : by_bytes);
    plan_note(task, TONE_WARNING, "time",
              "no broker serves for about %s, to restart and replay %s in %s. That is at a local "
              "disk's pace; allow several times as long on NFS",
              format_duration(arena, replay + RESTART_TIME),
              format_bytes(arena, figure_of(totals.journal_bytes)),
              format_plural(arena, totals.journals, "journal file"));
    if (totals.correction_bytes > SPARE_BYTES)
        plan_note(task, TONE_WARNING, "",
                  "To that add the time to fetch and send about %s of corrections over SSH",
                  format_bytes(arena, (double)totals.correction_bytes));
}

static void say_backlog(Task *task, Totals totals)
{
    const Rebuild *rebuild = task->state;
    if (!rebuild->record.complete)
        plan_note(task, TONE_UNKNOWN, "backlog", "not known; a rebuild does not cure a backlog");
    else if (!totals.messages)
        plan_note(task, TONE_PLAIN, "backlog",
                  "none, and a rebuild would not cure one: it fills the new index too");
    else
        plan_note(task, TONE_PLAIN, "backlog",
                  "%s. A rebuild does not cure a backlog: they stay, and fill the new index too",
                  format_plural(task->arena, totals.messages, "message"));
}

static const char *lack(Task *task, const char *place, Number free_bytes, Number needed,
                        const char *fix)
{
    if (!known(free_bytes) || free_bytes >= needed)
        return NULL;
    return arena_printf(task->arena, "too little room: %s has %s free, and about %s is needed; %s",
                        place, format_bytes(task->arena, (double)free_bytes),
                        format_bytes(task->arena, (double)needed), fix);
}

static const char *backup_mend(Task *task, FreeSpace room, Number needed)
{
    bool fits_without_journals = number_add(room.backup_free, room.backup_bytes) >= needed;
    return arena_printf(task->arena, "back up to another disk with `-o backup_dir=DIR`%s",
                        fits_without_journals ? ", or keep only the index with --index-only" : "");
}

/* An index never shrinks, and a replay also passes through the backlogs that have been drained. */
static Number new_index_bytes(Totals totals)
{
    Number at_end = totals.messages * INDEX_BYTES_A_MESSAGE;
    Number at_peak =
        totals.index_bytes < totals.journal_bytes ? totals.index_bytes : totals.journal_bytes;
    return at_peak > at_end ? at_peak : at_end;
}

static void say_room(Task *task, FreeSpace room, Number kept, Number fresh)
{
    Arena *arena = task->arena;
    plan_note(task, TONE_PLAIN, "free space",
              "%s in the store%s. The backup takes %s, the new "
              "index up to about %s",
              format_bytes(arena, figure_of(room.store_free)),
              room.same_filesystem ? ""
                                   : arena_printf(arena, ", %s at the backup",
                                                  format_bytes(arena, figure_of(room.backup_free))),
              format_bytes(arena, figure_of(kept)), format_bytes(arena, (double)fresh));
}

static void judge_room(Task *task, Totals totals, FreeSpace room)
{
    Rebuild *rebuild = task->state;
    const char *root = rebuild->work.files.root;
    Number moved = number_add(totals.index_bytes, totals.temp_bytes);
    Number fresh = new_index_bytes(totals) + totals.correction_bytes + SPARE_BYTES;
    Number kept = room.same_filesystem ? room.backup_bytes : number_add(room.backup_bytes, moved);
    kept = number_add(kept, totals.correction_bytes);
    say_room(task, room, kept, fresh);
    const char **objection = &rebuild->objections.room;
    if (room.same_filesystem) {
        Number needed = number_add(kept, fresh);
        *objection = lack(task, root, room.store_free, needed, backup_mend(task, room, needed));
        return;
    }
    *objection =
        lack(task, rebuild->work.backup, room.backup_free, kept, backup_mend(task, room, kept));
    if (!*objection)
        *objection =
            lack(task, "without its old index, the store", number_add(room.store_free, moved),
                 fresh, "free some, but never by deleting a journal file");
    rebuild->clears_temp =
        totals.temp_files && known(room.store_free) && room.store_free < SPARE_BYTES;
}

bool rebuild_say_costs(Task *task)
{
    Rebuild *rebuild = task->state;
    Totals totals = totals_of(rebuild);
    FreeSpace room;
    if (!store_free_space(task, &rebuild->work.files, rebuild_backup_spec(task), &room))
        return false;
    say_time(task, totals);
    say_backlog(task, totals);
    plan_note(task, TONE_PLAIN, "",
              "A drained backlog fills it as well, until its journal files have been cleaned up");
    judge_room(task, totals, room);
    if (totals.temp_files)
        plan_note(task, TONE_PLAIN, "temp files", "%s of %s in all go to the backup%s",
                  format_plural(task->arena, totals.temp_files, "*.tmp file"),
                  format_bytes(task->arena, figure_of(totals.temp_bytes)),
                  rebuild->objections.room && room.same_filesystem
                      ? ", which frees their room only if that is on another disk"
                      : "");
    return true;
}
