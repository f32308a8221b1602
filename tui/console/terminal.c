#include "tui/console/terminal.h"

#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "tui/console/signals.h"

enum { ESCAPE_DELAY_MS = 25, MOUSE_REPORT_DELAY_MS = 200, DOUBLE_CLICK_MS = 400 };

/* The mouse is not left to curses, which follows the terminal's description. That of tmux names
 * only the X10 form of a report, which ends at column 223. Mode 1000 asks for presses and releases,
 * and mode 1006 for the SGR form. A terminal that lacks mode 1006 sends the X10 form. */
static const char MOUSE_ON[] = "\033[?1006h\033[?1000h", MOUSE_OFF[] = "\033[?1000l\033[?1006l";
enum { KEY_SGR_MOUSE = 0x7000, KEY_X10_MOUSE }; /* above all the key codes of curses */

typedef struct {
    attr_t attributes;
    short pair;
} Pen;

static SCREEN *screen;
static bool has_mouse_reports;
static Pen pens[2][STYLE_COUNT]; /* indexed by "under the cursor", then by style */

_Static_assert(2 * STYLE_COUNT < 64, "a terminal of 8 colours has only 64 pairs");

static Palette palette_of_terminal(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return PALETTE_NONE;
    /* On a direct-colour terminal, a number above 7 is an RGB value, not a palette index. */
    return COLORS >= 256 && tigetflag("RGB") <= 0 ? PALETTE_256 : PALETTE_8;
}

static attr_t attributes_of(Appearance appearance)
{
    return (appearance.attributes & ATTRIBUTE_BOLD ? A_BOLD : 0) |
           (appearance.attributes & ATTRIBUTE_DIM ? A_DIM : 0) |
           (appearance.attributes & ATTRIBUTE_UNDERLINE ? A_UNDERLINE : 0) |
           (appearance.attributes & ATTRIBUTE_REVERSE ? A_REVERSE : 0);
}

static void make_pens(const Theme *theme)
{
    Palette palette = palette_of_terminal();
    short pair = 0;
    for (int under_cursor = 0; under_cursor < 2; under_cursor++)
        for (Style style = 0; style < STYLE_COUNT; style++) {
            Appearance appearance = theme_appearance(theme, palette, style, under_cursor);
            if (palette != PALETTE_NONE)
                init_pair(++pair, (short)appearance.foreground, (short)appearance.background);
            pens[under_cursor][style] = (Pen){attributes_of(appearance), pair};
        }
}

/* Collects what endwin() would send, because a signal handler cannot call endwin(). */
static void prepare_reset_sequence(void)
{
    static const char *const CAPABILITIES[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    Buf sequences = {0};
    buf_add_text(&sequences, has_mouse_reports ? MOUSE_OFF : "");
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        const char *sequence = tigetstr(CAPABILITIES[i]);
        buf_add_text(&sequences, sequence ? sequence : "");
    }
    signals_set_reset_sequence(buf_text(&sequences));
    buf_free(&sequences);
}

static bool can_move_cursor(void)
{
    if (setupterm(NULL, STDOUT_FILENO, &(int){0}) != OK)
        return false;
    bool can = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can;
}

/* An accidental Ctrl-S would freeze the screen, and leave an outdated verdict on it. */
static void ignore_flow_control(void)
{
    struct termios modes;
    if (tcgetattr(STDOUT_FILENO, &modes) != 0)
        return;
    modes.c_iflag &= ~(tcflag_t)IXON;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    def_prog_mode();
}

static void set_mouse_mode(const char *sequence)
{
    if (has_mouse_reports)
        (void)!write(STDOUT_FILENO, sequence, strlen(sequence));
}

static void define_mouse_keys(void)
{
    define_key(NULL, KEY_MOUSE);
    define_key("\033[<", KEY_SGR_MOUSE);
    define_key("\033[M", KEY_X10_MOUSE);
}

bool terminal_open(const Theme *theme, bool use_mouse, Error *error)
{
    /* This must come first, or curses would install its own handlers, which are not signal-safe. */
    signals_begin(STDOUT_FILENO);
    screen = can_move_cursor() ? newterm(NULL, stdout, stdin) : NULL;
    if (!screen) {
        signals_end();
        const char *type = getenv("TERM");
        return FAIL(error, ERROR_FAILED,
                    "cannot draw on a terminal of type \"%s\"; set TERM=xterm-256color, or use "
                    "`amqtop status`",
                    type ? type : "");
    }
    has_mouse_reports = use_mouse && tigetstr("kmous");
    prepare_reset_sequence();
    ignore_flow_control();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    make_pens(theme);
    if (has_mouse_reports)
        define_mouse_keys();
    set_mouse_mode(MOUSE_ON);
    return true;
}

