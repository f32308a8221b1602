/* `amqtop transactions`: lists the prepared XA transactions. Exits 3 if they are unknown. */
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "views/output/transactions_print.h"

int command_transactions(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, &snapshot);
    Job *job = watch_start_job(watch, (JobRequest){.kind = &JOB_TRANSACTIONS});
    const PreparedTransactions *list = command_wait_for_job(watch, job, NULL, NULL);
    if (args->json)
        transactions_print_json(stdout, snapshot, list);
    else if (!list->error.kind)
        transactions_print_text(stdout, snapshot, list);
    fflush(stdout);
    int code = list->error.kind ? command_fail(list->error.text) : EXIT_OK;
    shared_release(list);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
