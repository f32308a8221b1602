/* `amqtop review`: runs every check once and prints the findings. The worst finding decides the
 * exit code. */
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "views/output/review_report.h"
#include "views/output/status_json.h"
#include "views/output/status_text.h"

static int exit_code_of(const Snapshot *snapshot)
{
    return review_exit_code(snapshot->review);
}

static void print_reports(const Args *args, const Fleet *fleet)
{
    bool with_list = args->all && !args->markdown;
    if (with_list)
        pairs_print_text(stdout, fleet);
    for (size_t i = 0; i < fleet->pairs.count; i++) {
        fputs(i || with_list ? "\n" : "", stdout);
        (args->markdown ? review_print_markdown : review_print_text)(stdout, fleet->pairs.items[i]);
    }
}

int command_review(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json && args->markdown)
        return command_fail("give --json or --markdown, not both");
    const Fleet *fleet = command_poll_pairs(args->pairs, (WatchOptions){.reviewing = true});
    if (!args->json)
        print_reports(args, fleet);
    else if (args->all)
        pairs_print_json(stdout, fleet);
    else
        status_print_json(stdout, fleet->pairs.items[0]);
    int code = fleet_exit_code(fleet, exit_code_of);
    shared_release(fleet);
    return code;
}
