#include "probes/base/versioned.h"

#include "probes/base/state.h"

Versioned versioned_parse(Arena *arena, const char *text, Number version)
{
    const cJSON *root = json_parse_text(arena, text);
    Number stated = json_get_number(root, "version");
    return (Versioned){stated == version ? root : NULL, stated};
}

Versioned versioned_load(Arena *arena, const char *path, size_t max_bytes, Number version)
{
    return versioned_parse(arena, path ? state_read(arena, path, max_bytes) : NULL, version);
}

void versioned_begin(JsonOut *out, Number version)
{
    json_begin_object(out, NULL);
    json_put_number(out, "version", version);
}

char *versioned_finish(JsonOut *out, Arena *arena)
{
    json_end_object(out);
    return buf_finish(&out->text, arena);
}

bool versioned_save(JsonOut *out, const char *path, Error *error)
{
    json_end_object(out);
    bool saved = path && state_write(path, buf_text(&out->text), error);
    buf_free(&out->text);
    return saved;
}
