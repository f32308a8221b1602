#include "actions/engine/action_status.h"

static const struct {
    const char *name;
    Tone tone;
    /* A read-only action changes nothing, so its outcome is never in doubt, and it reports a
     * refusal as "could not run". */
    int exit_code, read_only_exit_code;
} RESULTS[] = {
    [RESULT_PLANNED] = {"planned", TONE_PLAIN, 0, 0},
    [RESULT_DONE] = {"done", TONE_GOOD, 0, 0},
    [RESULT_FAILED] = {"failed", TONE_CRITICAL, 1, 1},
    [RESULT_REFUSED] = {"refused", TONE_WARNING, 2, 3},
    [RESULT_USAGE] = {"bad-usage", TONE_WARNING, 3, 3},
    [RESULT_UNKNOWN] = {"unknown", TONE_CRITICAL, 4, 1},
};

static const char *const STEP_STATES[] = {
    [STEP_NOT_RUN] = "not-run",         [STEP_RUNNING] = "running", [STEP_DONE] = "done",
    [STEP_DONE_BEFORE] = "done-before", [STEP_FAILED] = "failed",
};

const ReportLine *report_lines_find(ReportLines lines, ReportPart part)
{
    FOR_EACH (const ReportLine, line, lines)
        if (line->part == part)
            return line;
    return NULL;
}

const char *result_name(Result result)
{
    return RESULTS[result].name;
}

Tone result_tone(Result result)
{
    return RESULTS[result].tone;
}

int action_status_exit_code(const ActionStatus *status)
{
    return status->request->action->read_only ? RESULTS[status->result].read_only_exit_code
                                              : RESULTS[status->result].exit_code;
}

static void put_lines(JsonOut *out, const char *key, ReportLines notes)
{
    json_begin_array(out, key);
    FOR_EACH (const ReportLine, line, notes) {
        json_begin_object(out, NULL);
        json_put_text(out, "label", line->label);
        json_put_text(out, "text", line->text);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_step(JsonOut *out, const ListedStep *listed)
{
    json_begin_object(out, NULL);
    json_put_text(out, "id", listed->step.id);
    json_put_text(out, "title", listed->step.title);
    json_put_text(out, "why", listed->step.why);
    json_put_text(out, "command", listed->step.command);
    json_put_text(out, "check", listed->step.check);
    json_put_text(out, "state", STEP_STATES[listed->state]);
    json_put_flag(out, "fell_short", tristate(listed->fell_short));
    json_begin_array(out, "notes");
    FOR_EACH (const ReportLine, line, listed->notes)
        json_put_text(out, NULL, line->text);
    json_end_array(out);
    json_end_object(out);
}

static const char *text_of(ReportLines lines, ReportPart part)
{
    const ReportLine *line = report_lines_find(lines, part);
    return line ? line->text : NULL;
}

static void put_summary(JsonOut *out, const ActionStatus *status)
{
    json_begin_object(out, "summary");
    json_put_text(out, "effect", text_of(status->plan, PART_EFFECT));
    json_put_text(out, "outage", text_of(status->plan, PART_OUTAGE));
    json_put_number(out, "outage_ms", status->outage);
    json_begin_array(out, "risks");
    FOR_EACH (const ReportLine, line, status->plan)
        if (line->part == PART_RISK)
            json_put_text(out, NULL, line->text);
    json_end_array(out);
    json_end_object(out);
}

void action_status_put_intent(JsonOut *out, const ActionStatus *status)
{
    Arena *arena = arena_new();
    json_put_text(out, "action", status->request->action->name);
    json_put_text(out, "pair", status->pair);
    json_begin_array(out, "targets");
    FOR_EACH (const Operand, operand, status->request->operands)
        json_put_text(out, NULL, operand_name(arena, operand));
    json_end_array(out);
    json_put_texts(out, "overrides", status->overridden);
    put_summary(out, status);
    put_lines(out, "plan", status->plan);
    json_begin_array(out, "steps");
    FOR_EACH (const ListedStep, listed, status->steps)
        put_step(out, listed);
    json_end_array(out);
    arena_free(arena);
}

void action_status_put_outcome(JsonOut *out, const ActionStatus *status)
{
    json_put_text(out, "outcome", result_name(status->result));
    json_put_text(out, "error", status->error);
    json_put_text(out, "guard", status->guard);
    put_lines(out, "report", status->report);
    json_begin_object(out, "next");
    json_put_text(out, "text", text_of(status->report, PART_NEXT));
    json_put_text(out, "command", status->next_command);
    json_end_object(out);
    json_put_members(out, status->details);
}
