/* KahaDB gives a topic's message to every durable subscription that the topic has at that position
 * in the journal, or at the commit if the message was sent in a transaction. If a selector does not
 * match, the broker acknowledges the message for that subscription a moment later. So the order of
 * the records says exactly what a subscription had pending when its removal was written. */
#include "probes/kahadb/scan/durable_backlog.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/kahadb/source/source.h"

typedef struct {
    Number id;
    uint32_t used_bytes;
} FilePosition;

typedef struct {
    RecordSummary record;
    JournalPos pos;
    DestinationState *topic;
} UncommittedAdd;

typedef struct {
    const char *name;
    ARRAY(UncommittedAdd) adds;
} UncommittedAdds;

struct DurableBacklog {
    const StoreScanner *scanner;
    const char *key;
    /* Each topic in this set has only this one subscription. It is never unsubscribed there, so
     * that its messages remain. */
    PendingSet set;
    Strings topics;        /* the topics from which the subscription has not been removed */
    NameTree transactions; /* of UncommittedAdds */
    size_t visited;        /* how many of the set's messages have been visited */

    KahaFiles files;
    ARRAY(FilePosition) positions; /* how far each file has been read, sorted by id */
    Number current;                /* the file that the broker was last seen to write to */
    bool deleted, damaged;
    Number gone;
};

static DestinationState *subscribe(DurableBacklog *backlog, const char *name)
{
    PendingSet *set = &backlog->set;
    DestinationState *topic = pending_destination(set, name);
    pending_subscribe(set, pending_subscription(set, topic, backlog->key), 0, false);
    if (!strings_contain(backlog->topics, name))
        *ARRAY_PUSH(set->arena, backlog->topics) = topic->name;
    return topic;
}

static void unsubscribe(DurableBacklog *backlog, const char *name)
{
    size_t kept = 0;
    FOR_EACH (const char *, topic, backlog->topics)
        if (!str_equal(*topic, name))
            backlog->topics.items[kept++] = *topic;
    backlog->topics.count = kept;
}

static void add(DurableBacklog *backlog, const UncommittedAdd *message)
{
    if (strings_contain(backlog->topics, message->topic->name))
        pending_add(&backlog->set, message->topic, &message->record, message->pos);
}

static void add_at_commit(DurableBacklog *backlog, const char *name, UncommittedAdd message)
{
    Arena *arena = backlog->set.arena;
    UncommittedAdds *transaction = name_tree_find(&backlog->transactions, name);
    if (!transaction) {
        transaction = ARENA_NEW(arena, UncommittedAdds);
        transaction->name = arena_strdup(arena, name);
        name_tree_add(&backlog->transactions, transaction);
    }
    *ARRAY_PUSH(arena, transaction->adds) = message;
}

static void end_transaction(DurableBacklog *backlog, const char *name, bool committed)
{
    UncommittedAdds *transaction = name_tree_find(&backlog->transactions, name);
    if (!transaction)
        return;
    if (committed)
        FOR_EACH (const UncommittedAdd, message, transaction->adds)
            add(backlog, message);
    name_tree_remove(&backlog->transactions, transaction);
}

static void add_scanned_messages(DurableBacklog *backlog)
{
    const StoreScanner *scanner = backlog->scanner;
    size_t row = file_usage_row(&scanner->usage, backlog->key);
    FOR_EACH (const BacklogOwner, owner, scanner->usage.owners)
        if (owner->subscription && owner->row == row)
            subscribe(backlog, owner->destination->name);
    BacklogEntries entries = store_scanner_backlog(scanner, row);
    FOR_EACH (const BacklogEntry, entry, entries) {
        const PendingMessage *message = &scanner->replay.set.messages.items[entry->message];
        const char *topic = scanner->usage.owners.items[entry->owner].destination->name;
        pending_add(&backlog->set, pending_destination(&backlog->set, topic),
                    &(RecordSummary){.id = message->id, .size = message->size}, message->pos);
    }
    free(entries.items);
}

DurableBacklog *durable_backlog_new(const StoreScanner *scanner, const char *key)
{
    DurableBacklog *backlog = xcalloc(1, sizeof *backlog);
    pending_init(&backlog->set, 0);
    Arena *arena = backlog->set.arena;
    backlog->scanner = scanner;
    backlog->key = arena_strdup(arena, key);
    add_scanned_messages(backlog);
    FOR_EACH (ReplayTransaction *const, transaction, scanner->replay.open_transactions)
        FOR_EACH (const ReplayOperation, operation, (*transaction)->operations)
            if (operation->record.command == KAHA_ADD && operation->destination->is_topic)
                add_at_commit(backlog, (*transaction)->name,
                              (UncommittedAdd){operation->record, operation->pos,
                                               pending_destination(&backlog->set,
                                                                   operation->destination->name)});
    FOR_EACH (const LoadedJournal, journal, scanner->journals.loaded) {
        *ARRAY_PUSH(arena, backlog->files) = journal->file;
        *ARRAY_PUSH(arena, backlog->positions) =
            (FilePosition){journal->file.id, journal->facts.used_bytes};
    }
    if (backlog->files.count)
        backlog->current = backlog->files.items[journal_set_current(&scanner->journals)].id;
    return backlog;
}

void durable_backlog_free(DurableBacklog *backlog)
{
    name_tree_clear(&backlog->transactions);
    pending_free(&backlog->set);
    free(backlog);
}

