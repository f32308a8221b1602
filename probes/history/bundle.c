#include "probes/history/bundle.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/output.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/action_records.h"
#include "probes/history/config_dump.h"
#include "probes/history/db_fallback.h"
#include "probes/history/masking.h"

enum { RECENT_RECORDS = 60, RECENT_CHANGES = 60, MAX_RECENT_BYTES = 16 << 20 };

enum { MAX_TEXT_BYTES = 7 << 20 }; /* a reader refuses a value of 8 MiB */

typedef struct {
    Arena *arena;
    Database db;
    Bundle *bundle;
    Strings commands; /* the configured commands, which findings and markers may quote */
} Builder;

/* Every text passes through here on its way into the bundle. */
static const char *mask(const void *context, Arena *arena, const char *text)
{
    const Builder *builder = context;
    return mask_text(arena, text, builder->commands);
}

static void note_missing(Builder *builder, const char *what, const char *why)
{
    *ARRAY_PUSH(builder->arena, builder->bundle->missing) =
        arena_printf(builder->arena, "%s: %s", what, mask(builder, builder->arena, why));
}

static void add_events(Builder *builder, BrokerNames names, Events events)
{
    Events masked = {0};
    FOR_EACH (const Event, event, events) {
        Event *copy = ARRAY_PUSH(builder->arena, masked);
        *copy = *event;
        copy->text = mask(builder, builder->arena, event->text);
        copy->cause = mask(builder, builder->arena, event->cause);
    }
    events_merge(&builder->db, names, masked,
                 events_read(&builder->db, builder->arena, names, INT64_MAX));
}

static void add_record(Builder *builder, const Snapshot *snapshot)
{
    Arena *scratch = arena_new();
    records_add(&builder->db, snapshot,
                snapshot_encode(scratch, snapshot, &(TextFilter){mask, builder}));
    arena_free(scratch);
}

/* Selects the latest records and the latest changes, as many as fit in the size limit; oldest
 * first. */
static const char RECENT[] =
    "SELECT id FROM (SELECT id, at, sum(size) OVER (ORDER BY at DESC) AS total FROM records"
    " WHERE id IN (SELECT id FROM records WHERE at < ?1 ORDER BY at DESC LIMIT ?2)"
    " OR id IN (SELECT id FROM records WHERE at < ?1 AND changed ORDER BY at DESC LIMIT ?3))"
    " WHERE total <= ?4 ORDER BY at";

static void add_recent(Builder *builder, Database *history, WallTime now)
{
    /* The ids are read first, because no other amqtop can write to the history while a query is
     * open. */
    ARRAY(Number) ids = {0};
    for (Query row = QUERY(history, RECENT, db_number(now), db_number(RECENT_RECORDS),
                           db_number(RECENT_CHANGES), db_number(MAX_RECENT_BYTES));
         query_next(&row);)
        *ARRAY_PUSH(builder->arena, ids) = query_number(&row, 0);
    size_t damaged = 0;
    FOR_EACH (const Number, id, ids) {
        const Snapshot *snapshot = records_load(history, *id, DECODE_ALL);
        if (snapshot)
            add_record(builder, snapshot);
        damaged += !snapshot &&
                   RUN(history, "SELECT count(*) FROM records WHERE id = ?", db_number(*id)) != 0;
        shared_release(snapshot);
    }
    if (damaged)
        note_missing(builder, "history",
                     arena_printf(builder->arena, "%zu of its snapshots are damaged", damaged));
}

static void add_history(Builder *builder, const PairConfig *pair, const Snapshot *now)
{
    Database history = {0};
    const char *path = history_path(builder->arena, pair->name, &history.error);
    if (path && db_open_to_read(&history, path)) {
        BrokerNames names = broker_names_of(pair);
        add_events(builder, names, events_read(&history, builder->arena, names, INT64_MAX));
        add_recent(builder, &history, now->wall_at);
    }
    if (now->history_problem || history.error.kind)
        note_missing(builder, "history",
                     now->history_problem ? now->history_problem : history.error.text);
    db_close(&history);
}

static void add_text(Builder *builder, const char *name, const char *text)
{
    Arena *arena = builder->arena;
    text = str_ends(name, ".xml")     ? mask_xml(arena, text)
           : str_ends(name, ".jsonl") ? mask_audit_log(arena, text, builder->commands)
           : str_ends(name, ".json")  ? mask_repair_report(arena, text, builder->commands)
                                      : mask(builder, arena, text);
    if (strlen(text) > MAX_TEXT_BYTES) {
        note_missing(builder, name, "it is too large for a bundle; pass the file on by itself");
        return;
    }
    RUN(&builder->db, "INSERT INTO texts (name, body) VALUES (?, ?)", db_text(name), db_text(text));
    *ARRAY_PUSH(builder->arena, builder->bundle->texts) = name;
}

static void add_bundle_texts(Builder *builder, const char *broker, const BundleTexts *texts)
{
    FOR_EACH (const BundleText, text, texts->list) {
        const char *name = arena_printf(builder->arena, "%s/%s", broker, text->name);
        if (text->text)
            add_text(builder, name, text->text);
        else
            note_missing(builder, name, text->missing);
    }
}

static void add_action_texts(Builder *builder, const char *pair)
{
    BundleTexts texts = action_texts_read(builder->arena, pair);
    FOR_EACH (const BundleText, text, texts.list) {
        if (text->text)
            add_text(builder, text->name, text->text);
        if (text->missing)
            note_missing(builder, text->name, text->missing);
    }
}

static ByteSpan serialize(Arena *arena, const Database *db)
{
    sqlite3_int64 size = 0;
    unsigned char *image = sqlite3_serialize(db->handle, "main", &size, 0);
    if (!image)
        fatal("out of memory");
    ByteSpan bytes = {memcpy(arena_alloc(arena, 1, (size_t)size), image, (size_t)size),
                      (size_t)size};
    sqlite3_free(image);
    return bytes;
}

bool bundle_build(Arena *arena, const PairConfig *pair, const Snapshot *now,
                  const BundleTexts *const bundle_texts[PAIR_SIZE], Bundle *bundle, Error *error)
{
    *bundle = (Bundle){0};
    Builder builder = {arena, .bundle = bundle, .commands = config_commands(arena, pair)};
    db_open_to_write(&builder.db, NULL);
    add_history(&builder, pair, now);
    if (now->timeline)
        add_events(&builder, broker_names_of(pair), now->timeline->events);
    add_record(&builder, now);
    add_text(&builder, "settings", config_dump(arena, pair));
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        add_bundle_texts(&builder, pair->brokers[i].name, bundle_texts[i]);
    add_action_texts(&builder, pair->name);
    if (bundle->missing.count)
        add_text(&builder, "missing", str_join(arena, bundle->missing, "\n"));
    bundle->records = db_run(&builder.db, "SELECT count(*) FROM records");
    bundle->events = db_run(&builder.db, "SELECT count(*) FROM events");

    *error = builder.db.error;
    if (!error->kind)
        bundle->file = serialize(arena, &builder.db);
    db_close(&builder.db);
    return !error->kind;
}

const char *bundle_name(Arena *arena, const char *pair)
{
    char *name = arena_printf(arena, "%s-%s.amqtop", pair, output_timestamp(arena, clock_wall()));
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    return name;
}

bool bundle_save(const Bundle *bundle, const char *path, Error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!file)
        return output_fail(path, error);
    bool written = fwrite(bundle->file.data, bundle->file.length, 1, file) == 1;
    if (fclose(file) == 0 && written)
        return true;
    output_fail(path, error);
    unlink(path);
    return false;
}
