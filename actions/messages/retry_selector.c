#include "actions/messages/retry_selector.h"

#include <ctype.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/messages/dlq_groups.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"

/* The parts of a cause that dlq_normalize_cause() drops, as Java regular expressions. */
static const char WRAPPER[] = "^(?:java\\.lang\\.Throwable: )?";
static const char VARYING[] =
    "(?:#|ID:[^ ,;)\\]}\\r\\n]*|[0-9]+|(?=[-a-fA-F]*[0-9])[-0-9a-fA-F]{8,})";
static const char POLICY[] = "(?:RedeliveryPolicy \\{[^}]*\\},*)?";
static const char LINE_END[] = "(?![^\\r\\n])";

/* In a selector, JMSDestination is a message's original destination, if it has one. */
const char *retry_selector_returnable(Arena *arena, const char *dlq, bool topics)
{
    return arena_printf(arena,
                        "JMSDestination <> %s AND (JMSDestination LIKE 'queue://_%%'%s) AND NOT "
                        "(JMSDestination LIKE '%%,%%' OR JMSDestination LIKE '%%*%%' OR "
                        "JMSDestination LIKE '%%>%%' OR JMSDestination LIKE '%%?%%')",
                        selector_literal(arena, queue_address(arena, dlq)),
                        topics ? " OR JMSDestination LIKE 'topic://_%'" : "");
}

const char *retry_selector_origin(Arena *arena, const char *origin)
{
    return arena_printf(arena, "JMSDestination = %s", selector_literal(arena, origin));
}

const char *retry_selector_cause(Arena *arena, const char *cause, bool whole)
{
    if (str_equal(cause, DLQ_NO_CAUSE))
        return CAUSE_PROPERTY " IS NULL";
    Buf pattern = {0};
    buf_add_text(&pattern, whole ? WRAPPER : "");
    for (const char *at = cause; *at; at++)
        if (*at == '#')
            buf_add_text(&pattern, VARYING);
        else
            buf_printf(&pattern, "%s%c%s", isascii(*at) && ispunct(*at) ? "\\" : "", *at,
                       *at == ':' ? POLICY : "");
    buf_add_text(&pattern, whole ? LINE_END : "");
    return arena_printf(arena, "REGEX(%s, " CAUSE_PROPERTY ")",
                        selector_literal(arena, buf_finish(&pattern, arena)));
}

const char *retry_selector_cause_words(Arena *arena, const char *cause)
{
    if (str_equal(cause, DLQ_NO_CAUSE))
        return NULL;
    Buf pattern = {0};
    buf_add_text(&pattern, "%");
    for (const char *at = cause; *at; at++)
        if (*at == '#')
            buf_add_text(&pattern, "%");
        else
            buf_printf(&pattern, "%c%s", *at, *at == ':' ? "%" : "");
    buf_add_text(&pattern, "%");
    return arena_printf(arena, CAUSE_PROPERTY " LIKE %s",
                        selector_literal(arena, buf_finish(&pattern, arena)));
}
