/* Keeps the paging that amqtop causes from blocking a queue's producers.
 *
 * While a queue uses under 70% of its memory limit, each browser makes the broker page in up to
 * MaxPageSize more messages, whatever their size. They stay in memory until they are consumed. So
 * where one page is over 30% of the limit, a browse can take the queue past it, and flow control
 * then blocks its producers until a consumer comes. The remedy is to fill the queue to just over
 * 70% in small pages first: from there the broker pages in nothing more.
 *
 * All of these go by the grip's latest gauge. */
#ifndef AMQTOP_ACTIONS_PAGING_H
#define AMQTOP_ACTIONS_PAGING_H

#include "actions/messages/queue_session.h"

Number paging_bytes_each(const QueueStats *stats); /* in memory, about; at least 1 */

bool paging_can_block(const QueueStats *stats);    /* a page is large enough for that */
bool paging_would_block(const QueueStats *stats);  /* and the next browse may bring one in */
Number paging_small_page(const QueueStats *stats); /* a MaxPageSize that cannot block */

/* Whether a consumer with a selector can do the same harm, since the broker pages in for it too. */
bool paging_for_consumer_can_block(const QueueStats *stats);

/* Fills the queue in small pages where paging can block, and leaves MaxPageSize as it was. A denial
 * by the site's policy is no failure, and is noted in the grip. If false it sets the task's error.
 */
bool paging_fill(QueueSession *session);

#endif
