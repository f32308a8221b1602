/* The user and password for Jolokia or OpenWire, shared by every connection that uses them.
 *
 * The configured password is fetched on first use. After a 401 the operator is prompted. A
 * password that a broker has refused is not sent to that broker's Jolokia again unless the
 * operator types it again, so polling cannot lock the account; but see
 * broker_login_set_unattended(). Thread-safe. */
#ifndef AMQTOP_JOLOKIA_BROKER_LOGIN_H
#define AMQTOP_JOLOKIA_BROKER_LOGIN_H

#include "probes/base/ask.h"
#include "probes/base/error.h"
#include "probes/config/pair.h"

typedef struct BrokerLogin BrokerLogin;

/* Does no I/O, and borrows `config`. */
BrokerLogin *broker_login_new(const LoginConfig *config, Asker asker);
void broker_login_free(BrokerLogin *login); /* takes NULL */

/* Makes the password be fetched and tried again, 31 minutes or more after it was refused. Many
 * brokers may share one account, so the whole process makes only one such attempt in that time,
 * unless the attempt succeeds. A password_command that failed is run again each minute. Call this
 * before the first use. */
void broker_login_set_unattended(BrokerLogin *login);

/* The strings last as long as the BrokerLogin. */
typedef struct {
    const char *user, *password; /* both NULL for no login */
} Credential;

/* Gives the credential to send next, and may run the password command. Once the broker has refused
 * every credential, this gives no login, which still shows whether the agent is up. */
Credential broker_login_current(BrokerLogin *login, const BrokerConfig *broker,
                                const Wakeup *cancel);

/* Gives the credential that Jolokia accepts or would be sent next. If Jolokia has refused them
 * all, gives the last, since the broker's own users may differ. False if the configured password
 * could not be fetched. */
bool broker_login_for_openwire(BrokerLogin *login, const BrokerConfig *broker, const Wakeup *cancel,
                               Credential *credential, Error *error);

/* Call this after a successful reply to `sent`. */
void broker_login_accepted(BrokerLogin *login, const BrokerConfig *broker, Credential sent);

/* Call this after a 401 to `sent`. It may prompt the operator. True if there is another
 * credential to try; otherwise the error says what is missing. */
bool broker_login_refused(BrokerLogin *login, const BrokerConfig *broker, Credential sent,
                          const Wakeup *cancel, Error *error);

/* Makes the next 401 fetch the configured password and prompt again, even if the operator has
 * declined or has run out of attempts. It does not wait. */
void broker_login_retry(BrokerLogin *login);

#endif
