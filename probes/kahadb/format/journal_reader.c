/* The reader tries to parse a batch at each offset. Where that fails, it searches for the next
 * magic that begins an intact batch, and then classifies the bytes in between by how they start and
 * end. A running broker may be in the middle of a write, so the first flaw in a file is reported
 * only if it is still there when it has been read again. */
#include "probes/kahadb/format/journal_reader.h"

#include <string.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    REREADS = 2,                /* of a suspected flaw, which may be a write in progress */
    HOLE_MIN_ZEROS = 32 * 1024, /* after the end marker; so many zeros suggest a hole */
    HOLE_SLACK_BYTES = 16 * 1024,
    /* The search for batches ends once false headers cost this many times the file's length. */
    MAX_WASTED_PASSES = 16,
    MARKER_SLACK = 8, /* how many zeros the last batch may end with */
    PREALLOCATED_CHUNK = 1024 * 1024,
};

typedef struct {
    KahaSource *source;
    const KahaFile *file;
    JournalVisitor visitor;
    Error *error;
    bool failed;

    Buf bytes;    /* a window on the file */
    Number start; /* the file offset of the window */
    bool ended;   /* the window reaches the end of the file */
    Number wasted_bytes;
} Reader;

typedef enum { BATCH_INTACT, BATCH_NO_HEADER, BATCH_BROKEN, BATCH_BAD_CHECKSUM } BatchState;

typedef struct {
    BatchState state;
    KahaBatch batch;
    Number claimed_end; /* by the length in its header */
    Number records_end; /* where the sizes of its records stop adding up */
} BatchAttempt;

/* The bytes between an offset that has no intact batch and the next offset that has one. */
typedef struct {
    Number from;
    bool at_marker;  /* the gap starts with an end marker */
    Number next;     /* the offset of the next intact batch, or UNKNOWN */
    Number data_end; /* after the last byte that preallocation cannot have written */
    Number file_end; /* UNKNOWN if the search did not reach it */
} Gap;

static void reset_window(Reader *reader, Number offset)
{
    buf_clear(&reader->bytes);
    reader->start = offset;
    reader->ended = false;
}

/* Returns all that the window has from `offset` on: at least `length` bytes, unless the file ends
 * first. The call invalidates the spans that earlier calls returned. */
static ByteSpan window_at(Reader *reader, Number offset, size_t length)
{
    if (offset < reader->start || offset > reader->start + (Number)reader->bytes.length)
        reset_window(reader, offset);
    size_t skip = (size_t)(offset - reader->start);
    while (reader->bytes.length - skip < length && !reader->ended && !reader->failed) {
        if (skip)
            buf_drop_front(&reader->bytes, skip);
        skip = 0;
        reader->start = offset;
        reader->failed = !kaha_read_next(reader->source, reader->file, reader->visitor.next,
                                         offset + (Number)reader->bytes.length, &reader->bytes,
                                         &reader->ended, reader->error);
    }
    return (ByteSpan){bytes_of(&reader->bytes).data + skip, reader->bytes.length - skip};
}

static bool has_marker(Reader *reader, Number offset)
{
    ByteSpan bytes = offset < 0 ? (ByteSpan){0} : window_at(reader, offset, KAHA_MARKER_BYTES);
    return bytes.length >= KAHA_MARKER_BYTES &&
           memcmp(bytes.data, KAHA_END_MARKER, KAHA_MARKER_BYTES) == 0;
}

/* Returns how far into the batch at `offset` the records' sizes add up, to `end` at most. The
 * window grows only by records whose two length fields agree, so a wrong length costs no memory. */
static size_t follow_records(Reader *reader, Number offset, size_t end)
{
    size_t at = KAHA_BATCH_HEADER_BYTES;
    while (at < end) {
        ByteSpan bytes = window_at(reader, offset, at + KAHA_RECORD_PEEK_BYTES);
        bytes_take(&bytes, at);
        size_t size = kaha_record_size(bytes);
        if (!size || size > end - at || window_at(reader, offset, at + size).length < at + size)
            break;
        at += size;
    }
    return at;
}

/* Whether follow_records() stopped only at the size limit, which must not be reported as damage. */
static bool is_too_large(Reader *reader, Number offset, size_t followed, size_t end)
{
    if (end <= KAHA_MAX_BATCH_BYTES || offset + (Number)end > reader->file->bytes)
        return false;
    size_t size =
        kaha_record_size(window_at(reader, offset + (Number)followed, KAHA_RECORD_PEEK_BYTES));
    return followed + size > KAHA_MAX_BATCH_BYTES && followed + size <= end;
}

