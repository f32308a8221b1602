#include "actions/repair/summary.h"

#include "actions/common/procedure.h"
#include "actions/repair/markdown.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/state.h"

/* Limits on the lines of one kind. The JSON and the report have every line. */
enum { MAX_LINES = 40, MAX_DETAILS = 6 };

typedef struct {
    Task *task;
    NoteFunction *note;
    const char *label;
    Number max_lines, lines;
} Paragraph;

static void add_line(Paragraph *paragraph, Tone tone, const char *text)
{
    if (paragraph->lines++ < paragraph->max_lines)
        paragraph->note(paragraph->task, tone, paragraph->lines > 1 ? "" : paragraph->label, "%s",
                        text);
}

static void end_paragraph(const Paragraph *paragraph)
{
    if (paragraph->lines > paragraph->max_lines)
        paragraph->note(paragraph->task, TONE_PLAIN, "", "and %s more; --json lists them all",
                        format_count(paragraph->task->arena,
                                     figure_of(paragraph->lines - paragraph->max_lines)));
}

/* In the order in which they are printed. A figure that is 0 is left out. */
static const struct {
    size_t offset; /* in MergeCounts */
    const char *words;
} FIGURES[] = {
    {offsetof(MergeCounts, intact), "intact on disk"},
    {offsetof(MergeCounts, from_memory), "only in memory"},
    {offsetof(MergeCounts, from_copy), "only in a backup"},
    {offsetof(MergeCounts, maybe_duplicate), "may be delivered twice"},
    {offsetof(MergeCounts, acknowledged), "acknowledged"},
    {offsetof(MergeCounts, uncommitted), "never committed"},
    {offsetof(MergeCounts, prepared), "prepared"},
};

/* The sum over any number of destinations. */
typedef struct {
    Number delivers, figures[COUNT_OF(FIGURES)];
    bool has_problem;
} Sum;

static void add_destination(Sum *sum, const RepairDestination *destination)
{
    const MergeCounts *counts = &destination->counts;
    sum->delivers += messages_to_deliver(destination);
    sum->has_problem |= counts->lost_known || counts->lost_estimated || counts->maybe_duplicate ||
                        counts->bounds.at_least;
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        sum->figures[i] += *(const Number *)((const char *)counts + FIGURES[i].offset);
}

static const char *sum_text(Arena *arena, const Sum *sum)
{
    Buf text = {0};
    buf_printf(&text, "%s to deliver", format_count(arena, figure_of(sum->delivers)));
    const char *separator = ";";
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        if (sum->figures[i]) {
            buf_printf(&text, "%s %s %s", separator,
                       format_count(arena, figure_of(sum->figures[i])), FIGURES[i].words);
            separator = ",";
        }
    return buf_finish(&text, arena);
}

static const char *destination_text(Arena *arena, const RepairDestination *destination,
                                    const Sum *sum)
{
    Buf text = {0};
    buf_printf(&text, "%s: %s", repair_destination_address(arena, destination),
               sum_text(arena, sum));
    LossBounds lost = destination->counts.bounds;
    if (lost.at_least || lost.at_most > 0)
        buf_printf(&text, "; %s lost", bounds_text(arena, lost));
    FOR_EACH (RepairDurable *const, durable, destination->durables)
        if ((*durable)->is_kept)
            buf_printf(&text, "\n  %s: %s pending%s", (*durable)->key,
                       format_count(arena, figure_of((*durable)->counts.pending)),
                       (*durable)->recreated ? "; its record was lost, and is recreated" : "");
    return buf_finish(&text, arena);
}

static void summarize_total(Task *task, NoteFunction *note, const RecordIndex *index)
{
    Sum sum = {0};
    FOR_EACH (RepairDestination *const, each, index->destinations)
        if (destination_is_reported(index, *each))
            add_destination(&sum, *each);
    note(task, sum.has_problem ? TONE_WARNING : TONE_GOOD, "in all", "%s",
         sum_text(task->arena, &sum));
}

