/* The output of `amqtop backups`. */
#ifndef AMQTOP_VIEWS_OUTPUT_BACKUPS_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_BACKUPS_PRINT_H

#include <stdio.h>

#include "probes/model/backups.h"

void backups_print_text(FILE *out, const PairConfig *pair, const BackupList *list);
void backups_print_json(FILE *out, const PairConfig *pair, const BackupList *list);

#endif
