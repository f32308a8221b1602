/* The grammar is that of ActiveMQ's SelectorParser.jj, and the conversions are those of its
 * ComparisonExpression. Both differ from the JMS specification in places: NOT binds tighter than a
 * comparison, and a number never equals a narrower byte or short on its right.
 *
 * The text is split into tokens once, and the tokens are interpreted for each message by recursive
 * descent. Besides SQL's true, false and null there is a fourth value, "undecided", for what only
 * the broker can evaluate. It spreads only to the results that depend on it. So `a = 1 AND XPATH
 * '...'` is undecided where a is 1, and false where a is 2. */
#include "probes/messages/selector_match.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/messages/selector.h"
#include "probes/openwire/properties.h"

enum { MAX_NESTING = 100 }; /* levels of brackets and unary operators */

/* The numeric types are in the order in which Java widens them. */
typedef enum {
    VALUE_UNDECIDED,
    VALUE_NOT_TRUE, /* either false or null */
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_STRING,
    VALUE_BYTE,
    VALUE_SHORT,
    VALUE_INT,
    VALUE_LONG,
    VALUE_FLOAT,
    VALUE_DOUBLE,
} ValueType;

typedef struct {
    ValueType type;
    int64_t integer; /* a boolean is 0 or 1 */
    double real;
    const char *text;
} Value;

static const Value UNDECIDED = {.type = VALUE_UNDECIDED}, NULL_VALUE = {.type = VALUE_NULL};

static Value boolean(bool truth)
{
    return (Value){VALUE_BOOLEAN, .integer = truth};
}

static Value string(const char *text)
{
    return text ? (Value){VALUE_STRING, .text = text} : NULL_VALUE;
}

static bool is_integer(Value value)
{
    return value.type >= VALUE_BYTE && value.type <= VALUE_LONG;
}

static bool is_number(Value value)
{
    return value.type >= VALUE_BYTE;
}

static bool is_undecided(Value value)
{
    return value.type <= VALUE_NOT_TRUE;
}

static bool is_never_true(Value value)
{
    return value.type == VALUE_NOT_TRUE || value.type == VALUE_NULL;
}

static bool is_exactly(Value value, bool truth)
{
    return value.type == VALUE_BOOLEAN && value.integer == truth;
}

static double as_double(Value value)
{
    return is_integer(value) ? (double)value.integer : value.real;
}

static bool fits(int64_t integer, ValueType type)
{
    int64_t most = type == VALUE_BYTE ? INT8_MAX : type == VALUE_SHORT ? INT16_MAX : INT32_MAX;
    return type == VALUE_LONG || (integer >= -most - 1 && integer <= most);
}

/* Tokens */

typedef struct {
    const char *word; /* a name, a keyword or an operator; NULL for a literal */
    Value literal;
} Token;

struct Selector {
    ARRAY(Token) tokens;
    bool converts_strings;
};

static const char *read_string(Arena *arena, const char *at, Token *token)
{
    Buf text = {0};
    for (at++; *at && (*at != '\'' || at[1] == '\''); at += *at == '\'' ? 2 : 1)
        buf_add(&text, at, 1);
    token->literal = string(buf_finish(&text, arena));
    return *at ? at + 1 : NULL;
}

static const char *read_number(Arena *arena, const char *at, Token *token)
{
    char *end;
    char after_digits = at[strspn(at, "0123456789")];
    if (after_digits && strchr(".eE", after_digits)) {
        token->literal = (Value){VALUE_DOUBLE, .real = strtod(at, &end)};
        return end > at ? end : NULL;
    }
    (void)strtoll(at, &end, 0);
    Number integer = number_parse(arena_printf(arena, "%.*s", (int)(end - at), at), 0);
    if (known(integer))
        token->literal =
            (Value){fits(integer, VALUE_INT) ? VALUE_INT : VALUE_LONG, .integer = integer};
    return end + (*end == 'l' || *end == 'L');
}

static bool is_name_character(char c)
{
    return isascii(c) && (isalnum(c) || c == '_' || c == '$');
}

static const char *read_word(Arena *arena, const char *at, Token *token)
{
    int length = 0;
    while (is_name_character(at[length]))
        length++;
    if (!length)
        length = str_starts(at, "<>") || str_starts(at, "<=") || str_starts(at, ">=") ? 2 : 1;
    token->word = arena_printf(arena, "%.*s", length, at);
    return at + length;
}

/* Each read_*() function returns the rest of the text, or NULL on a syntax error. A selector with
 * no tokens evaluates as unknown. */
