#include "tui/console/terminal.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "tui/console/signals.h"

enum { ESCAPE_DELAY_MS = 25 };

typedef struct {
    attr_t attributes;
    short pair;
} Pen;

static SCREEN *screen;
static Pen pens[2][STYLE_COUNT]; /* by whether it is under the cursor, then by style */

_Static_assert(2 * STYLE_COUNT < 64, "a terminal of 8 colours has only 64 pairs");

static Palette palette_of_terminal(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return PALETTE_NONE;
    /* With direct colour, a number above 7 is red, green and blue, not a place in the palette. */
    return COLORS >= 256 && tigetflag("RGB") <= 0 ? PALETTE_256 : PALETTE_8;
}

static attr_t attributes_of(Appearance look)
{
    return (look.attributes & ATTRIBUTE_BOLD ? A_BOLD : 0) |
           (look.attributes & ATTRIBUTE_DIM ? A_DIM : 0) |
           (look.attributes & ATTRIBUTE_UNDERLINE ? A_UNDERLINE : 0) |
           (look.attributes & ATTRIBUTE_REVERSE ? A_REVERSE : 0);
}

static void make_pens(const Theme *theme)
{
    Palette palette = palette_of_terminal();
    short pair = 0;
    for (int under_cursor = 0; under_cursor < 2; under_cursor++)
        for (Style style = 0; style < STYLE_COUNT; style++) {
            Appearance look = theme_appearance(theme, palette, style, under_cursor);
            if (palette != PALETTE_NONE)
                init_pair(++pair, (short)look.foreground, (short)look.background);
            pens[under_cursor][style] = (Pen){attributes_of(look), pair};
        }
}

/* What endwin() would send, worked out now because a signal handler cannot call it. */
static void prepare_farewell(void)
{
    static const char *const CAPABILITIES[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    Buf farewell = {0};
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        const char *sequence = tigetstr(CAPABILITIES[i]);
        buf_add_text(&farewell, sequence ? sequence : "");
    }
    signals_set_reset_sequence(buf_text(&farewell));
    buf_free(&farewell);
}

static bool can_move_cursor(void)
{
    if (setupterm(NULL, STDOUT_FILENO, &(int){0}) != OK)
        return false;
    bool can = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can;
}

/* A stray Ctrl-S would freeze the screen on a verdict that then grows old. */
static void ignore_flow_control(void)
{
    struct termios modes;
    if (tcgetattr(STDOUT_FILENO, &modes) != 0)
        return;
    modes.c_iflag &= ~(tcflag_t)IXON;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    def_prog_mode();
}

bool terminal_open(const Theme *theme, Error *error)
{
    signals_begin(
        STDOUT_FILENO); /* first, or curses would put in its own handlers, which are not safe */
    screen = can_move_cursor() ? newterm(NULL, stdout, stdin) : NULL;
    if (!screen) {
        signals_end();
        const char *type = getenv("TERM");
        return FAIL(error, ERROR_FAILED,
                    "cannot draw on a terminal of type \"%s\"; set TERM=xterm-256color, or use "
                    "`amqtop status`",
                    type ? type : "");
    }
    prepare_farewell();
    ignore_flow_control();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    make_pens(theme);
    return true;
}

void terminal_close(void)
{
    if (!isendwin()) {
        flushinp(); /* the rest of a password must not reach the shell */
        endwin();
    }
    delscreen(screen);
    signals_end();
}

/* Left to itself, curses would believe an exported LINES or COLUMNS over the terminal. */
bool terminal_measure(int *width, int *height)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        terminal_repaint();
    }
    bool changed = *width != COLS || *height != LINES || isendwin();
    *width = COLS;
    *height = LINES;
    return changed;
}

void terminal_show(Lines rows)
{
    if (signals_was_stopped()) /* the rows are from before the stop */
        return;
    if (isendwin())
        keypad(stdscr, TRUE); /* curses would wait for the next key, and then misread it */
    erase();
    /* To fill the last cell, curses reads the one to its left, even if there is none. */
    for (size_t y = 0; COLS > 1 && y < rows.count; y++) {
        move((int)y, 0);
        FOR_EACH (const TextSpan, span, rows.items[y]) {
            Pen pen = pens[span->under_cursor][span->style];
            wattr_set(stdscr, pen.attributes, pen.pair, NULL);
            addstr(span->text);
        }
    }
    refresh();
}

void terminal_repaint(void)
{
    clearok(stdscr, TRUE);
}

/* The shell has had the terminal meanwhile, so the next frame sets it up anew. That frame must not
 * be made in the background, where it would wait for `fg` and grow old. */
static int come_back(void)
{
    int ending = signals_await_foreground();
    if (!ending && !isendwin())
        endwin();
    return ending;
}

int terminal_wait(Wakeup news, Millis timeout)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                           {.fd = news.fd, .events = POLLIN}};
    int ending = signals_poll(fds, COUNT_OF(fds), timeout);
    if (ending == SIGTSTP) {
        endwin(); /* until the next frame, which is made from fresh evidence */
        ending = signals_suspend();
    }
    if (!ending && signals_was_stopped())
        ending = come_back();
    return !ending && fds[0].revents & (POLLHUP | POLLERR | POLLNVAL) ? SIGHUP : ending;
}

static Key named_key(wint_t code)
{
    static const struct {
        wint_t code;
        Key key;
    } NAMED[] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    for (size_t i = 0; i < COUNT_OF(NAMED); i++)
        if (NAMED[i].code == code)
            return NAMED[i].key;
    return PRESS_OTHER;
}

bool terminal_read_key(Key *key)
{
    if (isendwin())
        return false;
    wint_t code = 0;
    int kind = get_wch(&code);
    *key = kind == KEY_CODE_YES ? named_key(code) : (Key)code;
    return kind != ERR;
}

void terminal_drop_keys(void)
{
    flushinp();
}
