/* A request's options, as fields that the operator can change. */
#ifndef AMQTOP_TUI_CONSOLE_FORM_H
#define AMQTOP_TUI_CONSOLE_FORM_H

#include "actions/engine/request.h"
#include "tui/console/input.h"

typedef enum { SETS_OPERAND, SETS_OPTION, SETS_OVERRIDE } FormRole;

typedef struct {
    FormRole role;
    const char *name, *help;
    bool is_flag, on;
    Input input;
} FormField;

typedef struct {
    Request fixed; /* what the chosen rows have settled */
    ARRAY(FormField) fields;
    size_t cursor;
} Form;

/* Borrows the arena, which also holds `fixed`. */
Form form_of(Arena *arena, Request fixed);

/* Tab and the arrows move, Space flips a flag, and the rest is typed. */
void form_press(Form *form, Key key);

/* False if it still lacks its operand. */
bool form_request(const Form *form, Arena *arena, Request *request);

Lines form_lines(const Form *form, Arena *arena, int width);

#endif
