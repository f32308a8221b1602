#include "probes/checks/findings/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/advice.h"
#include "probes/model/names.h"

void finding_raise(CheckRun *run, Severity severity, const char *subject, const char *format, ...)
{
    run->finding = HEAP_PUSH(run->review->findings);
    va_list args;
    va_start(args, format);
    *run->finding = (Finding){
        .id = run->check->id,
        .subject = arena_strdup(run->arena, subject ? subject : run->pair->name),
        .severity = severity,
        .summary = arena_vprintf(run->arena, format, args),
        .cause = run->check->cause,
        .measure = NAN,
        .muted_until = UNKNOWN,
    };
    va_end(args);
    finding_advise(run, run->check->advice);
    run->result->outcome = OUTCOME_RAISED;
}

void add_evidence(CheckRun *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *ARRAY_PUSH(run->arena, run->finding->evidence) = arena_vprintf(run->arena, format, args);
    va_end(args);
}

const char *advice_with(CheckRun *run, const char *text, Strings operands)
{
    AdviceContext context = {run->arena, run->pair, run->snapshot, run->observed};
    return advice_expand(&context, text, operands);
}

const char *broker_advice(CheckRun *run, size_t broker, const char *text)
{
    const char *name = run->pair->brokers[broker].name;
    return advice_with(run, text, (Strings){&name, .count = 1});
}

void set_advice(CheckRun *run, const char *text)
{
    Finding *finding = run->finding;
    Template previous = finding > run->review->findings.items ? finding[-1].advice : (Template){0};
    finding->advice = template_of(run->arena, text, finding->subject, previous);
}

void finding_advise(CheckRun *run, const char *text)
{
    AdviceContext context = {arena_new(), run->pair, run->snapshot, run->observed};
    set_advice(run, advice_expand(&context, text, (Strings){&run->finding->subject, .count = 1}));
    arena_free(context.arena);
}

static void add_gap(CheckRun *run, const char *why)
{
    /* A check may report a gap for each of thousands of queues. */
    enum { MAX_GAP_LENGTH = 400 };
    CheckResult *result = run->result;
    if (!result->gap)
        result->gap = why;
    else if (strlen(result->gap) < MAX_GAP_LENGTH && !strstr(result->gap, why))
        result->gap = arena_printf(run->arena, "%s; %s", result->gap, why);
    if (result->outcome == OUTCOME_PASSED)
        result->outcome = OUTCOME_NOT_CHECKED;
}

void check_unavailable(CheckRun *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_gap(run, arena_vprintf(run->arena, format, args));
    va_end(args);
    run->result->lacks_access = true;
}

void check_skip(CheckRun *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_gap(run, arena_vprintf(run->arena, format, args));
    va_end(args);
}

bool require_list(CheckRun *run, const ListState *state)
{
    if (state->known && run->snapshot->at < state->stale_at)
        return true;
    if (!state->absent)
        check_unavailable(run, "%s", state->note ? state->note : "the figures are out of date");
    return false;
}

static void report_no_link(CheckRun *run, size_t index, const char *otherwise)
{
    const Broker *broker = &run->snapshot->brokers[index];
    LinkKind link = run->pair->brokers[index].link;
    const char *why = broker->evidence[link == LINK_SSH ? EVIDENCE_SSH : EVIDENCE_SHELL].text;
    check_unavailable(run, "%s: %s: %s", broker->name, link_name(link), why ? why : otherwise);
}

const Installation *require_installation(CheckRun *run, size_t broker)
{
    const ProcessTable *table = run->observed[broker].table;
    const char *name = run->snapshot->brokers[broker].name;
    const Installation *installation = table ? table->installation : NULL;
    if (installation && !installation->xml.error.kind)
        return installation;
    if (installation)
        check_unavailable(run, "%s: %s", name, installation->xml.error.text);
    else if (table && table->ambiguity)
        check_unavailable(run, "%s: %s", name, table->ambiguity);
    else
        report_no_link(run, broker, "its installation was not found");
    return NULL;
}

static Arena *arena_for_values(const CheckRun *run)
{
    return run->scratch ? run->scratch : run->arena;
}

const char *count_text(CheckRun *run, Number count)
{
    return format_count(arena_for_values(run), figure_of(count));
}

const char *bytes_text(CheckRun *run, Number bytes)
{
    return format_bytes(arena_for_values(run), figure_of(bytes));
}

