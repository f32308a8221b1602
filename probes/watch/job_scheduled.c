/* JOB_SCHEDULED.
 *
 * Every JMX operation that lists or counts jobs makes the broker load them with their messages, and
 * none has a limit; even a short time range may hold millions. So the jobs come from the
 * scheduler's journals. Without those, JMX is asked only for the jobs that are due next, which the
 * broker has to load together anyway. */
#include "probes/base/shared.h"
#include "probes/jolokia/scheduler.h"
#include "probes/kahadb/scan/scheduler_replay.h"
#include "probes/messages/pair_stores.h"
#include "probes/watch/job_run.h"

enum { JMX_LIMIT = 30 * SECOND };

static void show_progress(void *job, Number done, Number total, const char *unit)
{
    if (!job_progress_is_due(job))
        return;
    ScheduledJobs *so_far = SHARED_NEW(ScheduledJobs);
    so_far->progress = (ReadProgress){done, total, unit};
    job_publish(job, so_far);
}

static bool read_journals(const PairAccess *access, size_t broker, ScheduledJobs *scheduled,
                          Error *error)
{
    Arena *arena = shared_arena(scheduled);
    const Observations *observed = &access->observed[broker];
    const char *name = access->snapshot->brokers[broker].name;
    KahaSource *source = scan_source(&access->links[broker], observed, scan_options(access), error);
    if (!source)
        return false;
    const Installation *installation = observed->table->installation;
    const char *directory = installation ? installation->xml.scheduler : NULL;
    bool read = directory
                    ? scheduler_replay(source, directory, arena, scheduled, error)
                    : FAIL(error, ERROR_NOT_FOUND,
                           "no scheduler's directory was found in the configuration of %s", name);
    kaha_source_free(source);
    if (read) {
        scheduled->method = "journals";
        scheduled->source = arena_printf(arena, "From the journals in %s on %s.", directory, name);
    }
    return read;
}

static bool read_jmx(Job *job, const PairAccess *access, size_t broker, ScheduledJobs *scheduled,
                     const Error *journals, Error *error)
{
    Arena *arena = shared_arena(scheduled);
    const Broker *active = &access->snapshot->brokers[broker];
    const BrokerStats *stats = access->observed[broker].stats;
    if (active->role != ROLE_ACTIVE || !stats || !stats->mbean)
        return FAIL(error, ERROR_UNREACHABLE, "no active broker answers through Jolokia");
    if (access->snapshot->contested == YES)
        return FAIL(error, ERROR_FORBIDDEN, "JMX is not asked while the store is contested");
    Jolokia *jolokia = job_connect(job, broker);
    bool read = jolokia_read_next_jobs(jolokia, stats, arena, scheduled,
                                       access_timeout(access, broker, JMX_LIMIT), error);
    jolokia_free(jolokia);
    if (!read && error->kind != ERROR_NOT_FOUND)
        return false;
    scheduled->method = "jmx";
    scheduled->source =
        arena_printf(arena, read ? "From JMX on %s." : "%s runs no scheduler.", active->name);
    if (scheduled->jobs.count)
        scheduled->caveat = arena_printf(
            arena,
            "These are only the jobs that are due next. Listing the others through JMX "
            "would load them all into the broker, and the journals could not be read: %s",
            journals->text);
    return true;
}

/* Each broker may have a scheduler's store of its own, and only the active broker's is in use. */
static size_t choose_broker(const PairAccess *access)
{
    for (size_t i = 0; i < BROKER_COUNT(access->snapshot); i++)
        if (access->snapshot->brokers[i].role == ROLE_ACTIVE)
            return i;
    const ProcessTable *first = access->observed[0].table;
    return access->snapshot->single || (first && !first->reading.error.kind) ? 0 : 1;
}

static void read_scheduled(Job *job)
{
    JobAccess access;
    job_access_open(job, &access, show_progress, job);
    ScheduledJobs *scheduled = SHARED_NEW(ScheduledJobs);
    size_t broker = choose_broker(&access.pair);
    Error journals = {0}, jmx = {0};
    if (!read_journals(&access.pair, broker, scheduled, &journals) &&
        !read_jmx(job, &access.pair, broker, scheduled, &journals, &jmx))
        error_set(&scheduled->error, journals.kind,
                  "the scheduled jobs could not be read: %s; and %s", journals.text, jmx.text);
    job_publish(job, scheduled);
    job_access_close(&access);
}

const JobKind JOB_SCHEDULED = {read_scheduled};
