/* What a check is, and how it reports. A check is pure: it reads the facts and nothing else. */
#ifndef AMQTOP_CHECKS_FINDINGS_CHECK_H
#define AMQTOP_CHECKS_FINDINGS_CHECK_H

#include "probes/model/observations.h"
#include "probes/model/recent_history.h"

typedef struct {
    const PairConfig *pair;
    const Snapshot *snapshot;     /* with its catalog and timeline; its `wall_at` is now */
    const Observations *observed; /* one for each broker; unsifted, so mind errors and age */
    const RecentHistory *recent;  /* never NULL */
} CheckInput;

typedef struct Check Check;

/* One check's run. */
typedef struct {
    const CheckInput *input;
    const Thresholds *thresholds;
    Arena *arena; /* the review's. What a finding quotes is copied into it. */
    Review *review;
    const Check *check;
    CheckResult *result;
} CheckRun;

/* It has passed unless it raises something or reports a gap; it may do both. */
struct Check {
    const char *id;
    void (*run)(CheckRun *run);
    const char *cause, *advice; /* of its findings, unless one sets its own */
};

typedef struct {
    const Check *checks;
    size_t count;
} CheckGroup;

#define CHECK_GROUP(array)       \
    {                            \
        (array), COUNT_OF(array) \
    }

/* The format gives the summary. The finding may be filled in further until the next is raised. */
Finding *finding_raise(CheckRun *run, Severity severity, const char *subject, const char *format,
                       ...) PRINTF_LIKE(4, 5);
void finding_add_evidence(CheckRun *run, Finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets advice that names a command; `finding_raise` does so with the check's, for the subject. In
 * `text`, which holds nothing from a broker, a command is written as `amqtop purge NAME`. NAME
 * becomes the quoted `operands`, and the options that select this pair are added. A sentence whose
 * command would be refused now is left out, and the reason is given. So name only what can be done
 * at once, and call a later step by its plain name: "a repair then mends the store". */
void finding_advise(CheckRun *run, Finding *finding, const char *text, Strings operands);

/* Not checked, or not in full, for want of a link or a permission: a review cannot exit 0. */
void check_unavailable(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same for a cause that is nobody's fault, such as a history that is still too short. */
void check_skip(CheckRun *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* True if the list is known and current; otherwise it reports the gap. */
bool audit_has_list(CheckRun *run, const ListState *state);

/* The broker's installation, if its activemq.xml was read; otherwise it reports the gap. */
const Installation *audit_installation(CheckRun *run, size_t broker);

/* For sentences: "81,204", "1.2 GiB", "12 days". They belong to the audit's arena. */
const char *audit_count(CheckRun *run, Number count);
const char *audit_bytes(CheckRun *run, Number bytes);
const char *audit_duration(CheckRun *run, Millis duration);
const char *audit_date(CheckRun *run, WallTime at);

/* clang-format off */
extern const CheckGroup
    INCIDENT_CHECKS,     /* incidents.c */
    SUBSCRIPTION_CHECKS, /* subscriptions.c */
    QUEUE_CHECKS,        /* queues.c */
    GROWTH_CHECKS,       /* growth.c */
    CAPACITY_CHECKS,     /* capacity.c */
    FAILOVER_CHECKS,     /* failover.c */
    SETTING_CHECKS;      /* settings.c */
/* clang-format on */

#endif
