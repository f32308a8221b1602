/* `amqtop doctor`: polls the pair once, and reports what works and how to fix what does not. */
#include "probes/base/shared.h"
#include "probes/watch/watch.h"
#include "tui/cli/commands.h"
#include "views/output/doctor.h"

int command_doctor(const Args *args, const PairConfig *pair)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, (WatchOptions){0}, &snapshot);
    const DoctorReport *report = watch_doctor(watch, snapshot);
    Arena *arena = arena_new();
    ActionReadinessList actions = readiness_of_actions(arena, pair, watch);
    (args->json ? doctor_print_json : doctor_print_text)(stdout, report, actions);
    arena_free(arena);
    int code = doctor_exit_code(report);
    shared_release(report);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
