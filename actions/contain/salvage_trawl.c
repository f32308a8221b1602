#include "actions/contain/salvage_trawl.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "actions/common/browsing.h"
#include "actions/common/selector.h"

enum {
    STALL_LIMIT = 5 * SECOND,
    MOST_ROUNDS = 4,
};

typedef struct {
    WallTime from, to; /* both within it */
} Span;

typedef struct {
    Trawl *trawl;
    Error *error;
    Arena *arena;
    void *keys; /* a tsearch() tree of those taken */
    Number cap;
    ARRAY(Span) spans; /* that are yet to be browsed */

    /* Of the latest browse. */
    Number count;
    WallTime latest;
    Strings *ids; /* if set, each id is added to it */
} Trawler;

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

static bool take(Trawler *trawler, const JmsMessage *message)
{
    Trawl *trawl = trawler->trawl;
    trawler->count++;
    trawler->latest = message->broker_in > trawler->latest ? message->broker_in : trawler->latest;
    if (trawler->ids)
        *ARRAY_PUSH(trawler->arena, *trawler->ids) = jms_id_text(trawler->arena, &message->id);
    const char *key = jms_id_key(trawler->arena, &message->id);
    const char *const *found = tsearch(key, &trawler->keys, compare_keys);
    if (!found)
        fatal("out of memory");
    if (*found != key || is_stray(message))
        return true;
    JmsMessage held = browse_as_held(message, trawl->queue);
    bool taken = trawl->take(trawl->context, &held, trawler->error);
    trawl->taken += taken;
    return taken;
}

static Deadline next_wait(const Trawl *trawl)
{
    Millis patience = MAX(STALL_LIMIT, deadline_left(trawl->deadline) / 4);
    Deadline stall = deadline_in(patience, trawl->deadline.cancel);
    return stall.at < trawl->deadline.at ? stall : trawl->deadline;
}

static bool browse(Trawler *trawler, const char *selector)
{
    Trawl *trawl = trawler->trawl;
    trawler->count = trawler->latest = 0;
    if (!openwire_browse(trawl->client, trawl->queue, selector, next_wait(trawl), trawler->error))
        return false;
    JmsMessage message;
    ReceiveResult result = RECEIVE_QUIET;
    while (deadline_left(trawl->deadline) &&
           (result = openwire_receive(trawl->client, &message, next_wait(trawl), trawler->error)) ==
               RECEIVE_MESSAGE)
        if (!take(trawler, &message))
            return false;
    if (result == RECEIVE_END || result == RECEIVE_FAILED)
        return result == RECEIVE_END;
    return FAIL(trawler->error, ERROR_TIMEOUT, "the broker stopped giving messages");
}

static const char *selector_of(Arena *arena, Span span)
{
    return arena_printf(arena, "JMSActiveMQBrokerInTime BETWEEN %" PRId64 " AND %" PRId64,
                        span.from, span.to);
}

/* More than the cap came in one millisecond, so they are told apart by their ids. */
static bool browse_instant(Trawler *trawler, Span span)
{
    Arena *arena = trawler->arena;
    Strings ids = {0};
    trawler->ids = &ids;
    const char *instant = selector_of(arena, span);
    bool going = browse(trawler, instant);
    while (going && trawler->count == trawler->cap)
        going = browse(trawler, arena_printf(arena, "%s AND NOT (%s)", instant,
                                             selector_in(arena, "JMSMessageID", ids)));
    trawler->ids = NULL;
    return going;
}

/* The later part goes first, since only a browse that finds messages pages in more. */
static void split(Trawler *trawler, Span span)
{
    WallTime middle = trawler->latest > span.from ? trawler->latest : span.from + 1;
    *ARRAY_PUSH(trawler->arena, trawler->spans) = (Span){span.from, middle - 1};
    *ARRAY_PUSH(trawler->arena, trawler->spans) = (Span){middle, span.to};
}

static bool browse_span(Trawler *trawler, Span span)
{
    if (span.from == span.to)
        return browse_instant(trawler, span);
    if (!browse(trawler, selector_of(trawler->arena, span)))
        return false;
    if (trawler->count == trawler->cap)
        split(trawler, span);
    return true;
}

static bool may_lack(const Trawl *trawl, Number count)
{
    return !known(trawl->depth) || count < trawl->depth;
}

/* Whatever a plain browse gives may be the cap. */
static bool trawl_once(Trawler *trawler)
{
    if (!browse(trawler, NULL))
        return false;
    trawler->cap = trawler->count;
    if (trawler->count && may_lack(trawler->trawl, trawler->count))
        split(trawler, (Span){0, INT64_MAX});
    while (trawler->spans.count)
        if (!browse_span(trawler, trawler->spans.items[--trawler->spans.count]))
            return false;
    return true;
}

/* A queue that is not in the order of arrival, as by priority, is paged in over several rounds. */
static bool trawl_rounds(Trawler *trawler)
{
    const Trawl *trawl = trawler->trawl;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        Number before = trawl->taken;
        if (!trawl_once(trawler))
            return false;
        if (trawl->taken - before <= (round ? 0 : trawler->cap) || !may_lack(trawl, trawl->taken))
            break;
    }
    return true;
}

bool trawl_queue(Trawl *trawl, Error *error)
{
    Trawler trawler = {trawl, error, .arena = arena_new()};
    bool trawled = trawl_rounds(&trawler);
    tdestroy(trawler.keys, keep_key);
    arena_free(trawler.arena);
    return trawled;
}
