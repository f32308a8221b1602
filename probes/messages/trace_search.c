#include "probes/messages/trace_search.h"

#include <sys/param.h>

#include "probes/base/name_tree.h"
#include "probes/base/str.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/messages/text_search.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/properties.h"

typedef struct {
    Arena *arena;
    TraceSearch *search;
    Trace *trace;
    const TextSearch *text; /* NULL if the query is an id */
    NameTree ids;           /* of TracedIds */
    size_t messages;
    bool found_earlier_id; /* so records that have been passed may belong to a message too */
    WallTime earliest;     /* arrival in the file that is being read */
} Searcher;

/* An id ends with the numbers of its session, its producer and itself. Anything shorter is searched
 * for as text, which finds all the messages of a connection. */
static bool is_message_id(Arena *arena, const char *query)
{
    Strings parts = str_split(arena, query, ":");
    for (size_t i = 1; i <= 3; i++)
        if (parts.count < 5 || !known(number_parse(parts.items[parts.count - i], 10)))
            return false;
    return str_starts(query, "ID:");
}

static bool add_id(Searcher *searcher, const char *id, size_t message)
{
    if (!id || name_tree_find(&searcher->ids, id))
        return false;
    TracedId *traced = ARENA_NEW(searcher->arena, TracedId);
    *traced = (TracedId){arena_strdup(searcher->arena, id), message};
    name_tree_add(&searcher->ids, traced);
    *ARRAY_PUSH(searcher->arena, searcher->search->ids) = traced;
    return true;
}

static const TracedId *find_id(const Searcher *searcher, const char *id)
{
    return id ? name_tree_find(&searcher->ids, id) : NULL;
}

static bool matches_text(Searcher *searcher, Arena *scratch, const JmsMessage *message)
{
    Tristate found = searcher->text ? text_search_match(searcher->text, scratch, message) : NO;
    searcher->search->unsearched += found == TRI_UNKNOWN;
    searcher->trace->more_matches += found == YES && searcher->messages == TRACE_MOST_MESSAGES;
    return found == YES && searcher->messages < TRACE_MOST_MESSAGES;
}

static void search_message(Searcher *searcher, Arena *scratch, const char *key,
                           const JmsMessage *message)
{
    const char *previous = properties_text(scratch, message->properties, ORIGINAL_ID_PROPERTY);
    const char *first =
        previous ? properties_text(scratch, message->properties, FIRST_ID_PROPERTY) : NULL;
    const char *ids[] = {key, message->id.alias ? jms_id_text(scratch, &message->id) : NULL,
                         previous, first};
    const TracedId *known_id = NULL;
    for (size_t i = 0; !known_id && i < COUNT_OF(ids); i++)
        known_id = find_id(searcher, ids[i]);
    if (!known_id && !matches_text(searcher, scratch, message))
        return;
    size_t number = known_id ? known_id->message : searcher->messages++;
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (add_id(searcher, ids[i], number) && (ids[i] == previous || ids[i] == first))
            searcher->found_earlier_id = true;
}

static void search_record(Searcher *searcher, const KahaRecord *record)
{
    if (record->command != KAHA_ADD && record->command != KAHA_UPDATE)
        return;
    Arena *scratch = arena_new();
    JmsMessage message;
    if (codec_read_message(scratch, record->payload, &message)) {
        ByteSpan key = bytes_copy(scratch, record->message_id);
        search_message(searcher, scratch, (const char *)key.data, &message);
        if (record->command == KAHA_ADD && message.broker_in > 0)
            searcher->earliest = MIN(searcher->earliest, message.broker_in);
    } else {
        searcher->search->unsearched++;
    }
    arena_free(scratch);
}

static bool search_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Searcher *searcher = context;
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        if (kaha_next_record(&rest, &record))
            search_record(searcher, &record);
        else
            searcher->search->flaws++;
    return true;
}

static void count_flaw(void *searcher, FlawKind kind, Number offset, Number length)
{
    (void)offset, (void)length;
    ((Searcher *)searcher)->search->flaws += kind != FLAW_TAIL && kind != FLAW_LEFTOVER;
}

/* `previous` is the id of the last file that was read, or 0. A file was begun no later than its
 * first message arrived, or than it was last written to. */
static void extend_span(JournalSpan *span, Number previous, const KahaFile *file, WallTime earliest)
{
    if (earliest != INT64_MAX)
        span->oldest = known(span->oldest) ? MIN(span->oldest, earliest) : earliest;
    if (file->id != previous + 1) {
        span->never_cleaned = false;
        span->complete_since = MIN(earliest, file->written_at);
    }
}

static bool search_store(Searcher *searcher, KahaSource *source, const char *path, Error *error)
{
    KahaFiles files;
    if (!kaha_list_files(source, searcher->arena, path, &files, error))
        return false;
    JournalSpan span = {path, UNKNOWN, UNKNOWN, true};
    Number done = 0, total = 0, previous = 0;
    FOR_EACH (const KahaFile, file, files)
        total += MIN(file->allocated_bytes, file->bytes);
    FOR_EACH (const KahaFile, file, files) {
        kaha_set_progress(source, done, total);
        done += MIN(file->allocated_bytes, file->bytes);
        searcher->earliest = INT64_MAX;
        JournalVisitor visitor = {search_batch, count_flaw, searcher,
                                  .next = file + 1 < files.items + files.count ? file + 1 : NULL};
        bool read = kaha_read_journal(source, file, visitor, &(bool){false}, error);
        if (!read && error->kind != ERROR_NOT_FOUND)
            return false;
        *error = (Error){0};
        if (read)
            extend_span(&span, previous, file, searcher->earliest);
        previous = read ? file->id : previous;
    }
    *ARRAY_PUSH(searcher->arena, searcher->trace->stores) = span;
    return true;
}

static bool search_stores(Searcher *searcher, KahaSource *source, KahaStores stores, Error *error)
{
    searcher->search->flaws = searcher->search->unsearched = searcher->trace->more_matches = 0;
    searcher->trace->stores.count = 0;
    FOR_EACH (const KahaStore, store, stores)
        if (!search_store(searcher, source, store->path, error))
            return false;
    return true;
}

bool trace_search(Arena *arena, KahaSource *source, KahaStores stores, const char *query,
                  TraceSearch *search, Trace *trace, Error *error)
{
    *search = (TraceSearch){0};
    Searcher searcher = {arena, search, trace, .text = NULL};
    if (is_message_id(arena, query))
        add_id(&searcher, query, searcher.messages++);
    else
        searcher.text = text_search_compile(arena, query);
    bool ok = search_stores(&searcher, source, stores, error) &&
              (!searcher.found_earlier_id || search_stores(&searcher, source, stores, error));
    name_tree_clear(&searcher.ids);
    return ok;
}
