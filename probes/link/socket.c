#include "probes/link/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "probes/base/bytes.h"

enum { MAX_FRAME_BYTES = 256 * 1024 };
enum { LOCAL_SOCKET = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

static _Noreturn void out_of_sockets(void)
{
    fatal("cannot make a socket: %s; raise `ulimit -n`", strerror(errno));
}

void token_make(char token[TOKEN_SIZE])
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof bits) != 0)
        fatal("cannot get random bytes: %s", strerror(errno));
    snprintf(token, TOKEN_SIZE, "amqtop-%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

void socket_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        out_of_sockets();
}

void socket_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Gives the address's length, or 0 if the path does not fit. */
static socklen_t address_of(const char *path, struct sockaddr_un *address)
{
    size_t length = strlen(path);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (length >= sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path, path, length);
    if (path[0] == '@')
        address->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

static int listen_at(const char *path)
{
    struct sockaddr_un address;
    socklen_t length = address_of(path, &address);
    int fd = socket(AF_UNIX, LOCAL_SOCKET, 0);
    if (fd < 0)
        out_of_sockets();
    if (bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, SOMAXCONN) != 0)
        socket_close(&fd);
    return fd;
}

int socket_listen(char name[TOKEN_SIZE])
{
    char path[TOKEN_SIZE + 1];
    token_make(name);
    snprintf(path, sizeof path, "@%s", name);
    int fd = listen_at(path);
    if (fd < 0)
        out_of_sockets();
    return fd;
}

int socket_listen_on_path(char path[TOKEN_SIZE], int *file)
{
    char token[TOKEN_SIZE], temporary[sizeof "/tmp/" + TOKEN_SIZE];
    token_make(token);
    snprintf(temporary, sizeof temporary, "/tmp/%s", token);
    int fd = listen_at(temporary);
    *file = open(temporary, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    unlink(temporary);
    snprintf(path, TOKEN_SIZE, "/proc/self/fd/%d", *file);
    if (fd < 0 || access(path, W_OK) != 0) {
        socket_close(&fd);
        socket_close(file);
    }
    return fd;
}

int socket_accept(int listener, struct ucred *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    socklen_t size = sizeof *peer;
    if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) != 0)
        socket_close(&fd);
    return fd;
}

int socket_connect(const char *path)
{
    struct sockaddr_un address;
    socklen_t length = address_of(path, &address);
    int fd = socket(AF_UNIX, LOCAL_SOCKET, 0);
    if (fd < 0)
        out_of_sockets();
    if (connect(fd, (struct sockaddr *)&address, length) != 0)
        socket_close(&fd);
    return fd;
}

bool socket_receive(int fd, Buf *into, size_t limit)
{
    char bytes[SOCKET_CHUNK];
    ssize_t length = recv(fd, bytes, limit < sizeof bytes ? limit : sizeof bytes, MSG_DONTWAIT);
    if (length > 0)
        buf_add(into, bytes, (size_t)length);
    return length > 0 || (length < 0 && errno == EAGAIN);
}

/* Gives the number of bytes sent, or -1 on an error. */
static ssize_t send_some(int fd, const void *bytes, size_t length)
{
    ssize_t sent = length ? send(fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    return sent < 0 && errno == EAGAIN ? 0 : sent;
}

bool socket_send(int fd, Buf *from)
{
    ssize_t sent = send_some(fd, from->data, from->length);
    if (sent > 0)
        buf_drop_front(from, (size_t)sent);
    return sent >= 0;
}

bool socket_receive_all(int fd, Buf *into, size_t length, Deadline deadline)
{
    for (size_t end = into->length + length; into->length < end;)
        if (wait_for(fd, POLLIN, deadline) != WAIT_READY ||
            !socket_receive(fd, into, end - into->length))
            return false;
    return true;
}

bool socket_send_all(int fd, const void *bytes, size_t length, Deadline deadline)
{
    for (size_t done = 0; done < length;) {
        ssize_t sent = send_some(fd, (const char *)bytes + done, length - done);
        if (sent < 0 || (sent == 0 && wait_for(fd, POLLOUT, deadline) != WAIT_READY))
            return false;
        done += (size_t)sent;
    }
    return true;
}

bool socket_send_frame(int fd, const Buf *message, Deadline deadline)
{
    uint32_t length = htonl((uint32_t)message->length);
    return socket_send_all(fd, &length, sizeof length, deadline) &&
           socket_send_all(fd, message->data, message->length, deadline);
}

bool socket_receive_frame(int fd, Buf *message, Deadline deadline)
{
    buf_clear(message);
    if (!socket_receive_all(fd, message, sizeof(uint32_t), deadline))
        return false;
    ByteSpan header = bytes_of(message);
    size_t length = bytes_take_u32(&header);
    buf_clear(message);
    return length <= MAX_FRAME_BYTES && socket_receive_all(fd, message, length, deadline);
}

void poll_set_add(PollSet *set, int fd, int events)
{
    *HEAP_PUSH(*set) = (struct pollfd){fd, (short)events, 0};
}

void poll_set_wait(PollSet *set, Millis timeout)
{
    if (poll(set->items, set->count, (int)timeout) < 0 && errno != EINTR)
        fatal("poll failed: %s", strerror(errno));
}
