/* activemq.xml, with a part for each placeholder and each import. */
#include "probes/base/path.h"
#include "probes/host/xml/broker_xml.h"
#include "tests/fuzz/fuzz.h"

static const char *find(void *arena, const char *name, Strings files)
{
    FOR_EACH (const char *, file, files)
        CHECK(**file == '/');
    ByteSpan value = fuzz_part(name);
    return value.data ? fuzz_text(arena, value) : NULL;
}

static const char *read_import(void *arena, const char *path)
{
    CHECK(*path == '/');
    return find(arena, path_name(path), (Strings){0});
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Launch launch = {.cwd = "/opt/activemq", .pid = UNKNOWN};
    *ARRAY_PUSH(arena, launch.properties) = "activemq.home=/opt/activemq";
    launch_complete(arena, &launch);
    ByteSpan text = fuzz_part("activemq.xml");
    Arena *scratch = arena_new();
    BrokerXml xml =
        broker_xml_read(arena, scratch, fuzz_text(scratch, text), text.length, &launch,
                        (PropertySource){find, scratch, read_import, "/opt/activemq/conf"});
    arena_free(scratch); /* the result must not point into it */
    CHECK(!xml.store || *xml.store == '/');
    FOR_EACH (const XmlSetting, setting, xml.settings)
        CHECK(!setting->value || !strcasestr(setting->name, "password"));
    return fuzz_explained(!xml.error.kind, &xml.error);
}
