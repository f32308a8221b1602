#include "views/screens/broker.h"

#include <math.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "views/widgets/figures.h"

/* The width that a panel's border and padding (4) and its labels (9) take. */
enum { FRAME_WIDTH = 4 + 9 };
enum { SHORT_SCREEN = 28, TALL_SCREEN = 36, MAX_GAUGE_WIDTH = 40, WIDE_IO = 60 };
enum { RATE_WIDTH = 7 };

/* While nothing is wrong, these sources only repeat the role, so a short screen leaves them out. */
static bool repeats_role(const Broker *broker, EvidenceSource source)
{
    bool is_quiet_unit = source == EVIDENCE_UNIT && broker->unit && broker->unit->restarts <= 0;
    return (source == EVIDENCE_LOG || source == EVIDENCE_JOLOKIA || is_quiet_unit) &&
           broker->evidence[source].tone <= TONE_GOOD;
}

static Panel role_panel(const ViewContext *context, const Broker *broker, bool brief)
{
    Arena *arena = context->arena;
    Panel panel = panel_new(arena, broker->name);
    bool split_brain = context->live->verdict == VERDICT_SPLIT_BRAIN;
    Tone tone = split_brain && broker->has_store_open ? TONE_CRITICAL : role_tone(broker->role);
    const char *role = format_upper(arena, role_name(broker->role));
    line_add(arena, &panel.title, STYLE_TEXT, " ");
    if (tone > TONE_GOOD) /* only a problem gets a badge */
        line_printf(arena, &panel.title, style_of_badge(tone), " %s ", role);
    else
        line_printf(arena, &panel.title, tone == TONE_GOOD ? STYLE_GOOD : STYLE_ACCENT, " %s",
                    role);
    if (tone == TONE_CRITICAL)
        panel.border = STYLE_CRITICAL;
    /* The lock's field says why a lock is ineffective. */
    bool lock_is_ineffective =
        broker->evidence[EVIDENCE_LOCK].tone == TONE_CRITICAL && !split_brain;
    if (broker->owns_lock && !lock_is_ineffective)
        panel.corner = line_of(arena, style_of_tone(tone),
                               context->live->lock.inferred ? "lock, inferred" : "has the lock");
    const HoldMarker *hold = markers_find_hold(&context->live->markers, broker->name);
    if (hold)
        panel_text(&panel, "hold", STYLE_WARNING, hold_marker_describe(arena, hold))->urgent = true;
    for (EvidenceSource source = 0; source < EVIDENCE_SOURCES; source++) {
        Evidence evidence = broker->evidence[source];
        if (evidence.text && !(brief && repeats_role(broker, source)))
            panel_text(&panel, evidence_source_name(source), style_of_tone(evidence.tone),
                       evidence.text)
                ->urgent = evidence.tone > TONE_GOOD;
    }
    return panel;
}

typedef struct {
    const char *label;
    double percent;
    Number limit; /* bytes */
} ResourceUsage;

enum { USAGE_COUNT = 4 };

static double percent_of(Number part, Number whole)
{
    return whole > 0 ? 100 * figure_of(part) / (double)whole : NAN;
}

static void list_usages(const BrokerStats *stats, ResourceUsage usages[USAGE_COUNT])
{
    usages[0] = (ResourceUsage){"store", figure_of(stats->store_percent), stats->store_limit};
    usages[1] = (ResourceUsage){"temp", figure_of(stats->temp_percent), stats->temp_limit};
    usages[2] = (ResourceUsage){"memory", figure_of(stats->memory_percent), stats->memory_limit};
    usages[3] =
        (ResourceUsage){"heap", percent_of(stats->heap_used, stats->heap_max), stats->heap_max};
}

static void add_usage(Panel *panel, ResourceUsage usage, int gauge_width)
{
    Arena *arena = panel->arena;
    Line line = gauge_width ? figures_usage(arena, usage.percent, gauge_width)
                            : line_of(arena, STYLE_TEXT, format_percent(arena, usage.percent));
    if (usage.limit > 0)
        line_printf(arena, &line, STYLE_LABEL, "%sof %s", gauge_width ? "  " : " ",
                    format_bytes(arena, (double)usage.limit));
    panel_add(panel, usage.label, line);
}

static void add_two_usages(Panel *panel, const ResourceUsage two[2], int width)
{
    enum { SECOND_LABEL_WIDTH = 7 };
    int gauge_width = MAX((width - SECOND_LABEL_WIDTH) / 2 - FIGURES_PERCENT_WIDTH, 1);
    Line line = figures_usage(panel->arena, two[0].percent, gauge_width);
    line_printf(panel->arena, &line, STYLE_LABEL, "  %s ", two[1].label);
    line_append(panel->arena, &line, figures_usage(panel->arena, two[1].percent, gauge_width));
    panel_add(panel, two[0].label, line);
}

static int gauge_width_within(int width)
{
    enum { WORDS_WIDTH = 16 };
    return MAX(MIN(width - FIGURES_PERCENT_WIDTH - WORDS_WIDTH, MAX_GAUGE_WIDTH), 1);
}

