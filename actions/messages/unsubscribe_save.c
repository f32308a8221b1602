/* Saves the messages of a durable subscription before, and just after, it is removed. */
#include "actions/messages/unsubscribe.h"
#include "probes/openwire/codec.h"

/* With journalDiskSyncStrategy other than "always", a broker counts and replies before it writes.
 */
enum { COUNTING_ROUNDS = 3, WRITE_LIMIT = 10 * SECOND, WRITE_POLL = 100 };

static void free_backlog(void *backlog)
{
    durable_backlog_free(backlog);
}

/* A topic stores each message for all its subscriptions, and then acknowledges it for those whose
 * selector rejects it. That ack comes a moment later, and never after a recovered XA transaction.
 */
static bool save_message(Removal *removal, Arena *scratch, const JmsMessage *message)
{
    bool unmatched = removal->selector && selector_match(removal->selector, scratch, message) == NO;
    removal->unmatched += unmatched;
    return unmatched || backup_add(&removal->backup, message);
}

static bool save_record(void *context, const KahaRecord *record, Error *error)
{
    Removal *removal = context;
    Arena *scratch = arena_new();
    JmsMessage message;
    bool saved =
        codec_read_message(scratch, record->payload, &message)
            ? save_message(removal, scratch, &message)
            : FAIL(error, ERROR_MALFORMED,
                   "a message of %.200s cannot be decoded; see amqtop journal", removal->name);
    arena_free(scratch);
    step_progress(removal->backup.task, message_writer_count(removal->backup.writer),
                  removal->pending, "messages");
    return saved;
}

/* What was read before a failure is synced all the same. */
static bool save_found(Task *task, Removal *removal)
{
    bool read = true;
    FOR_EACH (DurableBacklog *, backlog, removal->backlogs)
        read = read && durable_backlog_visit(*backlog, save_record, removal, &task->error);
    bool synced = message_writer_sync(removal->backup.writer, &task->error);
    removal->saved = message_writer_count(removal->backup.writer);
    return read && synced;
}

static bool save_appended(Task *task, Removal *removal)
{
    FOR_EACH (DurableBacklog *, backlog, removal->backlogs)
        if (!durable_backlog_follow(*backlog, &task->error))
            return false;
    return save_found(task, removal);
}

bool unsubscribe_save_backlog(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    const char *selector = removal->definition.selector;
    removal->selector = selector && *selector ? selector_compile(task->arena, selector) : NULL;
    StoreScanners scanners = {0};
    if (removal->scans && !journals_scan_each(task, removal->name, &scanners, &task->error))
        return false;
    FOR_EACH (StoreScanner *, scanner, scanners)
        *ARRAY_PUSH(task->arena, removal->backlogs) =
            task_defer(task, free_backlog, durable_backlog_new(*scanner, removal->name));
    MessageOrigin origin = {.broker = all->broker->name,
                            .source =
                                arena_printf(task->arena, "the subscription %s", removal->name),
                            .subscription = removal->definition};
    return backup_open(&removal->backup, origin) && save_found(task, removal);
}

/* The broker's count comes first, so that the journal has all of it that is persistent. */
bool unsubscribe_save_arrivals(Task *task, Removal *removal)
{
    for (int round = 1;; round++) {
        const Subscription *row = task_refresh(task, REFRESH_LISTS)
                                      ? unsubscribe_row(task, &task->now, removal->operand)
                                      : NULL;
        if (!row)
            return false;
        removal->pending = row->pending;
        if (!save_appended(task, removal))
            return false;
        Number found = removal->saved + removal->unmatched;
        if (!removal->scans || found >= removal->pending || round == COUNTING_ROUNDS)
            return unsubscribe_can_save(task, removal, found,
                                        removal->scans ? NULL : "the journals were not read");
    }
}

static DurableBacklogState state_of(const Removal *removal)
{
    DurableBacklogState all = {0};
    FOR_EACH (DurableBacklog *const, backlog, removal->backlogs) {
        DurableBacklogState one = durable_backlog_state(*backlog);
        all.subscribed |= one.subscribed;
        all.deleted |= one.deleted;
        all.damaged |= one.damaged;
        all.gone += one.gone;
    }
    return all;
}

/* The record of the removal may itself have been in a file that the clean-up deleted. All that came
 * before it is then in the files that are left, as the temporary subscription has kept those. */
bool unsubscribe_save_tail(Task *task, Removal *removal)
{
    Deadline patience = task_deadline(task, WRITE_LIMIT);
    DurableBacklogState state;
    bool deleted = false;
    for (bool last = false;; last = deleted) {
        if (!save_appended(task, removal))
            return false;
        state = state_of(removal);
        deleted |= state.deleted;
        if (!state.subscribed || last)
            break;
        if (!deleted && !deadline_left(patience))
            return FAIL(&task->error, ERROR_UNCERTAIN, "the journal does not show the removal");
        wait_for(-1, 0, task_deadline(task, WRITE_POLL));
    }
    if (state.damaged)
        return TASK_FAIL(task, "the end of the journal is damaged; see amqtop journal");
    if (state.gone || (deleted && removal->temporary_exists != YES))
        return TASK_FAIL(task, "the broker deleted a journal file before it could be read");
    removal->unsaved = 0;
    return true;
}

bool unsubscribe_give_up(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    backup_discard(&removal->backup);
    removal->saved = removal->unsaved = removal->unmatched = 0;
    removal->removed = NO;
    task->changed_nothing = !all->changed && removal->temporary_exists == NO;
    return false;
}
