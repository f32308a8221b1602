/* What the checks of messages and stores share: a walk over the catalog, and the earlier records
 * that it may be compared with. */
#ifndef AMQTOP_CHECKS_FINDINGS_CHECK_UTIL_H
#define AMQTOP_CHECKS_FINDINGS_CHECK_UTIL_H

#include "probes/checks/findings/check.h"
#include "probes/checks/roles/broker_facts.h"

/* Calls `judge` for every row, advisories aside, or reports why it cannot. In a split-brain
 * the second broker's row is left out if the first broker's twin of it raised a finding. */
void survey_destinations(CheckRun *run, void (*judge)(CheckRun *, const DestinationRow *));

/* The first broker that gives lists; PAIR_SIZE, with the gap reported, if they are not current. */
size_t survey_broker(CheckRun *run);

/* From an earlier record until now, within one run of a broker: no counter restarted in it. */
typedef struct {
    const Catalog *then; /* NULL if history has no such record that is `trend_window` old */
    Millis length;
} TrendWindow;

typedef enum { SPAN_SHORTEST, SPAN_LONGEST } SpanChoice;

TrendWindow survey_span(const CheckRun *run, size_t broker, SpanChoice choice);

/* The same, and reports the gap if there is none. */
TrendWindow survey_need_span(CheckRun *run, size_t broker, SpanChoice choice);

/* The destination as it was; all zeros if it did not exist. NULL, with the gap reported, if that
 * is not known or its counters were reset since. */
const Destination *survey_earlier(CheckRun *run, const DestinationRow *row, TrendWindow span);

/* A broker's uptime includes its wait for the lock, so this takes the log and the lock as well. */
typedef struct {
    WallTime since; /* by this machine's clock; or UNKNOWN */
    bool proved;    /* false: it may have waited as a standby for some of that time */
} ActiveTime;

ActiveTime survey_service(const CheckRun *run, size_t broker);

/* "queue orders". A finding's subject is a queue's bare name, or topic://NAME. */
const char *survey_title(CheckRun *run, const Destination *destination);
const char *survey_subject(CheckRun *run, const Destination *destination);

/* "1 message", "2,000 messages". */
const char *survey_messages(CheckRun *run, Number count);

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

BrokerFacts setup_case(CheckRun *run, size_t broker);

/* True if the host is in sight; otherwise it reports the gap. */
bool setup_sees_host(CheckRun *run, const BrokerFacts *c);

/* True if the broker has a store on disk and its filesystem is in sight. It reports any gap. */
bool setup_sees_store(CheckRun *run, const BrokerFacts *c);

#endif
