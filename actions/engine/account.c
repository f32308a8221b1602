#include "actions/engine/account.h"

static const struct {
    const char *name;
    Tone tone;
    int exit_code, exit_code_of_a_look;
} RESULTS[] = {
    [RESULT_PLANNED] = {"planned", TONE_PLAIN, 0, 0},
    [RESULT_DONE] = {"done", TONE_GOOD, 0, 0},
    [RESULT_FAILED] = {"failed", TONE_CRITICAL, 1, 1},
    [RESULT_REFUSED] = {"refused", TONE_WARNING, 2, 3},
    [RESULT_USAGE] = {"bad-usage", TONE_WARNING, 3, 3},
    [RESULT_UNKNOWN] = {"unknown", TONE_CRITICAL, 4, 1},
};

static const char *const STEP_STATES[] = {
    [STEP_TO_DO] = "not-run",           [STEP_RUNNING] = "running", [STEP_DONE] = "done",
    [STEP_DONE_BEFORE] = "done-before", [STEP_FAILED] = "failed",
};

const char *result_name(Result result)
{
    return RESULTS[result].name;
}

Tone result_tone(Result result)
{
    return RESULTS[result].tone;
}

int account_exit_code(const Account *account)
{
    return account->request->action->only_looks ? RESULTS[account->result].exit_code_of_a_look
                                                : RESULTS[account->result].exit_code;
}

static void put_remarks(JsonOut *out, const char *key, Remarks remarks)
{
    json_begin_array(out, key);
    FOR_EACH (const Remark, remark, remarks) {
        json_begin_object(out, NULL);
        json_put_text(out, "label", remark->label);
        json_put_text(out, "text", remark->text);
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
    json_begin_array(out, "notes");
    FOR_EACH (const Remark, remark, listed->remarks)
        json_put_text(out, NULL, remark->text);
    json_end_array(out);
    json_end_object(out);
}

void account_put_intent(JsonOut *out, const Account *account)
{
    Arena *arena = arena_new();
    json_put_text(out, "action", account->request->action->name);
    json_put_text(out, "pair", account->pair);
    json_begin_array(out, "targets");
    FOR_EACH (const Operand, operand, account->request->operands)
        json_put_text(out, NULL, operand_name(arena, operand));
    json_end_array(out);
    json_put_texts(out, "overrides", account->lifted);
    put_remarks(out, "plan", account->plan);
    json_begin_array(out, "steps");
    FOR_EACH (const ListedStep, listed, account->steps)
        put_step(out, listed);
    json_end_array(out);
    arena_free(arena);
}

void account_put_outcome(JsonOut *out, const Account *account)
{
    json_put_text(out, "outcome", result_name(account->result));
    json_put_text(out, "error", account->error);
    json_put_text(out, "guard", account->guard);
    put_remarks(out, "report", account->report);
    json_put_members(out, account->details);
}