static void summarize_destinations(Task *task, NoteFunction *note, const RecordIndex *index)
{
    Paragraph paragraph = {task, note, "messages", MAX_LINES, 0};
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        Sum sum = {0};
        add_destination(&sum, *each);
        if (destination_is_reported(index, *each) &&
            (sum.has_problem || sum.delivers || (*each)->counts.acknowledged ||
             (*each)->durables.count))
            add_line(&paragraph, sum.has_problem ? TONE_WARNING : TONE_PLAIN,
                     destination_text(task->arena, *each, &sum));
    }
    end_paragraph(&paragraph);
}

static void summarize_bounds(Task *task, NoteFunction *note, const Repair *repair)
{
    Arena *arena = task->arena;
    LossBounds lost = repair->merge.lost;
    Buf text = {0};
    buf_add_text(&text, bounds_text(arena, lost));
    if (!known(lost.at_most))
        buf_printf(&text, ": %s", unbounded_text(repair->index));
    if (lost.at_least != lost.at_most)
        buf_printf(&text, ". About %s left a trace, and more may not have",
                   format_count(arena, figure_of(estimated_losses(repair->index, &repair->merge))));
    Tone tone = lost.at_least ? TONE_CRITICAL : lost.at_most ? TONE_WARNING : TONE_GOOD;
    note(task, tone, "lost", "%s", buf_finish(&text, arena));
}

static void summarize_losses(Task *task, NoteFunction *note, const MergeResult *merge)
{
    Paragraph paragraph = {task, note, "", MAX_DETAILS, 0};
    Arena *arena = task->arena;
    FOR_EACH (const Loss, loss, merge->losses) {
        const char *place = loss->destination ? repair_destination_address(arena, loss->destination)
                                              : "destination unknown";
        add_line(&paragraph, TONE_CRITICAL,
                 arena_printf(arena, "%s%s: %s", loss->is_known ? "" : "perhaps, ", place,
                              loss_text(arena, loss)));
    }
    end_paragraph(&paragraph);
}

static void summarize_partial(Task *task, NoteFunction *note, const RecordIndex *index)
{
    Number count = 0;
    FOR_EACH (RepairTransaction *const, tx, index->transactions)
        count += (*tx)->may_be_partial;
    if (count)
        note(task, TONE_WARNING, "in part", "%s may have lost some messages; the report names each",
             format_plural(task->arena, count, "transaction"));
}

static void summarize_dropped(Task *task, NoteFunction *note, const Repair *repair)
{
    Paragraph paragraph = {task, note, "", MAX_DETAILS, 0};
    note(task, TONE_PLAIN, "dropped", "%s", dropped_text(task->arena, &repair->merge));
    FOR_EACH (RepairStore *const, store, repair->index->stores)
        FOR_EACH (const JournalGap, gap, (*store)->gaps)
            if (gap_is_dropped(gap))
                add_line(&paragraph, TONE_WARNING, gap_text(task->arena, *store, gap));
    end_paragraph(&paragraph);
}

static void summarize_unknown_consumers(Task *task, NoteFunction *note, const MergeResult *merge)
{
    Number count = 0;
    FOR_EACH (const KeptMessage, message, merge->messages)
        count += message->consumers_unknown;
    if (count)
        note(task, TONE_WARNING, "twice",
             "A broker whose counters could not be read had %s with no sign of a consumer. If it "
             "had one and every ack was overwritten, the oldest are delivered twice; the report "
             "lists them",
             format_plural(task->arena, count, "message"));
}

static void summarize_scheduler(Task *task, NoteFunction *note, const RecordIndex *index)
{
    if (index->contested && index->has_scheduler)
        note(task, TONE_CRITICAL, "scheduler",
             "The scheduler's store is neither repaired nor verified. If the brokers share it, "
             "both wrote to it, and delayed messages may be lost or unreadable. Look for "
             "JobScheduler errors in the log");
}

