#include "probes/openwire/message_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/link/socket.h"
#include "probes/openwire/message_line.h"

enum { WRITE_AT = 256 * 1024, COUNT_WIDTH = 12 };

/* How far the file reaches. */
typedef struct {
    off_t bytes;
    Number lines, messages;
} Extent;

struct MessageWriter {
    Arena *arena;
    const char *path, *id;
    int fd;
    Buf origin;  /* the part of the header that never changes */
    Buf waiting; /* lines that have yet to be written */
    JsonOut line;
    Extent added, synced; /* `added.bytes` leaves out what is waiting */
    Number settled;
    ARRAY(MessageRange) stayed; /* that the file does not tell of yet */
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

static void seal(Buf *line, const char *id)
{
    memcpy(line->data, message_line_checksum(id, line->data, line->length).text, CHECKSUM_LENGTH);
    buf_add_text(line, "\n");
}

/* It is always of one length, and what changes lies within the first sector, so a crash leaves the
 * old header or the new. */
static bool write_header(MessageWriter *writer, Number settled, bool finished)
{
    Buf header = {0};
    buf_printf(&header,
               "%*s\"format\": \"%s\", \"version\": %d, \"finished\": %5s, \"lines\": %*" PRId64
               ", \"messages\": %*" PRId64 ", \"settled\": %*" PRId64 "%s",
               CHECKSUM_LENGTH, "", MESSAGE_FORMAT, MESSAGE_FORMAT_VERSION,
               finished ? "true" : "false", COUNT_WIDTH, writer->added.lines, COUNT_WIDTH,
               writer->added.messages, COUNT_WIDTH, settled, writer->origin.data);
    seal(&header, "");
    if (!writer->added.bytes)
        writer->added.bytes = (off_t)header.length;
    bool written = write_at(writer->fd, &header, 0) && fdatasync(writer->fd) == 0;
    buf_free(&header);
    return written;
}

static bool explain(const char *path, Error *error)
{
    const char *fix = errno == EEXIST                      ? "; name a file that is not there yet"
                      : errno == ENOSPC || errno == EDQUOT ? "; make room on that disk"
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
        flock(writer->fd, LOCK_EX | LOCK_NB); /* tells a reader that it is alive */
        writer->synced = writer->added;
        return writer;
    }
    explain(path, error);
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
    buf_free(&writer->waiting);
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
    seal(&line->text, writer->id);
    buf_add(&writer->waiting, line->text.data, line->text.length);
}

static bool write_waiting(MessageWriter *writer)
{
    bool written = write_at(writer->fd, &writer->waiting, writer->added.bytes);
    writer->added.bytes += (off_t)writer->waiting.length;
    buf_clear(&writer->waiting);
    return written;
}

/* The header goes back first: the one on disk may already count the lines that are cut off. If
 * either step fails the lines stay, and a reader skips what its header does not count. */
static bool fall_back(MessageWriter *writer)
{
    buf_clear(&writer->waiting);
    writer->added = writer->synced;
    if (writer->settled > writer->added.messages)
        writer->settled = writer->added.messages;
    Number settled = writer->settled;
    FOR_EACH (const MessageRange, run, writer->stayed)
        settled = run->first <= settled ? run->first - 1 : settled;
    if (write_header(writer, settled, false) && ftruncate(writer->fd, writer->added.bytes) == 0)
        fdatasync(writer->fd);
    return false;
}

bool message_writer_add(MessageWriter *writer, const JmsMessage *message, Error *error)
{
    message_line_put(begin_line(writer), message);
    end_line(writer);
    writer->added.messages++;
    /* It could not be read back. JSON may take six bytes for one. */
    if (writer->line.text.length > (size_t)MESSAGE_LINE_MIB << 20)
        error_set(error, ERROR_TOO_LARGE,
                  "message %s would take over %d MiB in %s; leave it out with a selector",
                  jms_id_text(writer->arena, &message->id), MESSAGE_LINE_MIB, writer->path);
    else if (writer->waiting.length < WRITE_AT || write_waiting(writer))
        return true;
    else
        explain(writer->path, error);
    return fall_back(writer);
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

static void add_stayed(MessageWriter *writer, const MessageRange *run)
{
    JsonOut *line = begin_line(writer);
    json_put_number(line, "stayed_from", run->first);
    json_put_number(line, "stayed_count", run->count);
    end_line(writer);
}

/* The lines are on disk before the header counts them. */
static bool commit(MessageWriter *writer, bool finished, Error *error)
{
    FOR_EACH (const MessageRange, run, writer->stayed)
        add_stayed(writer, run);
    if (!write_waiting(writer) || (finished && ftruncate(writer->fd, writer->added.bytes) != 0) ||
        fdatasync(writer->fd) != 0 || !write_header(writer, writer->settled, finished))
        return explain(writer->path, error) || fall_back(writer);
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
