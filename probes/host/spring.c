#include "probes/host/spring.h"

#include <string.h>
#include <strings.h>

#include "probes/base/str.h"

/* Placeholders may name others, and so could go round for ever. */
enum { MOST_SUBSTITUTIONS = 32 };

/* The value of NAME or NAME:DEFAULT. */
static const char *placeholder_value(const Spring *spring, char *name)
{
    char *fallback = strchr(name, ':');
    if (fallback)
        *fallback++ = '\0';
    const char *value = launch_property(spring->launch, name);
    if (!value)
        value = spring->source.find(spring->source.context, name, spring->property_files);
    return value ? value : fallback;
}

const char *spring_expand(const Spring *spring, const char *text)
{
    for (int round = 0; text && round < MOST_SUBSTITUTIONS; round++) {
        const char *open = NULL;
        for (const char *at = text; (at = strstr(at, "${")); at += 2)
            open = at;
        const char *close = open ? strchr(open, '}') : NULL;
        if (!close)
            return text;
        const char *value = placeholder_value(
            spring, arena_strndup(spring->scratch, open + 2, (size_t)(close - open - 2)));
        if (!value)
            return NULL;
        text =
            arena_printf(spring->scratch, "%.*s%s%s", (int)(open - text), text, value, close + 1);
    }
    return NULL;
}

/* An attribute, or the <property> of a plain <bean>. */
static const char *written(const XmlElement *bean, const char *name)
{
    for (const XmlElement *child = bean ? bean->child : NULL; child; child = child->next)
        if (str_equal(child->name, "property") && str_equal(xml_attribute(child, "name"), name))
            return xml_attribute(child, "value");
    return xml_attribute(bean, name);
}

const char *spring_text_or(const Spring *spring, const XmlElement *bean, const char *name,
                           const char *otherwise)
{
    const char *text = written(bean, name);
    return text ? spring_expand(spring, text) : otherwise;
}

const char *spring_text(const Spring *spring, const XmlElement *bean, const char *name)
{
    return spring_text_or(spring, bean, name, NULL);
}

static const char *one_word(const Spring *spring, const XmlElement *bean, const char *name)
{
    const char *text = spring_text(spring, bean, name);
    Strings words = str_split(spring->scratch, text ? text : "", " \t\r\n");
    return words.count == 1 ? words.items[0] : NULL;
}

Number spring_number(const Spring *spring, const XmlElement *bean, const char *name,
                     Number otherwise)
{
    return written(bean, name) ? number_parse(one_word(spring, bean, name), 10) : otherwise;
}

Seen spring_flag(const Spring *spring, const XmlElement *bean, const char *name, Seen otherwise)
{
    static const char *const WORDS[] = {"true", "false", "yes", "no", "on", "off", "1", "0"};
    if (!written(bean, name))
        return otherwise;
    const char *word = one_word(spring, bean, name);
    for (size_t i = 0; word && i < COUNT_OF(WORDS); i++)
        if (strcasecmp(word, WORDS[i]) == 0)
            return seen(i % 2 == 0);
    return UNSEEN;
}

const XmlElement *spring_bean(const Spring *spring, const XmlElement *bean, const char *name)
{
    const XmlElement *holder = xml_child(bean, name);
    const char *reference = xml_attribute(bean, name);
    if (holder || !reference || *reference != '#')
        return holder ? holder->child : NULL;
    const XmlElement *named = spring->root->child;
    while (named && !str_equal(xml_attribute(named, "id"), reference + 1))
        named = named->next;
    return named;
}

bool spring_is_a(const XmlElement *bean, const char *word)
{
    const char *class = xml_attribute(bean, "class");
    return bean && strcasestr(class ? class : bean->name, word);
}
