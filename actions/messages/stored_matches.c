/* Non-persistent messages are in no journal. So "the journals have no match" proves nothing until
 * the journals account for the queue's whole depth. That is hard while producers send, because the
 * depth is read at one moment and the journals at a later one.
 *
 * But the broker reports the depth together with StoreMessageSize, the total size of the queue's
 * records. While nothing is consumed, the journals grow only at their end. So the persistent
 * messages of that moment are the first ones whose sizes add up to that total, and the rest of the
 * depth is non-persistent.
 *
 * For example, the broker reports a depth of 4 and 900 bytes. The later scan finds five records of
 * 300 bytes. The first three make up the 900 bytes, so one of the four messages is in no journal,
 * although the scan found more messages than the depth.
 *
 * A send is added to StoreMessageSize an instant before it is added to the depth, which would hide
 * one message. So the worst of several readings counts. If anything was consumed meanwhile, only
 * the records from before the confirmation are known to be part of the depth. */
#include "actions/messages/stored_matches.h"

#include <sys/param.h>

#include "actions/common/journals.h"
#include "probes/messages/selector_match.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

enum { READINGS = 3, CLOCK_TOLERANCE = 30 * SECOND };

typedef struct {
    Number depth, stored_bytes;
    Number persistent; /* how many of `depth` the journals account for */
} DepthReading;

typedef struct {
    const Selector *selector;      /* or NULL */
    WallTime cutoff, confirmed_at; /* the same instant on the broker's clock and on amqtop's */
    DepthReading readings[READINGS];
    Number bytes, before_cutoff; /* of the records so far */
    int first_priority;          /* or -1 */
    StoredMatches *matches;
} Counter;

/* Whether the message arrived after the cutoff. A time of arrival that the broker's clock has not
 * reached yet was set earlier, by another clock. */
static bool is_arrival(const Counter *counter, const JmsMessage *message)
{
    WallTime now = counter->cutoff + clock_wall() - counter->confirmed_at;
    return message->broker_in > counter->cutoff && message->broker_in <= now + CLOCK_TOLERANCE;
}

static bool count_record(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    Counter *counter = context;
    StoredMatches *matches = counter->matches;
    counter->bytes += (Number)record->whole.length;
    for (size_t i = 0; i < READINGS; i++)
        counter->readings[i].persistent += counter->bytes <= counter->readings[i].stored_bytes;

    Arena *scratch = arena_new();
    JmsMessage message;
    Tristate match = TRI_UNKNOWN;
    if (codec_read_message(scratch, record->payload, &message)) {
        match = jms_has_expired(&message, counter->cutoff) || is_arrival(counter, &message) ? NO
                : counter->selector ? selector_match(counter->selector, scratch, &message)
                                    : YES;
        counter->before_cutoff += message.broker_in <= counter->cutoff;
        if (counter->first_priority < 0)
            counter->first_priority = message.priority;
        matches->mixed_priorities |= message.priority != counter->first_priority;
    }
    arena_free(scratch);
    matches->certain += match == YES;
    matches->undecided += match == TRI_UNKNOWN;
    return true;
}

static bool read_journals(QueueSession *session, Counter *counter)
{
    Task *task = session->task;
    if (task->now.snapshot->contested == YES)
        return TASK_FAIL(task, "two brokers have written to the store");
    const char *address = queue_address(task->arena, session->queue.name);
    StoreScanner *scanner = journals_scan_for(task, address, &task->error);
    if (!scanner)
        return false;
    if (store_scanner_result(scanner)->damage.count)
        return TASK_FAIL(task, "they are damaged; see amqtop journal");
    Number gone = 0; /* these were consumed meanwhile, or else count as absent */
    return store_scanner_read_pending(scanner, address, count_record, counter, &gone, &task->error);
}

static bool count(QueueSession *session, Counter *counter)
{
    if (!queue_session_refresh(session))
        return false;
    Number dequeued = session->stats.dequeued;
    for (size_t i = 0; i < READINGS; i++) {
        if (!queue_session_refresh(session))
            return false;
        counter->readings[i] = (DepthReading){session->stats.depth, session->stats.stored_bytes, 0};
    }
    if (session->stats.depth < 0)
        return TASK_FAIL(session->task, "the broker reports no queue depth to compare them with");
    if (!read_journals(session, counter) || !queue_session_refresh(session))
        return false;
    bool consumed = session->stats.dequeued != dequeued;
    for (const DepthReading *at = counter->readings; at < counter->readings + READINGS; at++) {
        Number explained =
            consumed ? counter->before_cutoff : MAX(at->persistent, counter->before_cutoff);
        counter->matches->absent = MAX(counter->matches->absent, at->depth - explained);
    }
    return true;
}

bool stored_matches_count(QueueSession *session, const char *selector, WallTime cutoff,
                          StoredMatches *matches, Error *error)
{
    Task *task = session->task;
    Counter counter = {selector ? selector_compile(task->arena, selector) : NULL, cutoff,
                       task->confirmed_at, .first_priority = -1, .matches = matches};
    *matches = (StoredMatches){0};
    Error before = task->error;
    step_status(task, "Counting the remaining matches in the journals");
    bool counted = count(session, &counter);
    *error = task->error;
    task->error = before;
    return counted;
}
