#include "views/output/scheduled_print.h"

#include "views/output/print.h"
#include "views/screens/scheduled.h"

void scheduled_print_text(FILE *out, const Snapshot *snapshot, const ScheduledJobs *scheduled)
{
    Printer printer = printer_for(out);
    ViewContext context = {arena_new(),           &VIEW_SCHEDULED,        .snapshot = snapshot,
                           .live = snapshot,      .job_value = scheduled, .job_done = true,
                           .width = printer.width};
    print_table(&printer, &context, SIZE_MAX);
    arena_free(context.arena);
}

static void put_job(JsonOut *json, const ScheduledJob *job)
{
    json_begin_object(json, NULL);
    json_put_text(json, "id", job->id);
    json_put_text(json, "destination", job->destination);
    json_put_time(json, "due_at", job->due_at);
    json_put_text(json, "due_local", job->due_text);
    json_put_time(json, "scheduled_at", job->scheduled_at);
    json_put_text(json, "cron", job->cron);
    json_put_number(json, "delay_ms", job->delay);
    json_put_number(json, "period_ms", job->period);
    json_put_number(json, "repeats", job->repeats);
    json_put_number(json, "bytes", job->size);
    json_end_object(json);
}

void scheduled_print_json(FILE *out, const Snapshot *snapshot, const ScheduledJobs *scheduled)
{
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", snapshot->pair);
    json_put_text(&json, "source", scheduled->method);
    json_put_flag(&json, "complete", tristate(scheduled->method && !scheduled->caveat));
    json_put_text(&json, "note", scheduled->caveat);
    json_put_text(&json, "error", scheduled->error.kind ? scheduled->error.text : NULL);
    if (scheduled->error.kind) {
        json_put_null(&json, "jobs");
    } else {
        json_begin_array(&json, "jobs");
        FOR_EACH (const ScheduledJob, job, scheduled->jobs) {
            put_job(&json, job);
            fputs(buf_text(&json.text), out);
            buf_clear(&json.text);
        }
        json_end_array(&json);
    }
    json_document_print(out, &json);
}
