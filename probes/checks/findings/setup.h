/* What the checks of a pair's setup share. */
#ifndef AMQTOP_CHECKS_FINDINGS_SETUP_H
#define AMQTOP_CHECKS_FINDINGS_SETUP_H

#include "probes/checks/findings/check.h"
#include "probes/checks/roles/broker_facts.h"

/* One broker under a check. */
typedef struct {
    CheckRun *run;
    size_t index;
    const char *name;
    const Installation *installation; /* with its activemq.xml */
    const BrokerXml *xml;
} CheckedBroker;

/* False if the broker's activemq.xml was not read. It reports that as a gap, and also a file that
 * is newer than the process, which then runs with settings that nobody can see. */
bool setup_open(CheckRun *run, size_t broker, CheckedBroker *setup);

/* Runs `check` on each broker that can be opened. */
void setup_check_each(CheckRun *run, void (*check)(const CheckedBroker *setup));

/* Adds the evidence that says which file was read, and when. */
void setup_cite(const CheckedBroker *setup, Finding *finding);

/* Advice to change the broker's activemq.xml, in the words of the format; and how that then takes
 * effect, given the broker's role. */
const char *setup_advise_edit(const CheckedBroker *setup, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* A piece of advice, as finding_advise() makes it of `text` with that broker for NAME. */
const char *setup_advise(CheckRun *run, size_t broker, const char *text);

/* Reports that the attribute is a placeholder whose value was not found. */
void setup_unresolved(const CheckedBroker *setup, const char *attribute);

/* The broker's observations, sifted; without its role. */
BrokerFacts setup_sift(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                       const Observations *observed);
BrokerFacts setup_case(CheckRun *run, size_t broker);

/* True if the host is in sight; otherwise it reports the gap. */
bool setup_sees_host(CheckRun *run, const BrokerFacts *c);

/* True if the broker has a store on disk and its filesystem is in sight. It reports any gap. */
bool setup_sees_store(CheckRun *run, const BrokerFacts *c);

#endif
