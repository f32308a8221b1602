#include "probes/checks/findings/check_util.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"

size_t survey_broker(CheckRun *run)
{
    const Catalog *catalog = run->input->snapshot->catalog;
    if (!audit_has_list(run, &catalog->destinations_state))
        return PAIR_SIZE;
    return catalog->inventories[0] ? 0 : 1;
}

void survey_destinations(CheckRun *run, void (*judge)(CheckRun *, const DestinationRow *))
{
    const Catalog *catalog = run->input->snapshot->catalog;
    if (!audit_has_list(run, &catalog->destinations_state))
        return;
    if (catalog->destinations_state.note)
        check_unavailable(run, "%s", catalog->destinations_state.note);
    const DestinationRow *rows = catalog->destinations.items;
    bool *raised = xcalloc(catalog->destinations.count + 1, sizeof *raised);
    FOR_EACH (const DestinationRow, row, catalog->destinations) {
        const Destination *it = row->destination;
        const DestinationRow *twin =
            row->broker ? catalog_destination(catalog, 0, it->kind, it->name) : NULL;
        size_t before = run->review->findings.count;
        if (!it->advisory && !(twin && raised[twin - rows]))
            judge(run, row);
        raised[row - rows] = run->review->findings.count > before;
    }
    free(raised);
}

/* Without Jolokia there is no broker id, and one process with one lock stands for it. */
static bool is_same_run(const Snapshot *then, const Snapshot *now, size_t broker)
{
    const Inventory *old = then->catalog->inventories[broker];
    const Inventory *new = now->catalog->inventories[broker];
    if (new)
        return old && old->broker_id && str_equal(old->broker_id, new->broker_id);
    return known(now->brokers[broker].pid) &&
           then->brokers[broker].pid == now->brokers[broker].pid &&
           then->lock.acquired_at == now->lock.acquired_at;
}

TrendWindow survey_span(const CheckRun *run, size_t broker, SpanChoice choice)
{
    const Snapshot *now = run->input->snapshot;
    TrendWindow span = {0};
    FOR_EACH (const Snapshot *const, record, run->input->recent->earlier) {
        Millis length = now->wall_at - (*record)->wall_at;
        bool fits = length > 0 && length >= run->thresholds->trend_window &&
                    is_same_run(*record, now, broker);
        if (fits && (choice == SPAN_SHORTEST || !span.then))
            span = (TrendWindow){(*record)->catalog, length};
    }
    return span;
}

TrendWindow survey_need_span(CheckRun *run, size_t broker, SpanChoice choice)
{
    TrendWindow span = survey_span(run, broker, choice);
    if (span.then || run->result->gap)
        return span;
    if (run->input->recent->problem)
        check_skip(run, "a trend needs history: %s", run->input->recent->problem);
    else
        check_skip(run, "a trend needs %s of history since the broker last started",
                   audit_duration(run, run->thresholds->trend_window));
    return span;
}

const Destination *survey_earlier(CheckRun *run, const DestinationRow *row, TrendWindow span)
{
    static const Destination UNBORN = {0};
    if (!span.then)
        return NULL;
    const Destination *now = row->destination;
    const DestinationRow *found = catalog_destination(span.then, row->broker, now->kind, now->name);
    const Destination *old = found ? found->destination : &UNBORN;
    if (!found &&
        (!span.then->destinations_state.known || span.then->inventories[row->broker]->caveat))
        check_skip(run, "the earlier list of queues was incomplete");
    else if (!known(old->enqueued) || !known(old->dequeued) || now->enqueued < old->enqueued ||
             now->dequeued < old->dequeued)
        check_skip(run, "the counters of %s were reset or off", survey_title(run, now));
    else
        return old;
    return NULL;
}

static WallTime logged_start(const Timeline *timeline, size_t broker)
{
    for (size_t i = timeline ? timeline->events.count : 0; i-- > 0;) {
        const Event *event = &timeline->events.items[i];
        if (event->broker == broker && event->kind == EVENT_STARTED)
            return event->at;
    }
    return UNKNOWN;
}

static WallTime lock_time(const Snapshot *snapshot, size_t broker)
{
    Millis skew = snapshot->timeline ? snapshot->timeline->hosts[broker].skew : UNKNOWN;
    if (!known(snapshot->lock.acquired_at) || !snapshot->brokers[broker].owns_lock)
        return UNKNOWN;
    return snapshot->lock.acquired_at - (known(skew) ? skew : 0);
}

/* An id such as ID:host-46143-1798204259994-0:1 tells when the JVM first needed one, which is
 * usually once it has the lock, and never later than it begins to serve. */
static Millis least_wait(const BrokerStats *stats)
{
    const char *id = stats->broker_id, *end = id ? strrchr(id, '-') : NULL;
    const char *dash = end ? memrchr(id, '-', (size_t)(end - id)) : NULL;
    if (!dash || stats->jvm_started_at <= 0)
        return 0;
    WallTime stamp = strtoll(dash + 1, NULL, 10);
    return stamp > stats->jvm_started_at ? MIN(stamp - stats->jvm_started_at, stats->uptime_ms) : 0;
}

