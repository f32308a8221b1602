/* `amqtop status`: polls each pair once and prints its state. The verdict decides the exit code. */
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "views/output/prometheus.h"
#include "views/output/status_json.h"
#include "views/output/status_text.h"

int command_status(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json && args->prometheus)
        return command_fail("give --json or --prometheus, not both");
    const Fleet *fleet = command_poll_pairs(args->pairs, (WatchOptions){0});
    if (args->prometheus)
        prometheus_print(stdout, fleet);
    else if (args->all)
        (args->json ? pairs_print_json : pairs_print_text)(stdout, fleet);
    else
        (args->json ? status_print_json : status_print_text)(stdout, fleet->pairs.items[0]);
    int code = fleet_exit_code(fleet, snapshot_exit_code);
    shared_release(fleet);
    return code;
}
