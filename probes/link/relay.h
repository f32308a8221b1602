/* Passes the output of another process on to a stream. That process reads the stream's input
 * directly from the stream's socket. It cannot write there too: at the end of its output it would
 * only close its own copy of the socket, and the reader would see no end of file. */
#ifndef AMQTOP_LINK_RELAY_H
#define AMQTOP_LINK_RELAY_H

#include "probes/link/stream.h"

typedef struct {
    Stream *stream;
    int output, errors; /* this side of the process's stdout and stderr */
    bool has_output;    /* something has been passed on */
} Relay;

/* Sets `streams` to the process's stdin, stdout and stderr. The caller closes the last two once
 * the process has them. */
Relay relay_open(Stream *stream, int streams[3]);
void relay_close(Relay *relay); /* does not end the stream */

/* Moves what it can without waiting. False once all output has been passed on. */
bool relay_advance(Relay *relay);
void relay_add_to_poll(const Relay *relay, PollSet *set);

#endif