const Selector *selector_compile(Arena *arena, const char *text)
{
    Selector *selector = ARENA_NEW(arena, Selector);
    const char *rest = str_after(text, SELECTOR_CONVERTS_STRINGS), *at = rest ? rest : text;
    selector->converts_strings = rest != NULL;
    while (at && *at) {
        if (strchr(" \t\r\n\f", *at)) {
            at++;
        } else if (str_starts(at, "--")) {
            at = strpbrk(at, "\r\n");
        } else if (str_starts(at, "/*")) {
            at = strstr(at + 2, "*/");
            at = at ? at + 2 : NULL;
        } else {
            Token *token = ARRAY_PUSH(arena, selector->tokens);
            at = *at == '\''                                ? read_string(arena, at, token)
                 : (*at >= '0' && *at <= '9') || *at == '.' ? read_number(arena, at, token)
                                                            : read_word(arena, at, token);
        }
    }
    if (!at)
        selector->tokens.count = 0;
    return selector;
}

/* Headers and properties */

static Value property_value(Arena *scratch, const JmsMessage *message, const char *name)
{
    static const ValueType TYPES[PROPERTY_BIG_STRING + 1] = {
        [PROPERTY_NULL] = VALUE_NULL,   [PROPERTY_BOOLEAN] = VALUE_BOOLEAN,
        [PROPERTY_BYTE] = VALUE_BYTE,   [PROPERTY_SHORT] = VALUE_SHORT,
        [PROPERTY_INT] = VALUE_INT,     [PROPERTY_LONG] = VALUE_LONG,
        [PROPERTY_FLOAT] = VALUE_FLOAT, [PROPERTY_DOUBLE] = VALUE_DOUBLE,
    };
    ByteSpan wanted = {(const unsigned char *)name, strlen(name)};
    for (PropertyWalk walk = properties_walk(message->properties); properties_next(&walk);) {
        if (!bytes_equal(walk.at.name, wanted))
            continue;
        const char *text = property_text(scratch, &walk.at);
        ValueType type = TYPES[walk.at.type];
        return text                  ? string(text)
               : type >= VALUE_FLOAT ? (Value){type, .real = property_real(&walk.at)}
                                     : (Value){type, .integer = property_number(&walk.at)};
    }
    return NULL_VALUE;
}

