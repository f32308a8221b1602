#include "probes/host/store_sample.h"

#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/markers.h"

static const char STORE_TEXT[] = {
#include "probes/host/scripts/store.sh.inc"
};
static const Script STORE = {"store", STORE_TEXT, 1 << 20};

enum { LOCK_CONTENT_DIGITS = 16 };

static const char *take_copy(StoreSample *sample, char **rest)
{
    return arena_strdup(shared_arena(sample), take_word(rest));
}

static void read_filesystem(Filesystem *filesystem, char *rest)
{
    Number block = take_number(&rest);
    Number total = take_number(&rest);
    Number available = take_number(&rest);
    Number unused = take_number(&rest);
    /* As df counts: what is reserved for root is neither used nor free. */
    if (available >= 0 && unused > available && total >= unused)
        total -= unused - available;
    filesystem->total_bytes = number_multiply(block, total);
    filesystem->free_bytes = number_multiply(block, available);
}

static void read_mount(StoreSample *sample, char *rest)
{
    sample->device = take_copy(sample, &rest);
    sample->filesystem.type = take_copy(sample, &rest);
    sample->filesystem.source = take_copy(sample, &rest);
    sample->filesystem.options = take_copy(sample, &rest);
    sample->filesystem.point = take_copy(sample, &rest);
}

static void read_lock(StoreSample *sample, char *rest)
{
    sample->lock_exists = YES;
    sample->inode_stamp = arena_strdup(shared_arena(sample), rest);
    sample->lock_inode = take_copy(sample, &rest);
    sample->lock_taken_at = take_time(&rest);
}

static const char *without_spaces(StoreSample *sample, const char *text)
{
    Arena *arena = shared_arena(sample);
    return str_join(arena, str_split(arena, text, " "), "");
}

static void read_unused_lock(StoreSample *sample, const char *bytes)
{
    const char *content = without_spaces(sample, bytes);
    sample->unused_lock = *content ? content : NULL;
}

/* The broker that wins the lock writes the time into it, as 8 bytes, most significant first. */
static void read_content(StoreSample *sample, const char *bytes)
{
    const char *digits = without_spaces(sample, bytes);
    if (strlen(digits) != LOCK_CONTENT_DIGITS)
        return;
    sample->content_stamp = digits;
    Number taken_at = number_parse(digits, 16);
    if (taken_at > 0 && taken_at < 100000 * (Number)DAY)
        sample->lock_taken_at = taken_at;
}

static void read_marker(StoreSample *sample, char *rest)
{
    const char *name = take_word(&rest);
    markers_read_file(shared_arena(sample), &sample->markers, name, rest, sample->clock);
}

static void read_owner(StoreSample *sample, char *rest)
{
    const char *uid = take_word(&rest);
    bool named = !str_equal(rest, "UNKNOWN");
    sample->owner =
        arena_printf(shared_arena(sample), "%s%s", named ? "" : "#", named ? rest : uid);
}

static void read_nearest(StoreSample *sample, char *rest)
{
    const char *owner = take_word(&rest), *mode = take_word(&rest);
    if (*rest != '/')
        return;
    sample->nearest_permissions = arena_printf(shared_arena(sample), "%s %s", owner, mode);
    sample->nearest_directory = arena_strdup(shared_arena(sample), rest);
}

static void read_line(StoreSample *sample, OutputWalk *walk)
{
    if (output_is(walk, "nearest"))
        read_nearest(sample, walk->rest);
    else if (output_is(walk, "mark"))
        read_marker(sample, walk->rest);
    else if (output_is(walk, "host"))
        sample->host_name = take_copy(sample, &walk->rest);
    else if (output_is(walk, "owner"))
        read_owner(sample, walk->rest);
    else if (output_is(walk, "filesystem"))
        read_filesystem(&sample->filesystem, walk->rest);
    else if (output_is(walk, "mount"))
        read_mount(sample, walk->rest);
    else if (output_is(walk, "index"))
        sample->content_stamp = arena_strdup(shared_arena(sample), walk->rest);
    else if (output_is(walk, "lock"))
        read_lock(sample, walk->rest);
    else if (output_is(walk, "lock-created"))
        sample->lock_created_at = take_time(&walk->rest);
    else if (output_is(walk, "content"))
        read_content(sample, walk->rest);
    else if (output_is(walk, "unused-lock"))
        read_unused_lock(sample, walk->rest);
}

static bool is_in_group(const ProcessIdentity *id, Number gid)
{
    FOR_EACH (const Number, own, id->gids)
        if (*own == gid)
            return true;
    return false;
}

