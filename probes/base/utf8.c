#include "probes/base/utf8.h"

enum { REPLACEMENT = 0xfffd };

uint32_t utf8_next(const char **text)
{
    static const uint32_t MIN_CODE[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80 ? bytes[0] : REPLACEMENT;
    int continuations = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x3fU >> continuations);
    for (int i = 1; i <= continuations; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < MIN_CODE[continuations] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return REPLACEMENT;
    *text += continuations;
    return code;
}
