/* Forecasts which journal files a purge or an unsubscribe frees, has the broker delete them, and
 * compares the result with the forecast. */
#ifndef AMQTOP_ACTIONS_MESSAGES_JOURNAL_GC_H
#define AMQTOP_ACTIONS_MESSAGES_JOURNAL_GC_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"

typedef struct {
    const char *target;
    bool at_most;
    PurgeForecast forecast;
    const StoreScan *before;
} GcForecast;

/* Starts zeroed. */
typedef struct {
    const JmxBroker *broker;
    ARRAY(GcForecast) forecasts;
} JournalGc;

/* Adds a forecast to the plan, or says why there is none. If `scanner` is NULL, this scans the
 * store, unless that would take too long. */
void journal_gc_forecast(Task *task, JournalGc *gc, StoreScanner *scanner, PurgeScope scope);

/* Adds a step that calls gc(), if there is a forecast. The step never fails, because the broker
 * also cleans up by itself. */
void journal_gc_plan(Task *task, JournalGc *gc, const JmxBroker *broker);

/* Scans again, compares with the forecasts, and adds the array `journal` to the JSON. */
void journal_gc_report(Task *task, const JournalGc *gc);

#endif
