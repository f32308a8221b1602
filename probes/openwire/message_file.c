#include "probes/openwire/message_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/sort.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/link/socket.h"
#include "probes/openwire/message_line.h"

enum { READ_SIZE = 64 * 1024, WRITE_AT = 256 * 1024, COUNT_WIDTH = 12 };

#define BOM "\xef\xbb\xbf"
#define USE_ORIGINAL "; use the file as amqtop wrote it"

/* Writing */

/* The size of the file at some moment. */
typedef struct {
    off_t bytes;
    Number lines, messages;
} Extent;

struct MessageWriter {
    Arena *arena;
    const char *path, *id;
    int fd;
    Buf origin;  /* the part of the header that never changes */
    Buf pending; /* lines that have yet to be written */
    JsonOut line;
    Extent added, synced; /* `added.bytes` leaves out what is waiting */
    Number settled;
    ARRAY(MessageRange) stayed; /* not yet written */
};

static void put_subscription(JsonOut *out, const JmsSubscription *subscription)
{
    json_begin_object(out, "subscription");
    json_put_text(out, "client_id", subscription->client_id);
    json_put_text(out, "name", subscription->name);
    json_put_text(out, "topic", subscription->topic);
    json_put_text(out, "selector", subscription->selector);
    json_put_flag(out, "no_local", tristate(subscription->no_local));
    json_end_object(out);
}

static Buf describe_origin(const char *id, const MessageOrigin *origin)
{
    JsonOut out = {.depth = 1, .has_member = true};
    json_put_text(&out, "id", id);
    json_put_time(&out, "made_at", clock_wall());
    json_put_text(&out, "made_by", origin->made_by);
    json_put_text(&out, "pair", origin->pair);
    json_put_text(&out, "broker", origin->broker);
    json_put_text(&out, "source", origin->source);
    json_put_flag(&out, "removes", tristate(origin->removes));
    if (origin->subscription.client_id)
        put_subscription(&out, &origin->subscription);
    json_end_object(&out);
    return out.text;
}

static bool write_at(int fd, const Buf *bytes, off_t offset)
{
    for (size_t done = 0; done < bytes->length;) {
        ssize_t length = pwrite(fd, bytes->data + done, bytes->length - done, offset + (off_t)done);
        if (length < 0)
            return false;
        done += (size_t)length;
    }
    return true;
}

static void add_checksum(Buf *line, const char *id)
{
    memcpy(line->data, message_line_checksum(id, line->data, line->length).text, CHECKSUM_LENGTH);
    buf_add_text(line, "\n");
}

/* The header always has the same length, and the part that changes is within the first sector. So a
 * crash leaves either the old header or the new one. */
static bool write_header(MessageWriter *writer, Number settled, bool finished)
{
    Buf header = {0};
    buf_printf(&header,
               "%*s\"format\": \"%s\", \"version\": %d, \"finished\": %5s, \"lines\": %*" PRId64
               ", \"messages\": %*" PRId64 ", \"settled\": %*" PRId64 "%s",
               CHECKSUM_LENGTH, "", MESSAGE_FORMAT, MESSAGE_FORMAT_VERSION,
               finished ? "true" : "false", COUNT_WIDTH, writer->added.lines, COUNT_WIDTH,
               writer->added.messages, COUNT_WIDTH, settled, writer->origin.data);
    add_checksum(&header, "");
    if (!writer->added.bytes)
        writer->added.bytes = (off_t)header.length;
    bool written = write_at(writer->fd, &header, 0) && fdatasync(writer->fd) == 0;
    buf_free(&header);
    return written;
}

static bool fail_to_write(const char *path, Error *error)
{
    const char *fix = errno == EEXIST                      ? "; name a file that is not there yet"
                      : errno == ENOSPC || errno == EDQUOT ? "; free some space on that disk"
                                                           : "";
    return FAIL(error, ERROR_FAILED, "cannot write %s: %s%s", path, strerror(errno), fix);
}

MessageWriter *message_writer_open(const char *path, const MessageOrigin *origin, Error *error)
{
    char token[TOKEN_SIZE];
    token_make(token);
    Arena *arena = arena_new();
    MessageWriter *writer = ARENA_NEW(arena, MessageWriter);
    *writer = (MessageWriter){arena, arena_strdup(arena, path),
                              arena_strdup(arena, str_after(token, "amqtop-")), .added.lines = 1};
    writer->origin = describe_origin(writer->id, origin);
    writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (writer->fd >= 0 && write_header(writer, 0, false) && state_sync_directory(path)) {
        flock(writer->fd, LOCK_EX | LOCK_NB); /* tells a reader that the writer is alive */
        writer->synced = writer->added;
        return writer;
    }
    fail_to_write(path, error);
    if (writer->fd >= 0)
        unlink(path);
    message_writer_free(writer);
    return NULL;
}

