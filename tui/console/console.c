#include "tui/console/console.h"

#include <signal.h>

#include "probes/base/shared.h"
#include "tui/console/keys.h"
#include "tui/console/pair_list.h"
#include "tui/console/screen.h"
#include "tui/console/terminal.h"
#include "views/output/action_status_text.h"
#include "views/screens/action_status.h"

enum {
    IDLE_BEFORE_QUESTION = SECOND,
    KEYS_PER_FRAME = 256, /* so that a flood of input cannot stop the screen from updating */
};

typedef struct {
    PairList *pair_list;  /* NULL in a replay */
    ReplayCursor *replay; /* NULL unless this is a replay */
    size_t frame_shown;

    Session pair_session; /* the session of the open pair, or of the replay */
    Session *session;     /* the session on the screen: `pair_session`, or the pair list's */
    Watch *watch;         /* of the open pair; NULL in the pair list and in a replay */
    Watch *asking_watch;  /* the watch whose login question is on the screen */

    Millis last_key_at; /* keys typed into a login question do not count */
    bool changed;       /* since the last frame */
} Console;

static void close_question(Session *session)
{
    shared_release(session->question);
    session->question = NULL;
    input_clear(&session->answer);
    terminal_drop_keys();
}

/* Shows a login question only once the operator has stopped typing. Otherwise keys that were meant
 * for the console could be sent as a password. */
static void update_question(Console *console)
{
    Session *session = console->session;
    if (!session->question)
        console->asking_watch =
            console->watch ? console->watch : pair_list_watch_with_question(console->pair_list);
    const Question *shown = session->question, *pending = watch_question(console->asking_watch);
    if (session->question && session->question != pending)
        close_question(session);
    bool typing = session->in_filter || clock_now() - console->last_key_at < IDLE_BEFORE_QUESTION;
    if (pending && !session->question && !typing) {
        session->question = shared_retain(pending);
        terminal_drop_keys();
    }
    console->changed |= session->question != shown;
    shared_release(pending);
}

static void answer_key(Console *console, Key key)
{
    Session *session = console->session;
    if (key == PRESS_ESCAPE || (key == PRESS_ENTER && *session->answer.text)) {
        watch_answer(console->asking_watch, session->question,
                     key == PRESS_ENTER ? session->answer.text : NULL);
        close_question(session);
    } else {
        input_edit(&session->answer, key);
    }
}

static void open_pair(Console *console, size_t index)
{
    Session *session = console->session = &console->pair_session;
    console->watch = console->pair_list->watches[index];
    session_init(session);
    session->pair = &console->pair_list->pairs.items[index];
    session->fleet = console->pair_list->session.fleet;
    session_set_snapshot(session, watch_snapshot(console->watch));
}

/* Cancels a running action, and prints what state it leaves behind. Returns the action's exit
 * code. */
static int end_action(Wizard *wizard)
{
    if (wizard_is_running(wizard))
        fputs("amqtop: cancelling the action; press Ctrl-C again to exit at once\n", stderr);
    const ActionStatus *status = wizard_free(wizard);
    if (!status)
        return EXIT_OK;
    Arena *arena = arena_new();
    StatusPrinter output = {.printer = printer_for(stderr),
                            .plan_lines_printed = status->plan.count,
                            .steps_listed = true};
    status_printer_update(&output, status);
    print_sentence(&output.printer, action_status_result_line(arena, status));
    arena_free(arena);
    int code = action_status_exit_code(status);
    shared_release(status);
    return code;
}

static int close_pair(Console *console)
{
    if (console->session != &console->pair_session)
        return EXIT_OK;
    int code = end_action(&console->pair_session.wizard);
    session_free(&console->pair_session);
    if (console->watch)
        watch_set_detail(console->watch, DETAIL_BRIEF);
    console->watch = NULL;
    console->session = console->pair_list ? &console->pair_list->session : NULL;
    return code;
}

static void handle_requests(Console *console)
{
    Session *session = console->session;
    if (session->wants_refresh && console->watch) {
        watch_poll_now(console->watch);
        view_state_restart_job(session_view_state(session));
    } else if (session->wants_refresh) {
        pair_list_refresh(console->pair_list);
    }
    if (session->wants_repaint)
        terminal_repaint();
    bool switches = session->wants_switch_list;
    session->wants_refresh = session->wants_repaint = session->wants_switch_list = false;
    if (switches && console->watch)
        close_pair(console);
    else if (switches)
        open_pair(console, pair_list_cursor_index(console->pair_list));
}

