#include "probes/host/installation_cache.h"

#include <cjson/cJSON.h>
#include <stdlib.h>

#include "probes/base/state.h"
#include "probes/base/str.h"

enum { FORMAT_VERSION = 1, FILE_LIMIT = 1 << 20 };

static const char *file_of(Arena *arena, const char *pair, const BrokerConfig *broker)
{
    Error ignored;
    return state_path(arena, pair, arena_printf(arena, "%s.installation.json", broker->name),
                      &ignored);
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddStringToObject(object, key, text);
}

void installation_cache_save(const char *pair, const BrokerConfig *broker,
                             const ProcessTable *table)
{
    const Installation *installation = table->installation;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", FORMAT_VERSION);
    add_text(json, "ssh", broker->ssh);
    add_text(json, "account", installation->account);
    add_text(json, "config", installation->paths.config);
    add_text(json, "store", process_store(table->own));
    add_text(json, "log", table->own->log ? table->own->log : installation->paths.log);
    add_text(json, "command", installation->command);
    cJSON *properties = cJSON_AddArrayToObject(json, "properties");
    FOR_EACH (const char *, property, installation->properties)
        cJSON_AddItemToArray(properties, cJSON_CreateString(*property));

    Arena *scratch = arena_new();
    cJSON_AddRawToObject(json, "launcher", launcher_to_json(scratch, &installation->launcher));
    const char *path = file_of(scratch, pair, broker);
    char *text = cJSON_Print(json);
    Error ignored;
    if (path && text)
        state_write(path, text, &ignored);
    free(text);
    cJSON_Delete(json);
    arena_free(scratch);
}

static const char *text_of(Arena *arena, const cJSON *object, const char *key)
{
    return arena_strdup(arena, cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key)));
}

/* Release 0.2.0 kept only the start command, and what it says of a script is not to be relied on.
 */
static Launcher remembered_launcher(Arena *arena, const cJSON *json)
{
    const char *start = text_of(arena, json, "start");
    const char *unit = start ? str_after(start, "systemctl start ") : NULL;
    return unit ? (Launcher){LAUNCHER_UNIT, .name = unit}
                : launcher_from_json(arena, cJSON_GetObjectItemCaseSensitive(json, "launcher"));
}

static Launch launch_of(Arena *arena, const cJSON *json)
{
    const char *config = text_of(arena, json, "config");
    Launch launch = {
        .pid = UNKNOWN,
        .uri = config ? arena_printf(arena, "xbean:%s", config) : NULL,
        .command = text_of(arena, json, "command"),
        .account = text_of(arena, json, "account"),
        .launcher = remembered_launcher(arena, json),
        .paths = {.store = text_of(arena, json, "store"),
                  .log = text_of(arena, json, "log"),
                  .origin = "its last run"},
    };
    const cJSON *property = NULL;
    cJSON_ArrayForEach(property, cJSON_GetObjectItemCaseSensitive(json, "properties"))
    {
        if (cJSON_IsString(property))
            *ARRAY_PUSH(arena, launch.properties) = arena_strdup(arena, property->valuestring);
    }
    return launch;
}

bool installation_cache_load(Arena *arena, const char *pair, const BrokerConfig *broker,
                             Launch *launch)
{
    const char *path = file_of(arena, pair, broker);
    const char *text = path ? state_read(arena, path, FILE_LIMIT) : NULL;
    cJSON *json = text ? cJSON_Parse(text) : NULL;
    bool usable =
        cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, "version")) == FORMAT_VERSION &&
        str_equal(text_of(arena, json, "ssh"), broker->ssh);
    if (usable)
        *launch = launch_of(arena, json);
    cJSON_Delete(json);
    return usable;
}
