/* The body and the properties that an operator gives to `send` or `edit`. They may be secret, so no
 * plan, report or audit entry has more of them than names and sizes. */
#ifndef AMQTOP_ACTIONS_MESSAGES_MESSAGE_INPUT_H
#define AMQTOP_ACTIONS_MESSAGES_MESSAGE_INPUT_H

#include "actions/engine/task.h"
#include "probes/openwire/jms.h"

#define BODY "--body"
#define BODY_FILE "--file"
#define PROPERTY "--property"

enum { MAX_BODY_MIB = 64, MAX_BODY_BYTES = MAX_BODY_MIB * 1024 * 1024 };

/* For an action's table of options. */
#define PROPERTY_OPTION                                                                        \
    {                                                                                          \
        PROPERTY, "NAME=VALUE",                                                                \
            "Set a string property, or a header such as JMSCorrelationID. NAME:int=5 gives a " \
            "type. May be repeated",                                                           \
            .repeats = true, .is_private = true                                                \
    }

/* Checks the options, of which none is required. */
bool message_input_parse(Task *task);

/* Whether --body or --file is given. */
bool message_input_has_body(const Task *task);

/* Reads the body that one of them gives. `*name` is what an error calls it. */
bool message_input_body(Task *task, ByteSpan *content, const char **name);

/* Reads a file or a pipe of up to MAX_BODY_BYTES. */
bool message_input_read(Task *task, const char *path, ByteSpan *content);

/* Sets the properties and headers. An expiry counts from this call. */
void message_input_set_properties(Task *task, Arena *arena, JmsMessage *message);

/* Notes their names in the plan. */
void message_input_plan_properties(Task *task);

#endif
