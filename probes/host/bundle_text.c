#include "probes/host/bundle_text.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { TEXT_LIMIT = 5 * SECOND };

static const char EXHIBIT_TEXT[] = {
#include "probes/host/scripts/bundle_text.sh.inc"
};
static const Script EXHIBIT = {"exhibit", EXHIBIT_TEXT, 5 << 20};

typedef struct {
    const char *name, *how, *path;
    const char *key; /* that helps to find it */
} Wanted;

static void fetch(Arena *arena, Ssh *ssh, const ProcessTable *table, Wanted wanted,
                  const Wakeup *cancel, Exhibit *exhibit)
{
    Remote *remote = remote_new(ssh);
    remote_set_user(remote, table->sudo_user);
    Reading reading;
    const char *pid = number_argument(arena, table->own ? table->own->pid : UNKNOWN);
    const Buf *output = remote_run(remote, &EXHIBIT, ARGUMENTS(pid, wanted.how, wanted.path),
                                   remote_deadline(remote, TEXT_LIMIT, cancel), &reading);
    exhibit->text = arena_strdup(arena, output ? str_after(output->data, "data\n") : NULL);
    if (reading.error.kind == ERROR_TIMEOUT)
        exhibit->missing = arena_printf(arena, "%s gave no answer in %d s; check its mount",
                                        wanted.path, (int)(ssh_limit(ssh, TEXT_LIMIT) / SECOND));
    else if (!output)
        exhibit->missing = arena_strdup(arena, reading.error.text);
    else if (!exhibit->text)
        exhibit->missing = arena_printf(
            arena,
            "cannot read %s; if it is there, set `sudo = yes` or log in as the broker's user",
            wanted.path);
    remote_free(remote);
}

const Exhibits *exhibits_read(Ssh *ssh, const ProcessTable *table, Whereabouts where,
                              const Wakeup *cancel)
{
    Exhibits *exhibits = SHARED_NEW(Exhibits);
    Arena *arena = shared_arena(exhibits);
    const Wanted all[] = {{"activemq.xml", "file", where.config, "base"},
                          {"log", "log", where.log, "log"},
                          {"store", "folder", where.store, "store"}};
    for (const Wanted *wanted = all; wanted < all + COUNT_OF(all); wanted++) {
        Exhibit *exhibit = ARRAY_PUSH(arena, exhibits->list);
        exhibit->name = wanted->name;
        if (!table)
            exhibit->missing = "it takes SSH; set `ssh`";
        else if (table->reading.error.kind)
            exhibit->missing = arena_strdup(arena, table->reading.error.text);
        else if (!wanted->path)
            exhibit->missing = arena_printf(arena, "it was not found; set `%s`", wanted->key);
        else
            fetch(arena, ssh, table, *wanted, cancel, exhibit);
    }
    return exhibits;
}
