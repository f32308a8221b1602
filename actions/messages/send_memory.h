/* Keeps amqtop's transactions from doing harm where they fill the memory of a queue.
 *
 * A sent message counts against its queue's memory limit until the commit. So a transaction that
 * filled the limit would wait in flow control for its own commit, and has to be smaller.
 *
 * A queue also caches new messages, until it reaches its high-water mark or the broker's memory is
 * full. The next persistent message turns the cache off, and the queue goes on from the store,
 * after the last cached message that KahaDB stored asynchronously
 * (AbstractStoreCursor.syncWithStore). It stores ordinary sends in that way, but not those of a
 * transaction. So a queue that has had one ordinary send reads the cached messages of later
 * transactions a second time, and removes them from the store as duplicates. They are then only in
 * memory, so a restart loses them; or, with sendDuplicateFromStoreToDLQ, they come twice.
 *
 * The broker recognises an asynchronous message by the flag recievedByDFBridge, which a client can
 * set. So the last message that the cache takes from amqtop must have the flag. But the queue
 * remembers a flagged message until the cache goes off, and would meanwhile have the same fault
 * with the transactions of its own producers. So when the cache is nearly full, amqtop commits one
 * flagged message, and then turns the cache off, by holding a filler while it commits the next.
 * "Nearly full" leaves space for the largest message to come, which could otherwise turn the cache
 * off before any message has the flag. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SEND_MEMORY_H
#define AMQTOP_ACTIONS_MESSAGES_SEND_MEMORY_H

#include "actions/messages/send_check.h"

/* Call this beforehand for each message of a file that is to be sent to `target`, in order. */
void send_memory_expect(SendTarget *target, const JmsMessage *message, Number number);

/* Call this before each transaction. */
void send_memory_next(SendCheck *check);

/* Returns how many bytes of memory a transaction may use, by the tightest
 * of the targets; INT64_MAX if no limit is known. */
Number send_memory_allowance(SendCheck *check);

/* Call this before each send. Sets the message's flag as is described above. `is_last` is whether
 * the run is known to send no persistent message to that queue after it. */
void send_memory_add(SendCheck *check, JmsMessage *message, bool is_last);

/* Call this after the last commit. From then on, each target's `evidence.cache_overrun` is valid.
 */
void send_memory_finish(SendCheck *check);

#endif
