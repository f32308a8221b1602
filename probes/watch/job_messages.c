/* JOB_MESSAGES and JOB_DLQ_GROUPS.
 *
 * A queue may have millions of messages, so JOB_MESSAGES keeps its reader open and loads only a
 * window of them, around the row that the view last asked for. Without a filter, row N is the
 * reader's position N. With a filter, one pass over the queue collects the position of each match,
 * and row N is the Nth of those. That pass fills the first window as it goes, and is interrupted
 * whenever the view asks for a match that is known but not loaded. */
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/messages/describe.h"
#include "probes/messages/dlq_groups.h"
#include "probes/messages/reader.h"
#include "probes/model/names.h"
#include "probes/watch/job_run.h"

enum {
    BODY_LIMIT = 64 * 1024, /* bytes; the details lay out the whole body for each frame */
    /* A window stops growing at the first of these three limits, but not for time while it is too
     * small to fill a screen. */
    WINDOW_ROWS = 1000,
    WINDOW_BYTES = 16 * 1024 * 1024,
    WINDOW_TIME = SECOND / 2,
    SCREEN_ROWS = 100,
    FIRST_STEP = 8,     /* rows on each side; small, because a message may have many megabytes */
    MARGIN_DIVISOR = 8, /* the window moves when the cursor is within this part of its edge */
    MAX_SKIPPED = 64,   /* reading this many unwanted messages is quicker than another request */
};

typedef struct {
    ARRAY(const Message *) rows; /* on the heap; each is a shared value */
    Number first;
    Number bytes; /* read to fill it */
} Window;

typedef struct {
    Job *job;
    JobAccess access;
    MessageReader *reader;
    MessagePage status; /* the members that are not arrays; `source` is a shared value */

    bool filtered;
    ARRAY(Number) matches; /* their positions, on the heap; only if `filtered` */
    Number resume_at;      /* the position at which the interrupted pass goes on; or UNKNOWN */
    Window window;

    DlqGroups *groups; /* only for JOB_DLQ_GROUPS */
} Browsing;

static void publish(const Browsing *browsing)
{
    MessagePage *list = SHARED_NEW(MessagePage);
    Arena *arena = shared_arena(list);
    *list = browsing->status;
    shared_keep(list, list->source);
    list->first = browsing->window.first;
    FOR_EACH (const Message *const, message, browsing->window.rows)
        *ARRAY_PUSH(arena, list->messages) = shared_keep(list, *message);
    if (browsing->groups)
        dlq_groups_copy(browsing->groups, list);
    job_publish(browsing->job, list);
}

static void show_progress(void *context, Number done, Number total, const char *unit)
{
    Browsing *browsing = context;
    if (browsing->status.complete)
        return;
    browsing->status.progress = (ReadProgress){done, total, unit};
    if (job_progress_is_due(browsing->job))
        publish(browsing);
}

static const MessageSource *copy_source(const MessageSource *source)
{
    MessageSource *copy = SHARED_NEW(MessageSource);
    Arena *arena = shared_arena(copy);
    *copy = *source;
    copy->method = arena_strdup(arena, source->method);
    copy->text = arena_strdup(arena, source->text);
    copy->caveats = (Strings){0};
    FOR_EACH (const char *const, caveat, source->caveats)
        *ARRAY_PUSH(arena, copy->caveats) = arena_strdup(arena, *caveat);
    return copy;
}

static bool begin(Browsing *browsing, Job *job)
{
    JobRequest request = job->request;
    *browsing = (Browsing){job, .status.total = UNKNOWN};
    publish(browsing);
    job_access_open(job, &browsing->access, show_progress, browsing);
    Arena *arena = arena_new();
    const char *target = request.qualifier
                             ? subscription_key(arena, request.subject, request.qualifier)
                             : queue_address(arena, request.subject);
    browsing->reader =
        reader_open(&browsing->access.pair, request.broker, target, &browsing->status.error);
    arena_free(arena);
    if (!browsing->reader)
        return false;
    browsing->status.source = copy_source(reader_source(browsing->reader));
    browsing->status.listed_at = clock_now();
    browsing->status.progress = (ReadProgress){0};
    return true;
}

static void free_window(Window *window)
{
    FOR_EACH (const Message *const, message, window->rows)
        shared_release(*message);
    free(window->rows.items);
}

static void end(Browsing *browsing)
{
    publish(browsing);
    reader_free(browsing->reader);
    job_access_close(&browsing->access);
    shared_release(browsing->status.source);
    free(browsing->matches.items);
    free_window(&browsing->window);
    dlq_groups_free(browsing->groups);
}

/* Loading a window */

static Number position_of(const Browsing *browsing, Number row)
{
    return browsing->filtered ? browsing->matches.items[row] : row;
}

static Number end_of(const Window *window)
{
    return window->first + (Number)window->rows.count;
}

static bool is_full(const Window *window)
{
    return window->rows.count >= WINDOW_ROWS || window->bytes >= WINDOW_BYTES;
}

/* `message` is NULL for one that could not be read. */
static void append(Window *window, const JmsMessage *message, Number position)
{
    Message *row = SHARED_NEW(Message);
    *row = message ? message_describe(shared_arena(row), message, position, BODY_LIMIT)
                   : (Message){.sent_at = UNKNOWN, .size = UNKNOWN, .position = position};
    *HEAP_PUSH(window->rows) = row;
    if (message)
        window->bytes +=
            (Number)(message->properties.length + message->body.length + row->body_length);
}

typedef struct {
    const Browsing *browsing;
    Window *window;
    Number end; /* the row after the last that is wanted */
} Extension;

