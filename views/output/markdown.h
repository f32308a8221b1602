/* Prints panels as Markdown. All text is escaped, so a queue's name cannot inject markup. */
#ifndef AMQTOP_VIEWS_OUTPUT_MARKDOWN_H
#define AMQTOP_VIEWS_OUTPUT_MARKDOWN_H

#include <stdio.h>

#include "views/widgets/panel.h"

/* The panel's title becomes a heading of `level`, its fields a list, and its paragraphs a code
 * block. */
void markdown_print_panel(FILE *out, const Panel *panel, int level);

#endif
