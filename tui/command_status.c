/* `amqtop status`: looks once, prints, and exits by the verdict. */
#include <poll.h>

#include "probes/base/shared.h"
#include "probes/watch/watch.h"
#include "tui/commands.h"
#include "tui/prompt.h"
#include "views/status_json.h"
#include "views/status_text.h"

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

int command_status(const Args *args, const PairConfig *pair)
{
    bool can_ask = prompt_possible();
    Watch *watch =
        watch_start(pair, (WatchOptions){.once = true, .ask_ssh = can_ask, .ask_jolokia = can_ask});
    const Snapshot *snapshot = wait_until_settled(watch);
    (args->json ? status_print_json : status_print_text)(stdout, snapshot);
    int code = snapshot_exit_code(snapshot);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
