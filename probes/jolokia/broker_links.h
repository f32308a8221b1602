/* The connections to one broker, which its workers, jobs and actions share. */
#ifndef AMQTOP_JOLOKIA_BROKER_LINKS_H
#define AMQTOP_JOLOKIA_BROKER_LINKS_H

#include <stdatomic.h>

#include "probes/jolokia/broker_login.h"
#include "probes/link/ssh.h"

typedef struct BrokerLinks {
    const BrokerConfig *config;
    size_t index;           /* of the broker in the pair */
    Ssh *ssh;               /* NULL unless `ssh` is configured */
    BrokerLogin *login;     /* NULL unless `jolokia` is configured */
    atomic_bool may_prompt; /* until the first SSH login is known to need no more prompts */
} BrokerLinks;

#endif
