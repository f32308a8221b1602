#include "views/screens/banner.h"

#include "probes/base/str.h"

enum { MAX_ALARM_LINES = 4, WIDE_WIDTH = 100, NARROW_WIDTH = 60 };

static bool is_alarming(const Snapshot *snapshot)
{
    return snapshot->verdict == VERDICT_SPLIT_BRAIN || snapshot->contested == YES;
}

Tone banner_tone(const Snapshot *snapshot)
{
    if (is_alarming(snapshot) || review_count(snapshot->review, SEVERITY_CRITICAL) > 0)
        return TONE_CRITICAL;
    Tone tone = verdict_tone(snapshot->verdict);
    return tone == TONE_GOOD && !snapshot->review ? TONE_PLAIN : tone;
}

Line banner_verdict(Arena *arena, const Snapshot *snapshot, int width)
{
    Style style = style_of_badge(banner_tone(snapshot));
    bool contested = snapshot->contested == YES;
    Number critical = review_count(snapshot->review, SEVERITY_CRITICAL);
    const char *state =
        arena_printf(arena, "%s%s", format_upper(arena, verdict_name(snapshot->verdict)),
                     contested ? ", STORE CONTESTED" : "");
    const char *count = format_count(arena, figure_of(critical));
    Line badge = critical > 0 ? line_format(arena, style, " %s, %s ", state,
                                            format_plural(arena, critical, "critical finding"))
                              : line_format(arena, style, " %s ", state);
    if (line_width(badge) > width && critical > 0)
        badge = line_format(arena, style, " %s, %s critical ", state, count);
    if (line_width(badge) > width && (contested || critical > 0))
        badge = line_format(arena, style, "%s%s%s%s", contested ? "CONTESTED " : "",
                            critical > 0 ? count : "", critical > 0 ? " critical " : "",
                            format_upper(arena, verdict_name(snapshot->verdict)));
    return badge;
}

static Line right_part(const ViewContext *context)
{
    bool allows_actions = context->pair && context->pair->allow.count;
    if (context->width < NARROW_WIDTH)
        return (Line){0};
    Line line = line_of(context->arena, allows_actions ? STYLE_WARNING : STYLE_LABEL,
                        allows_actions ? " actions on" : " read-only");
    line_printf(context->arena, &line, STYLE_LABEL, "  %s ",
                format_clock(context->arena, context->live->wall_at));
    return line;
}

/* Returns everything before the reason. The pair's name is clipped so that the verdict stays
 * visible on a narrow screen. */
static Line left_part(const ViewContext *context)
{
    Arena *arena = context->arena;
    Line line = line_of(arena, STYLE_ACCENT, context->width >= WIDE_WIDTH ? " amqtop  " : " ");
    line_append(arena, &line,
                line_clip_middle(arena, line_of(arena, STYLE_TITLE, context->live->pair),
                                 context->width / 5));
    line_add(arena, &line, STYLE_TEXT, " ");
    int room = context->width - line_width(line) - line_width(right_part(context)) - 1;
    line_append(arena, &line, banner_verdict(arena, context->live, room));
    line_add(arena, &line, STYLE_TEXT, " ");
    return line;
}

static bool is_procedure_running(const ViewContext *context)
{
    FOR_EACH (const ProcedureMarker, marker, context->live->markers.procedures)
        if (marker->running)
            return true;
    return false;
}

static Line reason(const ViewContext *context)
{
    Line line = line_of(context->arena, STYLE_TEXT, context->live->reason);
    bool advises = !context->acting && !is_procedure_running(context);
    if (snapshot_needs_containment(context->live) && context->pair && advises &&
        !context->live->single)
        line_add(context->arena, &line, STYLE_TEXT, ". Press C to contain it");
    else if (context->live->contested == YES && !snapshot_needs_containment(context->live))
        line_printf(context->arena, &line, STYLE_TEXT, ". A plain restart is unsafe%s",
                    advises ? ": run repair" : "");
    return line;
}

static bool reason_fits_beside(const ViewContext *context)
{
    return line_width(left_part(context)) + line_width(reason(context)) +
               line_width(right_part(context)) <=
           context->width;
}

bool banner_clips_reason(const ViewContext *context)
{
    return !is_alarming(context->live) && !reason_fits_beside(context);
}

static void add_notice(const ViewContext *context, Lines *lines, const char *text)
{
    Line sentence = line_of(context->arena, STYLE_WARNING, text);
    lines_append(context->arena, lines,
                 panel_sentence(context->arena, sentence, context->width, 1));
}

/* Shows unfinished procedures and held brokers, which may be another operator's work. The Evidence
 * view has the details. */
static void add_markers(const ViewContext *context, Lines *lines)
{
    Arena *arena = context->arena;
    const Markers *markers = &context->live->markers;
    FOR_EACH (const ProcedureMarker, marker, markers->procedures)
        add_notice(context, lines, procedure_marker_describe(arena, marker));
    Strings held = {0};
    FOR_EACH (const HoldMarker, hold, markers->holds)
        *ARRAY_PUSH(arena, held) = hold->broker;
    if (held.count && !markers->procedures.count)
        add_notice(context, lines,
                   held.count == 1
                       ? hold_marker_describe(arena, markers->holds.items)
                       : arena_printf(arena, "%s are held: automatic restart is disabled",
                                      str_join(arena, held, " and ")));
}

Lines banner_lines(const ViewContext *context)
{
    Arena *arena = context->arena;
    bool alarming = is_alarming(context->live), below = alarming && !reason_fits_beside(context);
    Line first = left_part(context);
    if (!below)
        line_append(arena, &first, reason(context));
    Lines lines = {0};
    lines_add(arena, &lines, line_spread(arena, first, right_part(context), context->width));
    if (below) {
        Lines more = panel_sentence(arena, reason(context), context->width, MAX_ALARM_LINES);
        FOR_EACH (const Line, line, more)
            lines_add(arena, &lines, line_fit(arena, *line, context->width));
    }
    if (alarming)
        FOR_EACH (Line, line, lines)
            FOR_EACH (TextSpan, span, *line)
                span->style = STYLE_ALARM;
    add_markers(context, &lines);
    return lines;
}
