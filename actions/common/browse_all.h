/* Browses all that a broker will page in of a queue, past any cap on browsing.
 *
 * A cap counts only the messages that match a browser's selector. So this selects by the time
 * at which the broker took each message, and splits every span that fills the cap. */
#ifndef AMQTOP_ACTIONS_BROWSE_ALL_H
#define AMQTOP_ACTIONS_BROWSE_ALL_H

#include "probes/base/number.h"
#include "probes/openwire/client.h"

typedef struct {
    OpenWire *client;
    const char *queue;
    Number depth; /* it looks no further if a plain browse gives that many; may be UNKNOWN */
    Deadline deadline;
    /* Gets each message once. If false it sets the error, and the browse ends. */
    bool (*take)(void *context, const JmsMessage *message, Error *error);
    void *context;
    const char *selector; /* only its matches are browsed; NULL for all */

    Number taken; /* the result, also after a failure */
} FullBrowse;

/* The connection is still good after ERROR_TOO_LARGE: too many came in one millisecond. */
bool browse_all(FullBrowse *full, Error *error);

#endif
