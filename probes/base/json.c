#include "probes/base/json.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "probes/base/str.h"

enum { ESCAPE_LENGTH = 6 }; /* of \uXXXX */
static const char SPACES[] = " \t\r\n";

static Number escaped_unit(const char *text)
{
    char digits[5] = "";
    if (!str_starts(text, "\\u") || strnlen(text, ESCAPE_LENGTH) < ESCAPE_LENGTH)
        return UNKNOWN;
    return number_parse(memcpy(digits, text + 2, 4), 16);
}

static bool in_range(Number unit, Number first, Number last)
{
    return unit >= first && unit <= last;
}

static void overwrite(char *text, const char *with)
{
    while (*with)
        *text++ = *with++;
}

/* Jolokia 2.6 writes the hex digits a to f as the characters that follow '9', so ESC becomes
 * "\u001;". cJSON would end the string there. */
static void repair_last_digit(char *escape)
{
    if (str_starts(escape, "\\u00") && escape[4] && in_range(escape[5], ':', '?'))
        escape[5] = "abcdef"[escape[5] - ':'];
}

/* Returns how far to skip: past the backslash and its letter, or past a whole surrogate pair. */
static size_t repair_escape(char *escape)
{
    repair_last_digit(escape);
    Number unit = escaped_unit(escape);
    if (in_range(unit, 0xd800, 0xdbff) &&
        in_range(escaped_unit(escape + ESCAPE_LENGTH), 0xdc00, 0xdfff))
        return 2 * ESCAPE_LENGTH;
    if (unit == 0 || in_range(unit, 0xd800, 0xdfff))
        overwrite(escape, "\\ufffd");
    return escape[1] ? 2 : 1;
}

static char *repair_string(char *inside)
{
    while (*(inside += strcspn(inside, "\"\\")) == '\\')
        inside += repair_escape(inside);
    return inside + (*inside == '"');
}

static char *repair_word(char *word)
{
    static const char *const WORDS[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (str_starts(word, WORDS[i])) {
            overwrite(memset(word, ' ', strlen(WORDS[i])), "\"\"");
            return word + strlen(WORDS[i]);
        }
    return word + 1;
}

void json_repair(char *text)
{
    while ((text = strpbrk(text, "\"NI-")))
        text = *text == '"' ? repair_string(text + 1) : repair_word(text);
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

/* These two return the end of the value that starts at `text`, or NULL if it is not closed. */
static const char *skip_string(const char *text)
{
    for (text++; (text = strpbrk(text, "\"\\")); text += 2)
        if (*text == '"' || !text[1])
            return *text == '"' ? text + 1 : NULL;
    return NULL;
}

static const char *skip_brackets(const char *text)
{
    size_t depth = 0;
    while (text && (text = strpbrk(text, "\"[]{}"))) {
        if (*text == '"')
            text = skip_string(text);
        else if (strchr("[{", *text++))
            depth++;
        else if (--depth == 0)
            return text;
    }
    return NULL;
}

JsonSpan json_span(const char *text)
{
    const char *start = skip_spaces(text), *end = NULL;
    if (*start == '"')
        end = skip_string(start);
    else if (*start == '[' || *start == '{')
        end = skip_brackets(start);
    else
        end = start + strcspn(start, ",:\"[]{} \t\r\n");
    return end && end > start ? (JsonSpan){start, end} : (JsonSpan){0};
}

bool json_span_is_array(JsonSpan span)
{
    return span.start && *span.start == '[';
}

bool json_span_is_object(JsonSpan span)
{
    return span.start && *span.start == '{';
}

cJSON *json_parse(JsonSpan span)
{
    if (!span.start)
        return NULL;
    const char *end = NULL;
    cJSON *tree =
        cJSON_ParseWithLengthOpts(span.start, (size_t)(span.end - span.start), &end, false);
    if (end == span.end)
        return tree;
    cJSON_Delete(tree);
    return NULL;
}

static void delete_tree(void *tree)
{
    cJSON_Delete(tree);
}

const cJSON *json_parse_text(Arena *arena, const char *text)
{
    cJSON *tree = text ? json_parse(json_span(text)) : NULL;
    arena_on_free(arena, delete_tree, tree);
    return tree;
}

static bool read_member(JsonWalk *walk, const char *text)
{
    if (json_span_is_object(walk->over)) {
        walk->key = json_span(text);
        if (!walk->key.start || *walk->key.start != '"' || *skip_spaces(walk->key.end) != ':')
            return false;
        text = skip_spaces(walk->key.end) + 1;
    }
    walk->value = json_span(text);
    return walk->value.start != NULL;
}

bool json_next(JsonWalk *walk)
{
    walk->broken = !json_span_is_array(walk->over) && !json_span_is_object(walk->over);
    if (walk->broken)
        return false;
    bool first = !walk->value.start;
    const char *next = skip_spaces(first ? walk->over.start + 1 : walk->value.end);
    if (next == walk->over.end - 1)
        return false;
    walk->broken = !(first || *next++ == ',') || !read_member(walk, next);
    return !walk->broken;
}

bool json_key_is(const JsonWalk *walk, const char *plain_name)
{
    const char *rest = walk->key.start ? str_after(walk->key.start + 1, plain_name) : NULL;
    return rest && rest + 1 == walk->key.end;
}

const cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *json_get_text(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_get(object, name));
}

Strings json_get_texts(Arena *arena, const cJSON *object, const char *name)
{
    Strings texts = {0};
    const cJSON *list = json_get(object, name);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (cJSON_IsString(item))
            *ARRAY_PUSH(arena, texts) = item->valuestring;
    return texts;
}

WallTime json_get_time(const cJSON *object, const char *name)
{
    const char *text = json_get_text(object, name);
    struct tm utc = {0};
    return text && strptime(text, "%Y-%m-%dT%H:%M:%SZ", &utc) ? timegm(&utc) * SECOND : UNKNOWN;
}

Tristate json_get_flag(const cJSON *object, const char *name)
{
    const cJSON *member = json_get(object, name);
    return cJSON_IsBool(member) ? tristate(cJSON_IsTrue(member)) : TRI_UNKNOWN;
}

static Number whole_number(const cJSON *item)
{
    if (!cJSON_IsNumber(item))
        return UNKNOWN;
    double value = item->valuedouble;
    return fabs(value) < 0x1p63 && value == trunc(value) ? (Number)value : UNKNOWN;
}

Number json_get_number(const cJSON *object, const char *name)
{
    return whole_number(json_get(object, name));
}

Number json_span_number(JsonSpan span)
{
    cJSON *item = json_parse(span);
    Number number = whole_number(item);
    cJSON_Delete(item);
    return number;
}
