/* Files that are installed beside the program, made from its own tables so that none falls behind.
 * Each of these prints one on standard output. */
#ifndef AMQTOP_PACKAGING_PACKAGING_H
#define AMQTOP_PACKAGING_PACKAGING_H

#include "tui/cli/usage.h"

void manpage_print(const Usage *usage);
void completion_print_bash(const Usage *usage);
void completion_print_zsh(const Usage *usage);

#endif