static void add_usages(Panel *panel, const BrokerStats *stats, int width, bool tall)
{
    ResourceUsage usages[USAGE_COUNT];
    list_usages(stats, usages);
    for (size_t i = 0; i < USAGE_COUNT; i += tall ? 1 : 2)
        if (tall)
            add_usage(panel, usages[i], gauge_width_within(width));
        else
            add_two_usages(panel, &usages[i], width);
}

static void add_rate(Panel *panel, const char *label, Chart chart, int sparkline_width)
{
    Line *line = &panel_figure(panel, label, format_rate, trend_latest(chart.trend))->value;
    line_pad(panel->arena, line, RATE_WIDTH);
    line_append(panel->arena, line, chart_sparkline(panel->arena, chart, sparkline_width));
}

/* Returns NULL unless the broker's traffic is known and current. */
static const Inventory *traffic_of(const ViewContext *context, size_t index)
{
    const Catalog *catalog = context->live->catalog;
    const ListState *state = &catalog->destinations_state;
    return state->known && context->live->at < state->stale_at ? catalog->inventories[index] : NULL;
}

static double peak_of(Trend one, Trend other)
{
    return fmax(chart_peak(one), chart_peak(other));
}

/* The two sparklines share a scale, which a line below them states. */
static void add_traffic(Panel *panel, const Inventory *inventory, int width, bool tall)
{
    Arena *arena = panel->arena;
    int samples = tall ? 0 : MAX(MIN(width - RATE_WIDTH, TREND_SAMPLES), 0);
    double peak = peak_of(inventory->in, inventory->out), seconds = 0;
    add_rate(panel, "in", (Chart){inventory->in, STYLE_INFLOW, .peak = peak}, samples);
    add_rate(panel, "out", (Chart){inventory->out, STYLE_OUTFLOW, .peak = peak}, samples);
    for (size_t i = 1; i <= inventory->in.count && i <= (size_t)samples; i++)
        seconds += trend_sample(inventory->in, inventory->in.count - i).seconds;
    if (seconds > 0)
        panel_printf(panel, "", STYLE_FAINT, "last %s, peak %s",
                     format_duration(arena, seconds * SECOND), format_rate(arena, peak));
}

void broker_plot_traffic(const ViewContext *context, Plots *plots, size_t index)
{
    Arena *arena = context->arena;
    const Inventory *inventory = traffic_of(context, index);
    if (!inventory || context->height < TALL_SCREEN)
        return;
    const char *name = context->live->brokers[index].name;
    Plot in = {arena_printf(arena, "%s in", name), format_rate, STYLE_INFLOW,
               .peak = peak_of(inventory->in, inventory->out)};
    Plot out = {arena_printf(arena, "%s out", name), format_rate, STYLE_OUTFLOW, .peak = in.peak};
    *ARRAY_PUSH(arena, *plots) = plot_of_rate(arena, in, inventory->in);
    *ARRAY_PUSH(arena, *plots) = plot_of_rate(arena, out, inventory->out);
}

static const char *format_byte_rate(Arena *arena, double figure)
{
    return arena_printf(arena, "%s/s", format_bytes(arena, figure));
}

void broker_plot_io(Arena *arena, Plots *plots, const Broker *broker)
{
    if (!broker->io.source || !broker->io.write_rate.count)
        return;
    Plot reads = {arena_printf(arena, "%s reads", broker->name), format_byte_rate, STYLE_OUTFLOW,
                  .in_bytes = true};
    Plot writes = {arena_printf(arena, "%s writes", broker->name), format_byte_rate, STYLE_INFLOW,
                   .in_bytes = true};
    *ARRAY_PUSH(arena, *plots) = plot_of_rate(arena, reads, broker->io.read_rate);
    *ARRAY_PUSH(arena, *plots) = plot_of_rate(arena, writes, broker->io.write_rate);
}

static void add_disk(Panel *panel, const Filesystem *filesystem, int gauge_width)
{
    Arena *arena = panel->arena;
    if (!filesystem->type && !known(filesystem->free_bytes))
        return;
    double used = 100 - percent_of(filesystem->free_bytes, filesystem->total_bytes);
    Style style = chart_style_of_usage(used);
    Line line = gauge_width ? figures_usage(arena, used, gauge_width) : (Line){0};
    line_printf(arena, &line, style == STYLE_GOOD ? STYLE_TEXT : style, "%s%s free",
                gauge_width ? "  " : "", format_bytes(arena, figure_of(filesystem->free_bytes)));
    if (!gauge_width)
        line_printf(arena, &line, STYLE_LABEL, " of %s",
                    format_bytes(arena, figure_of(filesystem->total_bytes)));
    panel_add(panel, "disk", line);
}

static void add_mount(Panel *panel, const Filesystem *filesystem)
{
    if (!filesystem->type)
        return;
    Line *line = &panel_text(panel, "mount", STYLE_TEXT, filesystem->type)->value;
    if (filesystem->source)
        line_printf(panel->arena, line, STYLE_LABEL, " %s", filesystem->source);
    if (filesystem->point)
        line_printf(panel->arena, line, STYLE_LABEL, " on %s", filesystem->point);
}

