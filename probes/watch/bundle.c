/* The job that fetches a host's texts for a bundle. */
#include "probes/host/bundle_text.h"
#include "probes/watch/job_kind.h"

static void fetch_exhibits(const JobContext *context)
{
    size_t broker = context->request.broker;
    Observations seen[PAIR_SIZE];
    board_copy(context->board, seen);
    job_publish(context,
                exhibits_read(context->links[broker].ssh, seen[broker].table,
                              context->snapshot->brokers[broker].whereabouts, &context->cancel));
    observations_release(seen);
}

const JobKind JOB_EXHIBITS = {fetch_exhibits};
