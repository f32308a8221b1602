#include "probes/checks/audit.h"

#include <math.h>
#include <string.h>

#include "probes/base/format.h"

Finding *audit_raise(Audit *audit, Severity severity, const char *subject, const char *format, ...)
{
    Finding *finding = ARRAY_PUSH(audit->arena, audit->review->findings);
    va_list args;
    va_start(args, format);
    *finding = (Finding){
        .id = audit->check->id,
        .subject = arena_strdup(audit->arena, subject ? subject : audit->facts->pair->name),
        .severity = severity,
        .summary = arena_vprintf(audit->arena, format, args),
        .cause = audit->check->cause,
        .measure = NAN,
        .muted_until = UNKNOWN,
    };
    va_end(args);
    audit_advise(audit, finding, audit->check->advice, (Strings){&finding->subject, .count = 1});
    audit->result->outcome = OUTCOME_RAISED;
    return finding;
}

void audit_evidence(Audit *audit, Finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *ARRAY_PUSH(audit->arena, finding->evidence) = arena_vprintf(audit->arena, format, args);
    va_end(args);
}

static void note_gap(Audit *audit, const char *why)
{
    /* A check may meet one gap for each of thousands of queues. */
    enum { LONGEST_GAP = 400 };
    CheckResult *result = audit->result;
    if (!result->gap)
        result->gap = why;
    else if (strlen(result->gap) < LONGEST_GAP && !strstr(result->gap, why))
        result->gap = arena_printf(audit->arena, "%s; %s", result->gap, why);
    if (result->outcome == OUTCOME_PASSED)
        result->outcome = OUTCOME_NOT_CHECKED;
}

void audit_blind(Audit *audit, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    note_gap(audit, arena_vprintf(audit->arena, format, args));
    va_end(args);
    audit->result->blind = true;
}

void audit_skip(Audit *audit, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    note_gap(audit, arena_vprintf(audit->arena, format, args));
    va_end(args);
}

bool audit_has_list(Audit *audit, const ListState *state)
{
    if (state->known && audit->facts->snapshot->at < state->stale_at)
        return true;
    audit_blind(audit, "%s", state->note ? state->note : "the brokers' figures are out of date");
    return false;
}

const Installation *audit_installation(Audit *audit, size_t broker)
{
    const ProcessTable *table = audit->facts->seen[broker].table;
    const Broker *judged = &audit->facts->snapshot->brokers[broker];
    const Installation *installation = table ? table->installation : NULL;
    if (installation && !installation->xml.error.kind)
        return installation;
    if (installation)
        audit_blind(audit, "%s: %s", judged->name, installation->xml.error.text);
    else if (table && table->doubt)
        audit_blind(audit, "%s: %s", judged->name, table->doubt);
    else
        audit_blind(audit, "%s: SSH: %s", judged->name,
                    judged->evidence[EVIDENCE_SSH].text ? judged->evidence[EVIDENCE_SSH].text
                                                        : "its installation was not found");
    return NULL;
}

const char *audit_count(Audit *audit, Number count)
{
    return format_count(audit->arena, figure_of(count));
}

const char *audit_bytes(Audit *audit, Number bytes)
{
    return format_bytes(audit->arena, figure_of(bytes));
}

const char *audit_duration(Audit *audit, Millis duration)
{
    return format_duration(audit->arena, figure_of(duration));
}

const char *audit_date(Audit *audit, WallTime at)
{
    return format_date(audit->arena, at);
}
