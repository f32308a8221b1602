#include "probes/base/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

const char *output_timestamp(Arena *arena, WallTime time)
{
    char stamp[32] = "";
    struct tm utc;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time / SECOND}, &utc));
    return arena_strdup(arena, stamp);
}

bool output_fail(const char *path, Error *error)
{
    return FAIL(error, ERROR_FAILED, "cannot save %s: %s", path, strerror(errno));
}

bool output_names_file(const char *path, Error *error)
{
    return strcmp(path, "-") != 0 ||
           FAIL(error, ERROR_MALFORMED,
                "- does not stand for standard input or output here; give a path, or ./- for a "
                "file of that name");
}

bool output_can_create(const char *path, Error *error)
{
    if (!output_names_file(path, error))
        return false;
    struct stat status;
    if (lstat(path, &status) == 0)
        errno = EEXIST;
    if (errno != ENOENT)
        return output_fail(path, error);
    char *copy = xstrdup(path);
    bool writable = access(dirname(copy), W_OK | X_OK) == 0 || output_fail(path, error);
    free(copy);
    return writable;
}

Number output_free_bytes(const char *directory)
{
    struct statvfs disk;
    return statvfs(directory, &disk)
               ? UNKNOWN
               : number_multiply((Number)disk.f_bavail, (Number)disk.f_frsize);
}
