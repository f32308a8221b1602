#include "tui/console/keys.h"

#include <limits.h>

#include "probes/base/shared.h"
#include "tui/console/box.h"
#include "views/screens/history.h"
#include "views/screens/tabs.h"

/* The conditions under which a binding applies. */

static bool always(const Session *session)
{
    (void)session;
    return true;
}

static bool in_replay(const Session *session)
{
    return session->frames.count;
}

static bool in_pair(const Session *session)
{
    return !session_lists_pairs(session);
}

static bool in_pair_of_list(const Session *session)
{
    return session->fleet && session->pair;
}

static bool can_pause(const Session *session)
{
    return !in_replay(session) && in_pair(session);
}

static bool when_live(const Session *session)
{
    return !in_replay(session);
}

static bool can_act(const Session *session)
{
    return session->pair;
}

static bool can_contain(const Session *session)
{
    return can_act(session) && !wizard_is_running(&session->wizard) &&
           snapshot_needs_containment(session->live) && !session->live->single;
}

static bool on_table(const Session *session)
{
    const ViewState *state = session_view_state(session);
    return !session->in_help && !state->in_detail && state->view->rows;
}

static bool on_text(const Session *session)
{
    return !on_table(session);
}

static bool on_row(const Session *session)
{
    return on_table(session) && view_state_row(session_view_state(session));
}

static bool on_pair_row(const Session *session)
{
    return on_row(session) && !in_pair(session);
}

static bool on_row_with_child(const Session *session)
{
    const ViewState *state = session_view_state(session);
    return on_row(session) && view_state_can_open(state->view->children, session->live,
                                                  state->cursor_row.row_id, true);
}

static bool on_leaf_row(const Session *session)
{
    return on_row(session) && in_pair(session) && !on_row_with_child(session);
}

static bool has_siblings(const Session *session)
{
    return session_view_state(session)->sibling != session_view_state(session);
}

static bool can_search(const Session *session)
{
    return on_table(session) && session_view_state(session)->view->searches;
}

static bool can_filter(const Session *session)
{
    return on_table(session) && !can_search(session);
}

static bool can_toggle(const Session *session)
{
    return on_table(session) && session_view_state(session)->view->toggle;
}

static bool can_go_back(const Session *session)
{
    const ViewState *state = session_view_state(session);
    return on_text(session) ? session->in_help || state->in_detail || state->parent
                            : state->parent || *state->filter.text || state->selected.count;
}

static bool on_history(const Session *session)
{
    return session_view_state(session)->view == &VIEW_HISTORY;
}

static bool off_evidence(const Session *session)
{
    return in_pair(session) && session_view_state(session)->view != &VIEW_EVIDENCE;
}

static bool off_waiting(const Session *session)
{
    for (const View *const *view = WAITING_VIEWS; *view; view++)
        if (*view == session_view_state(session)->view)
            return false;
    return in_pair(session);
}

/* The handlers. Each receives the argument that the binding gives for the key. */

static void show_tab(Session *session, int index)
{
    if ((size_t)index >= TAB_COUNT)
        return;
    ViewState **state = &session->tabs[session->tab];
    while ((*state)->parent)
        *state = view_state_close(*state);
    (*state)->in_detail = session->in_help = false;
    view_state_restart_job(*state);
    session->tab = (size_t)index;
}

static void next_tab(Session *session, int step)
{
    show_tab(session, ((int)(session->tab + TAB_COUNT) + step) % (int)TAB_COUNT);
}

static void move(Session *session, int lines)
{
    ViewState *state = session_view_state(session);
    if (on_table(session)) {
        view_state_move(state, lines);
        return;
    }
    size_t *scroll = session->in_help ? &session->help_scroll : &state->scroll;
    long wanted = (long)*scroll + lines; /* drawing limits this to the end of the text */
    *scroll = wanted < 0 ? 0 : (size_t)wanted;
}

static void move_pages(Session *session, int pages)
{
    move(session, pages * session->page_size);
}

static void show_detail(Session *session, int unused)
{
    (void)unused;
    session_view_state(session)->in_detail = true;
    session_view_state(session)->scroll = 0;
}

static void open_views(Session *session, const View *const *views, RowId subject)
{
    ViewState *first = view_state_open_siblings(views, session_view_state(session), session->live,
                                                subject, when_live(session));
    session->in_help = false;
    if (first)
        session->tabs[session->tab] = first;
    else
        session->notice = "A replay cannot browse messages or scan journals; d: details";
}

