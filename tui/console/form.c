#include "tui/console/form.h"

#include <sys/param.h>

#include "probes/base/str.h"

Form form_of(Arena *arena, Request fixed)
{
    const Action *action = fixed.action;
    Form form = {.fixed = fixed};
    if (action->operand == OPERAND_FILE && !fixed.operands.count)
        *ARRAY_PUSH(arena, form.fields) = (FormField){
            SETS_OPERAND, "FILE", "An export or a backup file on this machine", .required = true};
    for (const ActionOption *option = action->options; option && option->name; option++)
        if (!option->answers_prompt && !option->replaces_pair && !option->is_variant &&
            !request_has(&fixed, option->name))
            *ARRAY_PUSH(arena, form.fields) =
                (FormField){SETS_OPTION, option->name, option->help, option->required,
                            .is_flag = !option->value};
    for (const Guard *const *guard = action->guards; guard && *guard; guard++)
        if ((*guard)->overridable && !strings_contain(fixed.overrides, (*guard)->name))
            *ARRAY_PUSH(arena, form.fields) =
                (FormField){SETS_OVERRIDE, (*guard)->name, OVERRIDE_HELP, .is_flag = true};
    return form;
}

void form_press(Form *form, Key key)
{
    size_t count = form->fields.count;
    FormField *field = &form->fields.items[form->cursor];
    if (key == PRESS_TAB || key == PRESS_DOWN)
        form->cursor = (form->cursor + 1) % count;
    else if (key == PRESS_BACK_TAB || key == PRESS_UP)
        form->cursor = (form->cursor + count - 1) % count;
    else if (field->is_flag)
        field->on ^= key == ' ';
    else
        input_edit(&field->input, key);
}

bool form_go_to_missing(Form *form)
{
    FOR_EACH (const FormField, field, form->fields)
        if (field->required && !*field->input.text) {
            form->cursor = (size_t)(field - form->fields.items);
            return true;
        }
    return false;
}

Request form_request(const Form *form, Arena *arena)
{
    Request request = request_copy(arena, &form->fixed);
    FOR_EACH (const FormField, field, form->fields) {
        if (!field->on && !*field->input.text)
            continue;
        if (field->kind == SETS_OPERAND)
            request_add_operand(arena, &request, (Operand){field->input.text, NULL});
        else if (field->kind == SETS_OPTION)
            request_add_option(arena, &request, field->name, field->input.text);
        else
            *ARRAY_PUSH(arena, request.overrides) = field->name;
    }
    return request;
}

static Line label_of(Arena *arena, const FormField *field, bool current)
{
    return line_format(arena, current ? STYLE_ACCENT : STYLE_TEXT, "%s %s%s%s  ",
                       current ? ">" : " ", field->kind == SETS_OVERRIDE ? "--override " : "",
                       field->name, field->required ? " (required)" : "");
}

static Line field_line(Arena *arena, const FormField *field, bool current, int indent, int width)
{
    Line line = label_of(arena, field, current);
    line_pad(arena, &line, indent);
    int available = MAX(width - line_width(line), 2);
    if (field->is_flag)
        line_add(arena, &line, field->on ? STYLE_WARNING : STYLE_LABEL, field->on ? "[x]" : "[ ]");
    else if (current)
        line_append(arena, &line, input_line(arena, &field->input, false, available));
    else
        line_append(
            arena, &line,
            line_clip_middle(arena, line_of(arena, STYLE_TITLE, field->input.text), available));
    return line;
}

Lines form_lines(const Form *form, Arena *arena, int width)
{
    Lines lines = {0};
    int indent = 0;
    FOR_EACH (const FormField, field, form->fields)
        indent = MAX(indent, line_width(label_of(arena, field, false)));
    for (size_t i = 0; i < form->fields.count; i++)
        lines_add(arena, &lines,
                  field_line(arena, &form->fields.items[i], i == form->cursor, indent, width));
    lines_add(arena, &lines, (Line){0});
    Line help = line_of(arena, STYLE_LABEL, form->fields.items[form->cursor].help);
    lines_append(arena, &lines, line_wrap(arena, help, width));
    return lines;
}
