/* Runs any action from the command line: starts the engine, prints its status as it changes, and
 * passes on the operator's answers. */
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "actions/engine/engine.h"
#include "probes/base/shared.h"
#include "tui/cli/commands.h"
#include "tui/console/editor.h"
#include "tui/console/input.h"
#include "tui/console/prompt.h"
#include "views/output/action_status_text.h"
#include "views/screens/action_status.h"

enum { PROMPT_LINES = 4 };

static Wakeup wakeup;
static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
    wakeup_signal(wakeup);
}

/* The first signal cancels the action, so that it can report what state it leaves behind. A second
 * signal kills amqtop. A signal that is ignored, as under nohup, stays ignored. */
static void catch_interrupts(void (*handler)(int))
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction before, once = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND};
        if (sigaction(SIGNALS[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(SIGNALS[i], &once, NULL);
    }
}

static bool read_line(char line[INPUT_LIMIT + 1])
{
    while (!interrupted)
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, SECOND) > 0)
            return read(STDIN_FILENO, line, INPUT_LIMIT) > 0;
    return false;
}

/* A plan that is longer than the terminal has scrolled its summary away by the time of the prompt.
 */
static void repeat_summary(Arena *arena, Printer *printer, const ActionStatus *status)
{
    struct winsize size;
    size_t unused;
    if (!printer->width || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row ||
        action_status_lines(arena, status, printer->width, INT_MAX, &unused).count + PROMPT_LINES <=
            size.ws_row)
        return;
    Panel summary = panel_new(arena, "In short");
    action_status_add_summary(&summary, status->plan, 0);
    printer->begun = true;
    print_panel(printer, &summary);
}

static void ask_operator(Engine *engine, const ActionStatus *status)
{
    const Prompt *prompt = &status->prompt;
    Arena *arena = arena_new();
    Printer printer = printer_for(stderr);
    if (prompt->confirmation && !*prompt->text)
        repeat_summary(arena, &printer, status);
    print_sentence(&printer, (Line){0});
    if (*prompt->text)
        print_sentence(&printer, line_of(arena, STYLE_WARNING, prompt->text));
    print_sentence(&printer, prompt_instruction(arena, prompt));
    fputs("> ", stderr);
    char line[INPUT_LIMIT + 1] = "";
    bool answered = read_line(line);
    if (!answered)
        fputc('\n', stderr);
    line[strcspn(line, "\n")] = '\0';
    engine_answer(engine, prompt, answered ? prompt_normalize_answer(arena, prompt, line) : NULL);
    arena_free(arena);
}

/* Returns the final status, which the caller releases. */
static const ActionStatus *follow_action(Engine *engine, Watch *watch, StatusPrinter *output)
{
    for (;;) {
        wakeup_clear(wakeup);
        const ActionStatus *status = engine_status(engine);
        status_printer_update(output, status);
        if (status->stage == STAGE_ENDED)
            return status;
        if (interrupted && !status->cancelling)
            engine_cancel(engine);
        else if (status->prompt.file && !status->cancelling)
            editor_answer(engine, &status->prompt);
        else if (status->prompt.text && !status->cancelling)
            ask_operator(engine, status);
        else if (watch)
            prompt_answer_on_terminal(watch);
        shared_release(status);
        wait_for(wakeup.fd, POLLIN, deadline_in(SECOND, NULL));
    }
}

static void print_result(const ActionStatus *status, bool json)
{
    Arena *arena = arena_new();
    Printer printer = printer_for(status->error ? stderr : stdout);
    if (status->result == RESULT_USAGE)
        command_fail(status->error);
    else if (status->error || !json)
        print_sentence(&printer, action_status_result_line(arena, status));
    if (json && status->result != RESULT_USAGE)
        action_status_print_json(stdout, status);
    arena_free(arena);
}

static Watch *watch_unless_ended(Engine *engine, const PairConfig *pair)
{
    const ActionStatus *status = engine_status(engine);
    bool needed = pair && status->stage != STAGE_ENDED, can_ask = prompt_possible();
    shared_release(status);
    return needed ? watch_start(pair, (WatchOptions){.ask_ssh = can_ask, .ask_jolokia = can_ask})
                  : NULL;
}

int command_action(const Args *args, const PairConfig *pair)
{
    Request request = args->request;
    request.interactive = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    /* An operator who is asked to confirm must see the plan, even if stdout is redirected. */
    bool to_stderr = args->json || (request.interactive && !isatty(STDOUT_FILENO) &&
                                    !request.confirm && !request.dry_run);
    StatusPrinter output = {printer_for(to_stderr ? stderr : stdout),
                            .terse = args->json && !request.interactive};

    Engine *engine = engine_new(pair, &request);
    Watch *watch = watch_unless_ended(engine, pair);
    wakeup = watch ? watch_wakeup(watch) : wakeup_open();
    catch_interrupts(on_interrupt);
    engine_start(engine, watch, wakeup);
    const ActionStatus *status = follow_action(engine, watch, &output);
    catch_interrupts(SIG_DFL);

    if (output.printer.begun)
        print_sentence(&output.printer, (Line){0});
    fflush(stdout);
    print_result(status, args->json);
    fflush(stdout);
    /* The exit code must report the action's result, even if the output could not be written. */
    clearerr(stdout);
    int code = action_status_exit_code(status);
    shared_release(status);
    engine_free(engine);
    if (watch)
        watch_stop(watch);
    else
        wakeup_close(wakeup);
    return code;
}