static void open_child(Session *session, int unused)
{
    (void)unused;
    const ViewState *state = session_view_state(session);
    open_views(session, state->view->children, state->cursor_row.row_id);
}

static void show_waiting(Session *session, int unused)
{
    (void)unused;
    open_views(session, WAITING_VIEWS, (RowId){0});
}

static void next_sibling(Session *session, int step)
{
    session->in_help = false;
    session->tabs[session->tab] = view_state_switch(session_view_state(session), step);
}

static void show_evidence(Session *session, int unused)
{
    (void)unused;
    session->in_help = false;
    session->tabs[session->tab] =
        view_state_open(&VIEW_EVIDENCE, session_view_state(session), (RowId){0});
}

static void clear_filter(ViewState *state)
{
    input_clear(&state->filter);
    view_state_apply_filter(state);
}

static void go_back(Session *session, int unused)
{
    (void)unused;
    ViewState *state = session_view_state(session);
    if (session->in_help)
        session->in_help = false;
    else if (state->in_detail)
        state->in_detail = false;
    else if (*state->filter.text)
        clear_filter(state);
    else if (state->selected.count)
        view_state_clear_selection(state);
    else
        session->tabs[session->tab] = view_state_close(state);
}

static void show_actions(Session *session, int unused)
{
    (void)unused;
    Arena *arena = arena_new();
    ViewContext context = session_view_context(session, arena);
    session->in_help = false;
    wizard_open(&session->wizard, session_view_state(session), &context);
    arena_free(arena);
}

static void contain(Session *session, int unused)
{
    (void)unused;
    session->in_help = false;
    wizard_begin(&session->wizard, action_find("contain"));
}

static void start_filter(Session *session, int unused)
{
    (void)unused;
    input_clear(&session_view_state(session)->filter);
    session->in_filter = true;
}

static void sort_by_next(Session *session, int step)
{
    ViewState *state = session_view_state(session);
    view_state_sort(state, listing_next_sort(&state->listing, step), false);
}

static void reverse_sort(Session *session, int unused)
{
    (void)unused;
    ViewState *state = session_view_state(session);
    view_state_sort(state, state->sort, !state->reversed);
}

static void toggle_selection(Session *session, int step)
{
    view_state_toggle_selection(session_view_state(session));
    move(session, step);
}

static void toggle_pause(Session *session, int unused)
{
    (void)unused;
    const Snapshot *was = session->paused;
    session->paused = was ? NULL : shared_retain(session->live);
    shared_release(was);
}

static void step_span(Session *session, int step)
{
    size_t wanted = session->span + (size_t)step;
    session->span = wanted < HISTORY_SPANS ? wanted : session->span;
}

static void step_frames(Session *session, int frames)
{
    long last = (long)session->frames.count - 1, wanted = (long)session->frame + frames;
    size_t frame = (size_t)(wanted < 0 ? 0 : wanted > last ? last : wanted);
    if (frame == session->frame)
        session->notice = frames < 0 ? "This is the first snapshot" : "This is the last snapshot";
    session->frame = frame;
}

static void step_change(Session *session, int direction)
{
    for (size_t i = session->frame; (i += (size_t)direction) < session->frames.count;)
        if (session->frames.items[i].changed) {
            session->frame = i;
            return;
        }
    session->notice = direction < 0 ? "There is no earlier change" : "There is no later change";
}

enum { FLAG_HELP, FLAG_TOGGLE, FLAG_REFRESH, FLAG_REPAINT, FLAG_SWITCH_LIST, FLAG_QUIT };

static void toggle_flag(Session *session, int flag)
{
    bool *const flags[] = {
        [FLAG_HELP] = &session->in_help,
        [FLAG_TOGGLE] = &session_view_state(session)->toggled,
        [FLAG_REFRESH] = &session->wants_refresh,
        [FLAG_REPAINT] = &session->wants_repaint,
        [FLAG_SWITCH_LIST] = &session->wants_switch_list,
        [FLAG_QUIT] = &session->wants_quit,
    };
    *flags[flag] = !*flags[flag];
    session->help_scroll = 0;
}

