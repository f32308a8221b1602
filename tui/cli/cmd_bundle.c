/* `amqtop bundle`: saves an incident's evidence as one file. */
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/shared.h"
#include "probes/history/bundle.h"
#include "tui/cli/commands.h"
#include "views/output/print.h"
#include "views/widgets/text.h"

enum { EXIT_INCOMPLETE = 1 };

static bool gather(Arena *arena, const PairConfig *pair, Bundle *bundle, Error *error)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, &snapshot);
    Job *jobs[PAIR_SIZE];
    const BundleTexts *texts[PAIR_SIZE] = {0};
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        jobs[i] = watch_start_job(watch, (JobRequest){&JOB_BUNDLE_TEXTS, .broker = i});
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        texts[i] = command_wait_for_job(watch, jobs[i], NULL, NULL);
    watch_stop(watch);
    bool made = bundle_build(arena, pair, snapshot, texts, bundle, error);
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        shared_release(texts[i]);
    shared_release(snapshot);
    return made;
}

static bool add_output_hint(Error *error)
{
    return error_wrap(error, "%s; name another file with --output", error->text);
}

static void print_json(const char *path, const Bundle *bundle)
{
    JsonOut out = json_document_begin(2);
    json_put_text(&out, "file", path);
    json_put_number(&out, "bytes", (Number)bundle->file.length);
    json_put_number(&out, "records", bundle->records);
    json_put_number(&out, "events", bundle->events);
    json_put_texts(&out, "texts", bundle->texts);
    json_put_texts(&out, "missing", bundle->missing);
    json_document_print(stdout, &out);
}

static void print_text(Arena *arena, const char *path, const Bundle *bundle)
{
    printf("Saved %s%s: %s, %s, %s, %s\n", text_clean(arena, path),
           bundle->missing.count ? ", incomplete" : "",
           format_plural(arena, bundle->records, "snapshot"),
           format_plural(arena, bundle->events, "event"),
           format_plural(arena, (Number)bundle->texts.count, "text"),
           format_bytes(arena, (double)bundle->file.length));
    FOR_EACH (const char *, missing, bundle->missing)
        printf("  missing %s\n", text_clean(arena, *missing));
    puts("It keeps only the settings that are known to be harmless. Open the bundle with `amqtop "
         "replay "
         "FILE` or `amqtop timeline FILE`.");
}

int command_bundle(const Args *args, const PairConfig *pair)
{
    Arena *arena = arena_new();
    const char *path = args->output ? args->output : bundle_name(arena, pair->name);
    Bundle bundle = {0};
    Error error = {0};
    /* The path is checked before the pair is polled, but the file is created only afterwards, so
     * that Ctrl-C leaves no empty file. */
    bool saved = (output_can_create(path, &error) || add_output_hint(&error)) &&
                 gather(arena, pair, &bundle, &error) &&
                 (bundle_save(&bundle, path, &error) || add_output_hint(&error));
    if (saved && args->json)
        print_json(path, &bundle);
    else if (saved)
        print_text(arena, path, &bundle);
    arena_free(arena);
    return !saved ? command_fail(error.text) : bundle.missing.count ? EXIT_INCOMPLETE : EXIT_OK;
}
