#include "probes/checks/setup.h"

#include "probes/checks/role.h"

bool setup_open(Audit *audit, size_t broker, Setup *setup)
{
    const Installation *installation = audit_installation(audit, broker);
    if (!installation)
        return false;
    const char *name = audit->facts->pair->brokers[broker].name;
    *setup = (Setup){audit, broker, name, installation, &installation->xml};
    if (installation->xml.adapter == ADAPTER_UNKNOWN) {
        audit_skip(audit, "%s has a persistence adapter that amqtop does not know", name);
        return false;
    }
    if (config_is_newer_than_process(audit->facts->seen[broker].table))
        audit_skip(audit, "%s started before its activemq.xml was last edited; %s", name,
                   "restart it to be sure that it runs with those settings");
    return true;
}

void setup_check_each(Audit *audit, void (*check)(const Setup *setup))
{
    Setup setup;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (setup_open(audit, i, &setup))
            check(&setup);
}

void setup_cite(const Setup *setup, Finding *finding)
{
    const Installation *installation = setup->installation;
    audit_evidence(setup->audit, finding, "%s on %s, as read at %s",
                   installation->where.config ? installation->where.config : "activemq.xml",
                   setup->name, audit_date(setup->audit, installation->read_at));
}

static const StoreSample *store_of(const Audit *audit, size_t broker)
{
    const StoreSample *store = audit->facts->seen[broker].store;
    return store && !store->reading.error.kind ? store : NULL;
}

static const BrokerXml *xml_of(const Audit *audit, size_t broker)
{
    const ProcessTable *table = audit->facts->seen[broker].table;
    return table && table->installation ? &table->installation->xml : NULL;
}

/* What has to be done before the broker may be started, or NULL. */
static const char *before_start(Audit *audit, size_t broker)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    const Broker *peer = &snapshot->brokers[!broker];
    const char *name = snapshot->brokers[broker].name;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN || snapshot->contested == YES)
        return "Start no broker while the store is contested; the split-brain finding has the way.";
    FOR_EACH (const ProcedureMark, mark, snapshot->marks.procedures)
        return arena_printf(audit->arena, "Start no broker by hand: %s. %s.",
                            procedure_mark_describe(audit->arena, mark),
                            mark->running ? "Wait for it to end"
                                          : procedure_mark_advice(audit->arena, mark));
    if (peer->lockless)
        return arena_printf(audit->arena,
                            "Do not start %s: no lock would keep it from serving "
                            "beside %s. Correct that first.",
                            name, peer->name);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (xml_of(audit, i) && xml_of(audit, i)->deletes_all == YES)
            return arena_printf(audit->arena,
                                "Start no broker until deleteAllMessagesOnStartup is "
                                "out of the activemq.xml of %s.",
                                snapshot->brokers[i].name);
    const BrokerXml *xml = xml_of(audit, broker);
    if (xml && peer->holder && (xml->locker == LOCKER_NONE || xml->locking.fail_if_locked == YES))
        return arena_printf(audit->arena,
                            "%s cannot wait for the lock; correct %s in its "
                            "activemq.xml first.",
                            name, xml->locker == LOCKER_NONE ? "useLock" : "failIfLocked");
    const StoreSample *store = store_of(audit, broker), *peers = store_of(audit, !broker);
    if (store && (store->folder_exists == NO || store->lock_exists == NO) && peers &&
        peers->lock_exists == YES)
        return arena_printf(audit->arena,
                            "Mount the store on %s first: it does not see %s/lock, and "
                            "would serve from an empty store.",
                            name, store->path);
    return NULL;
}

const char *setup_advise_start(Audit *audit, size_t broker)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    const char *name = snapshot->brokers[broker].name, *first = before_start(audit, broker);
    const HoldMark *hold = marks_hold(&snapshot->marks, name);
    if (first)
        return arena_strdup(audit->arena, first);
    if (hold)
        return arena_printf(audit->arena,
                            "%s. Once that is no longer needed, run `amqtop start %s`.",
                            hold_mark_describe(audit->arena, hold), name);
    return arena_printf(audit->arena, "Run `amqtop start %s`.", name);
}

const char *setup_advise_edit(const Setup *setup, const char *format, ...)
{
    Audit *audit = setup->audit;
    va_list args;
    va_start(args, format);
    const char *edit = arena_vprintf(audit->arena, format, args);
    va_end(args);
    const char *name = setup->name, *file = setup->installation->where.config;
    bool can_restart = audit->facts->snapshot->brokers[setup->index].role == ROLE_STANDBY &&
                       !before_start(audit, setup->index);
    return arena_printf(
        audit->arena, "In %s on %s, %s. %s", file ? file : "activemq.xml", name, edit,
        can_restart ? arena_printf(audit->arena,
                                   "A standby has read that file already, so then run "
                                   "`amqtop stop %s` and `amqtop start %s`.",
                                   name, name)
                    : "It takes effect at that broker's next start.");
}

void setup_unresolved(const Setup *setup, const char *attribute)
{
    audit_skip(setup->audit, "%s: the value of %s was not found or not understood", setup->name,
               attribute);
}

Case setup_sift(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                const Observations *seen)
{
    Case c = {.arena = arena,
              .now = snapshot->at,
              .wall_now = snapshot->wall_at,
              .config = config,
              .seen = seen};
    case_open(&c);
    return c;
}

Case setup_case(Audit *audit, size_t broker)
{
    const Facts *facts = audit->facts;
    return setup_sift(audit->arena, facts->snapshot, &facts->pair->brokers[broker],
                      &facts->seen[broker]);
}

static void report_unseen(Audit *audit, const Case *c, EvidenceSource source)
{
    const Broker *broker = &audit->facts->snapshot->brokers[c->seen - audit->facts->seen];
    const char *why = broker->evidence[source].text;
    audit_blind(audit, "%s: %s: %s", broker->name, source == EVIDENCE_SSH ? "SSH" : "the store",
                why ? why : "not found; set `store` or `base`");
}

bool setup_sees_host(Audit *audit, const Case *c)
{
    if (!c->table)
        report_unseen(audit, c, EVIDENCE_SSH);
    return c->table;
}

bool setup_sees_store(Audit *audit, const Case *c)
{
    if (!setup_sees_host(audit, c))
        return false;
    const Installation *installation = c->table->installation;
    Adapter adapter = installation ? installation->xml.adapter : ADAPTER_UNKNOWN;
    if (adapter == ADAPTER_JDBC || adapter == ADAPTER_MEMORY)
        return false;
    if (c->store && c->store->folder_exists == YES && !store_is_silent(c))
        return true;
    report_unseen(audit, c, EVIDENCE_STORE);
    return false;
}
