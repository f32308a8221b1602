#include "tui/console/screen.h"

#include <sys/param.h>

#include "tui/console/body.h"
#include "tui/console/box.h"
#include "tui/console/keys.h"
#include "views/screens/banner.h"
#include "views/screens/pairs.h"
#include "views/screens/tabs.h"

enum { MIN_WIDTH = 30, MIN_HEIGHT = 8, QUESTION_WIDTH = 72, MAX_PROMPT_LINES = 6 };

typedef enum { TABS_PADDED, TABS_TIGHT, TABS_JOINED, TABS_DIGITS } TabsForm;

static Line tabs_as(const Session *session, Arena *arena, TabsForm form)
{
    bool tight = form == TABS_TIGHT || form == TABS_JOINED;
    const char *pad = tight ? "" : " ";
    Line line = line_of(arena, STYLE_TEXT, pad);
    for (size_t i = 0; i < TAB_COUNT; i++) {
        bool current = i == session->tab;
        if (tight)
            line_add(arena, &line, STYLE_TEXT, " ");
        Line tab = line_format(arena, current ? STYLE_TAB : STYLE_ACCENT, "%s%zu%s", pad, i + 1,
                               form == TABS_JOINED ? "" : " ");
        if (current || form != TABS_DIGITS)
            line_printf(arena, &tab, current ? STYLE_TAB : STYLE_LABEL, "%s%s",
                        tab_name(TABS[i], session->live), pad);
        line_set_target(tab, (ClickTarget){CLICK_TAB, i});
        line_append(arena, &line, tab);
    }
    return line;
}

static Line tabs(const Session *session, Arena *arena)
{
    for (TabsForm form = TABS_PADDED;; form++) {
        Line line = tabs_as(session, arena, form);
        if (form == TABS_DIGITS || line_width(line) <= session->width)
            return line;
    }
}

/* Adds a warning across the whole width of the screen. */
static void add_band(const Session *session, Arena *arena, Lines *lines, const char *text)
{
    Line line = line_format(arena, STYLE_BADGE_WARNING, " %s", text);
    line_repeat(arena, &line, STYLE_BADGE_WARNING, " ", session->width - line_width(line));
    lines_add(arena, lines, line);
}

/* Returns the lines that come first in a window of any size, so that a replay never looks live. */
static Lines top_lines(const Session *session, Arena *arena)
{
    Lines lines = {0};
    if (!session->frames.count)
        return lines;
    const ReplayFrame *frame = &session->frames.items[session->frame];
    add_band(session, arena, &lines,
             arena_printf(arena, "REPLAY, NOT LIVE  %s  snapshot %zu of %zu%s",
                          format_date(arena, frame->at), session->frame + 1, session->frames.count,
                          frame->changed ? ", a change" : ""));
    return lines;
}

static Line bottom_line(const Session *session, Arena *arena)
{
    if (session->notice)
        return line_format(arena, STYLE_WARNING, " %s", session->notice);
    if (session->wizard.page && !session->question)
        return wizard_keys(&session->wizard, arena);
    if (!session->in_filter && !session->question)
        return keys_bar(session, arena);
    Line hints = {0};
    line_add_key_hint(arena, &hints, "Enter", session->question ? "send" : "keep");
    line_add_key_hint(arena, &hints, "Esc", session->question ? "decline" : "clear");
    if (session->question)
        return hints;
    Line line = line_of(arena, STYLE_ACCENT, " filter: ");
    int available = session->width - line_width(line) - line_width(hints);
    line_append(arena, &line,
                input_line(arena, &session_view_state(session)->filter, false, available));
    return line_spread(arena, line, hints, session->width);
}

