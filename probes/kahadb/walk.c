#include "probes/kahadb/walk.h"

#include <string.h>
#include <zlib.h>

enum {
    SECOND_LOOKS = 2,       /* at what seems a flaw, and may be a write in progress */
    HOLE_PROOF = 32 * 1024, /* zeros after the end marker that make the rest of a file a hole */
    SPARE_BLOCKS = 16 * 1024,
    FUTILE_CHECKSUMS = 16, /* times the file's length: past that, it is made of false heads */
    MARKER_SLACK = 8,      /* zeros that a last batch may end with */
    PREALLOCATED_CHUNK = 1024 * 1024,
};

typedef struct {
    KahaSource *source;
    const KahaFile *file;
    KahaWalker walker;
    Error *error;
    bool failed;

    Buf bytes;    /* a window on the file */
    Number start; /* its offset */
    bool ended;   /* it reaches the file's end */
    Number futile_bytes;
} Walk;

typedef enum { BATCH_INTACT, BATCH_NO_HEAD, BATCH_BROKEN, BATCH_WRONG_SUM } BatchState;

typedef struct {
    BatchState state;
    KahaBatch batch;
    Number claimed_end; /* by its head */
    Number records_end; /* where its records stop adding up */
} Attempt;

/* What lies between a place that is no intact batch and the next that is. */
typedef struct {
    Number from;
    bool at_marker;  /* it starts with an end marker */
    Number next;     /* or UNKNOWN */
    Number ink_end;  /* after the last byte that is not 0, but for preallocated end markers */
    Number file_end; /* UNKNOWN if it was not reached */
} Gap;

static void forget(Walk *walk, Number offset)
{
    buf_clear(&walk->bytes);
    walk->start = offset;
    walk->ended = false;
}

/* All that the window has from `offset` on: at least `length` bytes, unless the file ends first.
 * Earlier views may move. */
static ByteSpan view(Walk *walk, Number offset, size_t length)
{
    if (offset < walk->start || offset > walk->start + (Number)walk->bytes.length)
        forget(walk, offset);
    size_t skip = (size_t)(offset - walk->start);
    while (walk->bytes.length - skip < length && !walk->ended && !walk->failed) {
        if (skip)
            buf_drop_front(&walk->bytes, skip);
        skip = 0;
        walk->start = offset;
        walk->failed = !kaha_read_on(walk->source, walk->file, walk->walker.next,
                                     offset + (Number)walk->bytes.length, &walk->bytes,
                                     &walk->ended, walk->error);
    }
    return (ByteSpan){bytes_of(&walk->bytes).data + skip, walk->bytes.length - skip};
}

static bool has_marker(Walk *walk, Number offset)
{
    ByteSpan bytes = offset < 0 ? (ByteSpan){0} : view(walk, offset, KAHA_MARKER_BYTES);
    return bytes.length >= KAHA_MARKER_BYTES &&
           memcmp(bytes.data, KAHA_END_MARKER, KAHA_MARKER_BYTES) == 0;
}

/* The window grows only by records whose two lengths agree, so a wrong length costs no memory. */
static size_t follow_records(Walk *walk, Number offset, size_t end)
{
    size_t at = KAHA_BATCH_HEAD;
    while (at < end) {
        ByteSpan bytes = view(walk, offset, at + KAHA_RECORD_PEEK);
        bytes_take(&bytes, at);
        size_t size = kaha_record_size(bytes);
        if (!size || size > end - at || view(walk, offset, at + size).length < at + size)
            break;
        at += size;
    }
    return at;
}

/* Whether `followed` stopped only at the limit. Such a batch must not be taken for damage. */
static bool is_too_large(Walk *walk, Number offset, size_t followed, size_t end)
{
    if (end <= KAHA_LARGEST_BATCH || offset + (Number)end > walk->file->bytes)
        return false;
    size_t size = kaha_record_size(view(walk, offset + (Number)followed, KAHA_RECORD_PEEK));
    return followed + size > KAHA_LARGEST_BATCH && followed + size <= end;
}

