/* A store's files on a host, through one kept shell. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/host/remote.h"
#include "probes/kahadb/medium.h"

enum { PIECE = 4 * 1024 * 1024, SILENCE_LIMIT = 2 * MINUTE };

static const char LIST_TEXT[] = {
#include "probes/kahadb/list.sh.inc"
};
static const char READ_TEXT[] = {
#include "probes/kahadb/read.sh.inc"
};
static const Script LIST = {"list", LIST_TEXT, 32 << 20};
static const Script READ = {"read", READ_TEXT, PIECE + 2};

typedef struct {
    Shell *shell;
    const Wakeup *cancel;
    char *pid;
    char *asked_path; /* of the read that is under way, or NULL */
    Stretch asked;
    Buf output;
} Far;

typedef struct {
    Arena *arena;
    DirectoryContents *contents;
} Lister;

static bool receive(Far *far, const char *path, Error *error)
{
    if (shell_receive(far->shell, &far->output, deadline_in(SILENCE_LIMIT, far->cancel), error))
        return true;
    if (error->kind != ERROR_TIMEOUT)
        return false;
    shell_reset(far->shell);
    return FAIL(error, ERROR_TIMEOUT, "reading %s takes over 2 minutes; check its mount", path);
}

static bool ask(Far *far, Stretch stretch, Error *error)
{
    Arena *arena = arena_new();
    Strings arguments = ARGUMENTS(far->pid, stretch.path, number_argument(arena, stretch.offset),
                                  number_argument(arena, (Number)stretch.length));
    bool sent =
        shell_send(far->shell, &READ, arguments, deadline_in(SILENCE_LIMIT, far->cancel), error);
    arena_free(arena);
    far->asked = stretch;
    far->asked_path = sent ? xstrdup(stretch.path) : NULL;
    return sent;
}

/* Waits for the read that is under way, if one is. */
static bool collect(Far *far, Error *error)
{
    bool received = !far->asked_path || receive(far, far->asked_path, error);
    free(far->asked_path);
    far->asked_path = NULL;
    return received;
}

static void expect(void *self, Stretch stretch)
{
    Error met_again_by_the_read;
    ask(self, stretch, &met_again_by_the_read);
}

static bool read_stretch(void *self, Stretch stretch, Buf *bytes, Error *error)
{
    Far *far = self;
    bool expected = str_equal(far->asked_path, stretch.path) &&
                    far->asked.offset == stretch.offset && far->asked.length == stretch.length;
    if (!(expected || (collect(far, error) && ask(far, stretch, error))) || !collect(far, error))
        return false;
    int outcome = far->output.length ? far->output.data[far->output.length - 1] : 'e';
    if (outcome != 'd')
        return medium_fail(stretch.path,
                           outcome == 'm'   ? ENOENT
                           : outcome == 'f' ? EACCES
                                            : EIO,
                           error);
    buf_add(bytes, far->output.data, far->output.length - 1);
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
    Far *far = self;
    if (!collect(far, error) ||
        !shell_send(far->shell, &LIST, ARGUMENTS(far->pid, path),
                    deadline_in(SILENCE_LIMIT, far->cancel), error) ||
        !receive(far, path, error))
        return false;
    ParsedOutput records = output_parse(arena, far->output.data, KINDS, &(Lister){arena, contents});
    contents->on_network = output_has_flag(records, "network");
    return output_has_flag(records, "listed") ||
           medium_fail(path,
                       output_has_flag(records, "missing")     ? ENOENT
                       : output_has_flag(records, "forbidden") ? EACCES
                                                               : EIO,
                       error);
}

static void hang_up(void *self)
{
    Far *far = self;
    shell_reset(far->shell);
    buf_free(&far->output);
    free(far->asked_path);
    far->asked_path = NULL;
}

static void far_free(void *self)
{
    Far *far = self;
    hang_up(far);
    shell_free(far->shell);
    free(far->pid);
    free(far);
}

KahaSource *kaha_source_ssh(Ssh *ssh, Number pid, const char *sudo_user, KahaPace pace)
{
    static const Medium OVER_SSH = {PIECE, list, read_stretch, expect, hang_up, far_free};
    Far *far = xcalloc(1, sizeof *far);
    far->shell = shell_new(ssh, sudo_user);
    far->cancel = pace.cancel;
    far->pid = known(pid) ? xasprintf("%lld", (long long)pid) : xstrdup("");
    return source_on(&OVER_SSH, far, pace);
}
