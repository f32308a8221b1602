/* Decodes formats that are UTF-8 in every locale, for which mbrtowc() is no use. */
#ifndef AMQTOP_BASE_UTF8_H
#define AMQTOP_BASE_UTF8_H

#include <stdint.h>

/* Returns the next character of a NUL-terminated text, and advances past it. For an invalid byte it
 * returns U+FFFD and advances by one. */
uint32_t utf8_next(const char **text);

#endif
