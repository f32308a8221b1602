/* An expected failure: a kind for the program, and a sentence for the operator. */
#ifndef AMQTOP_BASE_ERROR_H
#define AMQTOP_BASE_ERROR_H

#include <stdbool.h>

#include "probes/base/alloc.h"

typedef enum {
    ERROR_NONE,
    ERROR_FAILED,      /* none of the below */
    ERROR_UNREACHABLE, /* the host, or the SSH connection to it, is down */
    ERROR_CLOSED,      /* the host is up, and nothing listens on the port */
    ERROR_NOT_FOUND,   /* a file, a directory or an installation does not exist */
    ERROR_TIMEOUT,     /* connected, and no answer by the deadline */
    ERROR_LOGIN,       /* the credentials were refused or are missing; never retried unchanged */
    ERROR_UNTRUSTED,   /* a host key or certificate did not verify */
    ERROR_FORBIDDEN,   /* refused by the site's policy */
    ERROR_MALFORMED,   /* an answer or a file that cannot be understood */
    ERROR_TOO_LARGE,   /* a stated limit was exceeded */
    ERROR_CANCELLED,
    ERROR_UNCERTAIN, /* a change was sent and not answered, so it may have been made */
} ErrorKind;

/* A zeroed Error means no error. `text` names the object, the cause and the fix, and contains no
 * secret. The text may quote a broker or a user, so views clean it before they show it. */
typedef struct {
    ErrorKind kind;
    char text[1024];
} Error;

void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* For `return FAIL(error, ...)` in a function that returns false on failure. The arguments may
 * quote `error->text` itself. */
#define FAIL(error, ...) (error_set((error), __VA_ARGS__), false)

/* Gives the error a new text, which usually quotes the old one. The kind is kept, because the exit
 * code may depend on it. Always false. */
#define error_wrap(error, ...) \
    FAIL((error), (error)->kind ? (error)->kind : ERROR_FAILED, __VA_ARGS__)

#endif
