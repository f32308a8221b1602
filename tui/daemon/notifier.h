/* `amqtop watch` is a daemon. Its main thread (cli/cmd_watch.c) handles the signals and the HTTP
 * server (server.h). Each pair has a Watch, as in the console, and a notifier.
 *
 * The notifier is a thread that takes a snapshot whenever the watch has news. It logs the notices
 * that are due, and starts their deliveries. It never waits for a receiver. */
#ifndef AMQTOP_TUI_DAEMON_NOTIFIER_H
#define AMQTOP_TUI_DAEMON_NOTIFIER_H

#include "probes/watch/watch.h"

typedef struct Notifier Notifier;

/* Borrows `pair` and `watch` until notifier_join(). Nobody else may clear the watch's wakeup. */
Notifier *notifier_start(const PairConfig *pair, Watch *watch);

/* Asks the thread to end. It gives running deliveries a moment, and saves what is undelivered. */
void notifier_stop(Notifier *notifier);
void notifier_join(Notifier *notifier); /* frees the notifier */

#endif
