#include "probes/base/redact.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

#define SPACES " \t\r\n"

static const char MASK[] = "***";

typedef struct {
    const char *start, *end;
} TextRange;

typedef struct {
    Buf out;
    const char *copied; /* the input before this point is in `out` */
    const char *line;   /* the start of the current line */
    bool in_quotes;     /* the line so far has an odd number of double quotes */
    bool in_tag;        /* after a < that is not closed */
    bool in_secret_tag; /* within a tag such as <property name="password" ...> */
    bool secret_body;   /* after such a tag or <password>, and before the next end tag */
} Redactor;

/* A name that contains one of these words names a secret. Before a colon the name must end in the
 * word, since "password.reset: 5 messages" is about a queue. */
static const char *const SECRET_WORDS[] = {
    "password", "passwd",     "passphrase", "passcode",      "pass",      "pwd",     "secret",
    "token",    "credential", "apikey",     "authorization", "storepass", "keypass", NULL,
};

/* These are too short or too common to count anywhere but at the end of a name. */
static const char *const SECRET_ENDINGS[] = {
    "key", "auth", "pw",  "psw",    "pswd",      "pin",       "sig",
    "jwt", "salt", "otp", "cookie", "signature", "sessionid", NULL,
};

/* A secret may follow one of these words after only a space. */
static const char *const SECRET_NOUNS[] = {"password", "passwd", "passphrase", "token",
                                           "secret",   "basic",  NULL};

/* The prefixes of well-known keys: JSON Web Tokens, and the keys of AWS, Google, GitHub, GitLab,
 * Slack and Stripe. */
static const char *const KEY_PREFIXES[] = {"eyJ",   "AKIA",     "ASIA",        "AIza",   "ghp_",
                                           "gho_",  "ghs_",     "github_pat_", "glpat-", "xoxb-",
                                           "xoxp-", "sk_live_", NULL};

/* Whatever follows one of these phrases is a secret. */
static const char *const INTRODUCTIONS[] = {
    "bearer ", "with password ", "using password ", "identified by ", "sshpass -p", "ENC(", NULL};

/* A quote or bracket after a name, also as it is escaped in nested JSON, in XML and in URLs. */
static const char *const NAME_CLOSERS[] = {"\"", "'", "\\\"", "&quot;", "%22", "]", NULL};
static const char *const SIGNS[] = {"=", ":", "->", "%3D", "%3A", NULL};

/* After a sign, these mean that a YAML or JSON value is on the following lines. */
static const char *const BLOCK_OPENERS[] = {"|-", ">-", "|", ">", "[", "{", NULL};

/* Returns what follows the first of `prefixes` that `text` starts with, ignoring case; or NULL. */
static const char *after_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (tolower((unsigned char)*text) == tolower((unsigned char)**prefixes) &&
            strncasecmp(text, *prefixes, strlen(*prefixes)) == 0)
            return text + strlen(*prefixes);
    return NULL;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static bool has_word(TextRange name, const char *word, bool at_end)
{
    size_t length = strlen(word);
    for (const char *at = name.start; (size_t)(name.end - at) >= length; at++)
        if (tolower((unsigned char)*at) == *word && strncasecmp(at, word, length) == 0 &&
            (!at_end || at + length == name.end))
            return true;
    return false;
}

static bool has_any(TextRange name, const char *const *words, bool at_end)
{
    TextRange singular = {name.start, name.end - (name.end > name.start && name.end[-1] == 's')};
    for (; *words; words++)
        if (has_word(name, *words, at_end) || (at_end && has_word(singular, *words, true)))
            return true;
    return false;
}

static bool is_word(TextRange name, const char *word)
{
    return (size_t)(name.end - name.start) == strlen(word) && has_word(name, word, true);
}

/* A bare `key` names an entry of a map. */
static bool has_secret_ending(TextRange name)
{
    return has_any(name, SECRET_ENDINGS, true) && !is_word(name, "key") && !is_word(name, "keys");
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_.-", c));
}

static TextRange name_at(const char *text)
{
    TextRange name = {text, text};
    while (is_in_name(*name.end))
        name.end++;
    return name;
}

/* A placeholder such as ${db.password} says where a secret is, and is no secret itself. */
static bool is_placeholder(TextRange value)
{
    return str_starts(value.start, "${") && name_at(value.start + 2).end == value.end - 1 &&
           value.end[-1] == '}';
}

static const char *mask(Redactor *redactor, TextRange value)
{
    if (value.start < value.end && !is_placeholder(value)) {
        buf_add(&redactor->out, redactor->copied, (size_t)(value.start - redactor->copied));
        buf_add_text(&redactor->out, MASK);
        redactor->copied = value.end;
    }
    return value.end;
}

/* Returns the string whose opening quote is at `text`. A backslash escapes a quote in JSON, but not
 * in XML. A string that is not closed on the next line either is taken to end with its first
 * line. */
