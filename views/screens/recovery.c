#include "views/screens/recovery.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "views/screens/broker.h"
#include "views/screens/tabs.h"

enum {
    FRAME_WIDTH = 4 + 10, /* the width of the border and padding (4), and of the labels (10) */
    MIN_BAR_WIDTH = 30,
    MAX_BAR_WIDTH = 100,
    MAX_PAST_REPLAYS = 10,
};

static const struct {
    const char *word;
    Tone tone;
} STATES[] = {
    [RECOVERY_ADVANCING] = {"RECOVERING", TONE_WARNING},
    [RECOVERY_STALLED] = {"STALLED", TONE_CRITICAL},
    [RECOVERY_FAILED] = {"FAILED", TONE_CRITICAL},
};

static void add_badge(Panel *panel, Tone tone, const char *word)
{
    line_add(panel->arena, &panel->title, STYLE_TEXT, " ");
    if (tone > TONE_GOOD)
        line_printf(panel->arena, &panel->title, style_of_badge(tone), " %s ", word);
    else
        line_printf(panel->arena, &panel->title, style_of_tone(tone), " %s", word);
}

static Panel broker_panel(Arena *arena, const Broker *broker)
{
    Panel panel = panel_new(arena, broker->name);
    if (broker->recovery && broker->role != ROLE_HUNG)
        add_badge(&panel, STATES[broker->recovery->state].tone,
                  STATES[broker->recovery->state].word);
    else
        add_badge(&panel, role_tone(broker->role), format_upper(arena, role_name(broker->role)));
    if (broker->diagnosis && broker->diagnosis->crash_loop)
        add_badge(&panel, TONE_CRITICAL, "CRASH LOOP");
    return panel;
}

static void add_time(Panel *panel, const Recovery *recovery)
{
    Arena *arena = panel->arena;
    Line line = {0};
    if (recovery->state == RECOVERY_STALLED)
        line_add(arena, &line, STYLE_CRITICAL, "no progress");
    else if (known(recovery->eta))
        line_printf(arena, &line, STYLE_TITLE, "about %s left",
                    format_duration(arena, fmax((double)recovery->eta, SECOND)));
    else
        line_add(arena, &line, STYLE_UNKNOWN, "no estimate");
    if (known(recovery->elapsed))
        line_printf(arena, &line, STYLE_LABEL, ", %s so far",
                    format_duration(arena, (double)recovery->elapsed));
    panel_add(panel, "time", line);
}

static void add_phase(Panel *panel, const Recovery *recovery)
{
    Line *line = &panel_text(panel, "phase", STYLE_TEXT, recovery->phase)->value;
    if (recovery->stores > 1 && known(recovery->store_number))
        line_printf(panel->arena, line, STYLE_TEXT, ", store %" PRId64 " of %" PRId64,
                    recovery->store_number, recovery->stores);
    if (recovery->store)
        line_printf(panel->arena, line, STYLE_LABEL, " (%s)", recovery->store);
}

static void add_rate(Panel *panel, const Recovery *recovery)
{
    Arena *arena = panel->arena;
    if (!known(recovery->bytes_total))
        return;
    Line line = line_format(arena, STYLE_TEXT, "%s of %s",
                            format_bytes(arena, figure_of(recovery->bytes_done)),
                            format_bytes(arena, figure_of(recovery->bytes_total)));
    if (recovery->rate.count)
        line_printf(arena, &line, STYLE_TEXT, ", at %s/s  ",
                    format_bytes(arena, trend_mean(recovery->rate)));
    Chart chart = {recovery->rate, .style = STYLE_INFLOW};
    if (recovery->rate.count > 1)
        line_append(arena, &line, chart_sparkline(arena, chart, TREND_SAMPLES));
    panel_add(panel, "read", line);
}

/* Each piece of evidence has the form "source: text". The source becomes the label. */
static void add_evidence(Panel *panel, Strings evidence)
{
    FOR_EACH (const char *, text, evidence) {
        const char *colon = strstr(*text, ": ");
        panel_text(panel, colon ? arena_strndup(panel->arena, *text, (size_t)(colon - *text)) : "",
                   STYLE_LABEL, colon ? colon + 2 : *text);
    }
}

static void add_progress(const ViewContext *context, Panel *panel, const Broker *broker)
{
    const Recovery *recovery = broker->recovery;
    if (broker->role == ROLE_HUNG)
        panel_text(panel, "why", STYLE_CRITICAL, broker->why);
    if (recovery->state != RECOVERY_FAILED) {
        int width = MIN(MAX(context->width - FRAME_WIDTH, MIN_BAR_WIDTH), MAX_BAR_WIDTH);
        panel_add(panel, "progress", broker_progress_bar(panel->arena, recovery, width));
        add_time(panel, recovery);
    }
    add_phase(panel, recovery);
    add_rate(panel, recovery);
    add_evidence(panel, recovery->evidence);
    if (recovery->state == RECOVERY_STALLED)
        panel_printf(panel, "next", STYLE_WARNING,
                     "check the mount; `jstack %" PRId64 "` shows what it waits for", broker->pid);
}