static void leave_unless_busy(Session *session, int flag)
{
    if (wizard_is_running(&session->wizard))
        session->notice = "An action is running. Press a to see it, then Esc to cancel it";
    else
        toggle_flag(session, flag);
}

enum { FAR = INT_MAX / 2, MAX_KEYS = 9 };

typedef struct {
    const char *name; /* the keys, as the help and the key bar show them */
    const char *hint; /* for the key bar; "" shows the view's `toggle`, and NULL shows nothing */
    const char *help; /* NULL if another binding's help covers these keys */
    bool (*applies)(const Session *session);
    void (*run)(Session *session, int argument);
    struct {
        Key key;
        int argument;
    } keys[MAX_KEYS];
} Binding;

/* A key runs the first binding that applies. The key bar has the same order, and drops bindings
 * from the end if it is too narrow, but always keeps the last, which is quit. */
/* clang-format off */
static const Binding BINDINGS[] = {
    {"?", "help", "This help", always, toggle_flag, {{'?', FLAG_HELP}, {'h', FLAG_HELP}}},
    {"Esc", "back", "Go back; on a table, first clear the filter and then the selection",
     can_go_back, go_back, {{PRESS_ESCAPE, 0}}},
    {"C", "contain", "In a split-brain: plan its containment", can_contain, contain, {{'C', 0}}},
    {"[ ]", "span", "In a queue's history: a shorter or a longer time", on_history, step_span,
     {{'[', -1}, {']', 1}}},
    {"[ ]", "step", "In a replay: the previous or next snapshot", in_replay, step_frames,
     {{'[', -1}, {']', 1}}},
    {"{ }", "change", "In a replay: the previous or next change of role, verdict or finding",
     in_replay, step_change, {{'{', -1}, {'}', 1}}},
    {"( )", "ends", "In a replay: the first or last snapshot", in_replay, step_frames,
     {{'(', -FAR}, {')', FAR}}},
    {"Enter", "open", "Open the row: a pair, a queue's messages and clients, a store's files, or else its details",
     on_row_with_child, open_child, {{PRESS_ENTER, 0}}},
    {"Enter", "open", NULL, on_pair_row, toggle_flag, {{PRESS_ENTER, FLAG_SWITCH_LIST}}},
    {"d", "details", NULL, on_pair_row, show_detail, {{'d', 0}}},
    {"Enter", "details", NULL, on_leaf_row, show_detail, {{PRESS_ENTER, 0}, {'d', 0}}},
    {"d", "details", "The row's details", on_row_with_child, show_detail, {{'d', 0}}},
    {"j k", "scroll", NULL, on_text, move, {{0}}},
    {"a", "actions", "Actions on the selected rows, or on the row under the cursor", can_act,
     show_actions, {{'a', 0}}},
    {"0", "pairs", "With several pairs: back to their list", in_pair_of_list, leave_unless_busy,
     {{'0', FLAG_SWITCH_LIST}, {PRESS_ESCAPE, FLAG_SWITCH_LIST}}},
    {"/", "search", NULL, can_search, start_filter, {{'/', 0}}},
    {"/", "filter", "Show only the rows that contain the typed text; among messages, search the "
     "headers, properties and bodies of them all", can_filter, start_filter, {{'/', 0}}},
    {"< >", "sort", "Sort by the column to the left or the right", on_table, sort_by_next,
     {{'<', -1}, {'>', 1}, {',', -1}, {'.', 1}}},
    {"v", "", "Show or hide advisory topics, or the checks that found nothing",
     can_toggle, toggle_flag, {{'v', FLAG_TOGGLE}}},
    {"e", "evidence", "The verdict's reason and each broker's evidence, in full",
     off_evidence, show_evidence, {{'e', 0}}},
    {"s", "scheduled", "Scheduled jobs and prepared transactions", off_waiting, show_waiting, {{'s', 0}}},
    {"p", "freeze view", "Freeze or unfreeze the lists on the screen; roles and verdict stay live",
     can_pause, toggle_pause, {{'p', 0}}},
    {"r", "refresh", "Poll everything now, and ask again for a refused login", when_live, toggle_flag, {{'r', FLAG_REFRESH}}},
    {"I", "reverse", "Reverse the sort", on_table, reverse_sort, {{'I', 0}}},
    {"Space", "select", "Select or deselect the row", on_row, toggle_selection, {{' ', 1}}},
    {"1-9", NULL, "Go to that view", in_pair, show_tab,
     {{'1', 0}, {'2', 1}, {'3', 2}, {'4', 3}, {'5', 4}, {'6', 5}, {'7', 6}, {'8', 7}, {'9', 8}}},
    {"Tab", NULL, NULL, has_siblings, next_sibling,
     {{PRESS_TAB, 1}, {PRESS_BACK_TAB, -1}, {PRESS_RIGHT, 1}, {PRESS_LEFT, -1}}},
    {"Tab", NULL, "The next view, or the next view of the open row, as Right does; Shift-Tab or "
     "Left goes back one",
     in_pair, next_tab, {{PRESS_TAB, 1}, {PRESS_BACK_TAB, -1}, {PRESS_RIGHT, 1}, {PRESS_LEFT, -1}}},
    {"j k", NULL, "Down and up, as the arrows do", always, move,
     {{'j', 1}, {'k', -1}, {PRESS_DOWN, 1}, {PRESS_UP, -1}}},
    {"PgDn PgUp", NULL, "Down and up a page", always, move_pages,
     {{PRESS_PAGE_DOWN, 1}, {PRESS_PAGE_UP, -1}, {CONTROL('F'), 1}, {CONTROL('B'), -1}}},
    {"g G", NULL, "To the top and the bottom, as Home and End do", always, move,
     {{'g', -FAR}, {'G', FAR}, {PRESS_HOME, -FAR}, {PRESS_END, FAR}}},
    {"Ctrl-L", NULL, "Redraw the screen", always, toggle_flag, {{CONTROL('L'), FLAG_REPAINT}}},
    {"q", "quit", "Quit, as Ctrl-C does", always, leave_unless_busy, {{'q', FLAG_QUIT}}},
};
/* clang-format on */

