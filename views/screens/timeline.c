/* The Timeline view: the pair's events, newest first. A span is a period in which both brokers were
 * active. The rows inside a span are highlighted, and an extra row shows where it ended. */
#include "views/screens/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "views/screens/tabs.h"

typedef struct {
    const Event *event;
    WallTime at;
    const char *date;
    size_t rank;      /* the row's position in time order */
    bool ends_span;   /* this is the extra row at the end of a span */
    bool within_span; /* both brokers were active at this time */
} Row;

static const Event *event_of(ViewRow row)
{
    return ((const Row *)row.item)->event;
}

static Cell when(ViewRow row)
{
    const Row *self = row.item;
    const char *after_year = strchr(self->date, '-');
    return (Cell){.text = after_year ? after_year + 1 : self->date,
                  .figure = (double)self->rank,
                  .style = self->within_span ? STYLE_CRITICAL : STYLE_LABEL};
}

static Cell warning_sign(ViewRow row)
{
    bool unclean = event_of(row)->kind == EVENT_UNCLEAN_TAKEOVER;
    return ((const Row *)row.item)->within_span ? cell_text("!!", STYLE_CRITICAL)
                                                : cell_text(unclean ? "!" : "", STYLE_WARNING);
}

static Cell broker(ViewRow row)
{
    size_t index = event_of(row)->broker;
    if (row.context->snapshot->single)
        index = 0;
    return index != WHOLE_PAIR ? cell_text(row.context->snapshot->brokers[index].name, STYLE_ACCENT)
                               : cell_text("pair", STYLE_LABEL);
}

static Cell kind(ViewRow row)
{
    const Event *event = event_of(row);
    Tone tone = event_kind_tone(event->kind);
    bool is_highlighted = event->kind == EVENT_BOTH_ACTIVE || event->kind == EVENT_UNCLEAN_TAKEOVER;
    return cell_text(event_name(event),
                     is_highlighted ? style_of_badge(tone) : style_of_tone(tone));
}

static Cell source(ViewRow row)
{
    static const char *const NAMES[] = {
        [FROM_LOG] = "log", [FROM_KERNEL] = "kernel", [FROM_AMQTOP] = "amqtop"};
    return cell_text(NAMES[event_of(row)->source], STYLE_FAINT);
}

static const char *span_length(Arena *arena, const Event *span)
{
    if (!known(span->took))
        return "ongoing";
    if (span->took < SECOND)
        return "for an unknown time";
    return arena_printf(arena, "for %s or more", format_duration(arena, (double)span->took));
}

static Cell text(ViewRow row)
{
    const Event *event = event_of(row);
    if (((const Row *)row.item)->ends_span)
        return cell_text("the last sign that both were active", STYLE_CRITICAL);
    if (event->kind == EVENT_BOTH_ACTIVE)
        return cell_text(arena_printf(row.context->arena, "%s: %s",
                                      span_length(row.context->arena, event), event->text),
                         STYLE_CRITICAL);
    return cell_text(event->text, STYLE_TEXT);
}

/* The line about a reached limit begins with hundreds of characters of figures, which only the
 * details show. */
static Cell text_in_brief(ViewRow row)
{
    Cell cell = text(row);
    bool has_figures = event_of(row)->kind == EVENT_STORE_FULL && str_starts(cell.text, "Usage(");
    const char *end_of_figures = has_figures ? strstr(cell.text, "%: ") : NULL;
    if (end_of_figures)
        cell.text = end_of_figures + strlen("%: ");
    return cell;
}

static const Column COLUMNS[] = {
    {"TIME", COLUMN_FIGURE, 14, 0, when, NULL, "By this machine's clock and time zone"},
    {"!", COLUMN_TEXT, 2, 0, warning_sign, NULL,
     "!! while both brokers were active; ! for a takeover with no clean stop before it"},
    {"BROKER", COLUMN_NAME, 6, 0, broker, NULL, "The broker that the event concerns"},
    {"EVENT", COLUMN_NAME, 16, 0, kind, NULL, "The kind of event"},
    {"FROM", COLUMN_TEXT, 6, 1, source, NULL,
     "The source: the broker's log, the kernel's log, or amqtop's own observation"},
    {"WHAT", COLUMN_TEXT, 36, 0, text_in_brief, NULL, "The log line, or amqtop's description"},
};

static void add_row(Arena *arena, TableRows *rows, Row row)
{
    row.date = format_date(arena, row.at);
    row.rank = rows->count;
    ROWS_ADD_COPY(arena, *rows, row);
}

/* Returns `span` if it still lasts at the time `at`. Otherwise adds the row for its end, and
 * returns NULL. */