static void add_diagnosis(Panel *panel, const Broker *broker)
{
    Arena *arena = panel->arena;
    const Diagnosis *diagnosis = broker->diagnosis;
    bool running = broker->role != ROLE_DOWN && broker->role != ROLE_STOPPING;
    Style style = diagnosis->attempts <= 0 ? STYLE_TEXT : running ? STYLE_WARNING : STYLE_CRITICAL;
    const char *label = running ? "earlier" : "why";
    Line *line = &panel_printf(panel, label, style, "it %s", diagnosis->summary)->value;
    if (diagnosis->attempts > 1)
        line_printf(arena, line, STYLE_LABEL, " (%" PRId64 " failures in a row)",
                    diagnosis->attempts);
    if (str_equal(diagnosis->cause, "stopped-cleanly")) {
        line_printf(arena, line, STYLE_LABEL, " at %s", format_date(arena, diagnosis->at));
        return;
    }
    if (known(diagnosis->at))
        panel_text(panel, "logged", STYLE_LABEL, format_date(arena, diagnosis->at));
    panel_optional(panel, known(diagnosis->at) ? "" : "logged", STYLE_TEXT, diagnosis->quote);
}

static Panel recovery_options(Arena *arena, const Diagnosis *diagnosis)
{
    Panel panel = panel_new(arena, "Recovery options, from least loss to most");
    int number = 0;
    FOR_EACH (const RecoveryOption, option, diagnosis->recovery_options) {
        panel_heading(&panel, arena_printf(arena, "%d. %s", ++number, option->title));
        panel_text(&panel, "loses", STYLE_WARNING, option->loss);
        panel_list(&panel, "how", STYLE_TEXT, str_split(arena, option->instructions, "\n"));
    }
    return panel;
}

static void add_broker(const ViewContext *context, Page *page, const Broker *broker)
{
    Panel panel = broker_panel(context->arena, broker);
    bool failed = !broker->recovery || broker->recovery->state == RECOVERY_FAILED;
    if (broker->diagnosis && failed)
        add_diagnosis(&panel, broker);
    if (broker->recovery)
        add_progress(context, &panel, broker);
    broker_add_io(&panel, &broker->io, true);
    if (broker->diagnosis && !failed)
        add_diagnosis(&panel, broker);
    *ARRAY_PUSH(context->arena, page->panels) = panel;
}

void recovery_panels(const ViewContext *context, Page *page)
{
    const Broker *brokers = context->live->brokers;
    const Broker *peer = snapshot_peer(context->live, 0);
    bool swap = peer && peer->recovery && (!brokers[0].recovery || peer->has_store_open);
    /* the brokers share the store, so show its options once */
    const Diagnosis *store_diagnosis = NULL;
    for (size_t i = 0; i < BROKER_COUNT(context->live); i++) {
        const Broker *broker = swap ? snapshot_peer(context->live, i) : &brokers[i];
        if (broker->recovery || broker->diagnosis)
            add_broker(context, page, broker);
        if (!store_diagnosis && broker->diagnosis && broker->diagnosis->recovery_options.count)
            store_diagnosis = broker->diagnosis;
    }
    if (store_diagnosis)
        *ARRAY_PUSH(context->arena, page->panels) =
            recovery_options(context->arena, store_diagnosis);
}

static void add_idle_broker(const ViewContext *context, Page *page, const Broker *broker)
{
    Panel panel = broker_panel(context->arena, broker);
    panel_text(&panel, "now", STYLE_TEXT, broker->why);
    broker_add_io(&panel, &broker->io, true);
    *ARRAY_PUSH(context->arena, page->panels) = panel;
}

static Panel past_recoveries(const ViewContext *context)
{
    Arena *arena = context->arena;
    const Snapshot *snapshot = context->live;
    Panel panel = panel_new(arena, "Past replays");
    Events events = snapshot->timeline ? snapshot->timeline->events : (Events){0};
    for (size_t i = events.count; i-- && panel.fields.count < MAX_PAST_REPLAYS;) {
        const Event *event = &events.items[i];
        if (event->kind != EVENT_REPLAY_ENDED || event->broker == WHOLE_PAIR)
            continue;
        bool instant = known(event->took) && event->took < SECOND;
        panel_printf(&panel, format_date(arena, event->at), STYLE_TEXT, "%s replayed %s in %s",
                     snapshot->brokers[event->broker].name,
                     format_plural(arena, event->count, "record"),
                     instant ? "under a second" : format_duration(arena, figure_of(event->took)));
    }
    if (!panel.fields.count)
        panel_paragraphs(&panel, STYLE_LABEL,
                         snapshot->timeline ? "None, as far as the logs and the history reach."
                                            : "The logs have not been read yet.");
    return panel;
}

static void page(const ViewContext *context, Page *page)
{
    const Broker *brokers = context->live->brokers;
    const Broker *peer = snapshot_peer(context->live, 0);
    if (!brokers[0].recovery && !(peer && peer->recovery)) {
        bool role_unknown = snapshot_count_role(context->live, ROLE_UNKNOWN);
        page_note(context, page, role_unknown ? STYLE_UNKNOWN : STYLE_TEXT,
                  role_unknown ? "No recovery was detected, but a broker's role is not known."
                               : "Nothing is recovering.");
    }
    recovery_panels(context, page);
    for (const Broker *broker = brokers; broker < brokers + BROKER_COUNT(context->live); broker++)
        if (!broker->recovery && !broker->diagnosis)
            add_idle_broker(context, page, broker);
    *ARRAY_PUSH(context->arena, page->panels) = past_recoveries(context);
    for (size_t i = 0; i < BROKER_COUNT(context->live); i++)
        broker_plot_io(context->arena, &page->plots, &brokers[i]);
}

const View VIEW_RECOVERY = {
    .name = "Recovery",
    .help = "How far a broker's store recovery has come, or why the broker is down or has "
            "restarted. Progress is the broker's position in the journal files, as a share of "
            "their total size. A recovery has stalled after `stall_after` without reads or CPU "
            "use. The i/o rows are the kernel's figures for the whole filesystem.",
    .page = page,
};
