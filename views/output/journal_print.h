/* The output of `amqtop journal`. Each of the `stores` is a scan that succeeded. */
#ifndef AMQTOP_VIEWS_OUTPUT_JOURNAL_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_JOURNAL_PRINT_H

#include <stdio.h>

#include "probes/model/scan.h"

void journal_print_text(FILE *out, const ScanProgress *const *stores, size_t count);

/* `error` says why some or all stores are missing from `stores`, or is NULL. */
void journal_print_json(FILE *out, const ScanProgress *const *stores, size_t count,
                        const char *error);

#endif
