/* What holds a store's journal files. Both views show a job's ScanProgress. */
#ifndef AMQTOP_VIEWS_SCREENS_JOURNAL_H
#define AMQTOP_VIEWS_SCREENS_JOURNAL_H

#include <stdio.h>

#include "views/widgets/view.h"

/* The destinations and subscriptions; and the files of one of them, or all. */
extern const View VIEW_JOURNAL, VIEW_JOURNAL_FILES;

/* The scene's scan, or NULL while there is none. */
const StoreScan *journal_scan_of(const ViewContext *context);

/* Notes the progress or the failure, or else the worst of what was found. */
void journal_note_state(const ViewContext *context, Page *page);

/* The map of the files, in `most_lines` lines and a legend. */
Panel journal_map(const ViewContext *context, const StoreScan *scan, int most_lines);

/* The letter that stands for a tenant in the map, or '+'; and its colour. */
char journal_letter(const StoreScan *scan, const char *destination);
Style journal_letter_style(char letter);

/* Adds damage, transactions, openings and the effect of a rebuild. */
void journal_add_facts(Panel *panel, const StoreScan *scan);

void journal_print_text(FILE *out, const ScanProgress *const *stores, size_t count);

/* `error` is why some or all stores are not among `stores`, or NULL. */
void journal_print_json(FILE *out, const ScanProgress *const *stores, size_t count,
                        const char *error);

#endif
