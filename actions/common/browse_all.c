#include "actions/common/browse_all.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "actions/common/browse_limits.h"
#include "actions/common/selector.h"
#include "probes/base/name_tree.h"

enum {
    STALL_LIMIT = 5 * SECOND,
    MOST_ROUNDS = 4,
};

typedef struct {
    WallTime from, to; /* both within it */
} TimeRange;

typedef struct {
    FullBrowse *full;
    Error *error;
    Arena *arena;
    NameTree keys; /* of the messages that were taken */
    Number cap;
    ARRAY(TimeRange) spans; /* that are yet to be browsed */

    /* Of the latest browse. */
    Number count;
    WallTime latest;
    Strings *ids; /* if set, each id is added to it */
} Browser;

/* A browser of `w.one` is also given the messages of a real queue named `w.*`. */
static bool is_stray(const JmsMessage *message)
{
    return message->destination.name && strpbrk(message->destination.name, "*>");
}

static bool take(Browser *browser, const JmsMessage *message)
{
    FullBrowse *full = browser->full;
    browser->count++;
    browser->latest = message->broker_in > browser->latest ? message->broker_in : browser->latest;
    if (browser->ids)
        *ARRAY_PUSH(browser->arena, *browser->ids) = jms_id_text(browser->arena, &message->id);
    const char **key = ARENA_NEW(browser->arena, const char *);
    *key = jms_id_key(browser->arena, &message->id);
    if (name_tree_find(&browser->keys, *key) || is_stray(message))
        return true;
    name_tree_add(&browser->keys, key);
    JmsMessage held = browse_readdress(message, full->queue);
    bool taken = full->take(full->context, &held, browser->error);
    full->taken += taken;
    return taken;
}

static Deadline next_wait(const FullBrowse *full)
{
    Millis patience = MAX(STALL_LIMIT, deadline_left(full->deadline) / 4);
    Deadline stall = deadline_in(patience, full->deadline.cancel);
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
    return FAIL(browser->error, ERROR_TIMEOUT, "the broker stopped giving messages");
}

static const char *selector_of(Arena *arena, TimeRange span)
{
    return arena_printf(arena, "JMSActiveMQBrokerInTime BETWEEN %" PRId64 " AND %" PRId64,
                        span.from, span.to);
}

/* More than the cap came in one millisecond, so they are told apart by their ids. */
static bool browse_instant(Browser *browser, TimeRange span)
{
    Arena *arena = browser->arena;
    Strings ids = {0};
    browser->ids = &ids;
    const char *instant = selector_of(arena, span);
    bool going = browse(browser, instant);
    while (going && browser->count == browser->cap)
        going = browse(browser, arena_printf(arena, "%s AND NOT (%s)", instant,
                                             selector_in(arena, "JMSMessageID", ids)));
    browser->ids = NULL;
    return going;
}

/* The later part goes first, since only a browse that finds messages pages in more. */
static void split(Browser *browser, TimeRange span)
{
    WallTime middle = browser->latest > span.from ? browser->latest : span.from + 1;
    *ARRAY_PUSH(browser->arena, browser->spans) = (TimeRange){span.from, middle - 1};
    *ARRAY_PUSH(browser->arena, browser->spans) = (TimeRange){middle, span.to};
}

static bool browse_span(Browser *browser, TimeRange span)
{
    if (span.from == span.to)
        return browse_instant(browser, span);
    if (!browse(browser, selector_of(browser->arena, span)))
        return false;
    if (browser->count == browser->cap)
        split(browser, span);
    return true;
}

static bool may_lack(const FullBrowse *full, Number count)
{
    return !known(full->depth) || count < full->depth;
}

/* Whatever a plain browse gives may be the cap. */
static bool browse_round(Browser *browser)
{
    if (!browse(browser, NULL))
        return false;
    browser->cap = browser->count;
    if (browser->count && may_lack(browser->full, browser->count))
        split(browser, (TimeRange){0, INT64_MAX});
    while (browser->spans.count)
        if (!browse_span(browser, browser->spans.items[--browser->spans.count]))
            return false;
    return true;
}

/* A queue that is not in the order of arrival, as by priority, is paged in over several rounds. */
static bool browse_rounds(Browser *browser)
{
    const FullBrowse *full = browser->full;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        Number before = full->taken;
        if (!browse_round(browser))
            return false;
        if (full->taken - before <= (round ? 0 : browser->cap) || !may_lack(full, full->taken))
            break;
    }
    return true;
}

bool browse_all(FullBrowse *full, Error *error)
{
    Browser browser = {full, error, .arena = arena_new()};
    bool ended = browse_rounds(&browser);
    name_tree_clear(&browser.keys);
    arena_free(browser.arena);
    return ended;
}
