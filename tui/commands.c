#include "tui/commands.h"

#include <unistd.h>

#include "tui/console.h"
#include "views/text.h"

int command_refuse(const char *message)
{
    fputs("amqtop: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

int command_console(const Args *args, const PairConfig *pair)
{
    if (args->json)
        return command_refuse("the console has no JSON; use amqtop status --json");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_refuse("the console needs a terminal; without one, use amqtop status");
    return console_run(pair);
}
