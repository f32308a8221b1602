/* One line of a message file: its checksum, and a message as JSON. */
#ifndef AMQTOP_OPENWIRE_MESSAGE_LINE_H
#define AMQTOP_OPENWIRE_MESSAGE_LINE_H

#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/openwire/jms.h"

#define MESSAGE_FORMAT "amqtop-messages"
enum { MESSAGE_FORMAT_VERSION = 1 };
enum { MESSAGE_HEADER_MIB = 1, MESSAGE_LINE_MIB = 1024 }; /* the longest lines */

/* Each line starts with its checksum: {"crc": "0123abcd", and a space. */
#define CHECKSUM_START "{\"crc\": \""
enum { CHECKSUM_LENGTH = sizeof CHECKSUM_START "0123abcd\", " - 1 };

typedef struct {
    char text[CHECKSUM_LENGTH + 1];
} LineChecksum;

/* The text that a line should start with. `line` has no line ending, and its first CHECKSUM_LENGTH
 * bytes are ignored. `id` is the file's, or "" for the header. */
LineChecksum message_line_checksum(const char *id, const char *line, size_t length);

/* The members of a message's line. */
void message_line_put(JsonOut *line, const JmsMessage *message);
bool message_line_get(Arena *arena, const cJSON *line, JmsMessage *message);

#endif
