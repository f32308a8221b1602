#include "probes/messages/reader.h"

#include <sys/param.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/message_list.h"
#include "probes/messages/selector_match.h"
#include "probes/messages/text_search.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

enum { PROGRESS_EVERY = 1024 }; /* messages */

struct MessageReader {
    MessageList list;
};

MessageReader *reader_open(const PairAccess *access, size_t broker, const char *target,
                           Error *error)
{
    MessageReader *reader = xcalloc(1, sizeof *reader);
    if (message_list_open(&reader->list, access, broker, target, error))
        return reader;
    reader_free(reader);
    return NULL;
}

void reader_free(MessageReader *reader)
{
    if (reader)
        message_list_close(&reader->list);
    free(reader);
}

const MessageSource *reader_source(const MessageReader *reader)
{
    return &reader->list.source;
}

/* One call of reader_read(). */
typedef struct {
    MessageList *list;
    MessageQuery query;
    ReaderVisitor *visit;
    void *context;
    QueryResult *result;

    Arena *arena;
    const Selector *selector;
    const TextSearch *search;
    bool asked_broker;
    Strings broker_matches; /* the ids that the broker has selected, sorted */
    bool reached_limit;
} Read;

/* Selectors */

static bool ask_broker(Read *read, Error *error)
{
    MessageList *list = read->list;
    LiveQueue *live = &list->live;
    bool preview = list->source.is_preview;
    const char *harm = "the messages come from the journals";
    if (live->row && (list->browsed.arena || list->source.total < LIVE_QUEUE_MESSAGES)) {
        if (!live_queue_refresh(live, error))
            return false;
        harm =
            (preview ? live_queue_why_not_preview : live_queue_why_not_browse)(read->arena, live);
    }
    /* A browse with a selector sees only what the broker has paged in already. */
    if (!harm && list->stored.source && live->stats.unpaged != 0)
        harm = "it has not paged all the messages in";
    if (harm)
        return FAIL(error, ERROR_FAILED,
                    "only the broker can evaluate this selector exactly, and it cannot be asked: "
                    "%s. Leave out XPATH, functions such as REGEX, and headers such as "
                    "JMSRedelivered, or search for a text instead",
                    harm);
    BrowsedMessages browsed;
    if (!live_queue_browse(live, preview, read->query.filter.selector, &browsed, error))
        return false;
    JmsMessage message;
    FOR_EACH (const ByteSpan, frame, browsed.frames)
        if (codec_read_message(browsed.arena, *frame, &message))
            *ARRAY_PUSH(read->arena, read->broker_matches) = jms_id_text(read->arena, &message.id);
    SORT(read->broker_matches, name_compare);
    read->asked_broker =
        !browsed.shortfall || FAIL(error, ERROR_TOO_LARGE, "%s", browsed.shortfall);
    arena_free(browsed.arena);
    return read->asked_broker;
}

/* Gives TRI_UNKNOWN only on failure. A preview lacks too much for amqtop to decide anything. */
static Tristate is_selected(Read *read, Arena *scratch, const JmsMessage *message, Error *error)
{
    Tristate selected = read->list->source.is_preview
                            ? TRI_UNKNOWN
                            : selector_match(read->selector, scratch, message);
    if (selected != TRI_UNKNOWN || (!read->asked_broker && !ask_broker(read, error)))
        return selected;
    const char *id = jms_id_text(scratch, &message->id);
    return tristate(FIND(&id, read->broker_matches, name_compare) != NULL);
}

/* Reading */

static bool visit_if_match(Read *read, Arena *scratch, const JmsMessage *message, Number position,
                           Error *error)
{
    const char *id = read->query.filter.id;
    if (id && !str_equal(id, jms_id_text(scratch, &message->id)))
        return true;
    Tristate found = read->search ? text_search_match(read->search, scratch, message) : YES;
    read->result->gone += found == TRI_UNKNOWN;
    if (found != YES)
        return true;
    Tristate selected = read->selector ? is_selected(read, scratch, message, error) : YES;
    if (selected != YES)
        return selected == NO;
    const char *queue = queue_in_address(read->list->target);
    JmsMessage addressed = queue ? browse_readdress(message, queue) : *message;
    if (!read->visit(read->context, &addressed, position, error))
        return false;
    read->reached_limit = ++read->result->matched == read->query.limit;
    return !read->reached_limit;
}

