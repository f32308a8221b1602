#include "tui/console/console.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "tui/console/keys.h"
#include "tui/console/mouse.h"
#include "tui/console/prompt.h"
#include "tui/console/screen.h"
#include "tui/console/terminal.h"
#include "views/output/action_status_text.h"
#include "views/screens/action_status.h"
#include "views/screens/pairs.h"

enum {
    IDLE_BEFORE_QUESTION = SECOND,
    KEYS_PER_FRAME = 256, /* so that a flood of input cannot stop the screen from updating */
    /* Milliseconds. Each watch signals about a dozen times a second, so the list uses a timer. */
    PAIR_LIST_INTERVAL = 250,
};

/* After an action, the stores that have a scan are scanned again, so that PINNED BY is true. */
typedef struct {
    WallTime since; /* when the action ended */
    size_t next;    /* an index into the catalog's stores */
    Job *job;
} Rescan;

typedef struct {
    PairConfigs pairs;    /* borrowed; empty in a replay */
    Watch **watches;      /* one for each pair */
    Session list_session; /* shows the list of pairs, if there are several */
    Millis list_updated_at;

    ReplayCursor *replay; /* NULL unless this is a replay */
    size_t frame_shown;

    Session pair_session; /* the session of the open pair, or of the replay */
    Session *session;     /* the session on the screen: `pair_session` or `list_session` */
    Watch *watch;         /* of the open pair; NULL in the pair list and in a replay */
    Wakeup news;          /* of `watch` */
    Watch *asking_watch;  /* the watch whose login question is on the screen */

    bool uses_mouse;
    Millis last_key_at; /* keys typed into a login question do not count */
    bool changed;       /* since the last frame */
    Rescan rescan;
} Console;

static void close_question(Session *session)
{
    shared_release(session->question);
    session->question = NULL;
    input_clear(&session->answer);
    terminal_drop_keys();
}

/* Returns the first watch that has a login question, or any watch if none has. */
static Watch *watch_with_question(const Console *console)
{
    for (size_t i = 0; i < console->pairs.count; i++) {
        const Question *question = watch_question(console->watches[i]);
        shared_release(question);
        if (question)
            return console->watches[i];
    }
    return console->watches[0];
}

/* Shows a login question only once the operator has stopped typing. Otherwise keys that were meant
 * for the console could be sent as a password. */
static void update_question(Console *console)
{
    Session *session = console->session;
    if (!session->question)
        console->asking_watch = console->watch ? console->watch : watch_with_question(console);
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
    console->watch = console->watches[index];
    session_init(session);
    session->pair = &console->pairs.items[index];
    console->news = watch_wakeup(console->watch);
    session->news = &console->news;
    session->fleet = console->list_session.fleet;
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
    job_release(console->rescan.job);
    console->rescan = (Rescan){0};
    if (console->watch)
        watch_set_detail(console->watch, DETAIL_BRIEF, false);
    console->watch = NULL;
    console->session = console->replay ? NULL : &console->list_session;
    return code;
}

static size_t pair_under_cursor(const Console *console)
{
    const char *name = console->list_session.tabs[0]->cursor_row.row_id.name;
    size_t index = 0;
    while (index < console->pairs.count && !str_equal(console->pairs.items[index].name, name))
        index++;
    assert(index < console->pairs.count);
    return index;
}

static void handle_requests(Console *console)
{
    Session *session = console->session;
    if (session->wants_refresh && console->watch) {
        watch_refresh(console->watch);
        view_state_restart_job(session_view_state(session));
    } else if (session->wants_refresh) {
        for (size_t i = 0; i < console->pairs.count; i++)
            watch_refresh(console->watches[i]);
    }
    if (session->wants_repaint)
        terminal_repaint();
    bool switches = session->wants_switch_list;
    session->wants_refresh = session->wants_repaint = session->wants_switch_list = false;
    if (switches && console->watch)
        close_pair(console);
    else if (switches)
        open_pair(console, pair_under_cursor(console));
}

static void read_keys(Console *console)
{
    Key key = 0;
    Mouse mouse = {0};
    for (int i = 0;
         i < KEYS_PER_FRAME && !console->session->wants_quit && terminal_read_key(&key, &mouse);
         i++) {
        console->changed = true;
        if (console->session->question) {
            answer_key(console, key);
            continue;
        }
        console->last_key_at = clock_now();
        if (key == PRESS_MOUSE)
            mouse_apply(console->session, mouse);
        else
            keys_press(console->session, key);
        handle_requests(console);
        if (!console->session->live || !console->session->width)
            return; /* another session is shown, and a click needs its first frame */
    }
}

/* Every poll wakes the loop, but most changes can wait for the redraw at the next second. */
static bool needs_redraw(const Snapshot *before, const Snapshot *now)
{
    if (!before || before->wall_at / SECOND != now->wall_at / SECOND)
        return true;
    for (size_t i = 0; i < BROKER_COUNT(now); i++)
        if (before->brokers[i].role != now->brokers[i].role)
            return true;
    return before->verdict != now->verdict || before->contested != now->contested ||
           before->settled != now->settled || before->catalog != now->catalog ||
           before->review != now->review || before->timeline != now->timeline;
}

