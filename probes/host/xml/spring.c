#include "probes/host/xml/spring.h"

#include <string.h>
#include <strings.h>

#include "probes/base/path.h"
#include "probes/base/str.h"

/* Placeholders, lists and files may each refer to others, in a cycle. */
enum { MAX_SUBSTITUTIONS = 32, MAX_LISTS = 32, MAX_FILES = 16 };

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
    for (int round = 0; text && round < MAX_SUBSTITUTIONS; round++) {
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

/* A child element of that name, or the <property> of a plain <bean>. */
static const XmlElement *property_element(const XmlElement *bean, const char *name)
{
    for (const XmlElement *child = bean ? bean->child : NULL; child; child = child->next)
        if (str_equal(str_equal(child->name, "property") ? xml_attribute(child, "name")
                                                         : child->name,
                      name))
            return child;
    return NULL;
}

static const char *raw_value(const XmlElement *bean, const char *name)
{
    const XmlElement *element = property_element(bean, name);
    if (!element)
        return xml_attribute(bean, name);
    const XmlElement *value = xml_child(element, "value");
    return value ? value->text : xml_attribute(element, "value");
}

const char *spring_text_or(const Spring *spring, const XmlElement *bean, const char *name,
                           const char *otherwise)
{
    const char *text = raw_value(bean, name);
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
    return raw_value(bean, name) ? number_parse(one_word(spring, bean, name), 10) : otherwise;
}

Tristate spring_flag(const Spring *spring, const XmlElement *bean, const char *name,
                     Tristate otherwise)
{
    static const char *const WORDS[] = {"true", "false", "yes", "no", "on", "off", "1", "0"};
    if (!raw_value(bean, name))
        return otherwise;
    const char *word = one_word(spring, bean, name);
    for (size_t i = 0; word && i < COUNT_OF(WORDS); i++)
        if (strcasecmp(word, WORDS[i]) == 0)
            return tristate(i % 2 == 0);
    return TRI_UNKNOWN;
}

bool spring_sets(const XmlElement *bean, const char *name)
{
    return xml_attribute(bean, name) || property_element(bean, name);
}

static const XmlElement *bean_named(const Spring *spring, const char *id)
{
    for (const XmlElement *at = spring->root->child; at; at = at->next)
        if (str_equal(xml_attribute(at, "id"), id) || str_equal(xml_attribute(at, "name"), id))
            return at;
    XmlElement *missing = ARENA_NEW(spring->scratch, XmlElement);
    missing->name = arena_printf(spring->scratch, "#%s", id);
    return missing;
}

static void push_children(const Spring *spring, const XmlElement *element, SpringBeans *beans)
{
    for (const XmlElement *child = element->child; child; child = child->next)
        *ARRAY_PUSH(spring->scratch, *beans) = child;
}

SpringBeans spring_beans(const Spring *spring, const XmlElement *bean, const char *name)
{
    const XmlElement *property = property_element(bean, name);
    const char *attribute = xml_attribute(bean, name), *reference = xml_attribute(property, "ref");
    SpringBeans pending = {0}, beans = {0};
    if (reference || attribute)
        *ARRAY_PUSH(spring->scratch, pending) =
            bean_named(spring, reference ? reference : attribute + (*attribute == '#'));
    else if (property)
        push_children(spring, property, &pending);

    size_t opened = 0;
    for (size_t i = 0; i < pending.count; i++) {
        const XmlElement *at = pending.items[i];
        const char *id = xml_attribute(at, xml_attribute(at, "bean") ? "bean" : "local");
        if (id && str_equal(at->name, "ref"))
            at = bean_named(spring, id);
        bool is_list = str_equal(at->name, "list") || str_equal(at->name, "array");
        if (is_list && opened++ < MAX_LISTS)
            push_children(spring, at, &pending);
        else
            *ARRAY_PUSH(spring->scratch, beans) = at;
    }
    return beans;
}

const XmlElement *spring_bean(const Spring *spring, const XmlElement *bean, const char *name)
{
    SpringBeans beans = spring_beans(spring, bean, name);
    return beans.count ? beans.items[0] : NULL;
}

bool spring_is_a(const XmlElement *bean, const char *word)
{
    const char *class = xml_attribute(bean, "class");
    return bean && strcasestr(class ? class : bean->name, word);
}

/* A resource is a path, perhaps after "file:" or "classpath:". The directory of activemq.xml is on
 * the class path. */
static const char *read_resource(void *context, const char *resource)
{
    Spring *spring = context;
    const char *location = spring_expand(spring, resource);
    const char *colon = location ? strchr(location, ':') : NULL;
    const char *path =
        path_resolve(spring->scratch, spring->source.directory, colon ? colon + 1 : location);
    if (!path || !spring->source.read || spring->files_read++ >= MAX_FILES)
        return NULL;
    return spring->source.read(spring->source.context, path);
}

static void insert_import(Spring *spring, XmlElement *import)
{
    const char *text = read_resource(spring, xml_attribute(import, "resource"));
    XmlElement *root = text ? xml_parse(spring->scratch, text, strlen(text),
                                        (XmlEntities){read_resource, spring}, &(Error){0})
                            : NULL;
    if (!root || !root->child)
        return;
    XmlElement *last = NULL;
    for (XmlElement *bean = root->child; bean; bean = bean->next) {
        bean->parent = import->parent;
        last = bean;
    }
    last->next = import->next;
    import->next = root->child;
}

void spring_load(Spring *spring, const char *bytes, size_t length, Error *error)
{
    XmlElement *root =
        xml_parse(spring->scratch, bytes, length, (XmlEntities){read_resource, spring}, error);
    for (XmlElement *at = root ? root->child : NULL; at; at = at->next)
        if (str_equal(at->name, "import"))
            insert_import(spring, at);
    spring->root = root;
    spring->broker = xml_find(root, NULL, "broker");
}
