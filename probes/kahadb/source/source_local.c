/* The SourceOps for a store on this machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/kahadb/source/source.h"

enum { CHUNK_BYTES = 256 * 1024, BLOCK_BYTES = 512 };

/* The kernel's headers name these only since Linux 5.17. */
#define CIFS_MAGIC 0xFF534D42U
#define SMB2_MAGIC 0xFE534D42U

/* host/scripts/uncached.sh says why the page cache of such a filesystem cannot be trusted. */
static bool is_on_network(int fd)
{
    struct statfs status;
    uint32_t type = fstatfs(fd, &status) == 0 ? (uint32_t)status.f_type : 0;
    return type == NFS_SUPER_MAGIC || type == CIFS_MAGIC || type == SMB2_MAGIC;
}

/* The file is opened first, because that makes NFS ask the server for its times. */
static void add_journal(Arena *arena, int directory, const char *name, DirectoryContents *contents)
{
    struct stat status;
    int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    if (fstatat(directory, name, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return;
    const char *inode = arena_printf(arena, "%llu", (unsigned long long)status.st_ino);
    *ARRAY_PUSH(arena, contents->journals) =
        (DirectoryEntry){arena_strdup(arena, name),      inode,          status.st_size,
                         status.st_blocks * BLOCK_BYTES, status.st_mtim, status.st_ctim};
}

static void add_entry(Arena *arena, int directory, const char *name, DirectoryContents *contents)
{
    struct stat status;
    if (str_starts(name, "db-") && str_ends(name, ".log"))
        add_journal(arena, directory, name, contents);
    else if (*name != '.' && fstatat(directory, name, &status, 0) == 0) {
        Strings *names = S_ISDIR(status.st_mode) ? &contents->directories : &contents->others;
        *ARRAY_PUSH(arena, *names) = arena_strdup(arena, name);
    }
}

static bool list(void *self, Arena *arena, const char *path, DirectoryContents *contents,
                 Error *error)
{
    (void)self;
    DIR *directory = opendir(*path ? arena_printf(arena, "%s/.", path) : path);
    if (!directory)
        return source_fail(path, errno, error);
    contents->now = clock_wall() / SECOND;
    contents->on_network = is_on_network(dirfd(directory));
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));)
        add_entry(arena, dirfd(directory), entry->d_name, contents);
    int cause = errno;
    closedir(directory);
    return !cause || source_fail(path, cause, error);
}

/* CIFS obeys O_DIRECT only when a file is opened, so fcntl() would not work. */
static int open_uncached(const char *path)
{
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC, fd = open(path, flags);
    if (fd < 0 || !is_on_network(fd))
        return fd;
    close(fd);
    return open(path, flags | O_DIRECT);
}

static bool read_range(void *chunk, FileRange range, Buf *bytes, Error *error)
{
    int fd = open_uncached(range.path);
    if (fd < 0)
        return source_fail(range.path, errno, error);
    size_t done = 0;
    ssize_t got = 1;
    while (done < range.length && got > 0) {
        got = pread(fd, (char *)chunk + done, range.length - done, range.offset + (off_t)done);
        done += got > 0 ? (size_t)got : 0;
    }
    int cause = errno;
    close(fd);
    buf_add(bytes, chunk, done);
    return got >= 0 || source_fail(range.path, cause, error);
}

const char *kaha_local_path(Arena *arena, const char *typed)
{
    char real[PATH_MAX];
    return realpath(typed, real) ? arena_strdup(arena, real) : typed;
}

KahaSource *kaha_source_local(KahaSourceOptions options)
{
    static const SourceOps LOCAL = {CHUNK_BYTES, list, read_range, NULL, NULL, free};
    return kaha_source_new(&LOCAL, xcalloc(CHUNK_BYTES + 1, 1), options);
}
