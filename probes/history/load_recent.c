#include "probes/history/load_recent.h"

#include "probes/base/shared.h"

enum {
    WEEK = 7 * DAY,
    FIRST_RECORD_WITHIN = 64, /* bytes of the start of a journal file */
};

BrokerNames recall_names(const PairConfig *pair)
{
    return (BrokerNames){{pair->brokers[0].name, pair->brokers[1].name}};
}

/* From the nearest record within a day. */
static Number journal_bytes_at(Database *db, WallTime at)
{
    return RUN(db,
               "SELECT journal_bytes FROM records WHERE at BETWEEN ?1 - ?2 AND ?1 + ?2"
               " AND journal_bytes NOT NULL ORDER BY abs(at - ?1) LIMIT 1",
               db_number(at), db_number(DAY));
}

/* One start of one broker, which under mKahaDB replays each store in turn. */
typedef struct {
    PastRecovery sum;
    bool partial; /* a replay began at a checkpoint, so the journals' size says nothing of its pace
                   */
} Opening;

static void close_opening(Database *db, Annals *annals, Opening *opening)
{
    if (opening->sum.at) {
        opening->sum.bytes = opening->partial ? UNKNOWN : journal_bytes_at(db, opening->sum.at);
        *ARRAY_PUSH(shared_arena(annals), annals->recoveries) = opening->sum;
    }
    *opening = (Opening){0};
}

static void find_recoveries(Database *db, Annals *annals)
{
    Opening openings[WHOLE_PAIR + 1] = {0};
    FOR_EACH (const Event, event, annals->events) {
        Opening *opening = &openings[event->broker];
        if (event->kind == EVENT_BOOT)
            *opening = (Opening){0};
        else if (event->kind == EVENT_STARTED)
            close_opening(db, annals, opening);
        else if (event->kind == EVENT_REPLAY_BEGAN)
            opening->partial |= event->offset > FIRST_RECORD_WITHIN;
        else if (event->kind == EVENT_REPLAY_ENDED && known(event->took))
            opening->sum = (PastRecovery){event->at, number_add(opening->sum.took, event->took),
                                          number_add(opening->sum.records, event->count), UNKNOWN};
    }
}

static const Annals *read_annals(Database *db, const PairConfig *pair, const Annals *before)
{
    Number edition = events_edition(db);
    if (before && before->edition == edition)
        return shared_retain(before);
    Annals *annals = SHARED_NEW(Annals);
    annals->edition = edition;
    annals->events = events_read(db, shared_arena(annals), recall_names(pair), INT64_MAX);
    find_recoveries(db, annals);
    return annals;
}

/* The youngest that is a window old, with any list and with the queues; the week's oldest with the
 * latter's counters; and the week's oldest of all. */
static const char EARLIER[] =
    "WITH counted AS (SELECT id, broker_id FROM records WHERE at <= ?1 AND broker_id NOT NULL"
    " ORDER BY at DESC LIMIT 1)"
    " SELECT id FROM records WHERE id IN ("
    " (SELECT id FROM records WHERE at <= ?1 AND listed ORDER BY at DESC LIMIT 1),"
    " (SELECT id FROM counted),"
    " (SELECT id FROM records WHERE at BETWEEN ?2 AND ?1"
    " AND broker_id = (SELECT broker_id FROM counted) ORDER BY at LIMIT 1),"
    " (SELECT id FROM records WHERE at BETWEEN ?2 AND ?3 AND listed ORDER BY at LIMIT 1))"
    " ORDER BY at LIMIT 4";

static const Snapshot *read_earlier(Database *db, Number id, const Recall *before)
{
    for (size_t i = 0; before && i < before->recent.earlier.count; i++)
        if (before->earlier_ids[i] == id)
            return shared_retain(before->recent.earlier.items[i]);
    return records_load(db, id, false);
}

static void add_earlier(Database *db, Recall *recall, Millis window, WallTime now,
                        const Recall *before)
{
    for (Query row =
             QUERY(db, EARLIER, db_number(now - window), db_number(now - WEEK), db_number(now));
         query_next(&row);) {
        Number id = query_number(&row, 0);
        const Snapshot *snapshot = shared_adopt(recall, read_earlier(db, id, before));
        if (snapshot) {
            recall->earlier_ids[recall->recent.earlier.count] = id;
            *ARRAY_PUSH(shared_arena(recall), recall->recent.earlier) = snapshot;
        }
    }
}

Recall *recall_read(Database *db, const PairConfig *pair, WallTime now, const Recall *before)
{
    Recall *recall = SHARED_NEW(Recall);
    RecentHistory *recent = &recall->recent;
    recall->annals = shared_adopt(recall, read_annals(db, pair, before ? before->annals : NULL));
    recent->events = recall->annals->events;
    recent->recoveries.items = recall->annals->recoveries.items;
    recent->recoveries.count = recall->annals->recoveries.count;
    recent->covered_since = db_run(db, "SELECT min(at) FROM records");
    add_earlier(db, recall, pair->thresholds.trend_window, now, before);
    for (KeptReview i = 0; i < KEPT_REVIEWS; i++)
        recall->reviews[i] =
            shared_adopt(recall, reviews_read(db, i, before ? before->reviews[i] : NULL));
    recent->last_poll = recall->reviews[KEPT_LOOK];
    recent->last_review = recall->reviews[KEPT_REVIEW];
    return recall;
}