static BatchAttempt try_batch(Reader *reader, Number offset)
{
    ByteSpan header = window_at(reader, offset, KAHA_BATCH_HEADER_BYTES);
    if (header.length < KAHA_BATCH_HEADER_BYTES ||
        memcmp(header.data, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES) != 0)
        return (BatchAttempt){.state = BATCH_NO_HEADER};
    bytes_take(&header, KAHA_MAGIC_BYTES);
    size_t length = kaha_take_uint(&header, 4), end = KAHA_BATCH_HEADER_BYTES + length;
    uint64_t checksum = kaha_take_uint(&header, 8);
    size_t followed = follow_records(reader, offset, MIN(end, KAHA_MAX_BATCH_BYTES));
    BatchAttempt attempt = {BATCH_BROKEN, .claimed_end = offset + (Number)end,
                            .records_end = offset + (Number)followed};
    if (is_too_large(reader, offset, followed, end))
        reader->failed = !FAIL(reader->error, ERROR_TOO_LARGE,
                               "%s has a batch over %d MiB, which amqtop does not read; %s",
                               reader->file->path, KAHA_MAX_BATCH_BYTES >> 20,
                               "have its messages consumed, so that the broker deletes the file");
    if (!length || followed != end) {
        reader->wasted_bytes += (Number)followed;
        return attempt;
    }
    const uint8_t *start = window_at(reader, offset, end).data;
    const uint8_t *records = start + KAHA_BATCH_HEADER_BYTES;
    attempt.batch = (KahaBatch){offset, {start, end}, {records, length}, checksum != 0};
    bool matches = !checksum || checksum == adler32_z(1, records, length);
    attempt.state = matches ? BATCH_INTACT : BATCH_BAD_CHECKSUM;
    reader->wasted_bytes += matches ? 0 : (Number)length;
    return attempt;
}

static size_t without_last_zeros(const uint8_t *bytes, size_t length)
{
    if (length && !bytes[0] && memcmp(bytes, bytes + 1, length - 1) == 0)
        return 0;
    while (length && !bytes[length - 1])
        length--;
    return length;
}

/* Returns `length` less the last bytes that preallocation may have written: zeros, and with the
 * strategy chunked_zeros an end marker at the start of each chunk. `bytes` is at `offset`. */
static size_t without_preallocation(const uint8_t *bytes, size_t length, Number offset)
{
    while ((length = without_last_zeros(bytes, length))) {
        Number in_chunk = (offset + (Number)length - 1) % PREALLOCATED_CHUNK;
        if (in_chunk >= KAHA_MARKER_BYTES ||
            bytes[length - 1] != (uint8_t)KAHA_END_MARKER[in_chunk])
            break;
        length--;
    }
    return length;
}

/* Moves `*at` to the next batch magic and returns true. If the window has no magic, it moves `*at`
 * past the bytes that were searched and returns false. */
static bool skip_to_magic(Reader *reader, Number *at, Gap *gap)
{
    ByteSpan bytes = window_at(reader, *at, 2 * KAHA_MAGIC_BYTES);
    bool within_budget = reader->wasted_bytes <= MAX_WASTED_PASSES * reader->file->bytes;
    const uint8_t *magic =
        within_budget && without_last_zeros(bytes.data, bytes.length)
            ? memmem(bytes.data, bytes.length, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES)
            : NULL;
    size_t held_back = reader->ended ? KAHA_MARKER_BYTES : KAHA_MAGIC_BYTES;
    size_t passed = magic ? (size_t)(magic - bytes.data) : MAX(bytes.length, held_back) - held_back;
    size_t data_bytes = without_preallocation(bytes.data, passed, *at);
    if (data_bytes)
        gap->data_end = *at + (Number)data_bytes;
    if (!magic && reader->ended)
        gap->file_end = *at + (Number)bytes.length;
    *at += (Number)passed;
    return magic != NULL;
}

/* Whether the rest of the file is a hole: the file has no blocks but those up to `data_end`, and
 * the one with the end marker that preallocation wrote. */
static bool is_hole(const Reader *reader, Number data_end, Number zeros_end)
{
    return !reader->visitor.read_holes && zeros_end >= data_end + HOLE_MIN_ZEROS &&
           reader->file->allocated_bytes <= data_end + HOLE_SLACK_BYTES;
}

