#include "actions/messages/queue_removal.h"

#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "actions/messages/journal_tail.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/messages/browse_limits.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/codec.h"

/* The broker lowers its counters a moment after it has confirmed a commit. */
enum { SETTLING_TIMEOUT = 3 * SECOND, SETTLING_POLL = 100 };

/* Checking that the queue is empty */

bool queue_has_no_open_sends(const QueueSession *session)
{
    return session->stats.depth != 0 || session->stats.memory_bytes <= 0 ||
           TASK_FAIL(session->task,
                     "%.200s is empty but uses memory, so a client has probably sent to it in a "
                     "transaction that is still open; amqtop clients shows those",
                     session->queue.name);
}

static bool has_no_arrivals(const QueueSession *session)
{
    Task *task = session->task;
    Number arrivals = queue_session_arrivals(session, session->enqueued_after);
    if (session->stats.depth != 0 || arrivals)
        return TASK_FAIL(task,
                         "%.200s was not deleted, because it has %s, which arrived after the "
                         "confirmation; stop whatever sends to it, and run this again",
                         session->queue.name,
                         task_messages(task, arrivals ? arrivals : session->stats.depth));
    return strings_contain(task->request->overrides, UNCOMMITTED_GUARD) ||
           queue_has_no_open_sends(session) ||
           error_wrap(&task->error, "%s. To delete it anyway: --override " UNCOMMITTED_GUARD,
                      task->error.text);
}

static bool is_empty(QueueSession *session, Millis patience)
{
    for (Deadline deadline = deadline_in(patience, NULL); queue_session_refresh(session);) {
        if (has_no_arrivals(session))
            return true;
        if (!deadline_left(deadline))
            return false;
        wait_for(-1, 0, deadline_in(SETTLING_POLL, NULL));
    }
    return false;
}

/* Saving the late messages */

static bool save_late(QueueRemoval *removal, const JmsMessage *message)
{
    Arena *arena = removal->session->task->arena;
    const char *key = jms_id_key(arena, &message->id);
    if (strings_contain(removal->late, key))
        return true;
    *ARRAY_PUSH(arena, removal->late) = key;
    JmsMessage in_queue = browse_readdress(message, removal->session->queue.name);
    return backup_add(removal->backup, &in_queue);
}

static bool save_dispatched(QueueRemoval *removal)
{
    JmsMessage message;
    while (openwire_receive(removal->session->client, &message, deadline_in(0, NULL),
                            &(Error){0}) == RECEIVE_MESSAGE)
        if (!save_late(removal, &message))
            return false;
    return message_writer_sync(removal->backup->writer, &removal->session->task->error);
}

typedef struct {
    QueueRemoval *removal;
    JournalTail tail;
    Strings stores; /* the paths of those that may have the queue */
    Error error;    /* why the journal cannot be used */
    ARRAY(JmsMessage) added;
    size_t purged; /* how many of `added` come before the removal, and not in a new queue */
} JournalWatch;

static void mark_journals(JournalWatch *watch)
{
    const JmxQueue *queue = &watch->removal->session->queue;
    Task *task = watch->removal->session->task;
    const Catalog *catalog = task->now.snapshot->catalog;
    const DestinationRow *row =
        catalog_destination(catalog, queue->broker->index, DESTINATION_QUEUE, queue->name);
    const Store *own = row && !row->store_ambiguous ? row->store : NULL;
    watch->tail = (JournalTail){
        task->arena, .source = journals_source(task, queue->broker->index, &watch->error)};
    FOR_EACH (const Store, store, catalog->stores)
        if (!watch->error.kind && store->broker == queue->broker->index &&
            store_has_destinations(store) && (!own || store == own) &&
            journal_tail_mark(&watch->tail, store->path, &watch->error))
            *ARRAY_PUSH(task->arena, watch->stores) = store->path;
}

static void note_record(void *context, const KahaRecord *record)
{
    JournalWatch *watch = context;
    const QueueSession *session = watch->removal->session;
    const char *name = session->queue.name;
    if (record->destination_type != KAHA_QUEUE ||
        !bytes_equal(record->destination, bytes_of_text(name)))
        return;
    if (record->command == KAHA_REMOVE_DESTINATION)
        watch->purged = watch->added.count;
    Arena *arena = session->task->arena, *scratch = arena_new();
    JmsMessage message;
    if (record->command == KAHA_ADD && codec_read_message(scratch, record->payload, &message) &&
        message.broker_in > watch->removal->cutoff)
        codec_read_message(arena, bytes_copy(arena, record->payload),
                           ARRAY_PUSH(arena, watch->added));
    arena_free(scratch);
}

/* mKahaDB deletes a store together with its last queue, so a missing journal is no failure. */
static bool save_journalled(JournalWatch *watch)
{
    Task *task = watch->removal->session->task;
    FOR_EACH (const char *, path, watch->stores)
        if (!watch->error.kind)
            journal_tail_read(&watch->tail, *path, note_record, watch, &watch->error);
    if (watch->error.kind)
        step_note(task, TONE_UNKNOWN, "The journal was not searched for late messages: %s",
                  watch->error.text);
    for (size_t i = 0; i < watch->purged; i++)
        if (!save_late(watch->removal, &watch->added.items[i]))
            return false;
    return message_writer_sync(watch->removal->backup->writer, &task->error);
}

/* The removal */

/* A consumer would draw another broker's messages over a bridge. */
static bool start_consumer(QueueSession *session)
{
    Task *task = session->task;
    return session->bridge ||
           openwire_watch_queue(session->client, session->queue.name, session->wildcard_filter,
                                task_timeout(task, CONNECTOR_LIMIT), &task->error);
}

static bool remove_and_save(QueueRemoval *removal, JournalWatch *watch)
{
    QueueSession *session = removal->session;
    Task *task = session->task;
    if (!is_empty(session, task_limit(task, SETTLING_TIMEOUT)) || !start_consumer(session) ||
        !is_empty(session, 0))
        return false;
    Error failure = {0};
    bool removed = openwire_remove_queue(session->client, session->queue.name,
                                         task_timeout(task, CONNECTOR_LIMIT), &failure);
    removal->removed = removed ? YES : failure.kind == ERROR_UNCERTAIN ? TRI_UNKNOWN : NO;
    if (removal->removed == NO)
        return FAIL(&task->error, failure.kind, "%.200s was not deleted: %s", session->queue.name,
                    failure.text);
    if (!save_dispatched(removal) || !save_journalled(watch))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "messages that reached %.200s during its removal may be missing from the "
                    "backup: %s",
                    session->queue.name, task->error.text);
    backup_settle(removal->backup, removed ? BATCH_REMOVED : BATCH_IN_DOUBT);
    return removed || FAIL(&task->error, ERROR_UNCERTAIN, "%.200s may have been deleted: %s",
                           session->queue.name, failure.text);
}

bool queue_removal_run(QueueRemoval *removal)
{
    Task *task = removal->session->task;
    const Wakeup *cancel = task->cancel;
    task->cancel = NULL;
    JournalWatch watch = {.removal = removal};
    mark_journals(&watch);
    bool removed = remove_and_save(removal, &watch);
    openwire_stop_consumer(removal->session->client, task_timeout(task, CONNECTOR_LIMIT),
                           &(Error){0});
    if (watch.tail.source)
        kaha_source_disconnect(watch.tail.source);
    task->cancel = cancel;
    return removed;
}
