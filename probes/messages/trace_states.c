#include "probes/messages/trace_states.h"

#include <stdarg.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

#define OWN_CONSUMER "ID:amqtop-"

/* One copy, among all the copies of its message in the order of their arrival. */
typedef struct {
    Arena *arena;
    RecordedCopies all;
    RecordedCopy *own;
} Subject;

static void conclude(Subject subject, CopyState state, const char *format, ...) PRINTF_LIKE(3, 4);

static void conclude(Subject subject, CopyState state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    subject.own->copy.state = state;
    subject.own->copy.text = arena_vprintf(subject.arena, format, arguments);
    va_end(arguments);
}

/* A broker that dead-letters or moves a message keeps its id, and notes where it was. The copies
 * that a virtual topic makes look like moves, but nothing is moved out of a topic. */
static const MessageCopy *forwarded_by_broker(Subject subject)
{
    const RecordedCopy *own = subject.own;
    FOR_EACH (const RecordedCopy, next, subject.all)
        if (next > own && next->traced == own->traced &&
            str_equal(next->copy.origin, own->addressed) &&
            (next->copy.cause || queue_in_address(own->copy.destination) ||
             own->end == ENDED_BY_POISON_ACK))
            return &next->copy;
    return NULL;
}

/* amqtop sends a message in the transaction that acknowledges it. */
static const MessageCopy *forwarded_by_amqtop(Subject subject)
{
    const TracedTransaction *transaction = subject.own->acked_in;
    FOR_EACH (const RecordedCopy, next, subject.all)
        if (next != subject.own && transaction && next->sent_in &&
            str_equal(next->sent_in->name, transaction->name))
            return &next->copy;
    return NULL;
}

static void conclude_own_ack(Subject subject)
{
    MessageCopy *copy = &subject.own->copy;
    const MessageCopy *next = forwarded_by_amqtop(subject);
    copy->went_to = next ? next->destination : NULL;
    if (!next)
        conclude(subject, COPY_REMOVED, "amqtop removed it; see its audit log.");
    else if (str_equal(next->destination, copy->destination))
        conclude(subject, COPY_MOVED, "amqtop sent it to the back of the same queue.");
    else if (!next->origin && str_equal(next->destination, copy->origin))
        conclude(subject, COPY_RETRIED, "amqtop retried it, to %s.", copy->went_to);
    else
        conclude(subject, COPY_MOVED, "amqtop moved it to %s.", copy->went_to);
}

static void conclude_poison_ack(Subject subject)
{
    MessageCopy *copy = &subject.own->copy;
    const MessageCopy *next = forwarded_by_broker(subject);
    copy->went_to = next ? next->destination : NULL;
    if (next)
        conclude(subject, COPY_DEAD_LETTERED,
                 "A consumer rejected it, and it was dead-lettered to %s.", copy->went_to);
    else
        conclude(subject, COPY_REJECTED,
                 "A consumer rejected it. The journals have no dead letter of it, so the broker "
                 "may have discarded it.");
}

/* The broker writes the same ack for an expiry, a purge and a move. A dead letter keeps its cause
 * when it is moved, so only a new cause shows that it was dead-lettered. */
static void conclude_broker_ack(Subject subject)
{
    MessageCopy *copy = &subject.own->copy;
    const MessageCopy *next = forwarded_by_broker(subject);
    const char *cause = next && !str_equal(next->cause, copy->cause) ? next->cause : NULL;
    WallTime expiration = subject.own->expiration;
    copy->went_to = next ? next->destination : NULL;
    if (cause && strstr(cause, "Message Expired"))
        conclude(subject, COPY_EXPIRED, "It expired, and was dead-lettered to %s.", copy->went_to);
    else if (cause)
        conclude(subject, COPY_DEAD_LETTERED, "It was dead-lettered to %s.", copy->went_to);
    else if (next)
        conclude(subject, COPY_MOVED, "It was moved to %s, over JMX or in the web console.",
                 copy->went_to);
    else if (expiration > 0 && expiration <= copy->left_after)
        conclude(subject, COPY_EXPIRED, "It expired at %s. The journals have no dead letter of it.",
                 format_date(subject.arena, expiration));
    else if (expiration > 0 && (!known(copy->left_before) || expiration <= copy->left_before))
        conclude(subject, COPY_REMOVED, "The broker removed it: it expired at %s, or was purged.",
                 format_date(subject.arena, expiration));
    else
        conclude(subject, COPY_REMOVED,
                 "The broker removed it: in a purge, over JMX, or with its queue.");
}

