#include "probes/history/records.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/history/retention.h"
#include "probes/history/schema_tables.h"

static const char *const REVIEW_NAMES[STORED_REVIEWS] = {
    [STORED_LAST_POLL] = "last-look", [STORED_LAST_REVIEW] = "last-review"};
static const char OPEN_FINDINGS_NAME[] = "open-findings";

/* Returns the value of the column `standing`, such as "healthy mq-a=active mq-b=standby". The
 * caller frees it. */
static char *state_text(const Snapshot *snapshot)
{

    Buf text = {0};
    buf_printf(&text, "%s%s", verdict_name(snapshot->verdict),
               snapshot->contested == YES ? " contested" : "");
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        buf_printf(&text, " %s=%s", snapshot->brokers[i].name,
                   role_name(snapshot->brokers[i].role));
    markers_add_summary(&text, &snapshot->markers);
    return text.data;
}

static bool same_state_as_last(Database *db, const Snapshot *snapshot)
{
    char *state = state_text(snapshot);
    Number same = RUN(db, "SELECT standing = ? FROM records WHERE at <= ? ORDER BY at DESC LIMIT 1",
                      db_text(state), db_number(snapshot->wall_at + EVENT_TIME_TOLERANCE));
    free(state);
    return same == 1;
}

bool records_need(Database *db, const Snapshot *snapshot, Millis interval)
{
    WallTime from = snapshot->wall_at / interval * interval;
    return !same_state_as_last(db, snapshot) ||
           RUN(db, "SELECT count(*) FROM records WHERE at >= ? AND at < ?", db_number(from),
               db_number(from + interval)) == 0;
}

static bool have_findings_changed(Database *db, WallTime now)
{
    return RUN(db,
               "SELECT 1 FROM events WHERE kind = ?1 AND at <= ?2"
               " AND at > (SELECT max(at) FROM records WHERE at < ?2) LIMIT 1",
               db_text(event_kind_name(EVENT_FINDING)), db_number(now)) == 1;
}

static const char *broker_id_of(const Catalog *catalog)
{
    for (size_t i = 0; i < PAIR_SIZE && catalog->destinations_state.known; i++)
        if (catalog->inventories[i])
            return catalog->inventories[i]->broker_id;
    return NULL;
}

static Number journal_bytes_of(const Catalog *catalog)
{
    Number bytes = catalog->stores.count && !catalog->both_brokers ? 0 : UNKNOWN;
    FOR_EACH (const Store, store, catalog->stores)
        bytes = number_add(bytes, store->used_bytes);
    return bytes;
}

void records_add(Database *db, const Snapshot *snapshot, ByteSpan body)
{
    const Catalog *catalog = snapshot->catalog;
    bool changed =
        !same_state_as_last(db, snapshot) || have_findings_changed(db, snapshot->wall_at);
    char *state = state_text(snapshot);
    RUN(db,
        "INSERT INTO records (at, verdict, standing, changed, listed, broker_id, journal_bytes,"
        " size, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        db_number(snapshot->wall_at), db_text(verdict_name(snapshot->verdict)), db_text(state),
        db_number(changed),
        db_number(catalog->destinations_state.known || catalog->stores_state.known),
        db_text(broker_id_of(catalog)), db_number(journal_bytes_of(catalog)),
        db_number((Number)body.length), db_bytes(body));
    free(state);
}

void records_apply_retention(Database *db, WallTime now, Number budget)
{
    Arena *scratch = arena_new();
    RecordInfos entries = {0};
    for (Query row = QUERY(db,
                           "SELECT id, at, size, changed FROM records"
                           " WHERE at BETWEEN 0 AND 1 << 60 AND size BETWEEN 0 AND ? ORDER BY at",
                           db_number(RECORDS_BUDGET));
         query_next(&row);) {
        RecordInfo entry = {query_number(&row, 0), query_number(&row, 1), query_number(&row, 2),
                            query_number(&row, 3) == 1};
        if (known(entry.id) && known(entry.at) && known(entry.size))
            *ARRAY_PUSH(scratch, entries) = entry;
    }
    for (Number id; known(id = retention_next_to_delete(&entries, now, budget));)
        RUN(db, "DELETE FROM records WHERE id = ?", db_number(id));
    arena_free(scratch);
}

Snapshot *records_load(Database *db, Number id, RecordScope scope)
{
    Snapshot *snapshot = NULL;
    for (Query row = QUERY(db, "SELECT body FROM records WHERE id = ? LIMIT 1", db_number(id));
         query_next(&row);)
        snapshot = snapshot_decode(query_bytes(&row, 0), scope);
    return snapshot;
}

static void put_named(Database *db, const char *name, const Schema *schema, const void *value,
                      WallTime at)
{
    Arena *scratch = arena_new();
    RUN(db, "REPLACE INTO reviews (name, at, body) VALUES (?, ?, ?)", db_text(name), db_number(at),
        db_bytes(record_encode(scratch, schema, value)));
    arena_free(scratch);
}

static const void *read_named(Database *db, const char *name, const Schema *schema,
                              const void *previous, WallTime previous_at)
{
    const void *value = NULL;
    for (Query row =
             QUERY(db, "SELECT at, body FROM reviews WHERE name = ? LIMIT 1", db_text(name));
         query_next(&row);)
        value = previous && previous_at == query_number(&row, 0)
                    ? shared_retain(previous)
                    : record_decode(query_bytes(&row, 1), schema);
    return value;
}

void reviews_put(Database *db, StoredReview which, const Review *review)
{
    put_named(db, REVIEW_NAMES[which], &REVIEW_SCHEMA, review, review->at);
}

const Review *reviews_read(Database *db, StoredReview which, const Review *previous)
{
    return read_named(db, REVIEW_NAMES[which], &REVIEW_SCHEMA, previous,
                      previous ? previous->at : 0);
}

void open_findings_put(Database *db, const OpenFindings *open)
{
    put_named(db, OPEN_FINDINGS_NAME, &OPEN_FINDINGS_SCHEMA, open, open->at);
}

const OpenFindings *open_findings_read(Database *db, const OpenFindings *previous)
{
    return read_named(db, OPEN_FINDINGS_NAME, &OPEN_FINDINGS_SCHEMA, previous,
                      previous ? previous->at : 0);
}
