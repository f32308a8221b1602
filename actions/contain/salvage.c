#include "actions/contain/salvage.h"

#include <sys/param.h>
#include <unistd.h>

#include "actions/common/browse_all.h"
#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/contain/salvage_ballast.h"
#include "actions/contain/salvage_guess.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/roles/store_writers.h"
#include "probes/jolokia/rows.h"
#include "probes/openwire/message_file.h"

static const char OUT_OF_TIME[] = "the time ran out";
static const char FROM_JOURNALS[] =
    "a browse would go on into the journals, where one overwritten record stops the broker";
static const char UNJUDGED[] = "whether browsing it would stop the broker cannot be seen";
static const char NOT_IN_MEMORY[] = "none of it is in memory; the kept store has what there is";

typedef struct {
    Task *task;
    SalvageOrder order;
    Salvage *result;
    Deadline deadline;
    const Process *process; /* NULL if its host is not seen */
    OpenWireTarget target;
    OpenWire *client;
    MessageWriter *writer;
    bool write_failed;

    /* These are NULL unless Jolokia answers for the process. */
    const Pulse *pulse;
    Jolokia *jolokia;
    const Inventory *inventory;

    bool guessed;
    Backlogs backlogs;
} Salvor;

/* For one answer: a busy broker is worth waiting for, but not with all of the time. */
static Deadline soon(const Salvor *salvor)
{
    Millis least = observed_limit(&salvor->task->now.seen[salvor->order.broker], ANSWER_LIMIT);
    Deadline answer = task_deadline(salvor->task, MAX(least, salvor->order.limit / 4));
    return answer.at < salvor->deadline.at ? answer : salvor->deadline;
}

static bool give_up(Salvor *salvor, const char *problem)
{
    salvor->result->problem =
        deadline_left(salvor->deadline) ? arena_strdup(salvor->task->arena, problem) : OUT_OF_TIME;
    return false;
}

static const Process *find_process(const Task *task, SalvageOrder order)
{
    Number pid = order.pid > 0 ? order.pid : task_broker(task, order.broker)->pid;
    return find_broker_process(task_host(task, order.broker), pid);
}

/* A second process has ports of its own, of which OpenWire's comes first by custom. */
static void aim_at_process(const Salvor *salvor, OpenWireTarget *target)
{
    const Process *process = salvor->process;
    const ProcessTable *table = task_host(salvor->task, salvor->order.broker);
    if (!process || !table)
        return;
    if (!jolokia_describes_process(&salvor->task->now.snapshot->brokers[salvor->order.broker],
                                   process))
        target->broker_id = NULL;
    Ports own = process->id->installation->xml.ports;
    FOR_EACH (const Process, other, table->processes)
        if (other != process && process_is_broker(other) && own.count &&
            ports_contain(other->id->installation->xml.ports, target->port) &&
            !ports_contain(own, target->port))
            target->port = own.items[0];
}

static bool connect_to_broker(Salvor *salvor)
{
    Task *task = salvor->task;
    if (!salvor->process && task_host(task, salvor->order.broker))
        return give_up(salvor, "its process has ended");
    if (salvor->process && salvor->process->stopped)
        return give_up(salvor, "its process is stopped, and answers nothing");
    if (!connector_find(task, salvor->order.broker, &salvor->target))
        return give_up(salvor, task->error.text);
    aim_at_process(salvor, &salvor->target);
    Error error = {0};
    salvor->client = openwire_connect(&salvor->target, soon(salvor), &error);
    if (!salvor->client)
        return give_up(salvor, error.text);
    salvor->result->broker_id = arena_strdup(task->arena, openwire_broker_id(salvor->client));
    return true;
}

Counters salvage_counters(Task *task, size_t broker, const Process *process,
                          const Inventory *inventory)
{
    Counters counters = counters_of(task->arena, inventory, clock_wall());
    const Pulse *pulse = task_broker(task, broker)->pulse;
    if (known(counters.read_at)) {
        counters.opened_at = store_opening_time(task->now.snapshot, broker, process);
        counters.connections = pulse ? pulse->connections : UNKNOWN;
    }
    return counters;
}

static void read_inventory(Salvor *salvor)
{
    Task *task = salvor->task;
    const Broker *broker = task_broker(task, salvor->order.broker);
    const Links *links = &task->links[salvor->order.broker];
    if (!jolokia_describes_process(broker, salvor->process))
        return;
    salvor->pulse = broker->pulse;
    salvor->jolokia = jolokia_new(links->config, links->login, links->ssh);
    salvor->inventory =
        jolokia_read_inventory(salvor->jolokia, salvor->pulse, DETAIL_WHOLE, NULL, soon(salvor));
    salvor->result->counters =
        salvage_counters(task, salvor->order.broker, salvor->process, salvor->inventory);
    salvor->result->has_durables = salvor->inventory->has_subscriptions;
    FOR_EACH (const Subscription, durable, salvor->inventory->subscriptions)
        *ARRAY_PUSH(task->arena, salvor->result->durables) = (SalvagedDurable){
            arena_strdup(task->arena, durable->topic),
            arena_strdup(task->arena, durable->client_id), arena_strdup(task->arena, durable->name),
            arena_strdup(task->arena, durable->selector)};
}

