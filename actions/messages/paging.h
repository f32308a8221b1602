/* Keeps the paging that amqtop causes from blocking a queue's producers.
 *
 * While a queue uses less than its high-water mark (by default 70% of its memory limit), each new
 * browser makes the broker page in up to MaxPageSize more messages, whatever their size. They stay
 * in memory until they are consumed. If one page is larger than 30% of the limit, a browse can
 * therefore take the queue past its limit, and flow control then blocks the producers until a
 * consumer comes.
 *
 * For example, take a limit of 1 MB, messages that take 3 KB, and the default page of 200 messages.
 * The first browse pages in 600 KB, which is under 70%, so a second browse pages in 600 KB more.
 *
 * To avoid that, amqtop first fills the queue to just over 70% in small pages. From there on, the
 * broker pages in nothing more. */
#ifndef AMQTOP_ACTIONS_MESSAGES_PAGING_H
#define AMQTOP_ACTIONS_MESSAGES_PAGING_H

#include "actions/messages/queue_session.h"

/* Estimates the broker's memory for one message, in bytes. The result is at least 1. */
Number paging_bytes_each(const QueueStats *stats);

/* Whether one page is large enough to take the queue past its limit. */
bool paging_can_block(const QueueStats *stats);

/* Whether that is so, and the next browse may also page something in. */
bool paging_would_block(const QueueStats *stats);

/* Whether the paging for a consumer with a selector can take the queue past its limit too. */
bool paging_for_consumer_can_block(const QueueStats *stats);

/* Returns a MaxPageSize that is too small to block producers. */
Number paging_small_page(const QueueStats *stats);

/* Fills the queue's memory in small pages if paging can block, and leaves MaxPageSize as it was. A
 * denial by Jolokia's policy is not a failure, and is recorded in `session->may_fill`. */
bool paging_fill(QueueSession *session);

#endif
