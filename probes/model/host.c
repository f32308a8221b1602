#include "probes/model/host.h"

bool process_is_broker(const Process *process)
{
    return process->id && process->id->installation;
}

const char *process_store(const Process *process)
{
    return process->store_lock && !process->unmounted ? process->store_lock->directory
                                                      : process->id->installation->paths.store;
}

bool config_is_newer_than_process(const ProcessTable *table)
{
    WallTime started = table->own ? table->own->id->started_at : UNKNOWN;
    return known(started) && table->installation->edited_at > started + SECOND;
}