void message_writer_free(MessageWriter *writer)
{
    if (!writer)
        return;
    socket_close(&writer->fd);
    buf_free(&writer->origin);
    buf_free(&writer->pending);
    buf_free(&writer->line.text);
    arena_free(writer->arena);
}

static JsonOut *begin_line(MessageWriter *writer)
{
    JsonOut *line = &writer->line;
    buf_clear(&line->text);
    json_begin_object(line, NULL);
    json_put_text(line, "crc", "00000000");
    json_put_number(line, "line", ++writer->added.lines);
    return line;
}

static void end_line(MessageWriter *writer)
{
    JsonOut *line = &writer->line;
    json_end_object(line);
    line->has_member = false;
    add_checksum(&line->text, writer->id);
    buf_add(&writer->pending, line->text.data, line->text.length);
}

static bool write_pending(MessageWriter *writer)
{
    bool written = write_at(writer->fd, &writer->pending, writer->added.bytes);
    writer->added.bytes += (off_t)writer->pending.length;
    buf_clear(&writer->pending);
    return written;
}

/* The header is reverted first, since the one on disk may already count the lines that are to be
 * cut off. If either step fails the lines stay, and a reader skips what its header does not count.
 * Always false. */
static bool revert_to_synced(MessageWriter *writer)
{
    buf_clear(&writer->pending);
    writer->added = writer->synced;
    if (writer->settled > writer->added.messages)
        writer->settled = writer->added.messages;
    Number settled = writer->settled;
    FOR_EACH (const MessageRange, range, writer->stayed)
        settled = range->first <= settled ? range->first - 1 : settled;
    if (write_header(writer, settled, false) && ftruncate(writer->fd, writer->added.bytes) == 0)
        fdatasync(writer->fd);
    return false;
}

bool message_writer_add(MessageWriter *writer, const JmsMessage *message, Error *error)
{
    message_line_put(begin_line(writer), message);
    end_line(writer);
    writer->added.messages++;
    /* A longer line could not be read back. JSON may take six bytes for one. */
    if (writer->line.text.length > (size_t)MESSAGE_LINE_MIB << 20)
        error_set(error, ERROR_TOO_LARGE,
                  "message %s would take over %d MiB in %s; leave it out with a selector",
                  jms_id_text(writer->arena, &message->id), MESSAGE_LINE_MIB, writer->path);
    else if (writer->pending.length < WRITE_AT || write_pending(writer))
        return true;
    else
        fail_to_write(writer->path, error);
    return revert_to_synced(writer);
}

Number message_writer_count(const MessageWriter *writer)
{
    return writer->added.messages;
}

void message_writer_settle(MessageWriter *writer, Number count)
{
    writer->settled = count;
}

void message_writer_stayed(MessageWriter *writer, Number first, Number count)
{
    *ARRAY_PUSH(writer->arena, writer->stayed) = (MessageRange){first, count};
}

/* The lines are on disk before the header counts them. */
static bool commit(MessageWriter *writer, bool finished, Error *error)
{
    FOR_EACH (const MessageRange, range, writer->stayed) {
        JsonOut *line = begin_line(writer);
        json_put_number(line, "stayed_from", range->first);
        json_put_number(line, "stayed_count", range->count);
        end_line(writer);
    }
    if (!write_pending(writer) || (finished && ftruncate(writer->fd, writer->added.bytes) != 0) ||
        fdatasync(writer->fd) != 0 || !write_header(writer, writer->settled, finished))
        return fail_to_write(writer->path, error) || revert_to_synced(writer);
    writer->synced = writer->added;
    writer->stayed.count = 0;
    return true;
}

bool message_writer_sync(MessageWriter *writer, Error *error)
{
    return commit(writer, false, error);
}

bool message_writer_finish(MessageWriter *writer, const char *shortfall, Error *error)
{
    if (shortfall) {
        json_put_text(begin_line(writer), "shortfall", shortfall);
        end_line(writer);
    }
    return commit(writer, true, error);
}

/* Reading */

typedef struct {
    Arena *arena;
    MessageFile *file;
    Error *error;
    int fd;
    Buf bytes;
    size_t taken; /* how many of `bytes` are consumed */

    char *line; /* within `bytes`, without its ending; NULL at the end of the file */
    size_t length;
    bool ended; /* by a newline */
    Number number, lines, messages;
} LineReader;

