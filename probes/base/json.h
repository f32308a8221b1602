/* Reads JSON with cJSON, and avoids that library's pitfalls. */
#ifndef AMQTOP_BASE_JSON_H
#define AMQTOP_BASE_JSON_H

#include <cJSON.h>

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* Fixes, in place, what Java writes and cJSON cannot represent. \u0000 and half of a surrogate pair
 * become U+FFFD. A bare NaN or Infinity becomes an empty string. Jolokia 2.6's "\u001;" becomes
 * \u001b. */
void json_repair(char *text);

/* One unparsed value within a longer NUL-terminated text. `start` is NULL if there is no value. A
 * cJSON tree takes five times the memory of its text, so long lists are parsed one span at a
 * time. */
typedef struct {
    const char *start, *end;
} JsonSpan;

/* Returns the first value of `text`, or no value if its brackets or quotes are not closed. */
JsonSpan json_span(const char *text);
bool json_span_is_array(JsonSpan span);
bool json_span_is_object(JsonSpan span);

/* Returns NULL unless the whole span is valid. The caller passes the result to cJSON_Delete(). */
cJSON *json_parse(JsonSpan span);

/* Parses the first value of `text`, which may be NULL. The tree belongs to the arena. */
const cJSON *json_parse_text(Arena *arena, const char *text);

/* Iterates over an array or an object:
 *   for (JsonWalk walk = {.over = span}; json_next(&walk);) */
typedef struct {
    JsonSpan over;
    JsonSpan key, value; /* the items of an array have no key */
    bool broken;         /* the walk stopped at a syntax error */
} JsonWalk;

bool json_next(JsonWalk *walk);
bool json_key_is(const JsonWalk *walk, const char *plain_name);

/* These accept a NULL `object`, and match `name` case-sensitively. They return NULL, UNKNOWN or
 * TRI_UNKNOWN for a member that is missing or has another type. Results are borrowed. */
const cJSON *json_get(const cJSON *object, const char *name);
const char *json_get_text(const cJSON *object, const char *name);
Tristate json_get_flag(const cJSON *object, const char *name);
WallTime json_get_time(const cJSON *object, const char *name); /* as json_put_time() writes it */

/* The strings of an array, without its other items. The list belongs to the arena, and the strings
 * are borrowed. */
Strings json_get_texts(Arena *arena, const cJSON *object, const char *name);

/* These also return UNKNOWN for a fraction, or for more than 64 bits. A number above 2^53 is
 * rounded. */
Number json_get_number(const cJSON *object, const char *name);
Number json_span_number(JsonSpan span);

#endif
