#include "probes/base/redact.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

#define BLANKS " \t\r\n"

static const char MASK[] = "***";

typedef struct {
    const char *start, *end;
} Stretch;

typedef struct {
    Buf out;
    const char *copied; /* up to here */
    const char *line;   /* the start of this one */
    bool in_quotes;     /* an odd number of " lie behind on it */
    bool in_tag;        /* after a < that is not closed */
    bool in_secret_tag; /* within a tag such as <property name="password" ...> */
    bool secret_body;   /* after one, or after <password>, and before the next end tag */
} Redactor;

/* After a colon only the plainest count: "token: ..." is as likely the name of a queue. */
static const struct {
    const char *word;
    bool plain;
} SECRET_WORDS[] = {
    {"password", true}, {"passwd", true},     {"passphrase", true}, {"authorization", true},
    {"passcode", true}, {"pwd", false},       {"secret", false},    {"credential", false},
    {"token", false},   {"storepass", false}, {"keypass", false},   {"apikey", false},
    {"pass", true},
};

static bool has_word(Stretch name, const char *word, bool at_end)
{
    size_t length = strlen(word);
    for (const char *at = name.start; (size_t)(name.end - at) >= length; at++)
        if (tolower((unsigned char)*at) == *word && strncasecmp(at, word, length) == 0 &&
            (!at_end || at + length == name.end))
            return true;
    return false;
}

static bool is_secret(Stretch name, bool only_plain)
{
    for (size_t i = 0; i < COUNT_OF(SECRET_WORDS); i++)
        if ((SECRET_WORDS[i].plain || !only_plain) &&
            has_word(name, SECRET_WORDS[i].word, only_plain))
            return true;
    return false;
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_.-", c));
}

static Stretch name_at(const char *text)
{
    Stretch name = {text, text};
    while (is_in_name(*name.end))
        name.end++;
    return name;
}

/* Such as ${db.password}: it tells where the secret is, and is none. */
static bool is_placeholder(Stretch value)
{
    return str_starts(value.start, "${") && name_at(value.start + 2).end == value.end - 1 &&
           value.end[-1] == '}';
}

static const char *mask(Redactor *redactor, Stretch value)
{
    if (value.start < value.end && !is_placeholder(value)) {
        buf_add(&redactor->out, redactor->copied, (size_t)(value.start - redactor->copied));
        buf_add_text(&redactor->out, MASK);
        redactor->copied = value.end;
    }
    return value.end;
}

/* `text` is at the opening quote. A backslash may hide the closing one in JSON, but not in XML. If
 * the next line does not close it, it ends with its own. */
static Stretch quoted_at(const char *text, bool escapes)
{
    const char *end = text + 1, *first_break = NULL;
    for (; *end && *end != *text && !(*end == '\n' && first_break); end++) {
        first_break = *end == '\n' ? end : first_break;
        end += escapes && *end == '\\' && end[1] && end[1] != '\n';
    }
    bool closes = *end == *text && (!first_break || end[-1] != '=');
    return (Stretch){text + 1, closes || !first_break ? end : first_break};
}

static const char *mask_value(Redactor *redactor, const char *text, bool escapes)
{
    bool in_attribute = redactor->in_tag && redactor->in_quotes;
    if (*text != '\'' && (*text != '"' || in_attribute))
        return mask(redactor,
                    (Stretch){text, text + strcspn(text, in_attribute ? "\"\r\n" : "\r\n")});
    const char *end = mask(redactor, quoted_at(text, escapes));
    return end + (*end == *text);
}

/* `--password VALUE`, or a property at the start of a line. */
static bool takes_next_word(const Redactor *redactor, Stretch name)
{
    bool is_property =
        name.start == redactor->line && memchr(name.start, '.', (size_t)(name.end - name.start));
    return isblank((unsigned char)*name.end) && (*name.start == '-' || is_property);
}

/* These three give where to go on. */

