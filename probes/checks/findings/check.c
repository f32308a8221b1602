#include "probes/checks/findings/check.h"

#include <math.h>
#include <string.h>

#include "probes/base/format.h"
#include "probes/checks/advice.h"

Finding *finding_raise(CheckRun *run, Severity severity, const char *subject, const char *format,
                       ...)
{
    Finding *finding = ARRAY_PUSH(run->arena, run->review->findings);
    va_list args;
    va_start(args, format);
    *finding = (Finding){
        .id = run->check->id,
        .subject = arena_strdup(run->arena, subject ? subject : run->input->pair->name),
        .severity = severity,
        .summary = arena_vprintf(run->arena, format, args),
        .cause = run->check->cause,
        .measure = NAN,
        .muted_until = UNKNOWN,
    };
    va_end(args);
    finding_advise(run, finding, run->check->advice, (Strings){&finding->subject, .count = 1});
    run->result->outcome = OUTCOME_RAISED;
    return finding;
}

void finding_add_evidence(CheckRun *run, Finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *ARRAY_PUSH(run->arena, finding->evidence) = arena_vprintf(run->arena, format, args);
    va_end(args);
}

void finding_advise(CheckRun *run, Finding *finding, const char *text, Strings operands)
{
    const CheckInput *input = run->input;
    AdviceContext context = {run->arena, input->pair, input->snapshot, input->observed};
    finding->advice = advice_expand(&context, text, operands);
}

static void add_gap(CheckRun *run, const char *why)
{
    /* A check may report a gap for each of thousands of queues. */
    enum { MAX_GAP_LENGTH = 400 };
    CheckResult *result = run->result;
    if (!result->gap)
        result->gap = why;
    else if (strlen(result->gap) < MAX_GAP_LENGTH && !strstr(result->gap, why))
        result->gap = arena_printf(run->arena, "%s; %s", result->gap, why);
    if (result->outcome == OUTCOME_PASSED)
        result->outcome = OUTCOME_NOT_CHECKED;
}

void check_unavailable(CheckRun *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_gap(run, arena_vprintf(run->arena, format, args));
    va_end(args);
    run->result->lacks_access = true;
}

void check_skip(CheckRun *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_gap(run, arena_vprintf(run->arena, format, args));
    va_end(args);
}

bool require_list(CheckRun *run, const ListState *state)
{
    if (state->known && run->input->snapshot->at < state->stale_at)
        return true;
    check_unavailable(run, "%s",
                      state->note ? state->note : "the brokers' figures are out of date");
    return false;
}

const Installation *require_installation(CheckRun *run, size_t broker)
{
    const ProcessTable *table = run->input->observed[broker].table;
    const Broker *state = &run->input->snapshot->brokers[broker];
    const Installation *installation = table ? table->installation : NULL;
    if (installation && !installation->xml.error.kind)
        return installation;
    if (installation)
        check_unavailable(run, "%s: %s", state->name, installation->xml.error.text);
    else if (table && table->ambiguity)
        check_unavailable(run, "%s: %s", state->name, table->ambiguity);
    else
        check_unavailable(run, "%s: SSH: %s", state->name,
                          state->evidence[EVIDENCE_SSH].text ? state->evidence[EVIDENCE_SSH].text
                                                             : "its installation was not found");
    return NULL;
}

const char *count_text(CheckRun *run, Number count)
{
    return format_count(run->arena, figure_of(count));
}

const char *bytes_text(CheckRun *run, Number bytes)
{
    return format_bytes(run->arena, figure_of(bytes));
}

const char *duration_text(CheckRun *run, Millis duration)
{
    return format_duration(run->arena, figure_of(duration));
}

const char *date_text(CheckRun *run, WallTime at)
{
    return format_date(run->arena, at);
}
