#include "probes/link/relay.h"

Relay relay_open(Stream *stream, int streams[3])
{
    int output[2], errors[2];
    socket_pair(output);
    socket_pair(errors);
    streams[0] = stream_fd(stream);
    streams[1] = output[1];
    streams[2] = errors[1];
    return (Relay){stream, .output = output[0], .errors = errors[0]};
}

void relay_close(Relay *relay)
{
    socket_close(&relay->output);
    socket_close(&relay->errors);
}

bool relay_advance(Relay *relay)
{
    char bytes[SOCKET_CHUNK];
    ssize_t length = -1;
    if (stream_flush(relay->stream))
        length = recv(relay->output, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length > 0 && !relay->has_output)
        stream_mark_open(relay->stream);
    if (length > 0)
        stream_deliver(relay->stream, bytes, (size_t)length);
    relay->has_output |= length > 0;
    bool finished = length == 0;
    length = relay->errors < 0 ? -1 : recv(relay->errors, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length > 0)
        stream_add_stderr(relay->stream, bytes, (size_t)length);
    if (length == 0)
        socket_close(&relay->errors);
    return !finished || length > 0;
}

void relay_add_to_poll(const Relay *relay, PollSet *set)
{
    bool backed_up = stream_is_backed_up(relay->stream);
    poll_set_add(set, stream_fd(relay->stream), backed_up ? POLLOUT : 0);
    poll_set_add(set, backed_up ? -1 : relay->output, POLLIN);
    poll_set_add(set, relay->errors, POLLIN);
}