static Gap find_next_batch(Reader *reader, Number from)
{
    bool at_marker = has_marker(reader, from);
    Number at = from + (at_marker ? KAHA_MARKER_BYTES : 0);
    Gap gap = {from, at_marker, UNKNOWN, at, UNKNOWN};
    while (!reader->failed && !known(gap.file_end)) {
        if (!skip_to_magic(reader, &at, &gap)) {
            if (at_marker && is_hole(reader, gap.data_end, at))
                break;
        } else if (at > from && try_batch(reader, at).state == BATCH_INTACT) {
            gap.next = at;
            break;
        } else {
            at++;
        }
    }
    return gap;
}

/* A broker writes a batch and its end marker at once, so data that ends in a marker is complete. */
static bool is_half_written(Reader *reader, Number offset, const Gap *gap)
{
    Number data_bytes = gap->data_end - offset;
    size_t length = data_bytes < KAHA_MAGIC_BYTES ? (size_t)data_bytes : KAHA_MAGIC_BYTES;
    ByteSpan header = window_at(reader, offset, length);
    if (header.length < length || memcmp(header.data, KAHA_BATCH_MAGIC, length) != 0)
        return false;
    Number last = gap->file_end - KAHA_MARKER_BYTES;
    return !has_marker(reader, gap->data_end - KAHA_MARKER_BYTES) &&
           !(last - gap->data_end <= MARKER_SLACK && has_marker(reader, last));
}

/* Fills in `flaw`. Returns false if the gap is only the normal end of the file. */
static bool classify_flaw(Reader *reader, const BatchAttempt *attempt, const Gap *gap, Flaw *flaw)
{
    Number offset = gap->from;
    FlawKind plain = attempt->state == BATCH_BAD_CHECKSUM ? FLAW_CHECKSUM : FLAW_UNREADABLE;
    *flaw = (Flaw){plain, .offset = offset, .length = gap->data_end - offset};
    if (known(gap->next)) {
        bool overlaps = gap->next < attempt->claimed_end && gap->next != attempt->records_end;
        flaw->kind = gap->at_marker || overlaps ? FLAW_OVERWRITTEN : plain;
        flaw->length = gap->next - offset;
        return true;
    }
    if (gap->at_marker) {
        flaw->kind = FLAW_LEFTOVER;
        return flaw->length > KAHA_MARKER_BYTES;
    }
    Number rest = gap->file_end - offset;
    if (!flaw->length && (rest == 0 || rest > 2 * KAHA_MARKER_BYTES))
        return false;
    if (is_half_written(reader, offset, gap))
        flaw->kind = FLAW_TAIL;
    if (rest - flaw->length <= KAHA_MARKER_BYTES || !flaw->length)
        flaw->length = rest;
    return true;
}

static void read_batches(Reader *reader, bool *has_end_marker)
{
    const JournalVisitor *visitor = &reader->visitor;
    int rereads = 0;
    bool confirmed = false; /* the file has a flaw, so later flaws need no reread */
    for (Number offset = 0; known(offset) && !reader->failed;) {
        BatchAttempt attempt = try_batch(reader, offset);
        if (attempt.state == BATCH_INTACT) {
            if (!reader->failed)
                reader->failed = !visitor->batch(visitor->context, &attempt.batch, reader->error);
            offset = attempt.claimed_end;
            rereads = 0;
            continue;
        }
        Gap gap = find_next_batch(reader, offset);
        *has_end_marker = gap.at_marker;
        Flaw flaw;
        if (reader->failed || !classify_flaw(reader, &attempt, &gap, &flaw))
            return;
        if (!confirmed && rereads++ < REREADS) {
            reset_window(reader, offset);
            continue;
        }
        confirmed = true;
        if (visitor->flaw)
            visitor->flaw(visitor->context, flaw.kind, flaw.offset, flaw.length);
        offset = gap.next;
    }
}

bool kaha_read_journal(KahaSource *source, const KahaFile *file, JournalVisitor visitor,
                       bool *has_end_marker, Error *error)
{
    if (file->bytes > INT32_MAX)
        return FAIL(error, ERROR_TOO_LARGE, "%s is over 2 GiB, which no journal file can be; %s",
                    file->path, "move it out of the store");
    Reader reader = {source, file, visitor, .error = error};
    *has_end_marker = false;
    read_batches(&reader, has_end_marker);
    buf_free(&reader.bytes);
    return !reader.failed;
}
