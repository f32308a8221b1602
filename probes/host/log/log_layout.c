/* No layout is known by name. A line is read from the left, one token at a time, for as long as the
 * tokens could be what a layout puts before a message: times, levels, loggers, threads, and
 * anything in brackets. A known message may begin at any of these tokens.
 *
 * Reading stops at the first sign of a sentence. A client can get any text into the log, but the
 * broker always puts words of its own before that text, so a known message further on is only a
 * quotation. Of these two lines, only the first is an event:
 *
 *     12:00:00 | WARN | Checkpoint failed | main
 *     12:00:00 | WARN | Invalid selector Checkpoint failed | main */
#include "probes/host/log/log_layout.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/json.h"
#include "probes/base/str.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define OPENERS "[({<"
#define CLOSERS "])}>"
#define SEPARATORS " \t|;,:=\"'" CLOSERS

enum {
    MAX_HEADER = 1000,
    MAX_MESSAGE = 4500,
    MAX_EXCEPTION = 600,
    MAX_JSON_DEPTH = 16,
};

/* What only a message has: a destination, an id, an MBean's name, or a command's toString(). */
static const char *const MESSAGE_SIGNS[] = {
    "queue://", "topic://", "ID:", "ConnectionId:", "type=Broker", " = "};

/* Lists of words, each between spaces. */
static const char INFO_LEVELS[] = " INFO DEBUG TRACE FINE FINER FINEST CONFIG NOTICE ";
static const char WARN_LEVELS[] = " WARN WARNING ERROR FATAL SEVERE ";
static const char THREAD_WORDS[] = " main thread transports ";
static const char SENTENCE_WORDS[] =
    " of from to for on sub The Sent Get Invalid Unknown Exception ";
static const char MESSAGE_KEYS[] = " message msg short_message formattedMessage @message ";
static const char LEVEL_KEYS[] = " level log.level severity loglevel logLevel levelname priority ";
static const char TIME_KEYS[] =
    " @timestamp timestamp time timeMillis timeStamp ts date datetime asctime ";
static const char TRACE_KEYS[] = " exception stack_trace stackTrace stacktrace throwable thrown "
                                 "cause error error.stack_trace ";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strcspn(at + 1, " ") == length && strncmp(at + 1, word, length) == 0)
            return true;
    return false;
}

static LogLevel level_named(const char *word, size_t length, bool any_case)
{
    char name[sizeof "WARNING"] = "";
    for (size_t i = 0; i < length && length < sizeof name; i++)
        name[i] = (char)(any_case && word[i] >= 'a' ? word[i] - ('a' - 'A') : word[i]);
    length = strlen(name);
    return is_listed(INFO_LEVELS, name, length)   ? LEVEL_INFO
           : is_listed(WARN_LEVELS, name, length) ? LEVEL_WARN
                                                  : LEVEL_NONE;
}

static void add_stamp(LogLine *line, Timestamp stamp)
{
    line->fields += line->fields < LOG_MAX_FIELDS;
    if (!line->stamp.kind)
        line->stamp = stamp;
}

static void add_level(LogLine *line, LogLevel level)
{
    line->fields += line->fields < LOG_MAX_FIELDS;
    line->level = level;
}

/* Exceptions */

/* "java.io.IOException: ..." */
static bool is_exception(const char *text)
{
    size_t length = strspn(text, LOWER UPPER "0123456789.$_"), package = strspn(text, LOWER);
    const char *end = text + length;
    return package && text[package] == '.' && (!*end || strchr(":;\n", *end)) &&
           ((length > 9 && str_starts(end - 9, "Exception")) ||
            (length > 5 && str_starts(end - 5, "Error")));
}

/* False if `text` does not begin with an exception. */
static bool add_exception(Arena *arena, LogLine *line, const char *text)
{
    const char *cause = str_after(text, "Caused by: "), *name = cause ? cause : text;
    if (!is_exception(name))
        return false;
    line->caused_by = line->exceptions.count ? line->caused_by : cause != NULL;
    *ARRAY_PUSH(arena, line->exceptions) =
        arena_strndup(arena, name, MIN(strcspn(name, "\n"), MAX_EXCEPTION));
    return true;
}

static void add_trace(Arena *arena, LogLine *line, const char *trace)
{
    for (; trace; trace = strchr(trace, '\n'))
        add_exception(arena, line, trace += *trace == '\n');
}

/* JSON */

static bool has_key(const cJSON *member, const char *keys)
{
    return member->string && is_listed(keys, member->string, strlen(member->string));
}

/* A trace is one text, or objects with a class and a message, each inside the one before. */
static void read_json_trace(Arena *arena, LogLine *line, const cJSON *trace)
{
    for (int depth = 0; trace && depth < MAX_JSON_DEPTH; depth++) {
        const char *name = json_get_text(trace, "name"), *text = json_get_text(trace, "message");
        name = name ? name : json_get_text(trace, "className");
        if (cJSON_IsString(trace))
            add_trace(arena, line, trace->valuestring);
        else if (name)
            add_exception(arena, line, arena_printf(arena, "%s: %s", name, text ? text : ""));
        const cJSON *member = NULL, *outer = trace;
        trace = NULL;
        cJSON_ArrayForEach(member, outer) trace = has_key(member, TRACE_KEYS) ? member : trace;
    }
}

