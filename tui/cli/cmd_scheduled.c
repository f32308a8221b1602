/* `amqtop scheduled`: lists the scheduler's jobs. Exits 1 if some may be missing. */
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "views/output/scheduled_print.h"

int command_scheduled(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, &snapshot);
    Job *job = watch_start_job(watch, (JobRequest){.kind = &JOB_SCHEDULED});
    const ScheduledJobs *scheduled = command_wait_for_job(watch, job, NULL, NULL);
    if (args->json)
        scheduled_print_json(stdout, snapshot, scheduled);
    else if (!scheduled->error.kind)
        scheduled_print_text(stdout, snapshot, scheduled);
    int code = scheduled->error.kind ? command_fail(scheduled->error.text)
               : scheduled->caveat   ? EXIT_WARNING
                                     : EXIT_OK;
    shared_release(scheduled);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
