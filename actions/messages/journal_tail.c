#include "actions/messages/journal_tail.h"

#include "probes/base/str.h"
#include "probes/kahadb/format/journal_reader.h"

bool journal_tail_mark(JournalTail *tail, const char *path, Error *error)
{
    JournalListing *listing = ARRAY_PUSH(tail->arena, tail->listings);
    listing->path = arena_strdup(tail->arena, path);
    return kaha_list_files(tail->source, tail->arena, listing->path, &listing->files, error);
}

typedef struct {
    RecordVisitor *visit;
    void *context;
} Reader;

static bool visit_batch(void *context, const KahaBatch *batch, Error *error)
{
    const Reader *reader = context;
    (void)error;
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        if (kaha_next_record(&rest, &record))
            reader->visit(reader->context, &record);
    return true;
}

static Number last_written(KahaFiles files)
{
    const KahaFile *last = NULL;
    FOR_EACH (const KahaFile, file, files)
        last = !last || file->written_at >= last->written_at ? file : last;
    return last ? last->id : 1;
}

bool journal_tail_read(JournalTail *tail, const char *path, RecordVisitor *visit, void *context,
                       Error *error)
{
    KahaFiles before = {0};
    FOR_EACH (const JournalListing, listing, tail->listings)
        if (str_equal(listing->path, path))
            before = listing->files;
    JournalChanges changes;
    if (!journal_changes_since(tail->source, tail->arena, path, before, last_written(before),
                               &changes, error))
        return false;
    tail->deleted |= changes.deleted;
    FOR_EACH (const KahaFile, file, changes.written) {
        JournalVisitor visitor = {visit_batch, .context = &(Reader){visit, context}};
        if (kaha_read_journal(tail->source, file, visitor, &(bool){false}, error))
            continue;
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        tail->deleted = true;
    }
    return true;
}
