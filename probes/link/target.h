/* An SSH destination. `ssh -G` resolves it, so both backends obey the user's ssh_config. */
#ifndef AMQTOP_LINK_TARGET_H
#define AMQTOP_LINK_TARGET_H

#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"

typedef struct SshTarget {
    const char *alias; /* the host as the user wrote it */
    Strings arguments; /* the final arguments of an `ssh` command for this host */
    const char *host;
    const char *user;
    int port;
    const char *key_name;      /* the host's name in known_hosts */
    Strings identity_files;    /* these paths are expanded, and need not exist */
    Strings certificate_files; /* only those that the configuration names */
    Strings known_hosts;       /* the user's files */
    Strings global_known_hosts;
    bool overridden_key; /* by amqtop's config, so `ssh` needs an option for it */
    bool overridden_known_hosts;
    bool identities_only;
    const char *agent;            /* the agent's socket; this and the next three may be NULL */
    const char *revoked_keys;     /* a file */
    const char *proxy_command;    /* expanded */
    const struct SshTarget *jump; /* the jump host that connects to this host */
    Strings settings;             /* every line that `ssh -G` printed */
} SshTarget;

/* Allocates in `arena`, and borrows from `config`. NULL on failure. */
const SshTarget *target_resolve(Arena *arena, const BrokerConfig *config, Deadline deadline,
                                Error *error);

/* For ConfigRequest. Whether the user's ssh_config gives `config->ssh`, which is "local" or
 * "localhost", a meaning of its own. */
bool target_is_alias(const BrokerConfig *config);

/* The value of an ssh_config keyword, which is given in lower case. NULL if it is unset or
 * `none`. */
const char *target_setting(const SshTarget *target, const char *keyword);
bool target_enables(const SshTarget *target, const char *keyword);

/* The `ssh` command that the operator would type to log in to the target. */
const char *target_ssh_command(Arena *arena, const SshTarget *target);

/* Quotes `word` for a shell, unless it needs no quotes. */
const char *quote_if_needed(Arena *arena, const char *word);

#endif
