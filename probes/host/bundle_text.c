#include "probes/host/bundle_text.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { TEXT_LIMIT = 5 * SECOND };

static const char BUNDLE_TEXT_SOURCE[] = {
#include "probes/host/scripts/bundle_text.sh.inc"
};
static const Script BUNDLE_TEXT = {"bundle_text", BUNDLE_TEXT_SOURCE, 5 << 20};

typedef struct {
    const char *name, *kind, *path;
    const char *key; /* the config key that sets the path */
} TextRequest;

static void fetch(Arena *arena, Ssh *ssh, const ProcessTable *table, TextRequest request,
                  const Wakeup *cancel, BundleText *bundle_text)
{
    Remote *remote = remote_new(ssh);
    remote_set_user(remote, table->sudo_user);
    Reading reading;
    const char *pid = pid_argument(arena, table);
    const Buf *output = remote_run(remote, &BUNDLE_TEXT, ARGUMENTS(pid, request.kind, request.path),
                                   remote_deadline(remote, TEXT_LIMIT, cancel), &reading);
    bundle_text->text = arena_strdup(arena, output ? str_after(output->data, "data\n") : NULL);
    if (reading.error.kind == ERROR_TIMEOUT)
        bundle_text->missing =
            arena_printf(arena, "%s gave no answer in %d s; check its mount", request.path,
                         (int)(ssh_limit(ssh, TEXT_LIMIT) / SECOND));
    else if (!output)
        bundle_text->missing = arena_strdup(arena, reading.error.text);
    else if (!bundle_text->text)
        bundle_text->missing = arena_printf(
            arena,
            "cannot read %s; if it is there, set `sudo = yes` or log in as the broker's user",
            request.path);
    remote_free(remote);
}

const BundleTexts *bundle_texts_read(Ssh *ssh, const ProcessTable *table, BrokerPaths paths,
                                     const Wakeup *cancel)
{
    BundleTexts *bundle_texts = SHARED_NEW(BundleTexts);
    Arena *arena = shared_arena(bundle_texts);
    const TextRequest all[] = {{"activemq.xml", "file", paths.config, "base"},
                               {"log", "log", paths.log, "log"},
                               {"store", "directory", paths.store, "store"}};
    for (const TextRequest *request = all; request < all + COUNT_OF(all); request++) {
        BundleText *bundle_text = ARRAY_PUSH(arena, bundle_texts->list);
        bundle_text->name = request->name;
        if (!table)
            bundle_text->missing = "it needs SSH; set `ssh`";
        else if (table->reading.error.kind)
            bundle_text->missing = arena_strdup(arena, table->reading.error.text);
        else if (!request->path)
            bundle_text->missing = arena_printf(arena, "it was not found; set `%s`", request->key);
        else
            fetch(arena, ssh, table, *request, cancel, bundle_text);
    }
    return bundle_texts;
}