static void summarize_merge(Task *task, NoteFunction *note, const char *key)
{
    const Repair *repair = task->state;
    summarize_total(task, note, repair->index);
    summarize_destinations(task, note, repair->index);
    summarize_bounds(task, note, repair);
    summarize_losses(task, note, &repair->merge);
    summarize_partial(task, note, repair->index);
    summarize_dropped(task, note, repair);
    summarize_unknown_consumers(task, note, &repair->merge);
    summarize_scheduler(task, note, repair->index);
    json_begin_object(&task->json, key);
    repair_put_summary(&task->json, repair->index, &repair->merge);
    json_end_object(&task->json);
}

/* What the repair gives back */

typedef struct {
    Number delivers, maybe_duplicate;
    Number not_on_disk;   /* found only in a broker's memory, or in a backup */
    Number from_loser;    /* UNKNOWN unless there was one containment to compare with */
    bool more_from_loser; /* that count may be too low */
} Recovered;

/* Whether the survivor's browse shows every message that it knows of since the split-brain. */
static bool survivor_showed_all(const RecordIndex *index, const RepairDestination *destination)
{
    return destination->kind == DESTINATION_QUEUE && has_complete_browse(index, destination) &&
           !index->restarted[SIDE_SURVIVOR];
}

/* A message that was there at the containment and that the survivor does not know was accepted by
 * the loser, unless the survivor has delivered it and the ack was overwritten. */
static bool only_loser_had(const RecordIndex *index, const KeptMessage *message)
{
    if (message->found_in & (IN_SURVIVOR_EXPORT | IN_BROWSE))
        return false;
    if (message->found_in & IN_LOSER_EXPORT && is_surely_since_split(index, message->ref->sent_at))
        return true;
    return message->found_in & IN_CONTAINMENT && !message->maybe_duplicate &&
           survivor_showed_all(index, message->ref->destination);
}

static Recovered count_recovered(const Repair *repair)
{
    const RecordIndex *index = repair->index;
    Recovered found = {.from_loser = index->exported ? 0 : UNKNOWN};
    FOR_EACH (const KeptMessage, message, repair->merge.messages) {
        bool from_loser = only_loser_had(index, message);
        found.delivers++;
        found.maybe_duplicate += message->maybe_duplicate;
        found.not_on_disk += message_is_resent(message);
        found.from_loser = number_add(found.from_loser, from_loser);
        found.more_from_loser |=
            !from_loser &&
            (message->maybe_duplicate || !survivor_showed_all(index, message->ref->destination));
    }
    if (found.more_from_loser && !found.from_loser)
        found.from_loser = UNKNOWN;
    return found;
}

/* "1,200 messages, with 37 recovered from mq-b" */
static const char *recovered_text(Task *task, Recovered found)
{
    const ContestedMarker *marker = task->planned.snapshot->markers.contested;
    Buf text = {0};
    buf_add_text(&text, task_messages(task, found.delivers));
    if (known(found.from_loser))
        buf_printf(&text, ", with %s%s recovered from %s", found.more_from_loser ? "at least " : "",
                   task_count(task, found.from_loser),
                   marker && marker->loser ? marker->loser : "the stopped broker");
    else if (((const Repair *)task->state)->contested)
        buf_add_text(&text, " from the records of both brokers");
    if (!known(found.from_loser) && found.not_on_disk)
        buf_printf(&text, ", with %s recovered from memory or a backup",
                   task_count(task, found.not_on_disk));
    return buf_finish(&text, task->arena);
}

static const char *harm_text(Task *task, Recovered found)
{
    LossBounds lost = ((const Repair *)task->state)->merge.lost;
    return arena_printf(task->arena, "Messages lost: %s. Perhaps delivered twice: %s",
                        bounds_text(task->arena, lost),
                        found.maybe_duplicate ? task_count(task, found.maybe_duplicate) : "none");
}

static Tone harm_tone(const Repair *repair, Recovered found)
{
    LossBounds lost = repair->merge.lost;
    return lost.at_least                           ? TONE_CRITICAL
           : lost.at_most || found.maybe_duplicate ? TONE_WARNING
                                                   : TONE_GOOD;
}

