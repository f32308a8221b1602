/* What the operator asked for, typed as a command or chosen in the console. */
#ifndef AMQTOP_ACTIONS_REQUEST_H
#define AMQTOP_ACTIONS_REQUEST_H

#include "actions/engine/action.h"

typedef struct {
    const char *name;      /* for a subscription, its client id */
    const char *qualifier; /* a subscription's name; else NULL */
} Operand;

typedef struct {
    const char *name;  /* the name of an ActionOption */
    const char *value; /* "" for a flag; a value may be empty too */
} OptionValue;

typedef struct {
    const Action *action;
    ARRAY(Operand) operands;   /* without duplicates */
    const char *operand_title; /* what to call a single operand, in place of its name; or NULL */
    ARRAY(OptionValue) options;
    Strings overrides;   /* names of guards */
    const char *confirm; /* the value of --confirm, or NULL */
    bool dry_run;
    bool interactive;   /* Somebody can answer prompts. */
    bool waits_at_plan; /* Wait for Enter even if the action needs no confirmation. */
} Request;

bool request_has(const Request *request, const char *name);
const char *request_value(const Request *request, const char *name); /* borrowed, or NULL */

/* Both copy their strings into the arena. A duplicate operand is ignored. */
void request_add_option(Arena *arena, Request *request, const char *name, const char *value);
void request_add_operand(Arena *arena, Request *request, Operand operand);

/* "orders", or "billing:prices" for a subscription. */
const char *operand_name(Arena *arena, const Operand *operand);

Request request_copy(Arena *arena, const Request *request);

/* The request as a shell command, starting at the action's name, and without --confirm. The
 * value of a private option is masked. */
char *request_command(Arena *arena, const Request *request);

#endif