static const Binding *const QUIT = &BINDINGS[COUNT_OF(BINDINGS) - 1];

static void run_binding(Session *session, Key key)
{
    for (const Binding *binding = BINDINGS; binding <= QUIT; binding++)
        for (size_t i = 0; i < MAX_KEYS && binding->keys[i].key; i++)
            if (binding->keys[i].key == key && binding->applies(session)) {
                binding->run(session, binding->keys[i].argument);
                return;
            }
}

void keys_press(Session *session, Key key)
{
    session->notice = NULL;
    if (wizard_press(&session->wizard, key))
        return;
    if (session->in_filter && key != PRESS_UP && key != PRESS_DOWN) {
        session->in_filter = key != PRESS_ENTER && key != PRESS_ESCAPE;
        input_edit(&session_view_state(session)->filter, key == PRESS_ESCAPE ? CONTROL('U') : key);
        if (!session->in_filter)
            view_state_apply_filter(session_view_state(session));
        return;
    }
    Arena *arena = arena_new();
    session_view_context(session, arena); /* the previous key may have changed the rows */
    run_binding(session, key);
    arena_free(arena);
}

static Line hint_of(const Session *session, Arena *arena, const Binding *binding)
{
    Line hint = {0};
    if (binding->hint && binding->applies(session))
        line_add_key_hint(arena, &hint, binding->name,
                          *binding->hint ? binding->hint
                                         : session_view_state(session)->view->toggle);
    return hint;
}

Line keys_bar(const Session *session, Arena *arena)
{
    Line bar = {0}, quit = hint_of(session, arena, QUIT);
    for (const Binding *binding = BINDINGS; binding < QUIT; binding++) {
        Line hint = hint_of(session, arena, binding);
        if (line_width(bar) + line_width(hint) + line_width(quit) > session->width)
            break;
        line_append(arena, &bar, hint);
    }
    line_append(arena, &bar, quit);
    return bar;
}

/* Such keys lead the key bar while they apply, but they come last in the help. */
static bool is_rare(const Binding *binding)
{
    return binding->applies == can_contain || binding->applies == on_history ||
           binding->applies == in_replay;
}

Panel keys_help(Arena *arena)
{
    Panel panel = panel_new(arena, "Keys");
    for (int rare = false; rare <= true; rare++)
        for (const Binding *binding = BINDINGS; binding <= QUIT; binding++)
            if (binding->help && is_rare(binding) == rare)
                panel_text(&panel, "", STYLE_TEXT, binding->help)->label =
                    line_of(arena, STYLE_ACCENT, binding->name);
    return panel;
}
