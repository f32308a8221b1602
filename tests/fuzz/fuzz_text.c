/* Untrusted text must stay inert in a selector, in JSON and on a terminal, and a secret in it must
 * be masked. */
#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/base/redact.h"
#include "probes/messages/selector.h"
#include "tests/fuzz/fuzz.h"
#include "views/widgets/line.h"
#include "views/widgets/text.h"

static void check_selector(Arena *arena, const char *text)
{
    const char *literal = selector_literal(arena, text);
    CHECK(*literal++ == '\'');
    for (; *text; text++)
        CHECK(*literal++ == *text && (*text != '\'' || *literal++ == '\''));
    CHECK(str_equal(literal, "'"));
}

static void check_json(const char *text)
{
    JsonOut out = {0};
    json_put_text(&out, NULL, text);
    cJSON *string = json_parse(json_span(buf_text(&out.text)));
    CHECK(cJSON_IsString(string));
    CHECK(str_equal(string->valuestring, text) || strstr(string->valuestring, "\ufffd"));
    cJSON_Delete(string);
    buf_free(&out.text);
}

static void check_terminal(Arena *arena, const char *text)
{
    const char *clean = text_clean(arena, text);
    CHECK(!strpbrk(clean, "\033\a\b\r\n") && str_equal(text_clean(arena, clean), clean));
    CHECK(text_width(arena_strndup(arena, clean, text_fit(clean, 20))) <= 20);
    Lines lines = line_wrap_indented(arena, line_of(arena, STYLE_TEXT, text), 20, 8);
    FOR_EACH (const Line, line, lines)
        CHECK(line_width(*line) <= 20);
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    const char *text = fuzz_text(arena, input), *masked = redact(arena, text);
    check_selector(arena, text);
    check_json(text);
    check_terminal(arena, text);
    CHECK(masked == text || strstr(masked, "***"));
    return masked != text;
}