static const Event *close_span(Arena *arena, TableRows *rows, const Event *span, WallTime at)
{
    if (!span || !known(span->took) || at <= span->at + span->took)
        return span;
    if (span->took >= SECOND)
        add_row(arena, rows,
                (Row){span, span->at + span->took, .ends_span = true, .within_span = true});
    return NULL;
}

bool timeline_is_minor(const Event *event)
{
    if (event->kind == EVENT_ROLE)
        return event->count == ROLE_STARTING || event->count == ROLE_STOPPING;
    return event->kind == EVENT_OPENING || event->kind == EVENT_REPLAY_PROGRESS ||
           event->kind == EVENT_VERDICT || event->kind == EVENT_FINDING;
}

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    const Event *span = NULL;
    if (!context->snapshot->timeline)
        return found;
    FOR_EACH (const Event, event, context->snapshot->timeline->events) {
        span = close_span(context->arena, &found, span, event->at);
        span = event->kind == EVENT_BOTH_ACTIVE ? event : span;
        if (context->toggled || !timeline_is_minor(event))
            add_row(context->arena, &found, (Row){event, event->at, .within_span = span});
    }
    close_span(context->arena, &found, span, INT64_MAX);
    return found;
}

static RowId row_id(const void *row)
{
    const Row *self = row;
    return (RowId){self->date, self->event->text, (int)self->event->kind, self->event->broker};
}

static void add_cell(Panel *panel, const char *label, Cell cell)
{
    panel_text(panel, label, cell.style, cell.text);
}

static void detail(ViewRow row, Panel *panel)
{
    add_cell(panel, "event", kind(row));
    add_cell(panel, "broker", broker(row));
    add_cell(panel, "what", text(row));
    panel_optional(panel, "caused by", STYLE_TEXT, event_of(row)->cause);
    panel_text(panel, "from", STYLE_TEXT, source(row).text);
}

static const char *common_note(const Timeline *timeline)
{
    const char *note = timeline->hosts[0].note;
    return str_equal(note, timeline->hosts[1].note) ? note : NULL;
}

static Line coverage_line(const ViewContext *context, size_t host)
{
    Arena *arena = context->arena;
    const Timeline *timeline = context->snapshot->timeline;
    Line line = line_of(arena, STYLE_ACCENT, context->snapshot->brokers[host].name);
    WallTime from = timeline->hosts[host].covered_since;
    Millis skew = timeline->hosts[host].skew;
    if (known(from))
        line_printf(arena, &line, STYLE_LABEL, ": log since %s", format_date(arena, from));
    else
        line_add(arena, &line, STYLE_UNKNOWN, ": no log");
    if (known(skew) && llabs(skew) >= SECOND)
        line_printf(arena, &line, STYLE_LABEL, "; corrected for a clock %s %s",
                    format_duration(arena, (double)llabs(skew)), skew > 0 ? "ahead" : "behind");
    if (timeline->hosts[host].note && !common_note(timeline))
        line_printf(arena, &line, STYLE_UNKNOWN, "; %s", timeline->hosts[host].note);
    return line;
}

/* Counts the events of one kind beside the title, since they may be far down the list. */
static void add_count(const ViewContext *context, Page *page, EventKind wanted, const char *noun)
{
    Number count = 0;
    FOR_EACH (const Event, event, context->snapshot->timeline->events)
        count += event->kind == wanted;
    if (count)
        line_printf(context->arena, &page->summary, style_of_tone(event_kind_tone(wanted)), "%s%s",
                    page->summary.count ? "  " : "", format_plural(context->arena, count, noun));
}

static void page(const ViewContext *context, Page *page)
{
    const Timeline *timeline = context->snapshot->timeline;
    if (!timeline) {
        page_note(context, page, STYLE_UNKNOWN, "The logs have not been read yet.");
        return;
    }
    for (size_t i = 0; i < BROKER_COUNT(context->snapshot); i++) {
        lines_add(context->arena, &page->notes, coverage_line(context, i));
        if (known(timeline->hosts[i].covered_since))
            page->empty = "The logs have no relevant events.";
    }
    if (common_note(timeline))
        page_note(context, page, STYLE_UNKNOWN,
                  arena_printf(context->arena, "both: %s", common_note(timeline)));
    add_count(context, page, EVENT_BOTH_ACTIVE, "both-active span");
    add_count(context, page, EVENT_UNCLEAN_TAKEOVER, "unclean takeover");
}

static const void *timeline_of(const Snapshot *snapshot)
{
    return snapshot->timeline;
}

const View VIEW_TIMELINE = {
    .name = "Timeline",
    .help = "Events from each host's logs and from amqtop's own observations, newest first.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .source = timeline_of,
    .wraps = true,
    .newest_first = true,
    .toggle = "minor events",
};