static Value named_value(Arena *scratch, const JmsMessage *message, const char *name)
{
    if (!str_starts(name, "JMS"))
        return property_value(scratch, message, name);
    JmsDestination destination =
        message->original_destination.name ? message->original_destination : message->destination;
    const struct {
        const char *name;
        Value value;
    } headers[] = {
        {"JMSDestination", string(jms_destination_text(scratch, destination))},
        {"JMSReplyTo", string(jms_destination_text(scratch, message->reply_to))},
        {"JMSType", string(message->type)},
        {"JMSDeliveryMode", string(message->persistent ? "PERSISTENT" : "NON_PERSISTENT")},
        {"JMSPriority", {VALUE_INT, .integer = message->priority}},
        {"JMSMessageID", string(jms_id_text(scratch, &message->id))},
        {"JMSTimestamp", {VALUE_LONG, .integer = message->timestamp}},
        {"JMSCorrelationID", string(message->correlation_id)},
        {"JMSExpiration", {VALUE_LONG, .integer = message->expiration}},
        {"JMSXGroupID", string(message->group_id)},
        {"JMSXGroupSeq", {VALUE_INT, .integer = message->group_sequence}},
        {"JMSXUserID",
         message->user_id ? string(message->user_id) : property_value(scratch, message, name)},
        {"JMSActiveMQBrokerInTime", {VALUE_LONG, .integer = message->broker_in}},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (str_equal(name, headers[i].name))
            return headers[i].value;
    /* The other headers, such as JMSRedelivered, change in memory. JMS_ begins a property. */
    return str_starts(name, "JMS_") ? property_value(scratch, message, name) : UNDECIDED;
}

/* Operators */

static Value negation(Value value)
{
    return value.type == VALUE_BOOLEAN ? boolean(!value.integer)
           : is_undecided(value)       ? UNDECIDED
                                       : value;
}

/* A property of another type counts as false. */
static Value as_condition(Value value)
{
    return value.type > VALUE_BOOLEAN ? boolean(false) : value;
}

/* `decisive` is the operand value that decides the result alone: false for AND, true for OR. */
static Value junction(Value left, Value right, bool decisive)
{
    left = as_condition(left);
    right = as_condition(right);
    if (is_exactly(left, decisive) || is_exactly(right, decisive))
        return boolean(decisive);
    Value less_certain = left.type < right.type ? left : right;
    bool never_true = is_never_true(left) || is_never_true(right);
    return !decisive && never_true && is_undecided(less_certain) ? (Value){.type = VALUE_NOT_TRUE}
                                                                 : less_certain;
}

/* Converts a string as convert_string_expressions does. Returns null if it is not such a number. */
static Value converted(const char *text, ValueType type)
{
    if (type == VALUE_BOOLEAN)
        return boolean(strcasecmp(text, "true") == 0);
    for (const char *at = text; *at; at++)
        if (!isascii(*at)) /* Java also accepts non-ASCII digits. */
            return UNDECIDED;
    if (type >= VALUE_FLOAT) {
        char *end;
        double real = strtod(text, &end);
        bool plain = end > text && !*end && !text[strspn(text, "0123456789+-.eE")];
        return plain && type == VALUE_DOUBLE ? (Value){type, .real = real} : UNDECIDED;
    }
    const char *digits = text + (*text == '+' || *text == '-');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return NULL_VALUE;
    Number integer = number_parse(text + (*text == '+'), 10);
    return !known(integer)       ? UNDECIDED
           : fits(integer, type) ? (Value){type, .integer = integer}
                                 : NULL_VALUE;
}

/* `order` is negative, zero or positive. `relation` is an operator such as "<=". */
static Value ordered(int order, const char *relation)
{
    return boolean(strchr(relation, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL);
}

static Value compare_numbers(Value left, Value right, const char *relation)
{
    if (right.type <= VALUE_SHORT && left.type > right.type)
        return boolean(false);
    if (is_integer(left) && is_integer(right))
        return ordered((left.integer > right.integer) - (left.integer < right.integer), relation);
    double a = as_double(left), b = as_double(right);
    if (left.type != VALUE_DOUBLE && right.type != VALUE_DOUBLE) {
        a = is_integer(left) ? (float)left.integer : a;
        b = is_integer(right) ? (float)right.integer : b;
    }
    /* Java orders NaN and -0.0 in its own way, and the broker throws on a double and a float. */
    if (isnan(a) || isnan(b) || (a == b && !signbit(a) != !signbit(b)) ||
        (left.type == VALUE_DOUBLE && right.type == VALUE_FLOAT))
        return UNDECIDED;
    return ordered((a > b) - (a < b), relation);
}

static Value compare(const Selector *selector, Value left, Value right, const char *relation)
{
    bool equality = str_equal(relation, "=");
    if (is_undecided(left) || is_undecided(right))
        return UNDECIDED;
    if (left.type == VALUE_NULL || right.type == VALUE_NULL)
        return equality && right.type == VALUE_NULL ? boolean(left.type == VALUE_NULL) : NULL_VALUE;
    if (selector->converts_strings && (left.type == VALUE_STRING) != (right.type == VALUE_STRING)) {
        if (left.type == VALUE_BOOLEAN)
            return UNDECIDED;
        Value *text = left.type == VALUE_STRING ? &left : &right;
        *text = converted(text->text, text == &left ? right.type : left.type);
        if (text->type <= VALUE_NULL)
            return text->type == VALUE_NULL ? boolean(false) : UNDECIDED;
    }
    if (is_number(left) && is_number(right))
        return compare_numbers(left, right, relation);
    if (left.type != right.type)
        return boolean(false);
    if (!equality)
        return UNDECIDED;
    return boolean(left.type == VALUE_STRING ? str_equal(left.text, right.text)
                                             : left.integer == right.integer);
}

static Value arithmetic(Value left, Value right, char sign)
{
    if (left.type == VALUE_NULL || (is_number(left) && right.type == VALUE_NULL))
        return NULL_VALUE;
    if (!is_number(left) || !is_number(right))
        return UNDECIDED;
    double a = as_double(left), b = as_double(right);
    if (sign == '/' || sign == '%')
        return b == 0 ? UNDECIDED : (Value){VALUE_DOUBLE, .real = sign == '/' ? a / b : fmod(a, b)};
    if (!is_integer(left) || !is_integer(right))
        return (Value){VALUE_DOUBLE, .real = sign == '+' ? a + b : sign == '-' ? a - b : a * b};
    ValueType type = left.type == VALUE_LONG || right.type == VALUE_LONG ? VALUE_LONG : VALUE_INT;
    Number result = sign == '*' ? number_multiply(left.integer, right.integer)
                                : number_add(left.integer,
                                             number_multiply(right.integer, sign == '-' ? -1 : 1));
    return known(result) && fits(result, type) ? (Value){type, .integer = result} : UNDECIDED;
}

static Value minus(Value value)
{
    if (value.type >= VALUE_FLOAT)
        return (Value){value.type, .real = -value.real};
    if (value.type >= VALUE_INT || value.type == VALUE_NULL)
        return arithmetic((Value){.type = VALUE_INT}, value, '-');
    return UNDECIDED;
}

static const char *next_character(const char *text)
{
    do
        text++;
    while (((unsigned char)*text & 0xC0) == 0x80);
    return text;
}

/* Evaluates LIKE. After a mismatch, only the latest % has to take one more character, so no
 * recursion is needed. `escape` is 0 for none, and counts only before %, _ and itself. */
static bool is_like(const char *text, const char *pattern, char escape)
{
    const char *retry_pattern = NULL, *retry_text = NULL;
    while (*text || *pattern) {
        bool escaped = escape && *pattern == escape && pattern[1] &&
                       (pattern[1] == '%' || pattern[1] == '_' || pattern[1] == escape);
        if (!escaped && *pattern == '%') {
            retry_pattern = ++pattern;
            retry_text = text;
        } else if (!escaped && *pattern == '_' && *text) {
            pattern++;
            text = next_character(text);
        } else if (*text && *text == pattern[escaped]) {
            pattern += 1 + escaped;
            text++;
        } else if (retry_pattern && *retry_text) {
            pattern = retry_pattern;
            text = retry_text = next_character(retry_text);
        } else {
            return false;
        }
    }
    return true;
}

/* The grammar */

typedef struct {
    const Selector *selector;
    Arena *scratch;
    const JmsMessage *message;
    size_t next; /* the index of the next token */
    int depth;
    bool malformed, may_throw;
} Evaluation;

static const Token *peek(const Evaluation *e)
{
    static const Token END = {.word = ""};
    bool ended = e->malformed || e->next >= e->selector->tokens.count;
    return ended ? &END : &e->selector->tokens.items[e->next];
}

static bool is_word(const Token *token, const char *word)
{
    return token->word && strcasecmp(token->word, word) == 0;
}

static bool accept(Evaluation *e, const char *word)
{
    bool found = is_word(peek(e), word);
    e->next += found;
    return found;
}

/* Consumes and returns the next token if it is one of the NULL-terminated `words`; else NULL. */
static const char *accept_any(Evaluation *e, const char *const *words)
{
    while (*words && !accept(e, *words))
        words++;
    return *words;
}

static void expect(Evaluation *e, const char *word)
{
    if (!accept(e, word))
        e->malformed = true;
}

static const char *expect_string(Evaluation *e)
{
    const char *text = peek(e)->literal.text;
    e->malformed |= !text;
    e->next++;
    return text ? text : "";
}

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it */
static Value disjunction(Evaluation *e);
static Value unary(Evaluation *e);

/* Functions are not evaluated, except that REGEX is known to be false for null. */
static Value function_call(Evaluation *e, const char *name)
{
    Value last;
    do
        last = unary(e);
    while (accept(e, ","));
    expect(e, ")");
    return str_equal(name, "REGEX") && last.type == VALUE_NULL ? boolean(false) : UNDECIDED;
}

static Value primary(Evaluation *e)
{
    if (accept(e, "(")) {
        Value value = disjunction(e);
        expect(e, ")");
        return value;
    }
    const Token *token = peek(e);
    e->next++;
    if (!token->word)
        return token->literal;
    if (is_word(token, "TRUE") || is_word(token, "FALSE"))
        return boolean(is_word(token, "TRUE"));
    if (is_word(token, "NULL"))
        return NULL_VALUE;
    if (is_word(token, "XPATH") || is_word(token, "XQUERY")) {
        expect_string(e);
        return UNDECIDED;
    }
    e->malformed |= !is_name_character(*token->word);
    return accept(e, "(") ? function_call(e, token->word)
                          : named_value(e->scratch, e->message, token->word);
}

static Value unary(Evaluation *e)
{
    e->malformed |= ++e->depth > MAX_NESTING;
    Value value = accept(e, "+")     ? unary(e)
                  : accept(e, "-")   ? minus(unary(e))
                  : accept(e, "NOT") ? negation(as_condition(unary(e)))
                                     : primary(e);
    e->depth--;
    return value;
}

static Value calculate(Evaluation *e, Value left, Value right, char sign)
{
    e->may_throw = true;
    return arithmetic(left, right, sign);
}

/* On the empty message that selector_may_throw() uses, every property is null. */
static Value relate(Evaluation *e, Value left, Value right, const char *relation)
{
    e->may_throw |=
        right.type == VALUE_NULL && (left.type == VALUE_DOUBLE || left.type == VALUE_NULL);
    return compare(e->selector, left, right, relation);
}

static Value product(Evaluation *e)
{
    Value value = unary(e);
    for (const char *sign; (sign = accept_any(e, (const char *[]){"*", "/", "%", NULL}));)
        value = calculate(e, value, unary(e), *sign);
    return value;
}

static Value sum(Evaluation *e)
{
    Value value = product(e);
    for (const char *sign; (sign = accept_any(e, (const char *[]){"+", "-", NULL}));)
        value = calculate(e, value, product(e), *sign);
    return value;
}

static Value like(Evaluation *e, Value value, bool negated)
{
    const char *pattern = expect_string(e), *escape = accept(e, "ESCAPE") ? expect_string(e) : "";
    if (value.type <= VALUE_NULL || strlen(escape) > 1)
        return value.type == VALUE_NULL ? value : UNDECIDED;
    return boolean((value.text && is_like(value.text, pattern, *escape)) != negated);
}

static Value between(Evaluation *e, Value value, bool negated)
{
    Value low = relate(e, value, sum(e), negated ? "<" : ">=");
    expect(e, "AND");
    return junction(low, relate(e, value, sum(e), negated ? ">" : "<="), negated);
}

static Value membership(Evaluation *e, Value value, bool negated)
{
    bool found = false;
    expect(e, "(");
    do
        found |= str_equal(expect_string(e), value.text);
    while (accept(e, ","));
    expect(e, ")");
    return value.text ? boolean(found != negated) : is_undecided(value) ? UNDECIDED : NULL_VALUE;
}

static Value comparison(Evaluation *e)
{
    for (Value value = sum(e);;) {
        const char *relation = accept_any(e, (const char *[]){"<", "<=", ">", ">=", NULL});
        bool negated = !relation && accept(e, "NOT");
        if (relation) {
            value = relate(e, value, sum(e), relation);
        } else if (accept(e, "LIKE")) {
            value = like(e, value, negated);
        } else if (accept(e, "BETWEEN")) {
            value = between(e, value, negated);
        } else if (accept(e, "IN")) {
            value = membership(e, value, negated);
        } else {
            e->malformed |= negated;
            return value;
        }
    }
}

/* The broker evaluates `x IS NULL` as `x = NULL`, which is never null itself. */
static Value equality(Evaluation *e)
{
    Value value = comparison(e);
    for (const char *word; (word = accept_any(e, (const char *[]){"=", "<>", "IS", NULL}));) {
        bool null_test = str_equal(word, "IS");
        bool negated = null_test ? accept(e, "NOT") : str_equal(word, "<>");
        if (null_test)
            expect(e, "NULL");
        value = null_test ? compare(e->selector, value, NULL_VALUE, "=")
                          : relate(e, value, comparison(e), "=");
        value = negated ? negation(value) : value;
    }
    return value;
}

static Value conjunction(Evaluation *e)
{
    Value value = equality(e);
    while (accept(e, "AND"))
        value = junction(value, equality(e), false);
    return value;
}

static Value disjunction(Evaluation *e)
{
    Value value = conjunction(e);
    while (accept(e, "OR"))
        value = junction(value, conjunction(e), true);
    return value;
}
/* NOLINTEND(misc-no-recursion) */

Tristate selector_match(const Selector *selector, Arena *scratch, const JmsMessage *message)
{
    Evaluation e = {selector, scratch, message, .next = 0};
    Value value = disjunction(&e);
    if (e.malformed || e.next != selector->tokens.count || value.type == VALUE_UNDECIDED)
        return TRI_UNKNOWN;
    return tristate(is_exactly(value, true));
}

/* An evaluation skips no part of the selector, so any message will do. */
bool selector_may_throw(Arena *scratch, const char *text)
{
    const Selector *selector = selector_compile(scratch, text);
    Evaluation e = {selector, scratch, &(JmsMessage){0}, .next = 0};
    disjunction(&e);
    return e.may_throw || e.malformed || e.next != selector->tokens.count;
}

bool selector_check(const char *text, Error *error)
{
    Arena *scratch = arena_new();
    const Selector *selector = selector_compile(scratch, text);
    Evaluation e = {selector, scratch, &(JmsMessage){0}, .next = 0};
    disjunction(&e);
    bool parsed = !e.malformed && e.next == selector->tokens.count;
    arena_free(scratch);
    return parsed || FAIL(error, ERROR_MALFORMED,
                          "the selector \"%.200s\" is not valid; write one such as "
                          "region = 'eu' AND JMSPriority > 4",
                          text);
}