static TextRange quoted_at(const char *text, bool escapes)
{
    const char *end = text + 1, *first_break = NULL;
    for (; *end && *end != *text && !(*end == '\n' && first_break); end++) {
        first_break = *end == '\n' ? end : first_break;
        end += escapes && *end == '\\' && end[1] && end[1] != '\n';
    }
    bool closes = *end == *text && (!first_break || end[-1] != '=');
    return (TextRange){text + 1, closes || !first_break ? end : first_break};
}

/* Returns the end of an unquoted value. A backslash at the end of a line continues the value. A
 * block includes the lines that are indented further than its name. */
static const char *end_of_value(const Redactor *redactor, const char *text)
{
    const char *end = text + strcspn(text, "\r\n");
    bool is_block = end == text || after_any(text, BLOCK_OPENERS) == end;
    size_t indent = is_block ? strspn(redactor->line, " \t") : 0;
    for (const char *next; *(next = end + (*end == '\r')) == '\n';) {
        next++;
        if (end[-1] != '\\' && !(is_block && strspn(next, " \t") > indent))
            break;
        end = next + strcspn(next, "\r\n");
    }
    return end;
}

static const char *mask_value(Redactor *redactor, const char *text, bool escapes)
{
    bool in_attribute = redactor->in_tag && redactor->in_quotes;
    if (*text != '\'' && (*text != '"' || in_attribute))
        return mask(redactor, (TextRange){text, in_attribute ? text + strcspn(text, "\"\r\n")
                                                             : end_of_value(redactor, text)});
    const char *end = mask(redactor, quoted_at(text, escapes));
    return end + (*end == *text);
}

/* True for `--password VALUE`, and for a Java property at the start of a line. */
static bool takes_next_word(const Redactor *redactor, TextRange name)
{
    bool is_property =
        name.start == redactor->line && memchr(name.start, '.', (size_t)(name.end - name.start));
    return isblank((unsigned char)*name.end) && (*name.start == '-' || is_property);
}

static bool is_flag(const char *value)
{
    TextRange word = name_at(value + (*value == '"'));
    return is_word(word, "true") || is_word(word, "false");
}

/* True for the 6 in "auth.token: 6", which is the depth of a queue. */
static bool is_small_count(const char *value)
{
    size_t digits = strspn(value, "0123456789");
    return digits && digits < 4 && strchr(SPACES ",;", value[digits]);
}

/* `sign` is what stands between the name and `value`. */
static bool names_secret(TextRange name, bool was_quoted, const char *sign, const char *value)
{
    if (*sign != ':' || was_quoted || *name.start == '-')
        return has_any(name, SECRET_WORDS, false) || (has_secret_ending(name) && !is_flag(value));
    if (memchr(name.start, '.', (size_t)(name.end - name.start)) && is_small_count(value) &&
        !has_word(name, "password", true))
        return false;
    /* With no space after the colon, "app-auth:prices" is a durable subscription. */
    return has_any(name, SECRET_WORDS, true) ||
           (has_secret_ending(name) && isspace((unsigned char)sign[1]) && !is_flag(value));
}

/* False for an ordinary word of a sentence, as in "password is invalid". */
static bool looks_like_secret(const char *text)
{
    size_t letters = !!isalpha((unsigned char)*text);
    letters += strspn(text + letters, "abcdefghijklmnopqrstuvwxyz");
    const char *rest = text + letters + strspn(text + letters, ".,;:!?)");
    return *rest && !isspace((unsigned char)*rest) && *text != '`';
}

/* redact() scans the text once, and calls step() at each token. From here on, each function masks
 * what it recognises, and returns the position at which the scan continues. */

/* A name that no sign follows may still be a secret, or introduce one. */
static const char *after_bare_name(Redactor *redactor, TextRange name)
{
    enum { MIN_KEY_LENGTH = 20 };
    const char *next = skip_spaces(name.end), *value = after_any(name.start, INTRODUCTIONS);
    if (value)
        return mask_value(redactor, skip_spaces(value), true);
    for (const char *const *prefix = KEY_PREFIXES;
         name.end - name.start >= MIN_KEY_LENGTH && *prefix; prefix++)
        if (str_starts(name.start, *prefix))
            return mask(redactor, name);
    if (is_word(name, "-----BEGIN")) {
        const char *end = strstr(name.end, "-----END");
        return mask(redactor, (TextRange){name.end, end ? end : name.end + strlen(name.end)});
    }
    if ((is_word(name, "-u") || is_word(name, "--user")) && next[strcspn(next, SPACES ":")] == ':')
        return mask_value(redactor, strchr(next, ':') + 1, true);
    /* A call such as setPassword(...), but not a line of a stack trace. */
    if (*name.end && strchr("([", *name.end) && has_any(name, SECRET_WORDS, true) &&
        !str_starts(skip_spaces(redactor->line), "at "))
        return mask_value(redactor, name.end + 1, true);
    if (next == name.end || after_any(name.start, SECRET_NOUNS) != name.end)
        return name.end;
    value = after_any(next, (const char *const[]){"is ", "was ", NULL});
    value = value ? skip_spaces(value) : next;
    return looks_like_secret(value) ? mask_value(redactor, value, true) : name.end;
}

