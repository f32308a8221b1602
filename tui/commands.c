#include "tui/commands.h"

#include <poll.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "tui/console.h"
#include "tui/prompt.h"
#include "views/text.h"

/* A snapshot can settle by time alone, which rings no bell. */
enum { LOOK_AGAIN_AFTER = 100 };

static const Snapshot *wait_until_settled(Watch *watch)
{
    Bell bell = watch_bell(watch);
    for (;;) {
        bell_clear(bell);
        prompt_answer_on_terminal(watch);
        const Snapshot *snapshot = watch_snapshot(watch);
        if (snapshot->settled)
            return snapshot;
        shared_release(snapshot);
        wait_for(bell.fd, POLLIN, deadline_in(LOOK_AGAIN_AFTER, NULL));
    }
}

Watch *command_look(const PairConfig *pair, WatchOptions options, const Snapshot **settled)
{
    options.once = true;
    options.ask_ssh = options.ask_jolokia = prompt_possible();
    Watch *watch = watch_start(pair, options);
    *settled = wait_until_settled(watch);
    return watch;
}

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
