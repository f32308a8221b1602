/* Unix sockets, and I/O on any socket that never blocks past a deadline. The caller closes every
 * descriptor that these functions return. */
#ifndef AMQTOP_LINK_SOCKET_H
#define AMQTOP_LINK_SOCKET_H

#include <poll.h>
#include <sys/socket.h>

#include "probes/base/buf.h"
#include "probes/base/wait.h"

enum { SOCKET_CHUNK = 64 * 1024, TOKEN_SIZE = 40 };

/* Makes an unguessable token: "amqtop-" and 128 random bits in hex. */
void token_make(char token[TOKEN_SIZE]);

void socket_pair(int ends[2]);
void socket_close(int *fd); /* sets `*fd` to -1; does nothing if it already is */

/* Listens under a new abstract name, which leaves no file behind. Any local user can connect, so
 * the caller must check `peer`. socket_accept() gives -1 if no connection is waiting. */
int socket_listen(char name[TOKEN_SIZE]);
int socket_accept(int listener, struct ucred *peer);

/* The same under a path that only this process can use, /proc/self/fd/N with `*file` as N. The
 * socket's file is in /tmp only for a moment. Gives -1 if /tmp or /proc cannot be used. */
int socket_listen_on_path(char path[TOKEN_SIZE], int *file);

int socket_connect(const char *path); /* -1 if it fails; a leading @ marks an abstract name */

/* Appends up to `limit` bytes, without waiting. False at end of file or on an error. */
bool socket_receive(int fd, Buf *into, size_t limit);

/* Sends as much as fits without waiting, and removes that from `from`. False on an error. */
bool socket_send(int fd, Buf *from);

bool socket_receive_all(int fd, Buf *into, size_t length, Deadline deadline);
bool socket_send_all(int fd, const void *bytes, size_t length, Deadline deadline);

/* A frame is a 32-bit length and that many bytes. Receiving replaces `message`. */
bool socket_send_frame(int fd, const Buf *message, Deadline deadline);
bool socket_receive_frame(int fd, Buf *message, Deadline deadline);

typedef ARRAY(struct pollfd) PollSet; /* poll_set_add() grows it on the heap */

void poll_set_add(PollSet *set, int fd, int events);
void poll_set_wait(PollSet *set, Millis timeout);

#endif