const char *duration_text(CheckRun *run, Millis duration)
{
    return format_duration(arena_for_values(run), figure_of(duration));
}

const char *date_text(CheckRun *run, WallTime at)
{
    return format_date(arena_for_values(run), at);
}

size_t require_active_broker(CheckRun *run)
{
    const Catalog *catalog = run->snapshot->catalog;
    if (!require_list(run, &catalog->destinations_state))
        return NO_BROKER;
    return catalog->inventories[0] ? 0 : 1;
}

void for_each_destination(CheckRun *run, void (*visit)(CheckRun *, const DestinationRow *))
{
    const Catalog *catalog = run->snapshot->catalog;
    if (!require_list(run, &catalog->destinations_state))
        return;
    if (catalog->destinations_state.note)
        check_unavailable(run, "%s", catalog->destinations_state.note);
    const DestinationRow *rows = catalog->destinations.items;
    bool *raised = xcalloc(catalog->destinations.count + 1, sizeof *raised);
    run->scratch = arena_new();
    FOR_EACH (const DestinationRow, row, catalog->destinations) {
        const Destination *destination = row->destination;
        const DestinationRow *first_row =
            row->broker ? catalog_destination(catalog, 0, destination->kind, destination->name)
                        : NULL;
        size_t before = run->review->findings.count;
        if (!destination->advisory && !(first_row && raised[first_row - rows]))
            visit(run, row);
        raised[row - rows] = run->review->findings.count > before;
        if (raised[row - rows]) {
            arena_free(run->scratch);
            run->scratch = arena_new();
        }
    }
    arena_free(run->scratch);
    run->scratch = NULL;
    free(raised);
}

/* Without Jolokia there is no broker id, so the pid and the lock time identify a run. */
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

TrendWindow trend_window_find(const CheckRun *run, size_t broker, WindowChoice choice)
{
    const Snapshot *now = run->snapshot;
    TrendWindow window = {0};
    FOR_EACH (const Snapshot *const, earlier, run->recent->earlier) {
        Millis length = now->wall_at - (*earlier)->wall_at;
        bool fits = length > 0 && length >= run->thresholds->trend_window &&
                    is_same_run(*earlier, now, broker);
        if (fits && (choice == WINDOW_SHORTEST || !window.then))
            window = (TrendWindow){(*earlier)->catalog, length};
    }
    return window;
}

TrendWindow require_trend_window(CheckRun *run, size_t broker, WindowChoice choice)
{
    TrendWindow window = trend_window_find(run, broker, choice);
    if (window.then || run->result->gap)
        return window;
    if (run->recent->problem)
        check_skip(run, "a trend needs history: %s", run->recent->problem);
    else
        check_skip(run, "a trend needs %s of history since the broker last started",
                   duration_text(run, run->thresholds->trend_window));
    return window;
}

