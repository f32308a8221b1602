#include "probes/watch/journal_check.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "probes/base/format.h"
#include "probes/kahadb/scan/cache.h"
#include "probes/messages/pair_stores.h"

enum {
    TIME_LIMIT = 5 * SECOND,
    CLOCK_SLACK = 5 * MINUTE, /* a file's mtime comes from the file server's clock */
};

struct JournalCheck {
    Arena *arena;
    KahaSource *source;
    const char *pair, *directory;
    WallTime since, began_at;
    Deadline deadline;
    Wakeup cancel, done;
    pthread_t thread;
    atomic_bool is_done;

    Number files_read;
    Event result; /* its text is NULL until there is a result */
};

Event journal_check_event(Arena *arena, WallTime at, const char *directory, Number file,
                          Number offset)
{
    const char *text = arena_printf(
        arena, "writes overlap in %s/db-%" PRId64 ".log at byte %" PRId64, directory, file, offset);
    return event_new(EVENT_JOURNALS_OVERWRITTEN, FROM_AMQTOP, WHOLE_PAIR, at, text);
}

/* The broker may delete a file during the read, so a file that cannot be read is skipped. A scan
 * often follows a crash, and the cached summary saves it from reading the file again. */
static void check_file(JournalCheck *check, const char *directory, const KahaFile *file,
                       SummaryCache *cache)
{
    FileSummary summary = {0};
    if (file_summary_read(check->source, file, NULL, &summary, &(Error){0})) {
        check->files_read++;
        cache_store(cache, file, &summary);
    }
    const FlawSummary *flaws = SUMMARY_ITEMS(&summary, SUMMARY_FLAWS, FlawSummary);
    for (size_t i = 0; i < SUMMARY_COUNT(&summary, SUMMARY_FLAWS, FlawSummary); i++)
        if (flaws[i].kind == FLAW_OVERWRITTEN && !check->result.text)
            check->result = journal_check_event(check->arena, check->began_at, directory, file->id,
                                                flaws[i].offset);
    file_summary_free(&summary);
}

static void check_store(JournalCheck *check, const char *directory)
{
    KahaFiles files = {0};
    if (!kaha_list_files(check->source, check->arena, directory, &files, &(Error){0}))
        return;
    SummaryCache cache = cache_open(check->arena, check->pair, directory);
    FOR_EACH (const KahaFile, file, files) {
        if (check->result.text || wakeup_is_signalled(check->cancel))
            break;
        if (file->written_at >= check->since - CLOCK_SLACK || file == &files.items[files.count - 1])
            check_file(check, directory, file, &cache);
    }
    cache_trim(&cache, files);
}

static void *run(void *argument)
{
    JournalCheck *check = argument;
    KahaStores stores = {0};
    if (kaha_find_stores(check->source, check->arena, check->directory, &stores, &(Error){0}))
        FOR_EACH (const KahaStore, store, stores)
            check_store(check, store->path);
    if (!check->result.text && check->files_read)
        check->result = event_new(
            EVENT_JOURNALS_CHECKED, FROM_AMQTOP, WHOLE_PAIR, check->began_at,
            arena_printf(check->arena, "no writes of a second broker show in %s%s",
                         format_plural(check->arena, check->files_read, "recent journal file"),
                         wakeup_is_signalled(check->cancel) ? "; amqtop journal reads the others"
                                                            : ""));
    check->is_done = true;
    wakeup_signal(check->done);
    return NULL;
}

JournalCheck *journal_check_start(const PairConfig *pair, const BrokerLinks *links,
                                  const Observations observed[PAIR_SIZE], WallTime since,
                                  Wakeup done)
{
    Arena *arena = arena_new();
    JournalCheck *check = ARENA_NEW(arena, JournalCheck);
    *check = (JournalCheck){arena,
                            .pair = pair->name,
                            .since = since,
                            .began_at = clock_wall(),
                            .deadline = deadline_in(TIME_LIMIT, NULL),
                            .cancel = wakeup_open(),
                            .done = done};
    for (size_t i = 0; i < PAIR_SIZE && !check->source; i++) {
        const StoreSample *store = observed[i].store;
        if (!store || store->reading.error.kind || store->directory_exists != YES)
            continue;
        check->directory = arena_strdup(arena, store->path);
        KahaSourceOptions options = {&check->cancel, .rate = pair->thresholds.journal_rate};
        check->source = scan_source(&links[i], &observed[i], options, &(Error){0});
    }
    if (!check->source) {
        wakeup_close(check->cancel);
        arena_free(arena);
        return NULL;
    }
    check->thread = thread_start(run, check);
    return check;
}

bool journal_check_is_done(JournalCheck *check)
{
    if (deadline_left(check->deadline) < SECOND / 2) /* the call that is nearest to the limit */
        wakeup_signal(check->cancel);
    return check->is_done;
}

const Event *journal_check_result(const JournalCheck *check)
{
    return check->result.text ? &check->result : NULL;
}

void journal_check_free(JournalCheck *check)
{
    if (!check)
        return;
    wakeup_signal(check->cancel);
    pthread_join(check->thread, NULL);
    kaha_source_free(check->source);
    wakeup_close(check->cancel);
    arena_free(check->arena);
}
