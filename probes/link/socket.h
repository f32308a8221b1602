/* Sockets within this machine, and I/O on any socket that never blocks past a deadline. Every
 * descriptor that is returned is the caller's to close. */
#ifndef AMQTOP_LINK_SOCKET_H
#define AMQTOP_LINK_SOCKET_H

#include <poll.h>
#include <sys/socket.h>

#include "probes/base/buf.h"
#include "probes/base/wait.h"

enum { SOCKET_CHUNK = 64 * 1024, TOKEN_SIZE = 40 };

/* A word that nobody could guess. */
void token_make(char token[TOKEN_SIZE]);

void socket_pair(int ends[2]);
void socket_close(int *fd); /* unless it is -1, which it becomes */

/* Listens under a new abstract name, which leaves no file behind. Anyone on this machine can
 * connect, so the caller checks `peer`. Accepting gives -1 if nobody waits. */
int socket_listen(char name[TOKEN_SIZE]);
int socket_accept(int listener, struct ucred *peer);

int socket_connect(const char *path); /* -1 if it fails; a leading @ marks an abstract name */

/* Adds what is waiting, up to `limit` bytes. False once the other side has ended. */
bool socket_receive(int fd, Buf *into, size_t limit);

/* Sends what there is room for, and drops that from `from`. False if the other side has gone. */
bool socket_send(int fd, Buf *from);

bool socket_receive_all(int fd, Buf *into, size_t length, Deadline deadline);
bool socket_send_all(int fd, const void *bytes, size_t length, Deadline deadline);

/* One message on a local socket, as a string. Receiving replaces `message`. */
bool socket_send_frame(int fd, const Buf *message, Deadline deadline);
bool socket_receive_frame(int fd, Buf *message, Deadline deadline);

/* poll(2) on a set that is built anew for each wait. */
typedef struct {
    struct pollfd *items;
    size_t count;
} Watchlist;

size_t watchlist_add(Watchlist *list, int fd, int events); /* gives its index */
void watchlist_wait(Watchlist *list, Millis patience);
void watchlist_free(Watchlist *list);

#endif
