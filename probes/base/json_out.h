/* Writes JSON as it goes, with no tree. The text is plain ASCII, so it is valid and safe for a
 * terminal whatever the strings hold; a byte that is no UTF-8 becomes U+FFFD. */
#ifndef AMQTOP_BASE_JSON_OUT_H
#define AMQTOP_BASE_JSON_OUT_H

#include "probes/base/buf.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* Starts zeroed. The caller frees `text`, and may empty it at any time. */
typedef struct {
    Buf text;
    int multiline_depth; /* members down to this depth get a line each */
    bool keeps_bytes;    /* writes non-ASCII bytes unchanged, for paths that may not be UTF-8 */
    int depth;
    bool has_member;
} JsonOut;

/* `key` is NULL at the top and within an array. NULL, UNKNOWN and UNSEEN are written as null. */
void json_put_text(JsonOut *out, const char *key, const char *text);
void json_put_number(JsonOut *out, const char *key, Number number);
void json_put_decimal(JsonOut *out, const char *key, double figure); /* to a tenth; NAN is null */
void json_put_texts(JsonOut *out, const char *key, Strings texts);
void json_put_flag(JsonOut *out, const char *key, Tristate flag);
void json_put_time(JsonOut *out, const char *key, WallTime time); /* 2026-03-02T09:12:40Z */
void json_put_null(JsonOut *out, const char *key);
void json_put_literal(JsonOut *out, const char *key, const char *word); /* as it is */

/* Each member of `object`, which a JsonOut wrote, as it stands. */
void json_put_members(JsonOut *out, const char *object);

void json_begin_object(JsonOut *out, const char *key);
void json_end_object(JsonOut *out);
void json_begin_array(JsonOut *out, const char *key);
void json_end_array(JsonOut *out);

#endif