static bool refuse(const LineReader *reader, const char *problem)
{
    return FAIL(reader->error, ERROR_MALFORMED, "line %" PRId64 " of %s %s", reader->number,
                reader->file->path, problem);
}

static bool cannot_read(const LineReader *reader)
{
    return FAIL(reader->error, ERROR_FAILED, "cannot read %s: %s", reader->file->path,
                strerror(errno));
}

/* A line that does not start with a checksum has the header's lower limit. */
static bool check_length(const LineReader *reader)
{
    bool is_record = reader->number > 1 && str_starts(buf_text(&reader->bytes), CHECKSUM_START);
    int limit = is_record ? MESSAGE_LINE_MIB : MESSAGE_HEADER_MIB;
    return reader->bytes.length <= (size_t)limit << 20 ||
           FAIL(reader->error, ERROR_TOO_LARGE,
                "line %" PRId64 " of %s is over %d MiB, too long for what it holds" USE_ORIGINAL,
                reader->number, reader->file->path, limit);
}

/* Reads until `bytes` has a newline past `taken`, or the file ends. getline() has no limit. */
static bool find_newline(LineReader *reader, char **newline)
{
    Buf *bytes = &reader->bytes;
    for (size_t from = reader->taken;;) {
        *newline = bytes->data ? memchr(bytes->data + from, '\n', bytes->length - from) : NULL;
        if (*newline)
            return true;
        if (reader->taken)
            buf_drop_front(bytes, reader->taken);
        reader->taken = 0;
        from = bytes->length;
        if (!check_length(reader))
            return false;
        char more[READ_SIZE];
        ssize_t length = read(reader->fd, more, sizeof more);
        if (length <= 0)
            return length == 0 || cannot_read(reader);
        buf_add(bytes, more, (size_t)length);
    }
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool next_line(LineReader *reader)
{
    char *newline = NULL;
    reader->number++;
    if (!find_newline(reader, &newline))
        return false;
    size_t left = reader->bytes.length - reader->taken;
    char *line = reader->line = left ? reader->bytes.data + reader->taken : NULL;
    reader->ended = newline != NULL;
    reader->length = newline ? (size_t)(newline - line) : left;
    reader->taken += reader->length + reader->ended;
    if (!line)
        return true;
    while (reader->length && is_blank(line[reader->length - 1]))
        reader->length--;
    line[reader->length] = '\0';
    return true;
}

static bool check_checksum(const LineReader *reader, const char *id)
{
    if (reader->length > CHECKSUM_LENGTH &&
        str_starts(reader->line, message_line_checksum(id, reader->line, reader->length).text))
        return true;
    return refuse(reader, reader->ended ? "was changed: its checksum is wrong" USE_ORIGINAL
                                        : "is cut short or changed; copy the whole file again");
}

static cJSON *parse_line(const LineReader *reader)
{
    return reader->line ? json_parse((JsonSpan){reader->line, reader->line + reader->length})
                        : NULL;
}

static const char *copy_text(const LineReader *reader, const cJSON *object, const char *key)
{
    return arena_strdup(reader->arena, json_get_text(object, key));
}

static MessageOrigin origin_of(const LineReader *reader, const cJSON *header)
{
    const cJSON *subscription = json_get(header, "subscription");
    return (MessageOrigin){
        .made_by = copy_text(reader, header, "made_by"),
        .pair = copy_text(reader, header, "pair"),
        .broker = copy_text(reader, header, "broker"),
        .source = copy_text(reader, header, "source"),
        .removes = json_get_flag(header, "removes") == YES,
        .subscription = {.client_id = copy_text(reader, subscription, "client_id"),
                         .name = copy_text(reader, subscription, "name"),
                         .topic = copy_text(reader, subscription, "topic"),
                         .selector = copy_text(reader, subscription, "selector"),
                         .no_local = json_get_flag(subscription, "no_local") == YES},
    };
}

static bool take_header(LineReader *reader, const cJSON *header)
{
    MessageFile *file = reader->file;
    if (json_get_number(header, "version") > MESSAGE_FORMAT_VERSION)
        return refuse(reader, "is of a later version of the format; use a newer amqtop");
    if (!check_checksum(reader, ""))
        return false;
    file->id = copy_text(reader, header, "id");
    file->origin = origin_of(reader, header);
    file->made_at = json_get_time(header, "made_at");
    file->finished = json_get_flag(header, "finished") == YES;
    file->busy =
        !file->finished && flock(reader->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    file->count = json_get_number(header, "messages");
    file->settled = json_get_number(header, "settled");
    reader->lines = json_get_number(header, "lines");
    return (file->id && reader->lines > 0) ||
           refuse(reader, "is not a complete header" USE_ORIGINAL);
}

static bool read_header(LineReader *reader)
{
    if (!next_line(reader))
        return false;
    if (!reader->line)
        return refuse(reader, "is missing: the file is empty");
    if (str_starts(reader->line, BOM)) {
        reader->line += strlen(BOM);
        reader->length -= strlen(BOM);
    }
    if (str_starts(reader->line, "\xff\xfe") || str_starts(reader->line, "\xfe\xff"))
        return refuse(reader, "is UTF-16; convert the file with `iconv -f UTF-16 -t UTF-8`");
    if (!strstr(reader->line, "\"" MESSAGE_FORMAT "\""))
        return refuse(reader, "is not the header of an amqtop export or backup; name such a file, "
                              "whole and not compressed");
    cJSON *header = parse_line(reader);
    bool valid = take_header(reader, header);
    cJSON_Delete(header);
    return valid;
}

static bool check_line_number(const LineReader *reader, Arena *scratch, const cJSON *line)
{
    Number written_as = json_get_number(line, "line");
    return written_as == reader->number ||
           refuse(reader, arena_printf(scratch,
                                       "was written as line %" PRId64
                                       ": lines were removed, repeated or moved" USE_ORIGINAL,
                                       written_as));
}

static bool take_record(LineReader *reader, Arena *scratch, const cJSON *line,
                        MessageVisitor *visit, void *context)
{
    MessageFile *file = reader->file;
    MessageRange range = {json_get_number(line, "stayed_from"),
                          json_get_number(line, "stayed_count")};
    JmsMessage message;
    if (message_line_get(scratch, line, &message))
        return visit(context, &message, ++reader->messages, reader->error);
    if (range.first > 0 && range.count >= 0)
        *ARRAY_PUSH(reader->arena, file->stayed) = range;
    else if (!(file->shortfall = copy_text(reader, line, "shortfall")))
        return refuse(reader, "holds no message that can be read" USE_ORIGINAL);
    return true;
}

static bool read_record(LineReader *reader, MessageVisitor *visit, void *context)
{
    if (!next_line(reader))
        return false;
    if (!reader->line)
        return refuse(reader, arena_printf(reader->arena,
                                           "is missing: the file was cut short of its %" PRId64
                                           " lines; copy the whole of it again",
                                           reader->lines));
    if (!check_checksum(reader, reader->file->id))
        return false;
    Arena *scratch = arena_new();
    cJSON *line = parse_line(reader);
    bool ok = check_line_number(reader, scratch, line) &&
              take_record(reader, scratch, line, visit, context);
    cJSON_Delete(line);
    arena_free(scratch);
    return ok;
}

/* A writer that was killed may leave lines that it never synced. Their messages were never removed
 * from the broker. */
static bool check_end(LineReader *reader)
{
    if (reader->messages != reader->file->count)
        return refuse(
            reader,
            "ends the file, whose header counts a different number of messages" USE_ORIGINAL);
    while (reader->file->finished && reader->line) {
        if (!next_line(reader))
            return false;
        if (reader->length)
            return refuse(reader, "was added after the end" USE_ORIGINAL);
    }
    return true;
}

static int compare_ranges(const void *a, const void *b)
{
    const MessageRange *one = a, *other = b;
    return ORDER(one->first, other->first);
}

static bool read_all(LineReader *reader, MessageVisitor *visit, void *context)
{
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return cannot_read(reader);
    if (!S_ISREG(status.st_mode))
        return FAIL(reader->error, ERROR_FAILED,
                    "%s is a directory, a pipe or a device; name a file", reader->file->path);
    bool ok = read_header(reader);
    while (ok && reader->number < reader->lines)
        ok = read_record(reader, visit, context);
    return ok && check_end(reader);
}

bool message_file_read(Arena *arena, const char *path, MessageFile *file, MessageVisitor *visit,
                       void *context, Error *error)
{
    *file = (MessageFile){.path = arena_strdup(arena, path)};
    LineReader reader = {arena, file, error, .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    bool ok = read_all(&reader, visit, context);
    SORT(file->stayed, compare_ranges);
    socket_close(&reader.fd);
    buf_free(&reader.bytes);
    return ok;
}

static int compare_with_range(const void *number, const void *item)
{
    const MessageRange *range = item;
    Number offset = *(const Number *)number - range->first;
    return offset < 0 ? -1 : offset >= range->count;
}

MessageStatus message_file_status(const MessageFile *file, Number number)
{
    if (FIND(&number, file->stayed, compare_with_range))
        return MESSAGE_STAYED;
    return file->origin.removes && number > file->settled ? MESSAGE_IN_DOUBT : MESSAGE_SAVED;
}
