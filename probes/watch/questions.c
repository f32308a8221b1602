#include "probes/watch/questions.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"

/* A Waiter lives on the stack of the thread that asks. */
typedef struct Waiter {
    const Question *question;
    char *answer;
    Wakeup answered;
    struct Waiter *next;
} Waiter;

struct Questions {
    pthread_mutex_t mutex;
    Waiter *first;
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

/* Gives the link that points to `question`, or the end of the list if the question is not in it. */
static Waiter **find_link(Questions *questions, const Question *question)
{
    Waiter **link = &questions->first;
    while (*link && (*link)->question != question)
        link = &(*link)->next;
    return link;
}

void questions_answer(Questions *questions, const Question *question, const char *answer)
{
    pthread_mutex_lock(&questions->mutex);
    Waiter **link = find_link(questions, question), *waiter = *link;
    if (waiter) {
        *link = waiter->next;
        waiter->answer = answer ? xstrdup(answer) : NULL;
        wakeup_signal(waiter->answered);
        wakeup_signal(questions->news);
    }
    pthread_mutex_unlock(&questions->mutex);
}

static char *ask(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    Questions *questions = context;
    Question *question = SHARED_NEW(Question);
    *question = (Question){arena_strdup(shared_arena(question), prompt), secret};
    Waiter waiter = {question, .answered = wakeup_open()};

    pthread_mutex_lock(&questions->mutex);
    bool open = !questions->closed;
    if (open)
        *find_link(questions, question) = &waiter;
    pthread_mutex_unlock(&questions->mutex);
    wakeup_signal(questions->news);

    while (open && wait_for(waiter.answered.fd, POLLIN, deadline_in(DAY, cancel)) == WAIT_TIMEOUT)
        continue;
    questions_answer(questions, question, NULL);
    wakeup_close(waiter.answered);
    shared_release(question);
    return waiter.answer; /* NOLINT(clang-analyzer-core.StackAddressEscape): unlinked above */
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
