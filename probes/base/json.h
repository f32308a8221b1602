/* Reading JSON with cJSON, round its traps. */
#ifndef AMQTOP_BASE_JSON_H
#define AMQTOP_BASE_JSON_H

#include <cJSON.h>

#include "probes/base/arena.h"
#include "probes/base/number.h"

/* Mends, in place, what Java writes and cJSON cannot hold: \u0000 and half a surrogate pair become
 * U+FFFD, a bare NaN or Infinity an empty string, and Jolokia 2.6's \u001; the \u001b it means. */
void json_repair(char *text);

/* One value, not yet parsed, within a longer NUL-terminated text; `start` is NULL for none. A tree
 * takes five times the memory of its text, so a long list is parsed one member at a time. */
typedef struct {
    const char *start, *end;
} JsonSpan;

/* The first value of `text`, if its brackets and quotes close. */
JsonSpan json_span(const char *text);
bool json_span_is_array(JsonSpan span);
bool json_span_is_object(JsonSpan span);

/* The caller passes the result to cJSON_Delete(). NULL unless all of the span is valid. */
cJSON *json_parse(JsonSpan span);

/* Steps through an array or an object: `JsonWalk walk = {.over = span}; while (json_next(&walk))`.
 */
typedef struct {
    JsonSpan over;
    JsonSpan key, value; /* no key in an array */
    bool broken;         /* it stopped at something other than the end */
} JsonWalk;

bool json_next(JsonWalk *walk);
bool json_key_is(const JsonWalk *walk, const char *plain_name);

/* Each takes NULL, matches `name` in its exact case, and gives NULL, UNKNOWN or UNSEEN for a member
 * that is missing or of another type. Results are borrowed. */
const cJSON *json_get(const cJSON *object, const char *name);
const char *json_get_text(const cJSON *object, const char *name);
Tristate json_get_flag(const cJSON *object, const char *name);

/* The strings of an array, without its other items. The list belongs to the arena, and the strings
 * are borrowed. */
Strings json_get_texts(Arena *arena, const cJSON *object, const char *name);

/* Also UNKNOWN for a fraction and past 64 bits. Past 2^53 it is rounded. */
Number json_get_number(const cJSON *object, const char *name);
Number json_span_number(JsonSpan span);

#endif
