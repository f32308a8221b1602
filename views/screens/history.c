#include "views/screens/history.h"

#include <math.h>
#include <sys/param.h>

#include "probes/watch/job_history.h"

static const struct {
    Millis length;
    const char *name;
} SPANS[HISTORY_SPANS] = {
    {HOUR, "1h"},    {6 * HOUR, "6h"},          {DAY, "24h"},
    {7 * DAY, "7d"}, {30 * (Millis)DAY, "30d"}, {365 * (Millis)DAY, "1y"},
};

enum {
    MIN_RATE_INTERVAL = 10 * SECOND, /* a change of state saves records in quick succession */
    MAX_RATE_INTERVAL = HOUR,
    MIN_GAP = 3 * MINUTE,
    AGE_PER_GAP = 60, /* old records are thinned out, to 1/120 of their age (retention.h) */
};

static BacklogName subject_of(const ViewContext *context)
{
    RowId subject = context->subject;
    return (BacklogName){subject.name, subject.qualifier, (DestinationKind)subject.kind,
                         subject.broker};
}

/* Returns the recorded points, followed by the one on the screen. */
static BacklogPoints points_of(const ViewContext *context, const BacklogHistory *history)
{
    BacklogPoints points = {0};
    BacklogPoint now;
    bool listed = backlog_point(context->snapshot, subject_of(context), &now);
    FOR_EACH (const BacklogPoint, point, history->points)
        if (point->at < (listed ? now.at : context->snapshot->wall_at))
            *ARRAY_PUSH(context->arena, points) = *point;
    if (listed)
        *ARRAY_PUSH(context->arena, points) = now;
    return points;
}

/* Whether nobody was watching between two points. */
static bool is_gap(const Plot *plot, const BacklogPoint *before, const BacklogPoint *point)
{
    return !before || point->at - before->at > MAX(MIN_GAP, (plot->to - point->at) / AGE_PER_GAP);
}

static Number figure_at(const BacklogPoint *point, size_t offset)
{
    return *(const Number *)((const char *)point + offset);
}

/* After a gap there is still a mean rate since the point before, which is all that a history made
 * by cron has. */
static double rate_between(const Plot *plot, const BacklogPoint *before, const BacklogPoint *point,
                           size_t offset)
{
    if (!before || !known(point->broker_run) || before->broker_run != point->broker_run ||
        (is_gap(plot, before, point) && point->at - before->at > MAX_RATE_INTERVAL))
        return NAN;
    double change = figure_of(figure_at(point, offset)) - figure_of(figure_at(before, offset));
    return change >= 0 ? change / (double)(point->at - before->at) * SECOND : NAN;
}

/* A bar reaches back to the point before it, unless there is a gap. */
static PlotBars bars_of(Arena *arena, const Plot *plot, BacklogPoints points, size_t offset)
{
    PlotBars bars = {0};
    const BacklogPoint *before = NULL;
    FOR_EACH (const BacklogPoint, point, points) {
        if (before && point->at - before->at < (plot->level ? 1 : MIN_RATE_INTERVAL))
            continue;
        *ARRAY_PUSH(arena, bars) =
            (PlotBar){is_gap(plot, before, point) ? point->at - 1 : before->at, point->at,
                      plot->level ? figure_of(figure_at(point, offset))
                                  : rate_between(plot, before, point, offset)};
        before = point;
    }
    return bars;
}

static void add_plots(const ViewContext *context, Page *page, BacklogPoints points)
{
    static const struct {
        const char *of_destination, *of_durable;
        size_t offset;
        Style style;
        bool level;
    } FIGURES[] = {
        {"depth", "pending", offsetof(BacklogPoint, waiting), STYLE_WARNING, true},
        {"consumers", "online", offsetof(BacklogPoint, consumers), STYLE_LABEL, true},
        {"in", "in", offsetof(BacklogPoint, enqueued), STYLE_INFLOW, false},
        {"out", "out", offsetof(BacklogPoint, dequeued), STYLE_OUTFLOW, false},
    };
    BacklogName subject = subject_of(context);
    bool has_depth = subject.subscription || subject.kind == DESTINATION_QUEUE;
    WallTime now = context->snapshot->wall_at;
    for (size_t i = !has_depth; i < COUNT_OF(FIGURES); i++) {
        Plot plot = {subject.subscription ? FIGURES[i].of_durable : FIGURES[i].of_destination,
                     FIGURES[i].level ? format_count : format_rate,
                     FIGURES[i].style,
                     FIGURES[i].level,
                     .from = now - SPANS[context->span].length,
                     .to = now};
        plot.bars = bars_of(context->arena, &plot, points, FIGURES[i].offset);
        *ARRAY_PUSH(context->arena, page->plots) = plot;
    }
    Plot *in = &page->plots.items[page->plots.count - 2], *out = in + 1;
    in->peak = out->peak = fmax(plot_peak(in), plot_peak(out));
}

static Line span_choices(const ViewContext *context)
{
    Line line = {0};
    for (size_t i = 0; i < HISTORY_SPANS; i++)
        line_printf(context->arena, &line, i == context->span ? STYLE_TAB : STYLE_LABEL,
                    i == context->span ? "[%s]" : " %s ", SPANS[i].name);
    return line;
}

static void note_coverage(const ViewContext *context, Page *page, const BacklogHistory *history)
{
    Arena *arena = context->arena;
    WallTime from = context->snapshot->wall_at - SPANS[context->span].length;
    if (context->live->history_problem)
        page_note(context, page, STYLE_WARNING, context->live->history_problem);
    else if (history->error.kind)
        page_note(context, page, STYLE_WARNING,
                  arena_printf(arena, "The history cannot be read: %s", history->error.text));
    else if (history->read_back_to > from)
        page_note(context, page, STYLE_UNKNOWN, "Reading the history");
    else if (!history->points.count || history->points.items[0].at > from)
        page_note(context, page, STYLE_LABEL,
                  "Dots are times without a record. amqtop records only while it runs.");
}

static void page(const ViewContext *context, Page *page)
{
    static const BacklogHistory UNREAD = {.read_back_to = INT64_MAX};
    const BacklogHistory *history = context->job_value ? context->job_value : &UNREAD;
    page->summary = span_choices(context);
    note_coverage(context, page, history);
    add_plots(context, page, points_of(context, history));
}

static JobRequest job(const ViewContext *context)
{
    return job_history_request(subject_of(context));
}

const View VIEW_HISTORY = {
    .name = "History",
    .help = "The backlog, the consumers and the traffic over the last hour, or up to a year with [ "
            "and ]. The figures are from this machine's history, to which the console and every "
            "command add. A dot marks a time without a record.",
    .page = page,
    .job = job,
    .keeps_job = true,
};
