/* What the scripts take from a broker's log and from its kernel's, over three polls. */
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/host/log/log.h"
#include "probes/host/log/log_search.h"
#include "tests/fuzz/fuzz.h"

static void check_events(Events events)
{
    FOR_EACH (const Event, event, events) {
        CHECK(known(event->at) && event->text);
        CHECK(event == events.items || event[-1].at <= event->at);
    }
}

static void search_for_log(Remote *remote)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->installation = &(Installation){.product = PRODUCT_CLASSIC};
    table->log = "/opt/activemq/data/activemq.log";
    LogSearch search = {0};
    log_search(&search, remote, table, NULL);
    CHECK(table->log && *table->log);
    free(search.found);
    shared_release(table);
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena, (void)input;
    Remote *remote = remote_new(fuzz_ssh());
    ProcessTable table = {.log = "/opt/activemq/data/activemq.log"};
    search_for_log(remote);
    const LogTail *log = NULL;
    for (table.changed_at = 1; table.changed_at <= 3; table.changed_at++) {
        const LogTail *next = log_read(remote, &table, log, fuzz_deadline());
        shared_release(log);
        log = next;
        if (log->events)
            check_events(log->events->events);
        CHECK(log->coverage == LOG_COMPLETE || !log->events || !known(log->events->covered_since));
    }
    bool sound = log->phase != LOG_SILENT;
    shared_release(log);
    remote_free(remote);
    return sound;
}
