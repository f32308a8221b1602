#include "probes/link/login.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"

#define PASSPHRASE_QUESTION "Enter passphrase for key '"

enum { TURN_CHECK = 20 };

struct CachedAnswer {
    char *question;
    char *text; /* NULL if the operator declined */
    int serial; /* how many times it has been asked for */
    CachedAnswer *next;
};

static CachedAnswer *passphrases;
static atomic_flag passphrases_busy = ATOMIC_FLAG_INIT; /* not a mutex: the wait is cancellable */

static void forget_all(CachedAnswer **answers)
{
    for (CachedAnswer *answer; (answer = *answers);) {
        *answers = answer->next;
        free(answer->question);
        secret_free(answer->text);
        free(answer);
    }
}

void prompter_forget(Prompter *prompter)
{
    forget_all(&prompter->passwords);
}

void passphrases_forget(void)
{
    forget_all(&passphrases);
}

const char *passphrase_question(Arena *arena, const char *key_file)
{
    return arena_printf(arena, PASSPHRASE_QUESTION "%.100s': ", key_file);
}

bool is_passphrase_question(const char *text)
{
    return str_starts(text, PASSPHRASE_QUESTION);
}

/* A code from a token is good only once. */
static bool is_lasting_password(const char *text)
{
    return strcasestr(text, "password") && !strcasestr(text, "one-time") && !strstr(text, "OTP");
}

static char *ask_operator(const SshLogin *login, LoginQuestion question)
{
    const Asker *asker = &login->prompter->asker;
    const char *prompt =
        arena_printf(login->arena, "%s%s", question.remark ? question.remark : "", question.text);
    return asker->ask(asker->context, prompt, !question.echo, login->deadline.cancel);
}

static CachedAnswer *answer_to(CachedAnswer **answers, const char *question)
{
    while (*answers && !str_equal((*answers)->question, question))
        answers = &(*answers)->next;
    if (!*answers) {
        *answers = xcalloc(1, sizeof **answers);
        (*answers)->question = xstrdup(question);
    }
    return *answers;
}

static const char *use_of(const SshLogin *login, LoginQuestion question, const CachedAnswer *answer)
{
    return arena_printf(login->arena, "%d %d %s", question.source, answer->serial, question.text);
}

static char *recall_or_ask(SshLogin *login, CachedAnswer **answers, LoginQuestion question)
{
    CachedAnswer *answer = answer_to(answers, question.text);
    bool refused = answer->text && strings_contain(login->asked, use_of(login, question, answer));
    if (refused)
        question.remark = "That was not accepted. ";
    if (refused || !answer->serial) {
        secret_free(answer->text);
        answer->text = ask_operator(login, question);
        answer->serial++;
    }
    *ARRAY_PUSH(login->arena, login->asked) = use_of(login, question, answer);
    return answer->text ? xstrdup(answer->text) : NULL;
}

/* The other host may be asking for the same key just now; its answer will do. */
static char *ask_passphrase(SshLogin *login, LoginQuestion question)
{
    while (atomic_flag_test_and_set(&passphrases_busy))
        if (wait_for(-1, 0, deadline_in(TURN_CHECK, login->deadline.cancel)) == WAIT_CANCELLED)
            return NULL;
    char *answer = recall_or_ask(login, &passphrases, question);
    atomic_flag_clear(&passphrases_busy);
    return answer;
}

char *ssh_login_ask(SshLogin *login, LoginQuestion question)
{
    Prompter *prompter = login->prompter;
    if (!prompter->asker.ask || target_enables(login->target, "batchmode"))
        return NULL;
    Millis began = clock_now();
    prompter->waiting = true;
    char *answer = NULL;
    if (is_passphrase_question(question.text))
        answer = ask_passphrase(login, question);
    else if (is_lasting_password(question.text))
        answer = recall_or_ask(login, &prompter->passwords, question);
    else
        answer = ask_operator(login, question);
    prompter->waiting = false;
    login->deadline.at += clock_now() - began;
    return answer;
}
