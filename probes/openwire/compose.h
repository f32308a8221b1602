/* Builds a message from what an operator has typed or saved. It does no I/O. What it puts into the
 * message is in the arena, or is borrowed from the arguments. */
#ifndef AMQTOP_OPENWIRE_COMPOSE_H
#define AMQTOP_OPENWIRE_COMPOSE_H

#include "probes/openwire/jms.h"

/* Sets properties, and the headers that a producer may set. Each assignment is NAME=VALUE for a
 * string or a header, or NAME:TYPE=VALUE with a primitive type of Java. JMSExpiration is a
 * duration, which starts at `now`. */
bool compose_properties(Arena *arena, Strings assignments, WallTime now, JmsMessage *message,
                        Error *error);

/* Whether the content is no text in any usual encoding. */
bool compose_is_binary(ByteSpan content);

/* Makes `content` the body of a text message or of a bytes message. A text must be UTF-8, and loses
 * its byte order mark. The error's text continues a sentence that begins with the content's name.
 */
bool compose_body(Arena *arena, JmsBodyKind kind, ByteSpan content, JmsMessage *message,
                  Error *error);

/* As compose_body(), for a message whose body was `original`. A text that began with a byte order
 * mark may keep it. */
bool compose_edited_body(Arena *arena, JmsBodyKind kind, ByteSpan original, ByteSpan content,
                         JmsMessage *message, Error *error);

/* Returns `edited` without what an editor adds by itself: a byte order mark and a final line end,
 * where `original` has none. */
ByteSpan compose_without_editor_marks(ByteSpan original, ByteSpan edited);

#endif
