#include "probes/model/installation.h"

#include <ctype.h>
#include <string.h>

#include "probes/base/sort.h"

bool ports_contain(Ports ports, int port)
{
    FOR_EACH (const int, other, ports)
        if (*other == port)
            return true;
    return false;
}

void ports_add(Arena *arena, Ports *ports, int port)
{
    if (!ports_contain(*ports, port))
        *ARRAY_PUSH(arena, *ports) = port;
}

void ports_add_uri(Arena *arena, Ports *ports, const char *uri)
{
    const char *authority = strstr(uri, "://");
    if (!authority)
        return;
    authority += strlen("://");
    const char *end = authority + strcspn(authority, "/? ");
    const char *colon = memrchr(authority, ':', (size_t)(end - authority));
    char *digits_end = NULL;
    long port = colon ? strtol(colon + 1, &digits_end, 10) : 0;
    if (digits_end == end && port > 0 && port <= UINT16_MAX)
        ports_add(arena, ports, (int)port);
}

int xml_setting_compare(const void *a, const void *b)
{
    const XmlSetting *one = a, *other = b;
    int order = strcmp(one->name, other->name);
    return order ? order : ORDER(one->checksum, other->checksum);
}

Number xml_size(Arena *arena, const char *value)
{
    static const char UNITS[] = "kmg";
    size_t digits = strspn(value, "0123456789");
    const char *unit = value[digits] ? strchr(UNITS, tolower((unsigned char)value[digits])) : NULL;
    return number_multiply(number_parse(arena_strndup(arena, value, digits), 10),
                           unit ? (Number)1 << 10 * (unit - UNITS + 1) : 1);
}

const char *broker_xml_xa_purge(const BrokerXml *xml)
{
    FOR_EACH (const JournalFlags, journal, xml->journals)
        if (journal->xa_purge)
            return journal->xa_purge;
    return NULL;
}

Millis locking_interval(const Locking *locking)
{
    enum { DEFAULT_INTERVAL = 10 * SECOND };
    Millis interval = locking->acquire_interval;
    return interval > 0 && interval < DAY ? interval : DEFAULT_INTERVAL;
}

bool installation_limits_wait(const Installation *installation)
{
    return installation->xml.start_async == YES && !installation->karaf;
}
