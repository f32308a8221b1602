/* Generates the man page and the shell completions at build time. Each file is a template, *.in in
 * this directory, whose @PLACEHOLDERS@ are filled from the program's own tables of commands,
 * options, keys and views. The installed files therefore cannot fall behind the program. */
#ifndef AMQTOP_PACKAGING_PACKAGING_H
#define AMQTOP_PACKAGING_PACKAGING_H

#include "tui/cli/usage.h"

typedef struct {
    const char *file_name, *text;
    void (*fill)(const Usage *usage, const char *placeholder); /* prints the placeholder's text */
} Template;

extern const Template MAN_PAGE, BASH_COMPLETION, ZSH_COMPLETION;

#endif
