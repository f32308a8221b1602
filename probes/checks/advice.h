/* Turns the template of a piece of advice into text whose commands can be pasted and will run. */
#ifndef AMQTOP_CHECKS_ADVICE_H
#define AMQTOP_CHECKS_ADVICE_H

#include "probes/model/observations.h"

typedef struct {
    Arena *arena; /* owns the resulting text */
    const PairConfig *pair;
    const Snapshot *snapshot;     /* may still lack its catalog */
    const Observations *observed; /* one for each broker */
} AdviceContext;

/* In `text`, a command is written as `amqtop purge NAME`, with the backquotes. NAME becomes the
 * quoted `operands`, and the options that select this pair are appended. `text` is parsed, so it
 * must contain nothing that came from a broker. If it is NULL or has no command, it is returned.
 *
 * A sentence whose command would be refused now is replaced by the reason. So write only commands
 * that can run at once, and describe a later step in words: "a repair then fixes the store". */
const char *advice_expand(const AdviceContext *context, const char *text, Strings operands);

/* One line of instructions. It is a command if it starts with "amqtop ". */
typedef struct {
    const char *text;
    const char *operand; /* replaces NAME in a command; may be NULL */
} AdviceStep;

typedef ARRAY(AdviceStep) AdviceSteps;

/* Returns the steps, one on each line, with their commands completed as in advice_expand(). A
 * command that would be refused is kept, and a first line gives the reason. */
const char *advice_list_steps(const AdviceContext *context, AdviceSteps steps);

#endif