static const char *after_name(Redactor *redactor, Stretch name)
{
    bool was_quoted = *name.end == '"' && name.end[1 + strspn(name.end + 1, " ")] == ':';
    const char *sign = name.end + was_quoted + strspn(name.end + was_quoted, " \t");
    bool is_option = *sign != '=' && *sign != ':' && takes_next_word(redactor, name);
    if (*sign != '=' && *sign != ':' && !is_option)
        return name.end;
    bool is_value = redactor->in_secret_tag && has_word(name, "value", true);
    if (!is_value && !is_secret(name, *sign != '=' && !was_quoted && *name.start != '-'))
        return name.end;
    redactor->in_quotes ^= was_quoted;
    const char *value = is_option ? sign : sign + 1 + strspn(sign + 1, " \t");
    if (value[strspn(value, BLANKS)] == '"' && !redactor->in_quotes)
        value += strspn(value, BLANKS);
    return mask_value(redactor, value, *sign == ':');
}

/* USER:PASSWORD@HOST, or Oracle's USER/PASSWORD@HOST. `text` is at the user. */
static const char *after_scheme(Redactor *redactor, const char *text, char separator)
{
    const char *password = text + strcspn(text, BLANKS ":/@\"'<>,()");
    if (*password++ != separator)
        return text;
    size_t digits = strspn(password, "0123456789");
    if (digits && strchr(BLANKS "?,)\"", password[digits]))
        return text; /* a port */
    const char *at = password + strcspn(password, BLANKS "\"<>@");
    for (const char *next = at; *next == '@'; next += 1 + strcspn(next + 1, BLANKS "\"<>@/"))
        at = next;
    return *at == '@' ? mask(redactor, (Stretch){password, at}) : text;
}

/* Whether the tag's name, or its `name` or `key`, is that of a secret. */
static bool is_secret_tag(const char *tag)
{
    const char *end = tag + strcspn(tag, "<"); /* a value may hold a > */
    Stretch name = name_at(tag);
    name = *name.end == ':' ? name_at(name.end + 1) : name;
    bool secret = is_secret(name, true) || has_word(name, "secret", true);
    for (const char *at = tag; at < end; at++) {
        const char *rest = str_starts(at, "name") ? at + 4 : str_starts(at, "key") ? at + 3 : NULL;
        if (rest && isspace((unsigned char)at[-1]))
            secret |= is_secret(name_at(rest + strspn(rest, BLANKS "=\"'")), false);
    }
    return secret;
}

static const char *after_bracket(Redactor *redactor, const char *text)
{
    if (*text == '>' && redactor->in_quotes && redactor->in_tag)
        return text + 1;
    redactor->in_tag = *text == '<';
    if (*text == '<') {
        redactor->secret_body &= text[1] != '/';
        redactor->in_secret_tag = is_secret_tag(text + 1);
        const char *data = redactor->secret_body ? str_after(text, "<![CDATA[") : NULL;
        if (!data)
            return text + 1;
        const char *end = strstr(data, "]]>");
        return mask(redactor, (Stretch){data, end ? end : data + strlen(data)});
    }
    if (redactor->in_secret_tag)
        redactor->secret_body = text[-1] != '/';
    redactor->in_secret_tag = false;
    const char *body = text + 1 + strspn(text + 1, BLANKS);
    return redactor->secret_body ? mask(redactor, (Stretch){body, body + strcspn(body, "<\r\n")})
                                 : text + 1;
}

static const char *step(Redactor *redactor, const char *at)
{
    if (is_in_name(*at))
        return after_name(redactor, name_at(at));
    if (*at == '<' || *at == '>')
        return after_bracket(redactor, at);
    if (str_starts(at, "://"))
        return after_scheme(redactor, at + strlen("://"), ':');
    if (str_starts(at, ":thin:"))
        return after_scheme(redactor, at + strlen(":thin:"), '/');
    redactor->line = *at == '\n' ? at + 1 : redactor->line;
    redactor->in_quotes = *at != '\n' && redactor->in_quotes != (*at == '"');
    return at + 1;
}

const char *redact(Arena *arena, const char *text)
{
    Redactor redactor = {.copied = text, .line = text};
    for (const char *at = text; at && *at;)
        at = step(&redactor, at);
    if (redactor.copied == text)
        return text;
    buf_add_text(&redactor.out, redactor.copied);
    return buf_finish(&redactor.out, arena);
}
