/* Serves /metrics and /status. The server has no thread: its owner polls one descriptor, and then
 * calls server_run(). A slow client blocks neither call. */
#ifndef AMQTOP_TUI_DAEMON_SERVER_H
#define AMQTOP_TUI_DAEMON_SERVER_H

#include "probes/base/error.h"
#include "probes/model/fleet.h"

typedef struct Server Server;

typedef struct {
    /* Gives the latest snapshot of each pair, in a fleet that the server releases. */
    const Fleet *(*fleet)(void *context);
    void *context;
    bool all; /* /status is as `status --all --json`, even for one pair */
} ServerSource;

/* `address` is PORT, ADDRESS:PORT or [ADDRESS]:PORT. Without an address it is 127.0.0.1. */
Server *server_open(const char *address, ServerSource source, Error *error);
void server_close(Server *server); /* takes NULL */

const char *server_url(const Server *server); /* borrowed; such as http://127.0.0.1:9417 */

int server_fd(const Server *server);
Millis server_timeout(const Server *server); /* server_run() is due after this, at the latest */
void server_run(Server *server);

#endif
