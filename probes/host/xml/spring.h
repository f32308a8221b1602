/* Reads the properties of beans in a Spring XML file, with their placeholders filled in. */
#ifndef AMQTOP_HOST_XML_SPRING_H
#define AMQTOP_HOST_XML_SPRING_H

#include "probes/host/launch.h"
#include "probes/host/xml/xml.h"

/* What activemq.xml refers to on its host. Each gives a text that lasts as long as `scratch`, or
 * NULL if there is none. */
typedef struct {
    /* A placeholder that the JVM's own properties lack, from `files` or its environment. */
    const char *(*find)(void *context, const char *name, Strings files);
    void *context;
    const char *(*read)(void *context, const char *path); /* an imported file; may be NULL */
    const char *directory;                                /* that of activemq.xml; may be NULL */
} PropertySource;

/* Texts are borrowed from the document or belong to `scratch`. A bean may be NULL. */
typedef struct {
    Arena *keep, *scratch;
    const Launch *launch;
    PropertySource source;
    Strings property_files;
    const XmlElement *root, *broker;
    size_t files_read; /* beside activemq.xml */
} Spring;

typedef ARRAY(const XmlElement *) SpringBeans;

/* Parses activemq.xml, and sets `root` and `broker`, which may be NULL. The beans of each imported
 * file follow its <import>. An import that cannot be read is skipped: whatever refers to one of its
 * beans then stays unresolved. */
void spring_load(Spring *spring, const char *bytes, size_t length, Error *error);

/* `text` with its placeholders filled in, innermost first; NULL if one cannot be. */
const char *spring_expand(const Spring *spring, const char *text);

/* Each gives `otherwise` if the bean does not set the property, and NULL, UNKNOWN or UNSEEN if its
 * value cannot be told. */
const char *spring_text_or(const Spring *spring, const XmlElement *bean, const char *name,
                           const char *otherwise);
const char *spring_text(const Spring *spring, const XmlElement *bean, const char *name);
Number spring_number(const Spring *spring, const XmlElement *bean, const char *name,
                     Number otherwise);
Tristate spring_flag(const Spring *spring, const XmlElement *bean, const char *name,
                     Tristate otherwise);

bool spring_sets(const XmlElement *bean, const char *name); /* in any of Spring's spellings */

/* The beans that a property holds or refers to, with lists opened. A reference that leads nowhere
 * gives an element that is named after it, such as "#myPlugin". */
SpringBeans spring_beans(const Spring *spring, const XmlElement *bean, const char *name);

/* The first of those, or NULL. */
const XmlElement *spring_bean(const Spring *spring, const XmlElement *bean, const char *name);

/* Whether its class, or else its element's name, has `word` in it, in any case. */
bool spring_is_a(const XmlElement *bean, const char *word);

#endif
