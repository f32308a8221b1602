/* Reads the brokers' counters for the record, from which `repair` bounds the loss. */
#include "actions/contain/contain.h"
#include "probes/base/shared.h"
#include "probes/jolokia/jolokia_write.h"

enum { CALL_LIMIT = 5 * SECOND }; /* both brokers go on writing meanwhile */

static const Process *process_of(const Task *task, const Side *side)
{
    return rival_process(task_host(task, side->broker), side->contender->pid);
}

/* NULL unless Jolokia answers for that side's process. The caller frees it. */
static Jolokia *open_jolokia(const Task *task, const Side *side)
{
    const Process *process = process_of(task, side);
    const Links *links = &task->links[side->broker];
    if ((task_host(task, side->broker) && !process) || side->replaced ||
        !rival_has_jolokia(task_broker(task, side->broker), process))
        return NULL;
    return jolokia_new(links->config, links->login, links->ssh);
}

static Counters read_counters(Task *task, const Side *side, Jolokia *jolokia)
{
    const Inventory *inventory =
        jolokia_read_inventory(jolokia, task_broker(task, side->broker)->pulse, DETAIL_WHOLE, NULL,
                               task_deadline(task, CALL_LIMIT));
    Counters counters = salvage_counters(task, side->broker, process_of(task, side), inventory);
    shared_release(inventory);
    return counters;
}

void contain_read_counters(Task *task, const Side *side)
{
    Jolokia *jolokia = open_jolokia(task, side);
    if (jolokia)
        contender_add_counters(task->arena, side->contender, read_counters(task, side, jolokia));
    jolokia_free(jolokia);
}

/* The operation returns when the connector's connections have ended. */
static bool stop_connectors(Task *task, Jolokia *jolokia, const Pulse *pulse, Error *error)
{
    Strings connectors;
    if (!jolokia_list_connectors(jolokia, pulse, task->arena, &connectors,
                                 task_deadline(task, CALL_LIMIT), error))
        return false;
    FOR_EACH (const char *, mbean, connectors)
        if (!jolokia_change(jolokia, &(JmxChange){*mbean, .operation = "stop()"}, &(JmxResult){0},
                            task_deadline(task, CALL_LIMIT), error))
            return false;
    return connectors.count || FAIL(error, ERROR_FAILED, "it shows no connector");
}

/* Nothing here may keep the loser from being stopped. */
static bool take_last_counters(Task *task, void *unused)
{
    (void)unused;
    Side *loser = &((Containing *)task->state)->loser;
    Jolokia *jolokia = open_jolokia(task, loser);
    if (!jolokia) {
        step_say(task, TONE_WARNING, "Jolokia does not answer for it, so they were not read");
        return true;
    }
    Error error = {0};
    bool stopped = stop_connectors(task, jolokia, task_broker(task, loser->broker)->pulse, &error);
    Counters counters = read_counters(task, loser, jolokia);
    jolokia_free(jolokia);
    counters.connectors_stopped = stopped;
    contender_add_counters(task->arena, loser->contender, counters);
    if (!stopped || !known(counters.read_at))
        step_say(task, TONE_WARNING, "its counters may miss its last messages: %s",
                 stopped ? "it no longer gives them" : error.text);
    return contain_save_record(task);
}

Step contain_connectors_step(Task *task)
{
    const char *name = ((Containing *)task->state)->loser.name;
    return (Step){
        "connectors",
        arena_printf(task->arena, "Disconnect the clients of %s, and read its counters", name),
        "They tell amqtop repair how many messages it accepted.",
        "Jolokia exec stop() on each of its transport and network connectors",
        .run = take_last_counters};
}
