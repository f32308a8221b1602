/* Browses everything that a broker will page in of a queue, despite maxBrowsePageSize.
 *
 * That cap counts only the messages that match the browser's selector. So this module selects
 * ranges of arrival time (JMSActiveMQBrokerInTime), and splits every range whose browse reaches the
 * cap.
 *
 * For example, with a cap of 400 and 1,000 messages that arrived at the times 1 to 1,000, a plain
 * browse returns 1 to 400. The range from 400 on returns 400 to 799, and is split in turn. The
 * range from 799 on returns 202 messages, and so is complete. The lower parts are then browsed in
 * the same way. Ranges overlap with earlier browses, so a set of message ids removes the
 * duplicates. */
#ifndef AMQTOP_MESSAGES_BROWSE_ALL_H
#define AMQTOP_MESSAGES_BROWSE_ALL_H

#include "probes/base/number.h"
#include "probes/openwire/client.h"

typedef struct {
    OpenWire *client;
    const char *queue;
    Number depth; /* The browse ends early once it has this many messages. May be UNKNOWN. */
    Deadline deadline;
    /* Gets each message once. To end the browse, it sets the error and returns false. */
    bool (*take)(void *context, const JmsMessage *message, Error *error);
    void *context;
    const char *selector; /* NULL for all messages */

    Number taken; /* output: how many messages `take` accepted, also after a failure */
} FullBrowse;

/* ERROR_TOO_LARGE means that too many messages arrived in one millisecond to list their ids in a
 * selector. The connection is still usable after that error. */
bool browse_all(FullBrowse *full, Error *error);

#endif