/* An ack in a transaction is ignored, so its message is kept. */
static void play_record(DurableBacklog *backlog, const RecordSummary *record, const char **names,
                        JournalPos pos)
{
    PendingSet *set = &backlog->set;
    const char *name = names[record->destination];
    bool own = record->subscription &&
               str_equal(names[record->subscription] + strlen(name) + 1, backlog->key);
    if (record->command == KAHA_COMMIT || record->command == KAHA_ROLLBACK) {
        end_transaction(backlog, names[record->transaction], record->command == KAHA_COMMIT);
    } else if (record->command == KAHA_ADD && str_starts(name, kaha_scheme(KAHA_TOPIC))) {
        UncommittedAdd message = {*record, pos, pending_destination(set, name)};
        if (record->transaction)
            add_at_commit(backlog, names[record->transaction], message);
        else
            add(backlog, &message);
    } else if (record->command == KAHA_REMOVE && own && !record->transaction) {
        PendingMessage *message = pending_find(set, pending_destination(set, name), record->id);
        if (message)
            pending_release(set, message, NULL);
    } else if (record->command == KAHA_SUBSCRIPTION && own && record->flags & RECORD_SUBSCRIBES) {
        subscribe(backlog, name);
    } else if (record->command == KAHA_REMOVE_DESTINATION ||
               (record->command == KAHA_SUBSCRIPTION && own)) {
        unsubscribe(backlog, name);
    }
}

static FilePosition *position_in(DurableBacklog *backlog, Number id)
{
    if (!FIND(&id, backlog->positions, u64_compare)) {
        *ARRAY_PUSH(backlog->set.arena, backlog->positions) = (FilePosition){.id = id};
        SORT(backlog->positions, u64_compare);
    }
    return FIND(&id, backlog->positions, u64_compare);
}

static void play_file(DurableBacklog *backlog, Number id, const FileSummary *summary)
{
    FilePosition *position = position_in(backlog, id);
    const char **names = file_summary_names(summary);
    for (size_t i = 0; i < SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary); i++) {
        const RecordSummary *record = &SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary)[i];
        if (record->offset >= position->used_bytes)
            play_record(backlog, record, names, journal_pos(id, record->offset));
    }
    free(names);
    for (size_t i = 0; i < SUMMARY_COUNT(summary, SUMMARY_FLAWS, FlawSummary); i++) {
        const FlawSummary *flaw = &SUMMARY_ITEMS(summary, SUMMARY_FLAWS, FlawSummary)[i];
        backlog->damaged |= flaw->kind < FLAW_TAIL && flaw->offset >= position->used_bytes;
    }
    if (summary->facts.used_bytes <= position->used_bytes)
        return;
    position->used_bytes = summary->facts.used_bytes;
    if (!summary->facts.compacted_from && id > backlog->current)
        backlog->current = id;
}

/* The newest file is read first. Otherwise the broker could finish one file after it was read, and
 * begin the next before that file is read. A commit would then be played without its messages. */
bool durable_backlog_follow(DurableBacklog *backlog, Error *error)
{
    const JournalSet *journals = &backlog->scanner->journals;
    JournalChanges changes;
    if (!journal_changes_since(journals->source, backlog->set.arena, journals->directory,
                               backlog->files, backlog->current, &changes, error))
        return false;
    backlog->deleted = changes.deleted;
    FileSummary *summaries = xcalloc(changes.written.count + 1, sizeof *summaries);
    bool read = true;
    for (size_t i = changes.written.count; read && i-- > 0;)
        if (!file_summary_read(journals->source, &changes.written.items[i], NULL, &summaries[i],
                               error)) {
            read = error->kind == ERROR_NOT_FOUND;
            backlog->deleted = true;
        }
    for (size_t i = 0; i < changes.written.count; i++) {
        if (read)
            play_file(backlog, changes.written.items[i].id, &summaries[i]);
        file_summary_free(&summaries[i]);
    }
    free(summaries);
    kaha_source_disconnect(journals->source);
    if (read) {
        backlog->files = changes.listed;
        *error = (Error){0};
    }
    return read;
}

bool durable_backlog_visit(DurableBacklog *backlog, PendingVisitor *visit, void *context,
                           Error *error)
{
    /* The acks for a selector's misses among the newest messages may not have been written when
     * those messages were found, so the journal is read once more. */
    size_t found = backlog->set.messages.count;
    bool deleted = backlog->deleted;
    if (found > backlog->visited && backlog->topics.count &&
        !durable_backlog_follow(backlog, error))
        return false;
    backlog->deleted |= deleted;
    BlockCache blocks = {backlog->scanner->journals.source, .block_bytes = RECORD_BLOCK_BYTES};
    bool ok = true;
    while (ok && backlog->visited < found) {
        const PendingMessage *message = &backlog->set.messages.items[backlog->visited++];
        if (!message->references)
            continue;
        Number id = pos_file(message->pos);
        const KahaFile *file = FIND(&id, backlog->files, u64_compare);
        KahaRecord record = {0};
        ok = !file || pending_read_record(&blocks, file->path, message, &record, error);
        if (ok && record.whole.data)
            ok = visit(context, &record, error);
        else
            backlog->gone += ok;
    }
    block_cache_free(&blocks);
    kaha_source_disconnect(blocks.source);
    return ok;
}

DurableBacklogState durable_backlog_state(const DurableBacklog *backlog)
{
    return (DurableBacklogState){backlog->topics.count > 0, backlog->deleted, backlog->damaged,
                                 backlog->gone};
}