ActiveTime survey_service(const CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->input->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    if (!stats || stats->uptime_ms < 0)
        return (ActiveTime){UNKNOWN, false};
    WallTime launched = snapshot->wall_at - stats->uptime_ms;
    WallTime shown = MAX(logged_start(snapshot->timeline, broker), lock_time(snapshot, broker));
    /* What is older than the launch is of another run, give or take the clocks' coarseness. */
    bool proved = shown > launched - 2 * (Millis)SECOND;
    WallTime since = proved ? MAX(shown, launched) : launched + least_wait(stats);
    return (ActiveTime){MIN(since, snapshot->wall_at), proved};
}

const char *survey_title(CheckRun *run, const Destination *destination)
{
    return arena_printf(run->arena, "%s %s",
                        destination->kind == DESTINATION_TOPIC ? "topic" : "queue",
                        destination->name);
}

const char *survey_subject(CheckRun *run, const Destination *destination)
{
    return destination->kind == DESTINATION_TOPIC
               ? arena_printf(run->arena, "topic://%s", destination->name)
               : destination->name;
}

const char *survey_messages(CheckRun *run, Number count)
{
    return arena_printf(run->arena, "%s message%s", audit_count(run, count), count == 1 ? "" : "s");
}

bool setup_open(CheckRun *run, size_t broker, CheckedBroker *setup)
{
    const Installation *installation = audit_installation(run, broker);
    if (!installation)
        return false;
    const char *name = run->input->pair->brokers[broker].name;
    *setup = (CheckedBroker){run, broker, name, installation, &installation->xml};
    if (installation->xml.adapter == ADAPTER_UNKNOWN) {
        check_skip(run, "%s has a persistence adapter that amqtop does not know", name);
        return false;
    }
    if (config_is_newer_than_process(run->input->observed[broker].table))
        check_skip(run, "%s started before its activemq.xml was last edited; %s", name,
                   "restart it to be sure that it runs with those settings");
    return true;
}

void setup_check_each(CheckRun *run, void (*check)(const CheckedBroker *setup))
{
    CheckedBroker setup;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (setup_open(run, i, &setup))
            check(&setup);
}

void setup_cite(const CheckedBroker *setup, Finding *finding)
{
    const Installation *installation = setup->installation;
    finding_add_evidence(setup->run, finding, "%s on %s, as read at %s",
                         installation->paths.config ? installation->paths.config : "activemq.xml",
                         setup->name, audit_date(setup->run, installation->read_at));
}

const char *setup_advise(CheckRun *run, size_t broker, const char *text)
{
    Finding advised;
    const char *name = run->input->pair->brokers[broker].name;
    finding_advise(run, &advised, text, (Strings){&name, .count = 1});
    return advised.advice;
}

const char *setup_advise_edit(const CheckedBroker *setup, const char *format, ...)
{
    CheckRun *run = setup->run;
    va_list args;
    va_start(args, format);
    const char *edit = arena_vprintf(run->arena, format, args);
    va_end(args);
    const char *file = setup->installation->paths.config;
    const char *effect = run->input->snapshot->brokers[setup->index].role == ROLE_STANDBY
                             ? "A standby has read that file already, so it needs a restart. "
                               "`amqtop stop NAME` stops it."
                             : "It takes effect at that broker's next start.";
    return arena_printf(run->arena, "In %s on %s, %s. %s", file ? file : "activemq.xml",
                        setup->name, edit, setup_advise(run, setup->index, effect));
}

void setup_unresolved(const CheckedBroker *setup, const char *attribute)
{
    check_skip(setup->run, "%s: the value of %s was not found or not understood", setup->name,
               attribute);
}

BrokerFacts setup_case(CheckRun *run, size_t broker)
{
    const CheckInput *input = run->input;
    return broker_facts_new(run->arena, input->snapshot, &input->pair->brokers[broker],
                            &input->observed[broker]);
}

static void report_unseen(CheckRun *run, const BrokerFacts *c, EvidenceSource source)
{
    const Broker *broker = &run->input->snapshot->brokers[c->observed - run->input->observed];
    const char *why = broker->evidence[source].text;
    check_unavailable(run, "%s: %s: %s", broker->name, source == EVIDENCE_SSH ? "SSH" : "the store",
                      why ? why : "not found; set `store` or `base`");
}

bool setup_sees_host(CheckRun *run, const BrokerFacts *c)
{
    if (!c->table)
        report_unseen(run, c, EVIDENCE_SSH);
    return c->table;
}

bool setup_sees_store(CheckRun *run, const BrokerFacts *c)
{
    if (!setup_sees_host(run, c))
        return false;
    const Installation *installation = c->table->installation;
    Adapter adapter = installation ? installation->xml.adapter : ADAPTER_UNKNOWN;
    if (adapter == ADAPTER_JDBC || adapter == ADAPTER_MEMORY)
        return false;
    if (c->store && c->store->directory_exists == YES && !store_is_silent(c))
        return true;
    report_unseen(run, c, EVIDENCE_STORE);
    return false;
}
