#include "probes/history/load_recent.h"

#include <assert.h>

#include "probes/base/shared.h"

enum {
    WEEK = 7 * DAY,
    FIRST_RECORD_WITHIN = 64, /* a replay from the beginning starts within this many bytes */
};

/* Returns the size of the journals in the nearest record within a day of `at`, or UNKNOWN. */
static Number journal_bytes_at(Database *db, WallTime at)
{
    return RUN(db,
               "SELECT journal_bytes FROM records WHERE at BETWEEN ?1 - ?2 AND ?1 + ?2"
               " AND journal_bytes NOT NULL ORDER BY abs(at - ?1) LIMIT 1",
               db_number(at), db_number(DAY));
}

/* One start of one broker. Under mKahaDB the broker replays each store in turn. */
typedef struct {
    PastRecovery sum;
    bool partial; /* a replay began at a checkpoint, so it read less than the whole journal */
} Startup;

static void finish_startup(Database *db, LoadedEvents *loaded, Startup *startup)
{
    if (startup->sum.at) {
        startup->sum.bytes = startup->partial ? UNKNOWN : journal_bytes_at(db, startup->sum.at);
        *ARRAY_PUSH(shared_arena(loaded), loaded->recoveries) = startup->sum;
    }
    *startup = (Startup){0};
}

static void find_recoveries(Database *db, LoadedEvents *loaded)
{
    Startup startups[WHOLE_PAIR + 1] = {0};
    FOR_EACH (const Event, event, loaded->events) {
        Startup *startup = &startups[event->broker];
        if (event->kind == EVENT_BOOT)
            *startup = (Startup){0};
        else if (event->kind == EVENT_STARTED)
            finish_startup(db, loaded, startup);
        else if (event->kind == EVENT_REPLAY_BEGAN)
            startup->partial |= event->offset > FIRST_RECORD_WITHIN;
        else if (event->kind == EVENT_REPLAY_ENDED && known(event->took))
            startup->sum = (PastRecovery){event->at, number_add(startup->sum.took, event->took),
                                          number_add(startup->sum.records, event->count), UNKNOWN};
    }
}

static const LoadedEvents *load_events(Database *db, const PairConfig *pair,
                                       const LoadedEvents *before)
{
    Number revision = events_revision(db);
    if (before && before->revision == revision)
        return shared_retain(before);
    LoadedEvents *loaded = SHARED_NEW(LoadedEvents);
    loaded->revision = revision;
    loaded->events = events_read(db, shared_arena(loaded), broker_names_of(pair), INT64_MAX);
    find_recoveries(db, loaded);
    return loaded;
}

/* Selects the records for trends. ?1 is one trend window ago, ?2 is a week ago, and ?3 is now. The
 * four records are:
 *   - the newest that is a window old, and has a list of destinations or stores;
 *   - the newest that is a window old, and has a broker's counters;
 *   - the oldest of the week with the counters of that same start of the broker;
 *   - the oldest of the week that has a list.
 * The checks compare destinations only with the second, which the second column marks. */
static const char EARLIER[] =
    "WITH counted AS (SELECT id, broker_id FROM records WHERE at <= ?1 AND broker_id NOT NULL"
    " ORDER BY at DESC LIMIT 1)"
    " SELECT id, id IN (SELECT id FROM counted) FROM records WHERE id IN ("
    " (SELECT id FROM records WHERE at <= ?1 AND listed ORDER BY at DESC LIMIT 1),"
    " (SELECT id FROM counted),"
    " (SELECT id FROM records WHERE at BETWEEN ?2 AND ?1"
    " AND broker_id = (SELECT broker_id FROM counted) ORDER BY at LIMIT 1),"
    " (SELECT id FROM records WHERE at BETWEEN ?2 AND ?3 AND listed ORDER BY at LIMIT 1))"
    " ORDER BY at LIMIT 4";

static const Snapshot *read_earlier(Database *db, Number id, RecordScope scope,
                                    const LoadedHistory *before)
{
    for (size_t i = 0; before && i < before->recent.earlier.count; i++)
        if (before->earlier[i].id == id && before->earlier[i].scope == scope)
            return shared_retain(before->recent.earlier.items[i]);
    return records_load(db, id, scope);
}

static bool has_other_destinations(const LoadedHistory *before, Number id)
{
    for (size_t i = 0; before && i < before->recent.earlier.count; i++)
        if (before->earlier[i].scope == DECODE_FIGURES && before->earlier[i].id != id)
            return true;
    return false;
}

static void add_earlier(Database *db, LoadedHistory *loaded, Millis window, WallTime now,
                        const LoadedHistory *before)
{
    for (Query row =
             QUERY(db, EARLIER, db_number(now - window), db_number(now - WEEK), db_number(now));
         query_next(&row);) {
        Number id = query_number(&row, 0);
        bool compared = query_number(&row, 1) == 1;
        loaded->incomplete |= compared && has_other_destinations(before, id);
        RecordScope scope = compared && !loaded->incomplete ? DECODE_FIGURES : DECODE_PAIR;
        const Snapshot *snapshot = shared_adopt(loaded, read_earlier(db, id, scope, before));
        if (snapshot) {
            assert(loaded->recent.earlier.count < MAX_EARLIER);
            loaded->earlier[loaded->recent.earlier.count].id = id;
            loaded->earlier[loaded->recent.earlier.count].scope = scope;
            *ARRAY_PUSH(shared_arena(loaded), loaded->recent.earlier) = snapshot;
        }
    }
}

LoadedHistory *load_recent(Database *db, const PairConfig *pair, WallTime now,
                           const LoadedHistory *before)
{
    LoadedHistory *loaded = SHARED_NEW(LoadedHistory);
    RecentHistory *recent = &loaded->recent;
    loaded->loaded_events =
        shared_adopt(loaded, load_events(db, pair, before ? before->loaded_events : NULL));
    recent->events = loaded->loaded_events->events;
    recent->recoveries.items = loaded->loaded_events->recoveries.items;
    recent->recoveries.count = loaded->loaded_events->recoveries.count;
    recent->covered_since = db_run(db, "SELECT min(at) FROM records");
    add_earlier(db, loaded, pair->thresholds.trend_window, now, before);
    for (StoredReview i = 0; i < STORED_REVIEWS; i++)
        loaded->reviews[i] =
            shared_adopt(loaded, reviews_read(db, i, before ? before->reviews[i] : NULL));
    loaded->open_findings =
        shared_adopt(loaded, open_findings_read(db, before ? before->open_findings : NULL));
    recent->last_poll = loaded->reviews[STORED_LAST_POLL];
    recent->last_review = loaded->reviews[STORED_LAST_REVIEW];
    return loaded;
}
