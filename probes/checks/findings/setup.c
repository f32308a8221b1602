#include "probes/checks/findings/setup.h"

#include "probes/checks/roles/role.h"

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

BrokerFacts setup_sift(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                       const Observations *observed)
{
    BrokerFacts c = {.arena = arena,
                     .now = snapshot->at,
                     .wall_now = snapshot->wall_at,
                     .config = config,
                     .observed = observed};
    case_open(&c);
    return c;
}

BrokerFacts setup_case(CheckRun *run, size_t broker)
{
    const CheckInput *input = run->input;
    return setup_sift(run->arena, input->snapshot, &input->pair->brokers[broker],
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
