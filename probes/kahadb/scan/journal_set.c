#include "probes/kahadb/scan/journal_set.h"

#include <sys/param.h>

#include "probes/base/str.h"

enum { MAX_ROUNDS = 4 }; /* of catching up with a broker that deletes files during the scan */

const LoadedJournal *journal_set_find(const JournalSet *set, Number id)
{
    return FIND(&id, set->loaded, u64_compare);
}

bool journal_set_was_listed(const JournalSet *set, Number id)
{
    return FIND(&id, set->listed_ids, u64_compare) != NULL;
}

static bool list(JournalSet *set, Error *error)
{
    if (!kaha_list_files(set->source, set->arena, set->directory, &set->listed, error))
        return false;
    JournalSet before = *set;
    FOR_EACH (const KahaFile, file, set->listed)
        if (!journal_set_was_listed(&before, file->id))
            *ARRAY_PUSH(set->arena, set->listed_ids) = file->id;
    SORT(set->listed_ids, u64_compare);
    return true;
}

bool journal_set_open(JournalSet *set, KahaSource *source, const char *pair, const char *directory,
                      Error *error)
{
    Arena *arena = arena_new();
    *set = (JournalSet){arena, source, directory, .cache = cache_open(arena, pair, directory)};
    return list(set, error);
}

static void free_summaries(LoadedJournals loaded)
{
    FOR_EACH (LoadedJournal, journal, loaded)
        file_summary_free(&journal->summary);
}

void journal_set_close(JournalSet *set)
{
    free_summaries(set->loaded);
    cache_trim(&set->cache, set->listed);
    arena_free(set->arena);
    *set = (JournalSet){0};
}

static void copy_from_summary(Arena *arena, LoadedJournal *journal)
{
    const FileSummary *summary = &journal->summary;
    journal->facts = summary->facts;
    for (size_t i = 0; i < SUMMARY_COUNT(summary, SUMMARY_FLAWS, FlawSummary); i++)
        *ARRAY_PUSH(arena, journal->flaws) = SUMMARY_ITEMS(summary, SUMMARY_FLAWS, FlawSummary)[i];
    const char **names = file_summary_names(summary);
    const RecordSummary *records = SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary);
    for (size_t i = 0; i < SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary); i++)
        if (records[i].command == KAHA_TRACE)
            *ARRAY_PUSH(arena, journal->openings) =
                (StoreOpening){journal->file.id, records[i].offset,
                               arena_strdup(arena, names[records[i].destination])};
    free(names);
}

static LoadedJournal *find_unchanged(const JournalSet *set, const KahaFile *file)
{
    LoadedJournal *journal = FIND(&file->id, set->loaded, u64_compare);
    return journal && str_equal(journal->file.stamp, file->stamp) ? journal : NULL;
}

static const KahaFile *next_to_read(const JournalSet *set, const KahaFile *file)
{
    const KahaFile *next = file + 1;
    bool wanted = next < set->listed.items + set->listed.count && !find_unchanged(set, next) &&
                  !cache_has(&set->cache, next);
    return wanted ? next : NULL;
}

static bool load_journal(JournalSet *set, const KahaFile *file, LoadedJournal *journal,
                         Error *error)
{
    LoadedJournal *before = find_unchanged(set, file);
    if (before) {
        *journal = *before;
        before->summary = (FileSummary){0};
        return true;
    }
    *journal = (LoadedJournal){.file = *file};
    journal->was_cached = cache_load(&set->cache, file, &journal->summary);
    if (!journal->was_cached &&
        !file_summary_read(set->source, file, next_to_read(set, file), &journal->summary, error)) {
        file_summary_free(&journal->summary);
        return false;
    }
    copy_from_summary(set->arena, journal);
    journal->cached = journal->was_cached || cache_store(&set->cache, file, &journal->summary);
    if (journal->cached)
        file_summary_free(&journal->summary);
    return true;
}

/* A file that has been deleted since the listing is left out. */
static bool read_listed(JournalSet *set, Error *error)
{
    Number done = 0, total = 0;
    FOR_EACH (const KahaFile, file, set->listed)
        total += MIN(file->allocated_bytes, file->bytes);
    LoadedJournals loaded = {0};
    *error = (Error){0};
    FOR_EACH (const KahaFile, file, set->listed) {
        LoadedJournal journal;
        kaha_set_progress(set->source, done, total);
        done += MIN(file->allocated_bytes, file->bytes);
        if (load_journal(set, file, &journal, error))
            *ARRAY_PUSH(set->arena, loaded) = journal;
        else if (error->kind != ERROR_NOT_FOUND)
            break;
        *error = (Error){0};
    }
    free_summaries(set->loaded);
    set->loaded = loaded;
    return !error->kind;
}

/* Drops the files that the latest listing lacks, and returns whether there were any. The acks for
 * their messages may have been in files that were deleted before they could be read, so those
 * messages would look pending. */
static bool drop_vanished(JournalSet *set)
{
    size_t kept = 0, count = set->loaded.count;
    FOR_EACH (LoadedJournal, journal, set->loaded)
        if (FIND(&journal->file.id, set->listed, u64_compare))
            set->loaded.items[kept++] = *journal;
        else
            file_summary_free(&journal->summary);
    set->loaded.count = kept;
    return kept < count;
}

bool journal_set_read(JournalSet *set, Error *error)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        size_t expected = set->listed.count;
        if (!read_listed(set, error) || !list(set, error))
            return false;
        if (!drop_vanished(set) && set->loaded.count == expected)
            break;
    }
    return true;
}

bool journal_set_relist(JournalSet *set, bool *unchanged, Error *error)
{
    if (!list(set, error))
        return false;
    *unchanged = set->listed.count == set->loaded.count;
    FOR_EACH (const KahaFile, file, set->listed)
        *unchanged = *unchanged && find_unchanged(set, file);
    return true;
}

const FileSummary *journal_set_summary(const JournalSet *set, const LoadedJournal *journal,
                                       FileSummary *spare, Error *error)
{
    file_summary_free(spare);
    if (!journal->cached)
        return &journal->summary;
    bool had = cache_load(&set->cache, &journal->file, spare) ||
               file_summary_read(set->source, &journal->file, NULL, spare, error);
    return had ? spare : NULL;
}

/* Above the current file there may be an empty spare file, and files that ack compaction wrote. A
 * broker that starts appends to the highest file, even if compaction wrote it, and begins with a
 * start-up trace. */
size_t journal_set_current(const JournalSet *set)
{
    for (size_t i = set->loaded.count; i-- > 0;) {
        const LoadedJournal *journal = &set->loaded.items[i];
        if (journal->facts.compacted_from ? journal->openings.count
                                          : journal->facts.used_bytes || journal->flaws.count)
            return i;
    }
    return 0;
}

const LoadedJournal *journal_set_last_ack_map(const JournalSet *set)
{
    for (size_t i = set->loaded.count; i-- > 0;)
        if (set->loaded.items[i].facts.last_ack_map)
            return &set->loaded.items[i];
    return NULL;
}
