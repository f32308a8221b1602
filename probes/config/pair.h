/* The configuration of a pair. It does not change once it is loaded. A NULL string was not set. */
#ifndef AMQTOP_CONFIG_PAIR_H
#define AMQTOP_CONFIG_PAIR_H

#include <stdbool.h>

#include "probes/base/arena.h"
#include "probes/config/thresholds.h"

/* A broker is named by its index. An array of brokers always has PAIR_SIZE elements, and with a
 * single broker the second stays zeroed. */
enum { PAIR_SIZE = 2, NO_BROKER = PAIR_SIZE };

/* The number of brokers, and the index of a broker's peer or NO_BROKER. `pair` points to a
 * PairConfig or a Snapshot. */
#define BROKER_COUNT(pair) ((size_t)((pair)->single ? 1 : PAIR_SIZE))
#define PEER_OF(pair, index) ((size_t)((pair)->single ? NO_BROKER : (index) == 0))

/* The words that the key `allow` takes. The list of actions supplies them. */
typedef struct {
    Strings in_all;     /* `allow = all` stands for these */
    Strings not_in_all; /* these must be named */
} AllowWords;

/* How amqtop gets a shell on a broker's host. */
typedef enum { LINK_SSH, LINK_LOCAL, LINK_COMMAND } LinkKind;

/* The link's name in a message. */
static inline const char *link_name(LinkKind link)
{
    return link == LINK_SSH ? "SSH" : "shell access";
}

typedef enum { SSH_CLIENT_AUTO, SSH_CLIENT_LIBSSH2, SSH_CLIENT_OPENSSH } SshClient;

/* JOLOKIA_VIA_SSH is the link's tunnel: that of SSH, or the `tunnel_command`. */
typedef enum { JOLOKIA_VIA_SSH, JOLOKIA_VIA_DIRECT } JolokiaVia;

/* PEM files on this machine. */
typedef struct {
    const char *ca_file;     /* NULL for the system's */
    const char *client_cert; /* NULL for none */
    const char *client_key;  /* NULL if it is in `client_cert` */
} TlsFiles;

typedef struct {
    const char *user;
    const char *password; /* at most one of these three is set */
    const char *password_env;
    const char *password_command;
} LoginConfig;

static inline bool login_has_password(const LoginConfig *login)
{
    return login->password || login->password_env || login->password_command;
}

typedef struct {
    const char *name;

    /* [USER@]HOST[:PORT], an IPv6 HOST in brackets; NULL for Jolokia only. For a link other than
     * SSH it is only the name that messages use. */
    const char *ssh;
    const char *shell_command, *tunnel_command, *down_test; /* they run on this machine */
    const char *ssh_key;
    const char *ssh_config; /* for `ssh -F` */
    const char *known_hosts;
    SshClient ssh_client;
    LinkKind link;
    bool sudo;
    bool shares_login; /* `broker_login` was not set */
    const char *sudo_user;

    const char *jolokia; /* the URL; NULL for SSH only */
    TlsFiles tls;
    LoginConfig login;        /* for Jolokia */
    LoginConfig broker_login; /* for OpenWire; a copy of `login` unless set */
    const char *transport;    /* the OpenWire URI, which overrides discovery */
    JolokiaVia jolokia_via;   /* always direct if there is no tunnel */
    JolokiaVia transport_via; /* `jolokia_via` unless set */

    /* Paths on the broker's host, which override discovery. */
    const char *base;
    const char *store;
    const char *log;
    const char *backup_dir;

    /* Shell commands on the broker's host, which override discovery. With a `shell_command` they
     * run on this machine. */
    const char *start;
    const char *stop;
    const char *hold;
    const char *release;
} BrokerConfig;

typedef struct {
    const char *name;
    const char *command; /* "amqtop", and the options that select these settings, quoted for sh */
    /* Those options without any -o, which may contain a secret. Each follows a space. */
    const char *selection;
    BrokerConfig brokers[PAIR_SIZE];
    Strings allow;            /* the actions that may run, with `all` expanded */
    bool read_only;           /* --read-only was given, so `allow` is empty */
    const char *canary_queue; /* NULL for the default */
    const char *theme;        /* a shipped theme's name, or a file */
    /* The receivers of the notices of `amqtop watch`. Either may contain a secret. */
    const char *notify_command, *notify_url;
    bool single; /* `brokers` names only one */
    bool mouse;  /* the console takes clicks and the wheel */
    Thresholds thresholds;
    Mutes mutes;
} PairConfig;

#endif
