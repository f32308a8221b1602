/* One source that disagrees is enough to fail the check. To succeed, one of these has to prove it:
 *
 *   - the journal, which identifies each message by its id;
 *   - the broker's counters, if they rose by exactly the number sent;
 *   - counters that rose by more, together with a message that was read back.
 *
 * For example, 100 messages were sent, and EnqueueCount rose by 130. Other producers may account
 * for any part of that, so the counters alone leave the result unknown. If the journal has all 100
 * ids, the sending is verified. If it has only 99, it has failed. */
#include "actions/messages/send_verdict.h"

#include "probes/base/format.h"

enum { IMMINENT_EXPIRY = 10 * SECOND }; /* an expiry this near leaves the operator no time to act */

bool send_expiry_shortened(const SendEvidence *evidence)
{
    return evidence->stored_expiry &&
           (!evidence->sent_expiry || evidence->stored_expiry < evidence->sent_expiry);
}

static bool falls_short(Number count, Number needed)
{
    return known(count) && count < needed;
}

static const char *describe_shortfall(Arena *arena, const char *what, Number count, Number sent)
{
    return arena_printf(arena, "%s only %s of the %s", what, format_count(arena, figure_of(count)),
                        format_plural(arena, sent, "message"));
}

/* A broker counts an expired message as dequeued too. */
static Number taken_by_consumers(const SendEvidence *evidence)
{
    return known(evidence->dequeued) && known(evidence->expired)
               ? evidence->dequeued - evidence->expired
               : UNKNOWN;
}

static bool have_expired(const SendEvidence *evidence, WallTime now)
{
    bool consumed = known(evidence->depth_before) &&
                    taken_by_consumers(evidence) >= evidence->depth_before + evidence->sent;
    Millis margin = send_expiry_shortened(evidence) ? IMMINENT_EXPIRY : 0;
    if (evidence->stored_expiry && evidence->stored_expiry <= now + margin && !consumed)
        return true;
    if (evidence->expired <= 0 || !known(evidence->enqueued) || !known(evidence->depth_before))
        return false;
    Number from_others =
        evidence->enqueued > evidence->sent ? evidence->enqueued - evidence->sent : 0;
    return evidence->expired > evidence->depth_before + from_others;
}

/* The broker finds the supposed duplicates only when consumers have emptied the cache. So the count
 * proves the fault, but an overrun is often the only sign of it during the action. */
const char *send_store_problem(Arena *arena, const SendEvidence *evidence)
{
    if (evidence->duplicates > 0)
        return arena_printf(arena, "the broker has removed %s from its store as duplicates",
                            format_plural(arena, evidence->duplicates, "message"));
    return evidence->cache_overrun ? "the queue's cache filled unexpectedly, so the broker may "
                                     "remove messages from its store as duplicates"
                                   : NULL;
}

static const char *find_problem(Arena *arena, const SendEvidence *evidence, WallTime now)
{
    if (have_expired(evidence, now))
        return send_expiry_shortened(evidence) ? "the broker makes the messages expire at once"
                                               : "some of the messages have expired already";
    if (falls_short(evidence->enqueued, evidence->sent))
        return describe_shortfall(arena, "the destination counts", evidence->enqueued,
                                  evidence->sent);
    /* The counters are not read at one instant, so they need not add up while consumers run. */
    if (evidence->dequeued == 0 && falls_short(evidence->depth, evidence->sent))
        return describe_shortfall(arena, "the destination's depth has grown by", evidence->depth,
                                  evidence->sent);
    if (!evidence->journal_partial && falls_short(evidence->stored, evidence->persistent))
        return describe_shortfall(arena, "the journal has", evidence->stored, evidence->persistent);
    if (evidence->unmatched > 0)
        return describe_shortfall(arena, "the subscription's selector matches",
                                  evidence->sent - evidence->unmatched, evidence->sent);
    /* With keepDurableSubsActive="false", an offline subscription always counts 0. */
    if (evidence->backlog > 0 && evidence->backlog < evidence->sent)
        return describe_shortfall(arena, "the subscription counts", evidence->backlog,
                                  evidence->sent);
    return evidence->browsed == NO ? "a browse does not show the first message as it was sent"
                                   : NULL;
}

SendVerdict send_verdict(Arena *arena, const SendEvidence *evidence, WallTime now)
{
    SendVerdict verdict = {NO, .problem = find_problem(arena, evidence, now)};
    if (verdict.problem)
        return verdict;
    if ((verdict.problem = send_store_problem(arena, evidence))) {
        verdict.arrived = evidence->duplicates > 0 ? NO : TRI_UNKNOWN;
        return verdict;
    }
    Number sent = evidence->sent,
           count = evidence->subscription ? evidence->backlog : evidence->enqueued;
    bool in_journal = evidence->persistent && evidence->stored >= evidence->persistent;
    if (evidence->enqueued >= sent)
        *ARRAY_PUSH(arena, verdict.confirmed_by) = "counters";
    if (evidence->backlog >= sent)
        *ARRAY_PUSH(arena, verdict.confirmed_by) = "backlog";
    if (in_journal)
        *ARRAY_PUSH(arena, verdict.confirmed_by) = "journal";
    if (evidence->browsed == YES)
        *ARRAY_PUSH(arena, verdict.confirmed_by) = "browse";
    bool by_counts = count >= sent && evidence->expired <= 0 &&
                     (evidence->enqueued == sent || evidence->browsed == YES || in_journal);
    /* The broker deletes a journal file only after its messages have been consumed. */
    bool by_rest = evidence->journal_partial && evidence->stored > 0 &&
                   taken_by_consumers(evidence) >= sent - evidence->stored;
    verdict.arrived =
        by_counts || by_rest || (in_journal && evidence->persistent == sent) ? YES : TRI_UNKNOWN;
    if (verdict.arrived == TRI_UNKNOWN)
        verdict.problem = count >= sent ? "other messages arrived or expired meanwhile, so the "
                                          "counters prove nothing"
                                        : "the broker reports no count of the messages";
    return verdict;
}
