/* Lets code that is far from the terminal ask the operator for a passphrase, a password or a user
 * name. */
#ifndef AMQTOP_BASE_ASK_H
#define AMQTOP_BASE_ASK_H

#include <stdbool.h>

#include "probes/base/wait.h"

typedef struct {
    /* Blocks until the operator answers. The caller passes the answer to secret_free(). Returns
     * NULL if the operator declined, or if `cancel` (which may be NULL) was signalled. `ask` itself
     * is NULL when amqtop is not interactive. */
    char *(*ask)(void *context, const char *prompt, bool secret, const Wakeup *cancel);
    void *context;
} Asker;

#endif
