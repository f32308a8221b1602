#include "tui/console.h"

#include <poll.h>
#include <signal.h>

#include "probes/base/shared.h"
#include "tui/commands.h"
#include "tui/keys.h"
#include "tui/prompt.h"
#include "tui/screen.h"
#include "tui/terminal.h"
#include "views/account.h"
#include "views/account_text.h"

enum {
    QUIET_BEFORE_QUESTION = SECOND,
    KEYS_PER_FRAME = 256, /* so that a flood of input cannot keep the verdict off the screen */
};

typedef struct {
    const PairConfig *pair;
    Watch *watch; /* or, in a replay, */
    Reel *reel;
    size_t frame_shown;
    Bell news;
    Session session;
    Millis last_key_at; /* of those that were not part of an answer */
    bool changed;       /* since the last frame */
} Console;

static void answer_first_prompts(Watch *watch)
{
    for (;;) {
        bell_clear(watch_bell(watch));
        if (watch_prompts_done(watch))
            return;
        prompt_answer_on_terminal(watch);
        wait_for(watch_bell(watch).fd, POLLIN, deadline_in(SECOND, NULL));
    }
}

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
    Session *session = &console->session;
    const Question *shown = session->question, *pending = watch_question(console->watch);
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
    Session *session = &console->session;
    if (key == PRESS_ESCAPE || (key == PRESS_ENTER && *session->answer.text)) {
        watch_answer(console->watch, session->question,
                     key == PRESS_ENTER ? session->answer.text : NULL);
        close_question(session);
    } else {
        input_edit(&session->answer, key);
    }
}

static void carry_out_wishes(Console *console)
{
    Session *session = &console->session;
    if (session->wants_refresh) {
        watch_refresh(console->watch);
        place_forget_job(session_place(session));
    }
    if (session->wants_repaint)
        terminal_repaint();
    session->wants_refresh = session->wants_repaint = false;
}

static void read_keys(Console *console)
{
    Session *session = &console->session;
    Key key = 0;
    for (int i = 0; i < KEYS_PER_FRAME && !session->wants_quit && terminal_read_key(&key); i++) {
        console->changed = true;
        if (session->question) {
            answer_key(console, key);
            continue;
        }
        console->last_key_at = clock_now();
        keys_press(session, key);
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

static void look(Console *console, Arena *arena)
{
    Session *session = &console->session;
    bell_clear(watch_bell(console->watch));
    const Snapshot *snapshot = watch_snapshot(console->watch);
    console->changed |= is_news(session->live, snapshot);
    session_set_snapshot(session, snapshot);
    console->changed |= terminal_measure(&session->width, &session->height);
    tend_question(console);
    console->changed |= wizard_tend(&session->wizard, console->pair, console->watch);
    console->changed |=
        place_tend_job(session_place(session), session_scene(session, arena), console->watch);
}

/* No job is ever started here. */
static void look_back(Console *console)
{
    Session *session = &console->session;
    if (!session->live || console->frame_shown != session->frame)
        session_set_snapshot(session,
                             reel_snapshot(console->reel, session->frames.items[session->frame]));
    console->frame_shown = session->frame;
    console->changed |= terminal_measure(&session->width, &session->height);
}

static void draw(Console *console)
{
    Arena *arena = arena_new();
    if (console->reel)
        look_back(console);
    else
        look(console, arena);
    if (console->changed)
        terminal_show(screen_lines(&console->session, arena));
    console->changed = false;
    arena_free(arena);
}

/* Gives the signal that ended it, or 0. */
static int run(Console *console)
{
    int ending = 0;
    while (!ending && !console->session.wants_quit) {
        draw(console);
        ending = terminal_wait(console->news, SECOND - clock_wall() % SECOND);
        if (!ending)
            read_keys(console);
    }
    return ending;
}

/* Whoever leaves in mid-action has to hear what state things are in. Gives the exit code. */
static int end_action(Wizard *wizard)
{
    if (wizard_is_running(wizard))
        fputs("amqtop: cancelling the action; Ctrl-C again leaves at once\n", stderr);
    const Account *account = wizard_free(wizard);
    if (!account)
        return EXIT_FINE;
    Arena *arena = arena_new();
    Teller teller = {
        .printer = printer_on(stderr), .plan_told = account->plan.count, .steps_listed = true};
    teller_tell(&teller, account);
    print_sentence(&teller.printer, account_ending(arena, account));
    arena_free(arena);
    int code = account_exit_code(account);
    shared_release(account);
    return code;
}

static int run_on_screen(Console *console, const Theme *theme)
{
    Error error = {0};
    if (!terminal_open(theme, &error))
        return command_refuse(error.text);
    session_init(&console->session);
    console->session.pair = console->pair;
    if (console->reel) {
        console->session.frames = reel_frames(console->reel);
        console->session.frame = console->frame_shown;
    }
    int ending = run(console);
    terminal_close();
    int code = end_action(&console->session.wizard);
    session_free(&console->session);
    return ending && ending != SIGINT ? 128 + ending : code;
}

int console_run(const PairConfig *pair)
{
    Error error = {0};
    Theme theme;
    if (!theme_load(pair->theme, &theme, &error))
        return command_refuse(error.text);
    Watch *watch = watch_start(pair, (WatchOptions){.ask_ssh = true, .ask_jolokia = true});
    answer_first_prompts(watch);
    int exit_code = run_on_screen(&(Console){pair, watch, .news = watch_bell(watch)}, &theme);
    watch_stop(watch);
    return exit_code;
}

int console_replay(Reel *reel, size_t frame, const char *theme_name)
{
    Error error = {0};
    Theme theme;
    if (!theme_load(theme_name, &theme, &error))
        return command_refuse(error.text);
    Console console = {.reel = reel, .frame_shown = frame, .news = bell_open()};
    int exit_code = run_on_screen(&console, &theme);
    bell_close(console.news);
    return exit_code;
}
