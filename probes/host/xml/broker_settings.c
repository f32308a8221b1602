#include "probes/host/xml/broker_settings.h"

#include <fnmatch.h>
#include <string.h>
#include <zlib.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"

enum { MAX_OWNER_DEPTH = 8, MAX_SHOWN_LENGTH = 24 };

/* Attributes that tell one element from its siblings. */
static const char *const NAMING[] = {"queue", "topic", "name", "username", "physicalName", "class"};

/* Attributes that are expected to differ between the hosts, or are not settings. */
static const char *const PER_HOST[] = {
    "brokerName",
    "brokerId",
    "leaseHolderId",
    "*directory*",
    "connectorHost",
    "connectorPort",
    "rmiServerPort",
    "keyStore*",
    "trustStore*",
    "id",
    "xmlns*",
    "xsi:*",
    NULL,
};

static const char *const SECRET[] = {"*pass*", "*secret*", "*token*", "*credential*",
                                     "*key*",  "* value",  "* text",  NULL};

#define HIGH_WATER "cursorMemoryHighWaterMark"

typedef struct {
    Arena *arena, *scratch;
    const Spring *spring;
    XmlSettings settings;
} Flattener;

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns;
}

/* A flag, or a number with or without its unit. */
static bool is_plain(const char *value)
{
    size_t digits = strspn(value, "-0123456789");
    return str_equal(value, "true") || str_equal(value, "false") ||
           (digits && strlen(value) <= MAX_SHOWN_LENGTH &&
            !value[digits + strspn(value + digits, "kmgbKMGB")]);
}

static void add(Flattener *flat, const char *name, const char *value)
{
    value = str_join(flat->scratch, str_split(flat->scratch, value, " \t\r\n"), "");
    /* The name may have a queue's pattern in it, such as `tokens.>`. */
    bool is_secret = matches_any(SECRET, name) && !str_ends(name, HIGH_WATER);
    *ARRAY_PUSH(flat->arena, flat->settings) = (XmlSetting){
        .name = arena_strdup(flat->arena, name),
        .value = is_plain(value) && !is_secret ? arena_strdup(flat->arena, value) : NULL,
        .checksum = (uint32_t)crc32_z(0, (const Bytef *)value, strlen(value)),
    };
}

static const char *naming_attribute(const XmlElement *element)
{
    for (size_t i = 0; i < COUNT_OF(NAMING); i++)
        if (xml_attribute(element, NAMING[i]))
            return NAMING[i];
    return NULL;
}

/* Only what decides a queue's high-water mark has its placeholders filled in. Any other might bring
 * a password from the host. */
static const char *value_of(const Flattener *flat, const XmlElement *element, const char *key)
{
    const char *value = xml_attribute(element, key);
    bool expands = str_equal(element->name, "policyEntry") &&
                   (str_equal(key, "queue") || str_equal(key, HIGH_WATER));
    const char *expanded = expands ? spring_expand(flat->spring, value) : NULL;
    return expanded ? expanded : value;
}

static const char *short_label(const Flattener *flat, const XmlElement *element)
{
    const char *naming = naming_attribute(element);
    return naming ? arena_printf(flat->scratch, "%s[%s=%.200s]", element->name, naming,
                                 value_of(flat, element, naming))
                  : element->name;
}

/* The element's label, after that of its nearest ancestor with a naming attribute. */
static const char *label(const Flattener *flat, const XmlElement *element)
{
    const XmlElement *owner = element->parent;
    for (int depth = 0; owner && depth < MAX_OWNER_DEPTH; depth++, owner = owner->parent)
        if (naming_attribute(owner))
            return arena_printf(flat->scratch, "%s %s", short_label(flat, owner),
                                short_label(flat, element));
    return short_label(flat, element);
}

/* Clients name each broker's host and port themselves, but expect one protocol and one set of
 * options from both. */
static void add_transport(Flattener *flat, const char *element, const char *uri)
{
    Arena *arena = flat->scratch;
    add(flat, arena_printf(arena, "%s protocol", element),
        arena_strndup(arena, uri, strcspn(uri, ":")));
    Strings options = str_split(arena, uri + strcspn(uri, "?"), "?&");
    FOR_EACH (const char *, option, options) {
        const char *equals = strchr(*option, '=');
        if (equals)
            add(flat, arena_printf(arena, "%s %.*s", element, (int)(equals - *option), *option),
                equals + 1);
    }
}

static void add_element(Flattener *flat, const XmlElement *element)
{
    const char *name = label(flat, element), *naming = naming_attribute(element);
    add(flat, name, "");
    if (element->text && element->text[strspn(element->text, " \t\r\n")])
        add(flat, arena_printf(flat->scratch, "%s text", name), element->text);
    for (size_t i = 0; i + 1 < element->attributes.count; i += 2) {
        const char *key = element->attributes.items[i], *value = element->attributes.items[i + 1];
        if (str_equal(key, "uri") && str_equal(element->name, "transportConnector"))
            add_transport(flat, name, value);
        else if (!str_equal(key, naming) && !matches_any(PER_HOST, key))
            add(flat, arena_printf(flat->scratch, "%s %s", name, key),
                str_equal(key, HIGH_WATER) ? value_of(flat, element, key) : value);
    }
}

XmlSettings broker_settings_read(const Spring *spring)
{
    Flattener flat = {spring->arena, spring->scratch, .spring = spring};
    for (const XmlElement *at = spring->broker; at; at = xml_next(spring->broker, at))
        add_element(&flat, at);
    SORT(flat.settings, xml_setting_compare);
    return flat.settings;
}