static void read_keys(Console *console)
{
    Key key = 0;
    for (int i = 0; i < KEYS_PER_FRAME && !console->session->wants_quit && terminal_read_key(&key);
         i++) {
        console->changed = true;
        if (console->session->question) {
            answer_key(console, key);
            continue;
        }
        console->last_key_at = clock_now();
        keys_press(console->session, key);
        handle_requests(console);
    }
}

/* Every poll wakes the loop, but most changes can wait for the redraw at the next second. */
static bool needs_redraw(const Snapshot *before, const Snapshot *now)
{
    if (!before || before->wall_at / SECOND != now->wall_at / SECOND)
        return true;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (before->brokers[i].role != now->brokers[i].role)
            return true;
    return before->verdict != now->verdict || before->contested != now->contested ||
           before->settled != now->settled || before->catalog != now->catalog ||
           before->review != now->review || before->timeline != now->timeline;
}

static void update_pair(Console *console, Arena *arena)
{
    Session *session = console->session;
    watch_set_detail(console->watch, session_detail(session));
    wakeup_clear(watch_wakeup(console->watch));
    const Snapshot *snapshot = watch_snapshot(console->watch);
    console->changed |= needs_redraw(session->live, snapshot);
    session_set_snapshot(session, snapshot);
    session->fleet = console->pair_list->session.fleet;
    console->changed |= wizard_update(&session->wizard, session->pair, console->watch);
    console->changed |= view_state_update_job(session_view_state(session),
                                              session_view_context(session, arena), console->watch);
}

static void update_live(Console *console, Arena *arena)
{
    console->changed |= pair_list_update(console->pair_list) && !console->watch;
    update_question(console);
    if (console->watch)
        update_pair(console, arena);
}

/* A replay never starts a background job. */
static void update_replay(Console *console)
{
    Session *session = console->session;
    if (!session->live || console->frame_shown != session->frame)
        session_set_snapshot(session, replay_cursor_snapshot(
                                          console->replay, session->frames.items[session->frame]));
    console->frame_shown = session->frame;
}

static void draw(Console *console)
{
    Arena *arena = arena_new();
    console->changed |= terminal_measure(&console->session->width, &console->session->height);
    if (console->replay)
        update_replay(console);
    else
        update_live(console, arena);
    if (console->changed)
        terminal_show(screen_lines(console->session, arena));
    console->changed = false;
    arena_free(arena);
}

/* Runs the event loop. Returns the signal that ended it, or 0 if the operator quit. */
static int run(Console *console)
{
    int signal_number = 0;
    while (!signal_number && !console->session->wants_quit) {
        draw(console);
        signal_number = terminal_wait(console->watch ? watch_wakeup(console->watch) : (Wakeup){-1},
                                      console->session->fleet ? PAIR_LIST_INTERVAL
                                                              : SECOND - clock_wall() % SECOND);
        if (!signal_number)
            read_keys(console);
    }
    return signal_number;
}

static bool run_on_screen(Console *console, const Theme *theme, int *exit_code, Error *error)
{
    if (!terminal_open(theme, error)) {
        close_pair(console);
        return false;
    }
    int signal_number = run(console);
    terminal_close();
    int action_code = close_pair(console);
    *exit_code = signal_number && signal_number != SIGINT ? 128 + signal_number : action_code;
    return true;
}

bool console_run(PairConfigs pairs, int *exit_code, Error *error)
{
    Theme theme;
    if (!theme_load(pairs.items[0].theme, &theme, error))
        return false;
    PairList pair_list;
    pair_list_open(&pair_list, pairs);
    Console console = {&pair_list, .session = &pair_list.session};
    if (pairs.count == 1)
        open_pair(&console, 0);
    bool ran = run_on_screen(&console, &theme, exit_code, error);
    pair_list_close(&pair_list);
    return ran;
}

bool console_replay(ReplayCursor *replay, size_t frame, const char *theme_name, int *exit_code,
                    Error *error)
{
    Theme theme;
    if (!theme_load(theme_name, &theme, error))
        return false;
    Console console = {.replay = replay, .frame_shown = frame, .session = &console.pair_session};
    session_init(&console.pair_session);
    console.pair_session.frames = replay_cursor_frames(replay);
    console.pair_session.frame = frame;
    return run_on_screen(&console, &theme, exit_code, error);
}