static Timestamp json_stamp(Arena *arena, const cJSON *member)
{
    Timestamp stamp = {0};
    const cJSON *seconds = json_get(member, "epochSecond");
    const cJSON *nanoseconds = json_get(member, "nanoOfSecond");
    if (cJSON_IsNumber(seconds) && cJSON_IsNumber(nanoseconds))
        timestamp_read(
            arena_printf(arena, "%.0f.%09.0f", seconds->valuedouble, nanoseconds->valuedouble),
            &stamp);
    else if (has_key(member, TIME_KEYS) && cJSON_IsNumber(member))
        timestamp_read(arena_printf(arena, "%.6f", member->valuedouble), &stamp);
    else if (has_key(member, TIME_KEYS) && cJSON_IsString(member))
        timestamp_read(member->valuestring, &stamp);
    return stamp;
}

static void set_message(Arena *arena, LogLine *line, const char *text, size_t length)
{
    const char *message = arena_strndup(arena, text, MIN(length, MAX_MESSAGE));
    line->source = log_source_of(message);
    line->message = line->source ? message : NULL;
}

/* False unless `text` is an object with a message. Docker's JSON has a whole line in another layout
 * instead, which is put in `inner`. */
static bool read_json(Arena *arena, LogLine *line, const char *text, const char **inner)
{
    char *repaired = arena_strdup(arena, text);
    json_repair(repaired);
    cJSON *object = json_parse(json_span(repaired));
    const cJSON *member = NULL;
    LogLine found = *line;
    bool has_message = false, has_stamp = false, has_level = false;
    cJSON_ArrayForEach(member, object)
    {
        const char *value = cJSON_GetStringValue(member);
        Timestamp stamp = json_stamp(arena, member);
        LogLevel level = value && has_key(member, LEVEL_KEYS)
                             ? level_named(value, strlen(value), true)
                             : LEVEL_NONE;
        if (stamp.kind && !has_stamp) {
            has_stamp = true;
            add_stamp(&found, stamp);
        } else if (level && !has_level) {
            has_level = true;
            add_level(&found, level);
        } else if (value && has_key(member, MESSAGE_KEYS) && !has_message) {
            has_message = true;
            set_message(arena, &found, value, strcspn(value, "\r\n"));
            add_trace(arena, &found, strchr(value, '\n'));
        } else if (has_key(member, TRACE_KEYS)) {
            read_json_trace(arena, &found, member);
        }
    }
    *inner = has_message ? NULL : arena_strdup(arena, json_get_text(object, "log"));
    cJSON_Delete(object);
    if (has_message || *inner)
        *line = found;
    return has_message || *inner;
}

/* Patterns */

/* What follows the bracket that closes the one at `open`, or NULL. */
static const char *after_brackets(const char *open)
{
    char closer = CLOSERS[strchr(OPENERS, *open) - OPENERS];
    size_t depth = 0;
    for (const char *at = open; *at && at < open + MAX_HEADER; at++) {
        depth += *at == *open;
        if (*at == closer && !--depth)
            return at + 1;
    }
    return NULL;
}

/* A layout ends the message with the same delimiter that it puts before it. */
static size_t message_length(const char *text, const char *message)
{
    const char *before = message, *end = NULL;
    while (before > text && before[-1] == ' ')
        before--;
    char delimiter = (char)(before > text ? before[-1] : '|');
    if (delimiter == '|' && before < message)
        end = strstr(message, " |");
    if (!end && strchr("|\t;\"", delimiter))
        end = strchr(message, delimiter);
    if (strchr(OPENERS, delimiter) && (end = after_brackets(before - 1)))
        end--;
    size_t length = end ? (size_t)(end - message) : strlen(message);
    while (end && length && message[length - 1] == ' ')
        length--;
    return length;
}

/* A time or a level that a layout puts after the message is in a field of its own. */
static void read_trailer(LogLine *line, const char *text)
{
    for (; (text = strpbrk(text, "|\t;[")); text++) {
        const char *field = text + 1 + strspn(text + 1, " ");
        LogLevel level = level_named(field, strspn(field, UPPER), false);
        Timestamp stamp;
        if (!line->stamp.kind && timestamp_read(field, &stamp))
            add_stamp(line, stamp);
        else if (!line->level && level)
            add_level(line, level);
    }
}

typedef enum {
    WORD_OTHER,
    WORD_STAMP,
    WORD_HOST, /* in lower case after a time, where syslog puts the host and then the program */
    WORD_LOWER,
    WORD_CAPITAL,
    WORD_OF_SENTENCE,
} WordKind;

