#include "probes/link/login.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"

#define PASSPHRASE_QUESTION "Enter passphrase for key '"

enum { LOCK_POLL_INTERVAL = 20 };

struct CachedAnswer {
    char *question;
    char *text; /* NULL if the operator declined */
    int serial; /* how many times the operator has been asked */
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

bool login_needs_openssh(SshLogin *login, Error *error, ErrorKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    login->needs_openssh = arena_vprintf(login->arena, format, args);
    va_end(args);
    return FAIL(error, kind, "set `ssh_client = openssh`: %s", login->needs_openssh);
}

const char *passphrase_question(Arena *arena, const char *key_file)
{
    return arena_printf(arena, PASSPHRASE_QUESTION "%.100s': ", key_file);
}

bool is_passphrase_question(const char *text)
{
    return str_starts(text, PASSPHRASE_QUESTION);
}

/* A one-time code must not be cached. */
static bool is_reusable_password(const char *text)
{
    return strcasestr(text, "password") && !strcasestr(text, "one-time") && !strstr(text, "OTP");
}

static char *ask_operator(const SshLogin *login, LoginQuestion question)
{
    const Asker *asker = &login->prompter->asker;
    const char *prompt =
        arena_printf(login->arena, "%s%s", question.preface ? question.preface : "", question.text);
    return asker->ask(asker->context, prompt, !question.echo, login->deadline.cancel);
}

static CachedAnswer *find_or_add(CachedAnswer **answers, const char *question)
{
    while (*answers && !str_equal((*answers)->question, question))
        answers = &(*answers)->next;
    if (!*answers) {
        *answers = xcalloc(1, sizeof **answers);
        (*answers)->question = xstrdup(question);
    }
    return *answers;
}

static const char *usage_key(const SshLogin *login, LoginQuestion question,
                             const CachedAnswer *answer)
{
    return arena_printf(login->arena, "%d %d %s", question.source, answer->serial, question.text);
}

/* Neither backend reports that an answer was wrong; it only asks again. So a cached answer
 * counts as refused if this login has already given it to the same source. */
static char *cached_or_ask(SshLogin *login, CachedAnswer **answers, LoginQuestion question)
{
    CachedAnswer *answer = find_or_add(answers, question.text);
    bool used = strings_contain(login->used_answers, usage_key(login, question, answer));
    bool refused = answer->text && used;
    if (refused)
        question.preface = "That was not accepted. ";
    if (refused || !answer->serial || (login->was_refused && !answer->text && !used)) {
        secret_free(answer->text);
        answer->text = ask_operator(login, question);
        answer->serial++;
    }
    *ARRAY_PUSH(login->arena, login->used_answers) = usage_key(login, question, answer);
    return answer->text ? xstrdup(answer->text) : NULL;
}

/* The other host may be prompting for the same key. Wait for that prompt, and reuse its answer. */
static char *ask_passphrase(SshLogin *login, LoginQuestion question)
{
    while (atomic_flag_test_and_set(&passphrases_busy))
        if (wait_for(-1, 0, deadline_in(LOCK_POLL_INTERVAL, login->deadline.cancel)) ==
            WAIT_CANCELLED)
            return NULL;
    char *answer = cached_or_ask(login, &passphrases, question);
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
    else if (is_reusable_password(question.text))
        answer = cached_or_ask(login, &prompter->passwords, question);
    else
        answer = ask_operator(login, question);
    prompter->waiting = false;
    login->deadline.at += clock_now() - began;
    return answer;
}
