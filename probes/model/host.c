#include "probes/model/host.h"

bool process_is_broker(const Process *process)
{
    return process->id && process->id->installation;
}

const char *process_store(const Process *process)
{
    return process->store_lock ? process->store_lock->folder
                               : process->id->installation->where.store;
}