void repair_summarize_plan(Task *task)
{
    const Repair *repair = task->state;
    Recovered found = count_recovered(repair);
    plan_effect(task, "Replaces the store with a new one of %s. The old files are kept",
                recovered_text(task, found));
    plan_risk(task, harm_tone(repair, found), "harm", "%s", harm_text(task, found));
    Paragraph paragraph = {task, plan_note, "sources", MAX_LINES, 0};
    FOR_EACH (const char *const, source, repair->sources)
        add_line(&paragraph, TONE_PLAIN, *source);
    summarize_merge(task, plan_note, "planned");
}

/* The report is named after the repair's directory, so that a resumed run replaces it. */
static const char *report_path(Task *task, const char *extension)
{
    const Repair *repair = task->state;
    const char *name = arena_printf(task->arena, "%s.%s", path_name(repair->directory), extension);
    return state_path(task->arena, task->pair->name, name, &task->error);
}

static bool save(Task *task, const char *extension, Buf text)
{
    const char *path = report_path(task, extension);
    bool saved = path && state_write(path, buf_text(&text), &task->error);
    buf_free(&text);
    return saved;
}

bool repair_save_report(Task *task)
{
    const Repair *repair = task->state;
    Strings directories = {0};
    *ARRAY_PUSH(task->arena, directories) = repair_path(task, "old");
    FOR_EACH (const char *const, directory, repair->backups)
        *ARRAY_PUSH(task->arena, directories) = *directory;
    RepairReport report = {task->pair->name, clock_wall(),  repair->unverified,
                           repair->sources,  directories,   repair->cross_checks,
                           repair->index,    &repair->merge};
    return save(task, "json", repair_report_json(&report)) &&
           save(task, "md", repair_report_markdown(&report));
}

static void summarize_files(Task *task)
{
    if (!repair_save_report(task)) {
        report_note(task, TONE_CRITICAL, "report", "%s", task->error.text);
        return;
    }
    const char *markdown = report_path(task, "md"), *json = report_path(task, "json");
    report_note(task, TONE_PLAIN, "report", "%s\n%s", markdown, json);
    json_put_text(&task->json, "report_markdown", markdown);
    json_put_text(&task->json, "report_json", json);
}

static void summarize_outcome(Task *task)
{
    const Repair *repair = task->state;
    const char *survivor = task_broker_name(task, repair->survivor);
    if (!repair->built) {
        report_result(
            task, TONE_PLAIN,
            "The new store is in place; the report of the run that built it has the figures");
        return;
    }
    Recovered found = count_recovered(repair);
    report_result(task, repair->unverified ? TONE_WARNING : harm_tone(repair, found),
                  "%s %s a new store of %s. %s", survivor,
                  task_broker(task, repair->survivor)->role == ROLE_ACTIVE ? "is active on" : "has",
                  recovered_text(task, found), harm_text(task, found));
    json_put_number(&task->json, "recovered_from_loser", found.from_loser);
}

void repair_summarize_result(Task *task)
{
    const Repair *repair = task->state;
    json_put_flag(&task->json, "verified", tristate(!repair->unverified));
    if (!procedure_has_done(task, "swap"))
        return;
    summarize_outcome(task);
    if (repair->unverified)
        report_note(task, TONE_CRITICAL, "not verified", "%s", repair->unverified);
    else
        report_note(task, TONE_GOOD, "verified", "the broker opened the new store as planned");
    for (size_t i = 0; !repair->unverified && i < repair->cross_checks.count; i++)
        report_note(task, TONE_PLAIN, i ? "" : "agreed by", "%s", repair->cross_checks.items[i]);
    json_put_texts(&task->json, "witnesses",
                   repair->unverified ? (Strings){0} : repair->cross_checks);
    read_back_report(task, &repair->read_back);
    if (repair->built) {
        summarize_files(task);
        summarize_merge(task, report_note, "result");
    }
    report_note(task, TONE_PLAIN, "old store", "%s; it stays until `amqtop remove-backups`",
                repair_path(task, "old"));
    json_put_text(&task->json, "old_store", repair_path(task, "old"));
}
