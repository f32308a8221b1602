#include "probes/watch/job_history.h"

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/history/db_fallback.h"
#include "probes/history/records.h"
#include "probes/watch/job_run.h"
#include "probes/watch/observation_store.h"

enum { UPDATE_INTERVAL = 20 * SECOND };

typedef struct {
    Job *job;
    Arena *arena;
    BacklogPoints points; /* in any order */
    Number last_id;       /* records are numbered in the order in which they were saved */
} Reader;

static int by_time(const void *a, const void *b)
{
    return ORDER(((const BacklogPoint *)a)->at, ((const BacklogPoint *)b)->at);
}

static void publish(const Reader *reader, WallTime read_back_to, const Error *error)
{
    BacklogHistory *history = SHARED_NEW(BacklogHistory);
    FOR_EACH (const BacklogPoint, point, reader->points)
        *ARRAY_PUSH(shared_arena(history), history->points) = *point;
    SORT(history->points, by_time);
    history->read_back_to = read_back_to;
    history->error = *error;
    job_publish(reader->job, history);
}

static void add_point(Reader *reader, const Snapshot *snapshot)
{
    const JobRequest *request = &reader->job->request;
    BacklogName name = {request->subject, request->qualifier,
                        (DestinationKind)request->subject_kind, request->broker};
    BacklogPoint point;
    if (backlog_point(snapshot, name, &point))
        *ARRAY_PUSH(reader->arena, reader->points) = point;
}

/* Each record has a query of its own, since an open query would keep the recorder from saving. */
static void read_new_records(Reader *reader, Database *db)
{
    size_t count_before = reader->points.count;
    Number newest = db_run(db, "SELECT max(id) FROM records");
    for (Number id = newest; id > reader->last_id && !wakeup_is_signalled(reader->job->cancel);
         id = RUN(db, "SELECT max(id) FROM records WHERE id < ?", db_number(id))) {
        const Snapshot *snapshot = records_load(db, id, DECODE_FIGURES);
        if (snapshot)
            add_point(reader, snapshot);
        if (snapshot && !reader->last_id && job_progress_is_due(reader->job))
            publish(reader, snapshot->wall_at, &db->error);
        shared_release(snapshot);
    }
    if (db->error.kind) /* the next round reads the same records again */
        reader->points.count = count_before;
    else if (known(newest))
        reader->last_id = newest;
}

static void run(Job *job)
{
    Reader reader = {job, .arena = arena_new()};
    do {
        Database db = {0};
        const char *path =
            history_path(reader.arena, job->list->observations->pair->name, &db.error);
        if (path && db_open_to_read(&db, path))
            read_new_records(&reader, &db);
        publish(&reader, 0, &db.error);
        db_close(&db);
    } while (wait_for(-1, 0, deadline_in(UPDATE_INTERVAL, &job->cancel)) != WAIT_CANCELLED);
    arena_free(reader.arena);
}

JobRequest job_history_request(BacklogName name)
{
    static const JobKind KIND = {run};
    return (JobRequest){&KIND, name.broker, name.name, name.subscription,
                        .subject_kind = (int)name.kind};
}
