/* A map of a store's journal files, with one character for each file:
 *
 *   db-12  AAaaB..>
 *   A=queue://orders  B=queue://audit  a=acks that A pins  >=current  .=unpinned
 *
 * The destinations that pin the most files get the letters A to E, so the map can be read without
 * colour. If the files do not fit, each character stands for several, and shows the most important
 * sign among them. */
#ifndef AMQTOP_VIEWS_SCREENS_JOURNAL_MAP_H
#define AMQTOP_VIEWS_SCREENS_JOURNAL_MAP_H

#include "views/widgets/view.h"

/* The map in at most `max_lines` lines, followed by its legend. */
Panel journal_map(const ViewContext *context, const StoreScan *scan, int max_lines);

/* The letter of a destination or subscription in the map, or '+' if it has none. */
char journal_letter(const StoreScan *scan, const char *destination);
Style journal_letter_style(char letter);

#endif
