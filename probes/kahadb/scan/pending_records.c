#include "probes/kahadb/scan/pending_records.h"

#include <sys/param.h>

enum {
    WINDOW_BYTES = 4 * 1024 * 1024, /* one read over SSH */
    GAP_BYTES = 512 * 1024,         /* skipping less than this costs more than reading it */
};

/* One read: a range of one file, which has the messages from `first` up to `end`. */
typedef struct {
    size_t first, end;
    JournalPos from, to;
} Window;

KahaRecord pending_record_parse(ByteSpan bytes, const PendingMessage *message)
{
    KahaRecord record;
    bool same = bytes.length && kaha_next_record(&bytes, &record) &&
                (record.command == KAHA_ADD || record.command == KAHA_UPDATE) &&
                fingerprints_equal(fingerprint_of(record.message_id), message->id);
    return same ? record : (KahaRecord){0};
}

static const PendingMessage *message_at(const PendingRecords *request, size_t step)
{
    size_t index = request->backwards ? request->count - 1 - step : step;
    return &request->set->messages.items[request->messages[index]];
}

/* Transactions take effect in the order of their commits, so a window may grow at either end. */
static Window window_from(const PendingRecords *request, size_t first)
{
    Window window = {first, first, .from = 0};
    for (; window.end < request->count; window.end++) {
        const PendingMessage *message = message_at(request, window.end);
        JournalPos from = message->pos, to = from + message->size;
        if (window.end > first) {
            from = MIN(from, window.from);
            to = MAX(to, window.to);
            if (to - from > MIN(window.to - window.from + message->size + GAP_BYTES, WINDOW_BYTES))
                break;
        }
        window.from = from;
        window.to = to;
    }
    return window;
}

static FileRange range_of(const PendingRecords *request, Window window)
{
    return (FileRange){journal_set_find(request->journals, pos_file(window.from))->file.path,
                       pos_offset(window.from), window.to - window.from};
}

/* A file that has been deleted gives no bytes. */
static bool read_window(const PendingRecords *request, Window window, Buf *bytes, Error *error)
{
    FileRange range = range_of(request, window);
    buf_clear(bytes);
    if (kaha_read(request->journals->source, range.path, range.offset, range.length, bytes, error))
        return true;
    if (error->kind != ERROR_NOT_FOUND)
        return false;
    *error = (Error){0};
    return true;
}

static bool visit_window(const PendingRecords *request, Window window, ByteSpan bytes, Error *error)
{
    for (size_t step = window.first; step < window.end; step++) {
        const PendingMessage *message = message_at(request, step);
        ByteSpan rest = bytes;
        bytes_take(&rest, message->pos - window.from);
        KahaRecord record = pending_record_parse(bytes_take(&rest, message->size), message);
        if (!request->visit(request->context, &record, error))
            return false;
    }
    return true;
}

bool pending_records_read(const PendingRecords *request, Error *error)
{
    Buf bytes = {0};
    bool ok = true;
    for (Window window = window_from(request, 0); ok && window.first < request->count;) {
        Window next = window_from(request, window.end);
        ok = read_window(request, window, &bytes, error);
        if (ok && next.first < request->count)
            kaha_prefetch(request->journals->source, range_of(request, next));
        ok = ok && visit_window(request, window, bytes_of(&bytes), error);
        window = next;
    }
    buf_free(&bytes);
    return ok;
}
