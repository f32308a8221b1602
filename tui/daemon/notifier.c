#include "tui/daemon/notifier.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/notify/notify_state.h"
#include "tui/daemon/service_log.h"
#include "views/output/notice_json.h"

enum {
    TICK = SECOND,
    FAST_TICK = 50, /* while a split-brain waits for its finding */
    MIN_GAP = 20,
    STOP_GRACE = SECOND,
    SAVE_RETRY_INTERVAL = 10 * SECOND,
    FILE_LIMIT = 256 * 1024 * 1024,
};

static const char STATE_FILE[] = "notices.json";

typedef struct {
    NoticeDelivery *delivery; /* NULL unless an attempt is running */
    Outgoing *notice;
} Attempt;

struct Notifier {
    const PairConfig *pair;
    Watch *watch;
    Wakeup stop;
    pthread_t thread;

    NotifyState state;
    Attempt attempts[RECEIVERS][NOTICE_EVENTS];
    Millis save_failed_at; /* 0 unless the last attempt to save failed */
    bool has_logged_verdict, has_history_problem;
};

/* The state file. Without a receiver it is left alone, so that the first receiver to be configured
 * learns of all that is wrong. */

static void load_state(Notifier *notifier)
{
    const PairConfig *pair = notifier->pair;
    Arena *arena = arena_new();
    Error error = {0};
    const char *path = state_path(arena, pair->name, STATE_FILE, &error);
    if (path && access(path, F_OK) == 0 &&
        !notify_state_parse(&notifier->state, pair, state_read(arena, path, FILE_LIMIT), &error)) {
        rename(path, arena_printf(arena, "%s.damaged", path));
        service_log(SEVERITY_WARNING, pair->name, "%s %s, so open findings are reported again",
                    path, error.text);
    }
    arena_free(arena);
}

static void save_state(Notifier *notifier)
{
    const PairConfig *pair = notifier->pair;
    if (!notifier->state.unsaved || !receiver_any_is_set(pair))
        return;
    Arena *arena = arena_new();
    Error error = {0};
    const char *path = state_path(arena, pair->name, STATE_FILE, &error);
    bool saved = path &&
                 state_write(path, notify_state_text(arena, &notifier->state, pair), &error) &&
                 state_sync(path, &error);
    if (!saved && !notifier->save_failed_at)
        service_log(SEVERITY_WARNING, pair->name, "a restart would repeat or lose notices: %s",
                    error.text);
    notifier->state.unsaved = !saved;
    notifier->save_failed_at = saved ? 0 : clock_now();
    arena_free(arena);
}

/* Deliveries */

static void finish_attempt(Notifier *notifier, Receiver receiver, NoticeEvent event)
{
    Attempt attempt = notifier->attempts[receiver][event];
    Outbox *outbox = &notifier->state.outboxes[receiver][event];
    const char *pair = notifier->pair->name, *key = receiver_key(receiver);
    int number = attempt.notice->failures + 1;
    Error error;
    notifier->attempts[receiver][event] = (Attempt){0};
    if (delivery_finish(attempt.delivery, &error)) {
        if (number > 1)
            service_log(SEVERITY_INFO, pair, "%s took the notice at attempt %d: %s", key, number,
                        attempt.notice->title);
        outbox_delivered(outbox, attempt.notice);
        notifier->state.unsaved = true;
        return;
    }
    /* A receiver that is down for days must not fill the log. */
    if ((number & (number - 1)) == 0)
        service_log(SEVERITY_WARNING, pair,
                    "%s failed at attempt %d, and will be retried: %s. "
                    "The notice: %s",
                    key, number, error.text, attempt.notice->title);
    outbox_failed(outbox, attempt.notice, clock_now());
}

static void drop_undeliverable(Notifier *notifier, Receiver receiver, Outbox *outbox)
{
    bool is_set = receiver_is_set(notifier->pair, receiver);
    while (outbox->waiting.count && (!is_set || outbox_expired(outbox, clock_wall()))) {
        service_log(SEVERITY_WARNING, notifier->pair->name, "%s %s, so this notice is dropped: %s",
                    receiver_key(receiver), is_set ? "has failed for too long" : "is no longer set",
                    outbox->waiting.items[0]->title);
        outbox_remove(outbox, outbox->waiting.items[0]);
        notifier->state.unsaved = true;
    }
}

