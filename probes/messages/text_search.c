#include "probes/messages/text_search.h"

#include <limits.h>
#include <string.h>

#include "probes/messages/body.h"
#include "probes/openwire/java_text.h"

/* For Horspool's algorithm: after a mismatch, the pattern moves on by the `shift` of the byte that
 * was under its last byte. */
typedef struct {
    ByteSpan folded;
    size_t shift[UCHAR_MAX + 1];
} Pattern;

struct TextSearch {
    /* The text in UTF-8, and also in Java's encoding if that differs, as for an emoji. */
    ARRAY(Pattern) patterns;
    bool has_equals; /* it may span a name and its value */
    bool has_digit;
    bool has_colon;
};

static unsigned char fold(unsigned char byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

static void add_pattern(Arena *arena, TextSearch *search, ByteSpan text)
{
    Pattern *pattern = ARRAY_PUSH(arena, search->patterns);
    unsigned char *folded = arena_alloc(arena, text.length, 1);
    for (size_t byte = 0; byte <= UCHAR_MAX; byte++)
        pattern->shift[byte] = text.length;
    for (size_t i = 0; i < text.length; i++) {
        folded[i] = fold(text.data[i]);
        if (i + 1 < text.length)
            pattern->shift[folded[i]] = text.length - 1 - i;
    }
    for (int letter = 'A'; letter <= 'Z'; letter++)
        pattern->shift[letter] = pattern->shift[fold((unsigned char)letter)];
    pattern->folded = (ByteSpan){folded, text.length};
}

const TextSearch *text_search_compile(Arena *arena, const char *text)
{
    TextSearch *search = ARENA_NEW(arena, TextSearch);
    search->has_equals = strchr(text, '=') != NULL;
    search->has_digit = strpbrk(text, "0123456789") != NULL;
    search->has_colon = strchr(text, ':') != NULL;
    add_pattern(arena, search, bytes_of_text(text));
    Buf java = {0};
    java_text_add(&java, text);
    if (java.length != strlen(text))
        add_pattern(arena, search, bytes_of(&java));
    buf_free(&java);
    return search;
}

static bool has_pattern(const Pattern *pattern, ByteSpan bytes)
{
    size_t length = pattern->folded.length;
    for (size_t at = 0; at + length <= bytes.length;
         at += pattern->shift[bytes.data[at + length - 1]]) {
        size_t left = length;
        while (left && fold(bytes.data[at + left - 1]) == pattern->folded.data[left - 1])
            left--;
        if (!left)
            return true;
    }
    return false;
}

static bool is_in(const TextSearch *search, ByteSpan bytes)
{
    FOR_EACH (const Pattern, pattern, search->patterns)
        if (has_pattern(pattern, bytes))
            return true;
    return false;
}

/* Formatting is the slow part of a search, so it is done only where the text could match. */
static bool is_in_entry(const TextSearch *search, Arena *scratch, const JmsProperty *entry)
{
    bool is_text = entry->type == PROPERTY_STRING || entry->type == PROPERTY_BIG_STRING;
    bool is_integer = entry->type == PROPERTY_BYTE ||
                      (entry->type >= PROPERTY_SHORT && entry->type <= PROPERTY_LONG);
    if (is_in(search, entry->name) ||
        ((is_text || entry->type == PROPERTY_BYTES) && is_in(search, entry->value)))
        return true;
    if (search->has_equals)
        return is_in(search, bytes_of_text(property_format_named(scratch, entry)));
    return !is_text && (!is_integer || search->has_digit) &&
           is_in(search, bytes_of_text(property_format(scratch, entry)));
}

static bool is_in_entries(const TextSearch *search, Arena *scratch, PropertyWalk walk)
{
    while (properties_next(&walk))
        if (is_in_entry(search, scratch, &walk.at))
            return true;
    return false;
}

static bool is_in_headers(const TextSearch *search, Arena *scratch, const JmsMessage *message)
{
    bool whole_id = message->id.alias || search->has_digit || search->has_colon;
    const char *headers[] = {
        whole_id ? jms_id_text(scratch, &message->id) : message->id.connection,
        message->correlation_id,
        message->type,
        message->group_id,
        message->user_id,
        jms_destination_text(scratch, message->reply_to),
        jms_destination_text(scratch, message->original_destination),
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (is_in(search, bytes_of_text(headers[i])))
            return true;
    return false;
}

Tristate text_search_match(const TextSearch *search, Arena *scratch, const JmsMessage *message)
{
    if (is_in_headers(search, scratch, message) ||
        is_in_entries(search, scratch, properties_walk(message->properties)))
        return YES;
    Body body = body_read(scratch, message, BODY_LIMIT);
    if (body.has_entries ? is_in_entries(search, scratch, body.entries) : is_in(search, body.bytes))
        return YES;
    return body.cut ? TRI_UNKNOWN : NO;
}
