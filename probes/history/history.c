#include "probes/history/history.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/history/changes.h"
#include "probes/history/db_fallback.h"

struct History {
    DbFallback fallback;
    const Snapshot *last_saved; /* NULL before the first */
};

/* The argument of a HistoryWriter. */
typedef struct {
    const Snapshot *snapshot, *before;
    Arena *scratch;
    bool reviewing;
    Millis interval;
    ByteSpan record;
} Update;

History *history_open(const PairConfig *pair, WallTime now)
{
    History *history = xcalloc(1, sizeof *history);
    db_fallback_open(&history->fallback, pair, now);
    return history;
}

void history_close(History *history)
{
    db_fallback_close(&history->fallback);
    shared_release(history->last_saved);
    free(history);
}

const RecentHistory *history_recent(History *history, WallTime now)
{
    db_fallback_refresh(&history->fallback, now);
    return &history->fallback.loaded->recent;
}

const char *history_problem(const History *history)
{
    return history->fallback.problem.kind ? history->fallback.problem.text : NULL;
}

static void write_update(History *history, HistoryWriter *write, Update update)
{
    update.before = history->last_saved;
    update.scratch = arena_new();
    db_fallback_write(&history->fallback, update.snapshot->wall_at, write, &update);
    arena_free(update.scratch);
}

static void write_roles(DbFallback *fallback, const void *argument)
{
    const Update *update = argument;
    events_add(&fallback->db, broker_names_of(fallback->pair),
               role_change_events(update->scratch, update->snapshot, update->before,
                                  fallback->loaded->recent.events));
}

static bool has_saved_state(const History *history, const Snapshot *snapshot)
{
    return history->last_saved && same_pair_state(history->last_saved, snapshot);
}

void history_save_roles(History *history, const Snapshot *snapshot)
{
    if (!has_saved_state(history, snapshot))
        write_update(history, write_roles, (Update){.snapshot = snapshot});
}

static void write_timeline(DbFallback *fallback, const void *argument)
{
    const Update *update = argument;
    events_merge(&fallback->db, broker_names_of(fallback->pair), update->snapshot->timeline->events,
                 fallback->loaded->recent.events);
}

void history_save_timeline(History *history, const Snapshot *snapshot)
{
    if (snapshot->timeline &&
        (!history->last_saved || history->last_saved->timeline != snapshot->timeline))
        write_update(history, write_timeline, (Update){.snapshot = snapshot});
}

static void write_events(DbFallback *fallback, const void *events)
{
    events_add(&fallback->db, broker_names_of(fallback->pair), *(const Events *)events);
}

void history_save_events(History *history, Events events)
{
    assert(events.count > 0);
    db_fallback_write(&history->fallback, events.items[0].at, write_events, &events);
}

/* The next poll needs only the times of the subscriptions and the consumers. Saving the whole
 * review would compress thousands of findings every few seconds. */
static Review idleness_of(const Review *review)
{
    return (Review){.at = review->at,
                    .compared_with = UNKNOWN,
                    .subscriptions = review->subscriptions,
                    .broker_id = review->broker_id,
                    .subscriptions_at = review->subscriptions_at,
                    .holdings = review->holdings,
                    .connections_closed = review->connections_closed};
}

/* Returns the review that the next one is compared with. A finding that was not reported as worse
 * keeps its earlier, lower measure. Otherwise it could grow for ever, a little at a time. */
static Review baseline_of(Arena *arena, const Review *review, const Review *last)
{
    Review baseline = *review;
    Findings before = {0};
    for (size_t i = 0; last && i < last->findings.count; i++)
        *ARRAY_PUSH(arena, before) = last->findings.items[i];
    for (size_t i = 0; last && i < last->unchecked.count; i++)
        *ARRAY_PUSH(arena, before) = last->unchecked.items[i];
    findings_sort(before);
    baseline.findings = (Findings){0};
    FOR_EACH (const Finding, finding, review->findings) {
        const Finding *old = findings_find(before, finding);
        Finding *saved = ARRAY_PUSH(arena, baseline.findings);
        *saved = *finding;
        if (old && finding->change == CHANGE_SAME && old->severity == finding->severity &&
            old->measure < finding->measure)
            saved->measure = old->measure;
    }
    return baseline;
}

static void write_review(DbFallback *fallback, const void *argument)
{
    const Update *update = argument;
    const Review *review = update->snapshot->review;
    Review last_poll = idleness_of(review);
    reviews_put(&fallback->db, STORED_LAST_POLL, &last_poll);
    if (update->reviewing) {
        Review baseline =
            baseline_of(update->scratch, review, fallback->loaded->recent.last_review);
        reviews_put(&fallback->db, STORED_LAST_REVIEW, &baseline);
    }
    if (update->before && same_findings(update->before->review, review))
        return;
    FindingChanges changes =
        finding_changes(update->scratch, review, fallback->loaded->open_findings);
    events_add(&fallback->db, broker_names_of(fallback->pair), changes.events);
    if (changes.events.count)
        open_findings_put(&fallback->db, &changes.open);
}

void history_save_review(History *history, const Snapshot *snapshot, bool reviewing)
{
    if (!history->last_saved || history->last_saved->review != snapshot->review)
        write_update(history, write_review, (Update){.snapshot = snapshot, .reviewing = reviewing});
}

/* The need is checked again within the transaction, since another amqtop may have saved a record
 * meanwhile. */
static void write_record(DbFallback *fallback, const void *argument)
{
    const Update *update = argument;
    if (!records_need(&fallback->db, update->snapshot, update->interval))
        return;
    records_add(&fallback->db, update->snapshot, update->record);
    records_apply_retention(&fallback->db, update->snapshot->wall_at, fallback->budget);
}

void history_save_snapshot(History *history, const Snapshot *snapshot)
{
    DbFallback *fallback = &history->fallback;
    Millis interval = MAX(MIN(fallback->pair->thresholds.trend_window, MINUTE), 1);
    bool due = !has_saved_state(history, snapshot) ||
               history->last_saved->wall_at / interval != snapshot->wall_at / interval;
    if (due && records_need(&fallback->db, snapshot, interval)) {
        Arena *scratch = arena_new();
        write_update(history, write_record,
                     (Update){.snapshot = snapshot,
                              .interval = interval,
                              .record = snapshot_encode(scratch, snapshot, NULL)});
        arena_free(scratch);
    }
    shared_release(history->last_saved);
    history->last_saved = shared_retain(snapshot);
}
