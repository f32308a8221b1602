/* Which transactions may have survived only in part. No record says how many messages a transaction
 * had. But a connection's transactions follow one another, so one is whole if none of that
 * connection's producers has lost a message that was sent while it was open. */
#include <string.h>

#include "actions/repair/repair_ruling.h"

/* The messages of one connection. */
typedef struct {
    const Mention *first, *end;
    ARRAY(TimeSpan) gaps; /* in which one of its producers sent a message that no source has */
    WallTime quiet_from;  /* from when one of them may have sent more than is left */
} Connection;

/* A producer's id is its connection's, a session's number and its own. */
static size_t connection_length(const char *producer)
{
    size_t length = strlen(producer);
    for (int colons = 0; length && colons < 2;)
        colons += producer[--length] == ':';
    return length;
}

static bool shares_connection(const char *producer, const char *other)
{
    size_t length = connection_length(producer);
    return producer == other ||
           (length == connection_length(other) && !strncmp(producer, other, length));
}

/* `before` is NULL at a producer's start. */
static bool may_hide_a_loss(const Docket *docket, const Mention *before, const Mention *after)
{
    Number previous = before && known(before->sequence) ? before->sequence : 0;
    if (!known(after->sequence) || after->sequence - previous <= 1)
        return false;
    if (docket->contested)
        return !known(docket->split_at) || ruling_is_since_split(docket, after->sent_at);
    const Volume *volume = after->witness->volume;
    JournalPos from = before && before->witness->volume == volume ? mention_pos(before) : 0;
    return volume && volume_damaged_between(volume, from, mention_pos(after));
}

static void find_gaps(Docket *docket, Connection *connection)
{
    const Mention *before = NULL;
    for (const Mention *mention = connection->first; mention < connection->end; mention++) {
        if (!known(mention->sent_at))
            continue;
        if (before && before->producer != mention->producer) {
            if (before->sent_at < connection->quiet_from)
                connection->quiet_from = before->sent_at;
            before = NULL;
        }
        if (may_hide_a_loss(docket, before, mention))
            *ARRAY_PUSH(docket->arena, connection->gaps) =
                (TimeSpan){before ? before->sent_at : 0, mention->sent_at};
        before = mention;
    }
    if (before && before->sent_at < connection->quiet_from)
        connection->quiet_from = before->sent_at;
}

static bool may_be_partial(const Docket *docket, const Connection *connection, const Deal *deal)
{
    FOR_EACH (const TimeSpan, gap, connection->gaps)
        if (gap->from <= deal->sent.to && deal->sent.from <= gap->to)
            return true;
    /* A producer's last messages leave no gap, but a commit that follows intact shows none lost. */
    bool end_may_be_lost =
        deal->damaged_before_commit ||
        (!deal->ended_in && (docket->contested ? !known(docket->split_at) ||
                                                     ruling_is_since_split(docket, deal->sent.to)
                                               : deal->ending == ENDING_COMMITTED));
    return end_may_be_lost && deal->sent.to >= connection->quiet_from;
}

static void note_times(Docket *docket)
{
    FOR_EACH (const Mention, mention, docket->mentions) {
        TimeSpan *sent = mention->sent_in ? &mention->sent_in->sent : NULL;
        if (!sent || !known(mention->sent_at))
            continue;
        if (!sent->from || mention->sent_at < sent->from)
            sent->from = mention->sent_at;
        if (mention->sent_at > sent->to)
            sent->to = mention->sent_at;
    }
}

static bool was_accepted(const Mention *mention)
{
    const Deal *deal = mention->sent_in;
    return deal && (mention->kind == MENTION_HELD || deal->ending == ENDING_COMMITTED ||
                    deal->may_have_committed);
}

void ruling_find_partial_transactions(Docket *docket, const Ruling *ruling)
{
    if (ruling->lost.at_most == 0 || !docket->mentions.count)
        return;
    note_times(docket);
    const Mention *end = docket->mentions.items + docket->mentions.count;
    for (const Mention *first = docket->mentions.items; first < end;) {
        Connection connection = {first, first, .quiet_from = INT64_MAX};
        while (connection.end < end && shares_connection(first->producer, connection.end->producer))
            connection.end++;
        find_gaps(docket, &connection);
        for (; first < connection.end; first++)
            if (was_accepted(first) && !first->sent_in->may_be_partial)
                first->sent_in->may_be_partial =
                    may_be_partial(docket, &connection, first->sent_in);
    }
}
