/* A small XML document as a tree, with namespace prefixes dropped. */
#ifndef AMQTOP_HOST_XML_XML_H
#define AMQTOP_HOST_XML_XML_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

typedef struct XmlElement {
    const char *name;
    Strings attributes; /* alternating names and values */
    const char *text;   /* the element's text if it has no children; else NULL */
    struct XmlElement *parent, *child, *next;
} XmlElement;

/* Gives the text of the file that an external entity names, or NULL. */
typedef struct {
    const char *(*read)(void *context, const char *system_id);
    void *context;
} XmlEntities;

/* The root, in `arena`; or NULL, with the line and cause in `error`. An entity that cannot be read
 * leaves an element named "&FILE;", so that what is missing does not go unnoticed. */
XmlElement *xml_parse(Arena *arena, const char *bytes, size_t length, XmlEntities entities,
                      Error *error);

/* These take NULL for the element, and give NULL if there is no such thing. */
const char *xml_attribute(const XmlElement *element, const char *name);
const XmlElement *xml_child(const XmlElement *element, const char *name);

/* The element that follows `element` below `top`, in document order. */
const XmlElement *xml_next(const XmlElement *top, const XmlElement *element);

/* The next element called `name` below `top`, in document order; `after` is NULL for the first. */
const XmlElement *xml_find(const XmlElement *top, const XmlElement *after, const char *name);

#endif
