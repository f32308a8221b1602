/* Writes JSON as a stream, without building a tree. By default the output is plain ASCII, so it is
 * valid and safe for a terminal whatever the strings contain. A byte that is not UTF-8 becomes
 * U+FFFD. */
#ifndef AMQTOP_BASE_JSON_OUT_H
#define AMQTOP_BASE_JSON_OUT_H

#include "probes/base/buf.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* A JsonOut starts zeroed. The caller frees `text`, and may empty it at any time. */
typedef struct {
    Buf text;
    int multiline_depth; /* members down to this depth get a line each */
    bool keeps_bytes;    /* writes non-ASCII bytes unchanged, for paths that may not be UTF-8 */
    int depth;
    bool has_member;
} JsonOut;

/* `key` is NULL at the top level and within an array. NULL, UNKNOWN and TRI_UNKNOWN are written as
 * null. */
void json_put_text(JsonOut *out, const char *key, const char *text);
void json_put_number(JsonOut *out, const char *key, Number number);
void json_put_decimal(JsonOut *out, const char *key, double figure); /* one decimal; NAN is null */
void json_put_texts(JsonOut *out, const char *key, Strings texts);
void json_put_flag(JsonOut *out, const char *key, Tristate flag);
void json_put_time(JsonOut *out, const char *key, WallTime time); /* 2026-03-02T09:12:40Z */
void json_put_null(JsonOut *out, const char *key);
void json_put_literal(JsonOut *out, const char *key, const char *word); /* without quotes */

/* Copies each member of `object`, which must be the output of a JsonOut. */
void json_put_members(JsonOut *out, const char *object);

void json_begin_object(JsonOut *out, const char *key);
void json_end_object(JsonOut *out);
void json_begin_array(JsonOut *out, const char *key);
void json_end_array(JsonOut *out);

#endif
