/* The views that show what pins a store's journal files. The job value of both is the ScanProgress
 * of a journal scan. */
#ifndef AMQTOP_VIEWS_SCREENS_JOURNAL_H
#define AMQTOP_VIEWS_SCREENS_JOURNAL_H

#include "views/widgets/view.h"

/* VIEW_JOURNAL lists destinations and subscriptions. Its child lists the files that they pin. */
extern const View VIEW_JOURNAL, VIEW_JOURNAL_FILES;

/* Adds what concerns the whole store: damage, open transactions, broker starts, and what an index
 * rebuild would change. */
void journal_add_facts(Panel *panel, const StoreScan *scan);

#endif
