#include "tests/unit/pair_fixture.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/judge.h"
#include "probes/host/choose_broker.h"
#include "probes/host/log/log.h"
#include "probes/host/processes.h"
#include "probes/host/store_sample.h"

static void install(Fixture *fixture, size_t broker)
{
    Installation *installation = fixture->installations[broker] = SHARED_NEW(Installation);
    installation->product = PRODUCT_CLASSIC;
    installation->account = "activemq";
    installation->paths = (BrokerPaths){.base = "/opt/mq", .store = "/mnt/kahadb", .log = "/log"};
    installation->xml.adapter = ADAPTER_KAHADB;
    ports_add(shared_arena(installation), &installation->xml.ports, 61616);

    ProcessIdentity *id = fixture->ids[broker] = SHARED_NEW(ProcessIdentity);
    *id = (ProcessIdentity){.inner_pid = 100, .started_at = FIXTURE_WALL - HOUR, .uid = 50};
    id->started_monotonic = FIXTURE_START - HOUR;
    id->installation = installation;
}

static ProcessTable *sample_table(Fixture *fixture, size_t broker, Looks looks, Reading reading)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->reading = reading;
    Buf text = {0};
    buf_printf(&text, "boot host%zu\nuser activemq\nuid 50\nclock %lld\n", broker,
               (long long)(FIXTURE_WALL + reading.asked - FIXTURE_START) / SECOND);
    if (looks >= LOOKS_RECOVERING)
        buf_add_text(&text, "lock 100 00:2d:77\n");
    if (looks >= LOOKS_STANDBY)
        buf_add_text(&text, "process 100 (java) S 1 1 1 0 -1 0 0 0 0 0 9 9 0 0 20 0 30 0 5000 0\n"
                            "files visible\n");
    if (looks >= LOOKS_RECOVERING)
        buf_add_text(&text, "file /mnt/kahadb/lock\nfile /mnt/kahadb/db-1.log\n");
    if (looks == LOOKS_ACTIVE)
        buf_add_text(&text, "listener 61616 50 1 3\n");
    buf_add_text(&text, "end\n");
    processes_parse(table, text.data, fixture->tables[broker]);
    buf_free(&text);

    FOR_EACH (Process, process, table->processes)
        process->id = fixture->ids[broker];
    choose_broker(table, &fixture->config.brokers[broker], fixture->tables[broker]);
    table->installation = fixture->installations[broker];
    choose_paths(table, &fixture->config.brokers[broker]);
    return table;
}

static StoreSample *sample_store(const ProcessTable *table)
{
    StoreSample *store = SHARED_NEW(StoreSample);
    *store = (StoreSample){table->reading, "/mnt/kahadb", .pid = table->own ? 100 : UNKNOWN,
                           .stamp_since = table->reading.answered};
    char text[] =
        "folder\nfilesystem 4096 1000 900\nmount 00:2d nfs4 filer:/mq rw,hard,vers=4.1 /mnt\n"
        "uncontested\nlock 77 1767222005\ncontent  00 00 01 9b 76 a3 cd 08\nwritable\n"
        "data\n-rw-r--r-- 1 50 50 8 Jan 1 00:00 /mnt/kahadb/lock\n";
    store_sample_parse(store, text, table);
    return store;
}

static LogTail *sample_log(Looks looks, Reading reading)
{
    static const char *const LINES[] = {
        [LOOKS_DOWN] = "Apache ActiveMQ 5.17.2 (b, ID:1) is shutdown",
        [LOOKS_STANDBY] = "Database /mnt/kahadb/lock is locked by another server. This broker",
        [LOOKS_RECOVERING] = "Recovering from the journal @1:28",
        [LOOKS_ACTIVE] = "Apache ActiveMQ 5.17.2 (b, ID:1) started",
    };
    LogTail *log = SHARED_NEW(LogTail);
    *log =
        (LogTail){reading, "/log", .at = UNKNOWN, .waited_at = UNKNOWN, .since = reading.answered};
    log_parse(log, &(ProcessTable){0},
              arena_printf(shared_arena(log), "version 1\nmodified 1767222005\nline 0 INFO | %s\n",
                           LINES[looks]));
    return log;
}

static void release_samples(Fixture *fixture, size_t broker)
{
    shared_release(fixture->tables[broker]);
    shared_release(fixture->stores[broker]);
    shared_release(fixture->logs[broker]);
}

void fixture_sample(Fixture *fixture, size_t broker, Looks looks, Millis asked, Millis answered)
{
    Reading reading = {asked, answered, {0}};
    ProcessTable *table = sample_table(fixture, broker, looks, reading);
    release_samples(fixture, broker);
    Observations *observed = &fixture->observed[broker];
    observed->table = fixture->tables[broker] = table;
    observed->store = fixture->stores[broker] = sample_store(table);
    observed->log = fixture->logs[broker] = sample_log(looks, reading);
}

Fixture *fixture_healthy(void)
{
    Fixture *fixture = xcalloc(1, sizeof *fixture);
    fixture->config =
        (PairConfig){.name = "test",
                     .thresholds = DEFAULT_THRESHOLDS,
                     .brokers = {{.name = "mq-a", .ssh = "a"}, {.name = "mq-b", .ssh = "b"}}};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        install(fixture, i);
        fixture_sample(fixture, i, i ? LOOKS_STANDBY : LOOKS_ACTIVE, FIXTURE_START, FIXTURE_START);
    }
    return fixture;
}

const Snapshot *fixture_judge(Fixture *fixture, Millis now)
{
    Snapshot *snapshot =
        judge_pair(&fixture->config, fixture->observed, now, FIXTURE_WALL + now - FIXTURE_START);
    catalog_attach(snapshot, fixture->observed,
                   fixture->snapshot ? fixture->snapshot->catalog : NULL);
    shared_release(fixture->snapshot);
    return fixture->snapshot = snapshot;
}

void fixture_free(Fixture *fixture)
{
    shared_release(fixture->snapshot);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        release_samples(fixture, i);
        shared_release(fixture->ids[i]);
        shared_release(fixture->installations[i]);
    }
    free(fixture);
}
