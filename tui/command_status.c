/* `amqtop status`: looks once, prints, and exits by the verdict. */
#include "probes/base/shared.h"
#include "tui/commands.h"
#include "views/status_json.h"
#include "views/status_text.h"

int command_status(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_look(pair, (WatchOptions){0}, &snapshot);
    (args->json ? status_print_json : status_print_text)(stdout, snapshot);
    int code = snapshot_exit_code(snapshot);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
