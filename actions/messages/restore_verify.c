/* One witness that disagrees is enough to fail. To succeed, one has to prove it: the journal, which
 * knows each message by its id; or the broker's counts, if nobody else has sent meanwhile; or those
 * counts with one message that was read back. */
#include "actions/messages/restore_verify.h"

#include "probes/base/format.h"

enum { AT_ONCE = 10 * SECOND }; /* an expiry that the broker sets this near leaves no time to act */

bool restore_expiry_shortened(const RestoreEvidence *evidence)
{
    return evidence->stored_expiry &&
           (!evidence->sent_expiry || evidence->stored_expiry < evidence->sent_expiry);
}

static bool falls_short(Number count, Number needed)
{
    return known(count) && count < needed;
}

static const char *only(Arena *arena, const char *what, Number count, Number sent)
{
    return arena_printf(arena, "%s only %s of the %s", what, format_count(arena, figure_of(count)),
                        format_plural(arena, sent, "message"));
}

/* A broker counts an expired message as dequeued too. */
static Number taken_by_consumers(const RestoreEvidence *it)
{
    return known(it->dequeued) && known(it->expired) ? it->dequeued - it->expired : UNKNOWN;
}

static bool have_expired(const RestoreEvidence *it, WallTime now)
{
    bool consumed =
        known(it->depth_before) && taken_by_consumers(it) >= it->depth_before + it->sent;
    Millis margin = restore_expiry_shortened(it) ? AT_ONCE : 0;
    if (it->stored_expiry && it->stored_expiry <= now + margin && !consumed)
        return true;
    if (it->expired <= 0 || !known(it->enqueued) || !known(it->depth_before))
        return false;
    Number from_others = it->enqueued > it->sent ? it->enqueued - it->sent : 0;
    return it->expired > it->depth_before + from_others;
}

static const char *find_objection(Arena *arena, const RestoreEvidence *it, WallTime now)
{
    if (have_expired(it, now))
        return restore_expiry_shortened(it) ? "the broker makes the messages expire at once"
                                            : "some of the messages have expired already";
    if (falls_short(it->enqueued, it->sent))
        return only(arena, "it counts", it->enqueued, it->sent);
    /* The figures are not read at one instant, so they need not add up while consumers work. */
    if (it->dequeued == 0 && falls_short(it->depth, it->sent))
        return only(arena, "its depth has grown by", it->depth, it->sent);
    if (!it->journal_partial && falls_short(it->stored, it->persistent))
        return only(arena, "the journal has", it->stored, it->persistent);
    if (it->unmatched > 0)
        return only(arena, "the subscription's selector matches", it->sent - it->unmatched,
                    it->sent);
    /* With keepDurableSubsActive="false", an offline subscription always counts 0. */
    if (it->backlog > 0 && it->backlog < it->sent)
        return only(arena, "the subscription counts", it->backlog, it->sent);
    return it->browsed == NO ? "a browse does not show the first message as it was sent" : NULL;
}

RestoreVerdict restore_verdict(Arena *arena, const RestoreEvidence *evidence, WallTime now)
{
    RestoreVerdict verdict = {NO, .objection = find_objection(arena, evidence, now)};
    if (verdict.objection)
        return verdict;
    Number sent = evidence->sent,
           count = evidence->subscription ? evidence->backlog : evidence->enqueued;
    bool in_journal = evidence->persistent && evidence->stored >= evidence->persistent;
    if (evidence->enqueued >= sent)
        *ARRAY_PUSH(arena, verdict.witnesses) = "counters";
    if (evidence->backlog >= sent)
        *ARRAY_PUSH(arena, verdict.witnesses) = "backlog";
    if (in_journal)
        *ARRAY_PUSH(arena, verdict.witnesses) = "journal";
    if (evidence->browsed == YES)
        *ARRAY_PUSH(arena, verdict.witnesses) = "browse";
    bool by_counts = count >= sent && evidence->expired <= 0 &&
                     (evidence->enqueued == sent || evidence->browsed == YES || in_journal);
    /* A file can only have been deleted once its messages were consumed. */
    bool by_rest = evidence->journal_partial && evidence->stored > 0 &&
                   taken_by_consumers(evidence) >= sent - evidence->stored;
    verdict.arrived =
        by_counts || by_rest || (in_journal && evidence->persistent == sent) ? YES : TRI_UNKNOWN;
    if (verdict.arrived == TRI_UNKNOWN)
        verdict.objection = count >= sent ? "other messages came or expired meanwhile, so its "
                                            "counts prove nothing"
                                          : "the broker gives no count of them";
    return verdict;
}