static Attempt try_batch(Walk *walk, Number offset)
{
    ByteSpan head = view(walk, offset, KAHA_BATCH_HEAD);
    if (head.length < KAHA_BATCH_HEAD || memcmp(head.data, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES) != 0)
        return (Attempt){.state = BATCH_NO_HEAD};
    bytes_take(&head, KAHA_MAGIC_BYTES);
    size_t length = kaha_take(&head, 4), end = KAHA_BATCH_HEAD + length;
    uint64_t checksum = kaha_take(&head, 8);
    size_t followed =
        follow_records(walk, offset, end < KAHA_LARGEST_BATCH ? end : KAHA_LARGEST_BATCH);
    Attempt attempt = {BATCH_BROKEN, .claimed_end = offset + (Number)end,
                       .records_end = offset + (Number)followed};
    if (is_too_large(walk, offset, followed, end))
        walk->failed = !FAIL(walk->error, ERROR_TOO_LARGE,
                             "%s has a batch over %d MiB, which amqtop does not read; %s",
                             walk->file->path, KAHA_LARGEST_BATCH >> 20,
                             "have its messages consumed, so that the broker deletes the file");
    if (!length || followed != end) {
        walk->futile_bytes += (Number)followed;
        return attempt;
    }
    const uint8_t *start = view(walk, offset, end).data;
    attempt.batch =
        (KahaBatch){offset, {start, end}, {start + KAHA_BATCH_HEAD, length}, checksum != 0};
    bool right = !checksum || checksum == adler32_z(1, start + KAHA_BATCH_HEAD, length);
    attempt.state = right ? BATCH_INTACT : BATCH_WRONG_SUM;
    walk->futile_bytes += right ? 0 : (Number)length;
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

/* The length without the last bytes that preallocation may have written: zeros, and with the
 * strategy chunked_zeros an end marker at the start of each chunk. `offset` is that of `bytes`. */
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

/* Moves `*at` to the next magic, and gives true; or as far as the window shows none. */
static bool pass_over(Walk *walk, Number *at, Gap *gap)
{
    ByteSpan bytes = view(walk, *at, 2 * KAHA_MAGIC_BYTES);
    bool hopeful = walk->futile_bytes <= FUTILE_CHECKSUMS * walk->file->bytes;
    const uint8_t *magic =
        hopeful && without_last_zeros(bytes.data, bytes.length)
            ? memmem(bytes.data, bytes.length, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES)
            : NULL;
    size_t held_back = walk->ended ? KAHA_MARKER_BYTES : KAHA_MAGIC_BYTES;
    size_t passed = magic                      ? (size_t)(magic - bytes.data)
                    : bytes.length > held_back ? bytes.length - held_back
                                               : 0;
    size_t ink = without_preallocation(bytes.data, passed, *at);
    if (ink)
        gap->ink_end = *at + (Number)ink;
    if (!magic && walk->ended)
        gap->file_end = *at + (Number)bytes.length;
    *at += (Number)passed;
    return magic != NULL;
}

/* Whether the file has no blocks but those up to `ink_end`, and that of its last end marker. */
static bool is_hole(const Walk *walk, Number ink_end, Number zeros_end)
{
    return !walk->walker.thorough && zeros_end >= ink_end + HOLE_PROOF &&
           walk->file->allocated_bytes <= ink_end + SPARE_BLOCKS;
}

static Gap find_next_batch(Walk *walk, Number from)
{
    bool at_marker = has_marker(walk, from);
    Number at = from + (at_marker ? KAHA_MARKER_BYTES : 0);
    Gap gap = {from, at_marker, UNKNOWN, at, UNKNOWN};
    while (!walk->failed && !known(gap.file_end)) {
        if (!pass_over(walk, &at, &gap)) {
            if (at_marker && is_hole(walk, gap.ink_end, at))
                break;
        } else if (at > from && try_batch(walk, at).state == BATCH_INTACT) {
            gap.next = at;
            break;
        } else {
            at++;
        }
    }
    return gap;
}

/* A write is one batch and its end marker, so what ends in a marker was written whole. */
static bool is_half_written(Walk *walk, Number offset, const Gap *gap)
{
    Number inked = gap->ink_end - offset;
    size_t length = inked < KAHA_MAGIC_BYTES ? (size_t)inked : KAHA_MAGIC_BYTES;
    ByteSpan head = view(walk, offset, length);
    if (head.length < length || memcmp(head.data, KAHA_BATCH_MAGIC, length) != 0)
        return false;
    Number last = gap->file_end - KAHA_MARKER_BYTES;
    return !has_marker(walk, gap->ink_end - KAHA_MARKER_BYTES) &&
           !(last - gap->ink_end <= MARKER_SLACK && has_marker(walk, last));
}

/* Gives false for a clean end. */
static bool name_flaw(Walk *walk, const Attempt *attempt, const Gap *gap, Flaw *flaw)
{
    Number offset = gap->from;
    bool at_marker = gap->at_marker;
    FlawKind plain = attempt->state == BATCH_WRONG_SUM ? FLAW_CHECKSUM : FLAW_UNREADABLE;
    *flaw = (Flaw){plain, .offset = offset, .length = gap->ink_end - offset};
    if (known(gap->next)) {
        bool overlaps = gap->next < attempt->claimed_end && gap->next != attempt->records_end;
        flaw->kind = at_marker || overlaps ? FLAW_OVERWRITTEN : plain;
        flaw->length = gap->next - offset;
        return true;
    }
    if (at_marker) {
        flaw->kind = FLAW_LEFTOVER;
        return flaw->length > KAHA_MARKER_BYTES;
    }
    Number rest = gap->file_end - offset;
    if (!flaw->length && (rest == 0 || rest > 2 * KAHA_MARKER_BYTES))
        return false;
    if (is_half_written(walk, offset, gap))
        flaw->kind = FLAW_TAIL;
    if (rest - flaw->length <= KAHA_MARKER_BYTES || !flaw->length)
        flaw->length = rest;
    return true;
}

static void walk_batches(Walk *walk, bool *marked)
{
    int looks = 0;
    bool confirmed = false; /* the file has a flaw, so the next needs no second look */
    for (Number offset = 0; known(offset) && !walk->failed;) {
        Attempt attempt = try_batch(walk, offset);
        if (attempt.state == BATCH_INTACT) {
            walk->failed = walk->failed ||
                           !walk->walker.batch(walk->walker.context, &attempt.batch, walk->error);
            offset = attempt.claimed_end;
            looks = 0;
            continue;
        }
        Gap gap = find_next_batch(walk, offset);
        *marked = gap.at_marker;
        Flaw flaw;
        if (walk->failed || !name_flaw(walk, &attempt, &gap, &flaw))
            return;
        if (!confirmed && looks++ < SECOND_LOOKS) {
            forget(walk, offset);
            continue;
        }
        confirmed = true;
        walk->walker.flaw(walk->walker.context, flaw.kind, flaw.offset, flaw.length);
        offset = gap.next;
    }
}

bool kaha_walk(KahaSource *source, const KahaFile *file, KahaWalker walker, bool *marked,
               Error *error)
{
    if (file->bytes > INT32_MAX)
        return FAIL(error, ERROR_TOO_LARGE, "%s is over 2 GiB, which no journal file can be; %s",
                    file->path, "move it out of the store");
    Walk walk = {source, file, walker, .error = error};
    *marked = false;
    walk_batches(&walk, marked);
    buf_free(&walk.bytes);
    return !walk.failed;
}
