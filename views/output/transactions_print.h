/* The output of `amqtop transactions`. */
#ifndef AMQTOP_VIEWS_OUTPUT_TRANSACTIONS_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_TRANSACTIONS_PRINT_H

#include <stdio.h>

#include "probes/model/snapshot.h"
#include "probes/model/transactions.h"

void transactions_print_text(FILE *out, const Snapshot *snapshot, const PreparedTransactions *list);
void transactions_print_json(FILE *out, const Snapshot *snapshot, const PreparedTransactions *list);

#endif
