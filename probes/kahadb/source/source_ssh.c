/* The SourceOps for a store on a broker's host. All scripts run in one remote shell. A prefetch
 * sends the read script without waiting, so that the host reads while amqtop parses. */
#include <errno.h>
#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/host/journal_list.h"
#include "probes/host/remote.h"
#include "probes/kahadb/source/source.h"

enum { CHUNK_BYTES = 4 * 1024 * 1024, REPLY_TIMEOUT = 2 * MINUTE };

static const char READ_TEXT[] = {
#include "probes/kahadb/source/read.sh.inc"
};
static const Script READ = {"read", READ_TEXT, CHUNK_BYTES + 2};

typedef struct {
    Shell *shell;
    const Wakeup *cancel;
    char *pid;
    char *pending_path; /* the file of the read that is in progress, or NULL */
    FileRange pending_range;
    Buf output;
} SshSource;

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

/* Waits for the read that is in progress, if there is one. */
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
    int cause = outcome == 'm' ? ENOENT : outcome == 'f' ? EACCES : EIO;
    if (outcome != 'd')
        return source_fail(range.path, cause, error);
    buf_add(bytes, remote->output.data, remote->output.length - 1);
    return true;
}

static void copy_listing(Arena *arena, const ListedDirectory *listed, DirectoryContents *contents)
{
    contents->directories = listed->subdirectories;
    contents->now = listed->now;
    contents->on_network = listed->on_network;
    FOR_EACH (const ListedFile, file, listed->files) {
        if (str_starts(file->name, "db-") && str_ends(file->name, ".log"))
            *ARRAY_PUSH(arena, contents->journals) =
                (DirectoryEntry){file->name,      file->inode,   file->length,
                                 file->allocated, file->written, file->changed};
        else
            *ARRAY_PUSH(arena, contents->others) = file->name;
    }
}

static bool list(void *self, Arena *arena, const char *path, DirectoryContents *contents,
                 Error *error)
{
    SshSource *remote = self;
    Strings paths = ARGUMENTS(path);
    if (!finish_read(remote, error) ||
        !shell_send(remote->shell, &JOURNAL_LIST_SCRIPT,
                    journal_list_arguments(arena, remote->pid, LISTING_EXACT, paths),
                    deadline_in(REPLY_TIMEOUT, remote->cancel), error) ||
        !receive(remote, path, error))
        return false;
    const ListedDirectory *listed = journal_list_parse(arena, paths, remote->output.data).items;
    if (listed->status == LISTING_FAILED)
        return source_fail(path, EIO, error);
    if (listed->status != LISTING_OK)
        return source_fail(path, listed->status == LISTING_MISSING ? ENOENT : EACCES, error);
    copy_listing(arena, listed, contents);
    return true;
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
