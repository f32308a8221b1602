#include "views/screens/message.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/base/utf8.h"
#include "views/widgets/indent.h"

enum { HEX_LINE_BYTES = 16, START_BYTES = 200, LONGEST_CHARACTER = 4 };

static bool is_binary_kind(const Message *message)
{
    return str_equal(message->body_kind, "bytes") || str_equal(message->body_kind, "object");
}

/* Whether the first `length` bytes of the body can be shown as text. A binary body must be UTF-8
 * without control characters, except that a cut may have split its last character. */
static bool is_text(const Message *message, size_t length)
{
    const char *at = message->body, *end = at + length;
    if (memchr(at, '\0', length))
        return false;
    while (is_binary_kind(message) && at < end) {
        bool may_be_split = message->body_cut && strnlen(at, LONGEST_CHARACTER) < LONGEST_CHARACTER;
        uint32_t code = utf8_next(&at);
        if ((code == 0xfffd && !may_be_split) || (code < ' ' && !isspace((int)code)))
            return false;
    }
    return true;
}

static void add_hex(Panel *panel, const Message *message)
{
    const unsigned char *bytes = (const unsigned char *)message->body;
    Buf line = {0};
    for (size_t offset = 0; offset < message->body_length; offset += HEX_LINE_BYTES) {
        size_t count = MIN(message->body_length - offset, HEX_LINE_BYTES);
        char shown[HEX_LINE_BYTES + 1] = "";
        buf_clear(&line);
        for (size_t i = 0; i < count; i++) {
            unsigned char byte = bytes[offset + i];
            buf_printf(&line, "%02x ", byte);
            shown[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        Line value = line_format(panel->arena, STYLE_FAINT, "%06zx  ", offset);
        line_printf(panel->arena, &value, STYLE_TEXT, "%-*s ", 3 * HEX_LINE_BYTES, buf_text(&line));
        line_add(panel->arena, &value, STYLE_LABEL, shown);
        panel_add(panel, "", value)->full_width = true;
    }
    buf_free(&line);
}

static void add_table(Panel *panel, MessageHeaders entries)
{
    FOR_EACH (const MessageHeader, entry, entries)
        panel_text(panel, entry->name, STYLE_TEXT, entry->value);
}

static void add_body_heading(Panel *panel, const Message *message, const char *form)
{
    Arena *arena = panel->arena;
    panel_heading(panel, arena_printf(arena, "Body (%s%s, %s)", message->body_kind, form,
                                      format_bytes(arena, figure_of(message->size))));
}

static void add_text(Panel *panel, const Message *message)
{
    const char *json = indent_json(panel->arena, message->body, message->body_cut);
    const char *xml = indent_xml(panel->arena, message->body, message->body_cut);
    add_body_heading(panel, message,
                     json                      ? " as indented JSON"
                     : xml                     ? " as indented XML"
                     : is_binary_kind(message) ? " as text"
                                               : "");
    panel_paragraphs(panel, STYLE_TEXT, json ? json : xml ? xml : message->body);
}

void message_add_body(Panel *panel, const Message *message)
{
    bool as_text = message->body && is_text(message, message->body_length);
    if (as_text)
        add_text(panel, message);
    if (!message->body) {
        add_body_heading(panel, message, "");
        add_table(panel, message->entries);
    } else if (message->body_length && (!as_text || is_binary_kind(message))) {
        add_body_heading(panel, message, " in hex");
        add_hex(panel, message);
    }
    bool has_some = message->body_length || message->entries.count;
    if (message->body_cut)
        panel_paragraphs(panel, STYLE_WARNING,
                         has_some ? "This is only the start of the body."
                                  : "The body could not be read.");
}

void message_add_headers(Panel *panel, const Message *message)
{
    panel_heading(panel, "Headers and properties");
    add_table(panel, message->headers);
}

const char *message_body_start(Arena *arena, const Message *message)
{
    size_t length = MIN(message->body_length, START_BYTES);
    if (message->body && is_text(message, length))
        return arena_strndup(arena, message->body, length);
    Buf start = {0};
    for (size_t i = 0; message->body && i < length && start.length < START_BYTES; i++)
        buf_printf(&start, "%02x ", (unsigned char)message->body[i]);
    FOR_EACH (const MessageHeader, entry, message->entries)
        if (start.length < START_BYTES)
            buf_printf(&start, "%.*s=%.*s ", START_BYTES, entry->name, START_BYTES,
                       entry->value ? entry->value : "?");
    return start.length ? buf_finish(&start, arena) : NULL;
}
