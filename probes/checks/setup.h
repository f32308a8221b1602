/* What the checks of a pair's setup share. */
#ifndef AMQTOP_CHECKS_SETUP_H
#define AMQTOP_CHECKS_SETUP_H

#include "probes/checks/audit.h"
#include "probes/checks/case.h"

/* One broker under a check. */
typedef struct {
    Audit *audit;
    size_t index;
    const char *name;
    const Installation *installation; /* with its activemq.xml */
    const BrokerXml *xml;
} Setup;

/* False if the broker's activemq.xml was not read. It reports that as a gap, and also a file that
 * is newer than the process, which then runs with settings that nobody can see. */
bool setup_open(Audit *audit, size_t broker, Setup *setup);

/* Runs `check` on each broker that can be opened. */
void setup_check_each(Audit *audit, void (*check)(const Setup *setup));

/* Adds the evidence that says which file was read, and when. */
void setup_cite(const Setup *setup, Finding *finding);

/* Advice to change the broker's activemq.xml, in the words of the format; and how that then takes
 * effect, given the broker's role. */
const char *setup_advise_edit(const Setup *setup, const char *format, ...) PRINTF_LIKE(2, 3);

/* A piece of advice, as audit_advise() makes it of `text` with that broker for NAME. */
const char *setup_advise(Audit *audit, size_t broker, const char *text);

/* Reports that the attribute is a placeholder whose value was not found. */
void setup_unresolved(const Setup *setup, const char *attribute);

/* The broker's observations, sifted; without its role. */
Case setup_sift(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                const Observations *seen);
Case setup_case(Audit *audit, size_t broker);

/* True if the host is in sight; otherwise it reports the gap. */
bool setup_sees_host(Audit *audit, const Case *c);

/* True if the broker has a store on disk and its filesystem is in sight. It reports any gap. */
bool setup_sees_store(Audit *audit, const Case *c);

#endif
