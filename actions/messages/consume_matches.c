#include "actions/messages/consume_matches.h"

#include "actions/messages/paging.h"
#include "probes/base/format.h"

enum { MISSES_ALONE = 10 }; /* rounds in which a match was seen and none came */

bool match_consumer_is_done(const MatchConsumer *matches)
{
    return known(matches->most) && matches->taken >= matches->most;
}

/* `last` is the queue before the previous browse. */
static bool is_worth_paging(const QueueSession *session, const QueueSession *last,
                            const MatchConsumer *matches)
{
    const QueueStats *now = &session->stats;
    if (now->broker_memory_percent >= CROWDED_PERCENT &&
        now->memory_bytes > last->stats.memory_bytes)
        return false;
    if (queue_session_unpaged_old(last) > 0)
        return queue_session_unpaged_old(session) < queue_session_unpaged_old(last);
    return !matches->sink->puts_back &&
           queue_session_unpaged(session) < queue_session_unpaged(last);
}

/* Each browse comes after a reading of the gauge, so it saw all that this counts as paged in. */
static bool seek(QueueSession *session, const MatchConsumer *matches, bool blind, Number *found)
{
    for (QueueSession last = {0};; last = *session) {
        if (!queue_session_refresh(session) || (matches->partial && !paging_fill(session)) ||
            !queue_session_count(session, blind ? "FALSE" : matches->selector, 1, found))
            return false;
        if (*found || queue_session_unpaged(session) <= 0 ||
            (last.task && !is_worth_paging(session, &last, matches)))
            return true;
        Arena *scratch = arena_new();
        step_status(session->task, "Looking further into the queue: %s to go",
                    format_plural(scratch, queue_session_unpaged_old(session), "message"));
        arena_free(scratch);
    }
}

/* A match that another consumer holds stays in sight. Once there is one, a browse can no longer
 * tell of new ones, so the sweep pages in all that it can before it consumes. */
bool consume_matches(QueueSession *session, MatchConsumer *matches)
{
    bool blind = false;
    for (int misses = 0; !match_consumer_is_done(matches);) {
        Number found = 0, before = matches->taken;
        matches->read_failed = !seek(session, matches, blind, &found);
        if (matches->read_failed)
            return false;
        if (!found && !blind)
            return true;
        bool company = session->stats.consumers != 0 || session->stats.paused == YES;
        step_status(session->task, "%s", "");
        if (!take_round(session, matches, blind))
            return false;
        misses = matches->taken > before ? 0 : misses + 1;
        if (misses && (blind || misses >= MISSES_ALONE))
            return true;
        blind = blind || (misses && company);
    }
    return true;
}
