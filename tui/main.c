#include <errno.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>

#include "probes/base/debug_log.h"
#include "probes/base/str.h"
#include "probes/link/ssh.h"
#include "tui/cli/args.h"
#include "tui/cli/command_table.h"
#include "tui/cli/usage.h"
#include "tui/console/theme.h"
#include "tui/version.h"

static void prepare_process(void)
{
    /* Set only LC_CTYPE, so that numbers, dates and messages stay as scripts expect them. */
    setlocale(LC_CTYPE, "");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* exceeding a file size limit then fails like a full disk */

#ifdef __GLIBC__
    /* By default glibc gives each thread its own heap, which stays as large as the largest response
     * that the thread has ever read. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    /* A lower threshold would make each frame fault its pages in again. */
    mallopt(M_TRIM_THRESHOLD, 2 * 1024 * 1024);
#endif
}

/* Returns the name of the command or action, or NULL for the console. */
static const char *command_name(const Args *args)
{
    const Action *action = args->request.action;
    return action ? action->name : args->command ? args->command->name : NULL;
}

/* Every command refuses a wrong theme on its command line. One in the config file stops only the
 * console, so that a lost theme file cannot silence the checks that cron runs. */
static bool check_theme(const Args *args, Error *error)
{
    Theme theme;
    FOR_EACH (const char *, setting, args->config.overrides) {
        const char *name = str_after(*setting, "theme=");
        if (name &&
            !theme_load(args->pairs.count ? args->pairs.items[0].theme : name, &theme, error))
            return false;
    }
    return true;
}

/* The arguments are not logged: an override or a selector may contain a secret. */
static bool start_debug_log(const Args *args, Error *error)
{
    if (args->debug_log && !debug_log_open(args->debug_log, error))
        return false;
    const char *name = command_name(args);
    debug_log((DebugEvent){.kind = "start"}, "amqtop %s %s", VERSION, name ? name : "console");
    return true;
}

static int run(Arena *arena, Strings words)
{
    Args args;
    Error error = {0};
    if (!args_parse(arena, words, &args, &error) || !start_debug_log(&args, &error))
        return command_fail(error.text);
    if (args.help)
        usage_print_help(arena, command_name(&args));
    else if (args.version)
        printf("amqtop %s\n", VERSION);
    else if ((args.needs_no_pair || command_load_pairs(arena, &args, &args.pairs, &error)) &&
             check_theme(&args, &error))
        return args.run(&args, args.pairs.items);
    else
        return command_fail(error.text);
    return 0;
}

int main(int count, char **arguments)
{
    /* Must come first: link_init() does not return if ssh started amqtop as its askpass helper. */
    link_init();
    prepare_process();
    Arena *arena = arena_new();
    Strings words = {0};
    for (int i = 1; i < count; i++)
        *ARRAY_PUSH(arena, words) = arguments[i];

    Millis started = clock_now();
    int code = run(arena, words);
    errno = EIO;
    /* A reader that closes the pipe early, such as head, is not a failure. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        code = command_fail(arena_printf(arena, "cannot write the output: %s", strerror(errno)));
    debug_log((DebugEvent){"exit", .started = started}, "code %d", code);
    arena_free(arena);
    link_done();
    return code;
}
