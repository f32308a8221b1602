#include "probes/watch/job_run.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/judge.h"
#include "probes/history/scan_summaries.h"
#include "probes/host/bundle_text.h"
#include "probes/jolokia/browse.h"
#include "probes/messages/pair_stores.h"
#include "probes/watch/journal_check.h"
#include "probes/watch/recorder.h"

enum {
    BROWSE_LIMIT = 30 * SECOND,
    MAX_DLQ_HEADS = 200, /* each costs the broker a page of messages in memory */
    PROGRESS_INTERVAL = SECOND / 10,
};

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
    shared_release(job->snapshot);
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
    job->snapshot = recorder_snapshot(list->recorder);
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

Number job_position(Job *job)
{
    return job->position;
}

bool job_await_seek(Job *job, Number position)
{
    for (;;) {
        wakeup_clear(job->moved);
        if (job->position != position)
            return !wakeup_is_signalled(job->cancel);
        if (wait_for(job->moved.fd, POLLIN, deadline_in(HOUR, &job->cancel)) == WAIT_CANCELLED)
            return false;
    }
}

void job_publish(Job *job, const void *value)
{
    pthread_mutex_lock(&job->mutex);
    shared_release(job->value);
    job->value = value;
    pthread_mutex_unlock(&job->mutex);
    wakeup_signal(job->list->observations->news);
}

bool job_progress_is_due(Job *job)
{
    if (clock_now() - job->progress_at < PROGRESS_INTERVAL)
        return false;
    job->progress_at = clock_now();
    return true;
}

Jolokia *job_connect(Job *job, size_t broker)
{
    const BrokerLinks *links = &job->list->links[broker];
    return jolokia_new(links->config, links->login, links->ssh);
}

/* When two brokers write to a store, a read from it can fail, and a failed read stops the
 * broker. */
static bool may_browse(Job *job, Error *error)
{
    Observations observed[PAIR_SIZE];
    observations_copy(job->list->observations, observed);
    Snapshot *now = judge_pair(job->list->observations->pair, observed, clock_now(), clock_wall());
    bool suspect = now->verdict == VERDICT_SPLIT_BRAIN ? now->contested != NO : now->wants_resample;
    bool safe = now->contested != YES && job->snapshot->contested != YES && !suspect;
    shared_release(now);
    observations_release(observed);
    return safe ||
           FAIL(error, ERROR_FORBIDDEN,
                "messages are not browsed while the store is contested: a failed read "
                "would stop the broker, and lose the messages that exist only in its memory");
}

static const Destination *find_queue(Job *job, Error *error)
{
    FOR_EACH (const DestinationRow, row, job->snapshot->catalog->destinations)
        if (row->broker == job->request.broker && row->destination->kind == DESTINATION_QUEUE &&
            str_equal(row->destination->name, job->request.subject))
            return row->destination;
    error_set(error, ERROR_FAILED, "%s no longer lists the queue %s; open it again from the list",
              job->list->links[job->request.broker].config->name, job->request.subject);
    return NULL;
}

static void browse(Job *job)
{
    Reading refusal = {clock_now(), clock_now(), {0}};
    const Destination *queue = find_queue(job, &refusal.error);
    if (!queue || !may_browse(job, &refusal.error)) {
        Browse *empty = SHARED_NEW(Browse);
        *empty = (Browse){.reading = refusal, .depth = UNKNOWN};
        job_publish(job, empty);
        return;
    }
    Jolokia *jolokia = job_connect(job, job->request.broker);
    job_publish(job, jolokia_browse(jolokia, queue, deadline_in(BROWSE_LIMIT, &job->cancel)));
    jolokia_free(jolokia);
}

const JobKind JOB_BROWSE = {browse};

static void publish_heads(Job *job, const DlqHeads *so_far)
{
    DlqHeads *heads = SHARED_NEW(DlqHeads);
    shared_keep(heads, job->snapshot->catalog);
    heads->reading = so_far->reading;
    heads->reading.answered = clock_now();
    FOR_EACH (const DlqHead, head, so_far->heads)
        *ARRAY_PUSH(shared_arena(heads), heads->heads) = *head;
    job_publish(job, heads);
}

static void read_heads_of(Job *job, size_t broker, DlqHeads *found)
{
    Error *error = &found->reading.error;
    Jolokia *jolokia = job_connect(job, broker);
    FOR_EACH (const DestinationRow, row, job->snapshot->catalog->destinations) {
        if (!row->dlq || row->broker != broker || row->destination->depth == 0 || error->kind)
            continue;
        DlqHead head = {broker, row->destination->name, UNKNOWN};
        if (found->heads.count == MAX_DLQ_HEADS)
            error_set(error, ERROR_TOO_LARGE, "only %d DLQs are browsed at once; %s", MAX_DLQ_HEADS,
                      "open another to see its oldest message");
        else if (may_browse(job, error) &&
                 jolokia_read_head_timestamp(jolokia, row->destination, &head.sent_at,
                                             deadline_in(BROWSE_LIMIT, &job->cancel), error))
            *ARRAY_PUSH(shared_arena(found), found->heads) = head;
        publish_heads(job, found);
    }
    jolokia_free(jolokia);
}

static void read_heads(Job *job)
{
    DlqHeads *found = SHARED_NEW(DlqHeads);
    found->reading.asked = clock_now();
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (job->snapshot->catalog->inventories[i])
            read_heads_of(job, i, found);
    publish_heads(job, found);
    shared_release(found);
}

const JobKind JOB_DLQ_HEADS = {read_heads};

static void fetch_bundle_texts(Job *job)
{
    size_t broker = job->request.broker;
    Observations observed[PAIR_SIZE];
    observations_copy(job->list->observations, observed);
    job_publish(job, bundle_texts_read(job->list->links[broker].ssh, observed[broker].table,
                                       job->snapshot->brokers[broker].paths, &job->cancel));
    observations_release(observed);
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

static const StoreScan *scan_requested(Job *job, const Observations *observed, Error *error)
{
    JobRequest request = job->request;
    const Store *store = catalog_store(job->snapshot->catalog, request.broker, request.subject);
    if (!store) {
        error_set(error, ERROR_FAILED, "the store is no longer listed; open it again from Stores");
        return NULL;
    }
    KahaSourceOptions options = {&job->cancel,
                                 job->list->observations->pair->thresholds.journal_rate,
                                 publish_progress, job};
    KahaSource *source = scan_source(&job->list->links[request.broker], observed, options, error);
    StoreScanner *scanner =
        source ? scan_store(source, job->snapshot, observed, store, error) : NULL;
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
    Observations observed[PAIR_SIZE];
    observations_copy(job->list->observations, observed);
    ScanProgress *result = SHARED_NEW(ScanProgress);
    result->scan =
        shared_adopt(result, scan_requested(job, &observed[job->request.broker], &result->error));
    observations_release(observed);
    if (result->scan) {
        observations_set_scans(job->list->observations,
                               scan_summaries_add(job->snapshot->pair, result->scan));
        record_overwrite(job, result->scan, shared_arena(result));
    }
    job_publish(job, result);
}

const JobKind JOB_SCAN = {scan_journals};
