/* One attempt to log in, and the questions that it puts to the operator. */
#ifndef AMQTOP_LINK_LOGIN_H
#define AMQTOP_LINK_LOGIN_H

#include <stdatomic.h>

#include "probes/base/ask.h"
#include "probes/link/target.h"

typedef struct CachedAnswer CachedAnswer;

/* What lasts from one attempt on a host to the next. */
typedef struct {
    Asker asker;
    CachedAnswer *passwords;
    atomic_bool waiting; /* for the operator, now */
} Prompter;

void prompter_forget(Prompter *prompter);

/* Passphrases are shared by all hosts. This is for when none is logging in. */
void passphrases_forget(void);

typedef struct {
    Arena *arena; /* lasts as long as the session that comes of it */
    const SshTarget *target;
    Prompter *prompter;
    Deadline deadline;     /* moves on by the time spent at prompts */
    _Atomic Millis *heard; /* gets the time whenever the host is seen to send something */
    Strings asked;
} SshLogin;

typedef struct {
    const char *text;
    const char *remark; /* shown before it, or NULL */
    bool echo;
    int source; /* who wants to know: if the same one asks again, the answer was refused */
} LoginQuestion;

/* A remembered answer or else the operator's, for secret_free(); NULL if there is none. */
char *ssh_login_ask(SshLogin *login, LoginQuestion question);

/* In OpenSSH's words, so that both clients find the same answer. */
const char *passphrase_question(Arena *arena, const char *key_file);
bool is_passphrase_question(const char *text);

#endif
