#include "probes/base/path.h"

#include <string.h>

#include "probes/base/str.h"

char *path_resolve(Arena *arena, const char *directory, const char *path)
{
    if (!path || (*path != '/' && !directory))
        return NULL;
    const char *whole = *path == '/' ? path : arena_printf(arena, "%s/%s", directory, path);
    Strings parts = str_split(arena, whole, "/");
    size_t kept = 0;
    for (size_t i = 0; i < parts.count; i++) {
        if (str_equal(parts.items[i], ".."))
            kept -= kept > 0;
        else if (!str_equal(parts.items[i], "."))
            parts.items[kept++] = parts.items[i];
    }
    parts.count = kept;
    return arena_printf(arena, "/%s", str_join(arena, parts, "/"));
}

char *path_parent(Arena *arena, const char *path)
{
    return path ? path_resolve(arena, path, "..") : NULL;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *directory)
{
    const char *rest = str_after(path, str_equal(directory, "/") ? "" : directory);
    if (!rest || !*rest)
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}