/* A login question replaces the page, so that it cannot be mistaken for part of the page. */
static Lines question(const Session *session, Arena *arena, int height)
{
    int width = MIN(session->width, QUESTION_WIDTH);
    Line prompt = line_of(arena, STYLE_TEXT, input_prompt(arena, session->question->prompt));
    Box box = {line_of(arena, STYLE_WARNING, "Login"), .border = STYLE_WARNING, .unpadded = true};
    int prompt_height = MAX(MIN(height - BOX_MARGIN_HEIGHT - 2, MAX_PROMPT_LINES), 1);
    lines_append(arena, &box.content, panel_sentence(arena, prompt, width - 2, prompt_height));
    lines_add(arena, &box.content, (Line){0});
    Line field = line_of(arena, STYLE_ACCENT, " > ");
    line_append(arena, &field,
                input_line(arena, &session->answer, session->question->secret, width - 6));
    lines_add(arena, &box.content, field);

    Lines drawn = box_draw(arena, box, width, (int)box.content.count + BOX_MARGIN_HEIGHT);
    Lines margin = {0}, lines = {0};
    while (margin.count < drawn.count)
        lines_add(arena, &margin, line_fit(arena, (Line){0}, (session->width - width) / 2));
    while ((int)lines.count < (height - (int)drawn.count) / 3)
        lines_add(arena, &lines, (Line){0});
    lines_append(arena, &lines, lines_beside(arena, margin, drawn));
    return lines_slice(lines, 0, height);
}

static const Snapshot *other_critical_pair(const Session *session)
{
    for (size_t i = 0; session->fleet && i < session->fleet->pairs.count; i++) {
        const Snapshot *other = session->fleet->pairs.items[i];
        if (other->pair != session->live->pair && banner_tone(other) == TONE_CRITICAL)
            return other;
    }
    return NULL;
}

static Lines head_of_list(const Session *session, Arena *arena)
{
    Line left = line_of(arena, STYLE_ACCENT, " amqtop  "), right = {0};
    line_append(arena, &left, pairs_summary_line(arena, session->fleet));
    line_printf(arena, &right, STYLE_LABEL, " %s ", format_clock(arena, session->live->wall_at));
    Lines lines = {0};
    lines_add(arena, &lines, line_spread(arena, left, right, session->width));
    return lines;
}

static Lines head_of_pair(const Session *session, const ViewContext *context)
{
    Arena *arena = context->arena;
    Lines lines = top_lines(session, arena);
    lines_append(arena, &lines, banner_lines(context));
    lines_add(arena, &lines, tabs(session, arena));
    const Snapshot *other = other_critical_pair(session);
    if (other)
        add_band(session, arena, &lines,
                 arena_printf(arena, "Another pair is critical: %s. Press 0 for the list of pairs",
                              other->pair));
    const Snapshot *paused = session->paused;
    if (paused)
        add_band(
            session, arena, &lines,
            arena_printf(arena,
                         "VIEW FROZEN for %s: lists are from %s, the verdict is live. p unfreezes",
                         format_duration(arena, (double)(session->live->at - paused->at)),
                         format_clock(arena, paused->wall_at)));
    const char *reminder = wizard_reminder(&session->wizard, arena);
    if (reminder)
        add_band(session, arena, &lines, reminder);
    return lines;
}

static Lines whole_screen(Session *session, const ViewContext *context)
{
    Arena *arena = context->arena;
    Lines lines = session_lists_pairs(session) ? head_of_list(session, arena)
                                               : head_of_pair(session, context);
    int height = session->height - (int)lines.count - 1;
    lines_append(arena, &lines,
                 session->question ? question(session, arena, height)
                 : session->wizard.page
                     ? wizard_lines(&session->wizard, arena, session->width, height)
                     : body_lines(session, context, height));
    while ((int)lines.count < session->height - 1)
        lines_add(arena, &lines, (Line){0});
    lines_add(arena, &lines, bottom_line(session, arena));
    return lines;
}

static Lines verdict_only(const Session *session, const ViewContext *context)
{
    Lines lines = top_lines(session, context->arena);
    lines_add(context->arena, &lines,
              banner_verdict(context->arena, context->live, session->width));
    lines_add(context->arena, &lines, line_of(context->arena, STYLE_LABEL, " window too small"));
    return lines;
}

Lines screen_lines(Session *session, Arena *arena)
{
    ViewContext context = session_view_context(session, arena);
    bool fits = session->width >= MIN_WIDTH && session->height >= MIN_HEIGHT;
    Lines lines = fits ? whole_screen(session, &context) : verdict_only(session, &context);
    Lines fitted = {0};
    for (size_t y = 0; (int)y < session->height; y++)
        lines_add(arena, &fitted,
                  line_fit(arena, y < lines.count ? lines.items[y] : (Line){0}, session->width));
    return fitted;
}
