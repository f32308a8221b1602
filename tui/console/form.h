/* The form in which the operator edits an action's options. */
#ifndef AMQTOP_TUI_CONSOLE_FORM_H
#define AMQTOP_TUI_CONSOLE_FORM_H

#include "actions/engine/request.h"
#include "tui/console/input.h"

/* The command line shows the same help for --override. */
#define OVERRIDE_HELP \
    "Continue although this guard (a safety check) fails. The audit log records the override"

typedef enum { SETS_OPERAND, SETS_OPTION, SETS_OVERRIDE } FormFieldKind;

typedef struct {
    FormFieldKind kind;
    const char *name, *help;
    bool required, is_flag, on;
    Input input;
} FormField;

typedef struct {
    Request fixed; /* the part of the request that the selected rows determine */
    ARRAY(FormField) fields;
    size_t cursor;
} Form;

/* The form lives in the arena, and `fixed` must live there too. */
Form form_of(Arena *arena, Request fixed);

/* Tab and the arrows move between fields, Space toggles a flag, and other keys edit the text. */
void form_press(Form *form, Key key);

/* If a required field is still empty, moves the cursor there and returns true. */
bool form_go_to_missing(Form *form);

Request form_request(const Form *form, Arena *arena);

Lines form_lines(const Form *form, Arena *arena, int width);

#endif
