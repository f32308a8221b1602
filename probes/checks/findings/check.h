/* What a check is, how it reports, and the helpers that the checks share. A check reads its
 * CheckInput and nothing else. Texts belong to the run's arena. */
#ifndef AMQTOP_CHECKS_FINDINGS_CHECK_H
#define AMQTOP_CHECKS_FINDINGS_CHECK_H

#include "probes/checks/roles/broker_facts.h"
#include "probes/model/recent_history.h"

typedef struct {
    const PairConfig *pair;
    const Snapshot *snapshot;     /* with its catalog and timeline; its `wall_at` is now */
    const Observations *observed; /* one for each broker; may be failed or old */
    const RecentHistory *recent;  /* never NULL */
} CheckInput;

typedef struct Check Check;
typedef struct Backlog Backlog; /* see backlog.h */

/* One run of one check. */
typedef struct {
    const PairConfig *pair; /* this and the next three are the CheckInput's */
    const Snapshot *snapshot;
    const Observations *observed;
    const RecentHistory *recent;
    const Thresholds *thresholds;
    Arena *arena;   /* the review's; text that a finding quotes must be copied here */
    Arena *scratch; /* lasts for the visit of one destination; otherwise NULL */
    Review *review;
    const Check *check;
    CheckResult *result;
    Finding *finding; /* the one that was raised last, for the check to fill in */
} CheckRun;

/* A broker whose activemq.xml has been read, for the checks of its settings. */
typedef struct {
    CheckRun *run;
    size_t index;
    const char *name;
    const Installation *installation;
    const BrokerXml *xml;
} CheckedBroker;

/* A check passes unless it raises a finding or reports a gap. It may do both. Exactly one of the
 * four functions is set. */
struct Check {
    const char *id;
    void (*run)(CheckRun *run);
    const char *cause, *advice; /* the defaults for its findings; may be NULL */
    void (*each_destination)(CheckRun *run, const DestinationRow *row);
    void (*each_store)(CheckRun *run, const Store *store, const Backlog *backlog);
    void (*each_config)(const CheckedBroker *broker);
    bool needs_peer; /* it is about failover, so a single broker's review leaves it out */
};

typedef struct {
    const Check *checks;
    size_t count;
} CheckGroup;

#define CHECK_GROUP(array)       \
    {                            \
        (array), COUNT_OF(array) \
    }

/* Raises a finding whose summary is the format, and makes it `run->finding`. A NULL subject means
 * the pair. The finding starts with the check's default cause and advice. */
void finding_raise(CheckRun *run, Severity severity, const char *subject, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Adds a line of evidence to `run->finding`. */
void add_evidence(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the advice of `run->finding` to a copy of `text`, which may be NULL. */
void set_advice(CheckRun *run, const char *text);

/* Sets the advice of `run->finding` to advice_expand() of `text`, with the subject for NAME. */
void finding_advise(CheckRun *run, const char *text);

/* These return advice_expand() of `text`, with the operands or the broker's name for NAME. */
const char *advice_with(CheckRun *run, const char *text, Strings operands);
const char *broker_advice(CheckRun *run, size_t broker, const char *text);

/* Reports a gap from a missing connection or permission. The review then cannot exit with 0. */
void check_unavailable(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reports a gap that is nobody's fault, such as a history that is still too short. */
void check_skip(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns true if the list is known and current. Like every require_*() function, it reports the
 * gap otherwise. An absent list is not a gap. */
bool require_list(CheckRun *run, const ListState *state);

/* Returns the broker's installation if its activemq.xml was read, or else NULL. */
const Installation *require_installation(CheckRun *run, size_t broker);

/* These format a value for a sentence, such as "81,204", "1.2 GiB" or "12 days". Like
 * messages_text(), they give text only to be quoted in a format: it is in `scratch`, if any. */
const char *count_text(CheckRun *run, Number count);
const char *bytes_text(CheckRun *run, Number bytes);
const char *duration_text(CheckRun *run, Millis duration);
const char *date_text(CheckRun *run, WallTime at);

/* Calls `visit` for every destination except advisory topics, or reports why it cannot. In a
 * split-brain both brokers list each destination, and the second row is skipped if the first raised
 * a finding. */
void for_each_destination(CheckRun *run, void (*visit)(CheckRun *, const DestinationRow *));

/* Returns the first broker that has a current list of destinations, or else PAIR_SIZE. */
size_t require_active_broker(CheckRun *run);

/* The time from an earlier snapshot until now. The broker has not restarted within the window, so
 * its counters are comparable. */
typedef struct {
    const Catalog *then; /* NULL if no such snapshot is at least `trend_window` old */
    Millis length;
} TrendWindow;

typedef enum { WINDOW_SHORTEST, WINDOW_LONGEST } WindowChoice;

TrendWindow trend_window_find(const CheckRun *run, size_t broker, WindowChoice choice);
TrendWindow require_trend_window(CheckRun *run, size_t broker, WindowChoice choice);

/* Returns the destination as it was at the start of the window, or all zeros if it did not exist.
 * Returns NULL and reports the gap if that is unknown, or if its counters were reset since. */
const Destination *destination_at_window_start(CheckRun *run, const DestinationRow *row,
                                               TrendWindow window);

/* When the log or the lock file last shows the broker to have started; or UNKNOWN. */
WallTime last_start_of(const Snapshot *snapshot, size_t broker);

/* Since when a broker has been active. Its uptime includes the wait for the lock, so the log and
 * the lock file are used as well. */
typedef struct {
    WallTime since; /* by this machine's clock; or UNKNOWN */
    bool proved;    /* if false, the broker may have been a standby for part of the time */
} ActiveTime;

ActiveTime active_time_of(const CheckRun *run, size_t broker);

/* A title is "queue orders". A finding's subject is a queue's bare name, or topic://NAME. */
const char *destination_title(CheckRun *run, const Destination *destination);
const char *destination_subject(CheckRun *run, const Destination *destination);

/* "1 message", "2,000 messages". */
const char *messages_text(CheckRun *run, Number count);

/* Returns false if the broker's activemq.xml was not read. Also reports a gap if the file is newer
 * than the process, because the settings in force are then unknown. */
bool require_config(CheckRun *run, size_t index, CheckedBroker *broker);

/* Calls `visit` for each broker that passes require_config(). */
void for_each_config(CheckRun *run, void (*visit)(const CheckedBroker *broker));

/* Adds the evidence that says which file was read, and when. */
void cite_config(const CheckedBroker *broker);

/* Advises editing the broker's activemq.xml as the format says, and says when that takes effect. */
void advise_config_edit(const CheckedBroker *broker, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reports that the attribute is a placeholder whose value was not found. */
void skip_unresolved(const CheckedBroker *broker, const char *attribute);

/* The broker's facts, without its role. */
BrokerFacts broker_facts_for(CheckRun *run, size_t broker);

/* Whether the host's process table is current. */
bool require_host(CheckRun *run, const BrokerFacts *facts);

/* Whether the store is on disk and readable. A store in a database or in memory is not a gap. */
bool require_store(CheckRun *run, const BrokerFacts *facts);

extern const CheckGroup INCIDENT_CHECKS, FAILOVER_CHECKS, CAPACITY_CHECKS, SETTING_CHECKS,
    SUBSCRIPTION_CHECKS, QUEUE_CHECKS, CONSUMER_CHECKS, CONNECTION_CHECKS, GROWTH_CHECKS;

#endif