/* In {"name": "password", "value": "x"}, returns what follows "value". Otherwise returns `text`. */
static const char *skip_value_key(const char *text)
{
    const char *rest = *text == ',' ? text + 1 + strspn(text + 1, SPACES) : NULL;
    rest = rest ? str_after(rest, "\"value\"") : NULL;
    return rest ? skip_spaces(rest) : text;
}

static const char *after_name(Redactor *redactor, TextRange name)
{
    const char *closed = after_any(name.end, NAME_CLOSERS);
    const char *sign = closed ? skip_value_key(skip_spaces(closed)) : skip_spaces(name.end);
    const char *value = after_any(sign, SIGNS);
    if (!value && takes_next_word(redactor, name) &&
        (has_any(name, SECRET_WORDS, *name.start != '-') || has_secret_ending(name)))
        return mask_value(redactor, sign, false);
    if (!value)
        return after_bare_name(redactor, name);
    value = skip_spaces(value);
    bool is_value = redactor->in_secret_tag && has_word(name, "value", true);
    if (!is_value && !names_secret(name, closed, sign, value))
        return after_bare_name(redactor, name);
    redactor->in_quotes ^= *name.end == '"';
    if (value[strspn(value, SPACES)] == '"' && !redactor->in_quotes)
        value += strspn(value, SPACES);
    return mask_value(redactor, value, *sign == ':');
}

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits && strchr(SPACES "?,)\"", text[digits]);
}

/* `at` is the @ after the password. If that @ may be within a parameter's value, the rest of the
 * word is masked too. */
static const char *mask_password(Redactor *redactor, const char *password, const char *at)
{
    const char *query = password + strcspn(password, "?;&@");
    bool in_value = query < at && memchr(query, '=', (size_t)(at - query));
    return mask(redactor, (TextRange){password, in_value ? at + strcspn(at, SPACES "\"") : at});
}

/* USER:PASSWORD@HOST with no scheme before it. `text` is after the colon. */
static const char *after_colon(Redactor *redactor, const char *text)
{
    enum { MAX_LENGTH = 200 };
    const char *at = NULL;
    for (const char *next = text; next < text + MAX_LENGTH && !strchr(SPACES "\"'<>/", *next);
         next++)
        if (*next == '@' && isalnum((unsigned char)next[1]))
            at = next;
    return at && !is_port(text) ? mask_password(redactor, text, at) : text;
}

/* USER:PASSWORD@HOST, or Oracle's USER/PASSWORD@HOST. `text` is at the user, whose name may
 * be an e-mail address. */
static const char *after_scheme(Redactor *redactor, const char *text, char separator)
{
    const char *password = text + strcspn(text, SPACES ":/\"'<>,()");
    if (*password++ != separator || is_port(password))
        return text;
    const char *at = password + strcspn(password, SPACES "\"<>@");
    for (const char *next = at; *next == '@'; next += 1 + strcspn(next + 1, SPACES "\"<>@/"))
        at = next;
    return *at == '@' ? mask_password(redactor, password, at) : text;
}

/* Whether the tag's name, or its `name` or `key` attribute, names a secret. */
static bool is_secret_tag(const char *tag)
{
    const char *end = tag + strcspn(tag, "<"); /* a value may contain a > */
    TextRange name = name_at(tag);
    name = *name.end == ':' ? name_at(name.end + 1) : name;
    bool secret = has_any(name, SECRET_WORDS, true) || has_secret_ending(name);
    for (const char *at = tag; at < end; at++) {
        const char *rest = str_starts(at, "name") ? at + 4 : str_starts(at, "key") ? at + 3 : NULL;
        if (!rest || !isspace((unsigned char)at[-1]))
            continue;
        name = name_at(rest + strspn(rest, SPACES "=\"'"));
        secret |= has_any(name, SECRET_WORDS, false) || has_secret_ending(name);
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
        return mask(redactor, (TextRange){data, end ? end : data + strlen(data)});
    }
    if (redactor->in_secret_tag)
        redactor->secret_body = text[-1] != '/';
    redactor->in_secret_tag = false;
    const char *body = text + 1 + strspn(text + 1, SPACES);
    return redactor->secret_body ? mask(redactor, (TextRange){body, body + strcspn(body, "<\r\n")})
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
    const char *user = after_any(at, (const char *const[]){":thin:", ":oci:", NULL});
    if (user)
        return after_scheme(redactor, user, '/');
    if (*at == ':' && !str_starts(at, ":oracle:"))
        return after_colon(redactor, at + 1);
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
