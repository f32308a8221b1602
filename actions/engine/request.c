#include "actions/engine/request.h"

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

const char *request_value(const Request *request, const char *name)
{
    FOR_EACH (const OptionValue, option, request->options)
        if (str_equal(option->name, name))
            return option->value;
    return NULL;
}

bool request_has(const Request *request, const char *name)
{
    return request_value(request, name);
}

void request_add_option(Arena *arena, Request *request, const char *name, const char *value)
{
    OptionValue option = {arena_strdup(arena, name), arena_strdup(arena, value)};
    *ARRAY_PUSH(arena, request->options) = option;
}

void request_add_operand(Arena *arena, Request *request, Operand operand)
{
    FOR_EACH (const Operand, other, request->operands)
        if (str_equal(other->name, operand.name) && str_equal(other->qualifier, operand.qualifier))
            return;
    operand = (Operand){arena_strdup(arena, operand.name), arena_strdup(arena, operand.qualifier)};
    *ARRAY_PUSH(arena, request->operands) = operand;
}

const char *operand_name(Arena *arena, const Operand *operand)
{
    return operand->qualifier ? subscription_key(arena, operand->name, operand->qualifier)
                              : operand->name;
}

Request request_copy(Arena *arena, const Request *request)
{
    Request copy = {request->action,
                    .operand_title = arena_strdup(arena, request->operand_title),
                    .confirm = arena_strdup(arena, request->confirm),
                    .dry_run = request->dry_run,
                    .interactive = request->interactive,
                    .waits_at_plan = request->waits_at_plan};
    FOR_EACH (const Operand, operand, request->operands)
        request_add_operand(arena, &copy, *operand);
    FOR_EACH (const OptionValue, option, request->options)
        request_add_option(arena, &copy, option->name, option->value);
    FOR_EACH (const char *, name, request->overrides)
        *ARRAY_PUSH(arena, copy.overrides) = arena_strdup(arena, *name);
    return copy;
}

static void add_after(Buf *command, const char *separator, const char *word)
{
    if (!word)
        return;
    buf_add_text(command, separator);
    buf_add_readable_word(command, word);
}

static void add_operands(Buf *command, const Request *request)
{
    FOR_EACH (const Operand, operand, request->operands) {
        add_after(command, " ", operand->name);
        add_after(command, " ", operand->qualifier);
    }
}

/* If an operand starts with "-", the operands must come last, after "--". */
static bool looks_like_options(const Request *request)
{
    FOR_EACH (const Operand, operand, request->operands)
        if (operand->name[0] == '-' || (operand->qualifier && operand->qualifier[0] == '-'))
            return true;
    return false;
}

char *request_command(Arena *arena, const Request *request)
{
    Buf command = {0};
    bool operands_last = looks_like_options(request);
    buf_add_text(&command, request->action->name);
    if (!operands_last)
        add_operands(&command, request);
    FOR_EACH (const OptionValue, option, request->options) {
        add_after(&command, " ", option->name);
        const ActionOption *kind = action_option(request->action, option->name);
        const char *value = kind->is_private ? "***" : option->value;
        if (kind->value)
            add_after(&command, str_starts(value, "--") ? "=" : " ", value);
    }
    FOR_EACH (const char *, name, request->overrides)
        add_after(&command, " --override ", *name);
    if (operands_last) {
        buf_add_text(&command, " --");
        add_operands(&command, request);
    }
    return buf_finish(&command, arena);
}
