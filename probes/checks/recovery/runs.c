#include "probes/checks/recovery/runs.h"

#include <string.h>

enum { FIRST_RECORD = 28 }; /* its offset in a journal file, after the batch header */

BrokerRun runs_all(const BrokerFacts *facts)
{
    const HostEvents *host = facts->observed->log ? facts->observed->log->events : NULL;
    return host ? (BrokerRun){host->events.items, host->events.count} : (BrokerRun){0};
}

/* A JVM that cannot initialise, or that cannot load its XML, fails before the broker logs its
 * start. Such a failure is a run of its own. */
static bool is_early_failure(BrokerRun events, const Event *event)
{
    bool bad_xml = event + 1 < events.items + events.count && event[1].kind == EVENT_BAD_XML;
    if (event->kind != EVENT_START_FAILED ||
        !(bad_xml || event_contains(event, "initialization of VM")))
        return false;
    const Event *before = run_last_line((BrokerRun){events.items, (size_t)(event - events.items)});
    return !before || before->kind != EVENT_BOOT;
}

BrokerRun runs_take_last(BrokerRun *rest)
{
    size_t start = rest->count;
    for (size_t i = rest->count; i--;) {
        const Event *event = &rest->items[i];
        if (event->source == FROM_LOG)
            start = i;
        if (event->kind == EVENT_BOOT || is_early_failure(*rest, event))
            break;
    }
    if (start == rest->count)
        return (BrokerRun){0};
    BrokerRun run = {rest->items + start, rest->count - start};
    rest->count = start;
    return run;
}

BrokerRun runs_current(const BrokerFacts *facts)
{
    BrokerRun rest = runs_all(facts), run = runs_take_last(&rest);
    return run.count && facts->main.process && logged_since_start(facts, run_last_line(run)->at)
               ? run
               : (BrokerRun){0};
}

const Event *run_first(BrokerRun run, EventKind kind)
{
    FOR_EACH (const Event, event, run)
        if (event->kind == kind)
            return event;
    return NULL;
}

const Event *run_last(BrokerRun run, EventKind kind)
{
    for (size_t i = run.count; i--;)
        if (run.items[i].kind == kind)
            return &run.items[i];
    return NULL;
}

const Event *run_last_line(BrokerRun run)
{
    for (size_t i = run.count; i--;)
        if (run.items[i].source == FROM_LOG)
            return &run.items[i];
    return NULL;
}

const Event *run_unfinished_replay(BrokerRun run)
{
    const Event *began = run_last(run, EVENT_REPLAY_BEGAN),
                *ended = run_last(run, EVENT_REPLAY_ENDED);
    return began && (!ended || ended < began) ? began : NULL;
}

bool replay_is_rebuild(const Event *began)
{
    return began->offset == FIRST_RECORD;
}

bool event_contains(const Event *event, const char *words)
{
    return (event->text && strstr(event->text, words)) ||
           (event->cause && strstr(event->cause, words));
}
