#include "views/screens/scheduled.h"

#include "probes/model/scheduled.h"
#include "views/screens/browse.h"
#include "views/widgets/figures.h"

enum { MAX_ROWS = 50000 }; /* more would make sorting and filtering feel slow */

static const ScheduledJob *job_of(ViewRow row)
{
    return row.item;
}

static Cell due_in(ViewRow row)
{
    double left = -figures_age(row.context, job_of(row)->due_at);
    Cell cell = cell_figure(left, STYLE_TEXT);
    cell.text = left <= 0 ? "due" : NULL;
    return cell;
}

static Cell due(ViewRow row)
{
    const ScheduledJob *job = job_of(row);
    return cell_text(known(job->due_at) ? format_date(row.context->arena, job->due_at)
                                        : job->due_text,
                     STYLE_TEXT);
}

static Cell destination(ViewRow row)
{
    return cell_text(job_of(row)->destination, STYLE_TEXT);
}

static Cell repeats(ViewRow row)
{
    Arena *arena = row.context->arena;
    const ScheduledJob *job = job_of(row);
    const char *period = format_duration(arena, figure_of(job->period));
    if (job->cron)
        return cell_text(arena_printf(arena, "cron %s", job->cron), STYLE_TEXT);
    if (job->repeats == -1)
        return cell_text(arena_printf(arena, "every %s", period), STYLE_TEXT);
    if (!job->repeats)
        return cell_none();
    return cell_text(arena_printf(arena, "%s more, every %s",
                                  format_count(arena, figure_of(job->repeats)), period),
                     STYLE_TEXT);
}

static Cell id(ViewRow row)
{
    return cell_text(job_of(row)->id, STYLE_TEXT);
}

static const Column COLUMNS[] = {
    {"IN", COLUMN_FIGURE, 8, 1, due_in, format_duration, "Time until the job next runs"},
    {"DUE", COLUMN_TEXT, 19, 0, due, NULL,
     "When the job next runs; if read through JMX, in the broker's time zone"},
    {"DESTINATION", COLUMN_NAME, 20, 0, destination, NULL, "Where the message will be sent"},
    {"REPEATS", COLUMN_TEXT, 18, 2, repeats, NULL, "How often the job runs after that"},
    {"ID", COLUMN_ID, 24, 3, id, NULL, "The job's id, which is usually that of its message"},
};

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    const ScheduledJobs *scheduled = context->job_value;
    for (size_t i = 0; scheduled && i < scheduled->jobs.count && i < MAX_ROWS; i++)
        *ARRAY_PUSH(context->arena, found) = &scheduled->jobs.items[i];
    return found;
}

static RowId row_id(const void *row)
{
    return (RowId){.name = ((const ScheduledJob *)row)->id};
}

static void detail(ViewRow row, Panel *panel)
{
    const ScheduledJob *job = job_of(row);
    panel_text(panel, "destination", STYLE_TEXT, job->destination);
    panel_text(panel, "due", STYLE_TEXT, due(row).text);
    panel_text(panel, "repeats", STYLE_TEXT, repeats(row).text);
    panel_text(panel, "scheduled", STYLE_TEXT,
               known(job->scheduled_at) ? format_date(panel->arena, job->scheduled_at) : NULL);
    panel_figure(panel, "delay", format_duration, figure_of(job->delay));
    panel_figure(panel, "size", format_bytes, figure_of(job->size));
}

static void page(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const ScheduledJobs *scheduled = context->job_value;
    if (scheduled && scheduled->error.kind) {
        page_note(context, page, STYLE_UNKNOWN,
                  arena_printf(arena, "Not known: %s", scheduled->error.text));
    } else if (!scheduled || !scheduled->method) {
        browse_note_progress(context, page, "Reading the scheduler's journals",
                             scheduled ? scheduled->progress : (ReadProgress){0});
    } else {
        page_note(context, page, STYLE_LABEL, scheduled->source);
        if (scheduled->caveat)
            page_note(context, page, STYLE_WARNING, scheduled->caveat);
        else
            page->empty = "No jobs are scheduled.";
        if (scheduled->jobs.count > MAX_ROWS)
            page_note(context, page, STYLE_WARNING,
                      arena_printf(arena,
                                   "Only the next %s of %s; `amqtop scheduled --json` has all",
                                   format_count(arena, MAX_ROWS),
                                   format_plural(arena, (Number)scheduled->jobs.count, "job")));
    }
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){.kind = context->live->settled ? &JOB_SCHEDULED : NULL};
}

/* It is opened either on its own, or from the row of the scheduler's store. */
static bool applies(const Snapshot *snapshot, RowId subject)
{
    if (!subject.name)
        return true;
    const Store *store = catalog_store(snapshot->catalog, subject.broker, subject.qualifier);
    return store && store->kind == STORE_SCHEDULER;
}

const View VIEW_SCHEDULED = {
    .name = "Scheduled",
    .help = "Messages that the broker's scheduler will send later, the soonest first. They are in "
            "no queue's depth. r reads them again.",
    .page = page,
    .title = "Scheduled jobs",
    VIEW_COLUMNS(COLUMNS),
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .source = view_no_source,
    .job = job,
    .applies = applies,
    .keeps_job = true,
    .ascending = true,
};
