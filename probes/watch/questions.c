#include "probes/watch/questions.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"

/* On the stack of the thread that asks. */
typedef struct Asking {
    const Question *question;
    char *answer;
    Wakeup answered;
    struct Asking *next;
} Asking;

struct Questions {
    pthread_mutex_t mutex;
    Asking *first;
    Wakeup news;
    bool closed;
};

Questions *questions_new(Wakeup news)
{
    Questions *questions = xcalloc(1, sizeof *questions);
    pthread_mutex_init(&questions->mutex, NULL);
    questions->news = news;
    return questions;
}

void questions_free(Questions *questions)
{
    pthread_mutex_destroy(&questions->mutex);
    free(questions);
}

/* The link that leads to `question`, or the end of the line if it is not in it. */
static Asking **place_of(Questions *questions, const Question *question)
{
    Asking **place = &questions->first;
    while (*place && (*place)->question != question)
        place = &(*place)->next;
    return place;
}

void questions_answer(Questions *questions, const Question *question, const char *answer)
{
    pthread_mutex_lock(&questions->mutex);
    Asking **place = place_of(questions, question), *asking = *place;
    if (asking) {
        *place = asking->next;
        asking->answer = answer ? xstrdup(answer) : NULL;
        wakeup_signal(asking->answered);
        wakeup_signal(questions->news);
    }
    pthread_mutex_unlock(&questions->mutex);
}

static char *ask(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    Questions *questions = context;
    Question *question = SHARED_NEW(Question);
    *question = (Question){arena_strdup(shared_arena(question), prompt), secret};
    Asking asking = {question, .answered = wakeup_open()};

    pthread_mutex_lock(&questions->mutex);
    bool open = !questions->closed;
    if (open)
        *place_of(questions, question) = &asking;
    pthread_mutex_unlock(&questions->mutex);
    wakeup_signal(questions->news);

    while (open && wait_for(asking.answered.fd, POLLIN, deadline_in(DAY, cancel)) == WAIT_TIMEOUT)
        continue;
    questions_answer(questions, question, NULL);
    wakeup_close(asking.answered);
    shared_release(question);
    return asking.answer; /* NOLINT(clang-analyzer-core.StackAddressEscape): unlinked above */
}

Asker questions_asker(Questions *questions)
{
    return (Asker){ask, questions};
}

const Question *questions_first(Questions *questions)
{
    pthread_mutex_lock(&questions->mutex);
    const Question *question = questions->first ? shared_retain(questions->first->question) : NULL;
    pthread_mutex_unlock(&questions->mutex);
    return question;
}

void questions_close(Questions *questions)
{
    pthread_mutex_lock(&questions->mutex);
    questions->closed = true;
    for (; questions->first; questions->first = questions->first->next)
        wakeup_signal(questions->first->answered);
    pthread_mutex_unlock(&questions->mutex);
}
