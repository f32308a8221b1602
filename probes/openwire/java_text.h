/* Converts between Java's modified UTF-8 and the strings that jms.h describes. */
#ifndef AMQTOP_OPENWIRE_JAVA_TEXT_H
#define AMQTOP_OPENWIRE_JAVA_TEXT_H

#include "probes/base/bytes.h"

/* The longest text, in bytes, that is sure to fit Java's writeUTF(). That takes 65,535 bytes, and
 * modified UTF-8 can be half as long again as UTF-8. */
enum { JAVA_TEXT_LIMIT = UINT16_MAX / 2 };

char *java_text_read(Arena *arena, ByteSpan bytes);
void java_text_add(Buf *bytes, const char *text);
ByteSpan java_text_body(Arena *arena, const char *text); /* of an uncompressed text message */

/* Whether java_text_read() gives valid UTF-8 with no U+0000, from which java_text_add() gives
 * exactly these bytes. */
bool java_text_is_plain(ByteSpan bytes);

#endif
