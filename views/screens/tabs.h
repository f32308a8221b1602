/* The console's screens. Each file in this directory defines a View (see widgets/view.h), or a part
 * that several screens share. The code here only formats a snapshot and the results of background
 * jobs, and never contacts a broker. views/output prints the same views as plain text.
 *
 * This header lists the top-level views, which the number keys open, and those that they lead to.
 */
#ifndef AMQTOP_VIEWS_SCREENS_TABS_H
#define AMQTOP_VIEWS_SCREENS_TABS_H

#include "views/widgets/view.h"

extern const View VIEW_PAIR, VIEW_QUEUES, VIEW_DLQS, VIEW_DURABLES, VIEW_STORES, VIEW_RECOVERY,
    VIEW_FINDINGS, VIEW_TIMELINE, VIEW_CLIENTS;

/* In the order of their number keys, so there are at most nine. */
extern const View *const TABS[];
extern const size_t TAB_COUNT;

/* What Enter opens on a queue, a topic or a durable subscription, as View.children. The subject has
 * a destination's name and DestinationKind, or else a client id with the subscription's name as its
 * qualifier. */
extern const View *const DESTINATION_VIEWS[];

/* What the broker has stored but not yet put on any queue. The s key opens these over any view. */
extern const View *const WAITING_VIEWS[];
extern const View VIEW_TRANSACTIONS;

/* The verdict's reason and both brokers' evidence in full. The e key opens it over any view. */
extern const View VIEW_EVIDENCE;

/* The view's name, except that the Pair view of a single broker is "Broker". */
const char *tab_name(const View *view, const Snapshot *snapshot);

#endif
