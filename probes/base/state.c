#include "probes/base/state.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/buf.h"

static void add_file_name(Buf *path, const char *name)
{
    buf_add_text(path, "/");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool plain = (isascii(*at) && isalnum(*at)) || strchr("+-_@", *at) ||
                     (*at == '.' && (const char *)at != name);
        buf_printf(path, plain ? "%c" : "%%%02X", *at);
    }
}

static bool make_parent_directories(char *path, Error *error)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return FAIL(error, ERROR_FAILED,
                        "cannot create %s: %s; set XDG_STATE_HOME to a writable directory", path,
                        strerror(errno));
        *slash = '/';
    }
    return true;
}

/* `name` is NULL for the pair's directory. */
static char *path_of(Arena *arena, const char *pair, const char *name, Error *error)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    Buf path = {0};
    if (state && *state == '/') {
        buf_printf(&path, "%s/amqtop", state);
    } else if (home && *home) {
        buf_printf(&path, "%s/.local/state/amqtop", home);
    } else {
        error_set(error, ERROR_FAILED,
                  "amqtop has no state directory, because HOME is not set; set XDG_STATE_HOME");
        return NULL;
    }
    add_file_name(&path, pair);
    if (name)
        add_file_name(&path, name);
    return buf_finish(&path, arena);
}

char *state_path(Arena *arena, const char *pair, const char *name, Error *error)
{
    char *path = path_of(arena, pair, name, error);
    return path && make_parent_directories(path, error) ? path : NULL;
}

bool state_exists(const char *pair)
{
    Arena *arena = arena_new();
    const char *path = path_of(arena, pair, NULL, &(Error){0});
    struct stat status;
    bool exists = path && lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
    arena_free(arena);
    return exists;
}

/* rename() replaces only an empty directory. */
void state_rename(const char *former, const char *pair)
{
    Arena *arena = arena_new();
    const char *from = path_of(arena, former, NULL, &(Error){0});
    const char *to = path_of(arena, pair, NULL, &(Error){0});
    if (from && to && state_exists(former) && strcmp(from, to) != 0 && rename(from, to) == 0 &&
        symlink(strrchr(to, '/') + 1, from) != 0)
        rename(to, from);
    arena_free(arena);
}

bool state_write(const char *path, const char *text, Error *error)
{
    char *temporary = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    bool written = fd >= 0 && dprintf(fd, "%s", text) >= 0;
    written = fd >= 0 && close(fd) == 0 && written && rename(temporary, path) == 0;
    if (!written) {
        error_set(error, ERROR_FAILED, "cannot write %s: %s; free some space or set XDG_STATE_HOME",
                  path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    return written;
}

bool state_sync_directory(const char *path)
{
    char *copy = xstrdup(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    bool synced = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return synced;
}

bool state_sync(const char *path, Error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0 && state_sync_directory(path)) ||
                  FAIL(error, ERROR_FAILED, "cannot sync %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return synced;
}

char *state_read(Arena *arena, const char *path, size_t limit)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    struct stat status;
    char *text = NULL;
    if (fstat(fileno(file), &status) == 0 && (size_t)status.st_size <= limit) {
        size_t size = (size_t)status.st_size;
        text = arena_alloc(arena, size + 1, 1);
        text = fread(text, 1, size, file) == size ? text : NULL;
    }
    fclose(file);
    return text;
}
