/* Finds when the oldest message of each queue was sent, without a scan and without loading the
 * broker. */
#ifndef AMQTOP_MESSAGES_OLDEST_H
#define AMQTOP_MESSAGES_OLDEST_H

#include "probes/messages/pair_access.h"
#include "probes/model/oldest_messages.h"

/* The queue's name is borrowed from the snapshot's catalog. */
typedef void OldestVisitor(void *context, OldestMessage message);

/* The catalog must have the broker's inventory.
 *
 * Visits each queue of the broker that has messages, as soon as its time is known. A failure says
 * why some queues were not visited. Over SSH it reads a few pages of the index and one record for
 * each queue that has changed since `earlier`, which may be NULL. With `browses_dlqs`, it asks JMX
 * for the first message of a DLQ that the index lacks, where that is safe. */
bool oldest_read(const PairAccess *access, size_t broker, const OldestMessages *earlier,
                 bool browses_dlqs, OldestVisitor *visit, void *context, Error *error);

#endif