static void serve_outbox(Notifier *notifier, Receiver receiver, NoticeEvent event)
{
    Attempt *attempt = &notifier->attempts[receiver][event];
    Outbox *outbox = &notifier->state.outboxes[receiver][event];
    if (attempt->delivery && !delivery_is_done(attempt->delivery))
        return;
    if (attempt->delivery)
        finish_attempt(notifier, receiver, event);
    drop_undeliverable(notifier, receiver, outbox);
    attempt->notice = outbox_next(outbox, clock_now());
    if (!attempt->notice)
        return;
    Arena *arena = arena_new();
    attempt->delivery = delivery_start(notifier->pair, receiver,
                                       outgoing_line(arena, attempt->notice, clock_wall()),
                                       watch_wakeup(notifier->watch));
    arena_free(arena);
}

/* A delivery that is cancelled may have arrived, and would then be repeated after the restart. */
static void end_attempts(Notifier *notifier)
{
    Deadline grace = deadline_in(STOP_GRACE, NULL);
    for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
        for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++) {
            const NoticeDelivery *delivery = notifier->attempts[receiver][event].delivery;
            while (delivery && !delivery_is_done(delivery) && deadline_left(grace))
                wait_for(-1, 0, deadline_in(MIN_GAP, NULL));
            if (delivery)
                finish_attempt(notifier, receiver, event);
        }
}

/* Snapshots */

static void add_notices(Notifier *notifier, const Snapshot *snapshot)
{
    const PairConfig *pair = notifier->pair;
    Arena *arena = arena_new();
    Notices notices = notify_state_update(&notifier->state, snapshot, arena);
    FOR_EACH (const Notice, notice, notices) {
        Outgoing outgoing = notice_format(arena, pair, snapshot, notice);
        service_log(notice_severity(notice), pair->name, "%s", outgoing.title);
        for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
            if (receiver_is_set(pair, receiver))
                outbox_add(&notifier->state.outboxes[receiver][notice->event], &outgoing);
    }
    arena_free(arena);
}

static void log_conditions(Notifier *notifier, const Snapshot *snapshot)
{
    const char *pair = notifier->pair->name;
    if (snapshot->review && !notifier->has_logged_verdict)
        service_log(SEVERITY_INFO, pair, "the first verdict is %s: %s",
                    verdict_name(snapshot->verdict), snapshot->reason);
    notifier->has_logged_verdict = snapshot->review;
    if (snapshot->history_problem && !notifier->has_history_problem)
        service_log(SEVERITY_WARNING, pair, "the history is not being saved: %s",
                    snapshot->history_problem);
    notifier->has_history_problem = snapshot->history_problem;
}

static void *run(void *argument)
{
    Notifier *notifier = argument;
    Wakeup news = watch_wakeup(notifier->watch);
    if (receiver_any_is_set(notifier->pair))
        load_state(notifier);
    for (Millis tick = 0;
         wait_for(news.fd, POLLIN, deadline_in(tick, &notifier->stop)) != WAIT_CANCELLED;) {
        wakeup_clear(news);
        const Snapshot *snapshot = watch_snapshot(notifier->watch);
        log_conditions(notifier, snapshot);
        add_notices(notifier, snapshot);
        bool is_urgent = snapshot->verdict == VERDICT_SPLIT_BRAIN &&
                         notifier->state.verdicts.reported.verdict != VERDICT_SPLIT_BRAIN;
        tick = is_urgent ? FAST_TICK : TICK;
        shared_release(snapshot);
        /* The deliveries start first, so that a slow disk does not delay them. */
        for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
            for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++)
                serve_outbox(notifier, receiver, event);
        if (clock_now() - notifier->save_failed_at >= SAVE_RETRY_INTERVAL)
            save_state(notifier);
        wait_for(-1, 0, deadline_in(MIN_GAP, &notifier->stop));
    }
    end_attempts(notifier);
    save_state(notifier);
    return NULL;
}

Notifier *notifier_start(const PairConfig *pair, Watch *watch)
{
    Notifier *notifier = xcalloc(1, sizeof *notifier);
    *notifier = (Notifier){pair, watch, wakeup_open(), .state = notify_state_new()};
    notifier->thread = thread_start(run, notifier);
    return notifier;
}

void notifier_stop(Notifier *notifier)
{
    wakeup_signal(notifier->stop);
}

void notifier_join(Notifier *notifier)
{
    pthread_join(notifier->thread, NULL);
    notify_state_free(&notifier->state);
    wakeup_close(notifier->stop);
    free(notifier);
}
