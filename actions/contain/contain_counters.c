/* Reads the brokers' counters for the record, from which `repair` bounds the loss. */
#include "actions/contain/contain.h"
#include "probes/base/shared.h"
#include "probes/jolokia/jolokia.h"

enum { READ_LIMIT = 5 * SECOND }; /* both brokers go on writing meanwhile */

void contain_read_counters(Task *task, const Side *side, bool connectors_stopped)
{
    const Broker *broker = task_broker(task, side->broker);
    const ProcessTable *table = task_host(task, side->broker);
    const Process *process = rival_process(table, side->contender->pid);
    if ((table && !process) || side->replaced || !rival_has_jolokia(broker, process))
        return;
    const Links *links = &task->links[side->broker];
    Jolokia *jolokia = jolokia_new(links->config, links->login, links->ssh);
    const Inventory *inventory = jolokia_read_inventory(jolokia, broker->pulse, DETAIL_WHOLE, NULL,
                                                        task_deadline(task, READ_LIMIT));
    Counters counters = salvage_counters(task, side->broker, process, inventory);
    counters.connectors_stopped = connectors_stopped;
    contender_add_counters(task->arena, side->contender, counters);
    shared_release(inventory);
    jolokia_free(jolokia);
}
