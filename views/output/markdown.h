/* Panels as Markdown. Whatever they quote stays text. */
#ifndef AMQTOP_VIEWS_OUTPUT_MARKDOWN_H
#define AMQTOP_VIEWS_OUTPUT_MARKDOWN_H

#include <stdio.h>

#include "views/widgets/panel.h"

/* Its title is a heading of that level, its fields a list, and its paragraphs a code block. */
void markdown_print_panel(FILE *out, const Panel *panel, int level);

#endif
