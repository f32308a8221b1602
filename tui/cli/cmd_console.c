/* `amqtop` with no command: opens the live console. */
#include <unistd.h>

#include "tui/cli/commands.h"
#include "tui/console/console.h"

int command_console(const Args *args, const PairConfig *pair)
{
    (void)pair;
    if (args->json)
        return command_fail("the console has no JSON; use amqtop status --json");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_fail("the console needs a terminal; without one, use amqtop status");
    Error error = {0};
    int exit_code = 0;
    size_t max_pairs = command_max_pairs();
    if (args->pairs.count > max_pairs)
        error_set(&error, ERROR_TOO_LARGE, "the console can watch %zu pairs here, not %zu; %s",
                  max_pairs, args->pairs.count,
                  max_pairs < MAX_PAIRS ? "raise ulimit -Hn, or use --pair" : "use --pair");
    else if (console_run(args->pairs, &exit_code, &error))
        return exit_code;
    return command_fail(error.text);
}
