#include "probes/history/history.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/history/changes.h"
#include "probes/history/db_fallback.h"

struct History {
    Keeper keeper;
    const Snapshot *noted; /* the last, or NULL */
};

/* What a transaction is given. */
typedef struct {
    const Snapshot *snapshot, *before;
    Arena *scratch;
    bool reviewing;
    Millis interval;
    Bytes record;
} Note;

History *history_open(const PairConfig *pair, WallTime now)
{
    History *history = xcalloc(1, sizeof *history);
    keeper_open(&history->keeper, pair, now);
    return history;
}

void history_close(History *history)
{
    keeper_close(&history->keeper);
    shared_release(history->noted);
    free(history);
}

const RecentHistory *history_recent(History *history, WallTime now)
{
    keeper_refresh(&history->keeper, now);
    return &history->keeper.recall->recent;
}

static void write_note(History *history, KeeperWrite *write, Note note)
{
    note.before = history->noted;
    note.scratch = arena_new();
    keeper_write(&history->keeper, note.snapshot->wall_at, write, &note);
    arena_free(note.scratch);
}

static void write_standing(Keeper *keeper, const void *argument)
{
    const Note *note = argument;
    events_add(&keeper->db, recall_names(keeper->pair),
               changes_of_standing(note->scratch, note->snapshot, note->before,
                                   keeper->recall->recent.events));
}

static bool stands_as_noted(const History *history, const Snapshot *snapshot)
{
    return history->noted && changes_none_in_standing(history->noted, snapshot);
}

void history_save_roles(History *history, const Snapshot *snapshot)
{
    if (!stands_as_noted(history, snapshot))
        write_note(history, write_standing, (Note){.snapshot = snapshot});
}

static void write_timeline(Keeper *keeper, const void *argument)
{
    const Note *note = argument;
    events_merge(&keeper->db, recall_names(keeper->pair), note->snapshot->timeline->events,
                 keeper->recall->recent.events);
}

void history_save_timeline(History *history, const Snapshot *snapshot)
{
    if (snapshot->timeline && (!history->noted || history->noted->timeline != snapshot->timeline))
        write_note(history, write_timeline, (Note){.snapshot = snapshot});
}

static void write_events(Keeper *keeper, const void *events)
{
    events_add(&keeper->db, recall_names(keeper->pair), *(const Events *)events);
}

void history_save_events(History *history, Events events)
{
    keeper_write(&history->keeper, events.items[0].at, write_events, &events);
}

/* The next look needs only these, and thousands of findings would be packed every few seconds. */
static Review idleness_of(const Review *review)
{
    return (Review){.at = review->at,
                    .compared_with = UNKNOWN,
                    .subscriptions = review->subscriptions,
                    .broker_id = review->broker_id,
                    .subscriptions_at = review->subscriptions_at};
}

static void write_review(Keeper *keeper, const void *argument)
{
    const Note *note = argument;
    const Review *review = note->snapshot->review;
    Review look = idleness_of(review);
    reviews_put(&keeper->db, KEPT_LOOK, &look);
    if (note->reviewing)
        reviews_put(&keeper->db, KEPT_REVIEW, review);
    if (note->before && changes_none_in_findings(note->before->review, review))
        return;
    FindingChanges changes =
        changes_of_findings(note->scratch, review, keeper->recall->reviews[KEPT_OPEN]);
    events_add(&keeper->db, recall_names(keeper->pair), changes.events);
    if (changes.events.count)
        reviews_put(&keeper->db, KEPT_OPEN, &changes.open);
}

void history_save_review(History *history, const Snapshot *snapshot, bool reviewing)
{
    if (!history->noted || history->noted->review != snapshot->review)
        write_note(history, write_review, (Note){.snapshot = snapshot, .reviewing = reviewing});
}

/* It asks again, since another run may have been quicker. */
static void write_record(Keeper *keeper, const void *argument)
{
    const Note *note = argument;
    if (!records_want(&keeper->db, note->snapshot, note->interval))
        return;
    records_add(&keeper->db, note->snapshot, note->record);
    records_thin(&keeper->db, note->snapshot->wall_at, keeper->budget);
}

void history_save_snapshot(History *history, const Snapshot *snapshot)
{
    Keeper *keeper = &history->keeper;
    Millis interval = MAX(MIN(keeper->pair->thresholds.trend_window, MINUTE), 1);
    bool due = !stands_as_noted(history, snapshot) ||
               history->noted->wall_at / interval != snapshot->wall_at / interval;
    if (due && records_want(&keeper->db, snapshot, interval)) {
        Arena *scratch = arena_new();
        write_note(history, write_record,
                   (Note){.snapshot = snapshot,
                          .interval = interval,
                          .record = record_of_snapshot(scratch, snapshot, NULL)});
        arena_free(scratch);
    }
    shared_release(history->noted);
    history->noted = shared_retain(snapshot);
}
