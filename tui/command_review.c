/* `amqtop review`: runs every check once, prints the findings, and exits by the worst. */
#include "probes/base/shared.h"
#include "tui/commands.h"
#include "views/report.h"
#include "views/status_json.h"

int command_review(const Args *args, const PairConfig *pair)
{
    if (args->json && args->markdown)
        return command_refuse("give --json or --markdown, not both");
    const Snapshot *snapshot = NULL;
    Watch *watch = command_look(pair, (WatchOptions){.reviewing = true}, &snapshot);
    if (args->json)
        status_print_json(stdout, snapshot);
    else
        (args->markdown ? report_print_markdown : report_print_text)(stdout, snapshot);
    int code = review_exit_code(snapshot->review);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
