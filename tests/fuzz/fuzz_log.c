/* What the scripts take from a broker's log and from its kernel's, over three polls. */
#include "probes/host/log.h"
#include "tests/fuzz/fuzz.h"

static void check_events(Events events)
{
    FOR_EACH (const Event, event, events) {
        CHECK(known(event->at) && event->text);
        CHECK(event == events.items || event[-1].at <= event->at);
    }
}

bool fuzz_one(Arena *arena, Wire input)
{
    (void)arena, (void)input;
    Remote *remote = remote_new(fuzz_ssh());
    ProcessTable table = {.log = "/opt/activemq/data/activemq.log"};
    const LogTail *log = NULL;
    for (table.changed_at = 1; table.changed_at <= 3; table.changed_at++) {
        const LogTail *next = log_read(remote, &table, log, fuzz_deadline());
        shared_release(log);
        log = next;
        if (log->events)
            check_events(log->events->events);
    }
    bool sound = log->phase != LOG_SILENT;
    shared_release(log);
    remote_free(remote);
    return sound;
}
