/* `amqtop doctor`: looks once, and says what works and how to mend what does not. */
#include "probes/base/shared.h"
#include "probes/watch/checkup.h"
#include "tui/cli/commands.h"
#include "views/output/doctor.h"

int command_doctor(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, (WatchOptions){0}, &snapshot);
    const Checkup *checkup = watch_checkup(watch, snapshot);
    Arena *arena = arena_new();
    ActionReadinessList actions = readiness_of_actions(arena, pair, watch);
    (args->json ? doctor_print_json : doctor_print_text)(stdout, checkup, actions);
    arena_free(arena);
    int code = checkup_exit_code(checkup);
    shared_release(checkup);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
