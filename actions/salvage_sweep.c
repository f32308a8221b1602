#include "actions/salvage_sweep.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "actions/browsing.h"
#include "actions/selector.h"

enum {
    STALL_LIMIT = 5 * SECOND,
    MOST_ROUNDS = 4,
};

typedef struct {
    WallTime from, to; /* both within it */
} Span;

typedef struct {
    Sweep *sweep;
    Error *error;
    Arena *arena;
    void *keys; /* a tsearch() tree of those taken */
    Number cap;
    ARRAY(Span) spans; /* that are yet to be browsed */

    /* Of the latest browse. */
    Number count;
    WallTime latest;
    Strings *ids; /* if set, each id is added to it */
} Sweeper;

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_key(void *key)
{
    (void)key;
}

/* A browser of `w.one` is also given the messages of a real queue named `w.*`. */
static bool is_stray(const JmsMessage *message)
{
    return message->destination.name && strpbrk(message->destination.name, "*>");
}

static bool take(Sweeper *sweeper, const JmsMessage *message)
{
    Sweep *sweep = sweeper->sweep;
    sweeper->count++;
    sweeper->latest = message->broker_in > sweeper->latest ? message->broker_in : sweeper->latest;
    if (sweeper->ids)
        *ARRAY_PUSH(sweeper->arena, *sweeper->ids) = jms_id_text(sweeper->arena, &message->id);
    const char *key = jms_id_key(sweeper->arena, &message->id);
    const char *const *found = tsearch(key, &sweeper->keys, compare_keys);
    if (!found)
        fatal("out of memory");
    if (*found != key || is_stray(message))
        return true;
    JmsMessage held = browse_as_held(message, sweep->queue);
    bool taken = sweep->take(sweep->context, &held, sweeper->error);
    sweep->taken += taken;
    return taken;
}

static Deadline next_wait(const Sweep *sweep)
{
    Millis patience = MAX(STALL_LIMIT, deadline_left(sweep->deadline) / 4);
    Deadline stall = deadline_in(patience, sweep->deadline.cancel);
    return stall.at < sweep->deadline.at ? stall : sweep->deadline;
}

static bool browse(Sweeper *sweeper, const char *selector)
{
    Sweep *sweep = sweeper->sweep;
    sweeper->count = sweeper->latest = 0;
    if (!openwire_browse(sweep->client, sweep->queue, selector, next_wait(sweep), sweeper->error))
        return false;
    JmsMessage message;
    ReceiveResult result = RECEIVE_QUIET;
    while (deadline_left(sweep->deadline) &&
           (result = openwire_receive(sweep->client, &message, next_wait(sweep), sweeper->error)) ==
               RECEIVE_MESSAGE)
        if (!take(sweeper, &message))
            return false;
    if (result == RECEIVE_END || result == RECEIVE_FAILED)
        return result == RECEIVE_END;
    return FAIL(sweeper->error, ERROR_TIMEOUT, "the broker stopped giving messages");
}

static const char *selector_of(Arena *arena, Span span)
{
    return arena_printf(arena, "JMSActiveMQBrokerInTime BETWEEN %" PRId64 " AND %" PRId64,
                        span.from, span.to);
}

/* More than the cap came in one millisecond, so they are told apart by their ids. */
static bool browse_instant(Sweeper *sweeper, Span span)
{
    Arena *arena = sweeper->arena;
    Strings ids = {0};
    sweeper->ids = &ids;
    const char *instant = selector_of(arena, span);
    bool going = browse(sweeper, instant);
    while (going && sweeper->count == sweeper->cap)
        going = browse(sweeper, arena_printf(arena, "%s AND NOT (%s)", instant,
                                             selector_in(arena, "JMSMessageID", ids)));
    sweeper->ids = NULL;
    return going;
}

/* The later part goes first, since only a browse that finds messages pages in more. */
static void split(Sweeper *sweeper, Span span)
{
    WallTime middle = sweeper->latest > span.from ? sweeper->latest : span.from + 1;
    *ARRAY_PUSH(sweeper->arena, sweeper->spans) = (Span){span.from, middle - 1};
    *ARRAY_PUSH(sweeper->arena, sweeper->spans) = (Span){middle, span.to};
}

static bool browse_span(Sweeper *sweeper, Span span)
{
    if (span.from == span.to)
        return browse_instant(sweeper, span);
    if (!browse(sweeper, selector_of(sweeper->arena, span)))
        return false;
    if (sweeper->count == sweeper->cap)
        split(sweeper, span);
    return true;
}

static bool may_lack(const Sweep *sweep, Number count)
{
    return !known(sweep->depth) || count < sweep->depth;
}

/* Whatever a plain browse gives may be the cap. */
static bool sweep_once(Sweeper *sweeper)
{
    if (!browse(sweeper, NULL))
        return false;
    sweeper->cap = sweeper->count;
    if (sweeper->count && may_lack(sweeper->sweep, sweeper->count))
        split(sweeper, (Span){0, INT64_MAX});
    while (sweeper->spans.count)
        if (!browse_span(sweeper, sweeper->spans.items[--sweeper->spans.count]))
            return false;
    return true;
}

/* A queue that is not in the order of arrival, as by priority, is paged in over several rounds. */
static bool sweep_rounds(Sweeper *sweeper)
{
    const Sweep *sweep = sweeper->sweep;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        Number before = sweep->taken;
        if (!sweep_once(sweeper))
            return false;
        if (sweep->taken - before <= (round ? 0 : sweeper->cap) || !may_lack(sweep, sweep->taken))
            break;
    }
    return true;
}

bool sweep_queue(Sweep *sweep, Error *error)
{
    Sweeper sweeper = {sweep, error, .arena = arena_new()};
    bool swept = sweep_rounds(&sweeper);
    tdestroy(sweeper.keys, keep_key);
    arena_free(sweeper.arena);
    return swept;
}
