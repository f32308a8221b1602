/* The job that fetches a host's texts for a bundle. */
#include "probes/host/bundle_text.h"
#include "probes/watch/job_kind.h"

static void fetch_bundle_texts(const JobContext *context)
{
    size_t broker = context->request.broker;
    Observations observed[PAIR_SIZE];
    board_copy(context->board, observed);
    job_publish(context,
                bundle_texts_read(context->links[broker].ssh, observed[broker].table,
                                  context->snapshot->brokers[broker].paths, &context->cancel));
    observations_release(observed);
}

const JobKind JOB_BUNDLE_TEXTS = {fetch_bundle_texts};
