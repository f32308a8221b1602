/* A text with @MARKS@, each of which a function fills in. */
#ifndef AMQTOP_PACKAGING_TEMPLATE_H
#define AMQTOP_PACKAGING_TEMPLATE_H

#include "tui/cli/usage.h"

typedef struct {
    const char *mark; /* with its line's end, if the function prints whole lines */
    void (*print)(const Usage *usage);
} Placeholder;

/* `fillers` ends with a NULL mark. */
void template_print(const char *text, const Placeholder *fillers, const Usage *usage);

#endif
