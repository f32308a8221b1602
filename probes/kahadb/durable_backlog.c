/* KahaDB gives each message of a topic to every durable subscription that the topic has at that
 * point of the journal, or at the commit if it was sent in a transaction. If a selector does not
 * match, the broker acknowledges the message for that subscription a moment later. So the order of
 * the records says exactly what a subscription held when its removal was written. */
#include "probes/kahadb/durable_backlog.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/kahadb/journal_changes.h"
#include "probes/kahadb/ledger_pending.h"

typedef struct {
    Number id;
    uint32_t used_bytes;
} FilePosition;

typedef struct {
    Deed deed;
    Spot spot;
    Home *topic;
} UncommittedAdd;

typedef struct {
    const char *name;
    ARRAY(UncommittedAdd) adds;
} UncommittedAdds;

struct DurableBacklog {
    const Ledger *ledger;
    const char *key;
    Books books;    /* each topic has this one subscription, which stays to keep its messages */
    Strings topics; /* those that it has not been removed from */
    NameTree transactions; /* of UncommittedAdds */
    size_t visited;        /* postings */

    KahaFiles files;
    ARRAY(FilePosition) positions; /* how far each file has been read, by id */
    Number current;                /* the file that the broker was last seen to write to */
    bool deleted, damaged;
    Number gone;
};

static Home *subscribe(DurableBacklog *backlog, const char *name)
{
    Books *books = &backlog->books;
    Home *topic = books_home(books, name);
    books_subscribe(books, books_seat(books, topic, backlog->key), 0, false);
    if (!strings_contain(backlog->topics, name))
        *ARRAY_PUSH(books->arena, backlog->topics) = topic->name;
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
        books_add(&backlog->books, message->topic, &message->deed, message->spot);
}

