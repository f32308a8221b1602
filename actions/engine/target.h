/* What a row of a view stands for, as far as actions are concerned. A view says what its row is,
 * and an action says what it takes, by its operand and its options. Neither names the other. */
#ifndef AMQTOP_ACTIONS_ENGINE_TARGET_H
#define AMQTOP_ACTIONS_ENGINE_TARGET_H

#include "probes/base/number.h"

typedef enum {
    OPERAND_NONE,
    OPERAND_QUEUE,
    OPERAND_DLQ,          /* also serves an action that takes any queue */
    OPERAND_SUBSCRIPTION, /* two arguments: CLIENT NAME */
    OPERAND_FILE,
    OPERAND_BROKER,
    OPERAND_STORE,       /* optional */
    OPERAND_CLIENT,      /* a client id, or a connection */
    OPERAND_TRANSACTION, /* the XID of a prepared transaction */
    OPERAND_KINDS,
} OperandKind;

/* The strings are borrowed. A zeroed target is a row that no action applies to. */
typedef struct Target {
    OperandKind kind;
    const char *name, *qualifier; /* the operand, as in request.h */
    const char *title;            /* what to call the operand, if its name is not for people */

    /* A row that is part of a queue is offered only to actions that have the option for it. */
    const char *message_id;     /* --id */
    const char *origin, *cause; /* --origin and --cause */

    Tristate paused;    /* of a queue */
    const char *likely; /* the name of the action that the menu opens on, or NULL */
} Target;

#endif
