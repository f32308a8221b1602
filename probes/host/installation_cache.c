#include "probes/host/installation_cache.h"

#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

enum { FORMAT_VERSION = 1, FILE_LIMIT = 1 << 20 };

static const char *file_of(Arena *arena, const char *pair, const BrokerConfig *broker)
{
    const char *name = arena_printf(arena, "%s.installation.json", broker->name);
    return state_path(arena, pair, name, &(Error){0});
}

void installation_cache_save(const char *pair, const BrokerConfig *broker,
                             const ProcessTable *table)
{
    const Installation *installation = table->installation;
    Arena *scratch = arena_new();
    const char *path = file_of(scratch, pair, broker);
    JsonOut json = {.multiline_depth = 1, .keeps_bytes = true};
    versioned_begin(&json, FORMAT_VERSION);
    json_put_text(&json, "ssh", broker->ssh);
    json_put_text(&json, "account", installation->account);
    json_put_text(&json, "config", installation->paths.config);
    json_put_text(&json, "store", process_store(table->own));
    json_put_text(&json, "log", table->own->log ? table->own->log : installation->paths.log);
    json_put_text(&json, "command", installation->command);
    json_put_texts(&json, "properties", installation->properties);
    json_put_literal(&json, "launcher", launcher_to_json(scratch, &installation->launcher));
    versioned_save(&json, path, &(Error){0});
    arena_free(scratch);
}

/* Release 0.2.0 saved only the start command, which is reliable only if it names a systemd unit. */
static Launcher remembered_launcher(Arena *arena, const cJSON *json)
{
    const char *start = json_get_text(json, "start");
    const char *unit = start ? str_after(start, "systemctl start ") : NULL;
    return unit ? (Launcher){LAUNCHER_UNIT, .name = unit}
                : launcher_from_json(arena, json_get(json, "launcher"));
}

bool installation_cache_load(Arena *arena, const char *pair, const BrokerConfig *broker,
                             Launch *launch)
{
    const cJSON *json =
        versioned_load(arena, file_of(arena, pair, broker), FILE_LIMIT, FORMAT_VERSION).root;
    if (!json || !str_equal(json_get_text(json, "ssh"), broker->ssh))
        return false;
    const char *config = json_get_text(json, "config");
    *launch = (Launch){
        .pid = UNKNOWN,
        .uri = config ? arena_printf(arena, "xbean:%s", config) : NULL,
        .command = json_get_text(json, "command"),
        .account = json_get_text(json, "account"),
        .properties = json_get_texts(arena, json, "properties"),
        .launcher = remembered_launcher(arena, json),
        .paths = {.store = json_get_text(json, "store"),
                  .log = json_get_text(json, "log"),
                  .origin = "its last run"},
    };
    return true;
}