Line broker_progress_bar(Arena *arena, const Recovery *recovery, int width)
{
    if (isnan(recovery->percent))
        return line_of(arena, STYLE_UNKNOWN, "not known yet");
    Style style = recovery->state == RECOVERY_ADVANCING ? STYLE_ACCENT : STYLE_CRITICAL;
    int bar_width = MAX(width - FIGURES_PERCENT_WIDTH, 1);
    Line line = chart_progress_bar(arena, recovery->percent / 100, style, bar_width);
    line_printf(arena, &line, STYLE_TITLE, "%*s", FIGURES_PERCENT_WIDTH,
                format_percent(arena, floor(recovery->percent)));
    return line;
}

static Line io_line(Arena *arena, const char *verb, Trend rate, double millis)
{
    Line line = line_of(arena, STYLE_LABEL, verb);
    line_printf(arena, &line, rate.count ? STYLE_TEXT : STYLE_UNKNOWN, " %s",
                format_byte_rate(arena, trend_latest(rate)));
    if (!isnan(millis))
        line_printf(arena, &line, STYLE_TEXT, millis < 9.95 ? " (%.1f ms)" : " (%.0f ms)", millis);
    return line;
}

void broker_add_io(Panel *panel, const StoreIo *io, bool wide)
{
    Arena *arena = panel->arena;
    if (!io->source || !io->write_rate.count)
        return;
    Line reads = io_line(arena, "read", io->read_rate, io->read_ms);
    Line writes = io_line(arena, "write", io->write_rate, io->write_ms);
    if (!wide) {
        panel_add(panel, "i/o",
                  trend_latest(io->read_rate) > trend_latest(io->write_rate) ? reads : writes);
        return;
    }
    line_add(arena, &reads, STYLE_LABEL, ", ");
    line_append(arena, &reads, writes);
    line_printf(arena, &reads, STYLE_LABEL, " on %s", io->source);
    panel_add(panel, "i/o", reads);
}

static void add_recovery(Panel *panel, const Broker *broker, int width)
{
    if (broker->recovery && broker->recovery->state != RECOVERY_FAILED)
        panel_add(panel, "replay", broker_progress_bar(panel->arena, broker->recovery, width));
    if (broker->diagnosis && broker->role == ROLE_DOWN &&
        !str_equal(broker->diagnosis->cause, "unknown"))
        panel_text(panel, "why", broker->diagnosis->attempts > 0 ? STYLE_CRITICAL : STYLE_TEXT,
                   broker->diagnosis->summary);
}

/* A standby broker reports statistics too, but its usages are all zero. */
static bool has_usages(const Broker *broker)
{
    return broker->stats && broker->stats->slave == NO;
}

Panel broker_overview(const ViewContext *context, size_t index)
{
    const Broker *broker = &context->live->brokers[index];
    int width = context->width / (int)BROKER_COUNT(context->live) - FRAME_WIDTH;
    bool tall = context->height >= TALL_SCREEN;
    Panel panel = role_panel(context, broker, context->height < SHORT_SCREEN);
    add_recovery(&panel, broker, width);
    if (traffic_of(context, index))
        add_traffic(&panel, traffic_of(context, index), width, tall);
    if (has_usages(broker))
        add_usages(&panel, broker->stats, width, tall);
    add_disk(&panel, &broker->filesystem, gauge_width_within(width));
    broker_add_io(&panel, &broker->io, width >= WIDE_IO);
    if (tall)
        add_mount(&panel, &broker->filesystem);
    return panel;
}

Panel broker_in_full(const ViewContext *context, size_t index)
{
    const Broker *broker = &context->live->brokers[index];
    Panel panel = role_panel(context, broker, false);
    if (has_usages(broker)) {
        ResourceUsage usages[USAGE_COUNT];
        list_usages(broker->stats, usages);
        for (size_t i = 0; i < USAGE_COUNT; i++)
            add_usage(&panel, usages[i], 0);
    }
    add_disk(&panel, &broker->filesystem, 0);
    add_mount(&panel, &broker->filesystem);
    broker_add_io(&panel, &broker->io, true);
    panel_optional(&panel, "options", STYLE_TEXT, broker->filesystem.options);
    panel_optional(&panel, "version", STYLE_TEXT, broker->stats ? broker->stats->version : NULL);
    panel_optional(&panel, "base", STYLE_TEXT, broker->paths.base);
    panel_optional(&panel, "config", STYLE_TEXT, broker->paths.config);
    panel_optional(&panel, "store dir", STYLE_TEXT, broker->paths.store);
    panel_optional(&panel, "log file", STYLE_TEXT, broker->paths.log);
    panel_optional(&panel, "start with", STYLE_TEXT, broker->paths.start);
    panel_optional(&panel, "found from", STYLE_TEXT, broker->paths.origin);
    return panel;
}
