#include "probes/link/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "probes/link/socket.h"

enum { CONNECT_TIMEOUT = 5 * SECOND };

/* getaddrinfo() cannot be interrupted, so it runs on a detached thread that the caller can
 * abandon. Whichever of the two finishes last frees the Lookup. */
typedef struct {
    Arena *arena;
    const char *host;
    int family;
    Wakeup done;
    atomic_int references;
    atomic_bool finished;
    int failure;
    Strings addresses;
} Lookup;

static void release(Lookup *lookup)
{
    if (--lookup->references)
        return;
    wakeup_close(lookup->done);
    arena_free(lookup->arena);
}

static void *lookup_thread(void *argument)
{
    Lookup *lookup = argument;
    struct addrinfo hints = {.ai_family = lookup->family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    lookup->failure = getaddrinfo(lookup->host, NULL, &hints, &found);
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        char text[NI_MAXHOST];
        if (!getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0,
                         NI_NUMERICHOST))
            *ARRAY_PUSH(lookup->arena, lookup->addresses) = arena_strdup(lookup->arena, text);
    }
    if (found)
        freeaddrinfo(found);
    lookup->finished = true;
    wakeup_signal(lookup->done);
    release(lookup);
    return NULL;
}

bool dial_resolve(Arena *arena, const char *host, int family, Strings *addresses, Deadline deadline,
                  Error *error)
{
    *addresses = (Strings){0};
    Arena *own = arena_new();
    Lookup *lookup = ARENA_NEW(own, Lookup);
    *lookup = (Lookup){own, arena_strdup(own, host), family, wakeup_open(), .references = 2};
    pthread_detach(thread_start(lookup_thread, lookup));
    if (wait_for(lookup->done.fd, POLLIN, deadline) == WAIT_CANCELLED)
        error_set(error, ERROR_CANCELLED, "cancelled");
    else if (!lookup->finished)
        error_set(error, ERROR_UNREACHABLE, "cannot look up %s: DNS does not answer", host);
    else if (!lookup->addresses.count)
        error_set(error, ERROR_UNREACHABLE, "cannot look up %s: %s; check the name", host,
                  gai_strerror(lookup->failure));
    else
        FOR_EACH (const char *, address, lookup->addresses)
            *ARRAY_PUSH(arena, *addresses) = arena_strdup(arena, *address);
    release(lookup);
    return addresses->count > 0;
}

/* Gives 0, or an errno. */
static int finish_connecting(int fd, Deadline deadline)
{
    if (deadline_left(deadline) > CONNECT_TIMEOUT)
        deadline = deadline_in(CONNECT_TIMEOUT, deadline.cancel);
    if (wait_for(fd, POLLOUT, deadline) != WAIT_READY)
        return ETIMEDOUT;
    int cause = 0;
    socklen_t size = sizeof cause;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size) == 0 ? cause : errno;
}

static int connect_to(const char *address, int port, Deadline deadline, int *cause)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, *peer = NULL;
    *cause = EADDRNOTAVAIL;
    if (getaddrinfo(address, service, &hints, &peer) != 0)
        return -1;
    int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    *cause = fd >= 0 && connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 ? 0 : errno;
    freeaddrinfo(peer);
    if (*cause == EINPROGRESS)
        *cause = finish_connecting(fd, deadline);
    if (*cause)
        socket_close(&fd);
    else
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int dial(const char *host, int port, int family, Deadline deadline, Error *error)
{
    Arena *arena = arena_new();
    Strings addresses;
    int fd = -1, cause = 0;
    dial_resolve(arena, host, family, &addresses, deadline, error);
    for (size_t i = 0; fd < 0 && i < addresses.count; i++)
        fd = connect_to(addresses.items[i], port, deadline, &cause);
    if (cause)
        error_set(error, ERROR_UNREACHABLE, "cannot connect to %s port %d: %s", host, port,
                  strerror(cause));
    arena_free(arena);
    return fd;
}