static const Backlogs *backlogs_of(Salvor *salvor)
{
    if (!salvor->guessed)
        salvor->backlogs =
            salvage_guess_backlogs(salvor->task, salvor->order.broker, salvor->process,
                                   deadline_left(salvor->deadline) / 2);
    salvor->guessed = true;
    return &salvor->backlogs;
}

/* Advisories show the queues that have no MBean, and the journals those that have no advisory. */
static Strings find_names(Salvor *salvor)
{
    Arena *arena = salvor->task->arena;
    Strings names = {0};
    Error error = {0};
    if (!openwire_list_queues(salvor->client, arena, &names, soon(salvor), &error))
        names = (Strings){0};
    if (salvor->inventory && salvor->inventory->has_destinations) {
        FOR_EACH (const Destination, queue, salvor->inventory->destinations)
            if (queue->kind == DESTINATION_QUEUE)
                *ARRAY_PUSH(arena, names) = arena_strdup(arena, queue->name);
    } else if (!names.count) {
        names = backlogs_of(salvor)->queues;
        if (!salvor->backlogs.known)
            give_up(salvor, "neither Jolokia, its advisories nor the journals list its queues");
    }
    return names;
}

static void list_queues(Salvor *salvor)
{
    Strings names = find_names(salvor);
    SORT(names, name_compare);
    FOR_EACH (const char *, name, names)
        if (name == names.items || !str_equal(name[0], name[-1]))
            *ARRAY_PUSH(salvor->task->arena, salvor->result->queues) =
                (SalvagedQueue){*name, UNKNOWN, UNKNOWN, .consumers = UNKNOWN};
}

static const Destination *mbean_of(const Salvor *salvor, const char *name)
{
    return salvor->inventory ? rows_find_queue(salvor->inventory, name) : NULL;
}

static bool read_gauge(Salvor *salvor, const Destination *mbean, QueueGauge *gauge)
{
    Error error = {0};
    if (!mbean || !salvor->pulse)
        return false;
    if (jolokia_read_gauge(salvor->jolokia, salvor->pulse, mbean, GAUGE_CURSOR, gauge, soon(salvor),
                           &error))
        return true;
    /* Each further wait would come out of the time for saving. */
    if (error.kind == ERROR_TIMEOUT)
        salvor->pulse = NULL;
    return false;
}

static bool save_message(void *context, const JmsMessage *message, Error *error)
{
    Salvor *salvor = context;
    salvor->write_failed = !message_writer_add(salvor->writer, message, error);
    step_progress(salvor->task, message_writer_count(salvor->writer), UNKNOWN, "messages");
    return !salvor->write_failed;
}

/* False if nothing more can be saved. `before` is NULL without a gauge. */
static bool browse_queue(Salvor *salvor, SalvagedQueue *queue, const QueueGauge *before)
{
    Task *task = salvor->task;
    FullBrowse full = {salvor->client,   queue->name,  queue->depth < 0 ? UNKNOWN : queue->depth,
                       salvor->deadline, save_message, .context = salvor};
    bool ended = browse_all(&full, &task->error);
    queue->saved = full.taken;
    if (!ended && task->error.kind != ERROR_TOO_LARGE)
        return give_up(salvor, task->error.text);
    if (!ended) {
        queue->shortfall = arena_strdup(task->arena, task->error.text);
        return true;
    }
    BrowseOutcome browsed = {.count = full.taken, .past_cap = true};
    queue->shortfall = "without its depth from Jolokia, that may not be all";
    if (before && read_gauge(salvor, mbean_of(salvor, queue->name), &browsed.after)) {
        browsed.before = *before;
        queue->shortfall = browse_shortfall(task->arena, &browsed);
    }
    queue->complete = !queue->shortfall;
    return true;
}

/* Why a queue is not to be browsed while the broker still has others to give; or NULL. */
static const char *hazard_of(Salvor *salvor, const char *name, const QueueGauge *gauge)
{
    if (!gauge) {
        const Backlogs *backlogs = backlogs_of(salvor);
        return !backlogs->known                            ? UNJUDGED
               : strings_contain(backlogs->uncached, name) ? FROM_JOURNALS
                                                           : NULL;
    }
    if (browse_stays_in_memory(gauge))
        return NULL;
    return salvor->order.journals_kept && gauge->memory_bytes == 0 ? NOT_IN_MEMORY : FROM_JOURNALS;
}

void salvage_plan_filler(Task *task)
{
    plan_note(
        task, TONE_WARNING, "filler",
        "A queue that has no consumer and does not fit in memory gets one non-persistent "
        "message of up to 16 MiB while it is browsed, so that the broker reads no journal for "
        "it. No consumer can see it, since its transaction is rolled back; that writes one "
        "record to the journal");
}

