/* One attempt to log in over SSH, and its prompts for passwords and passphrases. */
#ifndef AMQTOP_LINK_LOGIN_H
#define AMQTOP_LINK_LOGIN_H

#include <stdatomic.h>

#include "probes/base/ask.h"
#include "probes/link/target.h"

typedef struct CachedAnswer CachedAnswer;

/* Asks the operator, and remembers one host's passwords from one attempt to the next. */
typedef struct {
    Asker asker;
    CachedAnswer *passwords;
    atomic_bool waiting; /* a prompt is open */
} Prompter;

void prompter_forget(Prompter *prompter);

/* Wipes the key passphrases, which all hosts share. No login may be in progress. */
void passphrases_forget(void);

typedef struct {
    Arena *arena; /* lasts as long as the resulting session */
    const BrokerConfig *config;
    const SshTarget *target; /* NULL unless the link is SSH */
    Prompter *prompter;
    Deadline deadline;          /* is extended by the time spent at prompts */
    _Atomic Millis *last_heard; /* is set whenever the host sends something */
    Strings used_answers; /* which cached answers this attempt has already given, and to whom */
    bool was_refused;     /* the last attempt failed, so a declined passphrase is asked for again */
    /* Why libssh2 failed, if `ssh` may do better. It is never set once a host key has been found
     * wrong, or the host has been sent a password. */
    const char *needs_openssh;
    bool is_guess; /* libssh2 saw no more than that its keys were refused */
} SshLogin;

/* Fails a login with libssh2, and sets `needs_openssh` to the formatted reason. Always false. */
bool login_needs_openssh(SshLogin *login, Error *error, ErrorKind kind, const char *format, ...)
    PRINTF_LIKE(4, 5);

typedef struct {
    const char *text;
    const char *preface; /* shown before the text, or NULL */
    bool echo;
    int source; /* the pid that asks; if it asks again, the last answer was refused */
} LoginQuestion;

/* Gives a cached answer or else the operator's, for secret_free(). NULL if there is none. */
char *ssh_login_ask(SshLogin *login, LoginQuestion question);

/* The prompt is worded as by OpenSSH, so that both backends find the same cached passphrase. */
const char *passphrase_question(Arena *arena, const char *key_file);
bool is_passphrase_question(const char *text);

#endif
