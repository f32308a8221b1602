#include "probes/base/json_out.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "probes/base/json.h"
#include "probes/base/utf8.h"

static bool needs_escape(const JsonOut *out, unsigned char byte)
{
    return byte < ' ' || byte == '"' || byte == '\\' || (byte > '~' && !out->keeps_bytes);
}

/* Copies `text` up to the first byte that needs an escape, and returns the length copied. */
static size_t add_plain_run(JsonOut *out, const char *text)
{
    size_t length = 0;
    while (!needs_escape(out, (unsigned char)text[length]))
        length++;
    buf_add(&out->text, text, length);
    return length;
}

static void add_string(JsonOut *out, const char *text)
{
    Buf *json = &out->text;
    buf_add_text(json, "\"");
    while (*(text += add_plain_run(out, text))) {
        uint32_t code = utf8_next(&text);
        if (code == '"' || code == '\\')
            buf_printf(json, "\\%c", text[-1]);
        else if (code == '\n')
            buf_add_text(json, "\\n");
        else if (code <= 0xffff)
            buf_printf(json, "\\u%04" PRIx32, code);
        else
            buf_printf(json, "\\u%04" PRIx32 "\\u%04" PRIx32, 0xd800 + ((code - 0x10000) >> 10),
                       0xdc00 + (code & 0x3ff));
    }
    buf_add_text(json, "\"");
}

static void start_member(JsonOut *out, const char *key)
{
    bool lined = out->depth > 0 && out->depth <= out->multiline_depth;
    if (out->has_member)
        buf_add_text(&out->text, lined ? "," : ", ");
    if (lined)
        buf_printf(&out->text, "\n%*s", 2 * out->depth, "");
    if (key) {
        add_string(out, key);
        buf_add_text(&out->text, ": ");
    }
    out->has_member = true;
}

void json_put_literal(JsonOut *out, const char *key, const char *word)
{
    start_member(out, key);
    buf_add_text(&out->text, word);
}

void json_put_null(JsonOut *out, const char *key)
{
    json_put_literal(out, key, "null");
}

void json_put_text(JsonOut *out, const char *key, const char *text)
{
    json_put_literal(out, key, text ? "" : "null");
    if (text)
        add_string(out, text);
}

void json_put_number(JsonOut *out, const char *key, Number number)
{
    json_put_literal(out, key, known(number) ? "" : "null");
    if (known(number))
        buf_printf(&out->text, "%" PRId64, number);
}

void json_put_decimal(JsonOut *out, const char *key, double figure)
{
    json_put_literal(out, key, isfinite(figure) ? "" : "null");
    if (isfinite(figure))
        buf_printf(&out->text, "%.1f", figure);
}

void json_put_texts(JsonOut *out, const char *key, Strings texts)
{
    json_begin_array(out, key);
    FOR_EACH (const char *, text, texts)
        json_put_text(out, NULL, *text);
    json_end_array(out);
}

void json_put_flag(JsonOut *out, const char *key, Tristate flag)
{
    static const char *const WORDS[] = {[TRI_UNKNOWN] = "null", [NO] = "false", [YES] = "true"};
    json_put_literal(out, key, WORDS[flag]);
}

void json_put_time(JsonOut *out, const char *key, WallTime time)
{
    char text[64];
    struct tm utc;
    bool valid = known(time) && gmtime_r(&(time_t){time / SECOND}, &utc) &&
                 strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    json_put_text(out, key, valid ? text : NULL);
}

void json_put_members(JsonOut *out, const char *object)
{
    for (JsonWalk walk = {.over = json_span(object)}; json_next(&walk);) {
        start_member(out, NULL);
        buf_add(&out->text, walk.key.start, (size_t)(walk.value.end - walk.key.start));
    }
}

static void begin(JsonOut *out, const char *key, const char *bracket)
{
    json_put_literal(out, key, bracket);
    out->depth++;
    out->has_member = false;
}

static void end(JsonOut *out, const char *bracket)
{
    if (out->depth-- <= out->multiline_depth && out->has_member)
        buf_printf(&out->text, "\n%*s", 2 * out->depth, "");
    buf_add_text(&out->text, bracket);
    out->has_member = true;
}

void json_begin_object(JsonOut *out, const char *key)
{
    begin(out, key, "{");
}

void json_end_object(JsonOut *out)
{
    end(out, "}");
}

void json_begin_array(JsonOut *out, const char *key)
{
    begin(out, key, "[");
}

void json_end_array(JsonOut *out)
{
    end(out, "]");
}