void terminal_leave(void)
{
    if (isendwin())
        return;
    set_mouse_mode(MOUSE_OFF);
    endwin();
}

void terminal_close(void)
{
    if (!isendwin())
        flushinp(); /* the rest of a password must not reach the shell */
    terminal_leave();
    delscreen(screen);
    signals_end();
}

/* Asks the terminal for its size, because curses would prefer an exported LINES or COLUMNS. */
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
    if (signals_was_stopped()) /* the rows were made before the stop, and are outdated */
        return;
    if (isendwin()) {
        /* Otherwise curses restores keypad mode only after the next key, which it then misreads. */
        keypad(stdscr, TRUE);
        set_mouse_mode(MOUSE_ON);
    }
    erase();
    /* To fill the last cell, curses reads the cell to its left, which does not exist in a window
     * one cell wide. */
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

/* The shell has used the terminal meanwhile, so the next frame must set it up again. That frame
 * waits for the foreground, or else it would block until `fg`, and then show outdated data. */
static int resume_after_stop(void)
{
    int signal_number = signals_await_foreground();
    if (!signal_number)
        terminal_leave();
    return signal_number;
}

int terminal_wait(Wakeup wakeup, Millis timeout)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                           {.fd = wakeup.fd, .events = POLLIN}};
    int signal_number = signals_poll(fds, COUNT_OF(fds), timeout);
    if (signal_number == SIGTSTP) {
        terminal_leave(); /* the next frame restarts curses, with a new snapshot */
        signal_number = signals_suspend();
    }
    if (!signal_number && signals_was_stopped())
        signal_number = resume_after_stop();
    bool hung_up = fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
    return !signal_number && hung_up ? SIGHUP : signal_number;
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
        {KEY_SGR_MOUSE, PRESS_MOUSE},
        {KEY_X10_MOUSE, PRESS_MOUSE},
    };
    for (size_t i = 0; i < COUNT_OF(NAMED); i++)
        if (NAMED[i].code == code)
            return NAMED[i].key;
    return PRESS_OTHER;
}

typedef struct {
    int button, x, y; /* as xterm numbers them; the cell is counted from 1 */
} MouseReport;

enum { BUTTON_LEFT = 0, BUTTON_RELEASED = 3, BUTTON_WHEEL_UP = 64, BUTTON_WHEEL_DOWN = 65 };

/* Reads "BUTTON;X;Y", and then M for a press or m for a release. */
static MouseReport read_sgr_report(void)
{
    int numbers[3] = {0}, last = ';';
    for (size_t i = 0; i < COUNT_OF(numbers) && last == ';'; i++)
        while ((last = getch()) >= '0' && last <= '9' && numbers[i] < SHRT_MAX)
            numbers[i] = numbers[i] * 10 + last - '0';
    return (MouseReport){last == 'M' ? numbers[0] : BUTTON_RELEASED, numbers[1], numbers[2]};
}

/* Reads three bytes, each a number plus 32. */
static MouseReport read_x10_report(void)
{
    int button = getch() - ' ', x = getch() - ' ', y = getch() - ' ';
    return (MouseReport){button, x, y};
}

static bool repeats_click(Mouse click)
{
    static Mouse first;
    static Millis first_at;
    bool repeats = first_at && clock_now() - first_at < DOUBLE_CLICK_MS && first.x == click.x &&
                   first.y == click.y;
    first = click;
    first_at = repeats ? 0 : clock_now();
    return repeats;
}

static Mouse read_mouse(wint_t form)
{
    timeout(MOUSE_REPORT_DELAY_MS); /* the rest of a report must not be taken for keys */
    MouseReport report = form == KEY_SGR_MOUSE ? read_sgr_report() : read_x10_report();
    nodelay(stdscr, TRUE);
    Mouse mouse = {MOUSE_OTHER, report.x - 1, .y = report.y - 1};
    if (report.button == BUTTON_WHEEL_UP || report.button == BUTTON_WHEEL_DOWN)
        mouse.button = report.button == BUTTON_WHEEL_UP ? MOUSE_WHEEL_UP : MOUSE_WHEEL_DOWN;
    else if (report.button == BUTTON_LEFT && mouse.x >= 0 && mouse.y >= 0)
        mouse.button = MOUSE_LEFT;
    mouse.repeats = mouse.button == MOUSE_LEFT && repeats_click(mouse);
    return mouse;
}

bool terminal_read_key(Key *key, Mouse *mouse)
{
    if (isendwin())
        return false;
    wint_t code = 0;
    int kind = get_wch(&code);
    *key = kind == KEY_CODE_YES ? named_key(code) : (Key)code;
    if (*key == PRESS_MOUSE)
        *mouse = read_mouse(code);
    return kind != ERR;
}

void terminal_drop_keys(void)
{
    flushinp();
}