static void add_at_commit(DurableBacklog *backlog, const char *name, UncommittedAdd message)
{
    Arena *arena = backlog->books.arena;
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

static void take_scanned_messages(DurableBacklog *backlog)
{
    const Ledger *ledger = backlog->ledger;
    size_t tenant = estate_tenant(&ledger->estate, backlog->key);
    FOR_EACH (const Claimant, claimant, ledger->estate.claimants)
        if (claimant->seat && claimant->tenant == tenant)
            subscribe(backlog, claimant->home->name);
    Dues dues = ledger_dues(ledger, tenant);
    FOR_EACH (const Due, due, dues) {
        const Posting *posting = &ledger->replay.books.postings.items[due->posting];
        const char *topic = ledger->estate.claimants.items[due->claimant].home->name;
        books_add(&backlog->books, books_home(&backlog->books, topic),
                  &(Deed){.id = posting->id, .size = posting->size}, posting->spot);
    }
    free(dues.items);
}

DurableBacklog *durable_backlog_new(const Ledger *ledger, const char *key)
{
    DurableBacklog *backlog = xcalloc(1, sizeof *backlog);
    books_open(&backlog->books, 0);
    Arena *arena = backlog->books.arena;
    backlog->ledger = ledger;
    backlog->key = arena_strdup(arena, key);
    take_scanned_messages(backlog);
    FOR_EACH (Unfinished *const, transaction, ledger->replay.unfinished)
        FOR_EACH (const Operation, operation, (*transaction)->operations)
            if (operation->deed.command == KAHA_ADD && operation->home->is_topic)
                add_at_commit(backlog, (*transaction)->name,
                              (UncommittedAdd){operation->deed, operation->spot,
                                               books_home(&backlog->books, operation->home->name)});
    FOR_EACH (const Volume, volume, ledger->shelf.volumes) {
        *ARRAY_PUSH(arena, backlog->files) = volume->file;
        *ARRAY_PUSH(arena, backlog->positions) =
            (FilePosition){volume->file.id, volume->facts.used_bytes};
    }
    if (backlog->files.count)
        backlog->current = backlog->files.items[shelf_head(&ledger->shelf)].id;
    return backlog;
}

void durable_backlog_free(DurableBacklog *backlog)
{
    name_tree_clear(&backlog->transactions);
    books_close(&backlog->books);
    free(backlog);
}

/* An acknowledgement in a transaction is passed over, so its message is kept. */
static void play_deed(DurableBacklog *backlog, const Deed *deed, const char **names, Spot spot)
{
    Books *books = &backlog->books;
    const char *name = names[deed->destination];
    bool own =
        deed->subscription && str_equal(names[deed->subscription] + strlen(name) + 1, backlog->key);
    if (deed->command == KAHA_COMMIT || deed->command == KAHA_ROLLBACK) {
        end_transaction(backlog, names[deed->transaction], deed->command == KAHA_COMMIT);
    } else if (deed->command == KAHA_ADD && str_starts(name, kaha_scheme(KAHA_TOPIC))) {
        UncommittedAdd message = {*deed, spot, books_home(books, name)};
        if (deed->transaction)
            add_at_commit(backlog, names[deed->transaction], message);
        else
            add(backlog, &message);
    } else if (deed->command == KAHA_REMOVE && own && !deed->transaction) {
        Posting *posting = books_find(books, books_home(books, name), deed->id);
        if (posting)
            books_take(books, posting, NULL);
    } else if (deed->command == KAHA_SUBSCRIPTION && own && deed->marks & DEED_SUBSCRIBES) {
        subscribe(backlog, name);
    } else if (deed->command == KAHA_REMOVE_DESTINATION ||
               (deed->command == KAHA_SUBSCRIPTION && own)) {
        unsubscribe(backlog, name);
    }
}

static FilePosition *position_in(DurableBacklog *backlog, Number id)
{
    if (!FIND(&id, backlog->positions, spot_compare)) {
        *ARRAY_PUSH(backlog->books.arena, backlog->positions) = (FilePosition){.id = id};
        SORT(backlog->positions, spot_compare);
    }
    return FIND(&id, backlog->positions, spot_compare);
}

static void play_file(DurableBacklog *backlog, Number id, const Digest *digest)
{
    FilePosition *position = position_in(backlog, id);
    const char **names = digest_names(digest);
    for (size_t i = 0; i < DIGEST_COUNT(digest, DIGEST_DEEDS, Deed); i++) {
        const Deed *deed = &DIGEST_ITEMS(digest, DIGEST_DEEDS, Deed)[i];
        if (deed->offset >= position->used_bytes)
            play_deed(backlog, deed, names, spot_at(id, deed->offset));
    }
    free(names);
    for (size_t i = 0; i < DIGEST_COUNT(digest, DIGEST_FLAWS, DigestFlaw); i++) {
        const DigestFlaw *flaw = &DIGEST_ITEMS(digest, DIGEST_FLAWS, DigestFlaw)[i];
        backlog->damaged |= flaw->kind < FLAW_TAIL && flaw->offset >= position->used_bytes;
    }
    if (digest->facts.used_bytes <= position->used_bytes)
        return;
    position->used_bytes = digest->facts.used_bytes;
    if (!digest->facts.compacted_from && id > backlog->current)
        backlog->current = id;
}

/* The newest file is read first. Otherwise the broker could fill one file after it was read and
 * begin the next before that is, and a commit would be played before its messages. */
bool durable_backlog_follow(DurableBacklog *backlog, Error *error)
{
    const Shelf *shelf = &backlog->ledger->shelf;
    JournalChanges changes;
    if (!journal_changes_since(shelf->source, backlog->books.arena, shelf->directory,
                               backlog->files, backlog->current, &changes, error))
        return false;
    backlog->deleted = changes.deleted;
    Digest *digests = xcalloc(changes.written.count + 1, sizeof *digests);
    bool read = true;
    for (size_t i = changes.written.count; read && i-- > 0;)
        if (!digest_read(shelf->source, &changes.written.items[i], NULL, &digests[i], error)) {
            read = error->kind == ERROR_NOT_FOUND;
            backlog->deleted = true;
        }
    for (size_t i = 0; i < changes.written.count; i++) {
        if (read)
            play_file(backlog, changes.written.items[i].id, &digests[i]);
        digest_free(&digests[i]);
    }
    free(digests);
    kaha_source_rest(shelf->source);
    if (read) {
        backlog->files = changes.listed;
        *error = (Error){0};
    }
    return read;
}

bool durable_backlog_visit(DurableBacklog *backlog, LedgerVisitor *visit, void *context,
                           Error *error)
{
    /* A selector's verdict on the newest of these may not have been written when they were read. */
    size_t found = backlog->books.postings.count;
    bool deleted = backlog->deleted;
    if (found > backlog->visited && backlog->topics.count &&
        !durable_backlog_follow(backlog, error))
        return false;
    backlog->deleted |= deleted;
    Blocks blocks = {backlog->ledger->shelf.source, .block_bytes = LEDGER_BLOCK_BYTES};
    bool going = true;
    while (going && backlog->visited < found) {
        const Posting *posting = &backlog->books.postings.items[backlog->visited++];
        if (!posting->takers)
            continue;
        Number id = spot_file(posting->spot);
        const KahaFile *file = FIND(&id, backlog->files, spot_compare);
        KahaRecord record = {0};
        going = !file || ledger_fetch(&blocks, file->path, posting, &record, error);
        if (going && record.whole.data)
            going = visit(context, &record, error);
        else
            backlog->gone += going;
    }
    blocks_free(&blocks);
    kaha_source_rest(blocks.source);
    return going;
}

DurableBacklogState durable_backlog_state(const DurableBacklog *backlog)
{
    return (DurableBacklogState){backlog->topics.count > 0, backlog->deleted, backlog->damaged,
                                 backlog->gone};
}
