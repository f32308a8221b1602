/* Carries prompts from the workers to whoever has the terminal, one at a time. Thread-safe. */
#ifndef AMQTOP_WATCH_QUESTIONS_H
#define AMQTOP_WATCH_QUESTIONS_H

#include "probes/base/ask.h"

/* A shared value. The prompt may quote a server. */
typedef struct {
    const char *prompt;
    bool secret;
} Question;

typedef struct Questions Questions;

Questions *questions_new(Wakeup news); /* rings `news` when the first question changes */
void questions_free(Questions *questions);

Asker questions_asker(Questions *questions);
const Question *questions_first(Questions *questions); /* or NULL; the caller releases it */
void questions_answer(Questions *questions, const Question *question, const char *answer);

/* Declines every question, waiting or yet to come. */
void questions_close(Questions *questions);

#endif
