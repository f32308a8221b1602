/* The journals of a scheduler's store. */
#include "probes/kahadb/scan/scheduler_replay.h"
#include "tests/fuzz/memory_store.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Parts files = memory_store_files(arena);
    KahaSource *source = memory_store_source(&files, 1 << 20);
    ScheduledJobs scheduled = {0};
    Error error = {0};
    bool read = fuzz_explained(scheduler_replay(source, "/s", arena, &scheduled, &error), &error);
    kaha_source_free(source);
    FOR_EACH (const ScheduledJob, job, scheduled.jobs)
        CHECK(*job->id && (job == scheduled.jobs.items || job[-1].due_at <= job->due_at));
    return read && scheduled.jobs.count && !scheduled.caveat;
}
