#include "views/screens/banner.h"

#include "probes/base/str.h"

enum { MOST_ALARM_LINES = 4, ROOMY_WIDTH = 100, NARROW_WIDTH = 60 };

static bool is_alarming(const Snapshot *snapshot)
{
    return snapshot->verdict == VERDICT_SPLIT_BRAIN || snapshot->contested == YES;
}

Line banner_verdict(Arena *arena, const Snapshot *snapshot)
{
    Line badge = {0};
    Tone tone = is_alarming(snapshot) ? TONE_CRITICAL : verdict_tone(snapshot->verdict);
    line_printf(arena, &badge, style_of_badge(tone), " %s%s ",
                format_upper(arena, verdict_name(snapshot->verdict)),
                snapshot->contested == YES ? ", STORE CONTESTED" : "");
    return badge;
}

/* All that comes before the reason. On a narrow screen the verdict is the last thing to go. */
static Line opening(const ViewContext *context)
{
    Arena *arena = context->arena;
    Line line = line_of(arena, STYLE_ACCENT, context->width >= ROOMY_WIDTH ? " amqtop  " : " ");
    line_append(arena, &line,
                line_clip_middle(arena, line_of(arena, STYLE_TITLE, context->live->pair),
                                 context->width / 5));
    line_add(arena, &line, STYLE_TEXT, " ");
    line_append(arena, &line, banner_verdict(arena, context->live));
    line_add(arena, &line, STYLE_TEXT, " ");
    return line;
}

static Line closing(const ViewContext *context)
{
    Line line = {0};
    bool armed = context->pair && context->pair->allow.count;
    if (context->width < NARROW_WIDTH)
        return line;
    line_add(context->arena, &line, armed ? STYLE_WARNING : STYLE_LABEL,
             armed ? " actions on" : " read-only");
    line_printf(context->arena, &line, STYLE_LABEL, "  %s ",
                format_clock(context->arena, context->live->wall_at));
    return line;
}

static Line reason(const ViewContext *context)
{
    Line line = line_of(context->arena, STYLE_TEXT, context->live->reason);
    if (context->pair && snapshot_needs_containment(context->live))
        line_add(context->arena, &line, STYLE_TEXT, ". Press C to contain it");
    else if (context->live->contested == YES && !snapshot_needs_containment(context->live))
        line_add(context->arena, &line, STYLE_TEXT, ". A plain restart is unsafe: run repair");
    return line;
}

static bool reason_fits_beside(const ViewContext *context)
{
    return line_width(opening(context)) + line_width(reason(context)) +
               line_width(closing(context)) <=
           context->width;
}

bool banner_clips_reason(const ViewContext *context)
{
    return !is_alarming(context->live) && !reason_fits_beside(context);
}

static void sound_alarm(Lines lines)
{
    FOR_EACH (Line, line, lines)
        FOR_EACH (TextSpan, span, *line)
            span->style = STYLE_ALARM;
}

static void add_notice(const ViewContext *context, Lines *lines, const char *text)
{
    Line sentence = line_of(context->arena, STYLE_WARNING, text);
    lines_append(context->arena, lines,
                 panel_sentence(context->arena, sentence, context->width, 1));
}

/* What a colleague has under way. The evidence page has it in full. */
static void add_marks(const ViewContext *context, Lines *lines)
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
                       : arena_printf(arena, "%s are held down", str_join(arena, held, " and ")));
}

Lines banner_lines(const ViewContext *context)
{
    Arena *arena = context->arena;
    bool alarming = is_alarming(context->live), below = alarming && !reason_fits_beside(context);
    Line first = opening(context);
    if (!below)
        line_append(arena, &first, reason(context));
    Lines lines = {0};
    lines_add(arena, &lines, line_spread(arena, first, closing(context), context->width));
    if (below) {
        Lines more = panel_sentence(arena, reason(context), context->width, MOST_ALARM_LINES);
        FOR_EACH (const Line, line, more)
            lines_add(arena, &lines, line_fit(arena, *line, context->width));
    }
    if (alarming)
        sound_alarm(lines);
    add_marks(context, &lines);
    return lines;
}
