/* Keeps amqtop's transactions from doing harm where they fill the memory of a queue.
 *
 * A sent message counts against its queue's memory limit until the commit. So a transaction that
 * filled the limit would wait in flow control for its own commit, and has to be smaller.
 *
 * A queue also caches new messages, up to 70% of its memory limit or of the broker's. When the
 * cache is full, the queue goes on from the store, after the last cached message that KahaDB stored
 * asynchronously (AbstractStoreCursor.syncWithStore). It stores ordinary sends in that way, but not
 * those of a transaction. So a queue that has had one ordinary send reads the cached messages of
 * later transactions a second time, and removes them from the store as duplicates. They are then
 * only in memory, so a restart loses them; or, with sendDuplicateFromStoreToDLQ, they come twice.
 *
 * The broker recognises an asynchronous message by the flag recievedByDFBridge, which a client can
 * set. amqtop sets it only on the last messages that the cache takes. Set on every message, it
 * would cause the same fault in a queue whose own producers all use transactions. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SEND_MEMORY_H
#define AMQTOP_ACTIONS_MESSAGES_SEND_MEMORY_H

#include "actions/messages/send_check.h"

/* Call this before each transaction. Returns how many bytes of memory it may use, by the tightest
 * of the targets; INT64_MAX if no limit is known. */
Number send_memory_allowance(SendCheck *check);

/* Call this before each send. Sets the message's flag as is described above. */
void send_memory_add(SendCheck *check, JmsMessage *message);

#endif
