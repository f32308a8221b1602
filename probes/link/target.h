/* An SSH destination, resolved by `ssh -G` so that it means what it means to `ssh`. */
#ifndef AMQTOP_LINK_TARGET_H
#define AMQTOP_LINK_TARGET_H

#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"

typedef struct SshTarget {
    const char *alias; /* the host as it was written */
    Strings naming;    /* the last arguments of an `ssh` that goes there */
    const char *host;
    const char *user;
    int port;
    const char *key_name;      /* what known_hosts calls it */
    Strings identity_files;    /* these paths are expanded, and need not exist */
    Strings certificate_files; /* only those that the configuration names */
    Strings known_hosts;       /* the user's files */
    Strings global_known_hosts;
    bool overridden_key; /* by amqtop's configuration, so `ssh` has to be told */
    bool overridden_known_hosts;
    bool identities_only;
    const char *agent;            /* its socket; this and the next three may be NULL */
    const char *revoked_keys;     /* a file */
    const char *proxy_command;    /* expanded */
    const struct SshTarget *jump; /* the host just before this one */
    Strings settings;             /* all that `ssh -G` printed */
} SshTarget;

/* Allocates in `arena`, and borrows from `config`. NULL on failure. */
const SshTarget *target_resolve(Arena *arena, const BrokerConfig *config, Deadline deadline,
                                Error *error);

/* An ssh_config keyword's value, by its name in lower case; NULL if it is unset or `none`. */
const char *target_setting(const SshTarget *target, const char *keyword);
bool target_enables(const SshTarget *target, const char *keyword);

/* What the operator would type to log in there. */
const char *target_ssh_command(Arena *arena, const SshTarget *target);

/* `word` as it would be typed at a shell: quoted only if it has to be. */
const char *typed_word(Arena *arena, const char *word);

#endif
