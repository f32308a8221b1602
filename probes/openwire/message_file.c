#include "probes/openwire/message_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/socket.h"
#include "probes/openwire/message_line.h"

enum { READ_SIZE = 64 * 1024 };

#define BOM "\xef\xbb\xbf"
#define USE_ORIGINAL "; use the file as amqtop wrote it"

typedef struct {
    Arena *arena;
    MessageFile *file;
    Error *error;
    int fd;
    Buf bytes;
    size_t taken; /* of those */

    char *line; /* within `bytes`, without its ending; NULL at the end of the file */
    size_t length;
    bool ended; /* by a newline */
    Number number, lines, messages;
} LineReader;

static bool refuse(const LineReader *reader, const char *fault)
{
    return FAIL(reader->error, ERROR_MALFORMED, "line %" PRId64 " of %s %s", reader->number,
                reader->file->path, fault);
}

static bool cannot_read(const LineReader *reader)
{
    return FAIL(reader->error, ERROR_FAILED, "cannot read %s: %s", reader->file->path,
                strerror(errno));
}

/* A line that lacks the start of a seal is refused as soon as a header would be. */
static bool check_length(const LineReader *reader)
{
    bool is_record = reader->number > 1 && str_starts(buf_text(&reader->bytes), CHECKSUM_START);
    int most = is_record ? MESSAGE_LINE_MIB : MESSAGE_HEADER_MIB;
    return reader->bytes.length <= (size_t)most << 20 ||
           FAIL(reader->error, ERROR_TOO_LARGE,
                "line %" PRId64 " of %s is over %d MiB, too long for what it holds" USE_ORIGINAL,
                reader->number, reader->file->path, most);
}

/* Reads on until `bytes` has a newline past `taken`, or the file ends. Not getline(), which has no
 * limit. */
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

static void take_line(LineReader *reader, const char *newline)
{
    size_t left = reader->bytes.length - reader->taken;
    reader->line = left ? reader->bytes.data + reader->taken : NULL;
    reader->ended = newline != NULL;
    reader->length = newline ? (size_t)(newline - reader->line) : left;
    reader->taken += reader->length + reader->ended;
    if (!reader->line)
        return;
    while (reader->length && is_blank(reader->line[reader->length - 1]))
        reader->length--;
    reader->line[reader->length] = '\0';
}

static bool next_line(LineReader *reader)
{
    char *newline = NULL;
    reader->number++;
    if (!find_newline(reader, &newline))
        return false;
    take_line(reader, newline);
    return true;
}

static bool check_seal(const LineReader *reader, const char *id)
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

static const char *keep_text(const LineReader *reader, const cJSON *object, const char *key)
{
    return arena_strdup(reader->arena, json_get_text(object, key));
}

static WallTime parse_time(const char *text)
{
    struct tm utc = {0};
    return text && strptime(text, "%Y-%m-%dT%H:%M:%SZ", &utc) ? timegm(&utc) * SECOND : UNKNOWN;
}

static MessageOrigin origin_of(const LineReader *reader, const cJSON *header)
{
    const cJSON *subscription = json_get(header, "subscription");
    return (MessageOrigin){
        .made_by = keep_text(reader, header, "made_by"),
        .pair = keep_text(reader, header, "pair"),
        .broker = keep_text(reader, header, "broker"),
        .source = keep_text(reader, header, "source"),
        .removes = json_get_flag(header, "removes") == YES,
        .subscription = {.client_id = keep_text(reader, subscription, "client_id"),
                         .name = keep_text(reader, subscription, "name"),
                         .topic = keep_text(reader, subscription, "topic"),
                         .selector = keep_text(reader, subscription, "selector"),
                         .no_local = json_get_flag(subscription, "no_local") == YES},
    };
}

static bool take_header(LineReader *reader, const cJSON *header)
{
    MessageFile *file = reader->file;
    if (json_get_number(header, "version") > MESSAGE_FORMAT_VERSION)
        return refuse(reader, "is of a later version of the format; use a newer amqtop");
    if (!check_seal(reader, ""))
        return false;
    file->id = keep_text(reader, header, "id");
    file->origin = origin_of(reader, header);
    file->made_at = parse_time(json_get_text(header, "made_at"));
    file->finished = json_get_flag(header, "finished") == YES;
    file->busy =
        !file->finished && flock(reader->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    file->count = json_get_number(header, "messages");
    file->settled = json_get_number(header, "settled");
    reader->lines = json_get_number(header, "lines");
    return (file->id && reader->lines > 0) || refuse(reader, "is not a whole header" USE_ORIGINAL);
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

static bool check_place(const LineReader *reader, Arena *scratch, const cJSON *line)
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
    MessageRange run = {json_get_number(line, "stayed_from"),
                        json_get_number(line, "stayed_count")};
    JmsMessage message;
    if (message_line_get(scratch, line, &message))
        return visit(context, &message, ++reader->messages, reader->error);
    if (run.first > 0 && run.count >= 0)
        *ARRAY_PUSH(reader->arena, file->stayed) = run;
    else if (!(file->shortfall = keep_text(reader, line, "shortfall")))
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
    if (!check_seal(reader, reader->file->id))
        return false;
    Arena *scratch = arena_new();
    cJSON *line = parse_line(reader);
    bool going =
        check_place(reader, scratch, line) && take_record(reader, scratch, line, visit, context);
    cJSON_Delete(line);
    arena_free(scratch);
    return going;
}

/* A writer that was killed leaves lines that it never synced. Their messages never left. */
static bool check_end(LineReader *reader)
{
    if (reader->messages != reader->file->count)
        return refuse(reader, "ends another number of messages than the header has" USE_ORIGINAL);
    while (reader->file->finished && reader->line) {
        if (!next_line(reader))
            return false;
        if (reader->length)
            return refuse(reader, "was added after the end" USE_ORIGINAL);
    }
    return true;
}

static int compare_runs(const void *a, const void *b)
{
    const MessageRange *one = a, *other = b;
    return (one->first > other->first) - (one->first < other->first);
}

static bool read_all(LineReader *reader, MessageVisitor *visit, void *context)
{
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return cannot_read(reader);
    if (!S_ISREG(status.st_mode))
        return FAIL(reader->error, ERROR_FAILED, "%s is a folder, a pipe or a device; name a file",
                    reader->file->path);
    bool going = read_header(reader);
    while (going && reader->number < reader->lines)
        going = read_record(reader, visit, context);
    return going && check_end(reader);
}

bool message_file_read(Arena *arena, const char *path, MessageFile *file, MessageVisitor *visit,
                       void *context, Error *error)
{
    *file = (MessageFile){.path = arena_strdup(arena, path)};
    LineReader reader = {arena, file, error, .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    bool whole = read_all(&reader, visit, context);
    if (file->stayed.count)
        qsort(file->stayed.items, file->stayed.count, sizeof(MessageRange), compare_runs);
    socket_close(&reader.fd);
    buf_free(&reader.bytes);
    return whole;
}

static int compare_with_run(const void *number, const void *item)
{
    const MessageRange *run = item;
    Number offset = *(const Number *)number - run->first;
    return offset < 0 ? -1 : offset >= run->count;
}

MessageStatus message_file_status(const MessageFile *file, Number number)
{
    if (file->stayed.count && bsearch(&number, file->stayed.items, file->stayed.count,
                                      sizeof(MessageRange), compare_with_run))
        return MESSAGE_STAYED;
    return file->origin.removes && number > file->settled ? MESSAGE_IN_DOUBT : MESSAGE_SAVED;
}
