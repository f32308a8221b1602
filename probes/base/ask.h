/* How code far from the terminal asks the operator for a passphrase, a password or a user name. */
#ifndef AMQTOP_BASE_ASK_H
#define AMQTOP_BASE_ASK_H

#include <stdbool.h>

#include "probes/base/wait.h"

typedef struct {
    /* Blocks until the operator answers. The caller passes the answer to secret_free(). NULL if the
     * operator declined or `cancel` (which may be NULL) was rung. The function itself is NULL
     * when there is nobody to ask. */
    char *(*ask)(void *context, const char *prompt, bool secret, const Wakeup *cancel);
    void *context;
} Asker;

#endif
