/* A store's files on a host, through one kept shell. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/host/remote.h"
#include "probes/kahadb/source/source_ops.h"

enum { CHUNK_BYTES = 4 * 1024 * 1024, REPLY_TIMEOUT = 2 * MINUTE };

static const char LIST_TEXT[] = {
#include "probes/kahadb/source/list.sh.inc"
};
static const char READ_TEXT[] = {
#include "probes/kahadb/source/read.sh.inc"
};
static const Script LIST = {"list", LIST_TEXT, 32 << 20};
static const Script READ = {"read", READ_TEXT, CHUNK_BYTES + 2};

typedef struct {
    Shell *shell;
    const Wakeup *cancel;
    char *pid;
    char *pending_path; /* of the read that is under way, or NULL */
    FileRange pending_range;
    Buf output;
} SshSource;

typedef struct {
    Arena *arena;
    DirectoryContents *contents;
} Lister;

static bool receive(SshSource *remote, const char *path, Error *error)
{
    if (shell_receive(remote->shell, &remote->output, deadline_in(REPLY_TIMEOUT, remote->cancel),
                      error))
        return true;
    if (error->kind != ERROR_TIMEOUT)
        return false;
    shell_reset(remote->shell);
    return FAIL(error, ERROR_TIMEOUT, "reading %s takes over 2 minutes; check its mount", path);
}

static bool send_read(SshSource *remote, FileRange range, Error *error)
{
    Arena *arena = arena_new();
    Strings arguments = ARGUMENTS(remote->pid, range.path, number_argument(arena, range.offset),
                                  number_argument(arena, (Number)range.length));
    bool sent = shell_send(remote->shell, &READ, arguments,
                           deadline_in(REPLY_TIMEOUT, remote->cancel), error);
    arena_free(arena);
    remote->pending_range = range;
    remote->pending_path = sent ? xstrdup(range.path) : NULL;
    return sent;
}

/* Waits for the read that is under way, if one is. */
static bool finish_read(SshSource *remote, Error *error)
{
    bool received = !remote->pending_path || receive(remote, remote->pending_path, error);
    free(remote->pending_path);
    remote->pending_path = NULL;
    return received;
}

static void prefetch(void *self, FileRange range)
{
    Error ignored;
    send_read(self, range, &ignored);
}

static bool read_range(void *self, FileRange range, Buf *bytes, Error *error)
{
    SshSource *remote = self;
    bool prefetched = str_equal(remote->pending_path, range.path) &&
                      remote->pending_range.offset == range.offset &&
                      remote->pending_range.length == range.length;
    if (!(prefetched || (finish_read(remote, error) && send_read(remote, range, error))) ||
        !finish_read(remote, error))
        return false;
    int outcome = remote->output.length ? remote->output.data[remote->output.length - 1] : 'e';
    if (outcome != 'd')
        return source_fail(range.path,
                           outcome == 'm'   ? ENOENT
                           : outcome == 'f' ? EACCES
                                            : EIO,
                           error);
    buf_add(bytes, remote->output.data, remote->output.length - 1);
    return true;
}

/* Seconds, then a date whose time has the fraction: 1767225600 2026-01-01 00:00:00.250000000 +0000
 */
static struct timespec take_exact_time(char **rest)
{
    struct timespec time = {.tv_sec = take_number(rest)};
    take_word(rest);
    const char *fraction = strchr(take_word(rest), '.');
    time.tv_nsec = fraction ? number_parse(fraction + 1, 10) : 0;
    take_word(rest);
    return time;
}

static void read_journal(void *target, char *rest)
{
    Lister *lister = target;
    DirectoryEntry entry = {.inode = arena_strdup(lister->arena, take_word(&rest))};
    entry.bytes = take_number(&rest);
    Number blocks = take_number(&rest);
    entry.allocated_bytes = number_multiply(blocks, take_number(&rest));
    entry.written = take_exact_time(&rest);
    entry.changed = take_exact_time(&rest);
    entry.name = arena_strdup(lister->arena, rest);
    if (entry.bytes >= 0 && entry.allocated_bytes >= 0)
        *ARRAY_PUSH(lister->arena, lister->contents->journals) = entry;
}

static void read_now(void *target, char *rest)
{
    Number now = take_number(&rest);
    ((Lister *)target)->contents->now = known(now) ? now : 0;
}

static void read_other(void *target, char *rest)
{
    Lister *lister = target;
    *ARRAY_PUSH(lister->arena, lister->contents->others) = arena_strdup(lister->arena, rest);
}

static void read_directory(void *target, char *rest)
{
    Lister *lister = target;
    *ARRAY_PUSH(lister->arena, lister->contents->directories) = arena_strdup(lister->arena, rest);
}

static bool list(void *self, Arena *arena, const char *path, DirectoryContents *contents,
                 Error *error)
{
    static const OutputHandler KINDS[] = {{"journal", read_journal},
                                          {"now", read_now},
                                          {"other", read_other},
                                          {"folder", read_directory},
                                          {0}};
    SshSource *remote = self;
    if (!finish_read(remote, error) ||
        !shell_send(remote->shell, &LIST, ARGUMENTS(remote->pid, path),
                    deadline_in(REPLY_TIMEOUT, remote->cancel), error) ||
        !receive(remote, path, error))
        return false;
    ParsedOutput records =
        output_parse(arena, remote->output.data, KINDS, &(Lister){arena, contents});
    contents->on_network = output_has_flag(records, "network");
    return output_has_flag(records, "listed") ||
           source_fail(path,
                       output_has_flag(records, "missing")     ? ENOENT
                       : output_has_flag(records, "forbidden") ? EACCES
                                                               : EIO,
                       error);
}

static void disconnect(void *self)
{
    SshSource *remote = self;
    shell_reset(remote->shell);
    buf_free(&remote->output);
    free(remote->pending_path);
    remote->pending_path = NULL;
}

static void free_source(void *self)
{
    SshSource *remote = self;
    disconnect(remote);
    shell_free(remote->shell);
    free(remote->pid);
    free(remote);
}

KahaSource *kaha_source_ssh(Ssh *ssh, Number pid, const char *sudo_user, KahaSourceOptions options)
{
    static const SourceOps OVER_SSH = {CHUNK_BYTES, list,       read_range,
                                       prefetch,    disconnect, free_source};
    SshSource *remote = xcalloc(1, sizeof *remote);
    remote->shell = shell_new(ssh, sudo_user);
    remote->cancel = options.cancel;
    remote->pid = known(pid) ? xasprintf("%lld", (long long)pid) : xstrdup("");
    return kaha_source_new(&OVER_SSH, remote, options);
}
