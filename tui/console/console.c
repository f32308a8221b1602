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
    QUIET_BEFORE_QUESTION = SECOND,
    KEYS_PER_FRAME = 256, /* so that a flood of input cannot keep the verdict off the screen */
};

typedef struct {
    PairList *pair_list; /* or, in a replay, */
    ReplayCursor *replay;
    size_t frame_shown;

    Session own;      /* of the one pair that is open, or of the replay */
    Session *session; /* on the screen: that, or the lobby's */
    Watch *watch;     /* of that pair; NULL in the lobby and in a replay */
    Watch *asker;     /* whose question is on the screen, if one is */

    Millis last_key_at; /* of those that were not part of an answer */
    bool changed;       /* since the last frame */
} Console;

static void close_question(Session *session)
{
    shared_release(session->question);
    session->question = NULL;
    input_clear(&session->answer);
    terminal_drop_keys();
}

/* A question waits until the hands are off the keyboard, or keys that were meant for the console
 * would be sent as a password. */
static void tend_question(Console *console)
{
    Session *session = console->session;
    if (!session->question)
        console->asker =
            console->watch ? console->watch : pair_list_watch_with_question(console->pair_list);
    const Question *shown = session->question, *pending = watch_question(console->asker);
    if (session->question && session->question != pending)
        close_question(session);
    bool typing = session->in_filter || clock_now() - console->last_key_at < QUIET_BEFORE_QUESTION;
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
        watch_answer(console->asker, session->question,
                     key == PRESS_ENTER ? session->answer.text : NULL);
        close_question(session);
    } else {
        input_edit(&session->answer, key);
    }
}

static void open_pair(Console *console, size_t index)
{
    Session *session = console->session = &console->own;
    console->watch = console->pair_list->watches[index];
    session_init(session);
    session->pair = &console->pair_list->pairs.items[index];
    session->fleet = console->pair_list->session.fleet;
    session_set_snapshot(session, watch_snapshot(console->watch));
}

/* Whoever leaves in mid-action has to hear what state things are in. Gives the exit code. */
static int end_action(Wizard *wizard)
{
    if (wizard_is_running(wizard))
        fputs("amqtop: cancelling the action; Ctrl-C again leaves at once\n", stderr);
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
    if (console->session != &console->own)
        return EXIT_OK;
    int code = end_action(&console->own.wizard);
    session_free(&console->own);
    if (console->watch)
        watch_set_detail(console->watch, DETAIL_BRIEF);
    console->watch = NULL;
    console->session = console->pair_list ? &console->pair_list->session : NULL;
    return code;
}

static void carry_out_wishes(Console *console)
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
    bool moves = session->wants_other_level;
    session->wants_refresh = session->wants_repaint = session->wants_other_level = false;
    if (moves && console->watch)
        close_pair(console);
    else if (moves)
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
        carry_out_wishes(console);
    }
}

/* The bell rings at every poll, and most polls change nothing that cannot wait for the clock. */
static bool is_news(const Snapshot *before, const Snapshot *now)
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

static void look_at_pair(Console *console, Arena *arena)
{
    Session *session = console->session;
    watch_set_detail(console->watch, session_detail(session));
    wakeup_clear(watch_wakeup(console->watch));
    const Snapshot *snapshot = watch_snapshot(console->watch);
    console->changed |= is_news(session->live, snapshot);
    session_set_snapshot(session, snapshot);
    session->fleet = console->pair_list->session.fleet;
    console->changed |= wizard_update(&session->wizard, session->pair, console->watch);
    console->changed |= view_state_update_job(session_view_state(session),
                                              session_view_context(session, arena), console->watch);
}

static void look(Console *console, Arena *arena)
{
    console->changed |= pair_list_update(console->pair_list) && !console->watch;
    tend_question(console);
    if (console->watch)
        look_at_pair(console, arena);
}

/* No job is ever started here. */
static void look_back(Console *console)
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
        look_back(console);
    else
        look(console, arena);
    if (console->changed)
        terminal_show(screen_lines(console->session, arena));
    console->changed = false;
    arena_free(arena);
}

/* Gives the signal that ended it, or 0. */
static int run(Console *console)
{
    int ending = 0;
    while (!ending && !console->session->wants_quit) {
        draw(console);
        ending = terminal_wait(console->watch ? watch_wakeup(console->watch) : (Wakeup){-1},
                               console->session->fleet ? PAIR_LIST_INTERVAL
                                                       : SECOND - clock_wall() % SECOND);
        if (!ending)
            read_keys(console);
    }
    return ending;
}

static bool run_on_screen(Console *console, const Theme *theme, int *exit_code, Error *error)
{
    if (!terminal_open(theme, error)) {
        close_pair(console);
        return false;
    }
    int ending = run(console);
    terminal_close();
    int action_code = close_pair(console);
    *exit_code = ending && ending != SIGINT ? 128 + ending : action_code;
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
    Console console = {.replay = replay, .frame_shown = frame, .session = &console.own};
    session_init(&console.own);
    console.own.frames = replay_cursor_frames(replay);
    console.own.frame = frame;
    return run_on_screen(&console, &theme, exit_code, error);
}
