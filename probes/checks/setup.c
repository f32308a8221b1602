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

const char *setup_advise(Audit *audit, size_t broker, const char *text)
{
    Finding advised;
    const char *name = audit->facts->pair->brokers[broker].name;
    audit_advise(audit, &advised, text, (Strings){&name, .count = 1});
    return advised.advice;
}

const char *setup_advise_edit(const Setup *setup, const char *format, ...)
{
    Audit *audit = setup->audit;
    va_list args;
    va_start(args, format);
    const char *edit = arena_vprintf(audit->arena, format, args);
    va_end(args);
    const char *file = setup->installation->where.config;
    const char *effect = audit->facts->snapshot->brokers[setup->index].role == ROLE_STANDBY
                             ? "A standby has read that file already, so it needs a restart. "
                               "`amqtop stop NAME` stops it."
                             : "It takes effect at that broker's next start.";
    return arena_printf(audit->arena, "In %s on %s, %s. %s", file ? file : "activemq.xml",
                        setup->name, edit, setup_advise(audit, setup->index, effect));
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
