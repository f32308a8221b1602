/* `amqtop backups`: lists every backup. Exits 1 if some place could not be listed. */
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "views/output/backups_print.h"

int command_backups(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, &snapshot);
    Job *job = watch_start_job(watch, (JobRequest){.kind = &JOB_BACKUPS});
    const BackupList *list = command_wait_for_job(watch, job, NULL, NULL);
    (args->json ? backups_print_json : backups_print_text)(stdout, pair, list);
    int code = list->missing.count ? EXIT_WARNING : EXIT_OK;
    shared_release(list);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