/* Whether, by one line of `ls -ln`, the broker may enter a directory, or read and write a file. */
static Tristate mode_allows(const ProcessIdentity *id, char *line, bool local)
{
    const char *mode = take_word(&line);
    take_word(&line);
    Number uid = take_number(&line), gid = take_number(&line);
    if (strlen(mode) < strlen("drwxrwxrwx"))
        return TRI_UNKNOWN;
    if (id->ignores_modes && local)
        return YES;
    const char *bits = mode + (uid == id->uid ? 1 : is_in_group(id, gid) ? 4 : 7);
    bool allowed = *mode == 'd' ? strchr("xst", bits[2]) != NULL : str_starts(bits, "rw");
    /* An access list can grant what the mode refuses, but never more than its group bits. */
    if (mode[10] == '+' && uid != id->uid)
        return *mode == 'd' && allowed ? YES : TRI_UNKNOWN;
    /* A file server may or may not map root to nobody. */
    return !allowed && id->ignores_modes ? TRI_UNKNOWN : tristate(allowed);
}

static Tristate modes_allow(const ProcessIdentity *id, char *listing, bool local)
{
    Tristate allowed = *listing ? YES : TRI_UNKNOWN;
    for (char *line; allowed != NO && (line = strsep(&listing, "\n")) && *line;) {
        Tristate step = mode_allows(id, line, local);
        allowed = step == YES ? allowed : step;
    }
    return allowed;
}

static bool is_read_only(StoreSample *sample)
{
    const char *options = sample->filesystem.options;
    return options && strings_contain(str_split(shared_arena(sample), options, ","), "ro");
}

static bool has_brokers_permissions(const ProcessTable *table)
{
    const ProcessIdentity *id = table->own->id;
    return id->uid == table->uid && (id->uid != 0 || id->ignores_modes);
}

/* Checks whether the broker's user may write the lock. The script often runs as another user. */
static void check_writable(StoreSample *sample, const OutputWalk *walk, const ProcessTable *table)
{
    const ProcessIdentity *id = table->own->id;
    const char *type = sample->filesystem.type ? sample->filesystem.type : "nfs";
    bool local = !str_starts(type, "nfs") && !str_starts(type, "fuse") && !str_equal(type, "cifs");
    bool root_is_root = table->uid == 0 && local;
    bool user_may_write = output_has_flag(walk, "writable");

    if (has_brokers_permissions(table) || (root_is_root && !user_may_write))
        sample->lock_writable = tristate(user_may_write);
    else
        sample->lock_writable = modes_allow(id, walk->unread, local);
    if (is_read_only(sample)) {
        sample->lock_writable = NO;
        sample->why_not_writable = "the store is mounted read-only for it; mount it read-write";
    } else if (sample->lock_writable == NO) {
        sample->why_not_writable = arena_printf(
            shared_arena(sample), "user %s lacks the permission; correct its owner or mode",
            id->installation->account ? id->installation->account : "?");
    }
}

static Tristate flag_pair(const OutputWalk *walk, const char *yes, const char *no)
{
    return output_has_flag(walk, yes) ? YES : output_has_flag(walk, no) ? NO : TRI_UNKNOWN;
}

void store_sample_parse(StoreSample *sample, char *output, const ProcessTable *table)
{
    sample->clock = table->clock;
    OutputWalk walk = output_walk(shared_arena(sample), output);
    while (output_next(&walk))
        read_line(sample, &walk);
    sample->markers.known = output_has_flag(&walk, "marks");
    sample->directory_exists = flag_pair(&walk, "folder", "no-folder");
    sample->contested_marker = flag_pair(&walk, "contested", "uncontested");
    if (output_has_flag(&walk, "no-lock"))
        sample->lock_exists = NO;
    if (table->own && walk.unread)
        check_writable(sample, &walk, table);
}

static bool same_stamps(const StoreSample *a, const StoreSample *b)
{
    return str_equal(a->content_stamp, b->content_stamp) &&
           str_equal(a->inode_stamp, b->inode_stamp) && str_equal(a->unused_lock, b->unused_lock);
}

const StoreSample *store_sample(Remote *remote, const ProcessTable *table, const char *path,
                                const StoreSample *previous, Deadline deadline)
{
    StoreSample *sample = SHARED_NEW(StoreSample);
    Arena *arena = shared_arena(sample);
    sample->path = arena_strdup(arena, path);
    sample->pid = table->own ? table->own->pid : UNKNOWN;
    sample->lock_taken_at = UNKNOWN;
    sample->filesystem.total_bytes = sample->filesystem.free_bytes = UNKNOWN;

    bool file_lock = !table->installation || table->installation->xml.locker == LOCKER_FILE;
    sample->ignores_lock = !file_lock;
    remote_set_user(remote, table->sudo_user);
    const char *modes = table->own && !has_brokers_permissions(table) ? "modes" : "";
    Strings arguments =
        ARGUMENTS(pid_argument(arena, table), path, file_lock ? "" : "index", modes);
    Buf *output = remote_run(remote, &STORE, arguments, deadline, &sample->reading);
    if (output)
        store_sample_parse(sample, output->data, table);
    sample->stamp_since = previous && same_stamps(sample, previous) ? previous->stamp_since
                                                                    : sample->reading.answered;
    return sample;
}
