#include "probes/watch/job.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/history/scan_summaries.h"
#include "probes/host/bundle_text.h"
#include "probes/messages/pair_stores.h"
#include "probes/watch/job_run.h"
#include "probes/watch/journal_check.h"
#include "probes/watch/recorder.h"

static void *run(void *argument)
{
    Job *job = argument;
    job->request.kind->run(job);
    job->done = true;
    wakeup_signal(job->list->observations->news);
    return NULL;
}

static void job_free(Job *job)
{
    pthread_join(job->thread, NULL);
    shared_release(job->value);
    wakeup_close(job->cancel);
    pthread_mutex_destroy(&job->mutex);
    wakeup_close(job->moved);
    arena_free(job->arena);
    free(job);
}

static void reap(JobList *list, bool wait)
{
    for (Job **place = &list->first; *place;) {
        Job *job = *place;
        if (wait || (job->released && job->done)) {
            *place = job->next;
            job_free(job);
        } else {
            place = &job->next;
        }
    }
}

Job *job_list_start(JobList *list, JobRequest request)
{
    reap(list, false);
    Job *job = xcalloc(1, sizeof *job);
    job->arena = arena_new();
    const char **texts[] = {&request.subject, &request.qualifier, &request.origin, &request.cause,
                            &request.search};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(job->arena, *texts[i]);
    job->position = request.position;
    job->moved = wakeup_open();
    job->list = list;
    job->request = request;
    job->cancel = wakeup_open();
    job->next = list->first;
    list->first = job;
    pthread_mutex_init(&job->mutex, NULL);
    job->thread = thread_start(run, job);
    return job;
}

const void *job_value(Job *job)
{
    pthread_mutex_lock(&job->mutex);
    const void *value = shared_retain(job->value);
    pthread_mutex_unlock(&job->mutex);
    return value;
}

bool job_is_done(Job *job)
{
    return job->done;
}

void job_release(Job *job)
{
    if (!job)
        return;
    job->released = true;
    wakeup_signal(job->cancel);
    reap(job->list, false);
}

void job_list_stop(JobList *list)
{
    for (Job *job = list->first; job; job = job->next)
        wakeup_signal(job->cancel);
    reap(list, true);
}

void job_seek(Job *job, Number position)
{
    if (atomic_exchange(&job->position, position) != position)
        wakeup_signal(job->moved);
}

static void fetch_bundle_texts(Job *job)
{
    size_t broker = job->request.broker;
    JobAccess access;
    job_access_open(job, &access, NULL, NULL);
    job_publish(job, bundle_texts_read(job->list->links[broker].ssh, access.observed[broker].table,
                                       access.pair.snapshot->brokers[broker].paths, &job->cancel));
    job_access_close(&access);
}

const JobKind JOB_BUNDLE_TEXTS = {fetch_bundle_texts};

static void publish_progress(void *context, Number done, Number total)
{
    Job *job = context;
    if (!job_progress_is_due(job))
        return;
    ScanProgress *progress = SHARED_NEW(ScanProgress);
    progress->done = done;
    progress->total = total;
    job_publish(job, progress);
}

static const StoreScan *scan_requested(Job *job, const PairAccess *access, Error *error)
{
    JobRequest request = job->request;
    const Observations *observed = &access->observed[request.broker];
    const Store *store = catalog_store(access->snapshot->catalog, request.broker, request.subject);
    if (!store) {
        error_set(error, ERROR_FAILED, "the store is no longer listed; open it again from Stores");
        return NULL;
    }
    KahaSourceOptions options = {&job->cancel,
                                 job->list->observations->pair->thresholds.journal_rate,
                                 publish_progress, job};
    KahaSource *source = scan_source(&job->list->links[request.broker], observed, options, error);
    StoreScanner *scanner =
        source ? scan_store(source, access->snapshot, observed, store, error) : NULL;
    const StoreScan *scan = scanner ? shared_retain(store_scanner_result(scanner)) : NULL;
    store_scanner_free(scanner);
    kaha_source_free(source);
    return scan;
}

static void record_overwrite(Job *job, const StoreScan *scan, Arena *arena)
{
    FOR_EACH (const Flaw, flaw, scan->damage)
        if (flaw->kind == FLAW_OVERWRITTEN) {
            recorder_add_event(
                job->list->recorder,
                journal_check_event(arena, scan->scanned_at, scan->path, flaw->file, flaw->offset));
            return;
        }
}

static void scan_journals(Job *job)
{
    job_publish(job, SHARED_NEW(ScanProgress));
    JobAccess access;
    job_access_open(job, &access, NULL, NULL);
    ScanProgress *result = SHARED_NEW(ScanProgress);
    result->scan = shared_adopt(result, scan_requested(job, &access.pair, &result->error));
    job_access_close(&access);
    if (result->scan) {
        observations_set_scans(
            job->list->observations,
            scan_summaries_add(job->list->observations->pair->name, result->scan));
        record_overwrite(job, result->scan, shared_arena(result));
    }
    job_publish(job, result);
}

const JobKind JOB_SCAN = {scan_journals};
