/* For formats that are UTF-8 in every locale, which rules out mbrtowc(). */
#ifndef AMQTOP_BASE_UTF8_H
#define AMQTOP_BASE_UTF8_H

#include <stdint.h>

/* Steps over one character of a NUL-terminated text; or over one byte that starts none, for which
 * it gives U+FFFD. */
uint32_t utf8_next(const char **text);

#endif
