/* What the operator asked for, typed as a command or chosen in the console. */
#ifndef AMQTOP_ACTIONS_REQUEST_H
#define AMQTOP_ACTIONS_REQUEST_H

#include "actions/engine/action.h"

typedef struct {
    const char *name;      /* for a subscription, its client id */
    const char *qualifier; /* a subscription's name; else NULL */
} Operand;

typedef struct {
    const char *name;  /* of an ActionOption */
    const char *value; /* "" for a flag; a value may be empty too */
} OptionValue;

typedef struct {
    const Action *action;
    ARRAY(Operand) operands; /* no two alike */
    ARRAY(OptionValue) options;
    Strings overrides;   /* names of guards */
    const char *confirm; /* the word, if it was given beforehand */
    bool dry_run;
    bool interactive;   /* somebody can answer questions */
    bool waits_at_plan; /* even if the action needs no word */
} Request;

/* Results are borrowed from the request. */
bool request_has(const Request *request, const char *option);
const char *request_value(const Request *request, const char *option); /* or NULL */

void request_add_option(Arena *arena, Request *request, const char *name, const char *value);
void request_add_operand(Arena *arena, Request *request, Operand operand); /* unless it is there */
/* "orders", "billing:prices". */
const char *operand_name(Arena *arena, const Operand *operand);

Request request_copy(Arena *arena, const Request *request);

/* The same as a shell command, from the action's name on, without the word. */
char *request_command(Arena *arena, const Request *request);

#endif