static void conclude_ended(Subject subject)
{
    const RecordedCopy *own = subject.own;
    const char *consumer = own->copy.consumer;
    if (own->end == ENDED_BY_DELETION)
        conclude(subject, COPY_DELETED, "It was deleted with its %s.",
                 own->copy.subscription ? "subscription" : "destination");
    else if (own->end == ENDED_BY_SELECTOR)
        conclude(subject, COPY_FILTERED, "It did not match the subscription's selector.");
    else if (own->end == ENDED_BY_POISON_ACK)
        conclude_poison_ack(subject);
    else if (!consumer)
        conclude_broker_ack(subject);
    else if (str_starts(consumer, OWN_CONSUMER))
        conclude_own_ack(subject);
    else
        conclude(subject, COPY_ACKNOWLEDGED, "The consumer %s acknowledged it.", consumer);
}

static bool is_open(const TracedTransaction *transaction)
{
    return transaction &&
           (transaction->outcome == TRACED_OPEN || transaction->outcome == TRACED_PREPARED);
}

static bool is_topic_itself(const MessageCopy *copy)
{
    return !copy->subscription && str_starts(copy->destination, kaha_scheme(KAHA_TOPIC));
}

static void conclude_copy(Subject subject)
{
    const RecordedCopy *own = subject.own;
    const TracedTransaction *sent_in = own->sent_in;
    if (own->pending && is_open(own->acked_in))
        conclude(subject, COPY_PENDING,
                 "It is pending. A consumer has taken it in the transaction %s, which is not "
                 "committed.",
                 own->acked_in->name);
    else if (own->pending)
        conclude(subject, COPY_PENDING,
                 "It is pending: waiting, or with a consumer that has not "
                 "acknowledged it.");
    else if (sent_in && sent_in->outcome == TRACED_ROLLED_BACK)
        conclude(subject, COPY_ROLLED_BACK,
                 "Its producer's transaction was rolled back, so it was never delivered.");
    else if (is_open(sent_in))
        conclude(subject, COPY_UNCOMMITTED, "Its producer's transaction %s is %snot committed.",
                 sent_in->name, sent_in->outcome == TRACED_PREPARED ? "prepared, but " : "");
    else if (own->end != ENDED_NOT)
        conclude_ended(subject);
    else if (sent_in && sent_in->outcome == TRACED_MISSING)
        conclude(subject, COPY_UNKNOWN,
                 "It is not pending, and the journals have no commit of its producer's "
                 "transaction. A broker that starts rolls such a transaction back.");
    else if (is_topic_itself(&own->copy))
        conclude(subject, COPY_PUBLISHED,
                 "It was published. The journals no longer show which subscriptions had it.");
    else
        conclude(subject, COPY_UNKNOWN,
                 "It is not pending, and the record of how it left has been deleted.");
}

/* A topic's own copy says nothing once a subscription has one. */
static bool is_redundant(Subject subject)
{
    const RecordedCopy *own = subject.own;
    FOR_EACH (const RecordedCopy, other, subject.all)
        if (is_topic_itself(&own->copy) && other->copy.subscription &&
            other->message == own->message && other->traced == own->traced &&
            str_equal(other->copy.destination, own->copy.destination))
            return true;
    return false;
}

static TracedMessage trace_message(Arena *arena, RecordedCopies copies)
{
    TracedMessage traced = {.id = copies.items[0].copy.id};
    FOR_EACH (RecordedCopy, copy, copies) {
        Subject subject = {arena, copies, copy};
        if (!traced.message)
            traced.message = copy->message;
        if (is_redundant(subject))
            continue;
        conclude_copy(subject);
        *ARRAY_PUSH(arena, traced.copies) = copy->copy;
    }
    return traced;
}

/* Within one millisecond, a copy that came from somewhere comes after those that did not. */
static int compare_copies(const void *left, const void *right)
{
    const RecordedCopy *a = left, *b = right;
    int a_steps = (a->copy.origin != NULL) + (a->copy.cause != NULL);
    int b_steps = (b->copy.origin != NULL) + (b->copy.cause != NULL);
    if (a->traced->message != b->traced->message)
        return ORDER(a->traced->message, b->traced->message);
    if (a->copy.arrived_at != b->copy.arrived_at)
        return ORDER(a->copy.arrived_at, b->copy.arrived_at);
    return a_steps != b_steps ? ORDER(a_steps, b_steps) : ORDER(a->order, b->order);
}

void trace_states(Arena *arena, RecordedCopies copies, Trace *trace)
{
    SORT(copies, compare_copies);
    for (size_t first = 0, end = 0; first < copies.count; first = end) {
        while (end < copies.count &&
               copies.items[end].traced->message == copies.items[first].traced->message)
            end++;
        *ARRAY_PUSH(arena, trace->messages) =
            trace_message(arena, (RecordedCopies){copies.items + first, end - first, 0});
    }
}
