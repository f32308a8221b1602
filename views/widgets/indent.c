#include "views/widgets/indent.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

enum { STEP = 2, MAX_INDENT = 40 }; /* deeper levels would leave no room for their text */

static const char SPACE[] = " \t\r\n";

static const char *skip_space(const char *text)
{
    return text + strspn(text, SPACE);
}

static void break_line(Buf *out, size_t depth)
{
    buf_printf(out, "\n%*s", (int)MIN(depth * STEP, MAX_INDENT), "");
}

static const char *finish(Arena *arena, Buf *out, bool valid)
{
    const char *text = valid ? buf_finish(out, arena) : NULL;
    buf_free(out);
    return text;
}

/* The length of the string, number or literal that `text` starts with, or 0. */
static size_t json_scalar_length(const char *text)
{
    if (*text != '"')
        return strspn(text, "0123456789+-.Eaeflnrstu");
    size_t length = 1;
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

const char *indent_json(Arena *arena, const char *text, bool cut)
{
    text = skip_space(text);
    if (*text != '{' && *text != '[')
        return NULL;
    Buf out = {0};
    size_t depth = 0;
    bool after_value = false; /* two values in a row would run together without their space */
    do {
        bool opens = *text == '{' || *text == '[', closes = *text == '}' || *text == ']';
        bool separates = *text == ',' || *text == ':';
        size_t length = opens || closes || separates ? 1 : json_scalar_length(text);
        if (!length || (after_value && !closes && !separates))
            break;
        const char *next = skip_space(text + length);
        depth = depth + opens - closes;
        buf_add(&out, text, length);
        if (depth && (*next == '}' || *next == ']')) {
            if (!opens)
                break_line(&out, depth - 1);
        } else if (opens || *text == ',') {
            break_line(&out, depth);
        } else if (*text == ':') {
            buf_add_text(&out, " ");
        }
        after_value = !opens && !separates;
        text = next;
    } while (depth && *text);
    return finish(arena, &out, !*text && (!depth || cut));
}

typedef enum { XML_TEXT, XML_START, XML_END, XML_OTHER } XmlKind;

typedef struct {
    XmlKind kind;
    size_t length;
} XmlToken;

/* An attribute's value may contain a >. */
static size_t tag_length(const char *text)
{
    const char *at = text;
    while (*(at += strcspn(at, "\"'>")) && *at != '>') {
        at = strchrnul(at + 1, *at);
        at += *at != '\0';
    }
    return (size_t)(at - text) + (*at == '>');
}

static XmlToken xml_token(const char *text)
{
    static const struct {
        const char *start, *end;
        XmlKind kind;
    } SECTIONS[] = {
        {"<![CDATA[", "]]>", XML_TEXT}, {"<!--", "-->", XML_OTHER}, {"<?", "?>", XML_OTHER}};
    if (*text != '<')
        return (XmlToken){XML_TEXT, strcspn(text, "<")};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const char *inside = str_after(text, SECTIONS[i].start);
        const char *end = inside ? strstr(inside, SECTIONS[i].end) : NULL;
        if (inside)
            return (XmlToken){SECTIONS[i].kind,
                              end ? (size_t)(end - text) + strlen(SECTIONS[i].end) : strlen(text)};
    }
    size_t length = tag_length(text);
    bool stands_alone = text[1] == '!' || (length > 2 && text[length - 2] == '/');
    return (XmlToken){text[1] == '/' ? XML_END : stands_alone ? XML_OTHER : XML_START, length};
}

/* A line is broken only between two tags, so an element's text gains and loses no white space. */
const char *indent_xml(Arena *arena, const char *text, bool cut)
{
    text = skip_space(text);
    if (*text != '<')
        return NULL;
    Buf out = {0};
    size_t depth = 0;
    for (XmlKind previous = XML_TEXT; *text;) {
        const char *start = previous == XML_TEXT ? text : skip_space(text);
        if (!*start) {
            text = start;
            break;
        }
        XmlToken token = xml_token(start);
        if (!depth && (token.kind == XML_END || token.kind == XML_TEXT))
            break;
        depth -= token.kind == XML_END;
        bool joins = previous == XML_TEXT || token.kind == XML_TEXT ||
                     (previous == XML_START && token.kind == XML_END);
        if (!joins) {
            break_line(&out, depth);
            text = start;
        }
        buf_add(&out, text, (size_t)(start - text) + token.length);
        depth += token.kind == XML_START;
        previous = token.kind;
        text = start + token.length;
    }
    return finish(arena, &out, !*text && (!depth || cut));
}
