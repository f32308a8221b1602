/* What a check is, and how it reports. A check reads its CheckInput and nothing else. */
#ifndef AMQTOP_CHECKS_FINDINGS_CHECK_H
#define AMQTOP_CHECKS_FINDINGS_CHECK_H

#include "probes/model/observations.h"
#include "probes/model/recent_history.h"

typedef struct {
    const PairConfig *pair;
    const Snapshot *snapshot;     /* with its catalog and timeline; its `wall_at` is now */
    const Observations *observed; /* one for each broker; may be failed or old */
    const RecentHistory *recent;  /* never NULL */
} CheckInput;

typedef struct Check Check;

/* One run of one check. */
typedef struct {
    const CheckInput *input;
    const Thresholds *thresholds;
    Arena *arena; /* the review's; text that a finding quotes must be copied here */
    Review *review;
    const Check *check;
    CheckResult *result;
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
 * three functions is set. */
struct Check {
    const char *id;
    void (*run)(CheckRun *run);
    const char *cause, *advice; /* the defaults for its findings; may be NULL */
    void (*each_destination)(CheckRun *run, const DestinationRow *row);
    void (*each_config)(const CheckedBroker *broker);
};

typedef struct {
    const Check *checks;
    size_t count;
} CheckGroup;

#define CHECK_GROUP(array)       \
    {                            \
        (array), COUNT_OF(array) \
    }

/* Raises a finding whose summary is the format. A NULL subject means the pair. The pointer is valid
 * until the next finding is raised. */
Finding *finding_raise(CheckRun *run, Severity severity, const char *subject, const char *format,
                       ...) PRINTF_LIKE(4, 5);
void finding_add_evidence(CheckRun *run, Finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets advice that may name a command; see advice_expand(). finding_raise() does this with the
 * check's default advice, and the subject as the operand. */
void finding_advise(CheckRun *run, Finding *finding, const char *text, Strings operands);

/* Reports a gap that a missing connection or permission causes. The review then cannot exit with
 * 0. */
void check_unavailable(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reports a gap that is nobody's fault, such as a history that is still too short. */
void check_skip(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns true if the list is known and current. Like every require_*() function, it reports the
 * gap otherwise. */
bool require_list(CheckRun *run, const ListState *state);

/* Returns the broker's installation if its activemq.xml was read, or else NULL. */
const Installation *require_installation(CheckRun *run, size_t broker);

/* These format a value for a sentence, such as "81,204", "1.2 GiB" or "12 days", in the run's
 * arena. */
const char *count_text(CheckRun *run, Number count);
const char *bytes_text(CheckRun *run, Number bytes);
const char *duration_text(CheckRun *run, Millis duration);
const char *date_text(CheckRun *run, WallTime at);

extern const CheckGroup INCIDENT_CHECKS, FAILOVER_CHECKS, CAPACITY_CHECKS, SETTING_CHECKS,
    SUBSCRIPTION_CHECKS, QUEUE_CHECKS, GROWTH_CHECKS;

#endif
