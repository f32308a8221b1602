/* Reads the properties of beans in a Spring XML file, with their placeholders filled in. */
#ifndef AMQTOP_HOST_XML_SPRING_H
#define AMQTOP_HOST_XML_SPRING_H

#include "probes/host/launch.h"
#include "probes/host/xml/xml.h"

/* Fetches what activemq.xml refers to on its host. Each function gives a text that lasts as long as
 * `scratch`, or NULL if there is none. */
typedef struct {
    /* Finds a placeholder that is no system property, in `files` or the JVM's environment. */
    const char *(*find)(void *context, const char *name, Strings files);
    void *context;
    const char *(*read)(void *context, const char *path); /* an imported file; may be NULL */
    const char *directory;                                /* that of activemq.xml; may be NULL */
} PropertySource;

/* Below, texts are borrowed from the document or are in `scratch`, and a bean may be NULL. */
typedef struct {
    Arena *arena, *scratch;
    const Launch *launch;
    PropertySource source;
    Strings property_files;
    const XmlElement *root, *broker;
    size_t files_read; /* not counting activemq.xml */
} Spring;

typedef ARRAY(const XmlElement *) SpringBeans;

/* Parses activemq.xml, and sets `root` and `broker`, which may be NULL. The beans of each imported
 * file follow its <import>. An import that cannot be read is skipped: whatever refers to one of its
 * beans then stays unresolved. */
void spring_load(Spring *spring, const char *bytes, size_t length, Error *error);

/* `text` with its placeholders filled in, innermost first; NULL if one cannot be resolved. */
const char *spring_expand(const Spring *spring, const char *text);

/* Each gives `otherwise` if the bean does not set the property, and NULL, UNKNOWN or TRI_UNKNOWN if
 * the value cannot be resolved. */
const char *spring_text_or(const Spring *spring, const XmlElement *bean, const char *name,
                           const char *otherwise);
const char *spring_text(const Spring *spring, const XmlElement *bean, const char *name);
Number spring_number(const Spring *spring, const XmlElement *bean, const char *name,
                     Number otherwise);
Tristate spring_flag(const Spring *spring, const XmlElement *bean, const char *name,
                     Tristate otherwise);

bool spring_sets(const XmlElement *bean, const char *name); /* in any of Spring's spellings */

/* The beans that a property contains or refers to, with lists flattened. A dangling reference gives
 * an element that is named after it, such as "#myPlugin". */
SpringBeans spring_beans(const Spring *spring, const XmlElement *bean, const char *name);

/* The first of spring_beans(), or NULL. */
const XmlElement *spring_bean(const Spring *spring, const XmlElement *bean, const char *name);

/* Whether the bean's class, or else its element's name, contains `word`, ignoring case. */
bool spring_is_a(const XmlElement *bean, const char *word);

#endif
