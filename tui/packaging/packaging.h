/* Generates the man page and the shell completions at build time. Each file is a template, *.in in
 * this directory, whose @PLACEHOLDERS@ are filled from the program's own tables of commands,
 * options, keys and views. The installed files therefore cannot fall behind the program. */
#ifndef AMQTOP_PACKAGING_PACKAGING_H
#define AMQTOP_PACKAGING_PACKAGING_H

#include "tui/cli/usage.h"

typedef struct {
    const char *name; /* includes the newline after it, if `print` prints whole lines */
    void (*print)(const Usage *usage);
} Placeholder;

typedef struct {
    const char *file_name, *text;
    const Placeholder *placeholders; /* ends with a NULL name */
} Template;

extern const Template MAN_PAGE, BASH_COMPLETION, ZSH_COMPLETION;

#endif
