/* Delivers a notice to `notify_command` or `notify_url`. No error quotes the command, or more of
 * the URL than its host and port. */
#ifndef AMQTOP_NOTIFY_RECEIVER_H
#define AMQTOP_NOTIFY_RECEIVER_H

#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"

typedef enum { RECEIVER_COMMAND, RECEIVER_URL, RECEIVERS } Receiver;

const char *receiver_key(Receiver receiver); /* the config key, which is also its name */
bool receiver_is_set(const PairConfig *pair, Receiver receiver);
bool receiver_any_is_set(const PairConfig *pair);

/* Makes one attempt, with a time limit. `cancel` may be NULL. */
bool receiver_send(const PairConfig *pair, Receiver receiver, const char *line,
                   const Wakeup *cancel, Error *error);

/* One attempt, on a thread of its own. */
typedef struct NoticeDelivery NoticeDelivery;

/* Borrows `pair` and copies `line`. Signals `done` when the attempt has ended. */
NoticeDelivery *delivery_start(const PairConfig *pair, Receiver receiver, const char *line,
                               Wakeup done);
bool delivery_is_done(const NoticeDelivery *delivery);

/* Cancels the attempt unless it is done, and frees it. True if the notice was delivered. */
bool delivery_finish(NoticeDelivery *delivery, Error *error);

#endif
