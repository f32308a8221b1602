#include "probes/messages/browse_all.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/name_tree.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"

enum { STALL_LIMIT = 5 * SECOND, MOST_ROUNDS = 4 };

typedef struct {
    WallTime from, to; /* inclusive */
} TimeRange;

typedef struct {
    FullBrowse *full;
    Error *error;
    Arena *arena;
    NameTree keys; /* the ids of the messages that have been taken */
    Number cap;
    ARRAY(TimeRange) ranges; /* a stack of the ranges that are still to be browsed */

    /* The result of the latest browse: how many messages, and the latest arrival time. */
    Number count;
    WallTime latest;
    Strings *ids; /* if set, each id is added to it */
} Browser;

/* A browser of `w.one` also gets the messages of a real queue named `w.*`. */
static bool is_from_wildcard_queue(const JmsMessage *message)
{
    return message->destination.name && strpbrk(message->destination.name, "*>");
}

static bool take(Browser *browser, const JmsMessage *message)
{
    FullBrowse *full = browser->full;
    browser->count++;
    browser->latest = MAX(message->broker_in, browser->latest);
    if (browser->ids)
        *ARRAY_PUSH(browser->arena, *browser->ids) = jms_id_text(browser->arena, &message->id);
    const char **key = ARENA_NEW(browser->arena, const char *);
    *key = jms_id_key(browser->arena, &message->id);
    if (name_tree_find(&browser->keys, *key) || is_from_wildcard_queue(message))
        return true;
    name_tree_add(&browser->keys, key);
    JmsMessage addressed = browse_readdress(message, full->queue);
    bool taken = full->take(full->context, &addressed, browser->error);
    full->taken += taken;
    return taken;
}

static Deadline next_wait(const FullBrowse *full)
{
    Millis timeout = MAX(STALL_LIMIT, deadline_left(full->deadline) / 4);
    Deadline stall = deadline_in(timeout, full->deadline.cancel);
    return stall.at < full->deadline.at ? stall : full->deadline;
}

static bool browse(Browser *browser, const char *selector)
{
    FullBrowse *full = browser->full;
    browser->count = browser->latest = 0;
    selector = selector_and(browser->arena, full->selector, selector);
    if (!openwire_browse(full->client, full->queue, selector, next_wait(full), browser->error))
        return false;
    JmsMessage message;
    ReceiveResult result = RECEIVE_TIMEOUT;
    while (deadline_left(full->deadline) &&
           (result = openwire_receive(full->client, &message, next_wait(full), browser->error)) ==
               RECEIVE_MESSAGE)
        if (!take(browser, &message))
            return false;
    if (result == RECEIVE_END || result == RECEIVE_FAILED)
        return result == RECEIVE_END;
    return FAIL(browser->error, ERROR_TIMEOUT,
                "the broker stopped sending messages during the browse");
}

static const char *selector_of(Arena *arena, TimeRange range)
{
    return arena_printf(arena, "JMSActiveMQBrokerInTime BETWEEN %" PRId64 " AND %" PRId64,
                        range.from, range.to);
}

/* More messages than the cap arrived in one millisecond, so each further browse excludes the ids
 * that have been received. */
static bool browse_instant(Browser *browser, TimeRange range)
{
    Arena *arena = browser->arena;
    Strings ids = {0};
    browser->ids = &ids;
    const char *instant = selector_of(arena, range);
    bool ok = browse(browser, instant);
    while (ok && browser->count == browser->cap)
        ok = browse(browser, arena_printf(arena, "%s AND NOT (%s)", instant,
                                          selector_in(arena, "JMSMessageID", ids)));
    browser->ids = NULL;
    return ok;
}

/* The later part is pushed last and so browsed first, because only a browse that finds messages
 * makes the broker page in more. */
static void split(Browser *browser, TimeRange range)
{
    WallTime middle = browser->latest > range.from ? browser->latest : range.from + 1;
    *ARRAY_PUSH(browser->arena, browser->ranges) = (TimeRange){range.from, middle - 1};
    *ARRAY_PUSH(browser->arena, browser->ranges) = (TimeRange){middle, range.to};
}

static bool browse_range(Browser *browser, TimeRange range)
{
    if (range.from == range.to)
        return browse_instant(browser, range);
    if (!browse(browser, selector_of(browser->arena, range)))
        return false;
    if (browser->count == browser->cap)
        split(browser, range);
    return true;
}

static bool may_be_incomplete(const FullBrowse *full, Number count)
{
    return !known(full->depth) || count < full->depth;
}

/* The cap is not known, so the count of a plain browse is assumed to be the cap. */
static bool browse_round(Browser *browser)
{
    if (!browse(browser, NULL))
        return false;
    browser->cap = browser->count;
    if (browser->count && may_be_incomplete(browser->full, browser->count))
        split(browser, (TimeRange){0, INT64_MAX});
    while (browser->ranges.count)
        if (!browse_range(browser, browser->ranges.items[--browser->ranges.count]))
            return false;
    return true;
}

/* A queue out of arrival order, such as one with priorities, pages in over several rounds. */
static bool browse_rounds(Browser *browser)
{
    const FullBrowse *full = browser->full;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        Number before = full->taken;
        if (!browse_round(browser))
            return false;
        if (full->taken - before <= (round ? 0 : browser->cap) ||
            !may_be_incomplete(full, full->taken))
            break;
    }
    return true;
}

bool browse_all(FullBrowse *full, Error *error)
{
    Browser browser = {full, error, .arena = arena_new()};
    bool ok = browse_rounds(&browser);
    name_tree_clear(&browser.keys);
    arena_free(browser.arena);
    return ok;
}
