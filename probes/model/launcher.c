#include "probes/model/launcher.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/base/versioned.h"

static const char *const KIND_NAMES[LAUNCHER_KINDS] = {
    [LAUNCHER_UNKNOWN] = "unknown",         [LAUNCHER_UNIT] = "unit",
    [LAUNCHER_INIT_SCRIPT] = "init-script", [LAUNCHER_WRAPPER] = "wrapper",
    [LAUNCHER_SCRIPT] = "script",           [LAUNCHER_JAVA] = "java",
};

const char *launcher_kind_name(LauncherKind kind)
{
    return KIND_NAMES[kind];
}

LauncherKind launcher_kind_named(const char *name)
{
    for (LauncherKind kind = 0; kind < LAUNCHER_KINDS; kind++)
        if (str_equal(KIND_NAMES[kind], name))
            return kind;
    return LAUNCHER_UNKNOWN;
}

bool launcher_is_manual(const Launcher *launcher)
{
    return launcher->kind != LAUNCHER_UNIT && launcher->kind != LAUNCHER_INIT_SCRIPT;
}

const char *launcher_command(Arena *arena, const Launcher *launcher, const char *verb)
{
    if (!launcher->name)
        return NULL;
    Buf command = {0};
    if (launcher->environment)
        buf_printf(&command, "%s ", launcher->environment);
    if (launcher->kind == LAUNCHER_UNIT) {
        buf_printf(&command, "systemctl %s ", verb);
        buf_add_readable_word(&command, launcher->name);
    } else if (str_ends(launcher->name, "/start")) { /* Karaf has a script for each verb */
        int directory = (int)(strlen(launcher->name) - strlen("start"));
        buf_add_readable_word(&command,
                              arena_printf(arena, "%.*s%s", directory, launcher->name, verb));
    } else {
        buf_add_readable_word(&command, launcher->name);
        buf_printf(&command, " %s", verb);
    }
    if (launcher->arguments && str_equal(verb, "start"))
        buf_printf(&command, " %s", launcher->arguments);
    return buf_finish(&command, arena);
}

Launcher launcher_copy(Arena *arena, const Launcher *launcher)
{
    return (Launcher){launcher->kind,
                      arena_strdup(arena, launcher->name),
                      arena_strdup(arena, launcher->environment),
                      arena_strdup(arena, launcher->arguments),
                      arena_strdup(arena, launcher->wrapper_conf),
                      arena_strdup(arena, launcher->problem),
                      launcher->used_at};
}

const char *launcher_to_json(Arena *arena, const Launcher *launcher)
{
    JsonOut json = {0};
    versioned_begin(&json, LAUNCHER_VERSION);
    json_put_text(&json, "kind", launcher_kind_name(launcher->kind));
    json_put_text(&json, "name", launcher->name);
    json_put_text(&json, "environment", launcher->environment);
    json_put_text(&json, "arguments", launcher->arguments);
    json_put_text(&json, "wrapper_conf", launcher->wrapper_conf);
    json_put_text(&json, "problem", launcher->problem);
    json_put_number(&json, "used_at", launcher->used_at);
    return versioned_finish(&json, arena);
}

Launcher launcher_from_json(Arena *arena, const cJSON *json)
{
    LauncherKind kind = launcher_kind_named(json_get_text(json, "kind"));
    Number used_at = json_get_number(json, "used_at");
    if (json_get_number(json, "version") != LAUNCHER_VERSION || kind == LAUNCHER_UNKNOWN)
        return (Launcher){0};
    return launcher_copy(
        arena, &(Launcher){kind, json_get_text(json, "name"), json_get_text(json, "environment"),
                           json_get_text(json, "arguments"), json_get_text(json, "wrapper_conf"),
                           json_get_text(json, "problem"), used_at > 0 ? used_at : 0});
}
