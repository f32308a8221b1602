#include "views/banner.h"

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
static Line opening(const Scene *scene)
{
    Arena *arena = scene->arena;
    Line line = line_of(arena, STYLE_ACCENT, scene->width >= ROOMY_WIDTH ? " amqtop  " : " ");
    line_append(
        arena, &line,
        line_clip_middle(arena, line_of(arena, STYLE_TITLE, scene->live->pair), scene->width / 5));
    line_add(arena, &line, STYLE_TEXT, " ");
    line_append(arena, &line, banner_verdict(arena, scene->live));
    line_add(arena, &line, STYLE_TEXT, " ");
    return line;
}

static Line closing(const Scene *scene)
{
    Line line = {0};
    bool armed = scene->pair && scene->pair->allow.count;
    if (scene->width < NARROW_WIDTH)
        return line;
    line_add(scene->arena, &line, armed ? STYLE_WARNING : STYLE_LABEL,
             armed ? " actions on" : " read-only");
    line_printf(scene->arena, &line, STYLE_LABEL, "  %s ",
                format_clock(scene->arena, scene->live->wall_at));
    return line;
}

static Line reason(const Scene *scene)
{
    Line line = line_of(scene->arena, STYLE_TEXT, scene->live->reason);
    if (scene->pair && snapshot_needs_containment(scene->live))
        line_add(scene->arena, &line, STYLE_TEXT, ". Press C to contain it");
    else if (scene->live->contested == YES && !snapshot_needs_containment(scene->live))
        line_add(scene->arena, &line, STYLE_TEXT, ". A plain restart is unsafe: run repair");
    return line;
}

static bool reason_fits_beside(const Scene *scene)
{
    return line_width(opening(scene)) + line_width(reason(scene)) + line_width(closing(scene)) <=
           scene->width;
}

bool banner_clips_reason(const Scene *scene)
{
    return !is_alarming(scene->live) && !reason_fits_beside(scene);
}

static void sound_alarm(Lines lines)
{
    FOR_EACH (Line, line, lines)
        FOR_EACH (Span, span, *line)
            span->style = STYLE_ALARM;
}

static void add_notice(const Scene *scene, Lines *lines, const char *text)
{
    Line sentence = line_of(scene->arena, STYLE_WARNING, text);
    lines_append(scene->arena, lines, panel_sentence(scene->arena, sentence, scene->width, 1));
}

/* What a colleague has under way. The evidence page has it in full. */
static void add_marks(const Scene *scene, Lines *lines)
{
    Arena *arena = scene->arena;
    const Marks *marks = &scene->live->marks;
    FOR_EACH (const ProcedureMark, mark, marks->procedures)
        add_notice(scene, lines, procedure_mark_describe(arena, mark));
    Strings held = {0};
    FOR_EACH (const HoldMark, hold, marks->holds)
        *ARRAY_PUSH(arena, held) = hold->broker;
    if (held.count && !marks->procedures.count)
        add_notice(scene, lines,
                   held.count == 1
                       ? hold_mark_describe(arena, marks->holds.items)
                       : arena_printf(arena, "%s are held down", str_join(arena, held, " and ")));
}

Lines banner_lines(const Scene *scene)
{
    Arena *arena = scene->arena;
    bool alarming = is_alarming(scene->live), below = alarming && !reason_fits_beside(scene);
    Line first = opening(scene);
    if (!below)
        line_append(arena, &first, reason(scene));
    Lines lines = {0};
    lines_add(arena, &lines, line_spread(arena, first, closing(scene), scene->width));
    if (below) {
        Lines more = panel_sentence(arena, reason(scene), scene->width, MOST_ALARM_LINES);
        FOR_EACH (const Line, line, more)
            lines_add(arena, &lines, line_fit(arena, *line, scene->width));
    }
    if (alarming)
        sound_alarm(lines);
    add_marks(scene, &lines);
    return lines;
}
