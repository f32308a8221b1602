/* The script prints "markers-known" and a line "marker NAME" for each marker file. For each
 * directory it then prints "place", and unless the directory is missing, "forbidden" or:
 *
 *   disk BLOCK-SIZE FREE-BLOCKS BLOCKS MOUNT-POINT
 *   backup journals|directory|regular OBSTACLE BYTES OWN-BYTES MTIME NAME
 *
 * "journals" is a directory with a store's journal files. The last line is "listed". */
#include "probes/host/backup_list.h"

#include <sys/param.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char SCRIPT_TEXT[] = {
#include "probes/host/scripts/backup_list.sh.inc"
};
static const Script SCRIPT = {"backup_list", SCRIPT_TEXT, 8 << 20};

/* Each has what the backups in one directory share, with the directory as its `path`. */
typedef ARRAY(ListedBackup) Places;

const char *backup_place_role(const ListedBackup *backup)
{
    return backup->in_store ? "store" : backup->in_backup_dir ? "configured" : "index";
}

static void add_place(Arena *arena, Places *places, ListedBackup place)
{
    FOR_EACH (const ListedBackup, other, *places)
        if (str_equal(other->path, place.path))
            return;
    if (place.path)
        *ARRAY_PUSH(arena, *places) = place;
}

static Places places_of(Arena *arena, BackupHost host)
{
    Places places = {0};
    Strings own = ARGUMENTS(".amqtop/backups", ".amqtop/contained");
    Strings configured =
        arguments_join(arena, ARGUMENTS(host.config->backup_dir), host.more_directories);
    FOR_EACH (const char *, path, own)
        add_place(arena, &places,
                  (ListedBackup){.path = path_resolve(arena, host.store, *path), .in_store = true});
    FOR_EACH (const char *, path, configured)
        add_place(
            arena, &places,
            (ListedBackup){.path = path_resolve(arena, host.store, *path), .in_backup_dir = true});
    const Installation *installation = host.table->installation;
    if (!installation)
        return places;
    add_place(arena, &places, (ListedBackup){.path = installation->xml.index});
    FOR_EACH (const StoreFilter, filter, installation->xml.filters)
        add_place(arena, &places, (ListedBackup){.path = filter->index});
    return places;
}

static const char *explain_obstacle(const char *word)
{
    static const struct {
        const char *word, *why;
    } OBSTACLES[] = {
        {"none", NULL},
        {"linked", "it lies behind a symbolic link, which amqtop does not follow"},
        {"mounted", "it has a mount point, or is mounted elsewhere"},
        {"foreign", "it has a file that amqtop did not put there, such as a link or a `lock`"},
        {"referenced", "a symbolic link in the store leads into it"},
    };
    for (size_t i = 0; i < COUNT_OF(OBSTACLES); i++)
        if (str_equal(word, OBSTACLES[i].word))
            return OBSTACLES[i].why;
    return "not all of it can be read; set `sudo = yes` or log in as the broker's user";
}

static void add_backup(BackupList *list, BackupHost host, const ListedBackup *place, char *rest)
{
    Arena *arena = shared_arena(list);
    const char *form = take_word(&rest);
    const char *obstacle = explain_obstacle(take_word(&rest));
    Number bytes = take_number(&rest), own_bytes = take_number(&rest);
    WallTime changed_at = take_time(&rest);
    const char *path = path_resolve(arena, place->path, rest);
    ListedBackup backup;
    if (!backup_from_name(path_name(path), &backup) ||
        backup.kind != (str_equal(form, "regular") ? BACKUP_MEMORY : BACKUP_STORE))
        return;
    /* Two of the paths may lead to one directory. */
    FOR_EACH (const ListedBackup, other, list->backups)
        if (place->in_backup_dir && str_equal(other->name, backup.name))
            return;
    backup.path = path;
    backup.host = host.broker;
    backup.changed_at = MAX(backup.made_at, changed_at);
    backup.bytes = bytes;
    backup.own_bytes = own_bytes;
    backup.has_journals = str_equal(form, "journals");
    backup.in_store = place->in_store;
    backup.in_backup_dir = place->in_backup_dir;
    backup.filesystem = place->filesystem;
    backup.free_bytes = place->free_bytes;
    backup.total_bytes = place->total_bytes;
    backup.kept_because = path_below(host.store, path) ? "the broker's store is in it" : obstacle;
    *ARRAY_PUSH(arena, list->backups) = backup;
}

static void parse(BackupList *list, BackupHost host, Places places, char *output)
{
    Arena *arena = shared_arena(list);
    ListedBackup *place = NULL;
    size_t begun = 0;
    OutputWalk walk = output_walk(arena, output);
    while (output_next(&walk)) {
        if (output_is(&walk, "marker")) {
            *ARRAY_PUSH(arena, list->markers) = arena_strdup(arena, walk.rest);
        } else if (output_is(&walk, "place") && begun < places.count) {
            place = &places.items[begun++];
        } else if (place && output_is(&walk, "forbidden")) {
            *ARRAY_PUSH(arena, list->missing) = arena_printf(
                arena, "%s: cannot list %s; set `sudo = yes` or log in as the broker's user",
                host.config->name, place->path);
        } else if (place && output_is(&walk, "disk")) {
            Number block = take_number(&walk.rest);
            place->free_bytes = number_multiply(block, take_number(&walk.rest));
            place->total_bytes = number_multiply(block, take_number(&walk.rest));
            place->filesystem = arena_strdup(arena, *walk.rest ? walk.rest : place->path);
        } else if (place && place->filesystem && output_is(&walk, "backup")) {
            add_backup(list, host, place, walk.rest);
        }
    }
    list->markers_known = output_has_flag(&walk, "markers-known");
    if (!output_has_flag(&walk, "listed"))
        *ARRAY_PUSH(arena, list->missing) = arena_printf(
            arena, "%s: the host did not list its backups; it needs find, stat and awk",
            host.config->name);
    else if (!list->markers_known && !list->missing.count)
        *ARRAY_PUSH(arena, list->missing) =
            arena_printf(arena, "%s: %s has no `lock`, or cannot be read; check the mount",
                         host.config->name, host.store);
}

const BackupList *backup_list_read(Remote *remote, BackupHost host, Deadline deadline)
{
    BackupList *list = SHARED_NEW(BackupList);
    Arena *arena = shared_arena(list);
    Places places = places_of(arena, host);
    Strings arguments = ARGUMENTS(pid_argument(arena, host.table), host.store);
    FOR_EACH (const ListedBackup, place, places) {
        *ARRAY_PUSH(arena, arguments) = backup_place_role(place);
        *ARRAY_PUSH(arena, arguments) = place->path;
    }
    Reading reading;
    remote_set_user(remote, host.table->sudo_user);
    Buf *output = remote_run(remote, &SCRIPT, arguments, deadline, &reading);
    if (output)
        parse(list, host, places, output->data);
    else
        *ARRAY_PUSH(arena, list->missing) =
            arena_printf(arena, "%s: %s", host.config->name, reading.error.text);
    return list;
}