/* One store at a time, because each scan takes an SSH session. */
static void update_rescan(Rescan *rescan, const Catalog *catalog, Watch *watch)
{
    if (rescan->job && !job_is_done(rescan->job))
        return;
    job_release(rescan->job);
    rescan->job = NULL;
    while (rescan->since && !rescan->job && rescan->next < catalog->stores.count) {
        const Store *store = &catalog->stores.items[rescan->next++];
        if (store->scan && store->scan->scanned_at < rescan->since)
            rescan->job = watch_start_job(
                watch, (JobRequest){&JOB_SCAN, store->broker, .subject = store->directory});
    }
}

static void update_pair(Console *console, Arena *arena)
{
    Session *session = console->session;
    ViewState *state = session_view_state(session);
    watch_set_detail(console->watch, state->in_detail ? DETAIL_FULL : state->view->needs,
                     state->view->shows_clients);
    wakeup_clear(watch_wakeup(console->watch));
    const Snapshot *snapshot = watch_snapshot(console->watch);
    console->changed |= needs_redraw(session->live, snapshot);
    session_set_snapshot(session, snapshot);
    session->fleet = console->list_session.fleet;
    console->changed |= wizard_update(&session->wizard, session->pair, console->watch);
    if (session->wizard.changed_pair) {
        session->wizard.changed_pair = false;
        session_forget_lists(session);
        console->rescan = (Rescan){clock_wall(), .job = console->rescan.job};
    }
    update_rescan(&console->rescan, snapshot->catalog, console->watch);
    console->changed |= session_update_listings(session, arena);
    console->changed |=
        view_state_update_job(state, session_view_context(session, arena), console->watch);
}

/* Rebuilds the fleet if there are several pairs and an update is due. */
static void update_list(Console *console)
{
    if (console->pairs.count < 2 || clock_now() - console->list_updated_at < PAIR_LIST_INTERVAL)
        return;
    console->list_updated_at = clock_now();
    Fleet *fleet = SHARED_NEW(Fleet);
    for (size_t i = 0; i < console->pairs.count; i++)
        fleet_add(fleet, watch_snapshot(console->watches[i]));
    fleet_sort(fleet);

    Session *session = &console->list_session;
    shared_release(session->tabs[0]->job_value);
    session->tabs[0]->job_value = session->fleet = fleet;
    session_set_snapshot(session, shared_retain(fleet->pairs.items[0]));
    console->changed |= !console->watch;
}

static void update_live(Console *console, Arena *arena)
{
    update_list(console);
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

static bool run_event_loop(Console *console, const Theme *theme, int *exit_code, Error *error)
{
    if (!terminal_open(theme, console->uses_mouse, error)) {
        close_pair(console);
        return false;
    }
    int signal_number = 0;
    while (!signal_number && !console->session->wants_quit) {
        draw(console);
        signal_number = terminal_wait(console->watch ? watch_wakeup(console->watch) : (Wakeup){-1},
                                      console->session->fleet ? PAIR_LIST_INTERVAL
                                                              : SECOND - clock_wall() % SECOND);
        if (!signal_number)
            read_keys(console);
    }
    terminal_close();
    int action_code = close_pair(console);
    *exit_code = signal_number && signal_number != SIGINT ? 128 + signal_number : action_code;
    return true;
}

/* Asks for passphrases on the plain terminal, before the console opens. */
static void answer_first_prompts(Watch *watch)
{
    for (;;) {
        wakeup_clear(watch_wakeup(watch));
        if (watch_prompts_done(watch))
            return;
        prompt_answer_on_terminal(watch);
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(SECOND, NULL));
    }
}

bool console_run(PairConfigs pairs, int *exit_code, Error *error)
{
    Theme theme;
    if (!theme_load(pairs.items[0].theme, &theme, error))
        return false;
    Console console = {pairs, xcalloc(pairs.count, sizeof(Watch *)),
                       .session = &console.list_session, .uses_mouse = pairs.items[0].mouse};
    console.list_session.tabs[0] = view_state_open(&VIEW_PAIRS, NULL, (RowId){0});
    for (size_t i = 0; i < pairs.count; i++)
        console.watches[i] =
            watch_start(&pairs.items[i], (WatchOptions){.ask_ssh = true, .ask_jolokia = true});
    for (size_t i = 0; i < pairs.count; i++)
        answer_first_prompts(console.watches[i]);
    if (pairs.count == 1)
        open_pair(&console, 0);
    bool ran = run_event_loop(&console, &theme, exit_code, error);
    session_free(&console.list_session);
    for (size_t i = 0; i < pairs.count; i++)
        watch_stop(console.watches[i]);
    free(console.watches);
    return ran;
}

bool console_replay(ReplayCursor *replay, size_t frame, const char *theme_name, bool use_mouse,
                    int *exit_code, Error *error)
{
    Theme theme;
    if (!theme_load(theme_name, &theme, error))
        return false;
    Console console = {.replay = replay,
                       .frame_shown = frame,
                       .session = &console.pair_session,
                       .uses_mouse = use_mouse};
    session_init(&console.pair_session);
    console.pair_session.frames = replay_cursor_frames(replay);
    console.pair_session.frame = frame;
    return run_event_loop(&console, &theme, exit_code, error);
}
