#include "actions/contain/contain_counters.h"

#include "actions/common/procedure.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/jolokia_write.h"
#include "probes/jolokia/services.h"

enum { CALL_TIMEOUT = 10 * SECOND }; /* short, because both brokers go on writing meanwhile */

static Deadline call_deadline(const Task *task, const ContainSide *side)
{
    return task_deadline(task, observed_limit(&task->now.observed[side->broker], CALL_TIMEOUT));
}

/* Returns NULL unless Jolokia answers for the side's process. The caller frees the result. */
static Jolokia *open_jolokia(const Task *task, const ContainSide *side)
{
    const Process *process = contain_process_of(task, side);
    const BrokerLinks *links = &task->links[side->broker];
    if ((task_host(task, side->broker) && !process) || side->replaced ||
        !jolokia_describes_process(task_broker(task, side->broker), process))
        return NULL;
    return jolokia_new(links->config, links->login, links->ssh);
}

static BrokerCounters read_counters(Task *task, const ContainSide *side, Jolokia *jolokia)
{
    const Inventory *inventory =
        jolokia_read_inventory(jolokia, task_broker(task, side->broker)->stats, DETAIL_FULL, NULL,
                               call_deadline(task, side));
    BrokerCounters counters =
        broker_counters_of_process(task, side->broker, contain_process_of(task, side), inventory);
    shared_release(inventory);
    return counters;
}

void contain_read_counters(Task *task, const ContainSide *side)
{
    Jolokia *jolokia = open_jolokia(task, side);
    if (jolokia)
        contained_process_add_counters(task->arena, side->recorded,
                                       read_counters(task, side, jolokia));
    jolokia_free(jolokia);
}

/* Calls `operation` on every connector. stop() returns once the connections have ended. */
static bool call_connectors(Task *task, Jolokia *jolokia, const ContainSide *side,
                            const char *operation, Error *error)
{
    const BrokerStats *stats = task_broker(task, side->broker)->stats;
    Strings connectors;
    if (!jolokia_list_connectors(jolokia, stats, task->arena, &connectors,
                                 call_deadline(task, side), error))
        return false;
    FOR_EACH (const char *, mbean, connectors)
        if (!jolokia_change(jolokia, &(JmxChange){*mbean, .operation = operation}, &(JmxResult){0},
                            call_deadline(task, side), error))
            return false;
    return connectors.count || FAIL(error, ERROR_FAILED, "the broker shows no connector");
}

/* No failure in this step may keep the loser from being stopped. */
static bool take_last_counters(Task *task, void *unused)
{
    (void)unused;
    ContainSide *loser = &((ContainState *)task->state)->loser;
    Jolokia *jolokia = open_jolokia(task, loser);
    if (!jolokia) {
        step_note(task, TONE_WARNING,
                  "Jolokia does not answer for the loser, so its counters were not read");
        return true;
    }
    Error error = {0};
    bool stopped = call_connectors(task, jolokia, loser, "stop()", &error);
    BrokerCounters counters = read_counters(task, loser, jolokia);
    jolokia_free(jolokia);
    counters.connectors_stopped = stopped;
    contained_process_add_counters(task->arena, loser->recorded, counters);
    if (!stopped || !known(counters.read_at))
        step_note(task, TONE_WARNING, "the loser's counters may miss its last messages: %s",
                  stopped ? "the broker no longer reports them" : error.text);
    return contain_save_record(task);
}

Step contain_connectors_step(Task *task)
{
    const char *name = ((ContainState *)task->state)->loser.name;
    return (Step){
        "connectors",
        arena_printf(task->arena, "Disconnect the clients of %s, and read its counters", name),
        "The counters tell amqtop repair how many messages the loser accepted.",
        "Jolokia exec stop() on each of its transport and network connectors",
        .run = take_last_counters};
}

bool contain_has_disconnected(const Task *task, size_t broker)
{
    const ContestedMarker *marker = task->now.snapshot->markers.contested;
    const Broker *observed = task_broker(task, broker);
    /* The first refresh reports such a broker as starting, if it read the ports before the log. */
    bool has_no_open_port =
        observed->role == ROLE_STOPPING ||
        (observed->role == ROLE_STARTING && observed->stats && observed->stats->active_since);
    return marker && str_equal(marker->loser, observed->name) && observed->has_store_open &&
           has_no_open_port;
}

static bool start_connectors(Task *task, void *unused)
{
    (void)unused;
    const ContainState *state = task->state;
    Jolokia *jolokia = open_jolokia(task, &state->survivor);
    Error error = {ERROR_FAILED, "Jolokia does not answer for that broker"};
    bool started = jolokia && call_connectors(task, jolokia, &state->survivor, "start()", &error);
    jolokia_free(jolokia);
    if (started)
        return task_refresh(task, REFRESH_LISTS);
    procedure_end(task);
    return FAIL(&task->error, error.kind,
                "the connectors of %s could not be started, so nothing was stopped: %s. Keep %s "
                "with --keep if it is still active, or else run amqtop repair",
                state->survivor.name, error.text, state->loser.name);
}

Step contain_reconnect_step(Task *task)
{
    const char *name = ((ContainState *)task->state)->survivor.name;
    return (Step){"reconnect", arena_printf(task->arena, "Let clients connect to %s again", name),
                  "An earlier run chose this broker as the loser, and stopped its connectors.",
                  "Jolokia exec start() on each of its transport and network connectors",
                  .run = start_connectors};
}

/* Keeps the highest reading, because a loser that fails during its browse loses its counters, or
 * starts them again from 0. */
static void keep_highest(Task *task, const char *key, Number count)
{
    if (count > procedure_get_number(task, key))
        procedure_set_number(task, key, count);
}

void contain_note_traffic(Task *task)
{
    const ContainSide *loser = &((ContainState *)task->state)->loser;
    const Snapshot *snapshot = task->now.snapshot;
    const Process *process = contain_process_of(task, loser);
    if (((ContainState *)task->state)->had_ended || (!process && task_host(task, loser->broker)) ||
        !jolokia_describes_process(&snapshot->brokers[loser->broker], process))
        return;
    TrafficTotals totals = traffic_totals(snapshot->catalog->inventories[loser->broker]);
    keep_highest(task, "loser_accepted", totals.enqueued);
    keep_highest(task, "loser_delivered", number_add(totals.dequeued, totals.in_flight));
}
