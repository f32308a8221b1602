/* The History view: charts of a queue, a topic or a durable subscription, over hours and days. */
#ifndef AMQTOP_VIEWS_SCREENS_HISTORY_H
#define AMQTOP_VIEWS_SCREENS_HISTORY_H

#include "views/widgets/view.h"

enum { HISTORY_SPANS = 6 }; /* ViewContext.span is below this */

extern const View VIEW_HISTORY;

#endif