static bool visit_frame(void *context, ByteSpan frame, Error *error)
{
    Read *read = context;
    const PairAccess *access = read->list->live.access;
    Number total = read->list->source.total, step = read->result->next++;
    if (step % PROGRESS_EVERY == 0) {
        access_progress(access, step, total, "messages");
        if (access_is_cancelled(access, error))
            return false;
    }
    Arena *scratch = arena_new();
    JmsMessage message;
    bool readable = frame.data && codec_read_message(scratch, frame, &message);
    bool goes_on =
        !readable || visit_if_match(read, scratch, &message,
                                    read->query.from_newest ? total - 1 - step : step, error);
    read->result->gone += !readable;
    arena_free(scratch);
    return goes_on;
}

/* Visits the next `count` messages of the query. */
static bool read_next(Read *read, Number count, Error *error)
{
    const MessageList *list = read->list;
    bool backwards = read->query.from_newest;
    Number next = read->result->next, first = backwards ? list->source.total - next - count : next;
    if (list->stored.source)
        return stored_backlog_read(&list->stored, first, count, backwards, visit_frame, read,
                                   error);
    for (Number i = 0; i < count; i++)
        if (!visit_frame(read, list->browsed.frames.items[first + (backwards ? count - 1 - i : i)],
                         error))
            return false;
    return true;
}

static bool run_query(Read *read, Error *error)
{
    MessageQuery query = read->query;
    QueryResult *result = read->result;
    Number total = read->list->source.total;
    /* The scan knows where each id is, unless an AMQP client has given the message its own. */
    Number position =
        query.filter.id ? stored_backlog_find(&read->list->stored, query.filter.id) : UNKNOWN;
    if (known(position)) {
        Number step = query.from_newest ? total - 1 - position : position;
        bool ahead = step >= result->next;
        result->next = step;
        bool ok = !ahead || read_next(read, 1, error);
        result->next = total;
        return ok;
    }
    bool filtered = read->selector || read->search || query.filter.id;
    while (result->next < total) {
        Number left = total - result->next;
        if (!read_next(read,
                       filtered || !query.limit ? left : MIN(left, query.limit - result->matched),
                       error))
            return false;
    }
    return true;
}

bool reader_read(MessageReader *reader, MessageQuery query, ReaderVisitor *visit, void *context,
                 QueryResult *result, Error *error)
{
    *result = (QueryResult){.next = MIN(MAX(query.skip, 0), reader->list.source.total)};
    Read read = {&reader->list, query, visit, context, result, .arena = arena_new()};
    MessageFilter filter = query.filter;
    read.selector = filter.selector ? selector_compile(read.arena, filter.selector) : NULL;
    read.search = filter.text ? text_search_compile(read.arena, filter.text) : NULL;
    bool ok = (!filter.selector || selector_check(filter.selector, error)) &&
              (run_query(&read, error) || read.reached_limit);
    arena_free(read.arena);
    return ok;
}

typedef struct {
    Arena *arena;
    JmsMessage *message;
} Wanted;

static bool keep(void *context, const JmsMessage *message, Number position, Error *error)
{
    (void)position;
    const Wanted *wanted = context;
    return codec_copy_message(wanted->arena, message, wanted->message, error);
}

bool reader_get(MessageReader *reader, Arena *arena, const char *id, JmsMessage *message,
                Error *error)
{
    const MessageList *list = &reader->list;
    QueryResult result;
    return reader_read(reader, (MessageQuery){.filter.id = id, .limit = 1}, keep,
                       &(Wanted){arena, message}, &result, error) &&
           (result.matched ||
            FAIL(error, ERROR_NOT_FOUND,
                 "%.200s has no message %.200s, according to %s. %s%samqtop find shows what became "
                 "of it",
                 list->target, id, list->source.text, str_join(arena, list->source.caveats, " "),
                 list->source.caveats.count ? " " : ""));
}
