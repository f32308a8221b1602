#include "probes/jolokia/scheduler.h"

#include "probes/jolokia/jmx.h"

enum { REPLY_LIMIT = 16 * MIB };

const char *scheduler_mbean(Arena *arena, const BrokerStats *stats)
{
    return arena_printf(arena, "%s,service=JobScheduler,name=JMS", stats->mbean);
}

static bool add_job(Arena *arena, const cJSON *fields, ScheduledJobs *scheduled)
{
    const char *id = jmx_text(fields, "jobId"), *cron = jmx_text(fields, "cronEntry");
    if (!id)
        return false;
    *ARRAY_PUSH(arena, scheduled->jobs) = (ScheduledJob){
        .id = arena_strdup(arena, id),
        .due_at = UNKNOWN,
        .due_text = arena_strdup(arena, jmx_text(fields, "next")),
        .scheduled_at = UNKNOWN,
        .cron = cron && *cron ? arena_strdup(arena, cron) : NULL,
        .delay = json_get_number(fields, "delay"),
        .period = json_get_number(fields, "period"),
        .repeats = json_get_number(fields, "repeat"),
        .size = UNKNOWN,
    };
    return true;
}

static bool parse_jobs(const JolokiaResponse *response, Arena *arena, ScheduledJobs *scheduled,
                       Error *error)
{
    if (response_no_mbean(response))
        return FAIL(error, ERROR_NOT_FOUND, "the broker has no scheduler");
    if (!response_check(response, "the scheduled jobs", error))
        return false;
    JsonWalk walk = {.over = response->value};
    bool whole = json_span_is_object(walk.over);
    while (whole && json_next(&walk)) {
        cJSON *fields = json_parse(walk.value);
        whole = add_job(arena, fields, scheduled);
        cJSON_Delete(fields);
    }
    if (whole && !walk.broken)
        return true;
    scheduled->jobs.count = 0;
    return jmx_fail_truncated("the scheduled jobs", error);
}

bool jolokia_read_next_jobs(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                            ScheduledJobs *scheduled, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const JolokiaResponse *response =
        bulk_read_one(&bulk, scheduler_mbean(arena, stats), "NextScheduleJobs");
    bool read = jolokia_post(jolokia, &bulk, REPLY_LIMIT, deadline, error) &&
                parse_jobs(response, arena, scheduled, error);
    bulk_free(&bulk);
    return read;
}