const Destination *destination_at_window_start(CheckRun *run, const DestinationRow *row,
                                               TrendWindow window)
{
    static const Destination NOT_YET_CREATED = {0};
    if (!window.then)
        return NULL;
    const Destination *now = row->destination;
    const DestinationRow *found =
        catalog_destination(window.then, row->broker, now->kind, now->name);
    const Destination *old = found ? found->destination : &NOT_YET_CREATED;
    if (!found &&
        (!window.then->destinations_state.known || window.then->inventories[row->broker]->caveat))
        check_skip(run, "the earlier list of queues was incomplete");
    else if (!known(old->enqueued) || !known(old->dequeued) || now->enqueued < old->enqueued ||
             now->dequeued < old->dequeued)
        check_skip(run, "the counters of %s were reset or off", destination_title(run, now));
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

/* A broker id such as ID:host-46143-1798204259994-0:1 contains the time at which the JVM first
 * needed an id. That is usually after the broker took the lock, and never after it became
 * active. */
static Millis min_standby_time(const BrokerStats *stats)
{
    const char *id = stats->broker_id, *end = id ? strrchr(id, '-') : NULL;
    const char *dash = end ? memrchr(id, '-', (size_t)(end - id)) : NULL;
    if (!dash || stats->jvm_started_at <= 0)
        return 0;
    WallTime stamp = strtoll(dash + 1, NULL, 10);
    return stamp > stats->jvm_started_at ? MIN(stamp - stats->jvm_started_at, stats->uptime_ms) : 0;
}

WallTime last_start_of(const Snapshot *snapshot, size_t broker)
{
    return MAX(logged_start(snapshot->timeline, broker), lock_time(snapshot, broker));
}

ActiveTime active_time_of(const CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    if (!stats || stats->uptime_ms < 0)
        return (ActiveTime){UNKNOWN, false};
    WallTime launched = snapshot->wall_at - stats->uptime_ms;
    WallTime shown = last_start_of(snapshot, broker);
    /* A time before the launch belongs to an earlier run. The margin allows for coarse clocks. */
    bool proved = shown > launched - 2 * (Millis)SECOND;
    WallTime since = proved ? MAX(shown, launched) : launched + min_standby_time(stats);
    return (ActiveTime){MIN(since, snapshot->wall_at), proved};
}

const char *destination_title(CheckRun *run, const Destination *destination)
{
    const char *kind = destination->kind == DESTINATION_TOPIC ? "topic" : "queue";
    return arena_printf(run->arena, "%s %s", kind, destination->name);
}

const char *destination_subject(CheckRun *run, const Destination *destination)
{
    return destination_label(run->arena, destination->kind, destination->name);
}

const char *messages_text(CheckRun *run, Number count)
{
    return format_plural(arena_for_values(run), count, "message");
}

bool require_config(CheckRun *run, size_t index, CheckedBroker *broker)
{
    const Installation *installation = require_installation(run, index);
    if (!installation)
        return false;
    const char *name = run->pair->brokers[index].name;
    *broker = (CheckedBroker){run, index, name, installation, &installation->xml};
    if (installation->xml.adapter == ADAPTER_UNKNOWN) {
        check_skip(run, "%s has a persistence adapter that amqtop does not know", name);
        return false;
    }
    if (config_is_newer_than_process(run->observed[index].table))
        check_skip(run, "%s started before its activemq.xml was last edited; %s", name,
                   "restart it to be sure that it runs with those settings");
    return true;
}

void for_each_config(CheckRun *run, void (*visit)(const CheckedBroker *broker))
{
    CheckedBroker broker;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++)
        if (require_config(run, i, &broker))
            visit(&broker);
}

void cite_config(const CheckedBroker *broker)
{
    const Installation *installation = broker->installation;
    add_evidence(broker->run, "%s on %s, as read at %s",
                 installation->paths.config ? installation->paths.config : "activemq.xml",
                 broker->name, date_text(broker->run, installation->read_at));
}

void advise_config_edit(const CheckedBroker *broker, const char *format, ...)
{
    CheckRun *run = broker->run;
    va_list args;
    va_start(args, format);
    const char *edit = arena_vprintf(run->arena, format, args);
    va_end(args);
    const char *file = broker->installation->paths.config;
    const char *effect =
        run->snapshot->brokers[broker->index].role == ROLE_STANDBY && !run->pair->single
            ? "A standby has read that file already, so it needs a restart. "
              "`amqtop stop NAME` stops it."
            : "It takes effect at that broker's next start.";
    set_advice(run, arena_printf(run->arena, "In %s on %s, %s. %s", file ? file : "activemq.xml",
                                 broker->name, edit, broker_advice(run, broker->index, effect)));
}

void skip_unresolved(const CheckedBroker *broker, const char *attribute)
{
    check_skip(broker->run, "%s: the value of %s was not found or not understood", broker->name,
               attribute);
}

BrokerFacts broker_facts_for(CheckRun *run, size_t broker)
{
    return broker_facts_new(run->arena, run->snapshot, &run->pair->brokers[broker],
                            &run->observed[broker]);
}

static void report_no_store(CheckRun *run, const BrokerFacts *facts)
{
    const Broker *broker = &run->snapshot->brokers[facts->observed - run->observed];
    const char *why = broker->evidence[EVIDENCE_STORE].text;
    check_unavailable(run, "%s: the store: %s", broker->name,
                      why ? why : "not found; set `store` or `base`");
}

bool require_host(CheckRun *run, const BrokerFacts *facts)
{
    if (!facts->table)
        report_no_link(run, (size_t)(facts->observed - run->observed), "no answer");
    return facts->table;
}

bool require_store(CheckRun *run, const BrokerFacts *facts)
{
    if (!require_host(run, facts))
        return false;
    Adapter adapter = facts_adapter(facts);
    if (adapter == ADAPTER_JDBC || adapter == ADAPTER_MEMORY)
        return false;
    if (facts->store && facts->store->directory_exists == YES && !store_is_unresponsive(facts))
        return true;
    report_no_store(run, facts);
    return false;
}
