#include "actions/stores/rebuild_report.h"

#include "actions/brokers/outage.h"
#include "actions/common/procedure.h"
#include "actions/stores/rebuild_plan.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

static void report_backup(Task *task, const Rebuild *rebuild)
{
    const StoreWork *work = &rebuild->work;
    bool made = procedure_has_begun(task, "backup") || procedure_has_begun(task, "move");
    json_put_text(&task->json, "backup", made ? work->backup : NULL);
    if (made)
        report_note(task, TONE_PLAIN, "backup",
                    "%s on %s. It takes up disk space until `amqtop remove-backups`", work->backup,
                    task_broker_name(task, work->files.broker));
}

static void report_rollback(Task *task, const Rebuild *rebuild)
{
    bool old = rebuild->put_back || !rebuild->moved_before;
    Number kept_new = procedure_get_number(task, "kept_new");
    if (rebuild->put_back && kept_new > 0)
        report_note(task, TONE_WARNING, "index",
                    "the new one stays, not verified, in %s whose old one no longer fits the "
                    "journal files; the others have their old one",
                    format_plural(task->arena, kept_new, "store"));
    else
        report_note(task, old ? TONE_GOOD : TONE_WARNING, "index", "the old one %s",
                    old ? "is in place" : "has not been put back");
}

static void put_before_and_after(Task *task, const char *key, Number before, Number after)
{
    json_begin_object(&task->json, key);
    json_put_number(&task->json, "before", before);
    json_put_number(&task->json, "after", after);
    json_end_object(&task->json);
}

static void report_sizes(Task *task, Rebuild *rebuild)
{
    Arena *arena = task->arena;
    Number before = procedure_get_number(task, "index_bytes");
    bool listed = store_work_list_again(task, &rebuild->work);
    Number after = listed ? rebuild_index_bytes(&rebuild->work.files) : UNKNOWN;
    report_note(task, TONE_PLAIN, "index", "%s before, %s after",
                known(before) ? format_bytes(arena, (double)before) : "none",
                format_bytes(arena, figure_of(after)));
    if (known(before) && after >= before)
        report_note(task, TONE_PLAIN, "",
                    "the index shrinks only once a backlog's journal files are gone; `amqtop "
                    "journal` shows what pins them");
    put_before_and_after(task, "index_bytes", before, after);
}

static void report_times(Task *task, const Rebuild *rebuild)
{
    Arena *arena = task->arena;
    Millis before = procedure_get_number(task, "opening_ms");
    Millis after = outage_opening_time(task, rebuild->first);
    Millis outage =
        number_subtract(procedure_get_number(task, "up_at"), procedure_get_number(task, "down_at"));
    report_note(task, TONE_PLAIN, "time",
                "opening the store took %s before, and %s with the replay",
                known(before) ? format_duration(arena, (double)before) : "an unknown time",
                known(after) ? format_duration(arena, (double)after) : "an unknown time");
    if (known(outage))
        report_note(task, TONE_PLAIN, "", "no broker was active for about %s",
                    format_duration(arena, (double)outage));
    put_before_and_after(task, "opening_ms", before, after);
    json_put_number(&task->json, "outage_ms", outage);
}

static void report_recovery(Task *task, const Rebuild *rebuild)
{
    const char *directory = str_readable_word(task->arena, rebuild->work.backup);
    if (procedure_has_done(task, "backup"))
        report_note(
            task, TONE_WARNING, "to recover",
            "copy %s from %s to a directory DIR on this machine, and add any journal file that was "
            "missing. `amqtop export QUEUE --dir DIR --output FILE` then saves what a queue held "
            "before the rebuild. That includes the messages that the queue still has, so restore "
            "them to a spare queue: `amqtop restore FILE --to SPARE`",
            directory, task_broker_name(task, rebuild->work.files.broker));
    else
        report_note(task, TONE_WARNING, "to recover",
                    "%s has only the old index. Copy the store's db-*.log into it at once, before "
                    "the broker deletes them; `amqtop export QUEUE --dir DIR` can then read it",
                    directory);
}

static void report_rebuild(Task *task, Rebuild *rebuild)
{
    if (procedure_has_begun(task, "queues")) {
        report_sizes(task, rebuild);
        report_times(task, rebuild);
    } else {
        report_note(task, TONE_WARNING, "index", "%s",
                    procedure_has_done(task, "move")    ? "the old one is in the backup"
                    : procedure_has_begun(task, "move") ? "part of the old one may be in the backup"
                                                        : "the old one is in place");
    }
    depth_check_report(task, &rebuild->check);
    rebuild_note_list(task, report_note, TONE_PLAIN, "corrected", rebuild->corrected);
    json_put_texts(&task->json, "corrected", rebuild->corrected);
    rebuild_note_list(task, report_note, TONE_WARNING, "not stored", rebuild->unstored);
    json_put_texts(&task->json, "not_stored", rebuild->unstored);
    if (procedure_has_done(task, "move") &&
        (rebuild->check.verified == NO || rebuild->objections.loss))
        report_recovery(task, rebuild);
}

void rebuild_report(Task *task)
{
    Rebuild *rebuild = task->state;
    if (task_succeeded(task) && procedure_get_number(task, "kept_new") > 0)
        report_result(task, TONE_WARNING, "The rebuild is only partly undone, and %s",
                      task->now.snapshot->reason);
    else if (task_succeeded(task))
        report_result(task, procedure_rolls_back(task) ? TONE_PLAIN : TONE_GOOD, "%s, and %s",
                      procedure_rolls_back(task)       ? "The rebuild is undone"
                      : rebuild->check.verified == YES ? "The index is rebuilt and verified"
                                                       : "The index is rebuilt",
                      task->now.snapshot->reason);
    if (procedure_rolls_back(task))
        report_rollback(task, rebuild);
    else
        report_rebuild(task, rebuild);
    report_backup(task, rebuild);
    store_work_report_pair(task);
}
