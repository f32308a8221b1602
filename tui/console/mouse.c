#include "tui/console/mouse.h"

#include "tui/console/keys.h"
#include "tui/console/screen.h"

enum { LINES_PER_NOTCH = 3 };

/* A row is clicked anywhere on its line, even between two cells. */
static ClickTarget target_at(Line line, int x)
{
    FOR_EACH (const TextSpan, span, line) {
        if (span->target.kind == CLICK_ROW || (span->target.kind && x >= 0 && x < span->width))
            return span->target;
        x -= span->width;
    }
    return (ClickTarget){0};
}

/* The session has not changed since the last frame, so drawing it again gives what was clicked. */
static ClickTarget find_target(Session *session, Mouse mouse)
{
    Arena *arena = arena_new();
    Lines lines = screen_lines(session, arena);
    ClickTarget target =
        (size_t)mouse.y < lines.count ? target_at(lines.items[mouse.y], mouse.x) : (ClickTarget){0};
    arena_free(arena);
    return target;
}

static void show_sibling(Session *session, size_t index)
{
    const ViewState *wanted = session_view_state(session);
    while (!wanted->first_sibling)
        wanted = wanted->sibling;
    while (index--)
        wanted = wanted->sibling;
    while (session_view_state(session) != wanted)
        keys_press(session, PRESS_TAB);
}

static void sort_by(ViewState *state, size_t index)
{
    const Column *column = state->listing.columns.items[index].column;
    view_state_sort(state, column, column == state->listing.order.sort && !state->reversed);
}

static void click(Session *session, Mouse mouse)
{
    ClickTarget target = find_target(session, mouse);
    if (target.kind && session->in_filter) {
        keys_press(session, PRESS_ENTER);
        target = find_target(session, mouse);
    }
    ViewState *state = session_view_state(session);
    session->notice = NULL;
    if (target.kind == CLICK_TAB)
        keys_press(session, '1' + (Key)target.index);
    else if (target.kind == CLICK_SIBLING)
        show_sibling(session, target.index);
    else if (target.kind == CLICK_COLUMN)
        sort_by(state, target.index);
    else if (target.kind == CLICK_ROW && mouse.repeats && target.index == state->cursor)
        keys_press(session, PRESS_ENTER);
    else if (target.kind == CLICK_ROW)
        view_state_move(state, (long)target.index - (long)state->cursor);
}

void mouse_apply(Session *session, Mouse mouse)
{
    if (mouse.button == MOUSE_LEFT && !session->wizard.page)
        click(session, mouse);
    if (mouse.button != MOUSE_WHEEL_UP && mouse.button != MOUSE_WHEEL_DOWN)
        return;
    for (int i = session->wizard.page == WIZARD_MENU ? 1 : LINES_PER_NOTCH; i > 0; i--)
        keys_press(session, mouse.button == MOUSE_WHEEL_UP ? PRESS_UP : PRESS_DOWN);
}