/* Thread names have several words too, but are capitalised like a title. */
static WordKind kind_of_word(const char *word, size_t length, WordKind previous)
{
    if (length < 2 || is_listed(THREAD_WORDS, word, length))
        return WORD_OTHER;
    if (is_listed(SENTENCE_WORDS, word, length))
        return WORD_OF_SENTENCE;
    if (strspn(word, LOWER) == length)
        return previous >= WORD_LOWER   ? WORD_OF_SENTENCE
               : previous == WORD_STAMP ? WORD_HOST
                                        : WORD_LOWER;
    if (!strchr(UPPER, *word) || strspn(word + 1, LOWER) + 1 != length)
        return WORD_OTHER;
    const char *end = word + length;
    bool is_verb = str_starts(end - 2, "ed") || (length > 3 && str_starts(end - 3, "ing"));
    return is_verb && !str_starts(end, " Thread") ? WORD_OF_SENTENCE : WORD_CAPITAL;
}

typedef struct {
    Arena *arena;
    LogLine *line;
    const char *text;
    bool has_words;    /* the line has the words of some known message */
    const char *at;    /* the next token; NULL once the header has ended */
    WordKind previous; /* the kind of the last word, if only spaces have followed it */
    bool after_key;    /* a key has said that the message comes next */
} Scanner;

static bool take_message(Scanner *scanner, const char *at)
{
    if (!scanner->has_words || !log_source_of(at))
        return false;
    size_t length = message_length(scanner->text, at);
    set_message(scanner->arena, scanner->line, at, length);
    if (scanner->line->message)
        read_trailer(scanner->line, at + length);
    return scanner->line->message;
}

/* Moves on by one token. */
static void take_token(Scanner *scanner)
{
    const char *at = scanner->at;
    size_t length = strcspn(at, SEPARATORS OPENERS);
    LogLevel level = level_named(at, length, at > scanner->text && at[-1] == '=');
    Timestamp stamp;
    size_t stamp_length = timestamp_read(at, &stamp);
    WordKind kind = WORD_OTHER;
    if (stamp_length) {
        add_stamp(scanner->line, stamp);
        length = stamp_length;
        kind = WORD_STAMP;
    } else if (level) {
        add_level(scanner->line, level);
    } else if (!length) {
        const char *inside = at + 1 + strspn(at + 1, " "), *end = after_brackets(at);
        bool has_fields = at[1] == '"' || timestamp_read(inside, &stamp) ||
                          level_named(inside, strspn(inside, UPPER), false) ||
                          (scanner->has_words && log_source_of(at + 1));
        length = end && !has_fields ? (size_t)(end - at) : 1;
    } else if (at[length] == '=' || str_starts(at + length, "\":")) {
        scanner->after_key = is_listed(MESSAGE_KEYS, at, length);
    } else if (!at[length] || !strchr(OPENERS, at[length])) {
        kind = kind_of_word(at, length, scanner->previous);
    }
    at += length;
    size_t gap = strspn(at, SEPARATORS);
    scanner->previous = gap == strspn(at, " ") ? kind : WORD_OTHER;
    scanner->at = kind == WORD_OF_SENTENCE ? NULL : at + gap;
}

/* Gives the line that Docker's JSON has inside, if any. */
static const char *read_pattern(Arena *arena, LogLine *line, const char *text)
{
    const char *last = text + strnlen(text, MAX_HEADER), *inner = NULL;
    for (size_t i = 0; i < COUNT_OF(MESSAGE_SIGNS); i++) {
        const char *sign = strstr(text, MESSAGE_SIGNS[i]);
        last = sign && sign < last ? sign : last;
    }
    Scanner scanner = {arena, line, text, log_has_words(text),
                       .at = text + strspn(text, SEPARATORS)};
    for (bool tried_json = false; scanner.at && *scanner.at && scanner.at <= last;) {
        if (!tried_json && str_starts(scanner.at, "{\"")) {
            tried_json = true;
            if (read_json(arena, line, scanner.at, &inner))
                return inner;
        }
        if (take_message(&scanner, scanner.at) || add_exception(arena, line, scanner.at))
            return NULL;
        if (scanner.after_key)
            break;
        take_token(&scanner);
    }
    read_trailer(line, text);
    return NULL;
}

/* A copy without colours and carriage returns, and with rsyslog's escaped line breaks restored. */
static char *plain_text(Arena *arena, const char *text)
{
    char *plain = arena_strdup(arena, text), *to = plain;
    while (*text) {
        size_t codes = str_starts(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;
        if (codes && text[codes] == 'm')
            text += codes + 1;
        else if (str_starts(text, "#012"))
            *to++ = '\n', text += strlen("#012");
        else if (*text++ != '\r')
            *to++ = text[-1];
    }
    *to = '\0';
    return plain;
}

LogLine log_line_read(Arena *arena, const char *text)
{
    LogLine line = {0};
    for (int depth = 0; text && depth < 2; depth++) {
        char *rest = plain_text(arena, text);
        text = read_pattern(arena, &line, strsep(&rest, "\n"));
        add_trace(arena, &line, rest);
    }
    return line;
}