static bool extend_with(void *context, const JmsMessage *message, Number position, Error *error)
{
    (void)error;
    Extension *extension = context;
    Window *window = extension->window;
    while (end_of(window) < extension->end) {
        Number wanted = position_of(extension->browsing, end_of(window));
        if (wanted > position)
            break;
        append(window, wanted == position ? message : NULL, wanted);
    }
    return true;
}

/* Appends the rows up to `end`. Matches that lie close together are read in one request. */
static bool extend(Browsing *browsing, Window *window, Number end)
{
    while (end_of(window) < end) {
        Number last = end_of(window), from = position_of(browsing, last);
        while (last + 1 < end &&
               position_of(browsing, last + 1) - position_of(browsing, last) <= MAX_SKIPPED)
            last++;
        Extension extension = {browsing, window, last + 1};
        MessageQuery query = {.skip = from, .limit = position_of(browsing, last) - from + 1};
        if (!reader_read(browsing->reader, query, extend_with, &extension, &(QueryResult){0},
                         &browsing->status.error))
            return false;
        extend_with(&extension, NULL, INT64_MAX, NULL); /* the last of them may have gone */
    }
    return true;
}

/* Adds `step` rows at each end of the window. */
static bool widen(Browsing *browsing, Window *window, Number step)
{
    Window wider = {.first = MAX(window->first - step, 0), .bytes = window->bytes};
    bool read = extend(browsing, &wider, window->first);
    FOR_EACH (const Message *const, message, window->rows)
        *HEAP_PUSH(wider.rows) = *message;
    free(window->rows.items);
    *window = wider;
    return read && extend(browsing, window, MIN(end_of(window) + step, browsing->status.total));
}

static bool needs_window(const Browsing *browsing, Number row)
{
    const Window *window = &browsing->window;
    Number margin = (Number)window->rows.count / MARGIN_DIVISOR;
    return (window->first > 0 && row < window->first + margin) ||
           (end_of(window) < browsing->status.total && row >= end_of(window) - margin);
}

static bool load_window(Browsing *browsing, Number row)
{
    Number total = browsing->status.total;
    Window window = {.first = MIN(row, total - 1)};
    Millis until = clock_now() + WINDOW_TIME;
    bool read = true;
    for (Number step = FIRST_STEP; read && (Number)window.rows.count < total && !is_full(&window) &&
                                   (window.rows.count < SCREEN_ROWS || clock_now() < until);
         step *= 2)
        read = widen(browsing, &window, step);
    free_window(read ? &browsing->window : &window);
    if (read)
        browsing->window = window;
    return read;
}

/* Finding the matches */

static bool wants_other_matches(const Browsing *browsing)
{
    Number row = job_position(browsing->job);
    return row < browsing->status.total && needs_window(browsing, row);
}

static bool add_match(void *context, const JmsMessage *message, Number position, Error *error)
{
    Browsing *browsing = context;
    JobRequest request = browsing->job->request;
    if (!request.origin || dlq_is_in_group(message, request.origin, request.cause)) {
        if (end_of(&browsing->window) == browsing->status.total && !is_full(&browsing->window))
            append(&browsing->window, message, position);
        *HEAP_PUSH(browsing->matches) = position;
        browsing->status.total++;
    }
    if (!wants_other_matches(browsing))
        return true;
    browsing->resume_at = position + 1;
    return FAIL(error, ERROR_CANCELLED, "interrupted");
}

static bool find_matches(Browsing *browsing)
{
    MessageQuery query = {.filter.text = browsing->job->request.search};
    browsing->filtered = true;
    browsing->status.total = 0;
    for (;; query.skip = browsing->resume_at) {
        QueryResult result = {0};
        Error error = {0};
        browsing->resume_at = UNKNOWN;
        bool ended = reader_read(browsing->reader, query, add_match, browsing, &result, &error);
        browsing->status.unread += result.gone;
        if (!known(browsing->resume_at)) {
            browsing->status.error = ended ? (Error){0} : error;
            return ended;
        }
        if (!load_window(browsing, job_position(browsing->job)))
            return false;
        publish(browsing);
    }
}

static void serve_windows(Browsing *browsing)
{
    Number row = 0;
    bool published = false;
    browsing->status.complete = true;
    do {
        row = job_position(browsing->job);
        bool moves = needs_window(browsing, row);
        if (moves && !load_window(browsing, row))
            return;
        if (moves || !published)
            publish(browsing);
        published = true;
    } while (job_await_seek(browsing->job, row));
}

static void list_messages(Job *job)
{
    Browsing browsing;
    bool listed = begin(&browsing, job);
    if (listed && (job->request.search || job->request.origin))
        listed = find_matches(&browsing);
    else if (listed)
        browsing.status.total = browsing.status.source->total;
    if (listed)
        serve_windows(&browsing);
    end(&browsing);
}

const JobKind JOB_MESSAGES = {list_messages};

/* Groups */

static bool count_message(void *groups, const JmsMessage *message, Number position, Error *error)
{
    (void)position, (void)error;
    dlq_groups_add(groups, message);
    return true;
}

static bool count_match(void *groups, const JmsMessage *message, Number position, Error *error)
{
    (void)position, (void)error;
    dlq_groups_add_match(groups, message);
    return true;
}

static void group_messages(Job *job)
{
    Browsing browsing;
    if (begin(&browsing, job)) {
        MessagePage *status = &browsing.status;
        MessageQuery search = {.filter.text = job->request.search};
        QueryResult result = {0};
        browsing.groups = dlq_groups_new();
        status->complete = reader_read(browsing.reader, (MessageQuery){0}, count_message,
                                       browsing.groups, &result, &status->error) &&
                           (!search.filter.text ||
                            reader_read(browsing.reader, search, count_match, browsing.groups,
                                        &(QueryResult){0}, &status->error));
        status->unread = result.gone;
    }
    end(&browsing);
}

const JobKind JOB_DLQ_GROUPS = {group_messages};
