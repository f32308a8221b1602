#include "probes/host/xml/xml.h"

#include <errno.h>
#include <expat.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/path.h"
#include "probes/base/str.h"

typedef struct {
    Arena *arena;
    XmlElement *root, *open;
    XmlElement *closed; /* the last child of `open` so far */
    Buf text;
    XmlEntities entities;
    const char *encoding; /* the last that expat did not know itself */
} Builder;

static void on_start(void *data, const char *name, const char **attributes)
{
    Builder *builder = data;
    XmlElement *element = ARENA_NEW(builder->arena, XmlElement);
    const char *colon = strchr(name, ':');
    element->name = arena_strdup(builder->arena, colon ? colon + 1 : name);
    for (; *attributes; attributes++)
        *ARRAY_PUSH(builder->arena, element->attributes) =
            arena_strdup(builder->arena, *attributes);

    element->parent = builder->open;
    if (builder->closed)
        builder->closed->next = element;
    else if (builder->open)
        builder->open->child = element;
    else
        builder->root = element;
    builder->open = element;
    builder->closed = NULL;
    buf_clear(&builder->text);
}

static void on_end(void *data, const char *name)
{
    (void)name;
    Builder *builder = data;
    if (!builder->open->child)
        builder->open->text = arena_strdup(builder->arena, buf_text(&builder->text));
    builder->closed = builder->open;
    builder->open = builder->open->parent;
}

static void on_text(void *data, const char *text, int length)
{
    buf_add(&((Builder *)data)->text, text, (size_t)length);
}

static int on_entity(XML_Parser parser, const char *context, const char *base,
                     const char *system_id, const char *public_id)
{
    (void)base;
    (void)public_id;
    Builder *builder = XML_GetUserData(parser);
    const char *text = builder->entities.read(builder->entities.context, system_id);
    if (!text) {
        on_start(builder, arena_printf(builder->arena, "&%s;", path_name(system_id)),
                 (const char *[]){NULL});
        on_end(builder, NULL);
        return XML_STATUS_OK;
    }
    XML_Parser inner = XML_ExternalEntityParserCreate(parser, context, NULL);
    if (!inner)
        fatal("out of memory");
    enum XML_Status status = XML_Parse(inner, text, (int)strlen(text), XML_TRUE);
    XML_ParserFree(inner);
    return (int)status;
}

typedef struct {
    iconv_t iconv;
    int length[256]; /* of the character that each byte begins */
} Decoder;

enum { REPLACEMENT = 0xFFFD, INCOMPLETE = -1 };

/* Gives one character. As in Java, bytes that the encoding leaves undefined give U+FFFD. */
static int decode(iconv_t from, const char *bytes, size_t length)
{
    char copy[4], *in = memcpy(copy, bytes, length);
    unsigned char unit[2];
    char *out = (char *)unit;
    size_t unused = sizeof unit;
    if (iconv(from, &in, &length, &out, &unused) == (size_t)-1 && errno == EINVAL)
        return INCOMPLETE;
    /* Some decoders hold a letter back, in case an accent follows. */
    iconv(from, NULL, NULL, &out, &unused);
    return unused ? REPLACEMENT : unit[0] << 8 | unit[1];
}

static int on_character(void *data, const char *bytes)
{
    Decoder *decoder = data;
    return decode(decoder->iconv, bytes, (size_t)decoder->length[(unsigned char)*bytes]);
}

static void on_release(void *data)
{
    iconv_close(((Decoder *)data)->iconv);
    free(data);
}

/* For each byte, expat needs its character, or else the length of the character that it begins. */
static int on_encoding(void *data, const char *name, XML_Encoding *encoding)
{
    Builder *builder = data;
    builder->encoding = arena_strdup(builder->arena, name);
    iconv_t from = iconv_open("UTF-16BE", name);
    if ((intptr_t)from == -1)
        return XML_STATUS_ERROR;
    Decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->iconv = from;
    for (int byte = 0; byte < 256; byte++) {
        /* 0xB0 may follow the first byte in all the usual encodings. */
        const char bytes[] = {(char)byte, '\xB0', '\xB0', '\xB0'};
        int length = 1, character = byte < 128 ? byte : decode(from, bytes, 1);
        while (character == INCOMPLETE && length < 4)
            character = decode(from, bytes, (size_t)++length);
        decoder->length[byte] = length;
        encoding->map[byte] = length == 1 ? character : -length;
    }
    encoding->data = decoder;
    encoding->convert = on_character;
    encoding->release = on_release;
    return XML_STATUS_OK;
}

XmlElement *xml_parse(Arena *arena, const char *bytes, size_t length, XmlEntities entities,
                      Error *error)
{
    Builder builder = {.arena = arena, .entities = entities};
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        fatal("out of memory");
    XML_SetUserData(parser, &builder);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetExternalEntityRefHandler(parser, on_entity);
    XML_SetUnknownEncodingHandler(parser, on_encoding, &builder);
    if (XML_Parse(parser, bytes, (int)length, XML_TRUE) != XML_STATUS_OK) {
        error_set(error, ERROR_MALFORMED, "line %lu: %s", XML_GetCurrentLineNumber(parser),
                  XML_ErrorString(XML_GetErrorCode(parser)));
        if (XML_GetErrorCode(parser) == XML_ERROR_UNKNOWN_ENCODING && builder.encoding)
            error_set(error, ERROR_FAILED,
                      "this machine's iconv does not know its encoding, %s; save it as UTF-8",
                      builder.encoding);
        builder.root = NULL;
    }
    XML_ParserFree(parser);
    buf_free(&builder.text);
    return builder.root;
}

const char *xml_attribute(const XmlElement *element, const char *name)
{
    for (size_t i = 0; element && i + 1 < element->attributes.count; i += 2)
        if (str_equal(element->attributes.items[i], name))
            return element->attributes.items[i + 1];
    return NULL;
}

const XmlElement *xml_child(const XmlElement *element, const char *name)
{
    const XmlElement *child = element ? element->child : NULL;
    while (child && !str_equal(child->name, name))
        child = child->next;
    return child;
}

const XmlElement *xml_next(const XmlElement *top, const XmlElement *element)
{
    if (element->child)
        return element->child;
    while (element != top && !element->next)
        element = element->parent;
    return element == top ? NULL : element->next;
}

const XmlElement *xml_find(const XmlElement *top, const XmlElement *after, const char *name)
{
    const XmlElement *element = top ? xml_next(top, after ? after : top) : NULL;
    while (element && !str_equal(element->name, name))
        element = xml_next(top, element);
    return element;
}
