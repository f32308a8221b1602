#include "probes/host/launch.h"

#include <string.h>

#include "probes/base/path.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

/* Each directory defaults to `relative` below the directory `from`. The rows apply in order. */
static const struct {
    const char *name, *from, *relative;
} DIRECTORIES[] = {
    {"artemis.instance", NULL, NULL},           {"karaf.home", NULL, NULL},
    {"karaf.base", "karaf.home", "."},          {"karaf.etc", "karaf.base", "etc"},
    {"karaf.data", "karaf.base", "data"},       {"activemq.home", "activemq.base", "."},
    {"activemq.base", "activemq.home", "."},    {"activemq.conf", "activemq.base", "conf"},
    {"activemq.data", "activemq.base", "data"},
};

const char *launch_property(const Launch *launch, const char *name)
{
    for (size_t i = launch->properties.count; i-- > 0;) {
        const char *rest = str_after(launch->properties.items[i], name);
        if (rest && *rest == '=' && rest[1])
            return rest + 1;
    }
    return NULL;
}

static void set_property(Arena *arena, Strings *properties, const char *name, const char *value)
{
    if (value)
        *ARRAY_PUSH(arena, *properties) = arena_printf(arena, "%s=%s", name, value);
}

bool launch_is_karaf(const Launch *launch)
{
    return launch_property(launch, "karaf.base") || launch_property(launch, "karaf.home");
}

Product launch_product(const Launch *launch)
{
    return launch_property(launch, "artemis.instance") ? PRODUCT_ARTEMIS : PRODUCT_CLASSIC;
}

static bool is_launcher_jar(const char *argument)
{
    return str_ends(argument, "/activemq.jar") || str_ends(argument, "activemq-run.jar");
}

static bool is_karaf_tool(Strings arguments)
{
    static const char *const MAIN_CLASSES[] = {
        "org.apache.karaf.client.Main",
        "org.apache.karaf.instance.main.Execute",
        "org.apache.karaf.main.Status",
        "org.apache.karaf.main.Stop",
        "org.apache.karaf.shell.impl.console.standalone.Main",
    };
    for (size_t i = 0; i < COUNT_OF(MAIN_CLASSES); i++)
        if (strings_contain(arguments, MAIN_CLASSES[i]))
            return true;
    return false;
}

/* The arguments that follow `start`, quoted for sh; or NULL. */
static const char *start_arguments(Arena *arena, Strings arguments)
{
    Buf words = {0};
    bool follows = false;
    FOR_EACH (const char *, argument, arguments) {
        if (follows) {
            buf_add_text(&words, words.length ? " " : "");
            buf_add_readable_word(&words, *argument);
        }
        follows = follows || str_equal(*argument, "start");
    }
    return words.length ? buf_finish(&words, arena) : NULL;
}

/* Only bin/activemq sets activemq.classpath, and it passes its own arguments on. */
static Launcher launcher_of(Arena *arena, const Launch *launch, Strings arguments)
{
    if (!launch_property(launch, "activemq.classpath"))
        return (Launcher){.kind = launch_is_karaf(launch) ? LAUNCHER_SCRIPT : LAUNCHER_JAVA};
    const char *words = start_arguments(arena, arguments);
    if (redact(arena, words) != words)
        return (Launcher){LAUNCHER_SCRIPT,
                          .problem = "it was started with a secret as an argument"};
    return (Launcher){LAUNCHER_SCRIPT, .arguments = words};
}

bool launch_from_arguments(Arena *arena, Strings arguments, Launch *launch)
{
    const char *jar = NULL;
    FOR_EACH (const char *, argument, arguments) {
        if (str_starts(*argument, "-D"))
            *ARRAY_PUSH(arena, launch->properties) = *argument + 2;
        else if (str_starts(*argument, "xbean:") || str_starts(*argument, "broker:"))
            launch->uri = *argument;
        else if (str_starts(*argument, "-Xmx"))
            launch->heap = *argument + strlen("-Xmx");
        else if (is_launcher_jar(*argument))
            jar = *argument;
    }
    if (launch->launcher.kind != LAUNCHER_UNIT)
        launch->launcher = launcher_of(arena, launch, arguments);
    bool artemis = strings_contain(arguments, "org.apache.activemq.artemis.boot.Artemis");
    if (artemis && launch_product(launch) != PRODUCT_ARTEMIS)
        set_property(arena, &launch->properties, "artemis.instance", "/");
    if (launch_product(launch) == PRODUCT_ARTEMIS)
        return true;
    if (launch_is_karaf(launch))
        return !is_karaf_tool(arguments);
    if (jar && !launch_property(launch, "activemq.home"))
        set_property(arena, &launch->properties, "activemq.home",
                     arena_printf(arena, "%s/../..", jar));
    /* A program that embeds a broker has neither ActiveMQ's launcher nor its `start` argument. */
    bool launcher = jar || strings_contain(arguments, "org.apache.activemq.console.Main") ||
                    strings_contain(arguments, "-jar");
    return strings_contain(arguments, "start") || (!launcher && launch_base(launch));
}

void launch_complete(Arena *arena, Launch *launch)
{
    for (size_t i = 0; i < COUNT_OF(DIRECTORIES); i++) {
        const char *directory = launch_property(launch, DIRECTORIES[i].name);
        const char *from =
            DIRECTORIES[i].from ? launch_property(launch, DIRECTORIES[i].from) : NULL;
        if (!directory && from)
            directory = arena_printf(arena, "%s/%s", from, DIRECTORIES[i].relative);
        set_property(arena, &launch->properties, DIRECTORIES[i].name,
                     path_resolve(arena, launch->cwd, directory));
    }
    set_property(arena, &launch->properties, "user.dir", launch->cwd);
}

static const char *directory_of(const Launch *launch, const char *in_karaf, const char *in_classic)
{
    return launch_property(launch, launch_is_karaf(launch) ? in_karaf : in_classic);
}

const char *launch_base(const Launch *launch)
{
    const char *instance = launch_property(launch, "artemis.instance");
    return instance ? instance : directory_of(launch, "karaf.base", "activemq.base");
}

const char *launch_conf(const Launch *launch)
{
    return directory_of(launch, "karaf.etc", "activemq.conf");
}

const char *launch_data(const Launch *launch)
{
    return directory_of(launch, "karaf.data", "activemq.data");
}

Strings launch_config_paths(Arena *arena, const Launch *launch)
{
    Strings paths = {0};
    const char *name = launch->uri ? str_after(launch->uri, "xbean:") : "activemq.xml";
    if (!name)
        return paths;
    if (str_starts(name, "file:"))
        name += strlen("file:");
    name = arena_strndup(arena, name, strcspn(name, "?"));

    /* The broker tries the name as a file, and then on its class path. */
    const char *directories[] = {launch->cwd, launch_conf(launch), launch_base(launch)};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        const char *path = path_resolve(arena, directories[i], name);
        strings_add_once(arena, &paths, path);
    }
    return paths;
}

Strings launch_directories(Arena *arena, const Launch *launch)
{
    Strings directories = {0};
    for (size_t i = 0; i < COUNT_OF(DIRECTORIES); i++)
        set_property(arena, &directories, DIRECTORIES[i].name,
                     launch_property(launch, DIRECTORIES[i].name));
    return directories;
}
