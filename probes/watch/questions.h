/* Queues prompts from background threads for the thread that owns the terminal, which answers
 * one at a time. Thread-safe. */
#ifndef AMQTOP_WATCH_QUESTIONS_H
#define AMQTOP_WATCH_QUESTIONS_H

#include "probes/base/ask.h"

/* A shared value. The prompt may quote a server. */
typedef struct {
    const char *prompt;
    bool secret;
} Question;

typedef struct Questions Questions;

Questions *questions_new(Wakeup news); /* signals `news` when the first question changes */
void questions_free(Questions *questions);

Asker questions_asker(Questions *questions);
const Question *questions_first(Questions *questions); /* or NULL; the caller releases it */
void questions_answer(Questions *questions, const Question *question, const char *answer);

/* Declines every waiting question, and every later one. */
void questions_close(Questions *questions);

#endif