/* Its rollback writes a record to the journal, so it is not for a plan. */
static OpenWire *weigh_down(Salvor *salvor, const Destination *mbean, QueueGauge *gauge)
{
    if (!salvor->task->confirmed_at || browse_stays_in_memory(gauge))
        return NULL;
    OpenWire *ballast = ballast_load(&salvor->target, mbean->name, gauge, soon(salvor));
    if (ballast)
        step_note(salvor->task, TONE_PLAIN, "%s gets a filler message, which is rolled back",
                  mbean->name);
    QueueGauge weighed;
    if (ballast && read_gauge(salvor, mbean, &weighed))
        *gauge = weighed;
    return ballast;
}

static bool salvage_one(Salvor *salvor, SalvagedQueue *queue, bool recklessly)
{
    const Destination *mbean = mbean_of(salvor, queue->name);
    QueueGauge gauge;
    Error error = {0};
    /* With statistics off, the depth alone may be a 0 that never moves. */
    if (mbean && mbean->depth == 0 && mbean->stored_bytes <= 0) {
        *queue =
            (SalvagedQueue){queue->name, 0, mbean->dequeued, mbean->consumers, .complete = true};
        return true;
    }
    const QueueGauge *before = read_gauge(salvor, mbean, &gauge) ? &gauge : NULL;
    if (before)
        *queue =
            (SalvagedQueue){queue->name, gauge.depth, gauge.dequeued, .consumers = gauge.consumers};
    if (!jms_check_name(queue->name, &error)) {
        queue->shortfall = arena_strdup(salvor->task->arena, error.text);
        return true;
    }
    OpenWire *ballast = before && !recklessly ? weigh_down(salvor, mbean, &gauge) : NULL;
    queue->shortfall = recklessly ? NULL : hazard_of(salvor, queue->name, before);
    bool going = queue->shortfall || browse_queue(salvor, queue, before);
    /* A browser that was left open would page in as soon as the ballast has gone. */
    if (!going)
        openwire_hang_up(salvor->client);
    openwire_free(ballast);
    return going;
}

static bool may_go_on(Salvor *salvor)
{
    return !task_is_cancelled(salvor->task) &&
           (deadline_left(salvor->deadline) || give_up(salvor, OUT_OF_TIME));
}

static void salvage_queues(Salvor *salvor)
{
    bool going = true;
    FOR_EACH (SalvagedQueue, queue, salvor->result->queues)
        going = going && may_go_on(salvor) && salvage_one(salvor, queue, false);
    FOR_EACH (SalvagedQueue, queue, salvor->result->queues) {
        bool put_off = queue->shortfall == FROM_JOURNALS || queue->shortfall == UNJUDGED;
        if (put_off && salvor->order.expendable)
            going = going && may_go_on(salvor) && salvage_one(salvor, queue, true);
        if (!queue->complete && !queue->shortfall)
            queue->shortfall = salvor->result->problem;
    }
}

static bool open_file(Salvor *salvor)
{
    Task *task = salvor->task;
    MessageOrigin origin = {task->request->action->name, task->pair->name,
                            task_broker_name(task, salvor->order.broker),
                            .source = "the broker's memory"};
    salvor->writer = message_writer_open(salvor->order.path, &origin, &task->error);
    return salvor->writer;
}

static bool close_file(Salvor *salvor)
{
    Salvage *result = salvor->result;
    const char *shortfall = result->problem;
    FOR_EACH (const SalvagedQueue, queue, result->queues)
        if (!shortfall && !queue->complete)
            shortfall = "some queues could not be saved whole";
    Error later = {0};
    bool written = message_writer_finish(salvor->writer, shortfall,
                                         salvor->write_failed ? &later : &salvor->task->error);
    result->saved = message_writer_count(salvor->writer);
    message_writer_free(salvor->writer);
    if (!result->saved)
        unlink(salvor->order.path);
    return written && !salvor->write_failed;
}

bool salvage_memory(Task *task, SalvageOrder order, Salvage *salvage)
{
    *salvage = (Salvage){.began_at = clock_wall(),
                         .ended_at = UNKNOWN,
                         .counters = counters_of(task->arena, NULL, UNKNOWN)};
    Salvor salvor = {task, order, salvage, task_deadline(task, order.limit),
                     .process = find_process(task, order)};
    if (!open_file(&salvor))
        return false;
    if (connect_to_broker(&salvor)) {
        read_inventory(&salvor);
        list_queues(&salvor);
        salvage_queues(&salvor);
    }
    salvage->ended_at = clock_wall();
    bool written = close_file(&salvor);
    openwire_free(salvor.client);
    shared_release(salvor.inventory);
    jolokia_free(salvor.jolokia);
    return !task_is_cancelled(task) && written;
}

const SalvagedQueue *salvage_queue(const Salvage *salvage, const char *name)
{
    /* A queue starts with its name. */
    return FIND(&name, salvage->queues, name_compare);
}
