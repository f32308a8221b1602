/* Which login to send to which broker. jolokia.h has broker_login_new() and broker_login_free(). */
#ifndef AMQTOP_JOLOKIA_BROKER_LOGIN_H
#define AMQTOP_JOLOKIA_BROKER_LOGIN_H

#include "probes/base/ask.h"
#include "probes/base/error.h"
#include "probes/config/pair.h"

typedef struct BrokerLogin BrokerLogin;

/* Does no I/O, and borrows `config`. */
BrokerLogin *broker_login_new(const LoginConfig *config, Asker asker);
void broker_login_free(BrokerLogin *login); /* takes NULL */

/* The strings last as long as the Login. */
typedef struct {
    const char *user, *password; /* both NULL for no login */
} Credential;

/* What to send next. Once the broker has refused them all it is no login, which locks no account
 * and still shows whether the agent is up. May run the password command. */
Credential broker_login_current(BrokerLogin *login, const BrokerConfig *broker,
                                const Wakeup *cancel);

/* For the transport port: what Jolokia last took or would be sent next, else what was configured,
 * even if Jolokia refused that. False if the configured password could not be had. */
bool broker_login_for_openwire(BrokerLogin *login, const BrokerConfig *broker, const Wakeup *cancel,
                               Credential *credential, Error *error);

/* After a 401 to `sent`. True if there is something new to send, for which the operator may have
 * been asked; else the error says what is missing. */
bool broker_login_refused(BrokerLogin *login, const BrokerConfig *broker, Credential sent,
                          const Wakeup *cancel, Error *error);

#endif
