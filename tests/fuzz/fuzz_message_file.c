/* An export or a backup: as it is, and with the checksum of each line made right. */
#include "probes/openwire/message_file.h"
#include "probes/openwire/message_line.h"
#include "tests/fuzz/fuzz.h"

static bool visit(void *count, const JmsMessage *message, Number number, Error *error)
{
    (void)error;
    CHECK(number == ++*(Number *)count && jms_kind_name(message->kind));
    return true;
}

static bool read_file(Arena *arena, ByteSpan bytes)
{
    MessageFile file;
    Number count = 0;
    Error error = {0};
    const char *path = fuzz_file("messages.jsonl", bytes);
    if (!fuzz_explained(message_file_read(arena, path, &file, visit, &count, &error), &error))
        return false;
    CHECK(count == file.count);
    for (Number number = 1; number <= count; number++)
        CHECK(message_file_status(&file, number) != MESSAGE_IN_DOUBT || file.origin.removes);
    return true;
}

static ByteSpan resealed(Arena *arena, ByteSpan input)
{
    char *text = fuzz_text(arena, input);
    cJSON *header = cJSON_Parse(text);
    const char *id = json_get_text(header, "id");
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t length = (size_t)(end - line);
        if (length > CHECKSUM_LENGTH)
            memcpy(line, message_line_checksum(id && line > text ? id : "", line, length).text,
                   CHECKSUM_LENGTH);
    }
    cJSON_Delete(header);
    return (ByteSpan){(const unsigned char *)text, input.length};
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    return read_file(arena, input) || read_file(arena, resealed(arena, input));
}
