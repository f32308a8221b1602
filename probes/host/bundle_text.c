#include "probes/host/bundle_text.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { TEXT_LIMIT = 5 * SECOND };

static const char BUNDLE_TEXT_SOURCE[] = {
#include "probes/host/scripts/bundle_text.sh.inc"
};
static const Script BUNDLE_TEXT = {"exhibit", BUNDLE_TEXT_SOURCE, 5 << 20};

typedef struct {
    const char *name, *how, *path;
    const char *key; /* that helps to find it */
} Wanted;

static void fetch(Arena *arena, Ssh *ssh, const ProcessTable *table, Wanted wanted,
                  const Wakeup *cancel, BundleText *bundle_text)
{
    Remote *remote = remote_new(ssh);
    remote_set_user(remote, table->sudo_user);
    Reading reading;
    const char *pid = pid_argument(arena, table);
    const Buf *output = remote_run(remote, &BUNDLE_TEXT, ARGUMENTS(pid, wanted.how, wanted.path),
                                   remote_deadline(remote, TEXT_LIMIT, cancel), &reading);
    bundle_text->text = arena_strdup(arena, output ? str_after(output->data, "data\n") : NULL);
    if (reading.error.kind == ERROR_TIMEOUT)
        bundle_text->missing =
            arena_printf(arena, "%s gave no answer in %d s; check its mount", wanted.path,
                         (int)(ssh_limit(ssh, TEXT_LIMIT) / SECOND));
    else if (!output)
        bundle_text->missing = arena_strdup(arena, reading.error.text);
    else if (!bundle_text->text)
        bundle_text->missing = arena_printf(
            arena,
            "cannot read %s; if it is there, set `sudo = yes` or log in as the broker's user",
            wanted.path);
    remote_free(remote);
}

const BundleTexts *bundle_texts_read(Ssh *ssh, const ProcessTable *table, BrokerPaths paths,
                                     const Wakeup *cancel)
{
    BundleTexts *bundle_texts = SHARED_NEW(BundleTexts);
    Arena *arena = shared_arena(bundle_texts);
    const Wanted all[] = {{"activemq.xml", "file", paths.config, "base"},
                          {"log", "log", paths.log, "log"},
                          {"store", "folder", paths.store, "store"}};
    for (const Wanted *wanted = all; wanted < all + COUNT_OF(all); wanted++) {
        BundleText *bundle_text = ARRAY_PUSH(arena, bundle_texts->list);
        bundle_text->name = wanted->name;
        if (!table)
            bundle_text->missing = "it takes SSH; set `ssh`";
        else if (table->reading.error.kind)
            bundle_text->missing = arena_strdup(arena, table->reading.error.text);
        else if (!wanted->path)
            bundle_text->missing = arena_printf(arena, "it was not found; set `%s`", wanted->key);
        else
            fetch(arena, ssh, table, *wanted, cancel, bundle_text);
    }
    return bundle_texts;
}
