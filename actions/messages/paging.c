#include "actions/messages/paging.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "probes/messages/browse_limits.h"

enum { SMALL_PAGE_PERCENT = 5 }; /* of the queue's memory limit */

/* Non-persistent messages have no stored size, so their size is taken from the memory in use. */
Number paging_bytes_each(const QueueStats *stats)
{
    Number paged = known(stats->unpaged) ? number_add(stats->depth, -stats->unpaged) : UNKNOWN;
    Number stored = stats->depth > 0 ? MAX(stats->stored_bytes, 0) / stats->depth : 0;
    Number in_memory = paged > 0 && stats->cache_enabled == NO && stats->stored_bytes <= 0
                           ? stats->memory_bytes / paged
                           : 0;
    return MAX(stored + BROWSE_MESSAGE_OVERHEAD, in_memory);
}

static bool reaches_percent_of_limit(const QueueStats *stats, Number messages, Number percent)
{
    Number bytes = number_multiply(messages, paging_bytes_each(stats));
    return stats->memory_limit > 0 && bytes >= stats->memory_limit / 100 * percent;
}

bool paging_can_block(const QueueStats *stats)
{
    return stats->flow_control == YES && reaches_percent_of_limit(stats, stats->depth, 100) &&
           reaches_percent_of_limit(stats, stats->page_size, 100 - browse_high_water(stats));
}

bool paging_would_block(const QueueStats *stats)
{
    return paging_can_block(stats) && stats->cursor_has_space == YES && stats->unpaged > 0;
}

/* For a consumer, the broker pages in whenever less than one page is waiting. So up to two pages
 * can be in memory. */
bool paging_for_consumer_can_block(const QueueStats *stats)
{
    return paging_can_block(stats) && reaches_percent_of_limit(stats, stats->page_size, 50);
}

Number paging_small_page(const QueueStats *stats)
{
    return MAX(stats->memory_limit / 100 * SMALL_PAGE_PERCENT / paging_bytes_each(stats), 1);
}

/* removeMatchingMessages() pages in until the queue's memory is full, and the selector FALSE
 * matches nothing. The first call is made even if the memory is full already, to learn whether
 * Jolokia's policy allows the operation. */
bool paging_fill(QueueSession *session)
{
    Task *task = session->task;
    const QueueStats *stats = &session->stats;
    bool wanted = session->may_fill == TRI_UNKNOWN
                      ? paging_can_block(stats)
                      : session->may_fill == YES && paging_would_block(stats);
    if (!wanted || stats->broker_memory_percent >= PAGING_STOP_PERCENT)
        return true;
    char small[24], original[24];
    snprintf(small, sizeof small, "%" PRId64, paging_small_page(stats));
    snprintf(original, sizeof original, "%" PRId64, stats->page_size);
    const char *arguments[] = {"FALSE", "1"};
    JmxChange change = {destination_mbean(session->task->arena, session->queue.row),
                        REMOVE_MATCHING, .arguments = {arguments, .count = COUNT_OF(arguments)}};
    Error error = {0};
    session->may_fill = tristate(jolokia_change_with_setting(
        session->queue.broker->jolokia, &change, (JmxSetting){"MaxPageSize", small, original},
        deadline_in(task_limit(task, MBEAN_LIMIT), NULL), &error));
    if (session->may_fill == NO && error.kind != ERROR_FORBIDDEN)
        return FAIL(&task->error, error.kind,
                    "%.200s could not be paged in; check that its MaxPageSize is still %s: %s",
                    session->queue.name, original, error.text);
    return queue_session_refresh(session);
}
